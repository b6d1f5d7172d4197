import type { Store } from "../model/store.js";
import { isHead, onlyReads, type Policy } from "./fetcher.js";

/** Keeps each answer to a GET, unless it is only a part of the page or says "not modified". */
export function keeping(store: Store): Policy {
  return (next) => async (ask) => {
    const reply = await next(ask);
    if (!onlyReads(ask) || isHead(ask) || reply.status === 206 || reply.status === 304) return reply;
    const kept = await store.keep(reply).finally(reply.discard);
    // A store hands the body back inflated, so that is the only form left.
    const { "content-encoding": encoding, "content-length": _, ...inflated } = reply.headers;
    const body = (): AsyncIterable<Uint8Array> => kept.body();
    return { ...reply, headers: encoding ? inflated : reply.headers, body, raw: body, discard: () => kept.discard?.() };
  };
}
