import { afterLineEnds, type ByteReader, skipLineEnds, textAt, WINDOW } from "../../storage/bytes.js";
import { type Codec, eachPiece, type InflateResult } from "../compression/codec.js";
import { type BrokenFrame, closesAt, frameAt, responseEnd } from "./framing.js";
import { ARC_URL, headerAt, nextOpening, opensRecord, opensWithRecord, type RecordFormat } from "./header.js";

/** The first record in [from, before) whose length holds, or -1. It may lie inside another. */
export async function findRecord(
  bytes: ByteReader,
  from: number,
  before: number,
  format: RecordFormat,
): Promise<number> {
  for (let at = await nextOpening(bytes, from, before, format); at >= 0; ) {
    const frame = await frameAt(bytes, at, format);
    if ("next" in frame) return at;
    at = await nextOpening(bytes, frame.header?.blockStart ?? at + 1, before, format);
  }
  return -1;
}

/** Where reading goes on after the damaged record at `damaged`: at the next record that isn't inside it. */
export async function recordAfterDamage(
  bytes: ByteReader,
  damaged: number,
  broken: BrokenFrame,
  format: RecordFormat,
): Promise<number> {
  const stated = broken.header && responseEnd(broken.header, broken.response);
  // Where both lengths agree, the block was torn, and neither says where it ends.
  if (stated !== undefined && stated !== broken.header?.blockEnd && (await closesAt(bytes, stated, format))) {
    const first = await nextOpening(bytes, broken.header?.blockStart ?? stated, stated, format);
    if (first < 0 || (await opensBody(bytes, damaged, first))) return afterLineEnds(bytes, stated);
  }
  for (let from = broken.header?.blockStart ?? damaged + 1; ; ) {
    const at = await nextOpening(bytes, from, bytes.size, format);
    if (at < 0) return bytes.size;
    const frame = await frameAt(bytes, at, format);
    const end = frame.header && (await innerArchiveEnd(bytes, damaged, broken, at, format));
    // A second damaged record is reported too, if it starts on a line of its own and not as a body.
    const isReported =
      frame.header && (await textAt(bytes, at - 1, 1)) === "\n" && !(await opensBody(bytes, damaged, at));
    if (end === undefined && ("next" in frame || isReported)) return at;
    from = end ?? frame.header?.blockStart ?? at + 1;
  }
}

/** How many records are followed to learn whether they lie inside another. */
const MAX_FOLLOWED = 100_000;

/** If the records from `start` on are an archive inside the damaged record, the position to search on from. */
async function innerArchiveEnd(
  bytes: ByteReader,
  damaged: number,
  { header }: BrokenFrame,
  start: number,
  format: RecordFormat,
): Promise<number | undefined> {
  const trailer = format === "warc" ? "\r\n\r\n" : "\n";
  const isBody = start === header?.blockStart || (await opensBody(bytes, damaged, start));
  if (!isBody && (!header || (await textAt(bytes, start - trailer.length, trailer.length)) === trailer))
    return undefined;
  const claimedEnd = header?.blockEnd ?? 0;
  for (let at = start, count = 0; count < (isBody ? MAX_FOLLOWED : 100); count++) {
    const inner = await headerAt(bytes, at, format);
    // Inner records stop where the outer record was cut.
    const brokenOff = isBody && at < claimedEnd ? at + 1 : undefined;
    if (typeof inner === "string" || inner.blockEnd > bytes.size) return brokenOff;
    const next = await afterLineEnds(bytes, inner.blockEnd);
    // Or the last is closed twice: for itself, and for the outer record.
    if (isBody && next - inner.blockEnd >= 2 * trailer.length && inner.fields["warc-type"] !== "warcinfo") return next;
    if (next === bytes.size) return claimedEnd > bytes.size ? brokenOff : undefined;
    // Or the outer block goes on, as where a page quotes a record.
    if (!(await opensRecord(bytes, next, format)))
      return next > inner.blockEnd && (await textAt(bytes, next, 1)) === "<" ? next : brokenOff;
    at = next;
  }
  return undefined;
}

/** Whether a position is where a body begins: right after a header's one empty line, where records have two. */
async function opensBody(bytes: ByteReader, damaged: number, at: number): Promise<boolean> {
  const from = Math.max(damaged, at - 2048);
  const before = await textAt(bytes, from, at - from);
  const lines = before.split(/\r?\n/).reverse();
  if (lines[0] !== "" || lines[1] !== "") return false;
  const end = lines.indexOf("", 2);
  const header = lines.slice(2, end < 0 ? undefined : end);
  return /^[\w-]+:/.test(header[0] ?? "") && header.some((line) => /^content-(?:length|type):/i.test(line));
}

/** The first member in [from, before) that opens with a record, or -1. It may lie inside another. */
export async function findMember(
  file: ByteReader,
  codec: Codec,
  from: number,
  before: number,
  format: RecordFormat,
): Promise<number> {
  let at = await codec.next(file, from, before);
  while (at >= 0 && !(await memberOpensRecord(file, codec, at, format))) at = await codec.next(file, at + 1, before);
  return at;
}

/** Whether a member that inflates to `opening` begins with a record. */
export function isRecordOpening(opening: Buffer, format: RecordFormat): boolean {
  const line = opening.subarray(skipLineEnds(opening, 0));
  // An ARC line that lost its first letters to the member before still reads as one.
  return opensWithRecord(line, format) && (format === "warc" || line.toString("latin1", 0, 12).search(ARC_URL) === 0);
}

async function memberOpensRecord(file: ByteReader, codec: Codec, at: number, format: RecordFormat): Promise<boolean> {
  return isRecordOpening(await codec.opening(file, at), format);
}

/**
 * How many bytes may be spent on members that fail, for each byte that the search has passed. Without a limit, a file
 * in which every stored block opens a member that runs through all later blocks would take quadratic time.
 */
const MAX_WASTE = 8;

/**
 * The next member after the damaged one at `damaged`, or the file's size.
 *
 * What can't be shrunk is kept in stored blocks, so a compressed archive inside a record shows its members as they are.
 * Such inner members stop at the block's end. The file's own members, after a tear inside a block, go on past it.
 */
export async function memberAfterDamage(
  file: ByteReader,
  codec: Codec,
  damaged: number,
  format: RecordFormat,
): Promise<number> {
  const storedEnd = codec.storedEnds(file, damaged);
  const tryMember = (at: number): Promise<InflateResult> => eachPiece(codec.pieces(file, at), () => {});
  for (let from = damaged + 1, blockEnd = 0, wasted = 0; ; ) {
    const at = await codec.next(file, from, file.size);
    if (at < 0) return file.size;
    if (at >= blockEnd) blockEnd = (await storedEnd(Math.max(Math.min(from, blockEnd), damaged + 1), at)) ?? 0;
    if (at >= blockEnd) return at;
    from = at + 1;
    if (wasted > WINDOW + MAX_WASTE * (at - damaged) || !(await memberOpensRecord(file, codec, at, format))) continue;
    let last = at;
    let trial = await tryMember(at);
    for (; !trial.fault; trial = await tryMember(last)) {
      if (trial.end > blockEnd || trial.end === file.size) return at;
      last = trial.end;
    }
    wasted += trial.end - last;
    from = last + 1;
  }
}
