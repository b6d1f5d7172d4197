import { LimitError } from "../model/errors.js";
import type { FetchRequest, FetchResponse, Policy } from "./fetcher.js";
import { withRaw } from "./send.js";

/** If the body is within the limit, it can then be read any number of times. */
async function held(response: FetchResponse, limit: number): Promise<FetchResponse> {
  const source = response.raw()[Symbol.asyncIterator]();
  const chunks: Uint8Array[] = [];
  for (let size = 0; size <= limit; ) {
    const { done, value } = await source.next();
    if (done) {
      return withRaw(response, async function* () {
        yield* chunks;
      });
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
    throw new LimitError(`The response is larger than the limit of ${limit / 1024 / 1024} MB.`);
  }
  return { ...withRaw(response, all), preview: withRaw(response, start) };
}

/**
 * Reads the start of each body into memory before it answers, so that a cut or a stall shows while the request can
 * still be repeated. `bytesOf` says how much of a response to read; the rest streams.
 */
export function readAhead(bytesOf: (response: FetchResponse, request: FetchRequest) => number): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    const limit = bytesOf(response, request);
    return limit > 0 ? held(response, limit) : response;
  };
}
