import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { filesUnder, remoteName, shouldBeArchive } from "../../collection/files.js";
import { unfinishedWarcs, wholeVolumesOf } from "../../collection/layout.js";
import { namedLikeSavedPage, withoutPageParts } from "../../formats/saved-files.js";
import { whyNoArchive } from "../../formats/warc/volumes.js";
import { UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { Cell } from "../../model/rows.js";
import type { RemoteFiles } from "../../read/remote/files.js";
import { isRemote } from "../../storage/paths.js";
import { shownName } from "../../storage/piped.js";
import type { ParsedInput } from "../unit.js";
import { type ParseOptions, savedInput, unusable } from "./parse-input.js";

export interface FileHooks {
  /** Told of a file in a folder that is no input, and why, as a summary says it. */
  onStray(reason: string): void;
  /** Told of a file that is passed over, since it was read under this name or another. */
  onRepeat?(): void;
}

interface FileReading extends FileHooks {
  /** Whether the file or folder is new to this reading. Asking makes it known. */
  isNew(path: string): boolean;
}

/** What all names of one file have in common, links included. Some network file systems number no file. */
function fileIdOf(path: string): string {
  if (isRemote(path)) return path;
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return ino > 0n ? `${dev}:${ino}` : realpathSync(path);
  } catch {
    // It is named as unreadable when it is opened.
    return resolve(path);
  }
}

/** Gives a test that is true the first time that it sees a file with these cells. */
export function firstTimes(): (path: string, cells?: Cell[]) => boolean {
  const seen = new Set<string>();
  return (path, cells = []) => seen.size < seen.add(`${fileIdOf(path)} ${JSON.stringify(cells)}`).size;
}

/** A folder is listed as one archive, unless some of its files were listed before. Then the others are, one by one. */
async function newArchivesAt(path: string, { isNew, onRepeat }: FileReading): Promise<string[]> {
  if (!statSync(path).isDirectory()) return [path];
  const files = (await filesUnder(path, { listClosed: true })).filter(shouldBeArchive);
  const fresh = files.filter((file) => isNew(file) || void onRepeat?.());
  return fresh.length === files.length ? [path] : fresh;
}

/** Undefined for a file that is no archive, unless one is `expected`. */
async function volumesIn(path: string, name: string, expected: boolean): Promise<ParsedInput[] | undefined> {
  try {
    const volumes = await wholeVolumesOf(path);
    if (!volumes && expected) return [unusable(name, `It ${await whyNoArchive(path)}.`)];
    return volumes?.map((volume) => ({ kind: "file", volume, name }));
  } catch (error) {
    if (costsOneInput(error)) return [unusable(name, error)];
    if (!(error instanceof Error && "syscall" in error)) throw error;
    return [unusable(name, `It can't be read (${error.message}).`)];
  }
}

/** The saved pages among a folder's files. None if it holds an archive file, whose pages they would repeat. */
async function savedPagesIn(files: string[]): Promise<string[]> {
  if (!files.some(namedLikeSavedPage) || files.some(shouldBeArchive)) return [];
  const own = withoutPageParts(files);
  for (const file of own) {
    if (!namedLikeSavedPage(file) && (await volumesIn(file, file, false))?.[0]?.kind === "file") return [];
  }
  return own.filter(namedLikeSavedPage);
}

/** What each run has found in its remote files. Its inputs are read several times, and a look costs requests. */
const remoteVolumes = new WeakMap<RemoteFiles, Map<string, Promise<ParsedInput[] | undefined>>>();

/** The archives in a file on a server. Two addresses are of one file if they have the same name and version. */
async function* remoteInputs(
  address: string,
  remoteFiles: RemoteFiles,
  { settings, want }: ParseOptions,
  { isNew, onRepeat }: FileReading,
): AsyncGenerator<ParsedInput> {
  const name = remoteName(address);
  if (settings.at) {
    throw new UsageError(
      `--at would look ${name} up in an archive, but what follows its "?" may be a signature, which is never sent to one. ` +
        'To read the file, use --from and --to instead. To look it up, leave out the "?" and the rest, or give its memento.',
    );
  }
  let path: string;
  try {
    path = await remoteFiles.pathAt(address);
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    return isNew(address) ? yield unusable(name, error) : onRepeat?.();
  }
  if (!isNew(path)) return onRepeat?.();
  const known = remoteVolumes.get(remoteFiles) ?? new Map();
  remoteVolumes.set(remoteFiles, known.set(path, known.get(path) ?? volumesIn(path, name, true)));
  const sources: ParsedInput[] = await known.get(path);
  if (want === "pages" || sources[0]?.kind !== "file") yield* sources.map((source) => ({ ...source }));
  else yield { kind: "listing", url: "", scope: "prefix", range: settings.range, archives: [path] };
}

/** The archives or saved pages in a file or under a folder, but for those that this reading has had. */
export async function* inputsAt(
  path: string,
  options: ParseOptions,
  reading: FileReading,
  name = shownName(path),
): AsyncGenerator<ParsedInput> {
  const { settings, want, watcher, remoteFiles } = options;
  if (remoteFiles && isRemote(path)) return yield* remoteInputs(path, remoteFiles, options, reading);
  if (settings.at && namedLikeSavedPage(path)) return yield savedInput(path, settings);
  if (settings.at) {
    throw new UsageError(`--at picks a capture of a URL. Give URLs and --archive ${name}, or use --from and --to.`);
  }
  const { onStray, onRepeat, isNew } = reading;
  if (!isNew(path)) return onRepeat?.();
  if (want === "listings") {
    for (const place of await newArchivesAt(path, reading)) {
      yield { kind: "listing", url: "", scope: "prefix", range: settings.range, archives: [pathToFileURL(place).href] };
    }
    return;
  }
  if (!statSync(path).isDirectory()) {
    const isSaved = want === "pages" && namedLikeSavedPage(path);
    yield* (await volumesIn(path, name, !isSaved)) ?? [savedInput(path, settings)];
    return;
  }
  if (unfinishedWarcs(path).length > 0) await (await import("../../collection/open-catalog.js")).repairCollection(path);
  const files = await filesUnder(path, { listClosed: true });
  const saved = want === "pages" ? await savedPagesIn(files) : [];
  if (saved.length > 0) {
    const folder = savedInput(path, settings);
    if (folder.kind === "settled") return yield folder;
    let at = 0;
    for (const file of files) {
      if (file === saved[at]) {
        at++;
        if (isNew(file)) yield { kind: "saved", url: pathToFileURL(file).href, path: file, isFound: true };
        else onRepeat?.();
      } else if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) {
        yield unusable(file, "The folder can't be read. Check its permissions.");
      } else onStray("files that are not saved pages");
    }
    return;
  }
  let found = false;
  for (const file of files) {
    const sources = await volumesIn(file, file, shouldBeArchive(file));
    found ||= Boolean(sources);
    if (sources?.[0]?.kind === "settled") watcher?.read?.(file, { isRefused: true });
    if (!sources) onStray("files that are not archives");
    else if (isNew(file)) yield* sources;
    else onRepeat?.();
  }
  if (!found) yield unusable(name, "The folder holds no WARC, ARC or WACZ file, and no saved page.");
}
