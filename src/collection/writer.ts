import { warcRecord, warcRecordAsync, warcRecordStream } from "../formats/warc/write.js";
import { type MeasuredBody, SMALL_BODY } from "../storage/spool.js";
import type { Catalog, Listed } from "./catalog-db.js";
import { type Entry, entryOf } from "./entry.js";
import {
  ASKED_FIELD,
  addressRecord,
  type CaptureHead,
  type Draft,
  draftOf,
  type RecordOptions,
  requestRecord,
} from "./kept-record.js";
import { WarcFile } from "./warc-file.js";

/** Up to this size, handing a body to another thread costs more than compressing it here. */
const TINY_BODY = 16 * 1024;

export interface WriterOptions {
  /** A WARC is finished once it has this many bytes. */
  rollAt: number;
  /** Told of each WARC that this writer begins. */
  onBegin?(name: string): void;
}

/** Writes captures to one WARC after another in a collection, each memento once. */
export class Writer {
  #file: WarcFile | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly catalog: Catalog,
    private readonly options: WriterOptions,
  ) {}

  /** Returns the path of the WARC that holds the capture. If it fails, nothing of the capture is left. */
  async write(capture: CaptureHead, body: MeasuredBody, options: RecordOptions & { asked?: string }): Promise<string> {
    const { catalog } = this;
    const { asked, request } = options;
    const draft = draftOf(capture, body, { ...options.fields, ...(asked && { [ASKED_FIELD]: asked }) });
    const entry = entryOf(draft.record);
    const member = body.length <= SMALL_BODY ? await smallMember(draft, body) : undefined;

    return this.#inTurn(async () => {
      const known = this.#file && member ? undefined : this.#copyOf(entry);
      if (known && !this.#isNewAddress(asked, known)) return catalog.pathOf(known.name);
      const file = await this.#openFile();
      const offset = file.end;
      try {
        if (!member && !known) {
          for await (const chunk of memberStream(draft, body)) file.append(chunk);
        }
        return file.commit(() => {
          // Asked only now, when no other process can add one.
          const copy = known ?? this.#copyOf(entry);
          if (copy) {
            if (file.end > offset) file.rollBack();
            if (asked && copy.id && this.#isNewAddress(asked, copy)) {
              file.append(addressRecord(asked, copy.id, copy.url));
              catalog.addAddress(file.number, asked, copy.id);
            }
            return catalog.pathOf(copy.name);
          }
          if (member) file.append(member);
          catalog.add(file.number, { ...entry, offset, length: file.end - offset });
          if (asked && entry.id) catalog.addAddress(file.number, asked, entry.id);
          if (request) file.append(requestRecord(draft, request));
          return file.path;
        });
      } catch (error) {
        this.#rollBack(file);
        throw error;
      }
    });
  }

  /** Finishes the open WARC, after the writes that are waiting. A later write begins another. */
  finish(): Promise<void> {
    return this.#inTurn(() => this.#finishFile());
  }

  /** Leaves the open WARC for the next opening to finish. */
  abandon(): Promise<void> {
    return this.#inTurn(async () => {
      this.#file?.abandon();
      this.#file = undefined;
    });
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #openFile(): Promise<WarcFile> {
    if (this.#file && this.#file.end < this.options.rollAt) return this.#file;
    await this.#finishFile();
    this.#file = await WarcFile.begin(this.catalog);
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

  #copyOf({ key, timestamp, source, status, digest }: Entry): Listed | undefined {
    if (!source) return undefined;
    const clauses = "key = ? AND timestamp = ? AND source = ? AND status = ? AND digest = ? LIMIT 1";
    return this.catalog.entries(clauses, key, timestamp, source, status, digest)[0];
  }

  #isNewAddress(asked: string | undefined, { id }: Listed): boolean {
    return !!asked && !this.catalog.all("SELECT 1 FROM addresses WHERE asked = ? AND id = ?", asked, id).length;
  }
}

async function smallMember(draft: Draft, body: MeasuredBody): Promise<Buffer> {
  const block: Uint8Array[] = [draft.head];
  for await (const chunk of body.read()) block.push(chunk);
  return body.length <= TINY_BODY
    ? warcRecord(draft.fields, Buffer.concat(block))
    : warcRecordAsync(draft.fields, block);
}

function memberStream({ fields, head }: Draft, body: MeasuredBody): AsyncIterable<Uint8Array> {
  async function* block(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* body.read();
  }
  return warcRecordStream(fields, head.length + body.length, block());
}
