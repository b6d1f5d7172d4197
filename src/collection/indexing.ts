import { existsSync, statSync } from "node:fs";
import { basename, dirname, relative, sep } from "node:path";
import { isUnderSeal } from "../formats/manifest.js";
import { readWithMethods } from "../formats/warc/methods.js";
import type { Volume } from "../formats/warc/record.js";
import { whyNoArchive } from "../formats/warc/volumes.js";
import {
  BacktrawlError,
  DamagedFileError,
  type Failure,
  messageOf,
  RemoteFileError,
  StorageError,
} from "../model/errors.js";
import { isRemote } from "../storage/paths.js";
import type { Catalog } from "./catalog.js";
import { entryOf, isCaptureRecord, payloadDigest, recordId } from "./entry.js";
import { shouldBeArchive } from "./files.js";
import { ASKED_FIELD } from "./kept-record.js";
import { isOwnWarc, UNKNOWN_SIZE, wholeSize, wholeVolumesOf } from "./layout.js";

const BATCH = 10_000;

/** The file's number, which is known only once the change that enters the file has been made. */
type FileNumber = { file: number };

/** Changes whenever the file's records may have. */
export function stampOf(path: string): string {
  // Its path holds its version.
  if (isRemote(path)) return "remote";
  const whole = wholeSize(path);
  if (whole === undefined) return finishedStamp(path);
  return `open ${whole === UNKNOWN_SIZE ? finishedStamp(path) : whole}`;
}

/** Raise it when the same bytes come to give other entries, so that stored catalogs read their files again. */
const READER_VERSION = 4;

/** What a catalog notes of a file. Every release reads backtrawl's own WARCs alike, so those are never read again. */
const indexedStamp = (path: string): string =>
  isOwnWarc(basename(path)) ? stampOf(path) : `${READER_VERSION}:${stampOf(path)}`;

/** The last folder that was looked at in this turn of the event loop, since files come folder by folder. */
let lastFolder: { path: string; isUnderSeal: boolean } | undefined;

function liesUnderSeal(file: string): boolean {
  const path = dirname(file);
  if (!lastFolder) setImmediate(() => (lastFolder = undefined));
  if (lastFolder?.path !== path) lastFolder = { path, isUnderSeal: isUnderSeal(path) };
  return lastFolder.isUnderSeal;
}

/** Size and modification time can be set at will, so under a seal a later change time counts too. */
export function finishedStamp(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  const stamp = `${stats?.size} ${stats?.mtimeMs}`;
  return stats && stats.ctimeMs !== stats.mtimeMs && liesUnderSeal(path) ? `${stamp} ${stats.ctimeMs}` : stamp;
}

/** Whether a name in a collection's catalog is that of a WARC that backtrawl wrote there. */
export const isOwnWarcName = (name: string): boolean =>
  name === `archive/${basename(name)}` && isOwnWarc(basename(name));

const nameIn = (catalog: Catalog, path: string): string =>
  catalog.base ? relative(catalog.base, path).replaceAll(sep, "/") : path;

/** Reads files into a catalog. Changes go in by the batch, so that no transaction spans a wait for the disk. */
export class Indexer {
  readonly #changes: (() => void)[] = [];

  constructor(
    private readonly catalog: Catalog,
    private readonly signal?: AbortSignal,
  ) {}

  /** Throws if the file can't be opened. Damage inside it is entered in the catalog. */
  async addFile(path: string): Promise<void> {
    const { catalog } = this;
    const stamp = indexedStamp(path);
    const into = { file: 0 };
    this.#queue(() => {
      into.file = catalog.beginFile(nameIn(catalog, path));
    });
    const volumes = await archiveVolumes(path).catch((error) => this.#noteDamage(into, error, path) ?? []);
    for (const [number, volume] of volumes.entries()) await this.#addRecords(into, volume, number, 0);
    this.#queue(() => catalog.describeFile(into.file, volumes, stamp));
  }

  /** Adds the records that a file has gained past `offset`. */
  async addRest(file: number, volume: Volume, offset: number): Promise<void> {
    await this.#addRecords({ file }, volume, 0, offset);
    this.#queue(() => this.catalog.describeFile(file, [volume], null));
  }

  async #addRecords(into: FileNumber, volume: Volume, number: number, offset: number): Promise<void> {
    for await (const item of readWithMethods(volume, { from: { offset, skip: 0 }, signal: this.signal })) {
      this.signal?.throwIfAborted();
      if (item.kind === "damage") this.#noteDamage(into, item.error, volume.path);
      if (item.kind !== "record") continue;
      const requested = item.fields[ASKED_FIELD.toLowerCase()];
      const id = requested && recordId(item.fields[item.type === "metadata" ? "warc-refers-to" : "warc-record-id"]);
      if (requested && id) this.#queue(() => this.catalog.addAddress(into.file, requested, id));
      const enter = this.catalog.entering?.(item);
      if (enter) this.#queue(() => enter(into.file));
      if (!isCaptureRecord(item)) continue;
      const entry = entryOf(item, number);
      if (!entry.digest && !entry.refers) entry.digest = await payloadDigest(item);
      this.#queue(() => this.catalog.add(into.file, entry));
    }
  }

  removeFile(name: string): void {
    this.#queue(() => this.catalog.removeFile(name));
  }

  flush(): void {
    const changes = this.#changes.splice(0);
    if (changes.length === 0) return;
    this.catalog.transaction(() => {
      for (const change of changes) change();
    });
  }

  #queue(change: () => void): void {
    if (this.#changes.push(change) >= BATCH) this.flush();
  }

  #noteDamage(into: FileNumber, error: unknown, path: string): undefined {
    if (!(error instanceof BacktrawlError) || error instanceof StorageError || error instanceof RemoteFileError)
      throw error;
    // It is stored without the path, which changes when the folder is moved.
    const message = error.message.replace(path, "");
    const offset = error instanceof DamagedFileError ? error.offset : 0;
    this.#queue(() => this.catalog.run("INSERT INTO damage VALUES (?, ?, ?)", into.file, offset, message));
  }
}

async function archiveVolumes(path: string): Promise<Volume[]> {
  const volumes = await wholeVolumesOf(path);
  if (volumes || !shouldBeArchive(path)) return volumes ?? [];
  throw new BacktrawlError(`${path} ${await whyNoArchive(path)}.`);
}

export interface CatalogUpdate {
  /** Absolute paths. */
  files: string[];
  /** Whether a file of this name would be among `files` if it existed. Default: every name. */
  covers?: (name: string) => boolean;
  /** Whether the catalog is the collection's own, where writers enter their records themselves. */
  shared: boolean;
  /** Read unchanged files too. */
  again?: boolean;
  /** Called before each file that has to be read. */
  onRead?: (path: string) => void;
  signal?: AbortSignal;
}

/** Brings the catalog in line with the files, and returns those that could not be opened. */
export async function updateCatalog(catalog: Catalog, update: CatalogUpdate): Promise<Failure[]> {
  const { files, covers = () => true, shared, again, onRead, signal } = update;
  const indexer = new Indexer(catalog, signal);
  const unread: Failure[] = [];
  const names = new Set(files.map((path) => nameIn(catalog, path)));
  for (const { name } of catalog.all<{ name: string }>("SELECT name FROM files")) {
    // Another process may have begun a WARC since the files were listed.
    const begunSince = (): boolean => isOwnWarcName(name) && existsSync(catalog.pathOf(name));
    const isOutside = name.split("/").includes("..");
    if (!names.has(name) && (covers(name) || isOutside) && !(shared && begunSince())) indexer.removeFile(name);
  }
  for (const path of files) {
    await catalog.giveWay();
    signal?.throwIfAborted();
    const name = nameIn(catalog, path);
    try {
      if (shared && name === `archive/${basename(path)}` && wholeSize(path) !== undefined) continue;
      const [known] = catalog.all<{ stamp: string | null }>("SELECT stamp FROM files WHERE name = ?", name);
      if (!again && known?.stamp === indexedStamp(path)) continue;
      onRead?.(path);
      await indexer.addFile(path);
    } catch (error) {
      if (!(error instanceof Error && "syscall" in error)) throw error;
      indexer.removeFile(name);
      unread.push({ input: path, error: new StorageError(`Can't read ${path}: ${messageOf(error)}.`) });
    }
  }
  indexer.flush();
  catalog.prepareLookups();
  return unread;
}

/** The damage that indexing met, now or earlier. `shown` turns a file's name into the path that the user knows. */
export function* damageIn(catalog: Catalog, shown: (name: string) => string, only?: string): Generator<Failure> {
  const which = only === undefined ? "file IN (SELECT file FROM damage) ORDER BY name" : "name = ?";
  for (const { file, name } of catalog.all<{ file: number; name: string }>(
    `SELECT file, name FROM files WHERE ${which}`,
    ...(only === undefined ? [] : [only]),
  )) {
    const places = "SELECT offset, message FROM damage WHERE file = ? ORDER BY rowid";
    for (const { offset, message } of catalog.all<{ offset: number; message: string }>(places, file)) {
      const error = new DamagedFileError(shown(name), offset, "");
      error.message = shown(name) + (/^\W/.test(message) ? message : `: ${message}`);
      yield { input: shown(name), error };
    }
  }
}
