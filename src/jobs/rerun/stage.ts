// Sets a step's stage (see storage/stage.ts): finds each file that the step read, by its digest, and links it in under
// the path that it had. Nothing else is there, so a folder holds what it held then.

import { copyFileSync, existsSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { filesUnder, STATE_FOLDER } from "../../collection/files.js";
import { isOwnWarc } from "../../collection/layout.js";
import { size } from "../../formats/size.js";
import { BacktrawlError, codeOf } from "../../model/errors.js";
import { counted } from "../../model/figures.js";
import { writeAtomically } from "../../storage/atomic.js";
import { digestOfChunks, type FileDigest } from "../../storage/digest.js";
import { pathBelow } from "../../storage/paths.js";
import { contentsOf, locate } from "../evidence/contents.js";
import { bytesOf, type Replacement } from "../study/content.js";
import { ELSEWHERE, IN_STUDY, type ReadFile, type Step } from "../study/step-file.js";

/** Windows lets few users make links. */
function linkOrCopy(source: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  try {
    symlinkSync(resolve(source), path);
  } catch (error) {
    if (codeOf(error) !== "EPERM") throw error;
    copyFileSync(source, path);
  }
}

/** The plain file of this name in the study. Undefined if there is none, or the name leads out. */
export function plainFileIn(study: string, file: string): string | undefined {
  try {
    return locate(study, file).path;
  } catch (error) {
    if (error instanceof BacktrawlError) return undefined;
    throw error;
  }
}

/** Makes a collection of the study's own WARCs alone, without its indexes and working state. Gives their paths. */
export function linkKeptPages(study: string, collection: string): string[] {
  mkdirSync(collection, { recursive: true });
  return contentsOf(study).flatMap((file) => {
    const path = isOwnWarc(basename(file)) && plainFileIn(study, file);
    if (path) linkOrCopy(path, join(collection, file));
    return path || [];
  });
}

/** How many of their last parts two paths have in common. */
function sharedEnd(a: string, b: string): number {
  const [own, other] = [a, b].map((path) => path.split(/[\\/]/).reverse()) as [string[], string[]];
  const differs = own.findIndex((part, at) => part !== other[at]);
  return differs < 0 ? own.length : differs;
}

/** Finds the files that steps read: in the study, among what earlier steps have made again, or in the places given. */
export class InputFinder {
  /** Outputs that were made again, by their digest, for the case that the study's own have been changed. */
  readonly remade: Map<string, string> = new Map();
  readonly #digests = new Map<string, Promise<FileDigest>>();
  #elsewhere: Promise<Map<number, string[]>> | undefined;

  constructor(
    readonly study: string,
    readonly places: string[],
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Whether the file has this digest. With `mayHaveGrown`, its start may have it. */
  async has(path: string, { sha256, bytes }: FileDigest, mayHaveGrown = false): Promise<boolean> {
    const { size } = statSync(path);
    if (size < bytes || (size > bytes && !mayHaveGrown)) return false;
    const digest = this.#digests.get(`${bytes} ${path}`) ?? digestOfChunks(bytesOf(path, this.signal, bytes));
    this.#digests.set(`${bytes} ${path}`, digest);
    return (await digest).sha256 === sha256;
  }

  async find(wanted: ReadFile): Promise<string | undefined> {
    const mayHaveGrown = isOwnWarc(posix.basename(wanted.path));
    const own = wanted.file && plainFileIn(this.study, wanted.file);
    if (own && (await this.has(own, wanted, mayHaveGrown))) return own;
    const remade = this.remade.get(wanted.sha256);
    if (remade || wanted.file) return remade;
    this.#elsewhere ??= this.#filesBySize();
    const all = await this.#elsewhere;
    const grown = mayHaveGrown ? [...all.values()].flat().filter((path) => sharedEnd(path, wanted.path) > 0) : [];
    const candidates = [...(all.get(wanted.bytes) ?? []), ...grown];
    for (const path of candidates.sort((a, b) => sharedEnd(b, wanted.path) - sharedEnd(a, wanted.path))) {
      if (await this.has(path, wanted, mayHaveGrown)) return path;
    }
    return undefined;
  }

  async #filesBySize(): Promise<Map<number, string[]>> {
    const files = new Map<number, string[]>();
    for (const place of this.places) {
      for (const path of await filesUnder(place, { listClosed: true })) {
        const stats = statSync(path, { throwIfNoEntry: false });
        if (stats?.isFile()) files.get(stats.size)?.push(path) ?? files.set(stats.size, [path]);
      }
    }
    return files;
  }
}

export const isUnnamed = (path: string): boolean => path.startsWith(IN_STUDY) || path.startsWith(ELSEWHERE);

/** A stored path as it is shown: without `$STUDY` or `$ELSEWHERE`. */
export const shortPath = (path: string): string =>
  path === "-" ? "stdin" : path.replace(/^\$(STUDY|ELSEWHERE(-\d+)?)\//, "");

/** Its message is the first of its lines. */
export class MissingInputsError extends BacktrawlError {
  constructor(readonly lines: [string, ...string[]]) {
    super(lines[0]);
  }
}

function missingError(missing: ReadFile[], { study, places }: InputFinder): BacktrawlError {
  const inside = missing.find(({ file }) => file)?.file;
  if (inside) {
    const state = plainFileIn(study, inside) ? "has been changed or replaced since" : "is missing";
    return new BacktrawlError(
      `It read ${inside}, which ${state}. Put back the file that it read, or run its command again with --force.`,
    );
  }
  const named = missing.slice(0, 5).map(({ path, bytes, sha256 }) => {
    return `${shortPath(path)} (${size(bytes)}, SHA-256 ${sha256})`;
  });
  const more = missing.length > named.length ? [`And ${missing.length - named.length} more.`] : [];
  const remedy = places.length > 0 ? "Nothing under --inputs has the same bytes." : "Give the place with --inputs.";
  const files = counted(missing.length, "file");
  return new MissingInputsError([`It needs ${files} that the study doesn't hold. ${remedy}`, ...named, ...more]);
}

export class Stage {
  readonly workingFolder: string;
  /** The file that stands for stdin. */
  stdin: string | undefined;
  /** These take the stage's own place out of the paths and addresses that a job wrote. */
  readonly respellings: Replacement[];

  constructor(
    readonly root: string,
    private readonly step: Step,
  ) {
    const paths = [...step.read.map(({ path }) => path), ...(step.empty_folders ?? [])];
    const depth = paths.reduce((most, path) => Math.max(most, path.split("..").length), 1);
    this.workingFolder = join(root, posix.resolve("/", step.working_folder ?? "_/".repeat(Math.min(depth, 64))));
    this.respellings = [
      [pathToFileURL(root).href, "file://"],
      [root, ""],
    ];
    mkdirSync(this.#checked(this.workingFolder, "its working folder"), { recursive: true });
  }

  /** What a job on this stage is given for a path of the step. */
  pathFor(path: string): string {
    const staged = isUnnamed(path) ? this.root + sep + path : isAbsolute(path) ? this.root + path : path;
    this.#checked(resolve(this.workingFolder, staged), path);
    return staged;
  }

  /** Where a path of the step leads on this stage. */
  placeOf(path: string): string {
    return resolve(this.workingFolder, this.pathFor(path));
  }

  /** A folder with working state would be taken for a collection and repaired, and one named `http:` would make a URL a path. */
  #checked(place: string, name: string): string {
    const inner = pathBelow(this.root, place);
    const isHarmless = (name: string): boolean => name !== STATE_FOLDER && !/^[a-z]+:$/.test(name);
    if (inner?.toLowerCase().split("/").every(isHarmless)) return place;
    throw new BacktrawlError(`It names ${name}, which is none of the files that it recorded.`);
  }

  /** Throws if a file can't be found. */
  async set(finder: InputFinder): Promise<void> {
    const missing: ReadFile[] = [];
    for (const folder of this.step.empty_folders ?? []) mkdirSync(this.placeOf(folder), { recursive: true });
    for (const wanted of this.step.read) {
      const [path, source] = [this.placeOf(wanted.path), await finder.find(wanted)];
      // A path such as `a/../b` leads nowhere without `a`.
      for (const { index } of wanted.path.matchAll(/(?<=.)\/\.\.\//g)) {
        mkdirSync(this.placeOf(wanted.path.slice(0, index)), { recursive: true });
      }
      if (source === undefined) missing.push(wanted);
      else if (wanted.path === "-") this.stdin = source;
      else if (existsSync(path)) continue;
      else if (statSync(source).size === wanted.bytes) linkOrCopy(source, path);
      else await writeAtomically(path, bytesOf(source, undefined, wanted.bytes));
    }
    if (missing.length > 0) throw missingError(missing, finder);
  }
}
