import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../../model/errors.js";
import type { Flaw } from "../../model/flaws.js";
import { codecs, detectedEncoding } from "../text.js";

// A page whose links are ASCII needs neither.
const require = createRequire(import.meta.url);
const sniffing = (): typeof import("encoding-sniffer/sniffer") => require("encoding-sniffer/sniffer");
const urlCodecs = (): typeof import("@exodus/bytes/whatwg.js") => require("@exodus/bytes/whatwg.js");

const ESCAPE = 0x1b;
const BOM_START = 0xef;
/** HTML ignores the end tags of its empty elements, but takes `</br>` for another break. */
const SELF_CLOSED = /<(?!br[\s/])([a-z][\w:-]*)(\s[^<>]*)?\/>/gi;

/** The Encoding standard's name for a label: `windows-1252` for `latin1`. */
export function encodingNamed(label: string): string {
  const name = codecs().labelToName(label);
  if (!name || name === "replacement") {
    throw new UsageError(`"${label}" is not an encoding. Name one such as utf-8, windows-1252 or shift_jis.`);
  }
  return name;
}

/**
 * A page's encoding as a browser settles it: by its byte order mark, the user's choice, the header, its own
 * declaration however late that comes, and last by detection.
 */
export function pageEncoding(bytes: Uint8Array, contentType: string | undefined, chosen?: string): string {
  return (
    declaredEncoding(bytes, contentType, chosen) ??
    detectedEncoding(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))
  );
}

const labelIn = (contentType = ""): string | undefined => /charset\s*=\s*["']?\s*([^\s"';,]+)/i.exec(contentType)?.[1];

/** The usual case, which needs no sniffer: the header says UTF-8, and the page's first bytes can't say otherwise. */
function isSurelyUtf8(bytes: Uint8Array, contentType: string | undefined, chosen: string | undefined): boolean {
  return (chosen ?? labelIn(contentType))?.toLowerCase() === "utf-8" && !startsWide(bytes);
}

const startsWide = (bytes: Uint8Array): boolean => (bytes[0] ?? 0) >= 0xfe || !bytes[0] || !bytes[1];

/** What `pageEncoding` gives, unless that is only a guess. */
export function declaredEncoding(bytes: Uint8Array, contentType?: string, chosen?: string): string | undefined {
  if (isSurelyUtf8(bytes, contentType, chosen)) return "UTF-8";
  const { ResultType, Sniffer } = sniffing();
  const sniffer = new Sniffer({
    userEncoding: chosen,
    transportLayerEncodingLabel: labelIn(contentType),
    // Its own count runs ahead by a byte for each piece, and would stop it short of the page's length.
    maxBytes: Infinity,
  });
  // Only a byte order mark overrules the user or the header, so the first bytes are tried alone.
  for (let at = 0, end = 4; at === 0 || at < bytes.length; at = end, end += 1024 - (end % 1024)) {
    sniffer.write(bytes.subarray(at, end));
    if (sniffer.resultType !== ResultType.DEFAULT) return sniffer.encoding;
  }
  return undefined;
}

export const isXhtml = (contentType: string | undefined): boolean => /xhtml\+xml/i.test(contentType ?? "");

/** The page as text for an HTML parser, to which XHTML's `<script/>` would hide all that follows. */
export function decodePage(bytes: Uint8Array, contentType: string | undefined, encoding?: string): string {
  const text = codecs().legacyHookDecode(bytes, pageEncoding(bytes, contentType, encoding));
  return isXhtml(contentType) ? text.replace(SELF_CLOSED, "<$1$2></$1>") : text;
}

/** What `decodePage` gives, in UTF-8. Most pages are that already. */
export function utf8Page(bytes: Buffer, contentType: string | undefined, chosen?: string): Buffer {
  const encoding = pageEncoding(bytes, contentType, chosen);
  const isReady = encoding === "UTF-8" && bytes[0] !== BOM_START && !isXhtml(contentType) && isUtf8(bytes);
  return isReady ? bytes : Buffer.from(decodePage(bytes, contentType, encoding));
}

/** How a page spells U+FFFD itself, and U+FFFC, where its encoding can. Each character stands for a byte. */
const OWN_REPLACEMENT: Record<string, [string, string]> = {
  "UTF-8": ["\xef\xbf\xbd", "\xef\xbf\xbc"],
  "UTF-16LE": ["\xfd\xff", "\xfc\xff"],
  "UTF-16BE": ["\xff\xfd", "\xff\xfc"],
  gb18030: ["\x84\x31\xa4\x37", "\x84\x31\xa4\x36"],
  GBK: ["\x84\x31\xa4\x37", "\x84\x31\xa4\x36"],
};

/**
 * The flaw of a page whose values hold bytes that can't be decoded. Those become U+FFFD, which a page may also hold
 * itself, so the values are read again with a letter in place of each such byte. Call it only once U+FFFD has turned up.
 */
export async function undecodableFlaw(
  bytes: Buffer,
  { contentType, encoding: chosen }: { contentType: string | undefined; encoding?: string },
  valuesOf: (page: string) => unknown,
): Promise<Flaw | undefined> {
  const encoding = pageEncoding(bytes, contentType, chosen);
  const own = OWN_REPLACEMENT[encoding];
  const page = decodePage(bytes, contentType, encoding);
  const withoutOwn = own
    ? decodePage(Buffer.from(bytes.toString("latin1").replaceAll(...own), "latin1"), contentType, encoding)
    : page;
  if (!withoutOwn.includes("\uFFFD")) return undefined;
  const marked = page.replace(/\uFFFD/g, (sign, at: number) => (withoutOwn[at] === sign ? "ø" : sign));
  if (isDeepStrictEqual(await valuesOf(page), await valuesOf(marked))) return undefined;
  const remedy = "If the page is in another encoding, name it with --encoding.";
  return { kind: "undecodable", message: `A value holds bytes that are not ${encoding} text. ${remedy}` };
}

/** Decodes bytes from the middle of a page, such as an attribute's value. */
export function decodePart(part: Buffer, encoding: string): string {
  if (encoding === "UTF-8" || encoding === "replacement") return part.toString();
  // Between spaces, its start isn't taken for a byte order mark, nor its end for the page's.
  const space = Buffer.of(0x20);
  return codecs()
    .legacyHookDecode(Buffer.concat([space, part, space]), encoding)
    .slice(1, -1);
}

/** A URL's query as a browser sends it from a page in this encoding. UTF-8 is left for the URL parser to encode. */
export function percentEncodeQuery(query: string, encoding: string): string {
  if (/^(?:UTF-|replacement)/.test(encoding)) return query;
  // Loading the codecs is what gives the URL encoder its multi-byte tables.
  codecs();
  return urlCodecs().percentEncodeAfterEncoding(encoding, query, ` "#'<>`);
}

/** A quick test that is false only if ASCII bytes are ASCII text in this page, unlike in UTF-16 and ISO-2022-JP. */
export function mayHideAscii(bytes: Buffer, contentType: string | undefined, chosen?: string): boolean {
  if (isSurelyUtf8(bytes, contentType, chosen)) return false;
  return startsWide(bytes) || /utf-16|ucs-2|unicode|2022/i.test(chosen ?? contentType ?? "") || bytes.includes(ESCAPE);
}
