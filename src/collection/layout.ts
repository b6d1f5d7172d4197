// Where things lie in a collection's folder, and which of its WARCs are unfinished.
import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import { isSealed } from "../formats/manifest.js";
import { readRecords } from "../formats/warc/read.js";
import type { Volume } from "../formats/warc/record.js";
import { volumesOf } from "../formats/warc/volumes.js";
import { codeOf, UsageError } from "../model/errors.js";
import { writeAtomicallySync } from "../storage/atomic.js";
import { STATE_FOLDER } from "./files.js";

const FORMAT_VERSION = 1;

export const archiveFolder = (collection: string): string => join(collection, "archive");
export const indexFolder = (collection: string): string => join(collection, "indexes");
export const stateFolder = (collection: string): string => join(collection, STATE_FOLDER);
/** What was uploaded from this folder, and the same log as it came with the folder from elsewhere. */
export const sentLog = (collection: string): string => join(stateFolder(collection), "sent.jsonl");
export const foreignSentLog = (collection: string): string => join(stateFolder(collection), "sent-elsewhere.jsonl");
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

// `home` names the file `home.lock` by its inode and time of birth, which no copy of the folder keeps and no sender
// can foresee. So it matches only in working state that was made, or adopted, where it now lies.

export const homeMark = (collection: string): string => join(stateFolder(collection), "home");
export const homeLock = (collection: string): string => join(stateFolder(collection), "home.lock");

export function homeOf(collection: string): string {
  const { ino, birthtimeNs, ctimeNs } = lstatSync(homeLock(collection), { bigint: true });
  return `${ino} ${birthtimeNs || ctimeNs}\n`;
}

export function isOwnState(collection: string): boolean {
  try {
    const mark = homeMark(collection);
    return lstatSync(mark).isFile() && readFileSync(mark, "utf8") === homeOf(collection);
  } catch {
    return false;
  }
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

/** Whether one of our WARCs was begun at this instant or earlier. With no instant, any was. */
export const wasBegunBy = (path: string, instant: number | undefined): boolean =>
  instant === undefined || basename(path) < warcNameStart(instant + 1);

export const isOwnWarc = (name: string): boolean => /^backtrawl-\d{17}-[0-9a-f]{8}\.warc\.gz$/.test(name);

/** The names of the files in `archive/` that backtrawl wrote, the oldest first. */
export const ownWarcs = (collection: string): string[] => namesIn(archiveFolder(collection)).filter(isOwnWarc);

// A WARC is unfinished for as long as `.backtrawl/open/<name>.size` exists, which holds the number of its bytes that
// are whole records. Its writer is alive for as long as `<name>.lock` beside it is locked. A sealed WARC is
// finished whatever a note says.

export const openFolder = (collection: string): string => join(stateFolder(collection), "open");
export const sizeNote = (collection: string, name: string): string => join(openFolder(collection), `${name}.size`);
export const writerLock = (collection: string, name: string): string => join(openFolder(collection), `${name}.lock`);

/** The names of the WARCs that no one has finished. After `repairCollection`, those that a live writer has open. */
export function unfinishedWarcs(collection: string): string[] {
  const notes = namesIn(openFolder(collection)).filter((name) => name.endsWith(".size"));
  const names = notes.map((note) => basename(note, ".size"));
  return names.filter((name) => isOwnWarc(name) && !isSealed(join(archiveFolder(collection), name)));
}

/** In place of a noted size that can't be believed. Only reading the file then tells where its whole records end. */
export const UNKNOWN_SIZE: number = Infinity;

/** How many bytes of an unfinished WARC are whole records. Undefined for any other file. */
export function wholeSize(path: string): number | undefined {
  if (!isOwnWarc(basename(path))) return undefined;
  const collection = join(dirname(path), "..");
  const note = sizeNote(collection, basename(path));
  if (!existsSync(note) || isSealed(path)) return undefined;
  try {
    return isOwnState(collection) ? Number(readFileSync(note, "latin1")) || 0 : UNKNOWN_SIZE;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export const ownVolume = (path: string, size: number): Volume => ({
  path,
  start: 0,
  size,
  format: "warc",
  gzipped: true,
});

/** Reads one of our WARCs to find where its last whole record ends. */
export async function endOfLastRecord(path: string): Promise<number> {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return 0;
  let end = 0;
  for await (const item of readRecords(ownVolume(path, size))) {
    if (item.kind === "record" && item.length !== undefined) end = item.place.offset + item.length;
  }
  return end;
}

/** As `volumesOf`, but an unfinished WARC ends at its last whole record, so that one being written isn't damage. */
export async function wholeVolumesOf(path: string): Promise<Volume[] | undefined> {
  // The size is read first, since a file that is finished between the two steps has only grown.
  const noted = wholeSize(path);
  const whole = noted === UNKNOWN_SIZE ? await endOfLastRecord(path) : noted;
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
