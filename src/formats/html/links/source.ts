import { decodeHTML, decodeHTMLAttribute } from "entities/decode";
import { decodePage, decodePart, mayHideAscii, pageEncoding } from "../encoding.js";
import { Markup } from "./markup.js";

export interface Page {
  url: string;
  contentType: string | undefined;
  /** Overrides what the page and its header declare. A byte order mark still wins. */
  encoding?: string;
}

/** A page as bytes in which markup is ASCII, and the way from pieces of them to text. */
export interface Source {
  page: Markup;
  /** Found when first asked for: most pages' links never need it. */
  encoding(): string;
  attribute(written: string): string;
  text(written: string): string;
}

const NOT_ASCII = /[\x80-\xff]/;
const NEEDS_DECODING = /[&\0\x80-\xff]/;

export function sourceOf(bytes: Buffer, page: Page): Source {
  let known: string | undefined;
  const encoding = (): string => (known ??= pageEncoding(bytes, page.contentType, page.encoding));
  const recoded = mayHideAscii(bytes, page.contentType, page.encoding) && /^(?:UTF-16|ISO-2022-JP)/.test(encoding());
  const characters = (written: string): string =>
    NOT_ASCII.test(written) ? decodePart(Buffer.from(written, "latin1"), recoded ? "UTF-8" : encoding()) : written;

  return {
    page: new Markup(recoded ? Buffer.from(decodePage(bytes, page.contentType, encoding())) : bytes),
    encoding,
    attribute: (written) =>
      NEEDS_DECODING.test(written) ? decodeHTMLAttribute(characters(written).replaceAll("\0", "\uFFFD")) : written,
    text: (written) => (NEEDS_DECODING.test(written) ? decodeHTML(characters(written)).replaceAll("\0", "") : written),
  };
}
