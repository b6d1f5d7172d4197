import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, UsageError } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";

const FORMAT = 1;

/** A file with a note on each line of what is done, so that a run can go on where an earlier one stopped. */
export interface NoteLog<Note> {
  earlier: Note[];
  add(note: Note): void;
  clear(): void;
}

function linesOf(path: string): { format: number; note: unknown }[] {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
  return text.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      // A kill cut the line short, so what it noted is done again.
      return [];
    }
  });
}

export function openNoteLog<Note>(path: string): NoteLog<Note> {
  const lines = linesOf(path);
  if (lines.some(({ format }) => format > FORMAT)) {
    throw new UsageError(`${path} was written by a newer backtrawl. Upgrade backtrawl.`);
  }
  return {
    earlier: lines.map(({ note }) => note as Note),
    add: (note) =>
      storing(path, () => {
        mkdirSync(dirname(path), { recursive: true });
        appendFileSync(path, `\n${JSON.stringify({ format: FORMAT, note })}`, { flush: true });
      }),
    clear: () => rmSync(path, { force: true }),
  };
}
