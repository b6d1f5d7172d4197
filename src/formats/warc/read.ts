import { setImmediate } from "node:timers/promises";
import { crc32 } from "node:zlib";
import {
  afterLineEnds,
  type ByteReader,
  type ByteSource,
  memoryReader,
  openSource,
  skipLineEnds,
  sourceReader,
  WINDOW,
} from "../../storage/bytes.js";
import { type Codec, eachPiece, type Member } from "../compression/codec.js";
import { GZIP, inflateFrom } from "../compression/gzip-members.js";
import { frameAt, ordinaryFrame, type RecordFrame } from "./framing.js";
import type { RecordFormat } from "./header.js";
import { groupItems, type MemberGroup, readGroup } from "./member-groups.js";
import {
  type ArchiveRecord,
  type Damage,
  damage,
  type End,
  itemOf,
  type RecordPosition,
  type Volume,
} from "./record.js";
import { findMember, findRecord, isRecordOpening, memberAfterDamage, recordAfterDamage } from "./recovery.js";
import { formatByName, sniff } from "./sniff.js";
import { codecOf, volumeReader } from "./volumes.js";

/** The part of a volume to read. */
export interface RecordRange {
  /** Default: the volume's start. */
  from?: RecordPosition;
  /** `from` is a guess: begin at the first whole record at or after it, or give only the `End` if none starts before `end`. */
  seek?: boolean;
  /** Records whose `place.offset` is at or past this are left unread. Default: the volume's size. */
  end?: number;
  /** Ends the check of a huge record or of a file compressed whole, during which nothing is given out. */
  signal?: AbortSignal;
}

/** Each turn of the event loop lets the collector run early, so more turns than this cost `links` 4%. */
const BYTES_PER_TURN = 8 * WINDOW;
const RECORDS_PER_TURN = 1024;

type RecordOrDamage = ArchiveRecord | Damage;

/** The items that one step of reading gave, and the position after them. */
interface ReadStep {
  items: RecordOrDamage[];
  next: number;
}

/**
 * The records of a volume in order, with a `Damage` in place of each that can't be read, and then one `End`.
 * What is read from a place depends on nothing before it, so reading can be shared out and resumed.
 * A caller that has the file open already passes its `source`, and may pass a reader of the volume too.
 */
export async function* readRecords(
  volume: Volume,
  range: RecordRange = {},
  source?: ByteSource,
  reader?: ByteReader,
): AsyncGenerator<RecordOrDamage | End> {
  const { from = { offset: 0, skip: 0 }, seek = false, signal } = range;
  source ??= await openSource(volume.path);
  const file = reader ?? volumeReader(source, volume);
  const codec = await codecOf(volume, source);
  const { format } = volume;
  const end = Math.min(range.end ?? Infinity, volume.size);
  let at = from.offset;
  if (seek && at > 0 && at < end) {
    const found = await (codec ? findMember(file, codec, at, end, format) : findRecord(file, at, end, format));
    at = found < 0 ? end : found;
  }
  const isNew = ({ place }: RecordOrDamage): boolean => place.offset !== from.offset || place.skip >= from.skip;
  if (at === 0 && volume.packed && !codec) {
    const faulty = await faultyZipEntry(source, volume, volume.packed, signal);
    if (faulty) {
      for await (const item of groupItems(volume, faulty, 0, placesFrom(0))) if (isNew(item)) yield item;
      at = volume.size;
    }
  }
  const step = codec
    ? loneRecordReader(volume, file, codec, end)
    : (start: number) => plainRecords(volume, file, start, end);
  for (let pause = at + BYTES_PER_TURN, records = 0; at < end; ) {
    // Line ends may stand between members too.
    at = await afterLineEnds(file, at);
    if (codec) at = await codec.skip(file, at);
    if (at >= end) break;
    const { items, next } = await step(at);
    for (const item of items) if (isNew(item)) yield item;
    if (items.length || !codec) at = next;
    else {
      const shared = groupsFrom(volume, file, codec, at, signal);
      let result = await shared.next();
      for (let count = 1; !result.done; result = await shared.next()) {
        if (isNew(result.value)) yield result.value;
        if (count++ % 256 === 0) await setImmediate();
      }
      at = result.value;
    }
    // A local file never makes this loop wait, so signals and timers need a turn now and then.
    records += items.length;
    if (at >= pause || records >= RECORDS_PER_TURN) {
      [pause, records] = [at + BYTES_PER_TURN, 0];
      await setImmediate();
    }
  }
  // The next range finds a record, and must begin where this one ends.
  if (codec && at !== from.offset) at = await codec.skip(file, at);
  yield { kind: "end", place: at === from.offset ? from : { offset: at, skip: 0 } };
}

/** The record in gzip members that were cut out of the file called `name`. Undefined if it can't be read. */
export async function recordFromBytes(bytes: Buffer, name: string): Promise<ArchiveRecord | undefined> {
  const file = memoryReader(bytes);
  const format = (await sniff(file, name))?.format ?? formatByName(name) ?? "warc";
  const { done, value } = await groupsFrom(
    { path: name, start: 0, size: file.size, format, gzipped: true },
    file,
    GZIP,
    0,
  ).next();
  return !done && value.kind === "record" ? value : undefined;
}

/** How many records of a plain file are parsed in one step. */
const MAX_STEP_RECORDS = 64;

/** The ordinary records that lie in the reader's window, or else one record or damage. */
async function plainRecords(volume: Volume, file: ByteReader, start: number, end: number): Promise<ReadStep> {
  const { format } = volume;
  const window = await file.read(start, 1);
  const items: RecordOrDamage[] = [];
  let at = start;
  while (at < end && items.length < MAX_STEP_RECORDS) {
    const frame = ordinaryFrame(window.subarray(at - start), at, file.size, format);
    if (!frame) break;
    items.push(itemOf(volume, { offset: at, skip: 0 }, frame, frame.next - at));
    at = frame.next;
  }
  if (items.length) return { items, next: at };
  const place = { offset: at, skip: 0 };
  const frame = await frameAt(file, at, format);
  if ("next" in frame) return { items: [itemOf(volume, place, frame, frame.next - at)], next: frame.next };
  return { items: [damage(volume, place, frame.problem)], next: await recordAfterDamage(file, at, frame, format) };
}

/** Reads members that each hold one whole record, as most do. A step at any other member gives no items. */
function loneRecordReader(
  volume: Volume,
  file: ByteReader,
  codec: Codec,
  end: number,
): (start: number) => Promise<ReadStep> {
  // A batch that failed or wasn't used up is not tried again, since that would inflate its members many times.
  let triedUpTo = 0;
  return async (start) => {
    let members: Member[] = [];
    if (codec.inflateBatch && start >= triedUpTo)
      ({ members, end: triedUpTo } = await codec.inflateBatch(file, start, end));
    const single = members.length ? undefined : await codec.inflate(file, start);
    const items: RecordOrDamage[] = [];
    let at = start;
    for (const { content, end: next, lacksChecksum, release } of single ? [single] : members) {
      const frame =
        ordinaryFrame(content, 0, content.length, volume.format) ?? (await frameOfMember(content, volume.format));
      if (!frame || frame.next < content.length || frame.header.blockEnd === content.length) break;
      const item = itemOf(volume, { offset: at, skip: 0 }, frame, next - at, !lacksChecksum);
      // A request is still looked into after it has been given out, for the sake of the responses around it.
      if (item.kind === "record" && item.type !== "request") item.release = release;
      items.push(item);
      at = next;
    }
    return { items, next: at };
  };
}

async function frameOfMember(content: Buffer, format: RecordFormat): Promise<RecordFrame | undefined> {
  const frame = await frameAt(memoryReader(content), skipLineEnds(content, 0), format);
  return "next" in frame ? frame : undefined;
}

/** The items from the member at `start` up to the next member where reading can begin, whose position it returns. */
async function* groupsFrom(
  volume: Volume,
  file: ByteReader,
  codec: Codec,
  start: number,
  signal?: AbortSignal,
): AsyncGenerator<RecordOrDamage, number> {
  const nextPlace = placesFrom(start);
  for (let at = start; ; ) {
    const group = await readGroup(file, codec, at, volume.format, signal);
    yield* groupItems(volume, group, at, nextPlace, at > start);
    if (!group.fault) return group.end;
    at = await memberAfterDamage(file, codec, group.end, volume.format);
    const opening = await codec.opening(file, at);
    if (!opening.length || isRecordOpening(opening, volume.format)) return at;
  }
}

/** Numbers the items that can only be reached from one offset. */
function placesFrom(offset: number): () => RecordPosition {
  let skip = 0;
  return () => ({ offset, skip: skip++ });
}

/** What can be inflated of a plain file that a WACZ compressed, if it fails the WACZ's checksum. */
async function faultyZipEntry(
  source: ByteSource,
  volume: Volume,
  packed: { size: number; crc: number },
  signal?: AbortSignal,
): Promise<MemberGroup | undefined> {
  let [crc, size] = [0, 0];
  const { fault } = await eachPiece(inflateFrom(sourceReader(source, volume.start, packed.size), 0), (piece) => {
    crc = crc32(piece, crc);
    size += piece.length;
    signal?.throwIfAborted();
  });
  if (crc === packed.crc && size === volume.size) return undefined;
  return {
    content: volumeReader(source, { ...volume, size }),
    checked: 0,
    end: 0,
    fault: fault ? "corrupt" : "checksum",
  };
}
