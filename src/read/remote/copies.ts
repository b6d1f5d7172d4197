// Threads, revisits and the directory of a WACZ all read a file out of order, so one whose server sends no ranges is stored.

import { createReadStream, createWriteStream, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { isGzip } from "../../formats/compression/gzip.js";
import { GZIP } from "../../formats/compression/gzip-members.js";
import { decodeBody } from "../../formats/http/body.js";
import { readRecords } from "../../formats/warc/read.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { BacktrawlError, DamagedFileError, RemoteFileError } from "../../model/errors.js";
import { type ByteReader, openSource, sourceReader } from "../../storage/bytes.js";
import { storageError, storing } from "../../storage/errors.js";
import { temporaryPath } from "../../storage/temporary.js";

/** Past both limits, the copy that was used longest ago goes. Its file is fetched again if a revisit needs it. */
const KEPT = { bytes: 4 * 1000 ** 3, files: 3 };

/** Whether bytes that came with this `Content-Encoding` are an archive file as they are. Servers say gzip of any `.gz`. */
export async function isFileItself(bytes: ByteReader, encoding: string): Promise<boolean> {
  if (!/^(x-)?gzip$/i.test(encoding)) return false;
  const opening = isGzip(await bytes.read(0, 3)) && (await GZIP.opening(bytes, 0)).toString("latin1", 0, 64);
  return opening === false || /^\s*(WARC\/|filedesc:)/.test(opening);
}

/** Undoes the `Content-Encoding` of the copy at `path`, unless that is the compression which the file's name promises. */
export async function decodeCopy(name: string, path: string, encoding: string): Promise<void> {
  if (/\.gz(\.open)?$/i.test(name) && (await isFileItself(sourceReader(await openSource(path)), encoding))) return;
  const decoded = `${path}.decoded`;
  try {
    const body = decodeBody(createReadStream(path), { "content-encoding": encoding });
    await pipeline(body, createWriteStream(decoded, { mode: 0o600 }));
    renameSync(decoded, path);
  } catch (error) {
    rmSync(decoded, { force: true });
    if (!(error instanceof BacktrawlError)) throw storageError(path, error);
    throw new RemoteFileError(`${name} can't be read as its server sent it. ${error.message}`, true);
  }
}

/** Whether the copy at `path` of the file with this name ends as one that is cut short would. */
export async function endsInDamage(name: string, path: string): Promise<boolean> {
  const source = await openSource(path);
  try {
    const [volume] = (await volumesOf(name, source)) ?? [];
    // A WACZ that opens has its directory, which comes last.
    if (!volume || volume.member) return false;
    let isDamage = false;
    for await (const { kind } of readRecords(volume, {}, source)) if (kind !== "end") isDamage = kind === "damage";
    return isDamage;
  } catch (error) {
    if (!(error instanceof DamagedFileError)) throw error;
    return true;
  }
}

/** The temporary folder for a run's copies. */
export class Copies {
  #folder: ReturnType<typeof temporaryPath> | undefined;
  #count = 0;
  /** The size of each whole copy, the one that was used last at the end. */
  readonly #sizes = new Map<string, number>();

  newPath(): string {
    this.#folder ??= temporaryPath();
    const { path } = this.#folder;
    storing(path, () => mkdirSync(path, { recursive: true, mode: 0o700 }));
    return join(path, String(++this.#count));
  }

  /** Takes a copy that is whole now. */
  add(path: string): void {
    this.#sizes.set(path, statSync(path).size);
    let bytes = [...this.#sizes.values()].reduce((sum, size) => sum + size, 0);
    for (const [oldest, size] of this.#sizes) {
      if (bytes <= KEPT.bytes || this.#sizes.size <= KEPT.files) break;
      this.remove(oldest);
      bytes -= size;
    }
  }

  /** Notes that the copy is in use. False if it has gone. */
  use(path: string): boolean {
    const size = this.#sizes.get(path);
    if (size !== undefined && this.#sizes.delete(path)) this.#sizes.set(path, size);
    return size !== undefined;
  }

  remove(path: string): void {
    this.#sizes.delete(path);
    rmSync(path, { force: true });
  }

  close(): void {
    this.#folder?.remove();
  }
}
