import { setImmediate } from "node:timers/promises";
import { afterLineEnds, type Bytes, memoryBytes, WINDOW } from "../../storage/bytes.js";
import { isGzip } from "../compression/gzip.js";
import { frameAt } from "./framing.js";
import { type Format, headerAt, replyOf } from "./header.js";
import { memberOpensRecord } from "./member-search.js";
import { type Fault, inflateMember, MAX_HELD_BYTES, memberOpening, type Outcome, streamMember } from "./members.js";
import { streamBytes } from "./stream-bytes.js";

/**
 * Gzip members that must be read together: a file gzipped whole, a record that spans members, a huge record.
 * All of a run is inflated and checked before any of its records is given out.
 */
export interface Run {
  content: Bytes;
  /** How much of the content has passed its checksum. The rest came from the faulty member. */
  checked: number;
  /** The position after the last sound member, which is where a faulty one starts. */
  end: number;
  fault: Fault | undefined;
}

/** A run's content as it passes: all of it while it is small, and then its two ends, which frame a single record. */
class Passing {
  size = 0;
  #first: Buffer | undefined;
  #pieces: Buffer[] = [];
  #held = 0;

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

  bytes(open: () => Iterator<Buffer>): Bytes {
    const [first, last, size] = [this.#first, Buffer.concat(this.#pieces), this.size];
    if (!first) return memoryBytes(last);
    const stream = streamBytes(open, size);
    const lastAt = size - last.length;
    const read = (at: number, count: number): Buffer => {
      if (at + count <= first.length) return first.subarray(at);
      return at >= lastAt ? last.subarray(at - lastAt) : stream.read(at, count);
    };
    return { size, read, aside: stream.aside };
  }
}

function* member(file: Bytes, at: number): Generator<Buffer, Outcome> {
  const small = inflateMember(file, at);
  if (!small) return yield* streamMember(file, at);
  yield small.content;
  return small.end;
}

function* members(file: Bytes, start: number): Generator<Buffer> {
  for (let at: Outcome = start; typeof at === "number" && at < file.size; ) at = yield* member(file, at);
}

/** Whether the content stops right where its record's body begins, which may itself be an archive. */
function awaitsBody(content: Bytes, format: Format): boolean {
  const header = headerAt(content, afterLineEnds(content, 0), format);
  if (typeof header === "string" || header.blockEnd <= content.size) return false;
  const response = replyOf(content, header);
  return content.size === header.blockStart + (typeof response === "object" ? response.length : 0);
}

/** Whether a run of `count` members ends before one that opens with a record. */
function endsBefore(opening: Buffer, content: () => Bytes, count: number, format: Format): boolean {
  if (opening[0] !== 13 && opening[0] !== 10) return count > 2 || !awaitsBody(content(), format);
  // Line ends in front of that record may be the last bytes of the block before it.
  if (count > 1) return false;
  const bytes = content();
  const frame = frameAt(bytes, afterLineEnds(bytes, 0), format);
  return "next" in frame && frame.next === bytes.size;
}

/** The members from `start` up to the next that opens a record, or up to and with a faulty one. */
export async function readRun(file: Bytes, start: number, format: Format, signal?: AbortSignal): Promise<Run> {
  const passing = new Passing();
  const open = (): Iterator<Buffer> => members(file.aside(), start);
  for (let at = start, count = 1, pause = MAX_HELD_BYTES; ; count++) {
    const checked = passing.size;
    const pieces = member(file, at);
    let step = pieces.next();
    for (; !step.done; step = pieces.next()) {
      passing.add(step.value);
      if (passing.size < pause) continue;
      pause += MAX_HELD_BYTES;
      await setImmediate();
      signal?.throwIfAborted();
    }
    if (typeof step.value !== "number") return { content: passing.bytes(open), checked, end: at, fault: step.value };
    at = step.value;
    const opens = (passing.endsLine || count === 1) && memberOpensRecord(file, at, format);
    const ends = opens
      ? endsBefore(memberOpening(file, at), () => passing.bytes(open), count, format)
      : !isGzip(file.read(at, 3));
    if (ends) return { content: passing.bytes(open), checked: passing.size, end: at, fault: undefined };
  }
}
