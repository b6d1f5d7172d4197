import type { CaptureRef } from "../jobs/browse/captures.js";
import { type Draft, scopeOf } from "../jobs/browse/draft.js";
import type { Holdings } from "../jobs/browse/holdings.js";
import { UsageError } from "../model/errors.js";
import type { Later } from "./background.js";

/** What a route has to go by. */
export interface Asked {
  holdings: Holdings;
  query: URLSearchParams;
  /** Fires when the browser no longer waits. */
  signal: AbortSignal;
  later: Later;
  /** More certificates to trust for a seal. */
  ca: string[];
}

export function required(query: URLSearchParams, name: string): string {
  const value = query.get(name);
  if (!value) throw new UsageError(`This address lacks its "${name}".`);
  return value;
}

export const refOf = (query: URLSearchParams): CaptureRef => ({
  url: required(query, "url"),
  at: required(query, "at"),
});

export const draftOf = (query: URLSearchParams): Draft => ({
  fields: query.getAll("field"),
  optional: query.getAll("optional"),
  each: query.get("each") || undefined,
  scope: scopeOf(query.get("scope") ?? "all"),
  url: query.get("url") ?? "",
});
