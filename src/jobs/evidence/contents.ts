// The files in a folder that is sealed, or is to be: listing them, finding them safely, and their digests.

import { createHash, type Hash } from "node:crypto";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, join } from "node:path";
import { belongsToFolder, unsigned } from "../../collection/files.js";
import { isInnerPath } from "../../formats/manifest.js";
import { BacktrawlError, codeOf, messageOf, UsageError } from "../../model/errors.js";
import type { Report } from "../../run/progress.js";
import type { FileDigest } from "../../storage/digest.js";
import { pathInFolder } from "../../storage/paths.js";

const CHUNK = 1024 * 1024;

/** How work on a folder reports its progress and is stopped. */
export interface EvidenceContext {
  report: Report;
  signal: AbortSignal | undefined;
  onNotice: ((text: string) => void) | undefined;
}

export function requireFolder(folder: string): void {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`${unsigned(folder)} is not a folder. Name the folder that holds the files.`);
  }
}

/** All that a manifest of the folder has to list, sorted. Links are listed, not followed. */
export function contentsOf(folder: string, prefix = ""): string[] {
  const entries = readdirSync(join(folder, prefix), { withFileTypes: true });
  const parent = basename(prefix || realpathSync.native(folder));
  const files = entries.flatMap((entry) => {
    if (!belongsToFolder(entry, parent)) return [];
    return entry.isDirectory() ? contentsOf(folder, `${prefix}${entry.name}/`) : [prefix + entry.name];
  });
  return files.sort();
}

function unreadable(file: string, error: unknown): unknown {
  if (!(error instanceof Error && "syscall" in error)) return error;
  const missing = codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
  return new BacktrawlError(missing ? `${file} is missing.` : `${file} can't be read (${messageOf(error)}).`);
}

/** Finds a listed file. A manifest may come from anyone, so the name must lead to a plain file inside the folder. */
export function locate(folder: string, file: string): { path: string; bytes: number } {
  if (!isInnerPath(file)) throw new BacktrawlError(`${file} is not a path inside the folder.`);
  try {
    const path = join(folder, file);
    if (pathInFolder(folder, path) === undefined) throw new BacktrawlError(`${file} is a link out of the folder.`);
    const stats = statSync(path);
    if (!stats.isFile()) throw new BacktrawlError(`${file} is not a plain file.`);
    return { path, bytes: stats.size };
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** The whole of a listed file that may be `limit` bytes at most. */
export function readSmall(folder: string, file: string, limit: number): Buffer {
  const { path, bytes } = locate(folder, file);
  if (bytes > limit) throw new BacktrawlError(`${file} is larger than the limit of ${limit / 1024 / 1024} MB.`);
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(file, error);
  }
}

export const bytesIn = (files: { bytes: number }[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

/** Reads the file once, and also feeds its bytes to the hash `also`. */
export async function digestOf(
  folder: string,
  file: string,
  context: Partial<EvidenceContext>,
  also?: Hash,
): Promise<FileDigest> {
  const { path, bytes: expected } = locate(folder, file);
  const hash = createHash("sha256");
  const buffer = Buffer.allocUnsafe(Math.min(expected + 1, CHUNK));
  let bytes = 0;
  try {
    const handle = await open(path);
    try {
      for (;;) {
        context.signal?.throwIfAborted();
        const { bytesRead } = await handle.read(buffer, 0, buffer.length);
        if (bytesRead === 0) break;
        for (const each of [hash, also]) each?.update(buffer.subarray(0, bytesRead));
        bytes += bytesRead;
        context.report?.count({ bytes: bytesRead });
      }
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  if (bytes !== expected) throw new BacktrawlError(`${file} is still being written.`);
  return { sha256: hash.digest("hex"), bytes };
}
