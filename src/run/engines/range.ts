import type { Block, Codec } from "../../formats/tables/codec.js";
import { captureOf } from "../../formats/warc/capture.js";
import { readRecords } from "../../formats/warc/read.js";
import type { ArchiveRecord, Place } from "../../formats/warc/record.js";
import { volumeName } from "../../formats/warc/volumes.js";
import { type Capture, isHtml, isSuccess, readBody } from "../../model/capture.js";
import { distance, isoDate, type Period } from "../../model/dates.js";
import { DamagedFileError } from "../../model/errors.js";
import { type PackedBatch, unpacked } from "../../model/packed.js";
import { costsOneInput, type Fault, plainError } from "../fault.js";
import { revisitedCapture } from "../originals.js";
import type { Part } from "../part.js";
import { skip } from "../progress.js";
import type { RangeUnit } from "../unit.js";
import { PackedRows } from "./packed-rows.js";
import { failedPart } from "./page.js";
import { type PageWork, rowsOfPage } from "./page-work.js";

/** Rows may be slices of their pages, so a part ends before it holds on to too much. */
const PART = { rows: 8000, gatheredRows: 50_000, pageBytes: 32 * 1024 * 1024, records: 50_000 };
/** Fewer rows than this are left to be gathered with those of other parts. */
const WORTH_A_BLOCK = 10_000;

export interface RangeWork {
  work: PageWork;
  range: Period | undefined;
  codec: (Pick<Codec, "gathers"> & { encode(batches: readonly PackedBatch[]): Block }) | undefined;
}

/** Why the record is no page, as far as its own head tells. */
function reasonToSkip({ type, url, date, http }: ArchiveRecord, range: Period | undefined): string | undefined {
  if (type !== "response" && type !== "resource" && type !== "revisit") return "not a response";
  if (!/^https?:\/\//.test(url)) return "not http(s)";
  if (range && date && distance(Math.floor(date.getTime() / 1000) * 1000, range) > 0) return "outside the dates";
  // A revisit's own head may say no more than "not modified".
  if (!http || (type === "revisit" && http.status === 304)) return undefined;
  const contentType = http.headers["content-type"];
  return !isSuccess(http.status) ? "not 2xx" : contentType && !isHtml(contentType) ? "not HTML" : undefined;
}

async function pageIn(record: ArchiveRecord, { name, originals }: RangeUnit): Promise<Capture | string> {
  const capture =
    record.type === "revisit" && originals ? await revisitedCapture(record, name, originals) : captureOf(record, name);
  if (!capture) return record.type === "revisit" ? "revisits without their original" : "not a response";
  return !isSuccess(capture.status) ? "not 2xx" : isHtml(capture.headers["content-type"]) ? capture : "not HTML";
}

function recordFault(record: ArchiveRecord, error: Error, { name, volume, carried }: RangeUnit): Fault {
  const where = `${volumeName({ ...volume, path: name })}, the record at byte ${record.place.offset}`;
  const message = error instanceof DamagedFileError ? error.message : `${where}: ${error.message}`;
  const page = { url: record.url, readFrom: name, date: record.date && isoDate(record.date) };
  return { input: record.url, error: { ...plainError(error), message }, page, carried };
}

/** The rows of a range's pages. Where the parts end depends on the file alone, and on no thread. */
export async function* rangeParts(unit: RangeUnit, { work, range, codec }: RangeWork): AsyncGenerator<Part> {
  const { volume, seek, end, name, carried } = unit;
  const fullAt = codec?.gathers ? PART.gatheredRows : PART.rows;
  let part: Part = { batches: [], faults: [], tally: {} };
  let batches: PackedBatch[] = [];
  let from: Place | undefined = seek ? undefined : unit.from;
  let [rows, pages, pageBytes, records] = [0, 0, 0, 0];

  for await (const item of readRecords(volume, { from: unit.from, seek, end, fleeting: true })) {
    from ??= item.place;
    const full = rows >= fullAt || pageBytes >= PART.pageBytes || records >= PART.records || part.faults.length >= 100;
    const last = item.kind === "end";
    // Damage may share its place with a record, so only a record marks where reading can go on.
    if (last || (item.kind === "record" && (full || (work.failedRow && (pages > 0 || rows > 0))))) {
      Object.assign(part.tally, { pages, records });
      part.span = { from, next: item.place, last };
      const encoded = codec && rows >= (codec.gathers ? WORTH_A_BLOCK : 1);
      yield encoded ? { ...part, block: codec.encode(batches) } : { ...part, batches: batches.map(unpacked) };
      [part, batches, from] = [{ batches: [], faults: [], tally: {} }, [], item.place];
      rows = pages = pageBytes = records = 0;
    }
    if (item.kind === "damage") {
      const error = { ...plainError(item.error), message: item.error.message.replace(volume.path, () => name) };
      part.faults.push({ input: name, error, carried });
    }
    if (item.kind !== "record") continue;

    records++;
    const reason = reasonToSkip(item, range);
    if (!reason && item.type === "revisit" && !unit.originals) {
      yield { batches: [], faults: [], tally: {}, span: { from, next: from, last: false }, needsOriginals: true };
      return;
    }
    try {
      const page = reason ?? (await pageIn(item, unit));
      if (typeof page === "string") {
        skip(part.tally, page);
        continue;
      }
      const body = await readBody(page);
      const made = await rowsOfPage(work, page, body);
      const batch = made instanceof PackedRows ? made.packed : made.batch;
      if (batch.length > 0) batches.push(carried ? { ...batch, cells: [...batch.cells, ...carried] } : batch);
      part.note = made.note;
      rows += batch.length;
      pageBytes += body.length;
      pages++;
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      const failed = failedPart([recordFault(item, error, unit)], work);
      batches.push(...failed.batches);
      part.faults.push(...failed.faults);
      rows += failed.batches.length;
    }
  }
}
