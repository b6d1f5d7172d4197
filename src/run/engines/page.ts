import { captureOf } from "../../formats/warc/capture.js";
import { type Capture, isSuccess, mediaType } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError, NotArchivedError, StatusError } from "../../model/errors.js";
import { costsOneInput, type PlainFailure, plainError } from "../../model/failures.js";
import { withoutCredentials } from "../../model/urls.js";
import { pageBody } from "../../read/page.js";
import type { Reader } from "../../read/reader.js";
import { revisitedCapture } from "../originals.js";
import type { Part } from "../part.js";
import { type PageUnit, readFromOf, type SettledUnit } from "../unit.js";
import { type PageWork, rowsOfPage, withCarried } from "./page-work.js";

/** The part for inputs that failed, with their rows if the job has such. */
export function failedPart(failures: PlainFailure[], { failedRow }: Pick<PageWork, "failedRow">): Part {
  const batches = failures.flatMap((failure) => {
    const row = failure.page && failedRow?.(failure.page, failure);
    return row ? [withCarried(row, failure.carried)] : [];
  });
  return { batches, failures, stats: {} };
}

export function settledPart(
  { failures, skipped, carried, closes }: SettledUnit,
  work: Pick<PageWork, "failedRow">,
): Part {
  const carrying = failures.map((failure) => ({ ...failure, carried }));
  return { ...failedPart(carrying, work), stats: { inputs: closes ? 0 : 1, skipped } };
}

/** Undefined for a revisit while the originals aren't indexed. */
async function storedCapture(unit: PageUnit & { kind: "record" }): Promise<Capture | undefined> {
  const { path, url, date, originals } = unit;
  const record = await (await import("../../collection/originals.js")).findCapture(path, url, new Date(date));
  if (record?.type === "revisit" && !originals) return undefined;
  const capture =
    record && (captureOf(record, path) ?? (originals && (await revisitedCapture(record, path, originals))));
  if (capture) return capture;
  throw new NotArchivedError(
    record
      ? `It is a revisit, and ${path} doesn't hold its original. Name the original's folder with --originals.`
      : `${path} holds no capture of it from ${date}.`,
  );
}

export function pageFault(unit: PageUnit, error: BacktrawlError, capture?: Capture): PlainFailure {
  const url = withoutCredentials(unit.url);
  const readFrom = capture?.readFrom ?? readFromOf(unit);
  return {
    input: unit.kind === "memento" || unit.kind === "near" ? readFromOf(unit) : url,
    error: { status: capture?.status, ...plainError(error) },
    page: {
      url,
      readFrom,
      date: capture ? isoDate(capture.date) : unit.kind === "record" ? unit.date : undefined,
      linkedFrom: unit.kind === "live" && unit.linkedFrom ? withoutCredentials(unit.linkedFrom) : undefined,
    },
    carried: unit.carried,
  };
}

export async function pagePart(unit: PageUnit, work: PageWork, reader: Reader, signal?: AbortSignal): Promise<Part> {
  const notHtml: Part = { batches: [], failures: [], stats: { inputs: 1, skipped: { "not HTML": 1 } } };
  const listedType = unit.kind === "memento" ? (unit.listed?.mime ?? "") : "";
  if (/^(image|audio|video|font)\/|^application\/pdf|css|javascript/.test(listedType) && !work.failedRow)
    return notHtml;

  let capture: Capture | undefined;
  try {
    capture = unit.kind === "record" ? await storedCapture(unit) : await reader.open(unit, signal);
    if (!capture) return { batches: [], failures: [], stats: {}, needsOriginals: true };
    if (!isSuccess(capture.status))
      throw new StatusError(`It was captured with status ${capture.status}.`, capture.status);
    const body = await pageBody(capture);
    if (!body && !work.failedRow) return notHtml;
    if (!body)
      throw new BacktrawlError(`It is ${mediaType(capture.headers["content-type"]) || "a file"}, not an HTML page.`);
    const { batch, note } = await rowsOfPage(work, capture, body);
    const stats = { inputs: 1, pages: 1, fromArchive: capture.archive ? 1 : 0 };
    return { batches: [withCarried(batch, unit.carried)], note, failures: [], stats };
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    return { ...failedPart([pageFault(unit, error, capture)], work), stats: { inputs: 1 } };
  } finally {
    capture?.discard?.();
  }
}
