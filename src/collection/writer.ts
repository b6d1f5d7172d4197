import { setImmediate } from "node:timers/promises";
import { warcRecord, warcRecordAsync, warcRecordStream } from "../formats/warc/write.js";
import type { CaptureHead } from "../model/capture.js";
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
} from "./kept-record.js";
import { WarcFile } from "./warc-file.js";

/** Up to this size, handing a body to another thread costs more than compressing it here. */
const TINY_BODY = 16 * 1024;

interface WriterOptions {
  /** A WARC is finished once it has this many bytes. */
  rollAt: number;
  /** More lines for the `warcinfo` record of each WARC. */
  info?: Record<string, string>;
  /** Called for each WARC that this writer begins. */
  onBegin?(name: string): void;
}

/** A capture on its way into a WARC. */
interface Write extends Pick<RecordOptions, "request"> {
  draft: ResponseDraft;
  entry: CatalogEntry;
  requested: string | undefined;
  /** Its record, unless that is too large to hold. */
  member?: Buffer;
  /** The WARC that holds it, once it was committed along with another. */
  path?: string;
}

/** Writes captures to one WARC after another in a collection, each memento once. */
export class CollectionWriter {
  #file: WarcFile | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  readonly #ready = new Set<Write>();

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
    // Other tools tell a POST by its request record.
    const { requested, request = capture.request && {} } = options;
    const draft = responseDraft(capture, body, { ...options.fields, ...(requested && { [ASKED_FIELD]: requested }) });
    const write: Write = { draft, entry: entryOf(draft.record), requested, request };
    if (body.length > SMALL_BODY) return this.#enqueue(() => this.#writeLarge(write, body));
    write.member = await smallMember(draft, body);
    // A transaction costs more than all else in a write, so those that are ready in one turn of the event loop share one.
    this.#ready.add(write);
    await setImmediate();
    return this.#enqueue(async () => write.path ?? this.#writeReady(write));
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

  /** Writes this capture, and with it the others that are ready. If that fails, they are still ready. */
  async #writeReady(first: Write): Promise<string> {
    this.#ready.delete(first);
    const known = this.#file ? undefined : this.#copyOf(first.entry);
    if (known && !this.#isNewAddress(first.requested, known)) return this.catalog.pathOf(known.name);
    const file = await this.#openFile();
    const others = new Map<Write, string>();
    try {
      const path = file.commit(() => {
        const path = this.#enter(file, first, file.end);
        for (const write of this.#ready) {
          if (file.end < this.options.rollAt) others.set(write, this.#enter(file, write, file.end));
        }
        return path;
      });
      for (const [write, path] of others) {
        write.path = path;
        this.#ready.delete(write);
      }
      return path;
    } catch (error) {
      this.#rollBack(file);
      throw error;
    }
  }

  async #writeLarge(write: Write, body: MeasuredBody): Promise<string> {
    const known = this.#copyOf(write.entry);
    if (known && !this.#isNewAddress(write.requested, known)) return this.catalog.pathOf(known.name);
    const file = await this.#openFile();
    const offset = file.end;
    try {
      if (!known) for await (const chunk of memberStream(write.draft, body)) file.append(chunk);
      return file.commit(() => this.#enter(file, write, offset, known));
    } catch (error) {
      this.#rollBack(file);
      throw error;
    }
  }

  /** Call it inside the transaction, where no other process can add a copy between the check and the write. */
  #enter(file: WarcFile, write: Write, offset: number, copy = this.#copyOf(write.entry)): string {
    const { catalog } = this;
    const { draft, entry, member, requested, request } = write;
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
