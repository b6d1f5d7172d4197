// A page or PDF that a browser or another program saved as a file. It has no headers and no date.

import { isAscii, isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { isMarkedPrivate } from "../collection/private-marks.js";
import { documentKind } from "../formats/document-kind.js";
import { savedAddress } from "../formats/html/saved-address.js";
import { type Capture, MAX_PAGE_BYTES, tooLarge } from "../model/capture.js";
import { NO_DATE } from "../model/dates.js";
import { BacktrawlError, messageOf } from "../model/errors.js";
import { webUrl } from "../model/urls.js";

function unreadable(cause: unknown): never {
  throw new BacktrawlError(`It can't be read (${messageOf(cause)}).`, { cause });
}

function typeOf(path: string, bytes: Buffer): string {
  if (documentKind(bytes, /\.pdf$/i.test(path) ? "application/pdf" : "text/html") === "pdf") return "application/pdf";
  // Scripts save a page as UTF-8, and leave in it the name of the encoding that it had.
  return !isAscii(bytes) && isUtf8(bytes) ? "text/html; charset=utf-8" : "text/html";
}

/** `url` is the address that a table gives the page, or else the file's own, before which the page's word goes. */
export async function savedCapture(url: string, path: string): Promise<Capture> {
  const stats = await stat(path).catch(unreadable);
  if (stats.size > MAX_PAGE_BYTES) throw tooLarge(MAX_PAGE_BYTES);
  if (stats.size === 0) throw new BacktrawlError("The file is empty. Save the page again.");
  const bytes = await readFile(path).catch(unreadable);
  const type = typeOf(path, bytes);
  return {
    url: (!webUrl(url) && type !== "application/pdf" && savedAddress(bytes, type)) || url,
    date: NO_DATE,
    status: 200,
    headers: { "content-type": type },
    readFrom: path,
    flaws: [],
    ...(isMarkedPrivate(path) && { isPrivate: true }),
    async *body() {
      yield bytes;
    },
  };
}
