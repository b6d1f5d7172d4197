import { UnavailableError } from "../model/errors.js";
import { type Policy, urlOf } from "./fetcher.js";
import { withRaw } from "./send.js";
import { LONGEST_TIMER, onAbort } from "./waiting.js";

/** Gives up on a request that takes longer than `seconds`, body included. */
export function timeout(seconds: number): Policy {
  return (next) => async (request) => {
    // On Node 20, AbortSignal.any keeps a trace of every request for as long as the run's signal lives.
    const controller = new AbortController();
    const stopListening = onAbort(request.signal, () => controller.abort(request.signal?.reason));
    const expire = (): void => {
      const message = `${urlOf(request).host} timed out after ${seconds} s. Try again later, or raise --timeout.`;
      controller.abort(new UnavailableError(message, { cause: Object.assign(new Error(), { code: "ETIMEDOUT" }) }));
    };
    const timer = setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER)).unref();
    const finish = (): void => {
      clearTimeout(timer);
      stopListening();
    };
    try {
      const response = await next({ ...request, signal: controller.signal });
      response.ended.then(finish);
      return response;
    } catch (error) {
      finish();
      throw error;
    }
  };
}

/**
 * The timeout for downloads of any size. It gives up on a server that takes `opening` seconds to answer, or is then
 * silent for `seconds`. The time that the reader takes doesn't count.
 */
export function stall(seconds: number, opening: number = seconds): Policy {
  return (next) => async (request) => {
    const controller = new AbortController();
    const stopListening = onAbort(request.signal, () => controller.abort(request.signal?.reason));
    function watched<T>(work: Promise<T>, limit: number): Promise<T> {
      const expire = (): void => {
        const message = `${urlOf(request).host} timed out after ${limit} s. Try again later, or raise --timeout.`;
        controller.abort(new UnavailableError(message));
      };
      const timer = setTimeout(expire, Math.min(limit * 1000, LONGEST_TIMER)).unref();
      return work.finally(() => clearTimeout(timer));
    }
    const response = await watched(next({ ...request, signal: controller.signal }), opening).catch((error: unknown) => {
      stopListening();
      throw error;
    });
    response.ended.then(stopListening);
    return withRaw(response, async function* () {
      const chunks = response.raw()[Symbol.asyncIterator]();
      try {
        for (;;) {
          const { done, value } = await watched(chunks.next(), seconds);
          if (done) return;
          yield value;
        }
      } finally {
        await chunks.return?.();
      }
    });
  };
}
