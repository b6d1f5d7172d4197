import type { Browsing } from "../jobs/browse/browse.js";
import type { OpenCollections } from "../jobs/browse/open-collections.js";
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
  /** The source's files. On an archive, reading this throws an error that says what is needed. */
  readonly collections: OpenCollections;
  query: URLSearchParams;
  /** Fires when the browser no longer waits. */
  signal: AbortSignal;
  /** More certificates to trust for a seal. */
  ca: string[];
}

export function required(query: URLSearchParams, name: string): string {
  const value = query.get(name);
  if (!value) throw new UsageError(`This address lacks its "${name}".`);
  return value;
}

export const refOf = (query: URLSearchParams, prefix = ""): CaptureRef => ({
  url: required(query, `${prefix}url`),
  at: required(query, `${prefix}at`),
  nth: Number(query.get(`${prefix}nth`)) || undefined,
});

/** How many rows of a list to pass over. Anything but a whole number stands for its start. */
export const skipIn = (query: URLSearchParams, name = "skip"): number =>
  Number(/^\d{1,15}$/.exec(query.get(name) ?? "")?.[0] ?? 0);
