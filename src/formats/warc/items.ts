import { fromTimestamp, parsePeriod } from "../../model/dates.js";
import { DamagedFileError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { type Bytes, memoryBytes, textAt, WINDOW } from "../../storage/bytes.js";
import type { Frame } from "./framing.js";
import { promisesHttp, TOO_LARGE } from "./header.js";
import type { ArchiveRecord, Damage, RecordPosition, Volume } from "./record.js";

/** The file's path, and for a WACZ the name inside it. */
export const volumeName = ({ path, member }: Volume): string => (member ? `${path} (${member})` : path);

export function damage(volume: Volume, place: RecordPosition, problem: string, offset: number = place.offset): Damage {
  return { kind: "damage", place, error: new DamagedFileError(volumeName(volume), offset, problem) };
}

function dateOf(text: string): Date | undefined {
  if (/^\d{4}-\d\d-(?:[01]\d|2[0-8])T\d\d:\d\d:\d\dZ$/.test(text)) {
    const date = new Date(text);
    if (!Number.isNaN(date.getTime())) return date;
  }
  // Some ARC writers add milliseconds.
  if (/^\d+$/.test(text)) return fromTimestamp(text.slice(0, 14));
  if (/^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$/.test(text) && Date.parse(text)) return new Date(text);
  try {
    return new Date(parsePeriod(text.replace(/:60(?=[.Z])/, ":59")).start);
  } catch {
    return undefined;
  }
}

/** WARC 1.0's grammar put the target in angle brackets, and some versions of wget followed it. */
function urlOf(target: string): string {
  const text = target.startsWith("<") && target.endsWith(">") ? target.slice(1, -1) : target;
  return withoutCredentials(URL.parse(text)?.href ?? text);
}

async function* payloadOf(bytes: Bytes, start: number, end: number): AsyncGenerator<Uint8Array> {
  const own = bytes.aside();
  for (let at = start; at < end; ) {
    const chunk = own.read(at, 1).subarray(0, end - at);
    at += chunk.length;
    yield chunk;
  }
}

/** Why a response, resource or revisit can't be a capture. */
function problemOf(record: ArchiveRecord, bytes: Bytes, { header, response }: Frame): string | undefined {
  if (!record.date) return "has no readable date";
  if (!record.url && record.type !== "resource") return "has no target URL";
  if (response === "too large") return `has an HTTP head ${TOO_LARGE}`;
  if (record.http || record.type !== "response" || !/^https?:/.test(record.url)) return undefined;
  if (!response && !promisesHttp(record.fields)) return undefined;
  // An HTTP/0.9 reply is a page with no head.
  const opening = textAt(bytes, header.blockStart, Math.min(header.blockEnd - header.blockStart, 256));
  const headless =
    !response && (/^(?:\xef\xbb\xbf)?\s*</.test(opening) || record.fields["warc-protocol"] === "http/0.9");
  return headless ? undefined : "has no readable HTTP head";
}

/** What a framed record is to the caller. `length` is what it takes in the volume, if it has that to itself. */
export function itemOf(
  volume: Volume,
  place: RecordPosition,
  bytes: Bytes,
  frame: Frame,
  length?: number,
): ArchiveRecord | Damage {
  const { fields, blockStart, blockEnd } = frame.header;
  const response = typeof frame.response === "object" ? frame.response : undefined;
  const type = fields["warc-type"]?.toLowerCase() ?? "";
  const start = blockStart + (response?.length ?? 0);
  const held =
    blockEnd - start <= WINDOW ? bytes.read(start, blockEnd - start).subarray(0, blockEnd - start) : undefined;
  const record: ArchiveRecord = {
    kind: "record",
    place,
    type,
    fields,
    url: urlOf(fields["warc-target-uri"] ?? ""),
    date: dateOf(fields["warc-date"] ?? ""),
    http: response && { status: response.status, headers: response.headers },
    length,
    held,
    payload: () => (held ? payloadOf(memoryBytes(held), 0, held.length) : payloadOf(bytes, start, blockEnd)),
  };
  const problem = (type === "response" || type === "resource" || type === "revisit") && problemOf(record, bytes, frame);
  return problem ? damage(volume, place, problem) : record;
}
