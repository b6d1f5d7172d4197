// What the library and the command need of the app before the server is loaded.
import { spawn } from "node:child_process";
import type { view as serve } from "./server.js";

/** Serves the app for looking at collections, folders and archive files, to this machine only. */
export const view: typeof serve = async (inputs, options) => (await import("./server.js")).view(inputs, options);

const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: "open", win32: "explorer" };

/** Asks the desktop to open the address. */
export function openBrowser(url: string, onMissing: () => void): void {
  const { DISPLAY, WAYLAND_DISPLAY, BROWSER } = process.env;
  // With no desktop, xdg-open would start a browser for the terminal, which can't run the app.
  const opener = OPENERS[process.platform] ?? ((DISPLAY || WAYLAND_DISPLAY || BROWSER) && "xdg-open");
  if (opener) spawn(opener, [url], { stdio: "ignore", detached: true }).on("error", onMissing).unref();
  else onMissing();
}
