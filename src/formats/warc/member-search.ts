import { afterLineEnds, type Bytes, find, memoryBytes, textAt, WINDOW } from "../../storage/bytes.js";
import { GZIP_MAGIC, GZIP_TRAILER_BYTES, isGzip, isStoredLength } from "../compression/gzip.js";
import { type Format, opensRecord } from "./header.js";
import { memberOpening, streamMember } from "./members.js";
import { ARC_URL } from "./openings.js";

/**
 * For each byte passed after damage, how many may be read in members that then fail. Where each stored block holds a
 * member that runs on through all later blocks, trying them all takes quadratic time.
 */
const MAX_WASTE = 8;

/** Three bytes of magic turn up by chance every 16 MB, so flags, level and system must be plausible too. */
function isMemberHeader(file: Bytes, at: number): boolean {
  const header = file.read(at, 10);
  const system = header[9] ?? 0;
  return isGzip(header) && (header[3] ?? 0) < 32 && (header[8] ?? 0) <= 9 && (system < 20 || system === 255);
}

function nextMember(file: Bytes, from: number, before: number): number {
  let at = find(file, GZIP_MAGIC, from, before);
  while (at >= 0 && !isMemberHeader(file, at)) at = find(file, GZIP_MAGIC, at + 1, before);
  return at;
}

export function memberOpensRecord(file: Bytes, at: number, format: Format): boolean {
  const opening = memoryBytes(memberOpening(file, at));
  const first = afterLineEnds(opening, 0);
  // An ARC line that lost its first letters to the member before still reads as one.
  return (
    opensRecord(opening, first, format) && (format === "warc" || ARC_URL.exec(textAt(opening, first, 12))?.index === 0)
  );
}

/** The first member in [from, before) that opens with a record, or -1. It may lie inside another. */
export function findMember(file: Bytes, from: number, before: number, format: Format): number {
  let at = nextMember(file, from, before);
  while (at >= 0 && !memberOpensRecord(file, at, format)) at = nextMember(file, at + 1, before);
  return at;
}

/** The end of the stored deflate block, begun at or after `from`, that claims to hold the byte at `at`. */
function storedBlockEnd(file: Bytes, from: number, at: number): number | undefined {
  const start = Math.max(from, at - 0x10005);
  const before = file.read(start, at - start).subarray(0, at - start);
  for (let index = 1; index < before.length; index++) {
    if (!isStoredLength(before, index)) continue;
    const end = start + index + 4 + before.readUInt16LE(index);
    if (end <= at) continue;
    const isLast = end + GZIP_TRAILER_BYTES === file.size || isMemberHeader(file, end + GZIP_TRAILER_BYTES);
    if ((before[index - 1] ?? 0) <= 1 || isLast || isStoredLength(file.read(end, 5), 1)) return end;
  }
  return undefined;
}

/**
 * The next member after the damaged one at `damaged`, or the file's size.
 *
 * Deflate keeps what it can't shrink in stored blocks, so a `.warc.gz` inside a record shows its members as they are.
 * These break off where their block ends. The file's own members, after one that was torn in a block, run on.
 */
export function memberAfterDamage(file: Bytes, damaged: number, format: Format): number {
  for (let from = damaged + 1, blockEnd = 0, wasted = 0; ; ) {
    const at = nextMember(file, from, file.size);
    if (at < 0) return file.size;
    if (at >= blockEnd) blockEnd = storedBlockEnd(file, Math.max(Math.min(from, blockEnd), damaged + 1), at) ?? 0;
    if (at >= blockEnd) return at;
    from = at + 1;
    if (wasted > WINDOW + MAX_WASTE * (at - damaged) || !memberOpensRecord(file, at, format)) continue;
    let last = at;
    let trial = tryMember(file, at);
    for (; trial.sound; trial = tryMember(file, last)) {
      if (trial.end > blockEnd || trial.end === file.size) return at;
      last = trial.end;
    }
    wasted += trial.end - last;
    from = last + 1;
  }
}

/** Whether the member inflates, and how far into the file that led. */
function tryMember(file: Bytes, at: number): { sound: boolean; end: number } {
  let reached = at;
  const read = (position: number, count: number): Buffer => {
    reached = position;
    return file.read(position, count);
  };
  const pieces = streamMember({ ...file, read }, at);
  for (;;) {
    const { done, value } = pieces.next();
    if (done) return typeof value === "number" ? { sound: true, end: value } : { sound: false, end: reached };
  }
}
