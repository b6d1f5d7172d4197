import { createWriteStream, realpathSync, statSync } from "node:fs";
import type { Writable } from "node:stream";
import { markPrivate, unmarkPrivate } from "../../collection/private-marks.js";
import { isSealed } from "../../formats/manifest.js";
import { UsageError } from "../../model/errors.js";
import { writeAtomically } from "../../storage/atomic.js";
import { storageError, storing } from "../../storage/errors.js";
import type { OutputOptions } from "../options.js";
import type { Report } from "../progress.js";

/** Such as `/dev/null` or a shell's `/dev/fd/63`. What lies in `/dev/shm` is a file like any other. */
export const isDevice = (path: string): boolean => /^\/dev\/(?!shm\/)/.test(path);

/**
 * A stream, or the real path of a file that may be written. Refuses what would lose data, before any work.
 * `whole` says that the output is made in one go, and can't be resumed.
 */
export function destinationOf(
  output: string | Writable,
  { force, resume, whole }: OutputOptions & { whole?: boolean },
): string | Writable {
  if (force && resume) throw new UsageError("Give --force to replace the output, or --resume to continue it.");
  const stats =
    typeof output === "string" ? storing(output, () => statSync(output, { throwIfNoEntry: false })) : undefined;
  if (stats?.isDirectory()) throw new UsageError(`${output} is a folder. Name a file in it.`);
  if (typeof output !== "string" || (stats && !stats.isFile())) {
    if (resume) throw new UsageError("--resume continues a file. Name one with -o.");
    return typeof output === "string" ? createWriteStream(output) : output;
  }
  if (isSealed(output)) throw new UsageError(`${output} is sealed, and must stay as it is. Choose another output.`);
  if (stats && !force && !resume) {
    throw new UsageError(`${output} exists. Pass --force to replace it${whole ? "" : ", or --resume to continue it"}.`);
  }
  return stats ? realpathSync(output) : output;
}

export function refuseInputAsOutput(path: string, inputs: string[]): void {
  const own = statSync(path, { throwIfNoEntry: false, bigint: true });
  const same =
    own &&
    inputs.find((input) => {
      const { dev, ino } = statSync(input, { bigint: true });
      return dev === own.dev && ino === own.ino;
    });
  if (same) throw new UsageError(`${same} is an input, and this run would replace it. Choose another output.`);
}

/** Writes the bytes, and waits until the stream has taken them. */
export function send(stream: Writable, bytes: Uint8Array | string): Promise<void> {
  // The callback gets the error too, and with no listener the event would end the process.
  if (stream.listenerCount("error") === 0) stream.on("error", () => {});
  return new Promise((resolve, reject) =>
    stream.write(bytes, (error) => (error ? reject(storageError("the output", error)) : resolve())),
  );
}

/**
 * Gives the destination all of the chunks. A file never holds just some of them under its own name. It is marked as
 * private if `report` says so once the last chunk is made.
 */
export async function writeWhole(
  destination: string | Writable,
  chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>,
  report?: Pick<Report, "isPrivate">,
): Promise<void> {
  if (typeof destination !== "string") {
    for await (const chunk of chunks) await send(destination, chunk);
    return;
  }
  async function* marked(path: string): AsyncGenerator<Uint8Array | string> {
    yield* chunks;
    if (report?.isPrivate()) markPrivate(path);
  }
  await writeAtomically(destination, marked(destination));
  if (report?.isPrivate() === false) unmarkPrivate(destination);
}
