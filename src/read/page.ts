// The one test of whether a capture is a page, wherever it was read.
import { inflateUndeclared, mayOpenMarkup } from "../formats/http/body.js";
import { type Capture, isHtml, readBody } from "../model/capture.js";

const SNIFFED_BYTES = 512;

export const opensLikeHtml = (start: string): boolean => /^(\xef\xbb\xbf)?\s*</.test(start);

/** Whether a body of this type can be a page. With no type, only its first bytes can tell, as in a browser. */
export const mayBePage = (contentType: string | undefined): boolean => !contentType || isHtml(contentType);

/** The body, or nothing if its start isn't HTML. A large file is given up without being read. */
async function* ifHtml(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let start: Buffer | undefined = Buffer.alloc(0);
  const isPage = (bytes: Buffer): boolean => opensLikeHtml(bytes.toString("latin1", 0, SNIFFED_BYTES));
  for await (const chunk of body) {
    if (!start) yield chunk;
    else {
      start = Buffer.concat([start, chunk]);
      if (start.length < SNIFFED_BYTES) continue;
      if (!isPage(start)) return;
      yield start;
      start = undefined;
    }
  }
  if (start && isPage(start)) yield start;
}

/** The capture's HTML, or undefined if it is no page. Throws a `LimitError` for one that is too large. */
export async function pageBody(capture: Pick<Capture, "headers" | "body">): Promise<Buffer | undefined> {
  const type = capture.headers["content-type"];
  if (!mayBePage(type)) return undefined;
  if (!type) {
    const body = await readBody({ body: () => ifHtml(capture.body()) });
    return body.length > 0 ? body : undefined;
  }
  const body = await readBody(capture);
  if (mayOpenMarkup(body)) return body;
  async function* whole(): AsyncGenerator<Uint8Array> {
    yield body;
  }
  return readBody({ body: () => inflateUndeclared(whole()) });
}
