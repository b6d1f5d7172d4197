import { basename } from "node:path";
import { surtKey } from "../formats/cdxj.js";
import { keptFlaws } from "../formats/warc/capture.js";
import { mementoUri, type NeededQuery } from "../model/archive.js";
import type { Capture, CaptureHead } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { codeOf, DamagedFileError } from "../model/errors.js";
import type { RecallFilter } from "../model/store.js";
import { storageCode, storageError } from "../storage/errors.js";
import { type MeasuredBody, type Spool, spool } from "../storage/spool.js";
import { BrokenCatalogError, type Catalog, type FiledEntry } from "./catalog.js";
import { keptHead, type RecordOptions } from "./kept-record.js";
import { isCollection, makeCollection, ownWarcs, warcNameStart, wasBegunBy } from "./layout.js";
import { ownAnswer } from "./needed.js";
import { isWritableCollection, openOwnCatalog } from "./open-catalog.js";
import { CollectionWriter } from "./writer.js";

interface FolderOptions {
  rollAt: number;
  /** Where large bodies are held until they are written or read. */
  spoolFolder: string;
  /** A catalog that lies elsewhere. The folder is then only read. */
  catalog?: Catalog;
  /** Leaves out the WARCs that were begun after this instant. */
  before?: number;
  /** More lines for the `warcinfo` record of each WARC. */
  info?: Record<string, string>;
  /** Called for each WARC that is begun or read from. */
  onUse?(name: string): void;
  /** Called when a WARC is begun and when the last is finished. */
  onGrowth?(catalog: Catalog, closing: boolean): void;
}

const ROLES = { page: "needer IS NULL", part: "needer IS NOT NULL", any: "TRUE" };

export type KeptRole = keyof typeof ROLES;

interface OpenFolder {
  catalog: Catalog;
  /** Undefined for a folder that is read-only. */
  writer: CollectionWriter | undefined;
}

export function withBody(head: CaptureHead, body: Spool): Capture {
  async function* read(): AsyncGenerator<Uint8Array> {
    try {
      yield* body.read();
    } finally {
      body.release();
    }
  }
  return { ...head, keptAs: body.sha256, body: read, discard: body.release };
}

/** One process's use of a collection's folder, which it opens when first needed. */
export class CollectionFolder {
  #opened: Promise<OpenFolder> | undefined;

  constructor(
    private readonly folder: string,
    private readonly options: FolderOptions,
  ) {
    if (options.catalog) this.#opened = Promise.resolve({ catalog: options.catalog, writer: undefined });
  }

  recall(requested: string, { timestamp = "%", since = 0 }: RecallFilter = {}): Promise<Capture | undefined> {
    // An address has no date of its own in the catalog, but the WARC that notes it is named by when it was begun.
    const noted = "SELECT id FROM addresses CROSS JOIN files USING (file) WHERE asked = ? AND name >= ?";
    const clauses = `id IN (${noted}) AND timestamp LIKE ? ORDER BY name DESC`;
    return this.#firstIntact(clauses, requested, since > 0 ? `archive/${warcNameStart(since)}` : "", timestamp);
  }

  copyOf(archive: string, timestamp: string, url: string): Promise<Capture | undefined> {
    const source = mementoUri(archive, timestamp, url);
    return this.#firstIntact("key = ? AND timestamp = ? AND source = ?", surtKey(url), timestamp, source);
  }

  newest(url: string, role: KeptRole = "page"): Promise<Capture | undefined> {
    const order = "ORDER BY timestamp DESC, name DESC, offset DESC LIMIT 10";
    return this.#firstIntact(`key = ? AND url = ? AND ${ROLES[role]} ${order}`, surtKey(url), url);
  }

  async answerTo(query: NeededQuery): Promise<Capture | undefined> {
    if (!this.#holdsAny()) return undefined;
    return this.#using(async ({ catalog }) => {
      const found = ownAnswer(catalog, query);
      return found && !found.isRepeated ? this.#ifIntact(catalog, found.entry) : undefined;
    });
  }

  /** The newest capture of exactly this URL that was read from its site. */
  newestLive(url: string): Promise<Capture | undefined> {
    const order = "ORDER BY timestamp DESC, name DESC, offset DESC LIMIT 10";
    return this.#firstIntact(`key = ? AND url = ? AND source IS NULL ${order}`, surtKey(url), url);
  }

  /** What this archive last gave as the URL's newest capture, which is asked for by the last second of a day. */
  async recallNewest(archive: string, url: string): Promise<Capture | undefined> {
    if (!this.#holdsAny()) return undefined;
    const addresses = "SELECT asked FROM addresses WHERE id IN (SELECT id FROM captures WHERE key = ?) ORDER BY 1 DESC";
    const all = await this.#using(async ({ catalog }) => catalog.all<{ asked: string }>(addresses, surtKey(url)));
    const dayIn = (address: string): string => address.slice(archive.length + 1, archive.length + 9);
    const asked = all.find(({ asked }) => asked === mementoUri(archive, `${dayIn(asked)}235959`, url))?.asked;
    return asked === undefined ? undefined : this.recall(asked);
  }

  /** A capture whose body has this SHA-256: any, or else only the one of this URL, second and status. */
  withDigest(sha256: string, only?: { url: string; date: number; status: number }): Promise<Capture | undefined> {
    const own = only ? "key = ? AND timestamp = ? AND status = ? AND" : "";
    const values = only ? [surtKey(only.url), toTimestamp(only.date), String(only.status)] : [];
    return this.#firstIntact(`${own} digest = ? AND refers IS NULL LIMIT 10`, ...values, `sha256:${sha256}`);
  }

  /** Writes a record that is no capture. False if the folder is read-only. */
  addRecord(member: Buffer): Promise<boolean> {
    return this.#using(async ({ writer }) => (await writer?.add(member)) !== undefined);
  }

  write(capture: CaptureHead, body: MeasuredBody, options: RecordOptions & { requested?: string }): Promise<string> {
    return this.#using(({ writer }) => {
      if (!writer) throw Object.assign(new Error("read-only"), { code: "EACCES", syscall: "access" });
      return writer.write(capture, body, options);
    });
  }

  async close(): Promise<void> {
    if (!(await this.#opened?.catch(() => undefined))) return;
    await this.#using(async ({ catalog, writer }) => {
      await writer?.finish();
      if (writer) this.options.onGrowth?.(catalog, true);
    });
  }

  #holdsAny(): boolean {
    return this.#opened !== undefined || isCollection(this.folder) || ownWarcs(this.folder).length > 0;
  }

  async #firstIntact(clauses: string, ...values: string[]): Promise<Capture | undefined> {
    if (!this.#holdsAny()) return undefined;
    return this.#using(async ({ catalog }) => {
      for (const entry of catalog.entries(clauses, ...values)) {
        if (!wasBegunBy(entry.name, this.options.before)) continue;
        const capture = await this.#ifIntact(catalog, entry);
        if (capture) return capture;
        // The record is damaged. Without its source, it won't keep a fresh copy from being written as a duplicate.
        catalog.run("UPDATE captures SET source = NULL WHERE rowid = ? AND id = ?", entry.row, entry.id);
      }
      return undefined;
    });
  }

  /** The body is read and checked now, so that damage is a miss and a later eviction does no harm. */
  async #ifIntact(catalog: Catalog, entry: FiledEntry): Promise<Capture | undefined> {
    try {
      const record = await catalog.read(entry);
      const head = keptHead(record);
      const body = await spool(record.payload(), this.options.spoolFolder);
      this.options.onUse?.(basename(entry.name));
      if (head && entry.digest === `sha256:${body.sha256}`)
        return withBody({ ...head, flaws: await keptFlaws(record, body) }, body);
      body.release();
    } catch (error) {
      if (!(error instanceof DamagedFileError) && codeOf(error) !== "ENOENT") throw error;
    }
    return undefined;
  }

  /** If the catalog turns out to be damaged or removed, opens the folder again, which rebuilds it. */
  async #using<Result>(work: (opened: OpenFolder) => Promise<Result>, again = true): Promise<Result> {
    this.#opened ??= this.#open();
    const opening = this.#opened;
    try {
      const opened = await opening;
      await opened.catalog.giveWay();
      return await work(opened);
    } catch (error) {
      if (this.options.catalog) throw storageError(this.folder, error);
      const opened = await opening.catch(() => undefined);
      const lost = error instanceof BrokenCatalogError || /^(ENOENT|SQLITE_(READONLY|IOERR))/.test(storageCode(error));
      if (this.#opened === opening && (lost || !opened)) {
        const abandoned = opened?.writer?.abandon();
        this.#opened = abandoned?.then(() => this.#open());
        this.#opened?.catch(() => {});
      }
      if (lost && again) return this.#using(work, false);
      throw storageError(this.folder, error);
    }
  }

  async #open(): Promise<OpenFolder> {
    const { folder, options } = this;
    try {
      makeCollection(folder);
    } catch (error) {
      if (ownWarcs(folder).length === 0) throw error;
    }
    const catalog = await openOwnCatalog(folder);
    const onBegin = (name: string): void => {
      options.onUse?.(name);
      options.onGrowth?.(catalog, false);
    };
    const writable = isWritableCollection(folder);
    return {
      catalog,
      writer: writable
        ? new CollectionWriter(catalog, { rollAt: options.rollAt, info: options.info, onBegin })
        : undefined,
    };
  }
}
