import type { Store } from "../model/store.js";
import { isHead, onlyReads, type Policy } from "./fetcher.js";

/** Keeps each answer to a GET, unless it is only a part of the page or says "not modified". */
export function keeping(store: Store): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    if (!onlyReads(request) || isHead(request) || response.status === 206 || response.status === 304) return response;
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
