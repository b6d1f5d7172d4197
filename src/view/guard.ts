// Who may talk to the server, and what a browser lets its pages do.
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { endianness } from "node:os";

/** Any port, since an SSH tunnel may give the server another. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?$/i;

/** Sent with every response. */
export const SAFE_HEADERS = {
  "content-security-policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "cross-origin-opener-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-dns-prefetch-control": "off",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** The app runs its own script, and frames archived pages. The platform chart is an image. */
export const APP_POLICY = `default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;
  connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`.replace("\n", "");

/**
 * An archived page may load embeds and frames from the collection, by those two paths, and nothing else. It keeps the
 * app's origin so that the app can see what is clicked in it, which is safe only because no script may run in it.
 */
export function archivedPolicy(host: string): string {
  // A policy can't name an IPv6 address.
  const [page, embed] = ["page", "embed"].map((as) =>
    host.startsWith("[") ? "'self'" : `http://${host}/archived/${as}`,
  );
  return [
    "sandbox allow-same-origin",
    "default-src 'none'",
    `style-src ${embed} data: 'unsafe-inline'`,
    ...["img-src", "font-src", "media-src"].map((kind) => `${kind} ${embed} data:`),
    `frame-src ${page}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'self'",
  ].join("; ");
}

/** Why the request is refused, if it is. `isScreen` says that it asks for the app itself, which holds no data. */
export function refusalOf(
  { method, headers }: IncomingMessage,
  isScreen: boolean,
): [status: number, why: string] | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  // By pointing its own name at this address (DNS rebinding), a site could read the app's data as its own.
  if (!OWN_HOST.test(host)) return [403, "backtrawl view answers only as 127.0.0.1 or localhost."];
  const foreign = (origin !== undefined && origin !== `http://${host}`) || (site !== "none" && site !== "same-origin");
  const reads = method === "GET" || method === "HEAD";
  if (foreign && !(reads && isScreen)) return [403, "backtrawl view answers no other site."];
  return reads ? undefined : [405, "backtrawl view only reads."];
}

// Every user of a machine can connect to its loopback. Linux tells which user a connection belongs to, so the app
// needs no secret in its addresses there.

const TCP_TABLES = ["/proc/net/tcp", "/proc/net/tcp6"];
/** A table that changes while it is read can skip a line. */
const READINGS = 3;
const ROOT = 0;

/** An address and port as the tables spell them: `0100007F:1F90`. */
function spelled(address = "", port = 0): string {
  const octets = Buffer.from(address.split(".").map(Number));
  if (endianness() === "LE") octets.reverse();
  return `${octets.toString("hex")}:${port.toString(16).padStart(4, "0")}`.toUpperCase();
}

/** Undefined if the other end is not this system's, as when Windows connects to WSL. */
async function userAtOtherEnd(socket: Socket): Promise<number | undefined> {
  const from = spelled(socket.remoteAddress, socket.remotePort);
  const to = spelled(socket.localAddress, socket.localPort);
  // The two ends, then state, queues, timer and retransmissions, then the user.
  const line = new RegExp(`${from} \\w*${to}(?: \\S+){4} +(\\d+)`);
  for (let reading = 0; reading < READINGS; reading++) {
    for (const table of TCP_TABLES) {
      // A system may lack IPv6, and with it that table.
      const user = line.exec(await readFile(table, "latin1").catch(() => ""))?.[1];
      if (user) return Number(user);
    }
  }
  return undefined;
}

const users = new WeakMap<Socket, Promise<number | undefined>>();

/** Whether the connection belongs to another user, who may have no right to the files. */
export async function isAnotherUser(socket: Socket): Promise<boolean> {
  if (process.platform !== "linux") return false;
  if (!users.has(socket)) users.set(socket, userAtOtherEnd(socket));
  const user = await users.get(socket);
  return user !== undefined && user !== ROOT && user !== process.geteuid?.();
}
