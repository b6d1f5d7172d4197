// Reads a collection from its WARC files alone, and writes nothing into it. Its index lies in the cache or a scratch folder.
import { hash } from "node:crypto";
import { mkdirSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { ArchiveRecord } from "../formats/warc/record.js";
import { readRecordAt } from "../formats/warc/record-at.js";
import { MAX_PAGE_BYTES, readBody } from "../model/capture.js";
import { DamagedFileError, type Failure, UsageError } from "../model/errors.js";
import { storageError } from "../storage/errors.js";
import { lock } from "../storage/lock.js";
import {
  type AnswerLabel,
  type AnswerLine,
  answerHeadOf,
  answerLinesIn,
  keyOf,
  type Question,
} from "./answer-record.js";
import { Catalog } from "./catalog.js";
import { CollectionFolder } from "./collection-folder.js";
import { damageIn, updateCatalog } from "./indexing.js";
import { isCollection } from "./layout.js";
import { cachedCatalogPath } from "./open-catalog.js";
import { ownWarcsUnder } from "./run-notes.js";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS answers (
    file INTEGER, offset INTEGER, key TEXT, time INTEGER, step TEXT, command TEXT, place TEXT);
  CREATE INDEX IF NOT EXISTS answers_by_file ON answers (file);`;

const LOOKUPS = `
  CREATE INDEX IF NOT EXISTS addresses_by_id ON addresses (id);
  CREATE INDEX IF NOT EXISTS answers_by_key ON answers (key, time);
  CREATE INDEX IF NOT EXISTS answers_by_place ON answers (key, place, time);
  CREATE INDEX IF NOT EXISTS answers_by_step ON answers (key, step, time) WHERE step IS NOT NULL;`;

interface KeptAnswer {
  /** `input` is the asker's own, in its step or in a run of the same command. */
  givenTo: "input" | "step" | "another";
  time: number;
  read(): Promise<AnswerLine[]>;
}

/** A catalog that also knows where the answers lie. */
class AnswerCatalog extends Catalog {
  constructor(path: string, base: string) {
    super(path, base);
    this.exec(SCHEMA);
  }

  override prepareLookups(): void {
    super.prepareLookups();
    this.exec(LOOKUPS);
  }

  override removeFile(name: string): void {
    this.run("DELETE FROM answers WHERE file = (SELECT file FROM files WHERE name = ?)", name);
    super.removeFile(name);
  }

  override entering(record: ArchiveRecord): ((file: number) => void) | undefined {
    const { keys, label } = answerHeadOf(record) ?? {};
    if (!keys || !label) return undefined;
    const { offset } = record.place;
    const texts = [label.step, label.command, label.place].map((text) => (text === undefined ? null : String(text)));
    return (file) => {
      for (const key of keys) {
        this.run(
          "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?)",
          file,
          offset,
          key,
          Number(label.time) || 0,
          ...texts,
        );
      }
    };
  }

  async linesAt(name: string, offset: number): Promise<AnswerLine[]> {
    const [volume] = this.volumes(name);
    const record = volume && (await readRecordAt(volume, { offset, skip: 0 }));
    if (record && answerHeadOf(record)) return answerLinesIn(await readBody({ body: record.payload }, MAX_PAGE_BYTES));
    throw new DamagedFileError(this.pathOf(name), offset, "has changed or gone since it was indexed");
  }
}

export class OfflineCollection {
  /** The pages. */
  readonly folder: CollectionFolder;

  private constructor(
    private readonly catalog: AnswerCatalog,
    private readonly before: number | undefined,
  ) {
    this.folder = new CollectionFolder(catalog.base, { rollAt: 0, spoolFolder: tmpdir(), catalog, before });
  }

  static async open(
    folder: string,
    { scratch, before }: { scratch?: string; before?: number },
  ): Promise<OfflineCollection> {
    const base = resolve(folder);
    if (!statSync(base, { throwIfNoEntry: false })?.isDirectory()) {
      throw new UsageError(
        `--collection ${folder}: there is no such folder. --offline reads one that a run has filled.`,
      );
    }
    // Refuses a newer format.
    isCollection(base);
    let path = scratch ?? "";
    try {
      path = scratch ? join(scratch, `answers-${hash("sha1", base)}.db`) : cachedCatalogPath(["answers", base]);
      mkdirSync(dirname(path), { recursive: true });
      const release = await lock(`${path}.lock`);
      try {
        const catalog = new AnswerCatalog(path, base);
        const [unread] = await updateCatalog(catalog, { files: ownWarcsUnder(base), shared: false });
        if (!unread) return new OfflineCollection(catalog, before);
        catalog.close();
        throw unread.error;
      } finally {
        release();
      }
    } catch (error) {
      throw storageError(path || "the cache", error);
    }
  }

  /** The answers to any of the questions: first the asker's own, then all, and each kind from the newest on. */
  async *answers(questions: Question[], asker: Omit<AnswerLabel, "time">, most: number): AsyncGenerator<KeptAnswer> {
    const { step, command, place } = asker;
    const kinds: [givenTo: KeptAnswer["givenTo"], clauses: string, ...values: (string | undefined)[]][] = [
      ["input", "place = ? AND +step = ?", place, step],
      ["step", "step = ?", step],
      ["input", "place = ? AND command = ?", place, command],
      ["another", "true"],
    ];
    const keys = questions.map(keyOf);
    for (const [givenTo, clauses, ...values] of kinds) {
      if (values.includes(undefined)) continue;
      for (const key of keys) {
        await this.catalog.giveWay();
        const found = this.catalog.all<{ name: string; offset: number; time: number }>(
          `SELECT name, offset, time FROM answers CROSS JOIN files USING (file) WHERE key = ? AND time <= ? AND ${clauses}
           ORDER BY time DESC, answers.rowid DESC LIMIT ${most}`,
          key,
          this.before ?? Number.MAX_SAFE_INTEGER,
          ...(values as string[]),
        );
        for (const { name, offset, time } of found) {
          yield { givenTo, time, read: () => this.catalog.linesAt(name, offset) };
        }
      }
    }
  }

  /** Whether any run has kept its answers here. The collections of earlier releases hold only pages. */
  hasAnswers(): boolean {
    return this.catalog.one("SELECT 1 FROM answers LIMIT 1") !== undefined;
  }

  /** The places in its WARC files that can't be read. */
  damage(): Iterable<Failure> {
    return damageIn(this.catalog, (name) => this.catalog.pathOf(name));
  }

  close(): void {
    this.catalog.close();
  }
}
