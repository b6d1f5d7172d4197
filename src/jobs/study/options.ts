// A job's options as a step holds them. The job's flags say which there are, and which of them name files.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { archiveAddress } from "../../archives/list.js";
import { SECRET_OPTIONS } from "../../net/credentials.js";
import type { JobDescription } from "../entry.js";
import { type Flag, SHARED_FLAGS } from "../flags.js";

/** Options as JSON has them. A `RegExp` is `{ regex, flags }`. */
export type StoredOptions = Record<string, unknown>;

/** They decide where and how fast a job runs, and not what it gives. A recipe's options are stored in its place. */
const NOT_STORED = new Set<string>([
  ...["output", "dir", "collection", "recipe", "force", "resume", "retry", "quiet"],
  ...["threads", "connections", "delay", "rate", "queue", "queueFolder"],
  ...SECRET_OPTIONS,
]);

interface JobOption {
  /** Its name in the library. */
  name: string;
  /** Its flag, as `--same-site`. */
  flag: string;
  namesPath: boolean;
}

function optionOf([term]: Flag): JobOption {
  const [flag = "", words = ""] = /--(?:no-)?([\w-]+)/.exec(term) ?? [];
  const name = words === "field" ? "fields" : words.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
  return { name, flag, namesPath: /<(file|folder|table)s?(\.\.\.)?>/.test(term) };
}

function optionsOf({ flags = {}, sharedFlags = [] }: JobDescription): JobOption[] {
  const shared: Record<string, Flag> = Object.assign({}, ...Object.values(SHARED_FLAGS));
  return [...Object.values(flags).flat(), ...sharedFlags.map((key) => shared[key] as Flag)].map(optionOf);
}

/** The only options that a step of this job may hold. */
export const storedOptionsOf = (job: JobDescription): JobOption[] =>
  optionsOf(job).filter(({ name }) => !NOT_STORED.has(name));

/** The options whose values are files or folders to read. Those of `archive` may be. */
export const readingOptionsOf = (job: JobDescription): string[] =>
  optionsOf(job)
    .filter(({ name, namesPath }) => namesPath && (name === "recipe" || !NOT_STORED.has(name)))
    .flatMap(({ name }) => (job.step?.writes?.includes(name) ? [] : [name]));

/** The path that a value of `--archive` names, if it names a file or folder that exists. */
export function archivePathOf(name: string): string | undefined {
  try {
    if (!archiveAddress(name).startsWith("file:")) return undefined;
    return name.startsWith("file:") ? fileURLToPath(name) : name;
  } catch {
    // The job says what is wrong with it.
    return undefined;
  }
}

export const textsIn = (value: unknown): string[] => [value].flat().filter((one) => typeof one === "string");

/** The files and folders that these options have the job read, archives aside. */
export const pathsReadBy = (job: JobDescription, options: Record<string, unknown>): string[] =>
  readingOptionsOf(job).flatMap((name) => textsIn(options[name]).filter((path) => existsSync(path)));

/** The files and folders among the archives that the job is to ask. */
export function archivePathsOf({ archive }: Record<string, unknown>): string[] {
  const named = textsIn(archive);
  return (named.length > 0 ? named : textsIn(process.env.BACKTRAWL_ARCHIVE)).flatMap(
    (name) => archivePathOf(name) ?? [],
  );
}

/** Applies `change` to a value that is a text, or to each text of a list. */
export function eachText(value: unknown, change: (text: string) => string): unknown {
  if (Array.isArray(value)) return value.map((one) => eachText(one, change));
  return typeof value === "string" ? change(value) : value;
}

const isEmpty = (value: unknown): boolean => /^(\[\]|\{\}|null)$/.test(JSON.stringify(value) ?? "null");

/** What a step keeps of a call's options. */
export function toStored(job: JobDescription, options: Record<string, unknown>): StoredOptions {
  const stored = (value: unknown): unknown => {
    if (value instanceof RegExp) return { regex: value.source, flags: value.flags };
    return Array.isArray(value) ? value.map(stored) : value;
  };
  // How long a page may take to be drawn decides what it shows. Any other time limit only sets the pace.
  const kept = storedOptionsOf(job).filter(({ name }) => name !== "timeout" || options.render);
  const entries = kept.map(({ name }) => [name, stored(options[name])]);
  return JSON.parse(JSON.stringify(Object.fromEntries(entries.filter(([, value]) => !isEmpty(value)))));
}

/** A stored value as the job takes it. A field may be called `regex` too. */
export function revived(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((one) => revived(name, one));
  const { regex, flags } = Object(value);
  return name !== "fields" && typeof regex === "string" ? new RegExp(regex, flags) : value;
}
