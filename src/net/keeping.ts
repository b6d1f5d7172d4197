import { requestKeys } from "../formats/http/request-keys.js";
import { mayBeMemento } from "../model/archive.js";
import type { Capture, CaptureHead } from "../model/capture.js";
import type { Store } from "../model/store.js";
import { type FetchRequest, isHead, onlyReads, type Policy } from "./fetcher.js";
import { isFollowed } from "./redirects.js";
import { withoutBody } from "./send.js";

/** Whether it answers a GET or a drawn page, and is neither a part of the page nor a "not modified". */
export const isKeepable = (request: FetchRequest, { status }: Pick<Capture, "status">): boolean =>
  (request.neededBy !== undefined || (onlyReads(request) && !isHead(request))) && status !== 206 && status !== 304;

/** What marks the live answer to a drawn page's request. */
export function neededMarks(request: FetchRequest): Pick<CaptureHead, "neededBy" | "request"> {
  if (!request.neededBy) return {};
  const keys = requestKeys(request, Date.now());
  return { neededBy: request.neededBy.url, request: keys.method === "GET" ? undefined : keys };
}

/** Keeps each keepable response. One that may be a memento is left to the Reader, which finds out its date. */
export function keeping(store: Store): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    const { chain, redirect } = request;
    const isKept = isKeepable(request, response) && !mayBeMemento(response);
    if (isKept && chain && response.isPrivate && redirect !== "manual" && isFollowed(response)) {
      const bare = withoutBody(response);
      chain.unkept.push({ ...bare, ...neededMarks(request) });
      return bare;
    }
    for (const earlier of chain?.unkept.splice(0) ?? []) (await store.keep(earlier)).discard?.();
    if (!isKept) return response;
    const kept = await store.keep({ ...response, ...neededMarks(request) }).finally(response.discard);
    // A store hands the body back inflated, so that is the only form left.
    const { "content-encoding": encoding, "content-length": _, ...inflated } = response.headers;
    const body = (): AsyncIterable<Uint8Array> => kept.body();
    return {
      ...response,
      headers: encoding ? inflated : response.headers,
      keptAs: kept.keptAs,
      body,
      raw: body,
      discard: () => kept.discard?.(),
    };
  };
}
