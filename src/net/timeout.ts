import { timeoutError } from "./faults.js";
import { type Policy, urlOf } from "./fetcher.js";
import { withRaw } from "./send.js";
import { LONGEST_TIMER, onAbort } from "./waiting.js";

/**
 * Gives up on a request that takes longer than `seconds`, body included. With `ofSilence`, as for downloads of any
 * size, it gives up only on a server that sends nothing for so long, and the time that the reader takes doesn't count.
 */
export function timeout(seconds: number, ofSilence = false): Policy {
  return (next) => async (request) => {
    // On Node 20, AbortSignal.any keeps a trace of every request for as long as the run's signal lives.
    const controller = new AbortController();
    const stopListening = onAbort(request.signal, () => controller.abort(request.signal?.reason));
    function expire(): void {
      const message = `${urlOf(request).host} timed out after ${seconds} s. Try again later, or raise --timeout.`;
      controller.abort(timeoutError(message));
    }
    function timed<T>(work: Promise<T>): Promise<T> {
      const timer = setTimeout(expire, Math.min(seconds * 1000, LONGEST_TIMER)).unref();
      return work.finally(() => clearTimeout(timer));
    }

    request.onStage?.("sent");
    const sent = next({ ...request, signal: controller.signal });
    const ended = sent.then((response) => response.ended).then(stopListening, stopListening);
    if (request.onStage) ended.then(() => request.onStage?.("queued"));
    if (!ofSilence) {
      timed(ended);
      return sent;
    }
    const response = await timed(sent);
    return withRaw(response, async function* () {
      const chunks = response.raw()[Symbol.asyncIterator]();
      try {
        for (let next = await timed(chunks.next()); !next.done; next = await timed(chunks.next())) yield next.value;
      } finally {
        await chunks.return?.();
      }
    });
  };
}
