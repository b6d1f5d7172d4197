import { createReadStream } from "node:fs";
import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";

/** Inflates a file from `start` to its end, and rejects with zlib's error if it is cut short or damaged. */
export function checkGzip(
  path: string,
  { start = 0, signal }: { start?: number; signal?: AbortSignal },
): Promise<void> {
  // As the last stream of a pipeline, zlib would count as done before it has looked at the end.
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  return pipeline(createReadStream(path, { start }), createGunzip({ chunkSize: 2 ** 20 }), nowhere, { signal });
}
