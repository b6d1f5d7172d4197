// Flags that several commands share, each described once. Defaults belong to the jobs, and are only named here.
import { dirname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { OutputOptions, ReadOptions } from "../run/options.js";

export interface OutputFlags extends OutputOptions {
  output?: string;
  quiet?: boolean;
}

export function number(text: string): number {
  if (text.trim() === "" || Number.isNaN(Number(text))) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

/** For a flag that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  backtrawl ${line}`).join("\n")}`;

type Flag = [group: string, term: string, help: string, parse?: (value: string, earlier: never) => unknown];

const FLAGS = {
  field: [
    "Fields",
    "-f, --field <name=selector>",
    "a column, by CSS or XPath; the same name again is an alternative",
    repeated,
  ],
  each: ["Fields", "--each <selector>", "a row per match of this, with the fields looked up inside it"],
  split: ["Fields", "--split", "a row per match of the fields, whose counts must agree"],
  drop: ["Fields", "--drop <selector>", "take these elements out of the page first", repeated],
  html: ["Fields", "--html", "give the matches' HTML instead of their text"],
  article: ["Fields", "--article", "add title, author, published and text, found without a selector"],
  optional: ["Fields", "--optional <name>", "a field that a page may lack", repeated],
  encoding: ["Fields", "--encoding <name>", "read pages in this encoding, whatever they declare"],
  recipe: ["Fields", "--recipe <file>", "read options from a JSON file; flags go first"],

  from: ["Dates", "--from <date>", "the first date, in UTC: 2020, 2020-10, 2020-10-01 or ISO 8601"],
  to: ["Dates", "--to <date>", "the last date, included whole"],
  per: ["Dates", "--per <period>", "a URL's first capture per day (default), month or year, or all"],
  at: ["Dates", "--at <date>", "read the good memento nearest this date"],
  within: ["Dates", "--within <span>", "how far from its date a capture may lie: 12h, 30d (default), any"],

  scope: ["Inputs", "--scope <scope>", "what a URL lists: exact (default), prefix, host or domain"],
  column: ["Inputs", "--column <name>", "a table's column of inputs (default: memento, warc, target or url)"],
  carry: ["Inputs", "--carry <names>", "columns to copy from a table to the output", repeated],
  originals: ["Inputs", "--originals <folder>", "also look here for the originals of revisit records", repeated],
  threads: ["Inputs", "--threads <n>", "threads that read pages (default: one per core, up to 8)", number],

  archive: [
    "Network",
    "--archive <archive>",
    "wayback (default), commoncrawl, an address, a folder or a file; several are asked in order",
    repeated,
  ],
  mode: [
    "Network",
    "--mode <mode>",
    "for a URL with no date: fallback (default), archive-first, archive-only or live-only",
  ],
  collection: ["Network", "--collection <folder>", "keep what is fetched here (default: mementos only, in the cache)"],
  rate: ["Network", "--rate <n>", "mementos a minute (default: 480 from a public archive)", number],
  connections: ["Network", "--connections <n>", "requests under way at once (default: 16)", number],
  timeout: ["Network", "--timeout <seconds>", "how long one request may take", number],
  userAgent: ["Network", "--user-agent <text>", "what to tell servers about this client"],

  queue: ["Several machines", "--queue <address>", "hand the work to `backtrawl worker`s, through redis://host:port"],
  queueFolder: [
    "Several machines",
    "--queue-folder <folder>",
    "shared storage for jobs and results (default: the output's folder)",
  ],
  shard: ["Several machines", "--shard <k/n>", "do share K of N, from 1/N to N/N, at 1/N of the rate"],

  output: ["Output", "-o, --output <file>", "write here, in the format of its extension (default: stdout)"],
  format: ["Output", "--format <format>", "csv (default), tsv, jsonl or parquet"],
  force: ["Output", "--force", "replace an existing file"],
  resume: ["Output", "--resume", "continue the file, and try passing failures again"],
  exact: ["Output", "--exact", "put no ' before text that a spreadsheet would run"],
  quiet: ["Output", "-q, --quiet", "show failures only, with no progress or summary"],
} satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export const FIELDS: FlagName[] = [
  "field",
  "each",
  "split",
  "drop",
  "html",
  "article",
  "optional",
  "encoding",
  "recipe",
];
export const ARCHIVE: FlagName[] = ["archive", "rate", "timeout", "userAgent"];
export const LISTING: FlagName[] = ["from", "to", "scope", "column", "carry", "originals", ...ARCHIVE];
/** What goes with any command that reads pages from any input. */
export const READING: FlagName[] = [...LISTING, "per", "at", "within", "threads", "mode", "collection", "connections"];
export const CLUSTER: FlagName[] = ["queue", "queueFolder", "shard"];
export const OUTPUT: FlagName[] = ["output", "format", "force", "exact", "quiet"];

/** Adds the shared flags, in one order for all commands. */
export function withFlags(command: Command, ...names: FlagName[]): Command {
  for (const [name, [group, term, help, parse]] of Object.entries<Flag>(FLAGS)) {
    if (!names.includes(name as FlagName)) continue;
    const option = new Option(term, help).helpGroup(`${group}:`);
    command.addOption(parse ? option.argParser(parse as (value: string) => unknown) : option);
  }
  return command;
}

/** The options that `--queue` stands for. */
export async function queueOptions({ queue, queueFolder, output }: ReadOptions & OutputFlags): Promise<ReadOptions> {
  if (typeof queue !== "string") return {};
  const { redisQueue } = await import("../cluster/queue.js");
  (await import("../run/tuning.js")).tuneForBytes();
  const beside = output === undefined || output.startsWith("/dev/") ? undefined : dirname(output);
  return { queue: redisQueue(queue), queueFolder: queueFolder ?? beside };
}

export const INPUTS = "URLs, mementos, WARC, ARC or WACZ files, folders, tables of these, or - for stdin";
