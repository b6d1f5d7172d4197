import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { UsageError } from "../model/errors.js";

// Both hold large tables that ASCII never needs.
const require = createRequire(import.meta.url);
const detector = (): typeof import("jschardet") => require("jschardet");
let loaded: typeof import("@exodus/bytes/encoding.js") | undefined;
export const codecs = (): NonNullable<typeof loaded> => (loaded ??= require("@exodus/bytes/encoding.js"));

/** The encodings that text on the web and from spreadsheets comes in, from the detector's names to the standard's. */
const LIKELY: Record<string, string> = {
  ...Object.fromEntries(
    ["UTF-8", "KOI8-R", "EUC-JP", "ISO-2022-JP", "gb18030", "Big5", "ISO-8859-2"]
      .concat([0, 1, 2, 3, 4, 5, 6].map((page) => `windows-125${page}`))
      .map((name) => [name.toLowerCase(), name]),
  ),
  "utf-16-le": "UTF-16LE",
  "utf-16-be": "UTF-16BE",
  cp932: "Shift_JIS",
  cp949: "EUC-KR",
};
/** Below this the detector's answer is chance, and Western text is the better bet. */
const SURE_ENOUGH = 0.15;

/** The encoding of text that declares none. The detector goes by language, so it sees the words, not markup or URLs. */
export function detectedEncoding(bytes: Buffer): string {
  if (!bytes.includes(0) && !isAscii(bytes) && isUtf8(bytes)) return "UTF-8";
  const pieces = bytes.toString("latin1", 0, 1024 * 1024).split(/[<>",;\t\n]/);
  const words = pieces.filter((piece) => /[^ -~\r]/.test(piece)).join(" ");
  const sample = bytes.includes(0) ? bytes : Buffer.from(words.slice(0, 16_384), "latin1");
  const found = words ? detector().detect(sample, { detectEncodings: Object.keys(LIKELY) }) : undefined;
  return (found && found.confidence >= SURE_ENOUGH && LIKELY[String(found.encoding).toLowerCase()]) || "windows-1252";
}

/** The text of a small file as an editor saved it. */
export function decodeText(bytes: Uint8Array): string {
  return new SavedText().decode(bytes, true);
}

/** Decodes a file piece by piece. ASCII says nothing of the encoding, so the choice waits for a line that does. */
export class SavedText {
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  #held: Uint8Array = new Uint8Array();

  /** Whether the bytes so far are UTF-8. */
  get isUtf8(): boolean {
    return (this.#decoder?.encoding ?? "utf-8") === "utf-8";
  }

  decode(piece: Uint8Array, last: boolean): string {
    const bytes = Buffer.concat([this.#held, piece]);
    this.#held = new Uint8Array();
    if (!this.#decoder) {
      // A piece may end inside a character, so only whole lines are judged.
      const lines = last ? bytes : bytes.subarray(0, Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r")) + 1);
      if (isAscii(lines) && !lines.includes(0)) {
        const ascii = isAscii(bytes) && !bytes.includes(0) && bytes.length > 1 ? bytes : lines;
        this.#held = bytes.subarray(ascii.length);
        return ascii.toString("latin1");
      }
      const { TextDecoder, getBOMEncoding } = codecs();
      this.#decoder = new TextDecoder(getBOMEncoding(bytes) ?? detectedEncoding(lines), { fatal: true });
    }
    try {
      return this.#decoder.decode(bytes, { stream: !last });
    } catch (cause) {
      const encoding = this.#decoder.encoding.toUpperCase();
      throw new UsageError(`The text is partly ${encoding} and partly something else. Save it as UTF-8.`, { cause });
    }
  }
}
