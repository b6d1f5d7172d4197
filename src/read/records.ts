// Captures that lie in WARC and ARC files. The catalog loads only when one has to be looked up.

import { captureOf, revisitCapture } from "../formats/warc/capture.js";
import type { ArchiveRecord, RecordPosition, Volume } from "../formats/warc/record.js";
import type { Capture } from "../model/capture.js";
import { NotArchivedError } from "../model/errors.js";
import { withoutFragment } from "../model/urls.js";
import type { RemoteFiles } from "./remote/files.js";

export interface RecordQuery {
  /** The file or folder. */
  path: string;
  date: string;
  /** Where the record lies, if that is known, and where its original does, if it is a revisit. */
  place?: RecordPlace;
  original?: RecordPlace;
}

export interface RecordPlace extends RecordPosition {
  volume: Volume;
}

/** Indexes these files and folders, and gives the handle by which any thread finds an original in them. */
export async function indexOriginals(paths: string[], signal?: AbortSignal): Promise<string> {
  return (await import("../collection/originals.js")).openOriginals(paths, signal);
}

/** The revisit as its original's page, at its own URL and date. Undefined when no file holds the original. */
export async function revisitedCapture(
  revisit: ArchiveRecord,
  readFrom: string,
  originals: string,
): Promise<Capture | undefined> {
  const original = await (await import("../collection/originals.js")).findOriginal(originals, revisit);
  return original && revisitCapture(revisit, original, readFrom);
}

async function recordAt({ volume, offset, skip }: RecordPlace): Promise<ArchiveRecord> {
  return (await import("../formats/warc/record-at.js")).readRecordAt(volume, { offset, skip });
}

/** The URL's capture of that very date, whatever its status. */
export async function recordedCapture(
  url: string,
  { path, date, place, original }: RecordQuery,
  remoteFiles: RemoteFiles,
  originals = async (): Promise<string> => indexOriginals([await remoteFiles.pathOf(path)]),
): Promise<Capture> {
  const find = async (target: string): Promise<ArchiveRecord | undefined> =>
    (await import("../collection/originals.js")).findCapture(await remoteFiles.pathOf(path), target, new Date(date));
  // An app's route may have a record of its own.
  const record = place ? await recordAt(place) : ((await find(url)) ?? (await find(withoutFragment(url))));
  if (!record || (place && record.url !== url))
    throw new NotArchivedError(`${path} holds no capture of it from ${date}.`);
  if (original) return revisitCapture(record, await recordAt(original), path);
  const capture = captureOf(record, path) ?? (await revisitedCapture(record, path, await originals()));
  if (capture) return capture;
  throw new NotArchivedError(
    `It is a revisit, and ${path} doesn't hold its original. Name the original's folder with --originals.`,
  );
}
