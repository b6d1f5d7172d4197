import { isUtf8 } from "node:buffer";
import { decodeHTMLAttribute } from "entities/decode";
import { mediaType } from "../../../model/capture.js";
import { withoutFragment } from "../../../model/urls.js";
import { detectedEncoding } from "../../text.js";
import { declaredEncoding, isXhtml, pageEncoding } from "../encoding.js";
import { type AddressResolver, addressResolver } from "../links/find.js";
import type { PageInfo } from "../links/markup.js";
import { type AttributePlace, TagReader } from "../links/tags.js";
import { type AddressKind, type AttributeRole, roleOf, type ValueSyntax } from "./attributes.js";
import { MaskedText } from "./masked-text.js";
import { type AddressPlace, placesIn, unescaped } from "./values.js";

export interface FoundAddress {
  /** An http(s) URL, without its fragment. */
  url: string;
  kind: AddressKind;
}

/** A page or a style sheet. */
export interface AddressSource extends PageInfo {
  format: "html" | "css";
}

export interface ScannedTag {
  name: string;
  attributes: (AttributePlace & { name: string })[];
}

interface WrittenAddress extends AddressPlace, FoundAddress {
  /** With its `#`, or empty. */
  fragment: string;
  /** Whether it means the same wherever the page lies. */
  isAbsolute: boolean;
  syntax: ValueSyntax;
  /** The tag in one of whose attributes it lies. */
  tag: ScannedTag | undefined;
}

const STYLES: AttributeRole = { syntax: "css", kind: "other" };
const SCRIPT: AttributeRole = { syntax: "script", kind: "anchor" };
const ENTITY = /&(?:#\d+;?|#x[\da-f]+;?|[a-z\d]+[;=]?)/gi;

/**
 * How to read a file of this type for addresses, if it can hold any. `kind` is what it was linked as: servers give
 * style sheets all sorts of types, and answer for a lost image with a page.
 */
export function addressFormat(
  contentType: string | undefined,
  kind?: AddressKind,
): AddressSource["format"] | undefined {
  const type = mediaType(contentType);
  if (type === "text/css") return "css";
  if (type === "image/svg+xml") return "html";
  if (type === "text/html" || type === "application/xhtml+xml") {
    return kind === "style" || kind === "other" ? undefined : "html";
  }
  if (kind === "style") return "css";
  return kind === "frame" && !type ? "html" : undefined;
}

/**
 * Every http(s) address in a page or a style sheet, in order and as often as it is written, resolved as `findLinks`
 * resolves it. A bare `#fragment` that stays within the file is none.
 */
export function findAddresses(bytes: Buffer, source: AddressSource): FoundAddress[] {
  return new AddressScan(bytes, source).addresses.map(({ url, kind }) => ({ url, kind }));
}

/** The encoding that a style sheet's byte order mark, header or `@charset` rule names. */
export function declaredSheetEncoding(bytes: Buffer, contentType?: string, chosen?: string): string | undefined {
  const label = /^@charset "([^"]*)";/.exec(bytes.toString("latin1", 0, 1024))?.[1];
  const own = label && `charset=${/^utf-16/i.test(label) ? "utf-8" : label}`;
  const mark = bytes.subarray(0, 3);
  return declaredEncoding(mark, contentType, chosen) ?? declaredEncoding(mark, own);
}

function encodingOf(bytes: Buffer, { format, contentType, encoding }: AddressSource): string {
  if (format === "html") return pageEncoding(bytes, contentType, encoding);
  return declaredSheetEncoding(bytes, contentType, encoding) ?? (isUtf8(bytes) ? "UTF-8" : detectedEncoding(bytes));
}

/** The addresses of a page or a style sheet, and where they are written. */
export class AddressScan {
  readonly text: MaskedText;
  readonly addresses: WrittenAddress[] = [];
  /** The tags that bear on how other tags' addresses are loaded. */
  readonly settings: ScannedTag[] = [];
  private readonly resolve: AddressResolver;

  constructor(
    bytes: Buffer,
    private readonly source: AddressSource,
  ) {
    const encoding = encodingOf(bytes, source);
    this.text = new MaskedText(bytes, encoding);
    this.resolve = addressResolver(source.format === "html" ? bytes : Buffer.alloc(0), { ...source, encoding });
    if (source.format === "html") this.readPage();
    else this.readValue(bytes.subarray(0, 3).equals(Buffer.from("\uFEFF")) ? 3 : 0, this.text.units.length, STYLES);
  }

  /** The decoded value of a tag's attribute. */
  valueIn(tag: ScannedTag, name: string): string | undefined {
    const found = tag.attributes.find((attribute) => attribute.name === name);
    return found && decodeHTMLAttribute(this.text.decoded(found.valueStart, found.valueEnd));
  }

  private readPage(): void {
    const reader = new TagReader(this.text.units);
    while (reader.next()) {
      const { name } = reader;
      if (!name || reader.closing) continue;
      if (reader.selfClosing && isXhtml(this.source.contentType)) reader.end = reader.contentStart;
      const attributes = reader
        .attributes()
        .map((place) => ({ name: this.text.masked(place.start, place.nameEnd).toLowerCase(), ...place }));
      this.readTag({ name, attributes });
      if (name === "style") this.readValue(reader.contentStart, reader.end, STYLES);
      if (name === "script") this.readValue(reader.contentStart, reader.end, SCRIPT);
    }
  }

  private readTag(tag: ScannedTag): void {
    if (/^(?:base|meta|audio|video)$/.test(tag.name)) this.settings.push(tag);
    const seen = new Set<string>();
    for (const { name, valueStart, valueEnd } of tag.attributes) {
      if (seen.has(name)) continue;
      seen.add(name);
      const role = roleOf(tag.name, name, (other) => this.valueIn(tag, other));
      if (role) this.readValue(valueStart, valueEnd, role, tag);
    }
  }

  private readValue(from: number, to: number, role: AttributeRole, tag?: ScannedTag): void {
    const { syntax } = role;
    const masked = this.text.masked(from, to);
    const { plain, offsets } = tag && masked.includes("&") ? withoutEntities(masked) : { plain: masked };
    for (const place of placesIn(plain, role)) {
      const start = from + (offsets?.[place.start] ?? place.start);
      const end = from + (offsets?.[place.end] ?? place.end);
      const written = this.text.decoded(start, end).replaceAll("\0", "\uFFFD");
      const value = unescaped(tag ? decodeHTMLAttribute(written) : written, syntax);
      const target = this.resolve(value);
      if (!target) continue;
      const url = withoutFragment(target);
      if (/^\s*#/.test(value) && (place.kind !== "anchor" || url === withoutFragment(this.source.url))) continue;
      const isAbsolute = /^\s*https?:\/\//i.test(value);
      const fragment = target.slice(url.length);
      this.addresses.push({ url, kind: place.kind, start, end, fragment, isAbsolute, syntax, tag });
    }
  }
}

/** A value with its entities decoded, and for each character, and for its end, the offset in what was written. */
function withoutEntities(written: string): { plain: string; offsets?: number[] } {
  const offsets: number[] = [];
  let at = 0;
  const plain = written.replace(ENTITY, (entity, start: number) => {
    const decoded = decodeHTMLAttribute(entity);
    if (decoded === entity) return entity;
    while (at < start) offsets.push(at++);
    for (let index = 0; index < decoded.length; index++) offsets.push(start);
    at += entity.length;
    return decoded;
  });
  while (at <= written.length) offsets.push(at++);
  return { plain, offsets };
}
