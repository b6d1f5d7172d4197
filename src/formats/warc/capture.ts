import {
  type Capture,
  type CaptureHead,
  type HeaderFields,
  isSuccess,
  MAX_PAGE_BYTES,
  type RequestKeys,
} from "../../model/capture.js";
import { DamagedFileError } from "../../model/errors.js";
import { type Flaw, noteFlaw } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { isPlainBody } from "../http/body.js";
import { decodeUpToCut, markedCuts, type Shortfall, shortOf, statedLength, truncatedFlaw } from "../http/cuts.js";
import { EncodingError } from "../http/encodings.js";
import { failsDigest } from "./digests.js";
import { promisesHttp } from "./header.js";
import type { ArchiveRecord } from "./record.js";

/** What `Backtrawl-Cut` says of a body that was found whole, though it is shorter than its headers say. */
const NOT_CUT = "no";

const ALTERED: Flaw = {
  kind: "altered",
  message: "It fails its record's digest, so it has changed since it was written. Get another copy of the file.",
};

/** The WARC fields by which a kept copy tells of its flaws in the same words as the capture did. */
export function flawFields({ status, headers, flaws = [] }: CaptureHead, size: number): Record<string, string> {
  const [cut, altered] = ["cut", "altered"].map((kind) => flaws.find((flaw) => flaw.kind === kind)?.message);
  return {
    ...(size < statedLength(status, headers) && { "Backtrawl-Cut": NOT_CUT }),
    ...(cut && { "WARC-Truncated": "unspecified", "Backtrawl-Cut": cut }),
    ...(altered && { "Backtrawl-Altered": altered }),
  };
}

/** The WARC fields that tell which page asked for a capture, and by which request if not by a GET. */
export const neededFields = ({ neededBy, request }: CaptureHead): Record<string, string> => ({
  ...(neededBy && { "Backtrawl-Needed-By": withoutCredentials(neededBy) }),
  ...(request && { "Backtrawl-Method": request.method, "Backtrawl-Request-Key": request.key }),
  ...(request?.looseKey && { "Backtrawl-Loose-Key": request.looseKey }),
});

export const neededByOf = ({ fields }: ArchiveRecord): string | undefined => fields["backtrawl-needed-by"];

/** The keys of the request that a record answers, unless that is a GET. */
export function requestOf({ fields, keys }: ArchiveRecord): RequestKeys | undefined {
  const method = fields["backtrawl-method"];
  return method
    ? { method, key: fields["backtrawl-request-key"] ?? "", looseKey: fields["backtrawl-loose-key"] }
    : keys;
}

/** The WARC field of a capture that was read with credentials. */
export const privateFields = ({ isPrivate }: Pick<CaptureHead, "isPrivate">): Record<string, string> =>
  isPrivate ? { "Backtrawl-Private": "yes" } : {};

export const isPrivateRecord = ({ fields }: ArchiveRecord): true | undefined =>
  fields["backtrawl-private"] === undefined ? undefined : true;

/** The flaws that a record's head tells of. */
function markedFlaws({ fields, http }: ArchiveRecord): Flaw[] {
  const { "warc-truncated": truncated, "backtrawl-cut": cut, "backtrawl-altered": altered } = fields;
  let flaws: Flaw[];
  if (truncated === undefined) flaws = http ? markedCuts(http.status, http.headers) : [];
  else flaws = [cut ? { kind: "cut", message: cut } : truncatedFlaw(truncated)];
  if (altered) flaws.push({ kind: "altered", message: altered });
  return flaws;
}

/** A record with no HTTP head has only its own type to go by. HTTP/0.9 knew no type but HTML. */
function headersOf({ http, fields }: ArchiveRecord): HeaderFields {
  if (http) return http.headers;
  const type = promisesHttp(fields) ? (fields["warc-identified-payload-type"] ?? "text/html") : fields["content-type"];
  return type ? { "content-type": type } : {};
}

/** Undefined if no length says that anything is missing. */
function shortfallOf({ http, fields, held }: ArchiveRecord): Shortfall | undefined {
  const length = http ? statedLength(http.status, http.headers) : 0;
  if (length === 0 || fields["backtrawl-cut"]) return undefined;
  // Servers often announce a body for a redirect or an error, and never send it.
  if (held?.length === 0 && !isSuccess(http?.status)) return undefined;
  return held && held.length >= length ? undefined : shortOf(length);
}

/** The body of a response or resource that is markup, in memory and sound, and so needs nothing done to it. Most are. */
export function readyBody(record: ArchiveRecord): Buffer | undefined {
  const { fields, held, uncheckedBlock } = record;
  if (!held?.length || held.length > MAX_PAGE_BYTES || uncheckedBlock || fields["warc-segment-number"])
    return undefined;
  return !shortfallOf(record) && isPlainBody(held, headersOf(record)) ? held : undefined;
}

async function* bodyOf(record: ArchiveRecord, readFrom: string, flaws: Flaw[]): AsyncGenerator<Uint8Array> {
  const { fields, held, http, payload, uncheckedBlock: block } = record;
  const damaged = (problem: string): DamagedFileError => new DamagedFileError(readFrom, record.place.offset, problem);
  if (fields["warc-segment-number"]) throw damaged("is split into segments, which backtrawl doesn't join");
  const headers = headersOf(record);
  const shortfall = shortfallOf(record);
  try {
    if (held?.length && !shortfall && isPlainBody(held, headers)) yield held;
    else yield* decodeUpToCut(payload(), headers, flaws, shortfall);
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
    throw damaged(`has a body whose ${error.encoding} encoding is ${error.problem}`);
  }
  // The digest of a body that was cut may be that of all of it.
  if (block && flaws.length === 0 && (await failsDigest({ fields, headers: http?.headers, block, payload })))
    noteFlaw(flaws, ALTERED);
}

/** The flaws of a record that backtrawl kept, whose decoded body is `body`. Those of earlier releases bear no mark. */
export async function keptFlaws(
  record: ArchiveRecord,
  body: { length: number; read(): AsyncIterable<Uint8Array> },
): Promise<Flaw[]> {
  const flaws = markedFlaws(record);
  const shortfall = shortfallOf(record);
  if (shortfall?.(body.length, body.length))
    for await (const _ of decodeUpToCut(body.read(), headersOf(record), flaws, shortfall));
  return flaws;
}

/** The capture in a response or resource record. Undefined for every other record. */
export function captureOf(record: ArchiveRecord, readFrom: string): Capture | undefined {
  const { type, url, date, http } = record;
  if ((type !== "response" && type !== "resource") || !date || !url) return undefined;
  const flaws = markedFlaws(record);
  return {
    url,
    date,
    status: http?.status ?? 200,
    headers: headersOf(record),
    readFrom,
    flaws,
    ...(isPrivateRecord(record) && { isPrivate: true }),
    body: () => bodyOf(record, readFrom, flaws),
  };
}

/** The original's page at the revisit's URL and date. */
export function revisitCapture(revisit: ArchiveRecord, original: ArchiveRecord, readFrom: string): Capture {
  if (!revisit.date) throw new DamagedFileError(readFrom, revisit.place.offset, "has no readable date");
  // Responses with the same body can differ in status, as empty redirects do. A 304 only says "as before".
  const own = revisit.http?.status === 304 ? undefined : revisit.http;
  const location = own?.headers.location;
  // A revisit is itself marked as truncated, for the body that it leaves out.
  const flaws = markedFlaws(original);
  return {
    url: revisit.url,
    date: revisit.date,
    status: own?.status ?? original.http?.status ?? 200,
    headers: location ? { ...headersOf(original), location } : headersOf(original),
    readFrom,
    flaws,
    ...(isPrivateRecord(original) && { isPrivate: true }),
    body: () => bodyOf(original, readFrom, flaws),
  };
}
