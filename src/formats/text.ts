import { isAscii } from "node:buffer";
import { createRequire } from "node:module";
import { UsageError } from "../model/errors.js";

// Both libraries hold large tables that UTF-8 and ASCII files never need.
const require = createRequire(import.meta.url);
const chardet = (): typeof import("chardet") => require("chardet");
const legacy = (): typeof import("@exodus/bytes/encoding.js") => require("@exodus/bytes/encoding.js");

const SAMPLE_BYTES = 64 * 1024;

/** The text of a small file as an editor saved it: UTF-8, UTF-16 or a legacy encoding. */
export function decodeText(bytes: Uint8Array): string {
  return new SavedText().decode(bytes, true);
}

/** Decodes a file piece by piece. ASCII says nothing of the encoding, so the choice waits for the first other byte. */
export class SavedText {
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  #held: Uint8Array = new Uint8Array();
  #started = false;

  /** Whether the bytes so far are UTF-8. */
  get isUtf8(): boolean {
    return (this.#decoder?.encoding ?? "utf-8") === "utf-8";
  }

  decode(piece: Uint8Array, last: boolean): string {
    if (this.#decoder) return this.#strictly(this.#decoder, piece, last);
    const bytes = Buffer.concat([this.#held, piece]);
    const wide = this.#started ? undefined : utf16Of(bytes);
    const ascii = !wide && isAscii(bytes);
    const endsLine = bytes.at(-1) === 0x0a || bytes.at(-1) === 0x0d;
    const tooShort = !this.#started && bytes.length < 4;
    const wait = !last && !wide && (tooShort || (!ascii && !endsLine && bytes.length < SAMPLE_BYTES));
    this.#held = wait ? bytes : new Uint8Array();
    if (wait) return "";
    this.#started = true;
    if (ascii) return bytes.toString("latin1");
    this.#decoder = wide ? new TextDecoder(wide, { fatal: true }) : decoderFor(bytes, last);
    return this.#strictly(this.#decoder, bytes, last);
  }

  #strictly(decoder: InstanceType<typeof TextDecoder>, bytes: Uint8Array, last: boolean): string {
    try {
      return decoder.decode(bytes, { stream: !last });
    } catch (cause) {
      const encoding = decoder.encoding.toUpperCase();
      throw new UsageError(`The text is partly ${encoding} and partly something else. Save it as UTF-8.`, { cause });
    }
  }
}

/** Without a byte-order mark, UTF-16 shows in the zero half of each ASCII character. */
function utf16Of(bytes: Buffer): string | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  const start = bytes.subarray(0, 1024);
  const zeros = (half: number): number => start.filter((byte, index) => byte === 0 && index % 2 === half).length;
  if (Math.abs(zeros(1) - zeros(0)) <= start.length / 8) return undefined;
  return zeros(1) > zeros(0) ? "utf-16le" : "utf-16be";
}

function decoderFor(bytes: Buffer, last: boolean): InstanceType<typeof TextDecoder> {
  // Only lines with other characters than ASCII say anything. A few bad ones among UTF-8 are damage, not a code page.
  const lines = bytes
    .toString("latin1")
    .split(/(?<=[\r\n])/)
    .filter((line) => /[\x80-\xff]/.test(line))
    .map((line) => Buffer.from(line, "latin1"));
  const valid = lines.filter((line, index) => {
    const cut = !last && index === lines.length - 1 && bytes.subarray(-line.length).equals(line);
    return !new TextDecoder().decode(line, { stream: cut }).includes("\ufffd") || line.includes("\ufffd");
  });
  if (valid.length * 2 >= lines.length) return new TextDecoder("utf-8", { fatal: true });
  const { TextDecoder: LegacyDecoder, normalizeEncoding } = legacy();
  // The detector goes by language, and a table's URLs would outweigh its few words.
  const cells = Buffer.concat(lines)
    .toString("latin1", 0, SAMPLE_BYTES)
    .split(/[\t\r\n,;"]/);
  const guess = chardet()
    .analyse(Buffer.from(cells.filter((cell) => /[\x80-\xff]/.test(cell)).join(" "), "latin1"))
    .find(({ name, confidence }) => confidence > 20 && !name.startsWith("UTF") && normalizeEncoding(name));
  return new LegacyDecoder(guess?.name ?? "windows-1252", { fatal: true });
}
