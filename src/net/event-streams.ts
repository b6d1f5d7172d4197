import { mediaType } from "../model/capture.js";
import type { Policy } from "./fetcher.js";
import { withRaw } from "./send.js";

/** Milliseconds of silence, and in all, after which a stream is taken to have said what it has to say. */
const LISTEN = { silence: 1000, whole: 3000 };

/** Ends an event stream that a drawn page has opened. Most never end, and a body must, to be kept and handed on. */
export const eventStreams: Policy = (next) => async (request) => {
  const response = await next(request);
  if (!request.neededBy || mediaType(response.headers["content-type"]) !== "text/event-stream") return response;
  const { "content-encoding": _, "transfer-encoding": __, ...headers } = response.headers;
  return withRaw({ ...response, headers }, async function* () {
    const chunks = response.body()[Symbol.asyncIterator]();
    const end = performance.now() + LISTEN.whole;
    try {
      while (performance.now() < end) {
        let timer: NodeJS.Timeout | undefined;
        const silent = new Promise<undefined>((resolve) => {
          timer = setTimeout(() => resolve(undefined), LISTEN.silence);
        });
        const chunk = await Promise.race([chunks.next(), silent]).finally(() => clearTimeout(timer));
        if (!chunk || chunk.done) return;
        yield chunk.value;
      }
    } finally {
      response.discard();
    }
  });
};
