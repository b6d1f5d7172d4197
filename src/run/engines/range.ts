import type { TableCodec } from "../../formats/tables/codec.js";
import { captureOf } from "../../formats/warc/capture.js";
import { readRecords } from "../../formats/warc/read.js";
import type { ArchiveRecord, Damage, RecordPosition } from "../../formats/warc/record.js";
import { volumeName } from "../../formats/warc/volumes.js";
import { type Capture, isSuccess } from "../../model/capture.js";
import { distance, isoDate, type Period } from "../../model/dates.js";
import { DamagedFileError } from "../../model/errors.js";
import { costsOneInput, type PlainFailure, plainError } from "../../model/failures.js";
import { type PackedBatch, unpacked } from "../../model/packed.js";
import { mayBePage, pageBody } from "../../read/page.js";
import { revisitedCapture } from "../originals.js";
import type { Part } from "../part.js";
import { skip } from "../progress.js";
import type { RangeUnit } from "../unit.js";
import { PackedRows } from "./packed-rows.js";
import { failedPart } from "./page.js";
import { type PageWork, rowsOfPage } from "./page-work.js";

/** Rows may be slices of their pages, so a part ends before it holds on to too much. */
const PART = { rows: 8000, gatheredRows: 50_000, pageBytes: 32 * 1024 * 1024, records: 50_000, failures: 100 };
/** Fewer rows than this are left to be gathered with those of other parts. */
const WORTH_A_BLOCK = 10_000;

export interface RangeWork {
  work: PageWork;
  range: Period | undefined;
  codec: TableCodec | undefined;
  signal?: AbortSignal;
}

/** Why the record is no page, as far as its own head tells. */
function reasonToSkip({ type, url, date, http }: ArchiveRecord, range: Period | undefined): string | undefined {
  if (type !== "response" && type !== "resource" && type !== "revisit") return "not a response";
  if (!/^https?:\/\//.test(url)) return "not http(s)";
  if (range && date && distance(Math.floor(date.getTime() / 1000) * 1000, range) > 0) return "outside the dates";
  // A revisit's own head may say no more than "not modified".
  if (!http || (type === "revisit" && http.status === 304)) return undefined;
  const contentType = http.headers["content-type"];
  return !isSuccess(http.status) ? "not 2xx" : !mayBePage(contentType) ? "not HTML" : undefined;
}

async function pageIn(record: ArchiveRecord, { name, originals }: RangeUnit): Promise<Capture | string> {
  const capture =
    record.type === "revisit" && originals ? await revisitedCapture(record, name, originals) : captureOf(record, name);
  if (!capture) return record.type === "revisit" ? "revisits without their original" : "not a response";
  return !isSuccess(capture.status) ? "not 2xx" : capture;
}

function recordFault(record: ArchiveRecord, error: Error, { name, volume, carried }: RangeUnit): PlainFailure {
  const where = `${volumeName({ ...volume, path: name })}, the record at byte ${record.place.offset}`;
  const message = error instanceof DamagedFileError ? error.message : `${where}: ${error.message}`;
  const page = { url: record.url, readFrom: name, date: record.date && isoDate(record.date) };
  return { input: record.url, error: { ...plainError(error), message }, page, carried };
}

/** What has been read of a range since its last part. */
class Gathering {
  private readonly batches: PackedBatch[] = [];
  private readonly failures: PlainFailure[] = [];
  private readonly stats = { pages: 0, records: 0 };
  private note: unknown;
  private rows = 0;
  private pageBytes = 0;

  constructor(
    readonly from: RecordPosition,
    private readonly unit: RangeUnit,
    private readonly task: RangeWork,
  ) {}

  get isFull(): boolean {
    const { rows, stats, task } = this;
    if (task.work.failedRow && (stats.pages > 0 || rows > 0)) return true;
    return (
      rows >= (task.codec?.gathers ? PART.gatheredRows : PART.rows) ||
      this.pageBytes >= PART.pageBytes ||
      stats.records >= PART.records ||
      this.failures.length >= PART.failures
    );
  }

  addDamage({ error }: Damage): void {
    const { volume, name, carried } = this.unit;
    const message = error.message.replace(volume.path, () => name);
    this.failures.push({ input: name, error: { ...plainError(error), message }, carried });
  }

  passOver(reason: string): void {
    this.stats.records++;
    skip(this.stats, reason);
  }

  async addRecord(record: ArchiveRecord): Promise<void> {
    const { unit, task } = this;
    try {
      const page = await pageIn(record, unit);
      if (typeof page === "string") return this.passOver(page);
      const body = await pageBody(page);
      if (!body) return this.passOver("not HTML");
      const made = await rowsOfPage(task.work, page, body);
      const batch = made instanceof PackedRows ? made.packed : made.batch;
      this.addRows(unit.carried ? { ...batch, cells: [...batch.cells, ...unit.carried] } : batch);
      this.note = made.note;
      this.pageBytes += body.length;
      this.stats.pages++;
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      const { batches, failures } = failedPart([recordFault(record, error, unit)], task.work);
      for (const batch of batches) this.addRows(batch);
      this.failures.push(...failures);
    }
    this.stats.records++;
  }

  private addRows(batch: PackedBatch): void {
    if (batch.length > 0) this.batches.push(batch);
    this.rows += batch.length;
  }

  partUpTo(next: RecordPosition, last: boolean): Part {
    const { batches, failures, stats, note, from } = this;
    const { codec } = this.task;
    const block = codec && this.rows >= (codec.gathers ? WORTH_A_BLOCK : 1) ? codec.encode(batches) : undefined;
    return { batches: block ? [] : batches.map(unpacked), block, failures, stats, note, span: { from, next, last } };
  }
}

/** The rows of a range's pages. Where the parts end depends on the file alone, and on no thread. */
export async function* rangeParts(unit: RangeUnit, task: RangeWork): AsyncGenerator<Part> {
  const { volume, seek, end } = unit;
  let read = seek ? undefined : new Gathering(unit.from, unit, task);
  for await (const item of readRecords(volume, { from: unit.from, seek, end, fleeting: true, signal: task.signal })) {
    read ??= new Gathering(item.place, unit, task);
    // Damage may share its place with a record, so only a record marks where reading can go on.
    if (item.kind === "end" || (item.kind === "record" && read.isFull)) {
      yield read.partUpTo(item.place, item.kind === "end");
      read = new Gathering(item.place, unit, task);
    }
    if (item.kind === "damage") read.addDamage(item);
    if (item.kind !== "record") continue;

    const reason = reasonToSkip(item, task.range);
    if (reason) read.passOver(reason);
    else if (item.type !== "revisit" || unit.originals) await read.addRecord(item);
    else {
      const { from } = read;
      yield { batches: [], failures: [], stats: {}, span: { from, next: from, last: false }, needsOriginals: true };
      return;
    }
  }
}
