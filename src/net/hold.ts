import { LimitError } from "../model/errors.js";
import type { FetchResponse } from "./fetcher.js";
import { withRaw } from "./send.js";

export interface Held {
  /** The reply, whole. If its body was within the limit, it can be read any number of times. */
  response: FetchResponse;
  /** For a look at the body that leaves `reply` unread. Reading past the limit throws a `LimitError`. */
  preview: FetchResponse;
}

/** Reads up to `limit` bytes of the body into memory, so that a cut shows while the request can still be repeated. */
export async function hold(response: FetchResponse, limit: number): Promise<Held> {
  const source = response.raw()[Symbol.asyncIterator]();
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= limit; ) {
    const { done, value } = await source.next();
    if (done) {
      const whole = withRaw(response, async function* () {
        yield* chunks;
      });
      return { response: whole, preview: whole };
    }
    chunks.push(value);
    size += value.length;
  }
  let opened = false;
  async function* all(): AsyncGenerator<Uint8Array> {
    if (opened) throw new TypeError("A body this large can be read only once.");
    opened = true;
    try {
      yield* chunks.splice(0);
      yield* { [Symbol.asyncIterator]: () => source };
    } finally {
      response.discard();
    }
  }
  async function* start(): AsyncGenerator<Uint8Array> {
    yield* chunks;
    throw new LimitError(`The reply is larger than the limit of ${limit / 1024 / 1024} MB.`);
  }
  return { response: withRaw(response, all), preview: withRaw(response, start) };
}
