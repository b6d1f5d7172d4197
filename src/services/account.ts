// For the services that need an account: their keys and addresses, and the bodies that go to and from them.
import { createReadStream, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { decodeText } from "../formats/text.js";
import { BacktrawlError, codeOf, UsageError } from "../model/errors.js";
import { webUrl } from "../model/urls.js";
import type { Fetcher, FetchRequest } from "../net/fetcher.js";

/** The service takes nothing more from this account, so more requests would only get it suspended. */
export class TurnedAwayError extends BacktrawlError {}

/** The address in the variable, or else the usual one, without a closing slash. */
export function endpointFrom(variable: string, usual: string): string {
  const url = webUrl(process.env[variable] || usual);
  if (!url || url.username || url.password || url.search) {
    throw new UsageError(`${variable} must be an http(s) address, with no password or query.`);
  }
  return url.href.replace(/\/+$/, "");
}

const MOST_REDIRECTS = 5;

const isArchiveOrg = ({ hostname, port }: URL): boolean => /(^|\.)archive\.org$/.test(hostname) && !port;

/** Where a redirect may take the keys: to the service's own origin, or among archive.org's hosts, over HTTPS. */
export function placeInService(endpoint: string, target: URL): string | undefined {
  const home = new URL(endpoint);
  if (target.username || target.password || !/^https?:$/.test(target.protocol)) return undefined;
  if (target.origin === home.origin) return target.href;
  return isArchiveOrg(home) && isArchiveOrg(target) ? target.href.replace(/^http:/, "https:") : undefined;
}

/** Sends a request again, keys and body too, to where a 307 or 308 leads inside the service at `endpoint`. */
export function followingWithin(endpoint: string, fetcher: Fetcher): Fetcher {
  const { host } = new URL(endpoint);
  return async (request) => {
    let { url } = request;
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const response = await fetcher({ ...request, url });
      const { status, headers } = response;
      const target = (status === 307 || status === 308) && headers.location && URL.parse(headers.location, url);
      if (!target) return response;
      response.discard();
      const next = placeInService(endpoint, target);
      if (!next) {
        throw new TurnedAwayError(
          `${host} redirects to ${target.protocol}//${target.host}, which is not the same service, so your keys were not sent there. Check the service's address.`,
        );
      }
      url = next;
    }
    throw new BacktrawlError(`${host} redirects more than ${MOST_REDIRECTS} times. Try again later.`);
  };
}

/** A request body that is read from disk each time that it is sent. */
export function fileBody(path: string, start: number, length: number): FetchRequest["body"] {
  return length === 0 ? "" : () => createReadStream(path, { start, end: start + length - 1 });
}

/** The JSON object in a response. Undefined for anything else, such as an outage page. */
export function jsonIn(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}

/** A key of this length would match inside ordinary words. */
const SHORT_KEY = 3;

/** A service's keys, in a form that can't be printed by mistake. */
export interface AccountKeys {
  authorization(): string;
  /** Whether the bytes hold the secret, which is the last key. */
  areIn(bytes: Buffer): boolean;
  /** A server's words, fit for a message: short, on one line, and without the keys, which it may have repeated. */
  quote(text: unknown): string;
}

/** The key in the variable, or in the file that its `_FILE` twin names. `source` says where to get one. */
export function keyFrom(variable: string, source: string): string {
  const file = process.env[`${variable}_FILE`]?.replace(/^~(?=\/)/, homedir);
  let key = process.env[variable]?.trim();
  try {
    key ||= file && decodeText(readFileSync(file)).trim();
  } catch (error) {
    // The name stays out, since it may be the key itself, set in the wrong variable.
    throw new UsageError(`The file that ${variable}_FILE names can't be read (${codeOf(error)}).`);
  }
  if (!key) throw new UsageError(`A key is missing. Set ${variable}, or ${variable}_FILE, to ${source}.`);
  if (!/^[!-~]+$/.test(key)) throw new UsageError(`${variable} must hold the key alone, in ASCII and without spaces.`);
  return key;
}

export function keysOf(scheme: string, ...keys: string[]): AccountKeys {
  const hide = (text: string, key: string): string => (key.length > SHORT_KEY ? text.replaceAll(key, "[key]") : text);
  return {
    authorization: () => `${scheme} ${keys.join(":")}`,
    areIn: (bytes) => keys.slice(-1).some((secret) => secret.length > SHORT_KEY && bytes.includes(secret)),
    quote: (text) =>
      keys
        .reduce(hide, String(text ?? ""))
        .replace(/\s+/g, " ")
        .trim()
        .slice(0, 300),
  };
}

/** For items and for Save Page Now. */
export function archiveOrgKeys(): AccountKeys {
  const source = "yours from https://archive.org/account/s3.php";
  return keysOf("LOW", keyFrom("IA_S3_ACCESS_KEY", source), keyFrom("IA_S3_SECRET_KEY", source));
}
