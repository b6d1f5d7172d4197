import { revisitCapture } from "../formats/warc/capture.js";
import type { ArchiveRecord } from "../formats/warc/record.js";
import type { Capture } from "../model/capture.js";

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
