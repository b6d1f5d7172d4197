// What a thread of the pool does for a run: it turns one page, or a range of a file, into parts.

import { documentKind } from "../formats/document-kind.js";
import type { Encoding, TableCodec } from "../formats/tables/codec.js";
import { openCodec } from "../formats/tables/encoding.js";
import { captureOf, neededByOf, readyBody } from "../formats/warc/capture.js";
import { readWithMethods } from "../formats/warc/methods.js";
import { type ArchiveRecord, type Damage, type RecordPosition, releaseRecord } from "../formats/warc/record.js";
import { volumeName } from "../formats/warc/volumes.js";
import { type Capture, type CaptureHead, isHtml, isSuccess } from "../model/capture.js";
import { distance, isoDate, type Period } from "../model/dates.js";
import { DamagedFileError, RemoteFileError } from "../model/errors.js";
import {
  costsOneInput,
  type PlainError,
  type PlainFailure,
  plainError,
  plainFlaw,
  reviveError,
} from "../model/failures.js";
import { flawError } from "../model/flaws.js";
import { type PackedBatch, unpacked } from "../model/packed.js";
import type { Pattern } from "../model/patterns.js";
import { type Cell, withCarried } from "../model/rows.js";
import { isRobotsFile, mayBeOfKind, notOfKind, type PageKinds, pageBody, ROBOTS_FILES } from "../read/page.js";
import { revisitedCapture } from "../read/records.js";
import { orphansError } from "./orphans.js";
import { type PageRows, type PageWork, unparsable } from "./page-work.js";
import { bytesIn, type Part } from "./part.js";
import { addStats, type Stats, skip } from "./progress.js";
import { type HeldBytes, sourceWith } from "./remote-bytes.js";
import type { ThreadHandler, TimePage } from "./thread.js";
import { cursorOf, NEEDED, NOT_PICKED, ORPHANS, PAGELESS, type RangeUnit } from "./unit.js";

/** All that a thread needs to work on a run's units. */
export interface ParseSetup {
  /** The address of the job's `work` module, and what its `pageWork` takes. */
  module: string;
  plan: unknown;
  /** Records outside it are passed over. */
  range: Period | undefined;
  /** Set when rows go straight to the output, so that they can be encoded where they are made. */
  encoding: Encoding | undefined;
  /** Whether last steps must see the rows of all pages but routine ones, so that only those may be encoded. */
  isWatched?: boolean;
  /** For a job that accounts for every page: each page that fails, or that a last step must see, is a part of its own. */
  partPerPage: boolean;
  reads?: PageKinds;
}

interface RangeInput {
  range: RangeUnit;
  /** The error of each record that cost a thread before, by its cursor. */
  lost: Record<string, PlainError>;
  /** For a file on a server: the range's bytes. */
  held?: HeldBytes;
}

export interface PageInput {
  page: CaptureHead;
  body: Uint8Array;
  carried?: Cell[];
  /** Asks for no rows, but for the link that this matches, as the part's `note`. */
  via?: Pattern;
  /** Asks for nothing but the part's `onward`, if the page only sends its reader on. */
  mayLeadOn?: boolean;
}

export type ParseInput = PageInput | RangeInput;

interface Parser extends ParseSetup {
  work: PageWork<unknown, PackedBatch>;
  codec: TableCodec | undefined;
}

/** Rows may be slices of their pages, so a part ends before it holds on to too much. */
const PART = { rows: 8000, gatheredRows: 50_000, pageBytes: 32 * 1024 * 1024, records: 50_000, failures: 100 };
/** Fewer rows than this are left to be gathered with those of other parts. */
const WORTH_A_BLOCK = 10_000;
const HUGE_BLOCK = 8 * 1024 * 1024;

async function rowsOf(
  { work }: Pick<Parser, "work">,
  page: CaptureHead,
  body: Buffer,
): Promise<PageRows<unknown, PackedBatch>> {
  try {
    return await work(page, body);
  } catch (error) {
    throw unparsable(error);
  }
}

function encoded(
  { codec, isWatched }: Parser,
  batches: PackedBatch[],
  rows: number,
  isRoutine = false,
): Pick<Part, "batches" | "block" | "lastRows"> {
  const isWorthIt = codec && rows >= (codec.gathers ? WORTH_A_BLOCK : 1) && (isRoutine || !isWatched);
  if (!isWorthIt) return { batches: batches.map(unpacked) };
  const block = codec.encode(batches);
  return isWatched ? { batches: [], block, lastRows: unpacked(batches.at(-1) as PackedBatch) } : { batches: [], block };
}

let onwardFinder: Promise<typeof import("../formats/html/onward.js")> | undefined;

async function pagePart(parser: Parser, { page, body: bytes, carried, via, mayLeadOn }: PageInput): Promise<Part> {
  const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const isMarkup = parser.reads !== "documents" || documentKind(body, page.headers["content-type"]) === "html";
  if (via && !isMarkup) return { batches: [], failures: [], stats: {} };
  if (mayLeadOn && isMarkup) {
    onwardFinder ??= import("../formats/html/onward.js");
    const { onwardAddress, onwardPageOf } = await onwardFinder;
    const onward = onwardAddress(body, onwardPageOf(page));
    if (onward) return { batches: [], onward, failures: [], stats: {} };
  }
  const work = via ? (await import("./via.js")).linkFinder(via) : parser.work;
  const { batch, note, flaw, skipped } = await rowsOf({ work }, page, body);
  if (via) return { batches: [], note, failures: [], stats: {} };
  const stats: Stats = { inputs: 1, pages: 1, fromArchive: page.archive ? 1 : 0, ...(skipped && { skipped }) };
  if (page.isPrivate) stats.isPrivate = true;
  return { ...encoded(parser, [withCarried(batch, carried)], batch.length), note, flaw, failures: [], stats };
}

/** Why the record is no page, as far as its own head tells. */
export function reasonToSkip(record: ArchiveRecord, range: Period | undefined, kinds?: PageKinds): string | undefined {
  const { type, url, date, http, method } = record;
  if (type !== "response" && type !== "resource" && type !== "revisit") return "not a response";
  if (!/^https?:\/\//.test(url)) return "not http(s)";
  if (range && date && distance(Math.floor(date.getTime() / 1000) * 1000, range) > 0) return "outside the dates";
  // Another crawler may have sent a form, and got a page with links of its own.
  const mayAnswerForm = method === "POST" && kinds !== "files" && !neededByOf(record);
  if (method && !mayAnswerForm) return PAGELESS;
  if (kinds !== "files" && neededByOf(record)) return NEEDED;
  // A revisit's own head may say no more than "not modified".
  if (!http || (type === "revisit" && http.status === 304))
    return isRobotsFile(url, undefined, kinds) ? ROBOTS_FILES : undefined;
  if (!isSuccess(http.status)) return "not 2xx";
  if (isRobotsFile(url, http.headers["content-type"], kinds)) return ROBOTS_FILES;
  return mayBeOfKind(http.headers["content-type"], kinds) ? undefined : notOfKind(kinds);
}

/** The record's good capture, or why it has none. */
async function captureIn(record: ArchiveRecord, { name, originals }: RangeUnit): Promise<Capture | string> {
  const capture =
    record.type === "revisit" && originals ? await revisitedCapture(record, name, originals) : captureOf(record, name);
  if (!capture) return record.type === "revisit" ? ORPHANS : "not a response";
  return isSuccess(capture.status) ? capture : "not 2xx";
}

function recordFailure(record: ArchiveRecord, error: PlainError, { name, volume, carried }: RangeUnit): PlainFailure {
  const where = `${volumeName({ ...volume, path: name })}, the record at byte ${record.place.offset}`;
  const message = error.name === DamagedFileError.name ? error.message : `${where}: ${error.message}`;
  const page = { url: record.url, readFrom: name, date: record.date && isoDate(record.date) };
  return { input: record.url, error: { ...error, message }, page, carried };
}

/** What has been read of a range since its last part. */
class PartBuilder {
  private readonly batches: PackedBatch[] = [];
  private readonly failures: PlainFailure[] = [];
  private readonly stats: Stats & { pages: number; records: number } = { pages: 0, records: 0 };
  private note: unknown;
  private rows = 0;
  private orphans = 0;
  private pageBytes = 0;
  private mustBeSeen = false;

  constructor(
    readonly from: RecordPosition,
    private readonly unit: RangeUnit,
    private readonly parser: Parser,
  ) {}

  get isFull(): boolean {
    const { stats, parser, failures } = this;
    return (parser.partPerPage && (stats.pages > 0 || failures.some(({ page }) => page))) || this.isLarge;
  }

  get isLarge(): boolean {
    const { rows, stats, parser, failures } = this;
    return (
      rows >= (parser.codec?.gathers ? PART.gatheredRows : PART.rows) ||
      this.pageBytes >= PART.pageBytes ||
      stats.records >= PART.records ||
      failures.length >= PART.failures
    );
  }

  /**
   * Whether it may be joined with its like, which spares the run a step for each page. Where rows are gathered, that
   * would move the ends of blocks.
   */
  get isRoutine(): boolean {
    const { parser, failures, orphans, mustBeSeen } = this;
    return parser.partPerPage && parser.codec?.gathers === false && failures.length + orphans === 0 && !mustBeSeen;
  }

  join(next: PartBuilder): this {
    // A copy, since cells that are slices of their pages would keep all those pages in memory.
    this.batches.push(...structuredClone(next.batches.map(unpacked)));
    addStats(this.stats, next.stats);
    this.note = next.note ?? this.note;
    this.rows += next.rows;
    this.pageBytes += next.pageBytes;
    return this;
  }

  addDamage({ error }: Damage): void {
    const { volume, name, carried } = this.unit;
    const message = error.message.replace(volume.path, () => name);
    this.failures.push({ input: name, error: { ...plainError(error), message }, carried });
  }

  passOver(reason: string): void {
    this.stats.records++;
    skip(this.stats, reason);
    if (reason === ORPHANS) this.orphans++;
  }

  async addRecord(record: ArchiveRecord, timePage: TimePage, lost: PlainError | undefined): Promise<void> {
    const { unit, parser } = this;
    try {
      if (lost) throw reviveError(lost);
      const capture = await captureIn(record, unit);
      if (typeof capture === "string") return this.passOver(capture);
      const isStoredPage = record.type !== "revisit" && isHtml(capture.headers["content-type"]);
      const body = (isStoredPage && readyBody(record)) || (await pageBody(capture, parser.reads));
      if (!body) return this.passOver(notOfKind(parser.reads));
      const { offset, skip } = record.place;
      const { batch, note, flaw, isRoutine } = await timePage([offset, skip], () => rowsOf(parser, capture, body));
      if (batch.length > 0) this.batches.push(withCarried(batch, unit.carried));
      this.rows += batch.length;
      this.note = note;
      if (parser.isWatched && !isRoutine) this.mustBeSeen = true;
      this.pageBytes += body.length;
      this.stats.pages++;
      if (capture.isPrivate) this.stats.isPrivate = true;
      const flawed = flawError(capture.flaws, flaw);
      if (flawed) this.failures.push(recordFailure(record, plainFlaw(flawed), unit));
    } catch (error) {
      if (!costsOneInput(error) || error instanceof RemoteFileError) throw error;
      this.failures.push(recordFailure(record, plainError(error), unit));
    }
    this.stats.records++;
  }

  partUpTo(next: RecordPosition, last: boolean): Part {
    const { failures, stats, note, from, orphans, unit } = this;
    if (orphans > 0) failures.push({ input: unit.name, error: orphansError(orphans), carried: unit.carried });
    const rows = encoded(this.parser, this.batches, this.rows, this.isRoutine);
    return { ...rows, failures, stats, note, span: { from, next, last } };
  }
}

/** The rows of a range's pages. Where the parts end depends on the file alone, and on no thread. */
async function* rangeParts(
  parser: Parser,
  { range: unit, lost, held }: RangeInput,
  timePage: TimePage,
  signal: AbortSignal | undefined,
): AsyncGenerator<{ value: Part; bytes: number }> {
  const { volume, seek, end } = unit;
  const only = unit.only && new Set(unit.only);
  const sized = (part: Part): { value: Part; bytes: number } => ({ value: part, bytes: bytesIn(part) });
  let part = seek ? undefined : new PartBuilder(unit.from, unit, parser);
  const source = held && sourceWith(volume.path, held);
  /** The routine parts before `part`, joined. */
  let joined: PartBuilder | undefined;
  for await (const item of readWithMethods(volume, { from: unit.from, seek, end, signal }, source)) {
    part ??= new PartBuilder(item.place, unit, parser);
    // Damage may share its place with a record, so only a record marks where reading can go on.
    if (item.kind === "end" || (item.kind === "record" && part.isFull)) {
      const last = item.kind === "end";
      if (joined && !part.isRoutine) yield sized(joined.partUpTo(part.from, false));
      joined = (part.isRoutine && joined?.join(part)) || part;
      if (last || joined.isLarge || !joined.isRoutine) {
        yield sized(joined.partUpTo(item.place, last));
        joined = undefined;
      }
      part = new PartBuilder(item.place, unit, parser);
    }
    if (item.kind === "damage") part.addDamage(item);
    if (item.kind !== "record") continue;

    const reason = reasonToSkip(item, parser.range, parser.reads);
    if (reason) part.passOver(reason);
    else if (only && !only.has(cursorOf(item.place))) part.passOver(item.method ? PAGELESS : NOT_PICKED);
    else if (item.type !== "revisit" || unit.originals)
      await part.addRecord(item, timePage, lost[cursorOf(item.place)]);
    else {
      // The joined pages are read again, or their part would end here only if the originals weren't indexed yet.
      const { from } = joined ?? part;
      const span = { from, next: from, last: false };
      yield sized({ batches: [], failures: [], stats: {}, span, needsOriginals: true });
      return;
    }
    releaseRecord(item);
  }
}

export async function openThread(setup: ParseSetup): Promise<ThreadHandler<ParseInput, Part>> {
  const [work, codec] = await Promise.all([
    import(setup.module).then(({ pageWork }) => pageWork(setup.plan)),
    setup.encoding && openCodec(setup.encoding),
  ]);
  const parser: Parser = { ...setup, work, codec };
  return (input, timePage, signal) =>
    "range" in input ? rangeParts(parser, input, timePage, signal) : pagePart(parser, input);
}

/** Only huge blocks are moved: once a thread has transferred any buffer, V8 checks each read of bytes, which costs more. */
export function transferable({ block }: Part): ArrayBuffer[] {
  return block && "bytes" in block && block.bytes.length > HUGE_BLOCK ? [block.bytes.buffer as ArrayBuffer] : [];
}
