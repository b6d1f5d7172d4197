import type { Capture, HeaderFields } from "../../model/capture.js";
import { DamagedFileError } from "../../model/errors.js";
import { decodeBody, isPlainBody } from "../http/body.js";
import { EncodingError } from "../http/encodings.js";
import { promisesHttp } from "./header.js";
import type { ArchiveRecord } from "./record.js";

/** A record with no HTTP head has only its own type to go by. HTTP/0.9 knew no type but HTML. */
function headersOf({ http, fields }: ArchiveRecord): HeaderFields {
  // A crawler may rewrite the length of what it cuts, so only this field tells a reader that the body isn't whole.
  const cut = fields["warc-truncated"];
  if (http) return cut ? { ...http.headers, "warc-truncated": cut } : http.headers;
  const type = promisesHttp(fields) ? (fields["warc-identified-payload-type"] ?? "text/html") : fields["content-type"];
  return type ? { "content-type": type } : {};
}

async function* bodyOf(record: ArchiveRecord, readFrom: string): AsyncGenerator<Uint8Array> {
  const damaged = (problem: string): DamagedFileError => new DamagedFileError(readFrom, record.place.offset, problem);
  if (record.fields["warc-segment-number"]) throw damaged("is split into segments, which backtrawl doesn't join");
  const headers = headersOf(record);
  try {
    if (record.held?.length && isPlainBody(record.held, headers)) yield record.held;
    else yield* decodeBody(record.payload(), headers);
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
    // The crawler stopped on purpose, and what it kept is all there is.
    if (error.problem === "cut short" && record.fields["warc-truncated"] !== undefined) return;
    throw damaged(`has a body whose ${error.encoding} encoding is ${error.problem}`);
  }
}

/** The capture in a response or resource record. Undefined for every other record. */
export function captureOf(record: ArchiveRecord, readFrom: string): Capture | undefined {
  const { type, url, date, http } = record;
  if ((type !== "response" && type !== "resource") || !date || !url) return undefined;
  return {
    url,
    date,
    status: http?.status ?? 200,
    headers: headersOf(record),
    readFrom,
    body: () => bodyOf(record, readFrom),
  };
}

/** The original's page at the revisit's URL and date. */
export function revisitCapture(revisit: ArchiveRecord, original: ArchiveRecord, readFrom: string): Capture {
  if (!revisit.date) throw new DamagedFileError(readFrom, revisit.place.offset, "has no readable date");
  // Responses with the same body can differ in status, as empty redirects do. A 304 only says "as before".
  const own = revisit.http?.status === 304 ? undefined : revisit.http;
  const location = own?.headers.location;
  return {
    url: revisit.url,
    date: revisit.date,
    status: own?.status ?? original.http?.status ?? 200,
    headers: location ? { ...headersOf(original), location } : headersOf(original),
    readFrom,
    body: () => bodyOf(original, readFrom),
  };
}
