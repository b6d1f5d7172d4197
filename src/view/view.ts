// What the library and the command need of the app before the server is loaded.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { view as serve } from "./server.js";

/** Serves the app for looking at collections, folders, archive files or an archived site, to this machine only. */
export const view: typeof serve = async (inputs, options) => (await import("./server.js")).view(inputs, options);

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer" };

/** How long the desktop has to start a browser, in milliseconds. */
const TIME_TO_OPEN = 60_000;

/**
 * Asks the desktop to open the address. Other users can read a command's arguments, so the browser gets a file that
 * leads there. It lies in the home folder for a moment, since Ubuntu's browsers may read no hidden or temporary one.
 */
export function openBrowser(url: string, onMissing: () => void): void {
  const { DISPLAY, WAYLAND_DISPLAY, BROWSER } = process.env;
  // With no desktop, xdg-open would start a browser for the terminal, which can't run the app.
  const opener = OPENERS[process.platform] ?? ((DISPLAY || WAYLAND_DISPLAY || BROWSER) && "xdg-open");
  if (!opener) return void onMissing();
  const path = join(homedir(), `backtrawl-view-${randomUUID()}.html`);
  try {
    writeFileSync(path, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">`, {
      flag: "wx",
      mode: 0o600,
    });
  } catch {
    return void onMissing();
  }
  const remove = (): void => rmSync(path, { force: true });
  process.once("exit", remove);
  setTimeout(remove, TIME_TO_OPEN).unref();
  spawn(opener, [path], { stdio: "ignore", detached: true }).on("error", onMissing).unref();
}
