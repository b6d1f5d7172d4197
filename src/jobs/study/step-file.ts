// A step's file in `steps/`. It may come from anyone, so it is checked as it is read.

import { join } from "node:path";
import { namesIn, stateFolder } from "../../collection/layout.js";
import { isInnerPath } from "../../formats/manifest.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import { isObject } from "../../model/json.js";
import type { Stats } from "../../run/progress.js";
import { writeAtomicallySync } from "../../storage/atomic.js";
import type { FileDigest } from "../../storage/digest.js";
import { pathInFolder } from "../../storage/paths.js";
import { readSmall } from "../evidence/contents.js";
import type { StoredOptions } from "./options.js";
import { isStepName, isStudy, STEPS_FOLDER } from "./which-study.js";

const FORMAT_VERSION = 1;
const MAX_BYTES = 256 * 1024 * 1024;

/** A path that no output shows is stored as if it began with one of these, since its real start is nobody's business. */
export const IN_STUDY = "$STUDY";
export const ELSEWHERE = "$ELSEWHERE";

/** The variables whose values decide what a job gives. */
export const STORED_VARIABLES: string[] = [
  "BACKTRAWL_ARCHIVE",
  "BACKTRAWL_COMMONCRAWL_INDEX",
  "BACKTRAWL_COMMONCRAWL_DATA",
];

/** A URL, a path or `-`; or, from the library, one row or the path of a file with a row on each line. */
export type StoredInput = string | { row: object } | { rows: string };

/** A file that the step read. */
export interface ReadFile extends FileDigest {
  /** As the step's inputs, its options or a table's cells lead to it. `-` is stdin. */
  path: string;
  /** Where the study holds it. Absent for one that stayed elsewhere. */
  file?: string;
  /** It came through a named pipe. */
  piped?: true;
  unfinished?: UnfinishedRead;
}

/** How a table was read whose own run had not come to its end. Only its journal told that, and a study has none. */
export interface UnfinishedRead {
  /** The failure that named it. */
  problem: string;
  /** How many bytes were left out at its end, and in base64 those that closed it instead. Absent if all was read. */
  cut?: number;
  closing?: string;
}

export interface WrittenFile extends FileDigest {
  file: string;
}

/** Its files are named from the study's folder, with `/` between the parts. */
export interface Step {
  software: string;
  /** Marks the answers that the collection keeps for it. */
  id: string;
  /** The same for a command that is given again. */
  call_digest: string;
  job: string;
  inputs: StoredInput[];
  options: StoredOptions;
  /** What `-o` and `-d` named, if it lies in the study. */
  output?: string;
  dir?: string;
  environment?: Record<string, string>;
  /** Only if an output has `file:` addresses that were made from it. */
  working_folder?: string;
  /** For a step that ran with `--offline`: it saw the answers that were kept until this instant, in milliseconds. */
  answers_until?: number;
  started_utc: string;
  /** Null until the job has come to its end. What follows is known only then. */
  finished_utc: string | null;
  /** How many commands it took, as when it was resumed. `counts` are those of the last. */
  runs: number;
  counts: Stats;
  read: ReadFile[];
  /** The folders that it was given, and found nothing to read in. */
  empty_folders?: string[];
  wrote: WrittenFile[];
}

/** A file in `steps/`, and what it holds or why it can't be read. */
export type FiledStep = { number: number; file: string } & (
  | { step: Step; problem?: undefined }
  | { step?: undefined; problem: string }
);

export const stepFileOf = (number: number): string => `${STEPS_FOLDER}/${String(number).padStart(3, "0")}.json`;

export function writeStep(study: string, file: string, step: Step): void {
  const text = `${JSON.stringify({ format_version: FORMAT_VERSION, ...step }, null, 2)}\n`;
  // A draft that a kill leaves must not get sealed.
  writeAtomicallySync(join(study, file), text, { flush: true, folder: stateFolder(study) });
}

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === "string" && !value.includes("\0");
const isCount: Test = (value) => Number.isSafeInteger(value) && Number(value) >= 0;
const isDate: Test = (value) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(isText(value) ? String(value) : "");
const isInner: Test = (value) => isText(value) && isInnerPath(String(value));
const isFolderIn: Test = (value) => value === "." || isInner(value);
const optional =
  (test: Test): Test =>
  (value) =>
    value === undefined || test(value);
const every =
  (test: Test): Test =>
  (value) =>
    Array.isArray(value) && value.every(test);
const shaped =
  (fields: Record<string, Test>): Test =>
  (value) =>
    isObject(value) && Object.entries(fields).every(([name, test]) => test(Object(value)[name]));

const oneOrMany =
  (test: Test): Test =>
  (value) =>
    test(value) || every(test)(value);
const valuesOf =
  (test: Test): Test =>
  (value) =>
    isObject(value) && Object.values(Object(value)).every(test);
const isPlain: Test = (value) => value === null || typeof value !== "object";
/** A regular expression and a step's fields are objects of texts. */
const isOption: Test = oneOrMany((value) => isPlain(value) || valuesOf(oneOrMany(isPlain))(value));

/** With a second key, the one that is used might not be the one that was checked. */
const isRowInput: Test = (value) =>
  (shaped({ row: isObject })(value) || shaped({ rows: isText })(value)) && Object.keys(Object(value)).length === 1;

const DIGEST = { sha256: (value: unknown) => isText(value) && /^[0-9a-f]{64}$/.test(String(value)), bytes: isCount };
const isUnfinishedRead = shaped({ problem: isText, cut: optional(isCount), closing: optional(isText) });
const INSIDE = "a path inside the study";

const FIELDS: Record<keyof Step, [test: Test, expected: string]> = {
  software: [isText, "text"],
  id: [isText, "text"],
  call_digest: [isText, "text"],
  job: [isText, "the name of a command"],
  inputs: [every((input) => isText(input) || isRowInput(input)), "a list of inputs"],
  options: [valuesOf(isOption), "an object of texts, numbers and lists"],
  output: [optional(isInner), INSIDE],
  dir: [optional(isFolderIn), INSIDE],
  environment: [optional(valuesOf(isText)), "an object of texts"],
  working_folder: [optional(isText), "a path"],
  answers_until: [optional(isCount), "a number"],
  started_utc: [isDate, "a date"],
  finished_utc: [(value) => value === null || isDate(value), "a date or null"],
  runs: [isCount, "a number"],
  counts: [valuesOf((count) => isCount(count) || valuesOf(isCount)(count)), "an object of numbers"],
  read: [
    every(shaped({ path: isText, file: optional(isInner), unfinished: optional(isUnfinishedRead), ...DIGEST })),
    "a list of files inside the study, with digests",
  ],
  empty_folders: [optional(every(isText)), "a list of paths"],
  wrote: [every(shaped({ file: isInner, ...DIGEST })), "a list of files inside the study, with digests"],
};

function parseStep(bytes: Buffer, name: string): Step {
  const broken = (why: string): Error =>
    new BacktrawlError(`${name} is not a step's file: ${why}. Get another copy of the study.`);
  let json: Record<string, unknown>;
  try {
    json = Object(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw broken("it is not valid JSON");
  }
  const version = json.format_version;
  if (!isCount(version)) throw broken("it has no format_version");
  if (Number(version) > FORMAT_VERSION) {
    throw new BacktrawlError(
      `${name} was written by a newer backtrawl (format ${version}; this one reads ${FORMAT_VERSION}). Upgrade backtrawl.`,
    );
  }
  for (const [field, [test, expected]] of Object.entries(FIELDS)) {
    if (!test(json[field])) throw broken(`its "${field}" must be ${expected}`);
  }
  return Object.fromEntries(Object.keys(FIELDS).map((field) => [field, json[field]])) as unknown as Step;
}

/** The study's steps, in their order. */
export function readSteps(study: string): FiledStep[] {
  if (pathInFolder(study, join(study, STEPS_FOLDER)) === undefined) {
    throw new BacktrawlError(`${join(study, STEPS_FOLDER)} is a link out of the study. Put the folder itself there.`);
  }
  const steps = namesIn(join(study, STEPS_FOLDER))
    .filter(isStepName)
    .map((name): FiledStep => {
      const [number, file] = [Number.parseInt(name, 10), `${STEPS_FOLDER}/${name}`];
      try {
        return { number, file, step: parseStep(readSmall(study, file, MAX_BYTES), file) };
      } catch (error) {
        if (!(error instanceof BacktrawlError)) throw error;
        return { number, file, problem: messageOf(error) };
      }
    });
  return steps.sort((a, b) => a.number - b.number);
}

/** The files of the steps whose runs have not come to their end. None for a folder that is no study. */
export const unfinishedSteps = (folder: string): string[] =>
  isStudy(folder) ? readSteps(folder).flatMap(({ file, step }) => (step?.finished_utc === null ? file : [])) : [];
