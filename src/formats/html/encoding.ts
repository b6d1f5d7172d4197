import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { UsageError } from "../../model/errors.js";
import { allBut, TagReader } from "./links/tags.js";

type Sniffer = (bytes: Uint8Array, options: { defaultEncoding: string }) => string;

// Each takes 10 ms or more to load, and a page whose links are ASCII needs none.
const require = createRequire(import.meta.url);
const codecs = lazy<typeof import("@exodus/bytes/encoding.js")>("@exodus/bytes/encoding.js");
const urlCodecs = lazy<typeof import("@exodus/bytes/whatwg.js")>("@exodus/bytes/whatwg.js");
const sniffer = lazy<Sniffer>("html-encoding-sniffer");
const detector = lazy<typeof import("chardet")>("chardet");

function lazy<Module>(name: string): () => Module {
  let module: Module | undefined;
  return () => (module ??= require(name) as Module);
}

const ESCAPE = 0x1b;
const SAMPLE_BYTES = 4096;
const ALL_BUT_META = allBut(["meta"]);

/** The Encoding standard's name for a label: `windows-1252` for `latin1`. */
export function encodingNamed(label: string): string {
  const name = nameOf(label);
  if (!name || name === "replacement") {
    throw new UsageError(`"${label}" is not an encoding. Name one such as utf-8, windows-1252 or shift_jis.`);
  }
  return name;
}

/**
 * A page's encoding as a browser settles it: by its byte order mark, the user's choice, the header, its own
 * declaration, and last by detection.
 */
export function pageEncoding(bytes: Uint8Array, contentType: string | undefined, chosen?: string): string {
  const page = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return (
    nameOf(codecs().getBOMEncoding(page)) ??
    (chosen ? encodingNamed(chosen) : nameOf(/charset\s*=\s*["']?\s*([^\s"';,]+)/i.exec(contentType ?? "")?.[1])) ??
    (/^\s*[^\s;,]*xml\b/i.test(contentType ?? "") ? inXml(page) : undefined) ??
    inMeta(page) ??
    inXml(page) ??
    detected(page)
  );
}

export function decodePage(bytes: Uint8Array, contentType: string | undefined, encoding?: string): string {
  return codecs().legacyHookDecode(bytes, pageEncoding(bytes, contentType, encoding));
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

/** A URL's query as a browser sends it from a page in this encoding. */
export function percentEncodeQuery(query: string, encoding: string): string {
  const sent = /^(?:UTF-16|replacement)/.test(encoding) ? "UTF-8" : encoding;
  // Loading the codecs is what gives the URL encoder its multi-byte tables.
  codecs();
  return urlCodecs().percentEncodeAfterEncoding(sent, query, ` "#'<>`);
}

/** A quick test that is false only if ASCII bytes are ASCII text in this page, unlike in UTF-16 and ISO-2022-JP. */
export function mayHideAscii(bytes: Buffer, contentType: string | undefined, chosen?: string): boolean {
  const [first = 0, second = 0] = bytes;
  const startsWide = first >= 0xfe || first === 0 || second === 0;
  return startsWide || /utf-16|ucs-2|unicode|2022/i.test(chosen ?? contentType ?? "") || bytes.includes(ESCAPE);
}

function nameOf(label: string | null | undefined): string | undefined {
  return (label && codecs().labelToName(label)) || undefined;
}

/** The sniffer reads 1,024 bytes, but a browser also heeds a later `meta`, so it is shown each in turn. */
function inMeta(page: Buffer): string | undefined {
  const tags = new TagReader(page);
  for (tags.skip(ALL_BUT_META); tags.next(); tags.skip(ALL_BUT_META)) {
    if (tags.name !== "meta" || tags.closing) continue;
    const tag = tags.html.slice(tags.start, tags.end);
    if (!/charset/i.test(tag)) continue;
    const declared = sniff(page.subarray(tags.start, tags.end));
    if (declared) return declared;
  }
  return undefined;
}

function sniff(markup: Buffer): string | undefined {
  try {
    return sniffer()(markup, { defaultEncoding: "" }) || undefined;
  } catch (error) {
    // It reads past the end of a `content` that stops at "charset=", which declares nothing.
    if (error instanceof TypeError) return undefined;
    throw error;
  }
}

function inXml(page: Buffer): string | undefined {
  const start = page.toString("latin1", 0, 1024);
  if (start.startsWith("<\0?\0x\0")) return "UTF-16LE";
  if (start.startsWith("\0<\0?\0x")) return "UTF-16BE";
  const name = nameOf(/^<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)/.exec(start)?.[1]);
  // A declaration that could be read as ASCII isn't in UTF-16, whatever it says.
  return name?.startsWith("UTF-16") ? "UTF-8" : name;
}

function detected(page: Buffer): string {
  if (!isAscii(page) && isUtf8(page)) return "UTF-8";
  return nameOf(detector().detect(sampleOf(page))) ?? "windows-1252";
}

function sampleOf(page: Buffer): Buffer {
  let sample = "";
  for (const [run] of page.toString("latin1").matchAll(/[^<>]+/g)) {
    if (/[\x1b\x80-\xff]/.test(run)) sample += `${run} `;
    if (sample.length > SAMPLE_BYTES) break;
  }
  return Buffer.from(sample, "latin1");
}
