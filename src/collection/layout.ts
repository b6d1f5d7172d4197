// Where things lie in a collection's folder, and which of its WARCs are unfinished.
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Volume } from "../formats/warc/record.js";
import { volumesOf } from "../formats/warc/volumes.js";
import { codeOf, UsageError } from "../model/errors.js";
import { writeAtomicallySync } from "../storage/atomic.js";
import { STATE_FOLDER } from "./files.js";

const FORMAT_VERSION = 1;

export const archiveFolder = (collection: string): string => join(collection, "archive");
export const indexFolder = (collection: string): string => join(collection, "indexes");
export const stateFolder = (collection: string): string => join(collection, STATE_FOLDER);
const formatFile = (collection: string): string => join(stateFolder(collection), "format.json");

/** Whether the folder holds our working state. Refuses one from a later release. */
export function isCollection(folder: string): boolean {
  let version: unknown;
  try {
    version = JSON.parse(readFileSync(formatFile(folder), "utf8")).version;
  } catch {
    return false;
  }
  if (Number(version) > FORMAT_VERSION) {
    throw new UsageError(
      `${folder} was written by a newer backtrawl (format ${version}; this one reads ${FORMAT_VERSION}). Upgrade backtrawl.`,
    );
  }
  return true;
}

export function makeCollection(folder: string): void {
  if (isCollection(folder)) return;
  mkdirSync(stateFolder(folder), { recursive: true });
  writeAtomicallySync(formatFile(folder), `${JSON.stringify({ version: FORMAT_VERSION })}\n`, { flush: true });
}

/** The names in a folder, sorted; none if it isn't there. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

let lastNamed = 0;

/** A name that no other writer takes, and that sorts by time. */
export function newWarcName(): string {
  lastNamed = Math.max(Date.now(), lastNamed + 1);
  return `${warcNameStart(lastNamed)}-${randomBytes(4).toString("hex")}.warc.gz`;
}

/** How the name of a WARC that was begun at this instant starts. */
export const warcNameStart = (instant: number): string =>
  `backtrawl-${new Date(instant).toISOString().replace(/\D/g, "")}`;

export const isOwnWarc = (name: string): boolean => /^backtrawl-\d{17}-[0-9a-f]{8}\.warc\.gz$/.test(name);

/** The names of the files in `archive/` that backtrawl wrote, the oldest first. */
export const ownWarcs = (collection: string): string[] => namesIn(archiveFolder(collection)).filter(isOwnWarc);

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
  // The size is read first, since a file that is finished between the two steps has only grown.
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
