import { type HeaderFields, mediaType } from "../../model/capture.js";
import { type Bytes, textAt } from "../../storage/bytes.js";
import { headerEnd, headerText, MAX_HEADER_BYTES, parseFields } from "../http/fields.js";
import { parseReplyHead, type ReplyHead } from "../http/reply.js";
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
const WARC_OPENING = /^WARC\/\d\.\d\d?[ \t]*\r?\n/;
const WARC_FIRST_LINES = new RegExp(`${WARC_OPENING.source}(?!WARC/)`);
const ARC_SCHEME = /^[a-z][a-z\d+.-]{1,15}:/i;
/** What follows the URL: address, date, type, in version 2 five more fields, and length. */
export const ARC_FIELDS: RegExp = / ([\da-f.:]{2,45}|-|) (\d{8,17}) ([^\n]{0,1024}) (\d{1,15})\r?\n/i;

/** A line that was torn in its scheme or after its URL, with the next record's line written on from there. */
const TORN_ARC_LINE =
  /^(?:h|ht|htt|https?:?\/?)https?:\/\/| \d{1,3}\.[\d. ]{0,40}(?: [\w/]{0,40} ?\d{0,15})?https?:\/\//;

/** Tries a little first, as nearly every header is short and asking for much would move the window. */
function headerBytes(bytes: Bytes, at: number, endOf: (window: Buffer) => number): Buffer | string {
  for (let count = 2048; ; count = Math.min(count * 8, MAX_HEADER_BYTES)) {
    const window = bytes.read(at, count).subarray(0, count);
    const end = endOf(window);
    if (end > 0) return window.subarray(0, end);
    // Giving up at the next record keeps a search through endless first lines linear.
    if (window.includes(0) || /WARC\/\d\.\d\d?[ \t]*\r?\n/.test(window.toString("latin1", 1))) return NO_HEADER;
    if (window.length < count) return "is cut short";
    if (count === MAX_HEADER_BYTES) return `has a header ${TOO_LARGE}`;
  }
}

function warcHeader(bytes: Bytes, at: number): Header | string {
  if (!WARC_FIRST_LINES.test(textAt(bytes, at, 24))) return NO_HEADER;
  const window = headerBytes(bytes, at, headerEnd);
  if (typeof window === "string") return window;
  const end = window.length;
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
  const window = headerBytes(bytes, at, (some) => some.indexOf(10) + 1);
  if (typeof window === "string") return window;
  const end = window.length;
  const line = headerText(window, 0, end);
  const match = ARC_FIELDS.exec(line);
  if (!match || line.includes("\0") || TORN_ARC_LINE.test(line)) return NO_HEADER;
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

/** The HTTP head that a record's block opens with. A resource has none, whatever its bytes are. */
export function replyOf(bytes: Bytes, header: Header): ReplyHead | "unreadable" | "too large" | undefined {
  const { fields, blockStart, blockEnd } = header;
  const type = fields["warc-type"]?.toLowerCase();
  if (type !== "response" && type !== "revisit") return undefined;
  const length = Math.min(blockEnd - blockStart, MAX_HEADER_BYTES + 1);
  const some = bytes.read(blockStart, Math.min(length, 4096)).subarray(0, length);
  const response = parseReplyHead(some);
  const settled =
    some.length === length || !response || (typeof response === "object" && response.length + 16 < some.length);
  return settled ? response : parseReplyHead(bytes.read(blockStart, length).subarray(0, length));
}

export const promisesHttp = (fields: HeaderFields): boolean => mediaType(fields["content-type"]) === "application/http";
