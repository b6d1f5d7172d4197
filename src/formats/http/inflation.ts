import { LimitError } from "../../model/errors.js";

/** Past this size, a body may inflate only as far as real data does. */
const INFLATION = { free: 256 * 1024 * 1024, most: 200 };

/** What `decode` makes of the bytes. It stops a bomb, and lets an honest file of any size through. */
export async function* boundedInflation(
  stored: AsyncIterable<Uint8Array>,
  decode: (stored: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let [received, inflated] = [0, 0];
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of stored) {
      received += chunk.length;
      yield chunk;
    }
  }
  for await (const chunk of decode(counted())) {
    inflated += chunk.length;
    if (inflated > Math.max(INFLATION.free, received * INFLATION.most)) {
      throw new LimitError(
        `The body inflates to over 256 MB and over ${INFLATION.most} times its size, which is the limit.`,
      );
    }
    yield chunk;
  }
}
