import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const QUIET = "gpu quic background-networking component-update sync".split(" ").map((part) => `--disable-${part}`);

/** The Chromium on PATH, which resolves no name but this machine's. */
export function startChromium() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const executablePath = paths.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH. Install it, as with apt-get install chromium.");
  const loopbackOnly = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";
  return chromium.launch({ executablePath, args: [...QUIET, "--no-first-run", loopbackOnly] });
}
