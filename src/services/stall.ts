import { UnavailableError } from "../model/errors.js";
import { type Policy, urlOf } from "../net/fetcher.js";
import { withRaw } from "../net/send.js";
import { LONGEST_TIMER, onAbort } from "../net/waiting.js";

/**
 * The timeout for downloads of any size. It gives up on a server that takes `opening` seconds to answer, or is then
 * silent for `seconds`. The time that the reader takes doesn't count.
 */
export function stall(seconds: number, opening: number = seconds): Policy {
  return (next) => async (ask) => {
    const controller = new AbortController();
    const stopListening = onAbort(ask.signal, () => controller.abort(ask.signal?.reason));
    function watched<T>(work: Promise<T>, limit: number): Promise<T> {
      const expire = (): void => {
        const message = `${urlOf(ask).host} timed out after ${limit} s. Try again later, or raise --timeout.`;
        controller.abort(new UnavailableError(message));
      };
      const timer = setTimeout(expire, Math.min(limit * 1000, LONGEST_TIMER)).unref();
      return work.finally(() => clearTimeout(timer));
    }
    const reply = await watched(next({ ...ask, signal: controller.signal }), opening).catch((error: unknown) => {
      stopListening();
      throw error;
    });
    reply.ended.then(stopListening);
    return withRaw(reply, async function* () {
      const chunks = reply.raw()[Symbol.asyncIterator]();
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
