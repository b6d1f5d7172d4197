// The files of a download. A body waits, whole, until its turn comes to be named, so that timing changes no name.
// Its name is noted before the file gets it, so a run that is killed at any point leaves nothing unaccounted for.

import { hash } from "node:crypto";
import {
  createReadStream,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from "node:fs";
import { join } from "node:path";
import { markPrivate } from "../../collection/private-marks.js";
import { surtKey } from "../../formats/cdxj.js";
import { urlMark } from "../../formats/file-names.js";
import { toTimestamp } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { writeAtomically } from "../../storage/atomic.js";
import { digestOfChunks } from "../../storage/digest.js";
import { storing } from "../../storage/errors.js";
import { SMALL_BODY } from "../../storage/spool.js";
import { folded, wantedName } from "./names.js";
import type { DownloadState, Fetched } from "./state.js";

/** A row of the table `files`. */
export interface SavedFile {
  id: number;
  /** From the download's folder, with `/` between its parts. */
  name: string;
  sha256: string;
  bytes: number;
  adopted: 0 | 1;
  rewritten: string | null;
}

/** Where an address leads: to the file with this `id`, as the capture of this date. */
export interface FileAtDate {
  file: number;
  instant: number;
  live: 0 | 1;
}

/** A small file is read at once, which spares it a stream and four trips to Node's file threads. */
export async function* chunksOfFile(path: string): AsyncGenerator<Uint8Array> {
  if (statSync(path).size <= SMALL_BODY) yield readFileSync(path);
  else yield* createReadStream(path);
}

export const digestOfFile = async (path: string): Promise<string> => (await digestOfChunks(chunksOfFile(path))).sha256;

export class DownloadFolder {
  constructor(
    readonly path: string,
    readonly state: DownloadState,
  ) {}

  /** What an earlier request with this key gave, if it still `fits` and its bytes are still here. Else it is forgotten. */
  recall(key: string, fits: (fetched: Fetched) => boolean): Fetched | undefined {
    const row = this.state.one<{ fetched: string }>("SELECT fetched FROM requests WHERE key = ?", key);
    if (!row) return undefined;
    const fetched: Fetched = JSON.parse(row.fetched);
    if (fits(fetched) && (existsSync(this.#waiting(key)) || this.#fileOf(key))) return fetched;
    this.state.run("DELETE FROM requests WHERE key = ?", key);
    return undefined;
  }

  /** Keeps a body until `place` names it. `describe` is called once all of it is read. */
  async keep(key: string, body: AsyncIterable<Uint8Array>, describe: () => Fetched): Promise<Fetched> {
    await writeAtomically(this.#waiting(key), body);
    return this.#note(describe(), null);
  }

  /** Notes that a request gave a capture whose file is there already. */
  share(fetched: Fetched, file: number): Fetched {
    rmSync(this.#waiting(fetched.key), { force: true });
    this.#noteAddresses(fetched, file);
    return this.#note(fetched, file);
  }

  /** `file` is null while the body waits. */
  #note(fetched: Fetched, file: number | null): Fetched {
    this.state.run("INSERT OR REPLACE INTO requests VALUES (?, ?, ?)", fetched.key, file, JSON.stringify(fetched));
    return fetched;
  }

  /** The capture's file, which gets its name now if it has none. */
  async place(fetched: Fetched): Promise<SavedFile> {
    const { state } = this;
    const { key, url, instant, sha256, bytes } = fetched;
    const waiting = this.#waiting(key);
    if (!existsSync(waiting)) {
      const file = this.#fileOf(key);
      if (file) return file;
      throw new BacktrawlError(`The file of ${url} was removed or changed while the run went on. Run it again.`);
    }
    const timestamp = fetched.isDated ? toTimestamp(instant) : undefined;
    const identity = hash("sha256", `${timestamp} ${url} ${sha256} ${fetched.ending}`, "base64url").slice(0, 22);
    const known = this.#held("identity = ?", identity);
    const chosen = known ?? (await this.#freeName(fetched, timestamp));
    const file = state.transaction(() => {
      if (!known) {
        const insert = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)";
        state.run(insert, chosen.name, folded(chosen.name), identity, sha256, bytes, chosen.adopted);
      }
      const saved = state.one<SavedFile>("SELECT * FROM files WHERE identity = ?", identity) as SavedFile;
      state.run("UPDATE requests SET file = ? WHERE key = ?", saved.id, key);
      this.#noteAddresses(fetched, saved.id);
      return saved;
    });
    const path = this.pathOf(file);
    // A mark beside each file would put a folder of working state into every folder of the copy.
    if (fetched.isPrivate) markPrivate(join(this.path, file.name.split("/", 1)[0] ?? ""));
    storing(path, () => (known || file.adopted ? rmSync(waiting) : renameSync(waiting, path)));
    return file;
  }

  /** Notes the addresses by which a link can lead to this file. */
  #noteAddresses({ url, asked, instant, archive }: Fetched, file: number): void {
    for (const address of asked ? [url, asked] : [url])
      this.noteAddress(address, { file, instant, live: archive ? 0 : 1 });
  }

  /** Returns whether the address is new. */
  noteAddress(url: string, { file, instant, live }: FileAtDate): boolean {
    const insert = "INSERT OR IGNORE INTO addresses VALUES (?, ?, ?, ?, ?)";
    return this.state.run(insert, surtKey(url), instant, url, file, live) > 0;
  }

  pathOf({ name }: Pick<SavedFile, "name">): string {
    return join(this.path, name);
  }

  /** Where the file's bytes lie as they were captured. */
  originalOf(file: SavedFile): string {
    return file.rewritten ? join(this.state.originals, file.sha256) : this.pathOf(file);
  }

  /** Whether the file is still there as it was written, as far as its size tells, and behind no symbolic link. */
  holds(file: SavedFile): boolean {
    const { name } = file;
    for (let end = name.indexOf("/"); end >= 0; end = name.indexOf("/", end + 1)) {
      if (!this.#entry(name.slice(0, end))?.isDirectory()) return false;
    }
    const stats = this.#entry(name);
    return Boolean(stats?.isFile() && (file.rewritten ? existsSync(this.originalOf(file)) : stats.size === file.bytes));
  }

  #waiting(key: string): string {
    return join(this.state.waiting, key);
  }

  #entry(name: string): Stats | undefined {
    const path = join(this.path, name);
    return storing(path, () => lstatSync(path, { throwIfNoEntry: false }));
  }

  #fileOf(key: string): SavedFile | undefined {
    return this.#held("id = (SELECT file FROM requests WHERE key = ?)", key);
  }

  /** A file that is no longer held is forgotten, which frees its name. */
  #held(where: string, value: string): SavedFile | undefined {
    const file = this.state.one<SavedFile>(`SELECT * FROM files WHERE ${where}`, value);
    if (!file || this.holds(file)) return file;
    this.state.run("DELETE FROM files WHERE id = ?", file.id);
    return undefined;
  }

  #isFile(name: string): boolean {
    return Boolean(this.state.one("SELECT 1 FROM files WHERE folded = ?", folded(name)));
  }

  #spellingOfFolder(name: string): string | undefined {
    return this.state.one<{ name: string }>("SELECT name FROM folders WHERE folded = ?", folded(name))?.name;
  }

  /** Makes the folder. Spellings that a disk may take for one share the first, and a name that is taken gets a `_`. */
  #folderNamed(wanted: string): string {
    for (let count = 0; ; count++) {
      const candidate = wanted + (count === 0 ? "" : count === 1 ? "_" : `_${count}`);
      const known = this.#spellingOfFolder(candidate);
      const name = known ?? candidate;
      const stats = this.#entry(name);
      if (stats?.isDirectory() === false || (!known && this.#isFile(name))) continue;
      if (!known) this.state.run("INSERT INTO folders VALUES (?, ?)", folded(name), name);
      if (!stats) storing(join(this.path, name), () => mkdirSync(join(this.path, name)));
      return name;
    }
  }

  /** The first name that nothing has, or that a file with the very same bytes had before the download came. */
  async #freeName(fetched: Fetched, timestamp: string | undefined): Promise<Pick<SavedFile, "name" | "adopted">> {
    const { url, headers, instant, archive, bytes, sha256 } = fetched;
    const { folders, stem, ending } = wantedName({ ...fetched, contentType: headers["content-type"], timestamp });
    const parent = folders.reduce((above, folder) => `${this.#folderNamed(above + folder)}/`, "");
    const mark = urlMark(archive ? `${url} ${instant}` : url);
    for (let count = 0; ; count++) {
      const name = parent + stem + (count === 0 ? "" : count === 1 ? mark : `${mark}_${count}`) + ending;
      if (this.#isFile(name) || this.#spellingOfFolder(name)) continue;
      const stats = this.#entry(name);
      if (!stats) return { name, adopted: 0 };
      // A page that isn't the download's own could never have its links made local.
      const mayAdopt = !fetched.format && stats.isFile() && stats.size === bytes;
      if (mayAdopt && (await digestOfFile(join(this.path, name)).catch(() => "")) === sha256)
        return { name, adopted: 1 };
    }
  }
}
