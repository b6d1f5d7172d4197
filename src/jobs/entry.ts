// What a job's entry file is made of: a function that loads the job only when it is used, and a plain description,
// from which cli/ builds the command and a worker finds the work. Every command loads all entry
// files, so keep their imports few.
import type { Writable } from "node:stream";
import type { JobOptions, OutputOptions } from "../run/options.js";
import type { Rows } from "../run/rows.js";
import type { Tuning } from "../run/tuning.js";
import type { FlagGroups, SharedFlag } from "./flags.js";

export interface OutputFlags extends OutputOptions {
  output?: string;
  quiet?: boolean;
}

/** The callbacks that show progress and failures, and the signal for Ctrl-C. */
export type CommandHooks = Required<Omit<JobOptions, "watcher">>;

/** A command's parsed flags, with its hooks. */
export type CommandOptions<Options = unknown> = Options & OutputFlags & CommandHooks;

/** The terminal and the process, which a job reaches only through this. */
export interface Shell {
  /** The file that `-o` names, else stdout. */
  output: string | Writable;
  /** The terminal's width, if stdout is one. */
  columns: number | undefined;
  /** Writes to stdout. */
  print(text: string): void;
  /** Prints a line on stderr, even with `--quiet`. */
  say(text: string): void;
  /** Overrides the exit code that the run would have. */
  setExitCode(code: number): void;
}

export interface CommandDescription<Argument = never, Options = never> {
  name: string;
  /** Its heading in `backtrawl --help`. */
  group: "Find" | "Extract" | "Collect" | "Prove" | "Look and scale";
  summary: string;
  description: string;
  argument?: [term: string, help: string];
  /** The command's own flags. The shared ones follow them. */
  flags?: FlagGroups;
  sharedFlags?: readonly SharedFlag[];
  /** Command lines, without `backtrawl`. */
  examples: string[];
  /** What the summary calls a row. Default: `row`. */
  row?: string;
  /** The same, where it depends on the flags. */
  rowFor?(options: Options): string;
  /** What the summary calls each thing that was read. Default: `page`. */
  reads?: string;
  /** How to go on after a stop. Default: by `--resume`, where the command writes a file. */
  resumeHint?: string;
  run(argument: Argument, options: Options, shell: Shell): Promise<void>;
}

export interface JobDescription<Argument = never, Options = never> extends CommandDescription<Argument, Options> {
  /** The module that threads and workers load for the job. It exports `pageWork`, or a `queueTask` of its own. */
  work?: URL;
  /** How a process of backtrawl's own tunes V8 for this job. */
  tuning?: Tuning;
  /** Set for a reading job, which can be a step of a study. Its function gives its rows by `stepRows`. */
  step?: StepDescription;
}

interface StepDescription {
  /** The job's library function, which `rerun` calls. */
  job(inputs: never, options: never): Rows<unknown>;
  /** The options that name further files to write. Any other whose flag takes a `<file>`, `<folder>` or `<table>` is read. */
  writes?: string[];
  /** For a job that fills the folder `dir`: whether that holds one run's results, or may hold those of several. */
  dir?: "own" | "shared";
}

/** The jobs whose entry files have loaded. Read `JOBS` in descriptions.ts, which loads them all. */
export const described: JobDescription[] = [];

export const jobNamed = (name: string): JobDescription | undefined => described.find((job) => job.name === name);

/** Each job's entry file calls this once. The description is no export, so that it stays out of the library's API. */
export function describeJob<Argument, Options>(job: JobDescription<Argument, Options>): void {
  described.push(job);
}

/** The `run` of a command that only writes its job's rows. */
export function writeRows<Argument, Options>(
  job: (argument: Argument, options: Options) => Rows<unknown>,
): CommandDescription<Argument, Options & OutputFlags>["run"] {
  return (argument, options, { output }) => job(argument, options).writeTo(output, options);
}

/** Rows whose job is loaded when they are first read or written, so that importing a job costs next to nothing. */
export function lazyRows<Row>(load: () => Promise<Rows<Row>>): Rows<Row> {
  let loading: Promise<Rows<Row>> | undefined;
  let loaded: Rows<Row> | undefined;
  // Calls are passed on, since `yield*` would add several promises to every row.
  function withRows<Result>(use: (rows: Rows<Row>) => Promise<Result>): Promise<Result> {
    if (loaded) return use(loaded);
    loading ??= load();
    return loading.then((rows) => {
      loaded = rows;
      return use(rows);
    });
  }
  const calls: Pick<Rows<Row>, "next" | "return" | "throw" | "writeTo"> = {
    next: () => withRows((rows) => rows.next()),
    return: (value) => withRows((rows) => rows.return(value)),
    throw: (error) => withRows((rows) => rows.throw(error)),
    writeTo: (output, options) => withRows((rows) => rows.writeTo(output, options)),
  };
  // An empty generator supplies whatever else this version of Node gives generators.
  return Object.assign((async function* () {})(), calls);
}
