import type { HeaderFields, RequestKeys } from "../../model/capture.js";
import { fromTimestamp, parsePeriod } from "../../model/dates.js";
import { DamagedFileError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { type ByteReader, chunksOf } from "../../storage/bytes.js";
import { payloadStart, type RecordFrame } from "./framing.js";
import { promisesHttp, type RecordFormat, TOO_LARGE } from "./header.js";

/**
 * A WARC or ARC file, or one such file inside a WACZ. It is plain data, which catalogs store and journals hash, so its
 * keys and their order must not change.
 */
export interface Volume {
  path: string;
  /** Its name inside the WACZ. */
  member?: string;
  /** Where its bytes lie in the file. Offsets of records count from `start`. */
  start: number;
  size: number;
  format: RecordFormat;
  gzipped: boolean;
  /** Present only for a zstd file. */
  zstd?: true;
  /** Whether the WACZ compressed it, so that it can be read from its start only. */
  deflated?: boolean;
  /** If so, what it takes in the WACZ and its checksum there. `size` and offsets count inflated bytes. */
  packed?: { size: number; crc: number };
}

/** Where reading can begin: a record's offset, or that of its member and the records to pass over from there. */
export interface RecordPosition {
  offset: number;
  skip: number;
}

/** A WARC record, or an ARC record in WARC's words. */
export interface ArchiveRecord {
  kind: "record";
  place: RecordPosition;
  /** `response`, `resource`, `revisit`, `request`, `warcinfo`… */
  type: string;
  /** The WARC header. */
  fields: HeaderFields;
  /** The target, serialized if it is a URL. Empty when the record has none. */
  url: string;
  date: Date | undefined;
  /** The head of the HTTP response that the block opens with, if it does. */
  http: { status: number; headers: HeaderFields } | undefined;
  /** The method of its request, if that is not GET, so that it is no page. Only `readWithMethods` sets it. */
  method?: string;
  /** The keys of that request, if its record has been found and may have a body. */
  keys?: RequestKeys;
  /** How many bytes it takes in the volume. Undefined if it shares a member with other records. */
  length: number | undefined;
  /** What follows the HTTP head, as stored. Stays readable after the reader has moved on. */
  payload(): AsyncIterable<Uint8Array>;
  /** All of the payload, where it is in memory already. */
  held?: Buffer;
  /** For `releaseRecord`. */
  release?: (() => void) | undefined;
  /** The whole block, if no checksum has vouched for it. Only its own digests can tell then that it was changed. */
  uncheckedBlock?: () => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** If it shares its members with other records: what they inflate to, and its position there. */
  within?: { content: ByteReader; at: number; isChecked: boolean; isMended?: boolean };
}

/** Stands in place of a record that can't be read. */
export interface Damage {
  kind: "damage";
  place: RecordPosition;
  error: DamagedFileError;
}

/** The last item of every reading. Its place is that of the first record left unread, or the volume's size. */
export interface End {
  kind: "end";
  place: RecordPosition;
}

/** The file's path, and for a WACZ the name inside it. */
export const volumeName = ({ path, member }: Volume): string => (member ? `${path} (${member})` : path);

export function damage(volume: Volume, place: RecordPosition, problem: string, offset: number = place.offset): Damage {
  return { kind: "damage", place, error: new DamagedFileError(volumeName(volume), offset, problem) };
}

/** The record in a frame, or damage if it should be a capture and lacks something that a capture needs. */
export function itemOf(
  volume: Volume,
  place: RecordPosition,
  frame: RecordFrame,
  length?: number,
  isChecked: boolean = volume.packed !== undefined,
): ArchiveRecord | Damage {
  const { header, block, bytes } = frame;
  const { fields, blockStart, blockEnd } = header;
  const response = typeof frame.response === "object" ? frame.response : undefined;
  const type = fields["warc-type"]?.toLowerCase() ?? "";
  const start = payloadStart(header, response);
  const held = bytes ? undefined : block.subarray(start - blockStart);
  const record: ArchiveRecord = {
    kind: "record",
    place,
    type,
    fields,
    url: urlOf(fields["warc-target-uri"] ?? ""),
    date: dateOf(fields["warc-date"] ?? ""),
    http: response && { status: response.status, headers: response.headers },
    method: undefined,
    keys: undefined,
    length,
    held,
    release: undefined,
    payload: () => (bytes ? chunksOf(bytes.fork(), start, blockEnd) : heldPayload(held)),
  };
  if (!isChecked) record.uncheckedBlock = () => (bytes ? chunksOf(bytes.fork(), blockStart, blockEnd) : [block]);
  const problem = (type === "response" || type === "resource" || type === "revisit") && problemOf(record, frame);
  return problem ? damage(volume, place, problem) : record;
}

/**
 * Says that nothing will read the record's payload again, nor any body that was taken from it, so that its memory can
 * serve a later record. That is only for speed: a record that isn't released stays readable.
 */
export function releaseRecord(record: ArchiveRecord): void {
  if (!record.release) return;
  record.release();
  record.release = undefined;
  record.held = undefined;
  record.payload = releasedPayload;
}

function releasedPayload(): never {
  throw new Error("A record was read after it had been released.");
}

async function* heldPayload(held: Buffer | undefined): AsyncGenerator<Uint8Array> {
  if (held?.length) yield held;
}

/** Why a response, resource or revisit can't be a capture. */
function problemOf(record: ArchiveRecord, { response, block }: RecordFrame): string | undefined {
  if (!record.date) return "has no readable date";
  if (!record.url && record.type !== "resource") return "has no target URL";
  if (response === "too large") return `has an HTTP head ${TOO_LARGE}`;
  if (record.http || record.type !== "response" || !/^https?:/.test(record.url)) return undefined;
  if (!response && !promisesHttp(record.fields)) return undefined;
  // An HTTP/0.9 response is a page with no head.
  const opening = block.toString("latin1", 0, 256);
  const headless =
    !response && (/^(?:\xef\xbb\xbf)?\s*</.test(opening) || record.fields["warc-protocol"] === "http/0.9");
  return headless ? undefined : "has no readable HTTP head";
}

/** ClueWeb09 has the day of the year in place of the day of the month, as in `2009-03-65T08:43:19-0800`. */
function withDayOfMonth(text: string): string {
  const [written = "", year, month, day] = /^(\d{4})-(\d\d)-(\d{2,3})(?=T)/.exec(text) ?? [];
  if (!(Number(day) > 31)) return text;
  const date = new Date(Date.UTC(Number(year), 0, Number(day))).toISOString().slice(0, 10);
  return date.startsWith(`${year}-${month}`) ? date + text.slice(written.length) : text;
}

function dateOf(text: string): Date | undefined {
  if (/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(text)) {
    const date = new Date(text);
    // `Date` takes 31 April for 1 May.
    if (date.getUTCDate() === Number(text.slice(8, 10))) return date;
  }
  // Some ARC writers add milliseconds, and some stop early.
  if (/^\d+$/.test(text)) return fromTimestamp(text.slice(0, 14).padEnd(text.length > 8 ? 14 : 0, "0"));
  if (/^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$/.test(text) && Date.parse(text)) return new Date(text);
  try {
    return new Date(parsePeriod(withDayOfMonth(text).replace(/:60(?=[.Z])/, ":59")).start);
  } catch {
    return undefined;
  }
}

/** WARC 1.0's grammar put the target in angle brackets, and some versions of wget followed it. */
function urlOf(target: string): string {
  const text = target.startsWith("<") && target.endsWith(">") ? target.slice(1, -1) : target;
  return withoutCredentials(URL.parse(text)?.href ?? text);
}
