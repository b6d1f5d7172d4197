import { type Bytes, find, textAt } from "../../storage/bytes.js";
import { isStoredLength } from "../compression/gzip.js";
import { ARC_FIELDS, type Format, opensRecord } from "./header.js";

export const ARC_URL: RegExp = /(?:https?|ftp|filedesc):\/\/|dns:/;
export const WARC_MAGIC: Buffer = Buffer.from("WARC/");

function nextArcLine(bytes: Bytes, from: number, before: number): number {
  const step = 16 * 1024;
  const tails = new RegExp(ARC_FIELDS, "gi");
  for (let at = from; at < Math.min(before + step, bytes.size); at += step) {
    const start = Math.max(at - step, from);
    const text = textAt(bytes, start, at - start + step + 2048);
    tails.lastIndex = at - start;
    for (let tail = tails.exec(text); tail && start + tail.index < at + step; tail = tails.exec(text)) {
      const lineStart = Math.max(text.lastIndexOf("\n", tail.index), text.lastIndexOf("\0", tail.index)) + 1;
      // After a torn record, the line has the rest of that record in front.
      const url = text.slice(lineStart, tail.index).search(ARC_URL);
      if (url >= 0) return start + lineStart + url < before ? start + lineStart + url : -1;
    }
  }
  return -1;
}

/** A gzip member that holds its record as it is shows that record's header, after a length and its complement. */
export function opensStoredBlock(bytes: Bytes, at: number): boolean {
  return at >= 4 && isStoredLength(bytes.read(at - 4, 4), 0);
}

/** The first position in [from, before) where a record's first line stands, or -1. */
export function nextOpening(bytes: Bytes, from: number, before: number, format: Format): number {
  for (let at = from; ; at++) {
    at = format === "warc" ? find(bytes, WARC_MAGIC, at, before) : nextArcLine(bytes, at, before);
    if (at < 0 || (opensRecord(bytes, at, format) && !opensStoredBlock(bytes, at))) return at;
  }
}

/** Whether a position is where a body begins: right after a header's one empty line, where records have two. */
export function opensBody(bytes: Bytes, damaged: number, at: number): boolean {
  const from = Math.max(damaged, at - 2048);
  const before = textAt(bytes, from, at - from);
  const lines = before.split(/\r?\n/).reverse();
  if (lines[0] !== "" || lines[1] !== "") return false;
  const end = lines.indexOf("", 2);
  const header = lines.slice(2, end < 0 ? undefined : end);
  return /^[\w-]+:/.test(header[0] ?? "") && header.some((line) => /^content-(?:length|type):/i.test(line));
}
