import { closeSync, fsyncSync, ftruncateSync, mkdirSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { lock } from "../storage/lock.js";
import type { Catalog } from "./catalog.js";
import { warcinfoRecord } from "./kept-record.js";
import { archiveFolder, markFinished, newWarcName, openFolder, ownVolume, sizeNote, writerLock } from "./layout.js";
import { indexFinished } from "./repair.js";

/**
 * A WARC that this process is writing. Records are appended and then committed, and only what is committed counts:
 * readers stop there, and a repair cuts there.
 */
export class WarcFile {
  readonly path: string;
  /** Its number in the catalog. */
  number = 0;
  /** Where the next byte goes. */
  end = 0;
  #committed = 0;
  #warc = -1;
  #note = -1;

  private constructor(
    private readonly catalog: Catalog,
    readonly name: string,
    private readonly release: () => void,
  ) {
    this.path = join(archiveFolder(catalog.base), name);
  }

  static async begin(catalog: Catalog, info: Record<string, string> | undefined): Promise<WarcFile> {
    const name = newWarcName();
    mkdirSync(openFolder(catalog.base), { recursive: true });
    mkdirSync(archiveFolder(catalog.base), { recursive: true });
    const file = new WarcFile(catalog, name, await lock(writerLock(catalog.base, name)));
    try {
      file.#note = openSync(sizeNote(catalog.base, name), "wx");
      file.#warc = openSync(file.path, "wx");
      // A kill loses nothing that was written. For a power cut there is the check in `repair`.
      catalog.exec("PRAGMA synchronous = OFF");
      file.commit(() => {
        file.number = catalog.beginFile(`archive/${name}`);
        file.append(warcinfoRecord(name, info));
      });
      return file;
    } catch (error) {
      file.abandon();
      throw error;
    }
  }

  append(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(this.#warc, bytes, done, bytes.length - done, this.end + done);
    }
    this.end += bytes.length;
  }

  /** Runs `work`, which may append and change the catalog, while no other process can, and commits all of it. */
  commit<Result>(work: () => Result): Result {
    const result = this.catalog.transaction(() => {
      const result = work();
      this.catalog.describeFile(this.number, [ownVolume(this.path, this.end)], null);
      this.#noteSize(this.end);
      return result;
    });
    this.#committed = this.end;
    return result;
  }

  /** Commits without the catalog, which hears of the new size with the next commit or repair. */
  noteWhole(): void {
    this.#noteSize(this.end);
    this.#committed = this.end;
  }

  /** Takes back what was appended since the last commit. */
  rollBack(): void {
    this.end = this.#committed;
    ftruncateSync(this.#warc, this.end);
    this.#noteSize(this.end);
  }

  /** Writes its index. From then on nothing changes the file. */
  async finish(): Promise<void> {
    try {
      this.commit(() => {});
      fsyncSync(this.#warc);
      this.catalog.exec("PRAGMA synchronous = NORMAL");
      await indexFinished(this.catalog, this.name);
      markFinished(this.catalog.base, this.name);
    } finally {
      this.abandon();
    }
  }

  /** Lets go of the file as a killed process would. If it is unfinished, the next opening finishes it. */
  abandon(): void {
    for (const file of [this.#warc, this.#note]) if (file >= 0) closeSync(file);
    [this.#warc, this.#note] = [-1, -1];
    this.release();
  }

  #noteSize(size: number): void {
    writeSync(this.#note, String(size).padStart(16, "0"), 0);
  }
}
