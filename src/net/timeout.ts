import { UnavailableError } from "../model/errors.js";
import { type Policy, urlOf } from "./fetcher.js";
import { LONGEST_TIMER, onAbort } from "./waiting.js";

/** Gives up on a request that takes longer than `seconds`, body included. */
export function timeout(seconds: number): Policy {
  return (next) => async (ask) => {
    // On Node 20, AbortSignal.any keeps a trace of every request for as long as the run's signal lives.
    const controller = new AbortController();
    const stopListening = onAbort(ask.signal, () => controller.abort(ask.signal?.reason));
    const expire = (): void => {
      const message = `${urlOf(ask).host} timed out after ${seconds} s. Try again later, or raise --timeout.`;
      controller.abort(new UnavailableError(message, { cause: Object.assign(new Error(), { code: "ETIMEDOUT" }) }));
    };
    const timer = setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER)).unref();
    const finish = (): void => {
      clearTimeout(timer);
      stopListening();
    };
    try {
      const reply = await next({ ...ask, signal: controller.signal });
      reply.ended.then(finish);
      return reply;
    } catch (error) {
      finish();
      throw error;
    }
  };
}
