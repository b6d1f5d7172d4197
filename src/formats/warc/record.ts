import type { HeaderFields } from "../../model/capture.js";
import type { DamagedFileError } from "../../model/errors.js";
import type { Bytes } from "../../storage/bytes.js";

/** One run of records, as plain data: a WARC or ARC file, or one such file inside a WACZ. */
export interface Volume {
  path: string;
  /** Its name inside the WACZ. */
  member?: string;
  /** Where its bytes lie in the file. Offsets of records count from `start`. */
  start: number;
  size: number;
  format: "warc" | "arc";
  gzipped: boolean;
  /** Whether the WACZ compressed it, so that it can be read from its start only. */
  deflated?: boolean;
  /** If so, what it takes in the WACZ and its checksum there. `size` and offsets count inflated bytes. */
  packed?: { size: number; crc: number };
}

/** Where reading can begin: a record's offset, or that of its gzip member and the records to pass over from there. */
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
  /** The head of the HTTP reply that the block opens with, if it does. */
  http: { status: number; headers: HeaderFields } | undefined;
  /** The bytes that it takes in the volume, where it has them to itself. */
  length: number | undefined;
  /** What follows the HTTP head, as stored. Stays readable after the reader has moved on, unless it is `fleeting`. */
  payload(): AsyncIterable<Uint8Array>;
  /** All of the payload, where it is in memory already. */
  held?: Buffer;
  /** For one that shares its gzip members with others: what they inflate to, and its position there. */
  within?: { content: Bytes; at: number };
}

export interface Damage {
  kind: "damage";
  place: RecordPosition;
  error: DamagedFileError;
}

/** Closes every reading: the place of the first record that was left unread, or the volume's size. */
export interface End {
  kind: "end";
  place: RecordPosition;
}

export interface Stretch {
  /** Default: the volume's start. */
  from?: RecordPosition;
  /** `from` is a guess: begin at the first whole record at or after it, or give only the `End` if none starts before `end`. */
  seek?: boolean;
  /** Records whose `place.offset` is at or past this are left unread. Default: the volume's size. */
  end?: number;
  /** The caller is done with each record's payload before it asks for the next, which may then overwrite it. */
  fleeting?: boolean;
  /** Ends the check of a huge record or of a file compressed whole, during which nothing is given out. */
  signal?: AbortSignal;
}
