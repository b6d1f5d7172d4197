import { LimitError } from "./errors.js";
import { type Flaw, flawError, flawsOfBody } from "./flaws.js";

/** The most that a page may hold once inflated. */
export const MAX_PAGE_BYTES = 32 * 1024 * 1024;

/** Header fields by lower-case name. Repeated fields are joined by ", ", but `set-cookie` by a line feed. */
export type HeaderFields = Readonly<Record<string, string | undefined>>;

/** The drawn page that makes a request. */
export interface NeededBy {
  url: string;
  /** The date of its capture, in milliseconds. */
  date: number;
  /** How often it has made the same request before. Default: 0. */
  nth?: number;
  /** Whether a script asks for it as data, which a site may give each page differently. */
  isData?: boolean;
}

/** What a request is known by. No key holds anything of the request's body but a digest. */
export interface RequestKeys {
  method: string;
  /** The URL of a GET. For another method, the URL with the method and the body's digest added to its query. */
  key: string;
  /** The same without cache-busting times, random numbers and CSRF tokens, if the request has any. */
  looseKey?: string;
}

/** One answer to one URL at one time, wherever it was read. */
export interface Capture {
  /** The URL that answered, as the URL standard serializes it, without credentials. */
  readonly url: string;
  /** `NO_DATE` for a saved page. */
  readonly date: Date;
  readonly status: number;
  /** The site's own headers. `location` is the original target, never an address in an archive. */
  readonly headers: HeaderFields;
  /** The memento's address, the file's path as given, or `live`. */
  readonly readFrom: string;
  /** The address of the archive that it came from, if any. */
  readonly archive?: string;
  /** The URL of the drawn page that asked for it. It is then kept as a part of that page, and is no page itself. */
  readonly neededBy?: string;
  /** Set if it answers a request other than a GET. It is then no capture of its URL. */
  readonly request?: RequestKeys;
  /** Set if it was read with credentials, so that neither it nor what is made of it is published unasked. */
  readonly isPrivate?: true;
  /**
   * What is wrong with it. Some flaws show only as the body is read, and are added then, so look after reading it.
   * Copies of a capture and of its head share this list.
   */
  readonly flaws?: Flaw[];
  /** What its archive's index lists as its digest, which may be empty. A collection keeps that with it. */
  readonly listedDigest?: string;
  /** The SHA-256 of its body, in hex, if it comes from a collection or the cache, or has been kept there. */
  readonly keptAs?: string;
  /** The body, with transfer and content encodings undone. Read it once, or `discard` it. */
  body(): AsyncIterable<Uint8Array>;
  /** Lets go of a body that won't be read. */
  discard?(): void;
}

/** All of a capture but its body, as plain data. */
export type CaptureHead = Omit<Capture, "body" | "discard">;

export function headOf(capture: CaptureHead): CaptureHead {
  const { url, date, status, headers, readFrom, archive, flaws, request, isPrivate } = capture;
  return {
    url,
    date,
    status,
    headers,
    readFrom,
    archive,
    flaws,
    ...(request && { request }),
    ...(isPrivate && { isPrivate }),
  };
}

export const isSuccess = (status: number | undefined): boolean => status !== undefined && status >= 200 && status < 300;

export const isRedirect = (capture: Pick<Capture, "status" | "headers">): boolean =>
  capture.status >= 300 && capture.status < 400 && Boolean(capture.headers.location);

/** `text/html` for `Text/HTML; charset=utf-8`, in quotes or not; empty when there is no type. */
export function mediaType(contentType: string | undefined): string {
  return /^[\s"']*([^\s;,"']*)/.exec(contentType ?? "")?.[1]?.toLowerCase() ?? "";
}

export function isHtml(contentType: string | undefined): boolean {
  const type = mediaType(contentType);
  return type === "text/html" || type === "application/xhtml+xml";
}

export function tooLarge(limit: number): LimitError {
  const size = limit < 2 ** 20 ? `${limit} bytes` : `${Number((limit / 2 ** 20).toFixed(1))} MB`;
  return new LimitError(`The page is larger than the limit of ${size}.`);
}

/** The same chunks. Throws a `LimitError` as soon as they outgrow `limit`. */
export async function* limited(chunks: AsyncIterable<Uint8Array>, limit: number): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge(limit);
    yield chunk;
  }
}

/** The body, for a reader that can't pass a flaw on. It ends in a `FlawedPageError` if it is cut or altered. */
export async function* bodyOrFlaw(capture: Pick<Capture, "body" | "flaws">): AsyncGenerator<Uint8Array> {
  yield* capture.body();
  const error = flawError(flawsOfBody(capture.flaws));
  if (error) throw error;
}

/** The capture with a body that is in memory, and so can be read any number of times. */
export const withBytes = (capture: Capture, bytes: Uint8Array): Capture => ({
  ...capture,
  async *body() {
    yield bytes;
  },
});

/** The whole body in memory. Throws a `LimitError` as soon as it outgrows `limit`. */
export async function readBody(capture: Pick<Capture, "body">, limit: number = MAX_PAGE_BYTES): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of capture.body()) {
    size += chunk.length;
    if (size > limit) throw tooLarge(limit);
    chunks.push(chunk);
  }
  const [only] = chunks;
  return only && chunks.length === 1 ? Buffer.from(only.buffer, only.byteOffset, size) : Buffer.concat(chunks, size);
}
