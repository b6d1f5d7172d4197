import { LimitError } from "../model/errors.js";
import { isHead, type Policy } from "./fetcher.js";

/** Stops reading a body that outgrows `maxBytes`, as announced, as sent or while it inflates. */
export function sizeCap(maxBytes: number): Policy {
  const limit = maxBytes < 2 ** 20 ? `${maxBytes} bytes` : `${Number((maxBytes / 2 ** 20).toFixed(1))} MB`;
  const tooLarge = (): LimitError => new LimitError(`The page is larger than the limit of ${limit}.`);
  return (next) => async (request) => {
    const response = await next(request);
    if (maxBytes === Infinity || isHead(request)) return response;
    async function* capped(open: () => AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      if (Number(response.headers["content-length"]) > maxBytes) {
        response.discard();
        throw tooLarge();
      }
      let size = 0;
      for await (const chunk of open()) {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge();
        yield chunk;
      }
    }
    return { ...response, raw: () => capped(response.raw), body: () => capped(response.body) };
  };
}
