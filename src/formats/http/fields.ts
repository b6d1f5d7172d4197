import { isUtf8 } from "node:buffer";

/** The most that a WARC header, an ARC header line or an HTTP head may hold. */
export const MAX_HEADER_BYTES = 256 * 1024;

/** With this as their prototype, fields inherit no `constructor`, yet stay quicker than those with none. */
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
    if (bytes[at + 1] === 13 && bytes[at + 2] === 10) return at + 3;
  }
  return -1;
}

/** Headers are UTF-8 where they can be, and else Latin-1, which loses no byte. */
export function headerText(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString("utf8", start, end);
  return text.includes("\ufffd") && !isUtf8(bytes.subarray(start, end)) ? bytes.toString("latin1", start, end) : text;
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

/** One line of a header. What would end the line or the name is percent-encoded, so no text can add a field. */
export function fieldLine(name: string, value: string): string {
  const escaped = (character: string): string =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&");
  return `${name.replace(/[^!-9;-~]/gu, escaped)}: ${value.replace(/[\0\r\n]/g, escaped)}\r\n`;
}
