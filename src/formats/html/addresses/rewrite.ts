import { isAscii } from "node:buffer";
import { declaredEncoding, isXhtml } from "../encoding.js";
import { TagReader } from "../links/tags.js";
import { AddressScan, type AddressSource, declaredSheetEncoding, type FoundAddress, type ScannedTag } from "./find.js";
import type { MaskedText, TextEdit } from "./masked-text.js";
import { spelled } from "./values.js";

/**
 * Gives the URL to write in an address's place, relative or not and without a fragment, or undefined to leave it on the
 * web. It is a URL, not a file's name: a `%`, `?` or `#` in a name must be percent-encoded.
 */
type Relocate = (address: FoundAddress) => string | undefined;

/** With these a browser refuses a file from the disk, or one that was rewritten. */
const CHECKS = ["integrity", "crossorigin"];

/**
 * A page or a style sheet that works from the disk. Its addresses are those that `relocate` gives, with their fragments,
 * and the rest are made absolute. Every other byte stays, but for what would keep the copy from working:
 * - `href` is taken off `base`, and `integrity` and `crossorigin` off tags with a new address;
 * - a `meta` that sets a content security policy loses its `http-equiv`;
 * - an encoding that only the HTTP header declared is declared in the file.
 */
export function rewriteAddresses(bytes: Buffer, source: AddressSource, relocate: Relocate): Buffer {
  const scan = new AddressScan(bytes, source);
  const edits = declaration(bytes, scan.text, source);
  const moved = new Set<ScannedTag | undefined>();
  for (const { url, kind, start, end, fragment, isAbsolute, syntax, tag } of scan.addresses) {
    const local = relocate({ url, kind });
    if (local === undefined && isAbsolute) continue;
    if (local !== undefined) moved.add(tag);
    const address = spelled((local ?? url) + fragment, syntax);
    edits.push({ start, end, ascii: tag ? address.replaceAll("&", "&amp;").replaceAll("'", "&#39;") : address });
  }

  const remove = (tag: ScannedTag | undefined, names: string[]): void => {
    for (const { name, start, end } of tag?.attributes ?? []) {
      if (names.includes(name)) edits.push({ start, end, ascii: "" });
    }
  };
  for (const tag of moved) remove(tag, CHECKS);
  for (const tag of scan.settings) {
    if (tag.name === "base") remove(tag, ["href"]);
    else if (moved.size === 0) continue;
    else if (/^\s*content-security-policy\s*$/i.test(scan.valueIn(tag, "http-equiv") ?? ""))
      remove(tag, ["http-equiv"]);
    // That of a player holds for its sources and tracks.
    else if (!moved.has(tag)) remove(tag, CHECKS);
  }
  return scan.text.edited(edits);
}

/** What makes the file name its encoding itself, where that was left to the header. The first declaration wins. */
function declaration(bytes: Buffer, { encoding, units }: MaskedText, source: AddressSource): TextEdit[] {
  const declared = source.format === "css" ? declaredSheetEncoding : declaredEncoding;
  const own = declared(bytes);
  if (own === encoding || !declared(bytes, source.contentType, source.encoding)) return [];
  const at = (start: number, ascii: string): TextEdit[] => [{ start, end: start, ascii }];
  if (encoding.startsWith("UTF-16")) return at(0, "\uFEFF");
  if (isAscii(units)) return [];
  if (source.format === "css") return at(0, `@charset "${encoding}";`);
  // XML is UTF-8 unless it says otherwise, and it takes no `meta` for that.
  if (/svg/i.test(source.contentType ?? "")) {
    const saysNothing = !units.subarray(0, 5).equals(Buffer.from("<?xml"));
    return saysNothing && encoding !== "UTF-8" ? at(0, `<?xml version="1.0" encoding="${encoding}"?>`) : [];
  }
  return at(startOfHead(units), `<meta charset="${encoding}"${isXhtml(source.contentType) ? "/" : ""}>`);
}

/** Past the doctype, which counts only if it comes first, and past the `html` and `head` tags if they follow. */
function startOfHead(units: Buffer): number {
  const reader = new TagReader(units);
  let start = 0;
  while (reader.next() && /^(?:html|head|)$/.test(reader.name) && !reader.closing) {
    if (!reader.page.holds(reader.start, "<!--")) start = reader.end;
    if (reader.name === "head") break;
  }
  return start;
}
