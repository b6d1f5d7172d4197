import { isUtf8 } from "node:buffer";
import type { HeaderFields } from "../../model/capture.js";
import { withBytesEscaped } from "../../model/urls.js";

/** The most that a WARC header, an ARC header line or an HTTP head may hold. */
export const MAX_HEADER_BYTES = 256 * 1024;

/** A prototype with no properties such as `constructor`. Objects with no prototype at all are slower. */
const NO_FIELDS: object = Object.create(null);
const lowerNames = new Map<string, string>();

function lowerName(name: string): string {
  let lower = lowerNames.get(name);
  if (lower === undefined) {
    lower = name.trim().toLowerCase();
    // The copy keeps the map from holding on to the whole header that the name was cut from.
    if (lowerNames.size < 2000 && name.length < 64) lowerNames.set(Buffer.from(name).toString(), lower);
  }
  return lower;
}

/** The index after the first empty line from `start` on, or -1 if there is none within the limit. */
export function headerEnd(bytes: Buffer, start = 0): number {
  const limit = Math.min(bytes.length, start + MAX_HEADER_BYTES);
  for (let at = start; at < limit; at++) {
    if (bytes[at] !== 10) continue;
    if (bytes[at + 1] === 10) return at + 2;
    if (bytes[at + 1] !== 13) continue;
    if (bytes[at + 2] === 10) return at + 3;
    if (bytes[at + 2] === 13 && bytes[at + 3] === 10) return at + 4;
  }
  return -1;
}

/** A field that holds a URL, or an ARC line: what stands before the URL's path, and the rest. */
const URL_LINE = /^((?:location|warc-(?:refers-to-)?target-uri):[ \t<]*|(?=\w+:\/\/))((?:\w+:)?\/\/[^/? \n]*)?(.*)/gim;

/** Headers are UTF-8 where they can be, and else Latin-1, which loses no byte. A URL's bytes then become escapes. */
export function headerText(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString("utf8", start, end);
  if (!text.includes("\ufffd") || isUtf8(bytes.subarray(start, end))) return text;
  return bytes
    .toString("latin1", start, end)
    .replace(URL_LINE, (_, name, origin = "", rest) => name + origin + withBytesEscaped(rest));
}

/** The fields below a header's first line. Lines may end in LF alone and be folded; those with no name are ignored. */
export function parseFields(text: string): Record<string, string | undefined> {
  const fields: Record<string, string | undefined> = Object.create(NO_FIELDS);
  let name = "";
  let colon = 0;
  for (let start = text.indexOf("\n") + 1, end = 0; start > 0; start = end + 1) {
    end = text.indexOf("\n", start);
    if (end < 0) break;
    const first = text.charCodeAt(start);
    if (first === 32 || first === 9) {
      if (name) fields[name] += `${fields[name] ? " " : ""}${text.slice(start, end).trim()}`;
      continue;
    }
    if (colon >= 0 && colon < start) colon = text.indexOf(":", start);
    if (colon <= start || colon > end) continue;
    name = lowerName(text.slice(start, colon));
    const value = text.slice(colon + 1, end).trim();
    const earlier = fields[name];
    fields[name] = earlier === undefined ? value : `${earlier}${name === "set-cookie" ? "\n" : ", "}${value}`;
  }
  return fields;
}

interface ParsedHead {
  status: number;
  headers: HeaderFields;
  /** Where the body begins. */
  length: number;
}

const STATUS_LINE = /^HTTP(?:\/[\d.]*)?[ \t]+(\d{3})(?!\d)/i;

/** The index of `HTTP`, which some servers send after a stray line end, or -1. */
function statusLineAt(block: Buffer, from: number): number {
  let at = from;
  while (at < from + 8 && (block[at] === 13 || block[at] === 10 || block[at] === 32)) at++;
  const word = at + 5 <= block.length && (block.readUInt32BE(at) | 0x20202020) === 0x68747470;
  return word && (block[at + 4] === 47 || block[at + 4] === 32) ? at : -1;
}

/**
 * The head of the final response in a stored block, past any `100 Continue`. Undefined if the block opens with none.
 * `block` is all of the block, or more than `MAX_HEADER_BYTES` of it.
 */
export function parseResponseHead(block: Buffer): ParsedHead | "unreadable" | "too large" | undefined {
  let head: ParsedHead | undefined;
  for (let start = statusLineAt(block, 0); start >= 0; start = statusLineAt(block, head.length)) {
    const end = headerEnd(block, start);
    // Some crawlers leave the empty line out where no body follows.
    const length = end < 0 ? block.length : end;
    if (length > MAX_HEADER_BYTES) return "too large";
    const text = headerText(block, start, length);
    const status = STATUS_LINE.exec(text)?.[1];
    if (!status || (end < 0 && text.includes("\n<"))) return "unreadable";
    head = { status: Number(status), headers: parseFields(end < 0 ? `${text}\n` : text), length };
    if (head.status >= 200 || head.status === 101) break;
  }
  return head;
}

/** One line of a header. What would end the line or the name is percent-encoded, so no text can add a field. */
export function fieldLine(name: string, value: string): string {
  const escaped = (character: string): string =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&");
  return `${name.replace(/[^!-9;-~]/gu, escaped)}: ${value.replace(/[\0\r\n]/g, escaped)}\r\n`;
}
