import { LimitError } from "../model/errors.js";
import { spool } from "../storage/spool.js";
import type { FetchRequest, FetchResponse, Policy } from "./fetcher.js";
import { withRaw } from "./send.js";

/** If the body is within the limit, it can then be read any number of times. A large one waits on disk. */
async function held(response: FetchResponse, limit: number): Promise<FetchResponse> {
  const source = response.raw()[Symbol.asyncIterator]();
  let size = 0;
  const next = async (): Promise<IteratorResult<Uint8Array>> => {
    const step = size > limit ? { done: true as const, value: undefined } : await source.next();
    size += step.value?.length ?? 0;
    return step;
  };
  const start = await spool({ [Symbol.asyncIterator]: () => ({ next }) });
  function discard(): void {
    start.release();
    response.discard();
  }
  if (size <= limit) return withRaw({ ...response, discard }, start.read);

  let opened = false;
  async function* all(): AsyncGenerator<Uint8Array> {
    if (opened) throw new TypeError("A body this large can be read only once.");
    opened = true;
    try {
      yield* start.read();
      yield* { [Symbol.asyncIterator]: () => source };
    } finally {
      discard();
    }
  }
  async function* startOnly(): AsyncGenerator<Uint8Array> {
    yield* start.read();
    throw new LimitError(`The response is larger than the limit of ${limit / 1024 / 1024} MB.`);
  }
  return { ...withRaw({ ...response, discard }, all), preview: withRaw(response, startOnly) };
}

/**
 * Reads the start of each body before it answers, so that a cut or a stall shows while the request can
 * still be repeated. `bytesOf` says how much of a response to read; the rest streams.
 */
export function readAhead(bytesOf: (response: FetchResponse, request: FetchRequest) => number): Policy {
  return (next) => async (request) => {
    const response = await next(request);
    const limit = bytesOf(response, request);
    return limit > 0 ? held(response, limit) : response;
  };
}
