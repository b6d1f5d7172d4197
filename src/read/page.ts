// The one test of whether a capture is a page, wherever it was read.

import { documentKind, mayBeDocument, opensLikeHtml, TELLING_BYTES } from "../formats/document-kind.js";
import { inflateUndeclared, mayOpenMarkup } from "../formats/http/body.js";
import { upToCut } from "../formats/http/cuts.js";
import { type Capture, isHtml, MAX_PAGE_BYTES, readBody } from "../model/capture.js";
import { type Spool, spool } from "../storage/spool.js";

type Content = Pick<Capture, "headers" | "body" | "flaws">;

/** The URL of a file that is meant to be compressed. */
export const PACKED_FILE = /^[^?]*\.(t?gz|gzip|svgz|br|zstd?)(\?|$)/i;
const HTML_TAG = /<(!doctype html|html|head|body|meta|script|div|h1|p)[\s>]/i;

/** What a job takes for a page: HTML alone, PDF and plain text too, or a file of any type. */
export type PageKinds = "html" | "documents" | "files";

/** Whether a body of this type can be HTML. With no type, only its first bytes can tell, as in a browser. */
export const mayBePage = (contentType: string | undefined): boolean => !contentType || isHtml(contentType);

export const mayBeOfKind = (contentType: string | undefined, kinds: PageKinds = "html"): boolean =>
  kinds === "files" || (kinds === "documents" ? mayBeDocument(contentType) : mayBePage(contentType));

/** Why a capture is passed over, as a summary says it. */
export const notOfKind = (kinds?: PageKinds): string => (kinds === "documents" ? "not HTML, PDF or text" : "not HTML");

export const ROBOTS_FILES = "robots.txt files";

/** Crawlers keep each site's robots.txt. It is plain text, but no document among all of a file's or a site's. */
export const isRobotsFile = (url: string, contentType: string | undefined, kinds?: PageKinds): boolean =>
  kinds === "documents" && !isHtml(contentType) && /^https?:\/\/[^/?]+\/robots\.txt$/.test(url);

/** The body, or nothing if its start is no page's. A large file is given up without being read. */
async function* ifPage(capture: Content, kinds: PageKinds): AsyncGenerator<Uint8Array> {
  let start: Buffer | undefined = Buffer.alloc(0);
  const isPage = (bytes: Buffer): boolean =>
    kinds === "documents"
      ? documentKind(bytes, capture.headers["content-type"]) !== undefined
      : opensLikeHtml(bytes.toString("latin1", 0, TELLING_BYTES));
  for await (const chunk of capture.body()) {
    if (!start) yield chunk;
    else {
      start = Buffer.concat([start, chunk]);
      if (start.length < TELLING_BYTES) continue;
      if (!isPage(start)) return;
      yield start;
      start = undefined;
    }
  }
  if (start && isPage(start)) yield start;
}

/** The capture's body, or undefined if it is no page. Throws a `LimitError` for one that is too large. */
export async function pageBody(capture: Content, kinds: PageKinds = "html"): Promise<Buffer | undefined> {
  const type = capture.headers["content-type"];
  if (!mayBeOfKind(type, kinds)) return undefined;
  if (!isHtml(type)) {
    const body = await readBody({ body: () => ifPage(capture, kinds) });
    // An empty PDF is a damaged one, and must be named.
    return body.length > 0 || (kinds === "documents" && documentKind(body, type) === "pdf") ? body : undefined;
  }
  const body = await readBody(capture);
  if (mayOpenMarkup(body) || documentKind(body, type) === "pdf") return body;
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield body;
  }
  const { headers, flaws } = capture;
  const inflated = inflateUndeclared(whole());
  return readBody({ body: () => (flaws ? upToCut(inflated, headers, flaws) : inflated) });
}

/** A body that was taken off its connection, and can be read any number of times until it is released. */
export type HeldBody = Pick<Spool, "length" | "read" | "release">;

/** Reads a body of up to a page's size. A large one waits on disk, so that memory doesn't follow the pages in flight. */
export const holdBody = (body: AsyncIterable<Uint8Array>): Promise<HeldBody> => spool(body, undefined, MAX_PAGE_BYTES);

/** As `holdBody`, for `pageBody` to read later. A body whose start shows that it is no page is left unread. */
export const holdPage = (capture: Content, kinds: PageKinds = "html"): Promise<HeldBody> =>
  holdBody(isHtml(capture.headers["content-type"]) ? capture.body() : ifPage(capture, kinds));

/**
 * Replay servers send some pages compressed and without the header that says so. This inflates such a memento for
 * every reader of it, and leaves alone a compressed file that its site merely served as HTML.
 */
export function withPlainPage(memento: Capture): Capture {
  if (!isHtml(memento.headers["content-type"]) || PACKED_FILE.test(memento.url)) return memento;
  const { headers, flaws = [] } = memento;
  const inflated = (): AsyncIterable<Uint8Array> => inflateUndeclared(memento.body(), (start) => HTML_TAG.test(start));
  return { ...memento, flaws, body: () => upToCut(inflated(), headers, flaws) };
}
