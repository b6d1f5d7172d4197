import { type HeaderFields, mediaType } from "../../model/capture.js";
import { type ByteReader, bytesAt, find, textAt } from "../../storage/bytes.js";
import { isStoredLength } from "../compression/gzip.js";
import { endsInStoredPrefix, MAX_STORED_PREFIX_BYTES } from "../compression/zstd-members.js";
import { headerEnd, headerText, MAX_HEADER_BYTES, parseFields } from "../http/fields.js";

export type RecordFormat = "warc" | "arc";

/** A record's header, and the positions that it claims for the block. */
export interface RecordHeader {
  fields: HeaderFields;
  blockStart: number;
  blockEnd: number;
}

export const TOO_LARGE: string = `larger than the limit of ${MAX_HEADER_BYTES / 1024} KB`;
export const WARC_MAGIC: Buffer = Buffer.from("WARC/");
export const ARC_URL: RegExp = /(?:https?|ftp|filedesc):\/\/|dns:/;

const CUT_SHORT = "is cut short";
/** Nearly every header is shorter than this. */
const USUAL_HEADER_BYTES = 2048;
const NO_HEADER = "has no readable header";
const WARC_OPENING = /^WARC\/\d\.\d\d?[ \t]*\r{0,2}\n/;
const WARC_FIRST_LINES = new RegExp(`${WARC_OPENING.source}(?!WARC/)`);
const ARC_SCHEME = /^[a-z][a-z\d+.-]{1,15}:/i;

const GAP = "[ \\t]{1,8}";
const IP_ADDRESS = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
const LIKELY_DATE = String.raw`(?<date>(?:19|20)\d{6,26})`;
/** The type, which may be missing or hold spaces, in version 2 five more fields, and the length. */
const ARC_TAIL = String.raw`(?:[ \t](?<type>[^\n]{0,1024}))?[ \t](?<length>\d{1,15})[ \t]{0,8}\r{0,2}\n`;
/** What follows the URL. A URL may hold spaces, so the layouts that leave least doubt where it ends are tried first. */
const ARC_LAYOUTS = [
  String.raw`(?<address>${IP_ADDRESS}|[\da-f]{0,4}:[\da-f.:]{1,43}|-)${GAP}(?<date>\d{8,28})`,
  `${LIKELY_DATE}${GAP}(?<address>${IP_ADDRESS})`,
  String.raw`(?<address>${IP_ADDRESS})${GAP}(?<early>[\w"'/.+;=-]{1,100})${GAP}${LIKELY_DATE}`,
  // Writers that didn't know the address put `None`, a host's name or nothing.
  String.raw`(?:(?<address>[\w.:%,/[\]()-]{1,255})${GAP})?${LIKELY_DATE}`,
].map((fields) => new RegExp(GAP + fields + ARC_TAIL, "i"));
/** How a line of any of those layouts ends. */
const ARC_LINE_END = new RegExp(String.raw`[ \t]\d{8,28}${ARC_TAIL}`);

/** A line that was torn in its scheme or after its URL, with the next record's line written on from there. */
const TORN_ARC_LINE =
  /^(?:h|ht|htt|https?:?\/?)https?:\/\/| \d{1,3}\.[\d. ]{0,40}(?: [\w/]{0,40} ?\d{0,15})?https?:\/\//;

/** The header at a position, or what is wrong with it. */
export async function headerAt(bytes: ByteReader, at: number, format: RecordFormat): Promise<RecordHeader | string> {
  // Asking for the most that a header may take would move the reader's window for every record.
  const header = parseHeader(await bytesAt(bytes, at, USUAL_HEADER_BYTES), at, format);
  return header === CUT_SHORT ? parseHeader(await bytes.read(at, MAX_HEADER_BYTES), at, format) : header;
}

/** The header that `window` opens with, or what is wrong with it. `at` is the window's position. */
export function parseHeader(window: Buffer, at: number, format: RecordFormat): RecordHeader | string {
  return format === "warc" ? warcHeader(window, at) : arcHeader(window, at);
}

function headerLength(window: Buffer, endOf: (start: Buffer) => number): number | string {
  for (let count = USUAL_HEADER_BYTES; ; count = Math.min(count * 8, MAX_HEADER_BYTES)) {
    const start = window.length > count ? window.subarray(0, count) : window;
    const end = endOf(start);
    if (end > 0) return end;
    // Giving up at the next record keeps a search through a file of nothing but first lines linear.
    if (start.includes(0) || /WARC\/\d\.\d\d?[ \t]*\r{0,2}\n/.test(start.toString("latin1", 1))) return NO_HEADER;
    if (start.length < count) return CUT_SHORT;
    if (count === MAX_HEADER_BYTES) return `has a header ${TOO_LARGE}`;
  }
}

function warcHeader(window: Buffer, at: number): RecordHeader | string {
  if (!WARC_FIRST_LINES.test(window.toString("latin1", 0, 24))) return NO_HEADER;
  const end = headerLength(window, headerEnd);
  if (typeof end === "string") return end;
  const text = headerText(window, 0, end);
  const fields = parseFields(text);
  const length = fields["content-length"] ?? "";
  // A second version line means that this header was torn, and the next record was written on from there.
  const torn = /WARC\/\d\.\d\d?\r{0,2}\nWARC-/.test(text.slice(5)) || text.includes("\0");
  const type = fields["warc-type"];
  if (torn || !type) return NO_HEADER;
  if (type[0] === '"' || type[0] === "'") fields["warc-type"] = type.replace(/["']/g, "");
  if (!/^\d{1,15}$/.test(length)) return "has no readable Content-Length";
  return { fields, blockStart: at + end, blockEnd: at + end + Number(length) };
}

function arcHeader(window: Buffer, at: number): RecordHeader | string {
  if (!ARC_SCHEME.test(window.toString("latin1", 0, 17))) return NO_HEADER;
  const end = headerLength(window, (start) => start.indexOf(10) + 1);
  if (typeof end === "string") return end;
  const line = headerText(window, 0, end);
  let match: RegExpExecArray | null = null;
  for (const layout of ARC_LAYOUTS) match ??= layout.exec(line);
  if (!match || line.includes("\0") || TORN_ARC_LINE.test(line)) return NO_HEADER;
  const { address = "", date, early, type = "", length } = match.groups ?? {};
  const fields = {
    "warc-type": line.startsWith("filedesc:") ? "warcinfo" : "response",
    "warc-target-uri": line.slice(0, match.index),
    "warc-ip-address": address,
    "warc-date": date,
    "content-type": early ?? type.replace(/ \S+ \S+ \S+ \d+ \S+$/, "").trim(),
    "content-length": length,
  };
  return { fields, blockStart: at + end, blockEnd: at + end + Number(length) };
}

/** Whether the header says that the block is an HTTP message. */
export const promisesHttp = (fields: HeaderFields): boolean => mediaType(fields["content-type"]) === "application/http";

/** Whether `window` opens with a record's first line. */
export function opensWithRecord(window: Buffer, format: RecordFormat): boolean {
  return format === "warc"
    ? WARC_OPENING.test(window.toString("latin1", 0, 13))
    : typeof arcHeader(window, 0) !== "string";
}

/** Whether a record's first line stands at a position. */
export async function opensRecord(bytes: ByteReader, at: number, format: RecordFormat): Promise<boolean> {
  if (format === "arc") return typeof (await headerAt(bytes, at, format)) !== "string";
  return opensWithRecord(await bytes.read(at, 13), format);
}

/** A member that stores its record uncompressed shows that record's header, after gzip's or zstd's own. */
export async function opensStoredBlock(bytes: ByteReader, at: number): Promise<boolean> {
  const count = Math.min(at, MAX_STORED_PREFIX_BYTES);
  const before = await bytesAt(bytes, at - count, count);
  return count >= 4 && (isStoredLength(before, count - 4) || endsInStoredPrefix(before));
}

/** The first position in [from, before) where a record's first line stands, or -1. */
export async function nextOpening(
  bytes: ByteReader,
  from: number,
  before: number,
  format: RecordFormat,
): Promise<number> {
  for (let at = from; ; at++) {
    at = await (format === "warc" ? find(bytes, WARC_MAGIC, at, before) : nextArcLine(bytes, at, before));
    if (at < 0 || ((await opensRecord(bytes, at, format)) && !(await opensStoredBlock(bytes, at)))) return at;
  }
}

async function nextArcLine(bytes: ByteReader, from: number, before: number): Promise<number> {
  const step = 16 * 1024;
  const tails = new RegExp(ARC_LINE_END, "g");
  for (let at = from; at < Math.min(before + step, bytes.size); at += step) {
    const start = Math.max(at - step, from);
    const text = await textAt(bytes, start, at - start + step + 2048);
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
