import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { mediaType } from "../../model/capture.js";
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
const HEAD_BYTES = 4096;
const SAMPLE_BYTES = 4096;
/** On fewer bytes than this that aren't ASCII, the detector's answer is chance. */
const LEAST_EVIDENCE = 6;
/** The detector's confidence in an encoding that the bytes do no more than fit. */
const MERELY_POSSIBLE = 10;
// biome-ignore lint/suspicious/noControlCharactersInRegex: escapes are all that sets ISO-2022-JP apart from ASCII
const EVIDENCE = /[\x1b\x80-\xff]/g;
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
    (mediaType(contentType).endsWith("xml") ? inXml(page) : undefined) ??
    inMeta(page.subarray(0, HEAD_BYTES)) ??
    inMeta(page) ??
    inPrescan(page) ??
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
    if (!/charset\s*=[\s"']*\w/i.test(tag)) continue;
    const declared = sniff(page.subarray(tags.start, tags.end));
    if (declared) return declared;
  }
  return undefined;
}

/** A browser's first look also sees a `meta` that the tokenizer doesn't, such as one after an unclosed `title`. */
function inPrescan(page: Buffer): string | undefined {
  // Whole tags only: cut off, `iso-8859-15` would read as `iso-8859-1`.
  return sniff(page.subarray(0, page.lastIndexOf(">", 1023) + 1));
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
  // Crawlers cut long pages anywhere, also inside a character, so the last few bytes may fail.
  const isUtf8Text = (bytes: Buffer): boolean => !isAscii(bytes) && isUtf8(bytes);
  if ([0, 1, 2, 3].some((cut) => isUtf8Text(page.subarray(0, page.length - cut)))) return "UTF-8";
  const sample = sampleOf(page);
  const guesses = sample ? detector().analyse(sample) : [];
  const names = guesses.filter(({ confidence }) => confidence > MERELY_POSSIBLE).map(({ name }) => nameOf(name));
  return names.find((name) => name && name !== "replacement") ?? "windows-1252";
}

/** The stretches of text that aren't ASCII. Given whole pages, the detector is slow and takes markup for English. */
function sampleOf(page: Buffer): Buffer | undefined {
  const html = page.toString("latin1");
  let sample = "";
  for (let end = 0; sample.length < SAMPLE_BYTES; ) {
    const found = html.slice(end).search(EVIDENCE);
    if (found < 0) break;
    const at = end + found;
    const before = html
      .slice(Math.max(end, at - 100), at)
      .split(/[<>"]/)
      .at(-1);
    const [after = ""] = html.slice(at, at + SAMPLE_BYTES).split(/[<>"]/, 1);
    sample += `${before}${after} `;
    end = at + after.length;
  }
  if ((sample.match(EVIDENCE)?.length ?? 0) < LEAST_EVIDENCE && !sample.includes("\x1b")) return undefined;
  // It won't name a multi-byte encoding on ten characters or fewer, however typical they are.
  return Buffer.from(sample.repeat(Math.ceil(256 / sample.length)), "latin1");
}
