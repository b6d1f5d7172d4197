// How to tell that a body has lost its end: by a mark in its head, by its encoding, or by its length.
import { type HeaderFields, isHtml } from "../../model/capture.js";
import { type Flaw, noteFlaw } from "../../model/flaws.js";
import { decodeBody, encodingsOf } from "./body.js";
import { EncodingError } from "./encodings.js";

export const cutFlaw = (cause: string): Flaw => ({
  kind: "cut",
  message: `It is cut short: ${cause}. Try another date or archive.`,
});

export const truncatedFlaw = (reason: string): Flaw =>
  cutFlaw(`the crawler kept only the start of it (${reason.slice(0, 40) || "unspecified"})`);

/** The cut that a response's head tells of, as a list of one or none. */
export function markedCuts(status: number, headers: HeaderFields): Flaw[] {
  // Earlier releases kept a record's `WARC-Truncated` among the HTTP headers.
  const { warning, "warc-truncated": truncated } = headers;
  const reason = truncated ?? (warning && /content truncated(?: by "?(\w*))?/i.exec(warning));
  if (reason) return [truncatedFlaw(typeof reason === "string" ? reason : (reason[1] ?? ""))];
  if (status !== 206) return [];
  const [, last, total] = /^bytes 0-(\d+)\/(\d+)$/.exec(headers["content-range"] ?? "") ?? [];
  return Number(last) + 1 === Number(total) ? [] : [cutFlaw("it holds only a part of the file (status 206)")];
}

/** The names of the headers that describe a body. */
type BodyHeaders = Record<"length" | "content" | "transfer", string>;

const prefixed = (prefix: string): BodyHeaders => ({
  length: `${prefix}content-length`,
  content: `${prefix}content-encoding`,
  transfer: `${prefix}transfer-encoding`,
});

/** Common Crawl and collections store a body decoded, and rename the headers that it came with. */
const STORED_HEADERS = ["", "x-crawler-", "x-backtrawl-orig-"].map(prefixed);
/** As replay renames them. */
export const ORIGINAL_HEADERS: BodyHeaders[] = ["x-archive-orig-", "x-archive-orig-x-crawler-"].map(prefixed);

/** The largest length that describes the decoded body, or 0. That of a compressed or chunked one doesn't. */
export function statedLength(status: number, headers: HeaderFields, names: BodyHeaders[] = STORED_HEADERS): number {
  if (status === 204 || status === 304) return 0;
  let stated = 0;
  for (const { length, content, transfer } of names) {
    const text = headers[length];
    if (text === undefined || headers[transfer]) continue;
    const encoding = headers[content];
    if (encoding && encodingsOf({ "content-encoding": encoding }).length > 0) continue;
    // The header may come twice.
    stated = Math.max(stated, Number.parseInt(text, 10) || 0);
  }
  return stated;
}

/** How much of a body's end is looked at. */
export const TAIL_BYTES = 512;

/** Whether these last bytes close an HTML page, which is then whole whatever its length says. */
export function closesPage(tail: Uint8Array, { "content-type": type }: HeaderFields): boolean {
  if (type && !isHtml(type)) return false;
  // Without its zero bytes, UTF-16 reads like the rest.
  const text = Buffer.from(tail.subarray(-TAIL_BYTES)).toString("latin1").replaceAll("\0", "");
  return /<\/html\s*>\s*(?:<!--(?:(?!-->).)*-->\s*)*$/is.test(text);
}

/** Says what is missing from a body that had this many bytes as it was stored and once decoded, if anything is. */
export type Shortfall = (stored: number, decoded: number) => string | undefined;

/** A length may count the body as it is stored, or as it is decoded. */
export const shortOf =
  (length: number): Shortfall =>
  (stored, decoded) =>
    stored !== length && decoded < length ? `it holds ${decoded} of ${length} bytes` : undefined;

/** The chunks as far as they can be decoded. A cut is added to `flaws` at their end. */
export async function* upToCut(
  chunks: AsyncIterable<Uint8Array>,
  headers: HeaderFields,
  flaws: Flaw[],
  shortfall?: (size: number) => string | undefined,
): AsyncGenerator<Uint8Array> {
  let tail: Uint8Array = Buffer.alloc(0);
  let size = 0;
  let cause: string | undefined;
  try {
    for await (const chunk of chunks) {
      tail = size === 0 || chunk.length >= TAIL_BYTES ? chunk : Buffer.concat([tail.subarray(-TAIL_BYTES), chunk]);
      size += chunk.length;
      yield chunk;
    }
    cause = shortfall?.(size);
  } catch (error) {
    if (!(error instanceof EncodingError) || error.problem !== "cut short") throw error;
    cause = `its ${error.encoding} encoding stops after ${size} bytes`;
  }
  if (cause && !closesPage(tail, headers)) noteFlaw(flaws, cutFlaw(cause));
}

/** `decodeBody`, which gives what a cut body holds, and then adds the cut to `flaws`. */
export function decodeUpToCut(
  stored: AsyncIterable<Uint8Array>,
  headers: HeaderFields,
  flaws: Flaw[],
  shortfall?: Shortfall,
): AsyncIterable<Uint8Array> {
  if (!shortfall) return upToCut(decodeBody(stored, headers), headers, flaws);
  let size = 0;
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of stored) {
      size += chunk.length;
      yield chunk;
    }
  }
  return upToCut(decodeBody(counted(), headers), headers, flaws, (decoded) => shortfall(size, decoded));
}
