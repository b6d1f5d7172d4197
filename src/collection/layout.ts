import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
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
  const time = new Date(lastNamed).toISOString().replace(/\D/g, "");
  return `backtrawl-${time}-${randomBytes(4).toString("hex")}.warc.gz`;
}

export const isOwnWarc = (name: string): boolean => /^backtrawl-\d{17}-[0-9a-f]{8}\.warc\.gz$/.test(name);

/** The names of the files in `archive/` that backtrawl wrote, the oldest first. */
export const ownWarcs = (collection: string): string[] => namesIn(archiveFolder(collection)).filter(isOwnWarc);
