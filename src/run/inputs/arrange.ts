// Files and tables hold captures in any order and number. This takes one of each period, and puts them in order of date.
import { createHash } from "node:crypto";
import { surtKey } from "../../formats/cdxj.js";
import type { RecordPosition } from "../../formats/warc/record.js";
import { instantOf, isoDate } from "../../model/dates.js";
import type { Failure } from "../../model/errors.js";
import { periodOf, rankOf } from "../../model/periods.js";
import { viewOf, withoutCredentials } from "../../model/urls.js";
import { TemporaryDatabase } from "../../storage/sqlite.js";
import type { Job } from "../job.js";
import { orphansFailure } from "../orphans.js";
import type { Settings } from "../settings.js";
import { cursorOf, type FileInput, type Listing, NOT_PICKED, ORPHANS, type ParsedInput } from "../unit.js";
import { type FiledCapture, FiledPages } from "./filed-pages.js";
import type { OpenInputs } from "./inputs.js";
import { unusable } from "./parse-input.js";

export interface ArrangeOptions
  extends Pick<Settings, "sample" | "range">,
    Pick<Job, "byDate" | "pageByPage" | "reads"> {
  signal: AbortSignal;
  /** The paths of the other files and folders that may hold the originals of revisits. */
  originals(): Promise<string[]>;
  onSkipped(reason: string, count?: number): void;
  onFailure(failure: Failure): void;
  /** Gives a listing's mementos, and last the unit that closes it. */
  list(listing: Listing): AsyncIterable<ParsedInput>;
}

/** A source, or one of a file's records. A file's own item has no offset in it, and so stands before its records. */
interface Item extends RecordPosition {
  source: number;
  instant: number;
  /** The source, or the record's URL and original. Null for a source that is held in memory. */
  json: string | null;
}

const SCHEMA = `CREATE TABLE items (source INTEGER, offset INTEGER, skip INTEGER, instant INTEGER, json TEXT,
    key TEXT, period TEXT, rank INTEGER, tie TEXT);
  CREATE UNIQUE INDEX by_period ON items (key, period) WHERE period IS NOT NULL`;
const INSERT = `INSERT INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
  SET (source, offset, skip, instant, json, rank, tie) = (?1, ?2, ?3, ?4, ?5, ?8, ?9) WHERE (?8, ?9) < (rank, tie)`;
const AS_GIVEN = "source, offset, skip";
const BY_DATE = `instant, ${AS_GIVEN}`;
const OUT_OF_ORDER = `SELECT 1 FROM (SELECT instant < lag(instant) OVER (PARTITION BY key ORDER BY ${AS_GIVEN}) AS goes_back
  FROM items WHERE key IS NOT NULL) WHERE goes_back LIMIT 1`;
const WHOLE = { offset: -1, skip: 0 };
const NEVER = Number.MAX_SAFE_INTEGER;
const AFTER_ALL_GOOD = 1e15;
const ITEMS_PER_QUERY = 500;
/** The bytes of a file whose picks are held in memory together. */
const PICKS_AT_ONCE = 256 * 1024 * 1024;

const namesCaptures = ({ kind }: ParsedInput): boolean => kind === "memento" || kind === "record" || kind === "file";

/** What has no date comes first, and the live web last. */
function orderingInstant(source: ParsedInput): number {
  if (source.kind === "memento") return instantOf(source.timestamp);
  if (source.kind === "record") return Date.parse(source.date);
  if (source.kind === "near") return source.at.start;
  if (source.kind === "listing") return Math.max(source.range?.start ?? -NEVER, -NEVER);
  return source.kind === "live" ? NEVER : -NEVER;
}

/** A link that is to stand for its page's period must be read within it. */
function withPeriodOfLink(source: ParsedInput, { sample }: ArrangeOptions): ParsedInput {
  if (!sample || source.kind !== "memento" || !source.isLink) return source;
  const { start, end } = periodOf(orderingInstant(source), sample.per);
  return { ...source, period: { start, end } };
}

class Arrangement {
  readonly #database = new TemporaryDatabase(SCHEMA);
  /** Files, listings, whose open ranges JSON can't hold, and what has a password, which must reach no file. */
  readonly #held = new Map<number, ParsedInput>();
  readonly #among = createHash("sha256");
  /** Why the files' other records are no pages to read. */
  readonly #skipped = new Map<string, number>();
  #pages: FiledPages | undefined;
  /** How many captures were there to pick from, and how many of them were no records of a whole file. */
  #candidates = 0;
  #namedCandidates = 0;
  #namesCaptures = false;
  #order = AS_GIVEN;
  #digest = "";

  constructor(private readonly options: ArrangeOptions) {}

  async fill(sources: AsyncIterable<ParsedInput>): Promise<void> {
    const { signal, originals, range, reads, byDate, onSkipped } = this.options;
    const files = new Map<number, FileInput>();
    let number = 0;
    for await (const source of sources) {
      signal.throwIfAborted();
      this.#addSource(number, source);
      if (source.kind === "file") files.set(number, source);
      number++;
    }
    for (const [source, file] of files) {
      this.#pages ??= await FiledPages.open([...files.values()], await originals(), signal, reads);
      for await (const capture of this.#pages.capturesIn(file, range)) {
        signal.throwIfAborted();
        this.#addRecord(source, capture);
      }
    }
    if (byDate && ((await this.#addListed()) || this.#database.one(OUT_OF_ORDER))) this.#order = BY_DATE;
    this.#database.exec(`CREATE INDEX in_order ON items (${this.#order})`);
    this.#digest = this.#among.digest("base64url").slice(0, 16);
    // A file that is read in ranges counts what it passes over itself.
    const counted = this.#opensFiles ? "period IS NOT NULL" : "period IS NOT NULL AND offset < 0";
    const picked =
      this.#database.one<{ count: number }>(`SELECT count(*) AS count FROM items WHERE ${counted}`)?.count ?? 0;
    onSkipped(NOT_PICKED, (this.#opensFiles ? this.#candidates : this.#namedCandidates) - picked);
    if (this.#opensFiles) for (const [reason, count] of this.#skipped) onSkipped(reason, count);
    for (const file of this.#opensFiles && this.#skipped.has(ORPHANS) ? files.values() : []) {
      signal.throwIfAborted();
      const count = await this.#pages?.orphansIn(file, range);
      if (count) this.options.onFailure(orphansFailure(file.name, count));
    }
  }

  /** Listings alone give each URL's captures in order. Beside other dates they must be listed first, and then say so. */
  async #addListed(): Promise<boolean> {
    const listings = [...this.#held].flatMap(([number, source]) =>
      source.kind === "listing" ? { number, source } : [],
    );
    const ranges = new Set(listings.map(({ source }) => JSON.stringify([source.range, source.archives])));
    if (ranges.size === 0 || (ranges.size === 1 && !this.#namesCaptures)) return false;
    this.#database.run(
      "DELETE FROM items WHERE source IN (SELECT value FROM json_each(?))",
      JSON.stringify(listings.map(({ number }) => number)),
    );
    for (const { number, source } of listings) {
      this.#held.delete(number);
      let offset = 0;
      for await (const unit of this.options.list(source)) {
        this.#add(
          { source: number, offset: offset++, skip: 0, instant: orderingInstant(unit), json: JSON.stringify(unit) },
          null,
        );
      }
    }
    return true;
  }

  /** Whether each page of a file becomes a source. If not, the file is read in ranges, which is faster. */
  get #opensFiles(): boolean {
    return this.#order === BY_DATE || Boolean(this.options.pageByPage);
  }

  #add(item: Item, key: string | null, tie?: string, isBad = false): void {
    const { sample } = this.options;
    const period = sample && tie !== undefined ? periodOf(item.instant, sample.per) : undefined;
    const rank = sample && period ? rankOf(item.instant, period, sample.pick) + (isBad ? AFTER_ALL_GOOD : 0) : 0;
    if (period) this.#candidates++;
    if (period && item.offset < 0) this.#namedCandidates++;
    const { source, offset, skip, instant, json } = item;
    this.#database.run(INSERT, source, offset, skip, instant, json, key, period?.label ?? null, rank, tie ?? "");
  }

  #addSource(number: number, given: ParsedInput): void {
    const source = withPeriodOfLink(given, this.options);
    this.#namesCaptures ||= namesCaptures(source);
    const json = JSON.stringify(source);
    const isHeld = source.kind === "file" || source.kind === "listing" || withoutCredentials(json) !== json;
    if (isHeld) this.#held.set(number, source);
    if (source.kind === "file") this.#among.update(`${source.name} ${source.volume.start} ${source.volume.size}\n`);
    else if (namesCaptures(source)) this.#among.update(withoutCredentials(json));
    const url = "url" in source ? withoutCredentials(source.url) : undefined;
    const item = { ...WHOLE, source: number, instant: orderingInstant(source), json: isHeld ? null : json };
    this.#add(
      item,
      url === undefined ? null : surtKey(url) + viewOf(url),
      namesCaptures(source) ? url : undefined,
      "isBad" in source,
    );
  }

  #addRecord(source: number, { url, key, tie, original, reasonToSkip, ...place }: FiledCapture): void {
    if (reasonToSkip) this.#skipped.set(reasonToSkip, (this.#skipped.get(reasonToSkip) ?? 0) + 1);
    else this.#add({ ...place, source, json: JSON.stringify({ url, original }) }, key, tie);
    // A range is left to meet such a revisit, and to say why it passes over it.
    if (reasonToSkip === ORPHANS) this.#add({ ...place, source, json: null }, null);
  }

  async *sources(): AsyncGenerator<ParsedInput> {
    const columns = this.#order.split(", ") as (keyof Item)[];
    const query = `SELECT source, offset, skip, instant, json FROM items WHERE (${this.#order}) > (${columns.map(() => "?")})
      ${this.#opensFiles ? "" : "AND offset < 0"} ORDER BY ${this.#order} LIMIT ${ITEMS_PER_QUERY}`;
    for (let last: Item | undefined = { ...WHOLE, source: -1, instant: -NEVER, json: null }; last; ) {
      const from: Item = last;
      const items: Item[] = this.#database.all(query, ...columns.map((column) => from[column]));
      for (const item of items) yield* this.#sourcesOf(item);
      last = items[ITEMS_PER_QUERY - 1];
      await this.#database.giveWay();
    }
  }

  *#sourcesOf({ source: number, offset, skip, instant, json }: Item): Generator<ParsedInput> {
    const source: ParsedInput = this.#held.get(number) ?? JSON.parse(json ?? "");
    if (source.kind !== "file") yield source;
    else if (offset < 0 && this.#pages?.numberOf(source) === -1) {
      yield {
        ...unusable(source.name, "It couldn't be indexed, or has changed meanwhile. Run again."),
        carried: source.carried,
      };
    } else if (!this.#opensFiles) yield this.options.sample ? this.#sampled(number, source) : source;
    else if (offset < 0) yield* this.#pages?.damageIn(source) ?? [];
    else if (json) {
      const { name: path, volume, carried } = source;
      yield {
        kind: "record",
        ...JSON.parse(json),
        date: isoDate(instant),
        path,
        place: { volume, offset, skip },
        carried,
      };
    }
  }

  #sampled(number: number, file: FileInput): FileInput {
    const query = "SELECT offset, skip FROM items WHERE source = ? AND offset >= ? AND offset < ?";
    const between = (from: number, end: number): string[] =>
      this.#database.all<RecordPosition>(query, number, from, end).map(cursorOf);
    const picks = (): string => {
      const digest = createHash("sha256");
      for (let from = 0; from < file.volume.size; from += PICKS_AT_ONCE) {
        for (const cursor of between(from, from + PICKS_AT_ONCE)) digest.update(`${cursor} `);
      }
      return digest.digest("base64");
    };
    return { ...file, sample: { among: this.#digest, picks, between } };
  }

  close(): void {
    this.#database.close();
  }
}

/** The same inputs, with one capture of each period if `sample` says so, and by date if that is wanted and they aren't. */
export function arranged(inputs: OpenInputs, options: ArrangeOptions): OpenInputs {
  let arrangement: Arrangement | undefined;
  let filling: Promise<void> | undefined;
  async function* all(sources: () => AsyncIterable<ParsedInput>): AsyncGenerator<ParsedInput> {
    arrangement ??= new Arrangement(options);
    filling ??= arrangement.fill(sources());
    await filling;
    yield* arrangement.sources();
  }
  /** Work on a pipe's first inputs begins at once, as long as later ones can't change them. */
  async function* piped(): AsyncGenerator<ParsedInput> {
    const sources = inputs.sources();
    for await (const source of sources) {
      const mustWait = options.byDate || (options.sample ? namesCaptures(source) : source.kind === "file");
      if (!mustWait) yield source;
      else {
        yield* all(async function* () {
          yield source;
          yield* sources;
        });
      }
    }
  }
  const again = inputs.again && (() => all(inputs.sources));
  return {
    ...inputs,
    sources: again ?? piped,
    again,
    async close() {
      await inputs.close();
      arrangement?.close();
    },
  };
}
