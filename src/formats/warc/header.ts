import { type HeaderFields, mediaType } from "../../model/capture.js";
import { headerEnd, headerText, MAX_HEADER_BYTES, parseFields } from "../http/fields.js";
import { parseReplyHead, type ReplyHead } from "../http/reply.js";
import { type Bytes, find, textAt } from "./bytes.js";
import type { Volume } from "./record.js";

export type Format = Volume["format"];

/** A record's header, and the positions that it claims for the block. */
export interface Header {
  fields: HeaderFields;
  blockStart: number;
  blockEnd: number;
}

export const TOO_LARGE: string = `larger than the limit of ${MAX_HEADER_BYTES / 1024} KB`;
const NO_HEADER = "has no readable header";
const WARC_MAGIC = Buffer.from("WARC/");
const WARC_OPENING = /^WARC\/\d\.\d\d?[ \t]*\r?\n/;
const ARC_SCHEME = /^[a-z][a-z\d+.-]{1,15}:/i;
/** What follows the URL: address, date, type, in version 2 five more fields, and length. */
const ARC_FIELDS = / ([\da-f.:]{2,45}|-|) (\d{8,17}) ([^\n]{0,1024}) (\d{1,15})\r?\n/i;

/** Tries a little first, as nearly every header is short and asking for much would move the window. */
function headerBytes(bytes: Bytes, at: number, endOf: (window: Buffer) => number): [Buffer, number] {
  for (let count = 2048; ; count *= 12) {
    const window = bytes.read(at, count);
    const end = endOf(window);
    if (end > 0 || count > MAX_HEADER_BYTES) return [window, end];
  }
}

function warcHeader(bytes: Bytes, at: number): Header | string {
  if (!opensRecord(bytes, at, "warc")) return NO_HEADER;
  const [window, end] = headerBytes(bytes, at, headerEnd);
  if (end < 0) return window.length > MAX_HEADER_BYTES ? `has a header ${TOO_LARGE}` : "is cut short";
  const text = headerText(window, 0, end);
  const fields = parseFields(text);
  const length = fields["content-length"] ?? "";
  // A second version line means that this header was torn, and the next record was written on from there.
  const torn = /WARC\/\d\.\d\d?\r?\nWARC-/.test(text.slice(5)) || text.includes("\0");
  if (torn || !fields["warc-type"]) return NO_HEADER;
  if (!/^\d{1,15}$/.test(length)) return "has no readable Content-Length";
  return { fields, blockStart: at + end, blockEnd: at + end + Number(length) };
}

function arcHeader(bytes: Bytes, at: number): Header | string {
  if (!ARC_SCHEME.test(textAt(bytes, at, 17))) return NO_HEADER;
  const [window, end] = headerBytes(bytes, at, (some) => some.subarray(0, MAX_HEADER_BYTES).indexOf(10) + 1);
  if (!end) return window.length > MAX_HEADER_BYTES ? `has a header ${TOO_LARGE}` : "is cut short";
  const line = headerText(window, 0, end);
  const match = ARC_FIELDS.exec(line);
  if (!match || line.includes("\0")) return NO_HEADER;
  const [, address, date, middle = "", length] = match;
  const fields = {
    "warc-type": line.startsWith("filedesc:") ? "warcinfo" : "response",
    "warc-target-uri": line.slice(0, match.index),
    "warc-ip-address": address,
    "warc-date": date,
    "content-type": middle.replace(/ \S+ \S+ \S+ \d+ \S+$/, ""),
    "content-length": length,
  };
  return { fields, blockStart: at + end, blockEnd: at + end + Number(length) };
}

/** The header at a position, or what is wrong with it. */
export function headerAt(bytes: Bytes, at: number, format: Format): Header | string {
  return format === "warc" ? warcHeader(bytes, at) : arcHeader(bytes, at);
}

/** Whether a record's first line stands at a position. */
export function opensRecord(bytes: Bytes, at: number, format: Format): boolean {
  return format === "warc" ? WARC_OPENING.test(textAt(bytes, at, 13)) : typeof arcHeader(bytes, at) !== "string";
}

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
      const url = text.slice(lineStart, tail.index).search(/(?:https?|ftp|filedesc):\/\/|dns:/);
      if (url >= 0) return start + lineStart + url < before ? start + lineStart + url : -1;
    }
  }
  return -1;
}

/** The first position in [from, before) where a record's first line stands, or -1. */
export function nextOpening(bytes: Bytes, from: number, before: number, format: Format): number {
  for (let at = from; ; at++) {
    at = format === "warc" ? find(bytes, WARC_MAGIC, at, before) : nextArcLine(bytes, at, before);
    if (at < 0 || opensRecord(bytes, at, format)) return at;
  }
}

/** The HTTP head that a record's block opens with. A resource has none, whatever its bytes are. */
export function replyOf(bytes: Bytes, header: Header): ReplyHead | "unreadable" | "too large" | undefined {
  const { fields, blockStart, blockEnd } = header;
  const type = fields["warc-type"]?.toLowerCase();
  if (type !== "response" && type !== "revisit") return undefined;
  const length = Math.min(blockEnd - blockStart, MAX_HEADER_BYTES + 1);
  const some = bytes.read(blockStart, Math.min(length, 4096)).subarray(0, length);
  const reply = parseReplyHead(some);
  const settled = some.length === length || !reply || (typeof reply === "object" && reply.length + 16 < some.length);
  return settled ? reply : parseReplyHead(bytes.read(blockStart, length).subarray(0, length));
}

export const promisesHttp = (fields: HeaderFields): boolean => mediaType(fields["content-type"]) === "application/http";
