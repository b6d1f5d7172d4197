import type { BrowsedSite } from "../jobs/browse/archive-source.js";
import type { Browsing } from "../jobs/browse/browse.js";
import type { ReplayTarget } from "../jobs/browse/captures.js";
import type { CaptureRef, CaptureSource } from "../jobs/browse/source.js";
import { UsageError } from "../model/errors.js";
import type { Background } from "./background.js";

/** A request from the app, with what the server has for answering it. */
export interface AppRequest extends Omit<Background, "close"> {
  /** The secret path under which the app lies, with no closing slash. */
  base: string;
  browsing: Browsing;
  /** Where the captures of this request come from. */
  source: CaptureSource;
  query: URLSearchParams;
  /** Fires when the browser no longer waits. */
  signal: AbortSignal;
  /** More certificates to trust for a seal. */
  ca: string[];
}

export function required(query: URLSearchParams, name: string): string {
  const value = query.get(name);
  if (!value) throw new UsageError(`This address lacks its "${name}". Open the view again from the top of the page.`);
  return value;
}

export const refOf = (query: URLSearchParams, prefix = ""): CaptureRef => ({
  url: required(query, `${prefix}url`),
  at: required(query, `${prefix}at`),
  nth: Number(query.get(`${prefix}nth`)) || undefined,
});

/** What a frame, an embed or the app asks for. */
export function wantedOf(query: URLSearchParams): ReplayTarget {
  const near = query.get("near");
  return near ? { url: required(query, "url"), near } : refOf(query);
}

/** The site and dates that the user chose in the app, which every later address carries along. */
export function siteIn(query: URLSearchParams): BrowsedSite | undefined {
  const [site, from, to] = ["site", "site-from", "site-to"].map((name) => query.get(name) || undefined);
  return site === undefined ? undefined : { site, from, to };
}

/** How many rows of a list to pass over. Anything but a whole number stands for its start. */
export const skipIn = (query: URLSearchParams, name = "skip"): number =>
  Number(/^\d{1,15}$/.exec(query.get(name) ?? "")?.[0] ?? 0);
