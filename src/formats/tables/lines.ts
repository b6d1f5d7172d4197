import { LimitError, messageOf } from "../../model/errors.js";
import type { SavedText } from "../text.js";
import { lineError, ROW_LIMIT } from "./table.js";

/** Lines keep their ends (LF, CRLF or CR), which belong to the text inside a quoted cell. */
export function splitLines(text: string): string[] {
  return text.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
}

/** The whole lines of each piece, as soon as the piece arrives. */
export async function* readLines(
  pieces: AsyncIterable<Uint8Array>,
  decoder: SavedText,
  name: string,
): AsyncGenerator<string[]> {
  let count = 0;
  let unfinished = "";
  let heldReturn = "";
  const decode = (piece: Uint8Array, last: boolean): string => {
    try {
      return heldReturn + decoder.decode(piece, last);
    } catch (error) {
      throw lineError(name, count + 1, `here or further down, ${messageOf(error).replace(/^The/, "the")}`);
    }
  };
  for await (const piece of pieces) {
    const text = decode(piece, false);
    // An LF may follow in the next piece.
    heldReturn = text.endsWith("\r") ? "\r" : "";
    const lines = splitLines(heldReturn ? text.slice(0, -1) : text);
    const rest = /[\r\n]/.test(lines.at(-1)?.at(-1) ?? "\n") ? "" : lines.pop();
    if (lines.length > 0) {
      lines[0] = unfinished + lines[0];
      unfinished = "";
      count += lines.length;
      yield lines;
    }
    unfinished += rest;
    if (unfinished.length > ROW_LIMIT) throw rowTooLong(name, count + 1);
  }
  yield splitLines(unfinished + decode(new Uint8Array(), true));
}

export function rowTooLong(name: string, line: number): LimitError {
  return new LimitError(
    `${name}, line ${line}: the row is over the limit of ${ROW_LIMIT / 2 ** 20} MB. ` +
      "Look for a quote that is never closed, or use JSONL or Parquet with smaller rows.",
  );
}
