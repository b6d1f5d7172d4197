// Watches which files a step reads, and works out how its file is to name them.
import { closeSync, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, posix, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { FILES_IN_FOLDER, isLocal } from "../../archives/addresses.js";
import { archiveFilesIn, filesUnder, namedLikeArchive, shouldBeArchive } from "../../collection/files.js";
import { isOwnWarc, wholeVolumesOf } from "../../collection/layout.js";
import { namedLikeSavedPage } from "../../formats/saved-files.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { UnfinishedInputError } from "../../model/errors.js";
import type { Input } from "../../run/inputs/inputs.js";
import type { RunWatcher } from "../../run/watcher.js";
import { storing } from "../../storage/errors.js";
import { pathInFolder } from "../../storage/paths.js";
import { temporaryPath } from "../../storage/temporary.js";
import { asLatin1, contentOf, overlapping } from "./content.js";
import { archivePathsOf, pathsReadBy } from "./options.js";
import { ELSEWHERE, IN_STUDY, type UnfinishedRead } from "./step-file.js";
import type { StepCall } from "./which-study.js";

/** A file that the step reads. */
export interface UsedFile {
  /** Where its bytes lie. Those of a pipe lie in a temporary file. */
  source: string;
  /** How many were read, if it is a collection's own WARC, which may have grown since. */
  bytes?: number;
  /** Its size and time when it was first seen. Undefined for a pipe. */
  stamp: string | undefined;
  /** False for a file that was only named or tried, which may hold anything. */
  isInput: boolean;
  /** It was read since it lies beside a file that was named. */
  isBeside?: boolean;
  isNamedPipe?: boolean;
  unfinished?: UnfinishedRead;
}

/** What the step's file says of its reading. */
export interface Spellings {
  /** The stored spelling of an argument or an option's value. */
  of(text: string): string;
  /** The files by their stored paths. One that was reached in two ways is there twice. */
  files: Map<string, UsedFile>;
  emptyFolders: string[];
  workingFolder: string | undefined;
}

function stampOf(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? `${stats.size} ${stats.mtimeMs}` : undefined;
}

const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();
const isPrivate = (path: string): boolean => isAbsolute(path) || path.split(/[\\/]/).includes("..");
export const isIterable = (input: Input): input is AsyncIterable<Input> | Iterable<Input> =>
  typeof input === "object" && input !== null && (Symbol.asyncIterator in input || Symbol.iterator in input);

export const isArchiveFile = async (path: string): Promise<boolean> =>
  namedLikeArchive(path) || Boolean(await volumesOf(path).catch(() => true));

export const rowAsJson = (row: unknown): string =>
  JSON.stringify(row, (_, value) => (typeof value === "bigint" ? String(value) : value)) ?? "null";

/** The path as it is given, as rows spell the files below it, and as CSV and JSON escape it. */
const needlesFor = (path: string): string[] =>
  [path, normalize(path).replace(/(?<=.)[\\/]$/, "")].flatMap((text) => [
    text,
    text.replaceAll('"', '""'),
    JSON.stringify(text).slice(1, -1),
  ]);

/** The first of these lists of texts of which the files hold any. The search ends once the first list is found. */
async function firstShown(lists: string[][], paths: string[], signal?: AbortSignal): Promise<number> {
  const needles = lists.map((list) => [...new Set(list)].map(asLatin1));
  const best = needles.findIndex((list) => list.length > 0);
  let first = Infinity;
  for (const path of best < 0 ? [] : paths) {
    for await (const text of overlapping(contentOf(path, signal))) {
      const found = needles.findIndex((list) => list.some((needle) => text.includes(needle)));
      if (found === best) return found;
      if (found >= 0) first = Math.min(first, found);
    }
  }
  return first;
}

export class StepReading {
  /** The call's inputs, with rows from the library passing through a copy. */
  readonly inputs: Input[];
  /** The names of the files on servers that it has opened. */
  readonly remoteFiles: Set<string> = new Set();
  /** The paths that the command gave, and those that cells and addresses named, as they were spelled. */
  readonly #given = new Set<string>();
  readonly #named = new Set<string>();
  /** The folders of the tables whose cells were paths from there. */
  readonly #leadingOn = new Set<string>();
  /** Local archives whose files are not needed again, since the collection keeps their answers, as it does a server's. */
  readonly #answered: string[];
  /** By absolute path. */
  readonly #files = new Map<string, UsedFile>();
  /** By the name of the pipe, or the stored path of the rows. */
  readonly #streams = new Map<string, { path: string; remove(): void }>();
  /** Set if stdin is the file of an unfinished table, which the job opens by its path. */
  #unfinishedStdin: Pick<UsedFile, "source" | "unfinished"> | undefined;
  readonly #archives = new Map<string, Promise<void>>();
  readonly #folder = resolve(".");

  constructor(private readonly call: StepCall) {
    this.inputs = call.inputs.map((input, index) =>
      isIterable(input) ? this.#copied(StepReading.rowsPath(index), input, (row) => `${rowAsJson(row)}\n`) : input,
    );
    const paths = call.inputs.filter((input): input is string => typeof input === "string" && input !== "-");
    for (const path of paths) if (!path.includes("://") && existsSync(path)) this.#give(path);
    this.#answered = call.options.offline ? [] : archivePathsOf(call.options);
    for (const path of [
      ...pathsReadBy(call.job, call.options),
      ...(call.options.offline ? archivePathsOf(call.options) : []),
    ]) {
      this.#give(path);
      if (isFolder(path) || isOwnWarc(basename(path))) this.#open(pathToFileURL(path).href);
    }
  }

  static rowsPath = (index: number): string => `${ELSEWHERE}/rows-${index + 1}.jsonl`;

  readonly watcher: RunWatcher = {
    named: (place, from) => {
      if (from !== undefined) this.#leadingOn.add(from);
      // Workers open archives unseen.
      if (this.call.options.queue && isLocal(place)) this.#open(place);
      if (isLocal(place) && !this.call.options.offline) return;
      const path = isLocal(place) ? URL.canParse(place) && !new URL(place).host && fileURLToPath(place) : place;
      if (!path || this.#named.has(path)) return;
      this.#named.add(path);
      this.#use(path, false);
    },
    read: (path, { bytes, isRefused } = {}) => {
      const file = this.#use(path, true);
      if (file && isRefused) file.isInput = false;
      if (file && bytes !== undefined && isOwnWarc(basename(path))) file.bytes = Math.max(bytes, file.bytes ?? 0);
      if (this.call.options.queue && this.call.options.via) this.#openBeside(path);
    },
    remote: (name) => void this.remoteFiles.add(name),
    opened: (address) => this.#open(address),
    piped: (name, stream) => this.#copied(name, stream, (chunk) => chunk),
    unfinished: (name, source, { problem, whole }) => {
      const end = whole && {
        cut: statSync(source).size - whole.size,
        closing: Buffer.from(whole.rest).toString("base64"),
      };
      const unfinished = { problem, ...end };
      if (name === "-") this.#unfinishedStdin = { source, unfinished };
      else Object.assign(this.#use(source, true) ?? {}, { unfinished });
    },
  };

  /** Resolves once the archives that were opened so far are listed. */
  async listed(): Promise<void> {
    await Promise.all(this.#archives.values());
  }

  close(): void {
    for (const stream of this.#streams.values()) stream.remove();
  }

  #give(path: string): void {
    this.#given.add(path);
    this.#use(path, true);
  }

  #use(path: string, isInput: boolean): UsedFile | undefined {
    const source = resolve(this.#folder, path);
    const known = this.#files.get(source);
    if (known) return Object.assign(known, { isInput: known.isInput || isInput });
    const stamp = stampOf(source);
    return stamp ? this.#files.set(source, { source, stamp, isInput }).get(source) : undefined;
  }

  #openBeside(path: string): void {
    if (stampOf(path)) this.#open(new URL(FILES_IN_FOLDER, pathToFileURL(path)).href);
  }

  /** Any file of a local archive may answer, so the step depends on all that it holds now. */
  #open(address: string): void {
    if (!isLocal(address) || this.#archives.has(address)) return;
    const list = async (): Promise<void> => {
      const path = fileURLToPath(address);
      const isBeside = basename(path) === FILES_IN_FOLDER;
      if (!isBeside && this.call.options.queue) this.#openBeside(path);
      for (const found of isBeside ? archiveFilesIn(dirname(path)) : await filesUnder(path, { listClosed: true })) {
        const volumes = await wholeVolumesOf(found).catch(() => undefined);
        const file = (volumes ? volumes.length > 0 : shouldBeArchive(found)) && this.#use(found, false);
        if (file && isBeside) file.isBeside = true;
        if (file && isOwnWarc(basename(found))) file.bytes ??= volumes?.[0]?.size;
      }
    };
    // The job names an archive that can't be read.
    this.#archives.set(
      address,
      list().catch(() => {}),
    );
  }

  async *#copied<Item>(
    name: string,
    items: AsyncIterable<Item> | Iterable<Item>,
    bytesOf: (item: Item) => Uint8Array | string,
  ): AsyncGenerator<Item> {
    const copy = temporaryPath();
    this.#streams.set(name, copy);
    const file = storing(copy.path, () => openSync(copy.path, "w", 0o600));
    try {
      for await (const item of items) {
        storing(copy.path, () => writeFileSync(file, bytesOf(item)));
        yield item;
      }
    } finally {
      closeSync(file);
    }
  }

  /** Which of the given paths must keep their spelling, since the outputs have it, and whether the working folder must. */
  async #shownIn(outputs: string[], signal?: AbortSignal): Promise<{ shown: Set<string>; isFolderShown: boolean }> {
    const shown = new Set(this.#named);
    const ofPages: string[] = [];
    for (const path of this.#given) {
      const source = this.#streams.get(path)?.path ?? path;
      if (isFolder(path) || namedLikeSavedPage(path) || (await isArchiveFile(source))) {
        ofPages.push(path);
        continue;
      }
      // A table is named only in failures, and in the paths that were found from its folder.
      const leadsOn = this.#leadingOn.has(dirname(path));
      const failures = outputs.filter((output) => output.endsWith(".failed.csv"));
      if (leadsOn || (await firstShown([needlesFor(path)], failures, signal)) === 0) shown.add(path);
    }
    const startOf = (path: string): string => (isFolder(path) ? path : join(dirname(path), sep));
    const hasAddresses = this.#archives.size > 0 || [...this.#files.keys()].some(namedLikeSavedPage);
    const addresses = (hasAddresses ? [...ofPages, ...this.#named] : []).map(
      (path) => pathToFileURL(resolve(this.#folder, startOf(path))).href,
    );
    const paths = ofPages.filter(isPrivate).flatMap((path) => needlesFor(isFolder(path) ? path : dirname(path)));
    const first = await firstShown([addresses, paths], outputs, signal);
    for (const path of ofPages) if (first < Infinity || !isPrivate(path)) shown.add(path);
    return { shown, isFolderShown: first === 0 && [...shown].some((path) => !isAbsolute(path)) };
  }

  /** The given paths, each by a spelling that says no more than its name, or its place in the study. */
  unnamedPaths(): Map<string, string> {
    const folders = new Map<string, string>();
    const unnamed = (path: string): string => {
      const whole = resolve(this.#folder, path);
      const inner = pathInFolder(this.call.study, whole);
      if (inner !== undefined) return posix.join(IN_STUDY, inner);
      const folder = folders.get(dirname(whole)) ?? ELSEWHERE + (folders.size > 0 ? `-${folders.size + 1}` : "");
      folders.set(dirname(whole), folder);
      return posix.join(folder, basename(whole));
    };
    return new Map([...this.#given, ...this.#answered].map((path) => [path, unnamed(path)]));
  }

  /** Call it once the job has ended. `outputs` are the files that may show a path. */
  async spellings(outputs: string[], signal?: AbortSignal): Promise<Spellings> {
    await this.listed();
    const { shown, isFolderShown } = await this.#shownIn(outputs, signal);
    const spelled = this.unnamedPaths();
    for (const path of shown) spelled.set(path, path);
    const [roots, besideRoots] = [new Map<string, Set<string>>(), new Map<string, Set<string>>()];
    const add = (all: typeof roots, place: string, name: string): unknown =>
      all.set(place, (all.get(place) ?? new Set<string>()).add(name));
    const needed = [...spelled].filter(([path]) => this.#given.has(path) || this.#named.has(path));
    for (const [path, name] of needed) {
      const whole = resolve(this.#folder, path);
      add(roots, whole, name);
      if (this.#files.has(whole)) add(besideRoots, dirname(whole), dirname(name));
    }
    const files = new Map<string, UsedFile>();
    const empty = new Set(needed.flatMap(([path, name]) => (isFolder(path) ? [name] : [])));
    for (const [source, file] of this.#files) {
      const names = [...((file.isBeside && besideRoots.get(dirname(source))) || [])].map((folder) =>
        join(folder, basename(source)),
      );
      for (let above = source, below = ""; above !== below; [above, below] = [dirname(above), above]) {
        for (const name of roots.get(above) ?? []) {
          names.push(above === source ? name : join(name, relative(above, source)));
          empty.delete(name);
        }
      }
      const isAsRead = file.bytes === undefined ? stampOf(source) === file.stamp : existsSync(source);
      if (names.length > 0 && !isAsRead) {
        throw new UnfinishedInputError(`${source} was changed or removed while it was being read.`);
      }
      for (const name of names) files.set(name, file);
    }
    for (const [name, { path }] of this.#streams) {
      files.set(spelled.get(name) ?? name, {
        source: path,
        stamp: undefined,
        isInput: true,
        isNamedPipe: this.#given.has(name),
        ...(name === "-" && this.#unfinishedStdin),
      });
    }
    return {
      of: (text) => spelled.get(text) ?? text,
      files,
      emptyFolders: [...empty],
      workingFolder: isFolderShown ? this.#folder : undefined,
    };
  }
}
