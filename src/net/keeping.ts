import { mayBeMemento } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import type { Store } from "../model/store.js";
import { type FetchRequest, isHead, onlyReads, type Policy } from "./fetcher.js";

/** Whether it answers a GET, and is neither a part of the page nor a "not modified". */
export const isKeepable = (request: FetchRequest, { status }: Pick<Capture, "status">): boolean =>
  onlyReads(request) && !isHead(request) && status !== 206 && status !== 304;

/** Keeps each keepable response. One that may be a memento is left to the Reader, which finds out its date. */
export function keeping(store: Store): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    if (!isKeepable(request, response) || mayBeMemento(response)) return response;
    const kept = await store.keep(response).finally(response.discard);
    // A store hands the body back inflated, so that is the only form left.
    const { "content-encoding": encoding, "content-length": _, ...inflated } = response.headers;
    const body = (): AsyncIterable<Uint8Array> => kept.body();
    return {
      ...response,
      headers: encoding ? inflated : response.headers,
      body,
      raw: body,
      discard: () => kept.discard?.(),
    };
  };
}
