import { createReadStream, existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Encoding, TableCodec } from "../../formats/tables/codec.js";
import { UsageError } from "../../model/errors.js";
import { mixedRowsError } from "../credentials.js";
import type { PartNote } from "./blocks.js";
import type { Texts } from "./long-cells.js";

export const JOURNAL_FORMAT = 2;

/** A journal's first line: what the output is. */
export interface JournalHeader {
  format: number;
  encoding: Encoding;
  fixed: Record<string, unknown>;
}

/** A line for each block of the output, written before the block unless the block's place is reserved. */
export type JournalEntry = { size: number; crc: number; rows: number; meta?: unknown; texts?: Texts } & (
  | PartNote
  | { parts: PartNote[] }
);

export const notesIn = (line: JournalEntry): PartNote[] => ("parts" in line ? line.parts : [line]);

/** The last line, once the output has its foot. */
export interface JournalEnd {
  /** The size of the whole file. */
  closed: number;
  /** Whether the run came to the end of its inputs. Format 1 doesn't say, and counts as finished. */
  finished?: boolean;
}

/** The files that belong to an output. */
export function filesOf(
  output: string,
): Record<"folder" | "journal" | "lock" | "next" | "nextJournal" | "readyJournal" | "reserved", string> {
  const folder = join(dirname(output), ".backtrawl");
  const stem = join(folder, basename(output));
  return {
    folder,
    journal: `${stem}.journal`,
    lock: `${stem}.lock`,
    next: `${stem}.next`,
    nextJournal: `${stem}.next-journal`,
    readyJournal: `${stem}.ready-journal`,
    reserved: `${stem}.reserved`,
  };
}

/** The journal's lines up to the first that is torn, each with the offset at which it ends. */
export async function* journalLines(
  path: string,
): AsyncGenerator<{ line: JournalHeader | JournalEntry | JournalEnd; end: number }> {
  let rest: Buffer = Buffer.alloc(0);
  let end = 0;
  for await (const chunk of createReadStream(path)) {
    rest = Buffer.concat([rest, chunk]);
    for (let at = rest.indexOf(10); at >= 0; at = rest.indexOf(10)) {
      let line: JournalHeader | JournalEntry | JournalEnd;
      try {
        line = JSON.parse(rest.toString("utf8", 0, at));
      } catch {
        return;
      }
      end += at + 1;
      rest = rest.subarray(at + 1);
      yield { line, end };
    }
  }
}

/** Undefined if there is no journal, or not even its first line is whole. */
export async function journalHeader(path: string): Promise<JournalHeader | undefined> {
  if (!existsSync(path)) return undefined;
  for await (const { line } of journalLines(path)) return "format" in line ? line : undefined;
  return undefined;
}

/** Refuses to continue an output that another kind of run began. */
export function checkHeader(output: string, found: JournalHeader, wanted: JournalHeader): void {
  if (found.format > JOURNAL_FORMAT) {
    throw new UsageError(`${output} was begun by a newer backtrawl (format ${found.format}). Upgrade to resume it.`);
  }
  const [had, has] = [found, wanted].map(({ fixed }) => fixed.signedIn === true);
  if (had !== has && found.fixed.job === wanted.fixed.job) {
    throw mixedRowsError(output, had === true, "start over with --force");
  }
  const traits = ({ encoding: { columns, format, gzip, exact }, fixed }: JournalHeader): Record<string, unknown> => ({
    job: fixed.job,
    columns: columns.map(({ name }) => name).join(", "),
    format: gzip ? `${format}.gz` : format,
    exact,
    ...fixed,
    // Only these formats store a column's type.
    types: /^(jsonl|parquet)$/.test(format) ? columns.map(({ type = "text" }) => type).join(", ") : undefined,
  });
  const [before, now] = [traits(found), traits(JSON.parse(JSON.stringify(wanted)))];
  const shown = (value: unknown): string => JSON.stringify(value) ?? "nothing";
  const differing = Object.keys({ ...before, ...now }).find((name) => shown(before[name]) !== shown(now[name]));
  if (differing) {
    throw new UsageError(
      `${output} can't be resumed: for ${differing} it has ${shown(before[differing])}, and this run ` +
        `${shown(now[differing])}. Run it as before, choose another output, or start over with --force.`,
    );
  }
}

export interface OutputPaths {
  output: string;
  journal: string;
}

export interface Output {
  paths: OutputPaths;
  header: JournalHeader;
  codec: TableCodec;
}
