import { decodeHTML, decodeHTMLAttribute } from "entities/decode";
import { decodePage, decodePart, mayHideAscii, pageEncoding } from "../encoding.js";
import { Markup } from "./markup.js";

export interface Page {
  url: string;
  contentType: string | undefined;
  /** Overrides what the page and its header declare. A byte order mark still wins. */
  encoding?: string;
}

const NOT_ASCII = /[\x80-\xff]/;
const NEEDS_DECODING = /[&\0\x80-\xff]/;

/** A page as bytes in which markup is ASCII, and the way from pieces of them to text. */
export class Source {
  readonly page: Markup;
  private readonly recoded: boolean;
  private known: string | undefined;

  constructor(
    private readonly bytes: Buffer,
    private readonly about: Page,
  ) {
    const { contentType, encoding } = about;
    this.recoded = mayHideAscii(bytes, contentType, encoding) && /^(?:UTF-16|ISO-2022-JP)/.test(this.encoding());
    this.page = new Markup(this.recoded ? Buffer.from(decodePage(bytes, contentType, this.encoding())) : bytes);
  }

  /** Found when first asked for: most pages' links never need it. */
  encoding(): string {
    this.known ??= pageEncoding(this.bytes, this.about.contentType, this.about.encoding);
    return this.known;
  }

  attribute(written: string): string {
    if (!NEEDS_DECODING.test(written)) return written;
    return decodeHTMLAttribute(this.characters(written).replaceAll("\0", "\uFFFD"));
  }

  text(written: string): string {
    return NEEDS_DECODING.test(written) ? decodeHTML(this.characters(written)).replaceAll("\0", "") : written;
  }

  private characters(written: string): string {
    if (!NOT_ASCII.test(written)) return written;
    return decodePart(Buffer.from(written, "latin1"), this.recoded ? "UTF-8" : this.encoding());
  }
}
