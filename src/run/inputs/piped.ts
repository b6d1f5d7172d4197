import { createWriteStream } from "node:fs";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { rejoined } from "../../formats/peek.js";
import { isArchiveHead } from "../../formats/warc/volumes.js";
import { StorageError } from "../../model/errors.js";
import { temporaryPath } from "../../storage/temporary.js";

/** A stream that was looked into: an archive, now in a file, or a table that is still to be read. */
export type Piped = { path: string; remove(): void } | { bytes: AsyncIterable<Uint8Array> };

const ENOUGH = 64 * 1024;

/** Threads, revisits and recovery from damage all read a file more than once, so a piped archive is stored first. */
export async function lookInto(stream: AsyncIterable<Uint8Array>, signal?: AbortSignal): Promise<Piped> {
  const chunks = stream[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  // Two lines of text tell a table from an archive, and waiting for more would hold up a pipeline.
  while (head.length < ENOUGH && !/^[ -~\t\r\x80-\xff]*\n[^\0]*\n/.test(head.toString("latin1", 0, 4096))) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const bytes = rejoined([head], chunks);
  if (!isArchiveHead(head)) return { bytes };
  const file = temporaryPath();
  await pipeline(bytes, createWriteStream(file.path, { mode: 0o600 }), { signal }).catch((cause: unknown) => {
    file.remove();
    if (!(cause instanceof Error && "syscall" in cause) || cause.syscall === "read") throw cause;
    throw new StorageError(
      `Can't store the piped archive in ${dirname(file.path)}: ${cause.message}. ` +
        "Name the file itself, free some space, or set TMPDIR to another folder.",
      { cause },
    );
  });
  return file;
}
