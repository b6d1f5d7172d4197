import { PassThrough, type Writable } from "node:stream";
import { onAbort } from "../../net/waiting.js";
import type { OutputOptions } from "../../run/options.js";
import { destinationOf } from "../../run/output/destination.js";
import type { GetOptions, Plan } from "./plan.js";

/** Where and when a body was captured. */
export interface Origin {
  /** The URL that answered: the source, a mirror, or where a redirect led. */
  url: string;
  date: Date;
  /** `live`, the memento's address, or the file's path. */
  readFrom: string;
}

/** One body. Nothing is fetched before it is iterated or written, and each of those fetches it anew. */
export interface Download extends AsyncIterable<Uint8Array> {
  /** Writes to a stream, or to a file that gets its name only once it is whole. */
  writeTo(output: string | Writable, options?: Pick<OutputOptions, "force">): Promise<Origin>;
}

export function download(plan: Plan, options: GetOptions): Download {
  async function write(destination: string | Writable, signal: AbortSignal | undefined): Promise<Origin> {
    const { search } = await import("./search.js");
    const found = await search(plan, destination, { ...options, signal });
    return { url: found.url, date: found.date, readFrom: found.readFrom };
  }

  return {
    writeTo: async (output, { force } = {}) => write(destinationOf(output, { force, whole: true }), options.signal),
    async *[Symbol.asyncIterator]() {
      const stop = new AbortController();
      const stopListening = onAbort(options.signal, () => stop.abort(options.signal?.reason));
      const pipe = new PassThrough();
      const written = write(pipe, stop.signal).then(
        () => pipe.end(),
        (error: Error) => pipe.destroy(error),
      );
      try {
        yield* pipe;
      } finally {
        stopListening();
        stop.abort();
        await written;
      }
    },
  };
}
