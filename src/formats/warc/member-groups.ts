import { setImmediate } from "node:timers/promises";
import { afterLineEnds, type ByteReader, chunksOf, firstBytes, memoryReader, WINDOW } from "../../storage/bytes.js";
import { type Codec, eachPiece, type InflateResult, type MemberFault } from "../compression/codec.js";
import { MAX_HELD_BYTES } from "../compression/decompress.js";
import { streamReader } from "../compression/stream-reader.js";
import { failsDigest } from "./digests.js";
import { frameAt, payloadStart, type RecordFrame, responseOf } from "./framing.js";
import { headerAt, opensRecord, type RecordFormat } from "./header.js";
import { type ArchiveRecord, type Damage, damage, itemOf, type RecordPosition, type Volume } from "./record.js";
import { isRecordOpening, recordAfterDamage } from "./recovery.js";

/**
 * Members that must be read together: a file compressed whole, a record that spans members, a huge record.
 * All of a group is inflated and checked before any of its records is given out.
 */
export interface MemberGroup {
  content: ByteReader;
  /** How much of the content came from sound members. The rest came from the faulty member. */
  checked: number;
  /** The position after the last sound member, which is where a faulty one starts. */
  end: number;
  fault: MemberFault | undefined;
  /** Whether one of the sound members has no checksum, so that only their own digests vouch for its records. */
  lacksChecksum?: boolean | undefined;
}

/** The members from `start` up to the next that opens a record, or up to and with a faulty one. */
export async function readGroup(
  file: ByteReader,
  codec: Codec,
  start: number,
  format: RecordFormat,
  signal?: AbortSignal,
): Promise<MemberGroup> {
  const content = new GroupContent(() => allPieces(file.fork(), codec, start));
  let pause = MAX_HELD_BYTES;
  const add = async (piece: Buffer): Promise<void> => {
    content.add(piece);
    if (content.size < pause) return;
    pause += MAX_HELD_BYTES;
    await setImmediate();
    signal?.throwIfAborted();
  };
  let lacksChecksum: boolean | undefined;
  for (let at = start, count = 1; ; count++) {
    const checked = content.size;
    const member = await eachPiece(codec.pieces(file, at), add);
    const { end, fault } = member;
    if (fault) return { content: content.reader(), checked, end: at, fault, lacksChecksum };
    lacksChecksum ||= member.lacksChecksum;
    at = await codec.skip(file, end);
    const opening = (content.endsLine || count === 1) && (await codec.opening(file, at));
    const ends =
      opening && isRecordOpening(opening, format)
        ? await endsBefore(opening, content, count, format)
        : !codec.opens(await file.read(at, 4));
    if (ends) return { content: content.reader(), checked: content.size, end, fault, lacksChecksum };
  }
}

async function* allPieces(file: ByteReader, codec: Codec, start: number): AsyncGenerator<Buffer> {
  for (let last: InflateResult = { end: start }; !last.fault && last.end < file.size; )
    last = yield* codec.pieces(file, last.end);
}

/** Whether a group of `count` members ends before one that opens with a record. */
async function endsBefore(
  opening: Buffer,
  content: GroupContent,
  count: number,
  format: RecordFormat,
): Promise<boolean> {
  if (opening[0] !== 13 && opening[0] !== 10) return count > 2 || !(await awaitsBody(content.reader(), format));
  // Line ends in front of that record may be the last bytes of the block before it.
  if (count > 1) return false;
  const bytes = content.reader();
  const frame = await frameAt(bytes, await afterLineEnds(bytes, 0), format);
  return "next" in frame && frame.next === bytes.size;
}

/** Whether the content stops right where its record's body begins, which may itself be an archive. */
async function awaitsBody(content: ByteReader, format: RecordFormat): Promise<boolean> {
  const header = await headerAt(content, await afterLineEnds(content, 0), format);
  if (typeof header === "string" || header.blockEnd <= content.size) return false;
  return content.size === payloadStart(header, await responseOf(content, header));
}

/**
 * What a group inflates to. A small one is kept whole. Of a large one only the two ends are kept, which is enough to
 * check the length of a single huge record, and `reopen` inflates the rest again when it is read.
 */
class GroupContent {
  size = 0;
  #first: Buffer | undefined;
  #pieces: Buffer[] = [];
  #held = 0;

  constructor(private readonly reopen: () => AsyncGenerator<Buffer>) {}

  add(piece: Buffer): void {
    if (!piece.length) return;
    this.#pieces.push(piece);
    this.size += piece.length;
    this.#held += piece.length;
    if (this.#held <= MAX_HELD_BYTES) return;
    this.#first ??= Buffer.concat(this.#pieces, WINDOW);
    this.#pieces = this.#pieces.slice(-2);
    this.#held = this.#pieces.reduce((sum, { length }) => sum + length, 0);
  }

  get endsLine(): boolean {
    return this.#pieces.at(-1)?.at(-1) === 10;
  }

  reader(): ByteReader {
    const [first, last, size] = [this.#first, Buffer.concat(this.#pieces), this.size];
    if (!first) return memoryReader(last);
    const stream = streamReader(this.reopen, size);
    const lastAt = size - last.length;
    const read = (at: number, count: number): Promise<Buffer> => {
      if (at + count <= first.length) return Promise.resolve(first.subarray(at));
      return at >= lastAt ? Promise.resolve(last.subarray(at - lastAt)) : stream.read(at, count);
    };
    return { size, read, fork: () => stream.fork() };
  }
}

const PROBLEMS: Record<MemberFault, string> = {
  cut: "is cut short",
  corrupt: "has corrupt compressed data",
  checksum: "fails its checksum",
  dictionary:
    "needs a zstd dictionary that is damaged, or not at the start of the file. Get another copy, or if files were joined, read them apart",
  window:
    "is damaged, or has a zstd window of over 128 MB, which is the limit. Unpack such a file with zstd -d --long=31",
};

/** A group's records and damage. `resumed` says that it may open with the rest of a record already reported. */
export async function* groupItems(
  volume: Volume,
  group: MemberGroup,
  start: number,
  nextPlace: () => RecordPosition,
  resumed = false,
): AsyncGenerator<ArchiveRecord | Damage> {
  const { content, checked, fault } = group;
  const { format } = volume;
  const first = await afterLineEnds(content, 0);
  const sound = firstBytes(content, checked);
  const trusted = await trustedEnd(group, first, format);
  const where = (at: number): string => (at > first ? ` (${at} bytes in, once inflated)` : "");
  let at = first;
  let unchecked = 0;
  while (at < content.size) {
    // A record that is whole in the sound members doesn't depend on what the faulty one inflates to.
    const early = fault && at < checked ? await frameAt(sound, at, format) : undefined;
    const frame = early && "next" in early ? early : await frameAt(content, at, format);
    if ("next" in frame) {
      const isSound = frame.header.blockEnd <= checked;
      const isChecked = isSound && !group.lacksChecksum;
      if (!isSound) {
        if (frame.next > trusted || frame.next >= content.size) break;
        if (!unchecked && !(await opensRecord(content, frame.next, format))) break;
        unchecked++;
      }
      const alone = at === first && frame.next === checked && !resumed;
      const item = itemOf(volume, nextPlace(), frame, alone ? group.end - start : undefined, isChecked);
      if (item.kind === "record" && !alone) item.within = { content, at, isChecked, isMended: frame.isMended };
      yield item;
      at = frame.next;
      continue;
    }
    const next = await recordAfterDamage(content, at, frame, format);
    if (fault && (next === content.size || (next > checked && fault !== "cut"))) break;
    if (!resumed || at > first) yield damage(volume, nextPlace(), frame.problem + where(at), start);
    at = next;
  }
  if (!fault) return;
  const doubt = unchecked && fault !== "cut" ? `; the ${unchecked} before it share its checksum and may be wrong` : "";
  const [offset, inside] = at < checked || unchecked ? [start, where(at)] : [group.end, ""];
  yield damage(volume, nextPlace(), PROBLEMS[fault] + inside + doubt, offset);
}

/**
 * How far the records of a group can be trusted. In a corrupt member, that is at the first record that fails its
 * digest or leads to no other, since wrong data nearly always inflates to a wrong length. If there is none, the fault
 * may be anywhere in the member.
 */
async function trustedEnd(
  { content, checked, fault }: MemberGroup,
  start: number,
  format: RecordFormat,
): Promise<number> {
  if (!fault || fault === "cut") return content.size;
  for (let at = start, unchecked = 0; at < content.size; ) {
    const frame = await frameAt(content, at, format);
    // One record and then garbage is most likely a member of one record, with the fault in it.
    if (!("next" in frame) || (frame.next > checked && (await isAltered(content, frame))))
      return unchecked > 1 ? at : checked;
    if (frame.next > checked) unchecked++;
    at = frame.next;
  }
  return fault === "checksum" ? checked : content.size;
}

function isAltered(bytes: ByteReader, { header, response }: RecordFrame): Promise<boolean> {
  return failsDigest({
    fields: header.fields,
    headers: typeof response === "object" ? response.headers : undefined,
    block: () => chunksOf(bytes, header.blockStart, header.blockEnd),
    payload: () => chunksOf(bytes, payloadStart(header, response), header.blockEnd),
  });
}
