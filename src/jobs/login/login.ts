import { chmodSync, existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  cookieFileText,
  cookieInObject,
  isCookieFile,
  parseCookieFile,
  type SavedCookie,
} from "../../formats/cookie-file.js";
import { isSealed } from "../../formats/manifest.js";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import { type StartedBrowser, startBrowser } from "../../read/render/installed.js";
import { readCookieFile } from "../../run/credentials.js";
import { requiredUrl } from "../../run/inputs/address.js";
import type { JobOptions } from "../../run/options.js";
import { openDraft, writeAtomicallySync } from "../../storage/atomic.js";
import { storing } from "../../storage/errors.js";

export interface LoginOptions extends Pick<JobOptions, "signal" | "onNotice"> {
  /** The cookie file to write, or to bring up to date. */
  cookies: string;
}

export interface Login {
  /** How many cookies the window had, and for which sites. */
  cookies: number;
  sites: string[];
}

const ONLY_THE_USER = 0o600;
const LOOK_EVERY = 100;

const siteOfCookie = ({ domain }: SavedCookie): string => siteOf(`http://${domain}/`);
const keyOf = ({ domain, path, name }: SavedCookie): string => `${domain} ${path} ${name}`;
const inOrder = (cookies: SavedCookie[]): SavedCookie[] => cookies.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

/** The file's real path and its cookies. It is refused now, before the user has typed anything, if it can't be replaced. */
function openCookieFile(file: string): { path: string; earlier: SavedCookie[] } {
  if (typeof file !== "string" || !file) throw new UsageError("Name the file for the cookies with --cookies.");
  const path = existsSync(file) ? realpathSync(file) : file;
  const stats = storing(file, () => statSync(path, { throwIfNoEntry: false }));
  const bytes = stats?.isFile() ? readCookieFile(path) : Buffer.alloc(0);
  if (stats && (!stats.isFile() || (bytes.length > 0 && !isCookieFile(bytes)))) {
    throw new UsageError(`${file} exists, and is not a cookie file. Name another file for --cookies.`);
  }
  if (isSealed(path)) throw new UsageError(`${file} is sealed, and must stay as it is. Name another file.`);
  storing(file, () => mkdirSync(dirname(path), { recursive: true }));
  openDraft(path).close();
  const earlier = parseCookieFile(bytes, file).filter(({ expires = Infinity }) => expires > Date.now());
  return { path, earlier };
}

function windowSwitches(): string[] {
  // The browser then outlasts its last window, so that its cookies can be read once more.
  const switches = ["--keep-alive-for-test"];
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (DISPLAY || process.platform === "darwin" || process.platform === "win32") return switches;
  if (WAYLAND_DISPLAY) return [...switches, "--ozone-platform=wayland"];
  throw new UsageError(
    "login opens a window, and there is no display here. Run it on your own computer and copy the cookie file over, " +
      "or export the cookies from your browser in Netscape format.",
  );
}

/** Lets the window begin as the file left off, so that merely opening it can't replace a good login with a stranger's. */
async function restore({ session }: StartedBrowser, cookies: SavedCookie[]): Promise<void> {
  for (const { domain, includesSubdomains, expires, ...cookie } of cookies) {
    const place = includesSubdomains
      ? { domain: `.${domain}` }
      : { url: `http${cookie.secure ? "s" : ""}://${domain}/` };
    const own = { ...cookie, ...place, expires: expires === undefined ? undefined : expires / 1000 };
    // The browser refuses some that other programs write.
    await session.send("Storage.setCookies", { cookies: [own] }).catch(() => {});
  }
}

/** Undefined once the browser has ended. */
async function cookiesIn({ session }: StartedBrowser): Promise<SavedCookie[] | undefined> {
  const found = await session.send("Storage.getCookies").catch(() => undefined);
  // A partitioned cookie belongs to a frame inside one other site, which the file can't say.
  return (
    found && inOrder(found.cookies.flatMap((cookie) => (cookie.partitionKey ? [] : (cookieInObject(cookie) ?? []))))
  );
}

/** The browser drops its session cookies when its last window closes. Those count as gone only if the window stays open. */
async function withSessionKept(
  found: SavedCookie[],
  held: SavedCookie[],
  isOpen: () => boolean,
): Promise<SavedCookie[]> {
  const present = new Set(found.map(keyOf));
  const dropped = held.filter((cookie) => cookie.expires === undefined && !present.has(keyOf(cookie)));
  if (dropped.length === 0) return found;
  await sleep(LOOK_EVERY);
  return isOpen() ? found : inOrder([...found, ...dropped]);
}

export async function login(input: string | URL, options: LoginOptions): Promise<Login> {
  const url = requiredUrl(input);
  const { cookies: file, signal, onNotice } = options ?? {};
  const args = windowSwitches();
  const { path, earlier } = openCookieFile(file);
  signal?.throwIfAborted();
  const isOwn = (cookie: SavedCookie): boolean => siteOfCookie(cookie) === siteOf(url.href);
  const started = await startBrowser({ hasWindow: true, args });
  let held: SavedCookie[] = [];
  let isSaved = false;
  try {
    const { context, browser } = started;
    await restore(started, earlier.filter(isOwn));
    held = (await cookiesIn(started)) ?? [];
    // Without a listener, the library would answer the page's questions before the user saw them.
    context.on("dialog", () => {});
    const page = context.pages()[0] ?? (await context.newPage());
    const isOpen = (): boolean => browser.isConnected() && context.pages().length > 0 && !signal?.aborted;
    page.goto(url.href, { waitUntil: "commit", timeout: 0 }).catch((error: unknown) => {
      const fault = /net::ERR_(?!ABORTED)\w+/.exec(messageOf(error))?.[0];
      if (fault && isOpen())
        onNotice?.(`${url.host} didn't open (${fault}). You can type another address in the window.`);
    });
    onNotice?.("Log in in the browser window, and then close it.");

    // Each change is saved at once, since the browser or this process may end at any moment.
    for (let isLast = false; !isLast; await sleep(isLast ? 0 : LOOK_EVERY)) {
      isLast = !isOpen();
      const found = await cookiesIn(started);
      if (!found?.length) continue;
      const now = await withSessionKept(found, held, isOpen);
      if (cookieFileText(now) === cookieFileText(held)) continue;
      const replaced = new Set(now.map(keyOf));
      const others = earlier.filter((cookie) => !isOwn(cookie) && !replaced.has(keyOf(cookie)));
      writeAtomicallySync(path, cookieFileText([...others, ...now]), { flush: true, mode: ONLY_THE_USER });
      [held, isSaved] = [now, true];
    }
  } finally {
    await started.close();
  }

  const sites = [...new Set(held.map(siteOfCookie))];
  if (held.length > 0) {
    storing(file, () => chmodSync(path, ONLY_THE_USER));
    onNotice?.(
      isSaved ? `Saved the cookies of ${sites.join(", ")} in ${file}.` : `No cookie changed, so ${file} is as it was.`,
    );
  }
  signal?.throwIfAborted();
  if (held.length === 0) {
    throw new BacktrawlError(
      `The window was closed before any site set a cookie, so ${file} was not written. Log in before you close it.`,
    );
  }
  return { cookies: held.length, sites };
}
