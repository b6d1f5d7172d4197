// The user's own Chrome, Chromium or Edge: where it is, and the one way to start it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join, resolve } from "node:path";
import type { Browser, BrowserContext, CDPSession } from "playwright-core";
import { messageOf, UsageError } from "../../model/errors.js";
import { temporaryPath } from "../../storage/temporary.js";

const COMMANDS = "google-chrome google-chrome-stable chromium chromium-browser chrome microsoft-edge msedge".split(" ");
const HOW_TO_GET_ONE =
  "Install Chrome from https://www.google.com/chrome, or Chromium with your package manager, as with apt install chromium.";

function usualPlaces(): string[] {
  const { LOCALAPPDATA, PROGRAMFILES, "PROGRAMFILES(X86)": OLD_PROGRAMFILES } = process.env;
  if (process.platform === "win32") {
    return [
      "Google/Chrome/Application/chrome.exe",
      "Chromium/Application/chrome.exe",
      "Microsoft/Edge/Application/msedge.exe",
    ].flatMap((path) =>
      [LOCALAPPDATA, PROGRAMFILES, OLD_PROGRAMFILES].flatMap((folder) => (folder ? join(folder, path) : [])),
    );
  }
  if (process.platform === "darwin") {
    return ["Google Chrome", "Chromium", "Microsoft Edge"].flatMap((name) =>
      ["/", homedir()].map((folder) => join(folder, "Applications", `${name}.app/Contents/MacOS`, name)),
    );
  }
  return ["/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge", "/snap/bin/chromium"];
}

function onPath(command: string): string[] {
  const file = process.platform === "win32" && !/\.exe$/i.test(command) ? `${command}.exe` : command;
  return (process.env.PATH ?? "").split(delimiter).flatMap((folder) => (folder ? join(folder, file) : []));
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The path of the browser. Throws a `UsageError` that says how to get one. */
export function findBrowser(): string {
  const named = process.env.BACKTRAWL_BROWSER;
  const inMacApp = (app: string): string => join(app, "Contents/MacOS", basename(app, ".app"));
  const places = named
    ? [...onPath(named), resolve(named), inMacApp(resolve(named))]
    : [...COMMANDS.flatMap(onPath), ...usualPlaces()];
  const found = places.find(isProgram);
  if (found) return found;
  throw new UsageError(
    named
      ? `BACKTRAWL_BROWSER names ${named}, which is not a program. Set it to the path of Chrome, Chromium or Edge. ${HOW_TO_GET_ONE}`
      : `This needs Chrome, Chromium or Edge, and none was found. ${HOW_TO_GET_ONE} If you have one, set BACKTRAWL_BROWSER to its path.`,
  );
}

/**
 * A program that outlives this process, however that ends. When its input closes, it ends the browser whose process id
 * was its last line, and removes the profile, which may hold cookies. A browser with no known id leaves by itself.
 */
const JANITOR = `
  const { readlinkSync, rmdirSync, rmSync, unlinkSync } = require("node:fs");
  const { dirname, join } = require("node:path");
  const folder = process.argv[1];
  const attempt = (work) => { try { return work(); } catch { return false; } };
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let lines = "";
  process.stdin.on("data", (text) => { lines += text; }).on("close", async () => {
    const id = Number(lines.split("\\n").at(-1));
    const socket = attempt(() => readlinkSync(join(folder, "profile", "SingletonSocket")));
    if (lines === "") await pause(5000);
    if (id && !attempt(() => process.kill(-id, "SIGKILL"))) attempt(() => process.kill(id, "SIGKILL"));
    if (id) await pause(50);
    for (const name of socket ? ["SingletonSocket", "SingletonCookie"] : []) attempt(() => unlinkSync(join(dirname(socket), name)));
    attempt(() => rmdirSync(dirname(socket)));
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  });`;

interface BrowserOptions {
  /** Opens a window for the user. Default: none. */
  hasWindow?: boolean;
  /** More switches for its command line. */
  args?: string[];
  /** Switches to leave out, of those that playwright-core gives it. */
  without?: string[];
  /** Changes to its environment. */
  env?: Record<string, string | undefined>;
}

export interface StartedBrowser {
  browser: Browser;
  /** The context of its new, empty profile. It has one blank tab. */
  context: BrowserContext;
  /** Speaks the DevTools protocol with the browser as a whole. */
  session: CDPSession;
  /** Ends the browser and removes its profile. Call it also when the browser has ended by itself. */
  close(): Promise<void>;
}

function startError(path: string, cause: unknown): UsageError {
  const log = messageOf(cause);
  const said =
    /\[err\] (?:\[.*?\] )?(.*(?:sandbox|shared librar|DISPLAY|snap).*)/i.exec(log)?.[1] ?? log.split("\n", 1)[0];
  const remedy = /sandbox/i.test(said ?? "")
    ? "Its sandbox must work: use the browser's own package, or allow user namespaces."
    : "Check that it runs, or name another with BACKTRAWL_BROWSER.";
  return new UsageError(`The browser ${path} didn't start (${said}). ${remedy}`, { cause });
}

/** Starts the browser with a profile of its own. Neither outlasts this process. */
export async function startBrowser({
  hasWindow,
  args = [],
  without,
  env,
}: BrowserOptions = {}): Promise<StartedBrowser> {
  const executablePath = findBrowser();
  const { path: folder } = temporaryPath();
  const janitor = spawn(process.execPath, ["-e", JANITOR, folder], {
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "ignore", "ignore"],
    env: { ...process.env, NODE_OPTIONS: "" },
  });
  const swept = once(janitor, "exit").catch(() => {});
  janitor.stdin.on("error", () => {});
  let context: BrowserContext | undefined;
  let isKnown = false;
  async function close(): Promise<void> {
    // With no window, nothing is lost by ending it at once, and a page that loops can't hold that up.
    if (hasWindow || !isKnown) await context?.close().catch(() => {});
    janitor.stdin.end(isKnown ? "" : "\n");
    await swept;
  }
  try {
    mkdirSync(folder, { mode: 0o700 });
    const { chromium } = await import("playwright-core");
    context = await chromium.launchPersistentContext(join(folder, "profile"), {
      executablePath,
      args,
      ignoreDefaultArgs: without,
      env: { ...process.env, BREAKPAD_DUMP_LOCATION: folder, ...env },
      headless: !hasWindow,
      viewport: null,
      acceptDownloads: false,
      artifactsDir: folder,
      // Chromium refuses to run as root with its sandbox on.
      chromiumSandbox: process.getuid?.() !== 0,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
    const browser = context.browser() as Browser;
    const session = await browser.newBrowserCDPSession();
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    // In a container of its own, as under Flatpak, the browser's process id means nothing here.
    const own = processInfo.find(({ type }) => type === "browser")?.id ?? 0;
    isKnown = own > 100;
    if (isKnown) janitor.stdin.write(String(own));
    return { browser, context, session, close };
  } catch (cause) {
    await close();
    throw startError(executablePath, cause);
  }
}
