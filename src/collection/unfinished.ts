import { readFileSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Volume } from "../formats/warc/record.js";
import { volumesOf } from "../formats/warc/volumes.js";
import { codeOf } from "../model/errors.js";
import { isOwnWarc, namesIn, stateFolder } from "./layout.js";

// A WARC is unfinished for as long as `.backtrawl/open/<name>.size` exists, which holds the number of its bytes that
// are whole records. Its writer is alive for as long as `<name>.lock` beside it is locked.

export const openFolder = (collection: string): string => join(stateFolder(collection), "open");
export const sizeNote = (collection: string, name: string): string => join(openFolder(collection), `${name}.size`);
export const writerLock = (collection: string, name: string): string => join(openFolder(collection), `${name}.lock`);

/** The names of the WARCs that no one has finished. After `repairCollection`, those that a live writer has open. */
export function unfinishedWarcs(collection: string): string[] {
  const notes = namesIn(openFolder(collection)).filter((name) => name.endsWith(".size"));
  return notes.map((note) => basename(note, ".size")).filter(isOwnWarc);
}

/** How many bytes of an unfinished WARC are whole records. Undefined for any other file. */
export function wholeSize(path: string): number | undefined {
  if (!isOwnWarc(basename(path))) return undefined;
  try {
    return Number(readFileSync(sizeNote(join(dirname(path), ".."), basename(path)), "latin1")) || 0;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** As `volumesOf`, but an unfinished WARC ends at its last whole record, so that one being written isn't damage. */
export async function wholeVolumesOf(path: string): Promise<Volume[] | undefined> {
  // In this order: a file that is finished between the two steps has only grown.
  const whole = wholeSize(path);
  if (whole === 0) return [];
  const volumes = await volumesOf(path);
  return whole === undefined ? volumes : volumes?.map((volume) => ({ ...volume, size: Math.min(volume.size, whole) }));
}

/** Whether the machine went down since the last write, so that what was written may not have reached the disk. */
export function predatesBoot(collection: string, name: string): boolean {
  const written = statSync(sizeNote(collection, name), { throwIfNoEntry: false })?.mtimeMs;
  return written !== undefined && written < Date.now() - uptime() * 1000;
}

export function markFinished(collection: string, name: string): void {
  rmSync(sizeNote(collection, name), { force: true });
  rmSync(writerLock(collection, name), { force: true });
}
