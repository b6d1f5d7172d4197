import { limited, tooLarge } from "../model/capture.js";
import { isHead, type Policy } from "./fetcher.js";

/** Stops reading a body that outgrows the request's `maxBytes`, as announced, as sent or while it inflates. */
export const sizeCap: Policy = (next) => async (request) => {
  const response = await next(request);
  const { maxBytes = Infinity } = request;
  if (maxBytes === Infinity || isHead(request)) return response;
  async function* capped(open: () => AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    if (Number(response.headers["content-length"]) > maxBytes) {
      response.discard();
      throw tooLarge(maxBytes);
    }
    yield* limited(open(), maxBytes);
  }
  return { ...response, raw: () => capped(response.raw), body: () => capped(response.body) };
};
