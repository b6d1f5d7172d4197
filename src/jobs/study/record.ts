// Records a call as a step. Its file is written before the job begins, as unfinished, so that no output of a killed run
// passes for that of an earlier step. It is completed once the job has ended.

import { hash, randomBytes } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { unsigned } from "../../collection/files.js";
import { cachedCatalogPath } from "../../collection/open-catalog.js";
import { isoDate } from "../../model/dates.js";
import { UnfinishedInputError, UsageError } from "../../model/errors.js";
import { VERSION } from "../../model/settings.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Input } from "../../run/inputs/inputs.js";
import type { JobOptions } from "../../run/options.js";
import { cameAfterLastRow, type Progress, type Stats } from "../../run/progress.js";
import { pathInFolder } from "../../storage/paths.js";
import { digester, keepInputs, removeUnusedCopies } from "./copies.js";
import { archivePathOf, eachText, readingOptionsOf, textsIn, toStored } from "./options.js";
import { inTurn, isSealedAlready, namedOutputs, type StepPlace, takePlace } from "./place.js";
import { isIterable, rowAsJson, StepReading } from "./reading.js";
import { marksIn, withLoginHidden, withSecretsHidden } from "./secrets.js";
import {
  type FiledStep,
  readSteps,
  STORED_VARIABLES,
  type Step,
  type StoredInput,
  type WrittenFile,
  writeStep,
} from "./step-file.js";
import { STEPS_FOLDER, type StepCall } from "./which-study.js";

export interface OpenStep<Options> {
  /** What the job is to be called with. */
  inputs: Input[];
  options: Options;
  /** The job has come to its end. */
  finish(): Promise<void>;
  /** The job threw, or its rows were left unread. */
  stop(error?: unknown): Promise<void>;
}

/** What the step's file says of the command. `spelled` gives the stored spelling of a path. */
function storedCall(
  call: StepCall,
  spelled: (path: string) => string,
): Pick<Step, "inputs" | "options" | "output" | "dir" | "environment"> {
  const { study, job, how } = call;
  // Other jobs take a remote file's address for a page's, which is kept with its query.
  const asInput = job.sharedFlags?.includes("originals") ? unsigned : String;
  const withCells = (_: string, cell: unknown): unknown => (typeof cell === "string" ? asInput(cell) : cell);
  const inputs = call.inputs.map((input, index): StoredInput => {
    if (typeof input === "string" && spelled(input) !== input) return spelled(input);
    if (typeof input === "string" && existsSync(input)) return input;
    if (typeof input === "string" || input instanceof URL) return withSecretsHidden(asInput(String(input)));
    return isIterable(input)
      ? { rows: StepReading.rowsPath(index) }
      : { row: JSON.parse(withLoginHidden(rowAsJson(input)), withCells) };
  });
  const { format, exact } = how;
  const given: Record<string, unknown> =
    job.step?.dir === "own" ? { ...call.options } : { ...call.options, format, exact };
  for (const name of readingOptionsOf(job)) given[name] = eachText(given[name], (path) => spelled(unsigned(path)));
  for (const name of job.step?.writes ?? [])
    given[name] = textsIn(given[name]).map((path) => pathInFolder(study, path))[0];
  function archiveOf(name: string): string {
    const path = archivePathOf(name);
    return path === undefined ? withSecretsHidden(unsigned(name)) : spelled(path) === path ? name : spelled(path);
  }
  given.archive = eachText(given.archive, archiveOf);
  const variables = STORED_VARIABLES.flatMap((name) => {
    const value = process.env[name];
    if (name !== "BACKTRAWL_ARCHIVE") return value ? [[name, withoutCredentials(value)]] : [];
    return value && textsIn(given.archive).length === 0 ? [[name, archiveOf(value)]] : [];
  });
  const dir = call.dir && pathInFolder(study, call.dir);
  return {
    inputs,
    options: toStored(job, given),
    output: call.output && pathInFolder(study, call.output),
    dir: dir === "" ? "." : dir,
    environment: variables.length > 0 ? Object.fromEntries(variables) : undefined,
  };
}

/** The step as it is until its job has ended. */
function unfinishedStep(call: StepCall, reading: StepReading): Step {
  const unnamed = reading.unnamedPaths();
  const command = storedCall(call, (path) => unnamed.get(path) ?? path);
  return {
    software: `backtrawl/${VERSION}`,
    id: randomBytes(8).toString("hex"),
    call_digest: hash("sha256", JSON.stringify([call.job.name, command])).slice(0, 16),
    job: call.job.name,
    ...command,
    answers_until: call.options.offline ? Date.now() : undefined,
    started_utc: isoDate(Date.now()),
    finished_utc: null,
    runs: 1,
    counts: {},
    read: [],
    wrote: [],
  };
}

/** What may keep the step from being repeated, or its study from being passed on. */
function* noticesAtStart({ job, output, dir, how }: StepCall, { step, begun }: StepPlace): Generator<string> {
  const remedy = "If rerun says that it differs, run this command with --force.";
  if (how.resume && output !== undefined && existsSync(output) && !begun) {
    yield `${output} was begun outside the study, which may lack its pages. ${remedy}`;
  }
  const ignored = ["archive", "offline", ...readingOptionsOf(job)];
  const choicesOf = ({ options }: Step): string =>
    JSON.stringify(Object.entries(options).filter(([name]) => !ignored.includes(name)));
  if (begun && !dir && choicesOf(begun) !== choicesOf(step)) {
    yield `${output} was begun with other options, and a rerun reads all its pages with these. ${remedy}`;
  }
  if (marksIn(JSON.stringify(step.inputs)).length > 0) {
    yield "A URL holds a token. The step hides it, but the rows and the kept pages have it in their addresses.";
  }
}

/** The steps that read one of these files as it was before, and so no longer follow from the steps before them. */
function outdatedBy(wrote: WrittenFile[], steps: FiledStep[]): string[] {
  const digests = new Map(wrote.map(({ file, sha256 }) => [file, sha256]));
  return steps.flatMap(({ number, step }) => {
    const changed = step?.read.find(({ file = "", sha256 }) => (digests.get(file) ?? sha256) !== sha256);
    const again = `Run its command again${step?.output ? ", with --force" : ""}`;
    return changed ? [`Step ${number} read the earlier ${changed.file}, and is out of date. ${again}.`] : [];
  });
}

function countsOf(progress: Progress | undefined): Stats {
  const { totalInputs, totalBytes, workers, skipped, isPrivate, ...counts } = progress ?? {};
  const reasons = Object.entries(skipped ?? {}).filter(([, count]) => count > 0);
  const given = Object.entries({ ...counts, skipped: reasons.length > 0 && Object.fromEntries(reasons) });
  return Object.fromEntries(given.filter(([name, count]) => count || name === "rows"));
}

const essenceOf = ({ call_digest, read, wrote }: Step): string => JSON.stringify([call_digest, read, wrote]);

function stateOf(paths: string[]): string {
  const stats = paths.map((path) => (existsSync(path) ? statSync(path, { bigint: true }) : undefined));
  return stats.map((one) => one && `${one.ino} ${one.size} ${one.mtimeNs}`).join();
}

/** Undefined if the study has this step under its seal already. `options` are the call's own. */
export async function openStep<Options extends JobOptions>(
  call: StepCall,
  options: Options,
): Promise<OpenStep<Options> | undefined> {
  const { study, output, dir } = call;
  const { signal, onNotice } = options;
  const reading = new StepReading(call);
  await reading.listed();
  const wanted = unfinishedStep(call, reading);
  if (isSealedAlready(call, wanted)) return undefined;
  if (wanted.output?.startsWith(`${STEPS_FOLDER}/`)) {
    throw new UsageError(`${output} lies among the study's steps. Choose another output.`);
  }
  const place = await inTurn(study, () => takePlace(call, wanted));
  for (const notice of noticesAtStart(call, place)) onNotice?.(notice);
  const named = namedOutputs(call).map((path) => resolve(path));
  const watched = [...named, ...(dir ? [dir] : [])];
  const before = stateOf(watched);
  const inFolder = new Set<string>();
  let progress: Progress | undefined;

  async function complete(): Promise<void> {
    const digestOf = digester(study, signal);
    const wrote: WrittenFile[] = [];
    for (const path of new Set([...named, ...inFolder])) {
      const file = existsSync(path) && pathInFolder(study, path);
      if (file) wrote.push({ file, ...(await digestOf(path)) });
    }
    const tables = [...inFolder].filter((path) => dirname(path) === resolve(dir ?? "") && path.endsWith(".csv"));
    const spellings = await reading.spellings(
      [...named, ...tables].filter((path) => existsSync(path)),
      signal,
    );
    const inputs = await keepInputs(study, spellings.files, {
      signal,
      onNotice,
      isPrivate: Boolean(progress?.isPrivate),
      remoteFiles: reading.remoteFiles,
    });
    const step: Step = {
      ...place.step,
      ...storedCall(call, spellings.of),
      working_folder: spellings.workingFolder,
      finished_utc: isoDate(Date.now()),
      counts: countsOf(progress),
      read: inputs.read,
      empty_folders: spellings.emptyFolders.length > 0 ? spellings.emptyFolders : undefined,
      wrote,
    };
    await inTurn(study, async () => {
      await inputs.copy();
      // A command that finds all done leaves the dates and counts of the run that did it.
      if (place.begun?.finished_utc && essenceOf(place.begun) === essenceOf(step)) place.undo();
      else writeStep(study, place.file, step);
      const steps = readSteps(study);
      removeUnusedCopies(study, steps);
      for (const notice of outdatedBy(wrote, steps)) onNotice?.(notice);
    }).finally(inputs.close);
    const [remote] = reading.remoteFiles;
    if (remote) {
      onNotice?.(
        `The study doesn't keep ${remote} or any other file on a server, so rerun can't repeat what was read from it. ` +
          "To keep such a file, download it into the study with backtrawl get, and give its path.",
      );
    }
    onNotice?.(`Recorded as ${place.file} of the study.`);
  }

  function close(): void {
    reading.close();
    place.release();
  }

  async function finish(): Promise<void> {
    try {
      await complete();
    } catch (cause) {
      if (!(cause instanceof UnfinishedInputError)) throw cause;
      const remedy = `So ${place.file} counts as unfinished. Run the command again${output ? ", with --force" : ""}.`;
      throw new UnfinishedInputError(`${cause.message} ${remedy}`, { cause });
    } finally {
      close();
    }
  }

  return {
    inputs: reading.inputs,
    options: {
      ...options,
      collection: call.options.collection ?? study,
      step: place.step.id,
      // The user's cache is no part of the study, so it must answer nothing.
      ...(wanted.answers_until && {
        before: wanted.answers_until,
        scratch: dirname(cachedCatalogPath(["answers", study])),
      }),
      watcher: { ...reading.watcher, wrote: (path: string) => inFolder.add(resolve(path)) },
      onProgress(latest: Progress) {
        progress = latest;
        options.onProgress?.(latest);
      },
    },
    finish,
    async stop(error) {
      if (cameAfterLastRow(error)) return finish();
      // A resumed run may have kept newer answers, and a folder may have changed further down.
      const isRefused = error instanceof UsageError && !progress?.rows;
      const isUntouched = stateOf(watched) === before && (isRefused || !(place.begun || dir));
      const counted = (): void => writeStep(study, place.file, { ...place.step, counts: countsOf(progress) });
      // On a full disk this fails too, and the job's error is the one to tell.
      await inTurn(study, isUntouched ? place.undo : counted).catch(() => {});
      close();
    },
  };
}
