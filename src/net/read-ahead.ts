import { mementoDate } from "../model/archive.js";
import { LimitError, UnavailableError } from "../model/errors.js";
import { spool } from "../storage/spool.js";
import { faultOf } from "./faults.js";
import type { FetchRequest, FetchResponse, Policy } from "./fetcher.js";
import { withRaw } from "./send.js";
import { tellingCuts, unlessSilent, wholeOrShort } from "./short-responses.js";

interface ReadAheadRules {
  /** How much of a response to read; the rest streams. */
  bytesOf(response: FetchResponse, request: FetchRequest): number;
  /** Whether a body that always stops at the same byte is given as a flawed one. If not, it is an error. */
  takesCut(response: FetchResponse, request: FetchRequest): boolean;
  /** After so many seconds of silence, such a body counts as stopped. Default: only when the request times out. */
  silence?: number;
}

const END = { done: true, value: undefined } as const;

/** If the body is within the limit, it can then be read any number of times. A large one waits on disk. */
async function held(
  response: FetchResponse,
  limit: number,
  { takesCut, silence }: { takesCut: boolean; silence?: number },
): Promise<FetchResponse> {
  const { headers } = response;
  const source = response.raw()[Symbol.asyncIterator]();
  const announced = takesCut ? Number(headers["content-length"]) : 0;
  let size = 0;
  let last: Uint8Array | undefined;
  let cut: UnavailableError | undefined;
  async function next(): Promise<IteratorResult<Uint8Array>> {
    if (size > limit) return END;
    try {
      const coming = source.next();
      const step = await (silence && last && size < announced ? unlessSilent(coming, last, response, silence) : coming);
      last = step.value;
      size += last?.length ?? 0;
      return step;
    } catch (error) {
      // A site that sends no byte of a page is failing, while a capture may well be empty.
      const hasBegun = size > 0 || mementoDate(headers);
      const fault = faultOf(error);
      const hasStopped = fault === "cut" || (fault === "timeout" && announced > 0);
      if (!(takesCut && hasBegun && hasStopped && error instanceof UnavailableError)) throw error;
      response.discard();
      cut = error;
      return END;
    }
  }
  const start = await spool({ [Symbol.asyncIterator]: () => ({ next }) });
  function discard(): void {
    start.release();
    response.discard();
  }
  if (size <= limit) {
    const whole = withRaw({ ...response, discard }, start.read);
    // With neither a length nor chunks, only a compressed body shows that its connection closed too soon.
    if (takesCut && headers["content-encoding"] && !headers["content-length"] && !headers["transfer-encoding"])
      return wholeOrShort(whole, size, cut);
    return cut ? wholeOrShort(whole, size, cut) : whole;
  }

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

/** Reads the start of each body before it answers, so that a cut or a stall shows while the request can still be repeated. */
export function readAhead(rules: ReadAheadRules): Policy {
  return (next) => async (request) => {
    const sent = await next(request);
    const limit = rules.bytesOf(sent, request);
    const takesCut = rules.takesCut(sent, request);
    const response = limit > 0 ? await held(sent, limit, { takesCut, silence: rules.silence }) : sent;
    return takesCut && !response.flaws ? tellingCuts(response) : response;
  };
}
