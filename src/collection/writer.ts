import { closeSync, fsyncSync, ftruncateSync, mkdirSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { warcRecord, warcRecordAsync, warcRecordStream } from "../formats/warc/write.js";
import type { CaptureHead } from "../model/capture.js";
import { lock } from "../storage/lock.js";
import { type MeasuredBody, SMALL_BODY } from "../storage/spool.js";
import type { Catalog, FiledEntry } from "./catalog.js";
import { type CatalogEntry, entryOf } from "./entry.js";
import {
  ASKED_FIELD,
  addressRecord,
  type RecordOptions,
  type ResponseDraft,
  requestRecord,
  responseDraft,
  warcinfoRecord,
} from "./kept-record.js";
import { archiveFolder, markFinished, newWarcName, openFolder, ownVolume, sizeNote, writerLock } from "./layout.js";
import { indexFinished } from "./repair.js";

/** Up to this size, handing a body to another thread costs more than compressing it here. */
const TINY_BODY = 16 * 1024;

export interface WriterOptions {
  /** A WARC is finished once it has this many bytes. */
  rollAt: number;
  /** More lines for the `warcinfo` record of each WARC. */
  info?: Record<string, string>;
  /** Called for each WARC that this writer begins. */
  onBegin?(name: string): void;
}

/** Writes captures to one WARC after another in a collection, each memento once. */
export class CollectionWriter {
  #file: WarcFile | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly catalog: Catalog,
    private readonly options: WriterOptions,
  ) {}

  /** Returns the path of the WARC that holds the capture. If it fails, nothing of the capture is left. */
  async write(
    capture: CaptureHead,
    body: MeasuredBody,
    options: RecordOptions & { requested?: string },
  ): Promise<string> {
    const { catalog } = this;
    // Other tools tell a POST by its request record.
    const { requested, request = capture.request && {} } = options;
    const draft = responseDraft(capture, body, { ...options.fields, ...(requested && { [ASKED_FIELD]: requested }) });
    const entry = entryOf(draft.record);
    const member = body.length <= SMALL_BODY ? await smallMember(draft, body) : undefined;

    return this.#enqueue(async () => {
      const known = this.#file && member ? undefined : this.#copyOf(entry);
      if (known && !this.#isNewAddress(requested, known)) return catalog.pathOf(known.name);
      const file = await this.#openFile();
      const offset = file.end;
      try {
        if (!member && !known) {
          for await (const chunk of memberStream(draft, body)) file.append(chunk);
        }
        return file.commit(() => {
          // Inside the transaction, no other process can add a copy between this check and the write.
          const copy = known ?? this.#copyOf(entry);
          if (copy) {
            if (file.end > offset) file.rollBack();
            if (requested && copy.id && this.#isNewAddress(requested, copy)) {
              file.append(addressRecord(requested, copy.id, copy.url));
              catalog.addAddress(file.number, requested, copy.id);
            }
            return catalog.pathOf(copy.name);
          }
          if (member) file.append(member);
          catalog.add(file.number, { ...entry, offset, length: file.end - offset });
          if (requested && entry.id) catalog.addAddress(file.number, requested, entry.id);
          if (request) file.append(requestRecord(draft, request));
          return file.path;
        });
      } catch (error) {
        this.#rollBack(file);
        throw error;
      }
    });
  }

  /** Writes a record that the catalog doesn't list, and returns the path of its WARC. */
  add(member: Buffer): Promise<string> {
    return this.#enqueue(async () => {
      const file = await this.#openFile();
      try {
        file.append(member);
        file.noteWhole();
        return file.path;
      } catch (error) {
        this.#rollBack(file);
        throw error;
      }
    });
  }

  /** Finishes the open WARC, after the writes that are waiting. A later write begins another. */
  finish(): Promise<void> {
    return this.#enqueue(() => this.#finishFile());
  }

  /** Leaves the open WARC for the next opening to finish. */
  abandon(): Promise<void> {
    return this.#enqueue(async () => {
      this.#file?.abandon();
      this.#file = undefined;
    });
  }

  #enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #openFile(): Promise<WarcFile> {
    if (this.#file && this.#file.end < this.options.rollAt) return this.#file;
    await this.#finishFile();
    this.#file = await WarcFile.begin(this.catalog, this.options.info);
    this.options.onBegin?.(this.#file.name);
    return this.#file;
  }

  async #finishFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.finish();
  }

  #rollBack(file: WarcFile): void {
    try {
      file.rollBack();
    } catch {
      file.abandon();
      this.#file = undefined;
    }
  }

  /** What was kept as a part of a page is no copy of a page. */
  #copyOf({ key, url, timestamp, source, status, digest, needer }: CatalogEntry): FiledEntry | undefined {
    if (!source) return undefined;
    const role = needer ? "" : "AND needer IS NULL";
    const clauses = `key = ? AND timestamp = ? AND url = ? AND source = ? AND status = ? AND digest = ? ${role} LIMIT 1`;
    return this.catalog.entries(clauses, key, timestamp, url, source, status, digest)[0];
  }

  #isNewAddress(requested: string | undefined, { id }: FiledEntry): boolean {
    return !!requested && !this.catalog.all("SELECT 1 FROM addresses WHERE asked = ? AND id = ?", requested, id).length;
  }
}

async function smallMember(draft: ResponseDraft, body: MeasuredBody): Promise<Buffer> {
  const block: Uint8Array[] = [draft.head];
  for await (const chunk of body.read()) block.push(chunk);
  return body.length <= TINY_BODY
    ? warcRecord(draft.fields, Buffer.concat(block))
    : warcRecordAsync(draft.fields, block);
}

/** A response record as one gzip member, in constant memory. */
export async function* responseMember(draft: ResponseDraft, body: MeasuredBody): AsyncGenerator<Uint8Array> {
  if (body.length <= SMALL_BODY) yield await smallMember(draft, body);
  else yield* memberStream(draft, body);
}

function memberStream({ fields, head }: ResponseDraft, body: MeasuredBody): AsyncIterable<Uint8Array> {
  async function* block(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* body.read();
  }
  return warcRecordStream(fields, head.length + body.length, block());
}

/**
 * A WARC that this process is writing. Records are appended and then committed, and only what is committed counts:
 * readers stop there, and a repair cuts there.
 */
class WarcFile {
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

  static async begin(catalog: Catalog, info: WriterOptions["info"]): Promise<WarcFile> {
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
