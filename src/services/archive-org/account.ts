// What the services that need an account have in common.
import { createReadStream } from "node:fs";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import type { FetchRequest } from "../../net/fetcher.js";

/** The service takes nothing more from this account, so asking on would only get it suspended. */
export class TurnedAwayError extends BacktrawlError {}

/** The address in the variable, or else the usual one, without a closing slash. */
export function endpointFrom(variable: string, usual: string): string {
  const url = webUrl(process.env[variable] || usual);
  if (!url || url.username || url.password || url.search) {
    throw new UsageError(`${variable} must be an http(s) address, with no password or query.`);
  }
  return url.href.replace(/\/+$/, "");
}

/** A request body that is read from disk each time that it is sent. */
export function fileBody(path: string, start: number, length: number): FetchRequest["body"] {
  return length === 0 ? "" : () => createReadStream(path, { start, end: start + length - 1 });
}

/** The object in a reply. Undefined for an outage page. */
export function jsonIn(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}
