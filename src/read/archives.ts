import { existsSync } from "node:fs";
import { isLocal, placesOfLinks, WAYBACK } from "../archives/addresses.js";
import { type OpenArchiveOptions, openArchive } from "../archives/list.js";
import { listAll } from "../archives/merge.js";
import type { Question } from "../collection/answer-record.js";
import type { Collection } from "../collection/store.js";
import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import type { Capture, NeededBy } from "../model/capture.js";
import { type Period, parsePeriod } from "../model/dates.js";
import {
  BacktrawlError,
  BlockedError,
  NotArchivedError,
  NotKeptError,
  StatusError,
  UsageError,
} from "../model/errors.js";
import type { Asker } from "../net/fetcher.js";
import { stagedAddress } from "../storage/stage.js";
import type { Asking } from "./answers/answers.js";
import type { Recorder } from "./answers/recorder.js";
import type { Replayer } from "./answers/replayer.js";
import { keepingArchive, storeFor } from "./keeping-archive.js";
import { readMemento, readNearest, readNewest } from "./nearest.js";
import { Outages } from "./outages.js";
import { withPlainPage } from "./page.js";
import { type Redirect, readLinked, readListed, readRedirected } from "./periods.js";

export interface ArchivesOptions extends OpenArchiveOptions {
  /** Their addresses, in the order in which they are asked. */
  archives: readonly string[];
  /** The same as the user named them. Empty if the default was taken. */
  archiveNames?: readonly string[];
  /** A folder that keeps what is fetched, and the answer to each request. Default: mementos only, in the cache. */
  collection?: string;
  /** Without `collection`: one that keeps the answers alone, for a caller that puts its pages there itself. */
  answersTo?: Collection;
  /** Asks no server, and writes nothing into the collection or the cache. */
  offline?: boolean;
  /** Names this run's answers. */
  step?: string;
  /** An offline run leaves out what was kept after this instant. */
  before?: number;
  /** Where an offline run puts the collection's index, in place of the cache. */
  scratch?: string;
  /** Told the address of each archive that is opened. */
  onOpen?(address: string): void;
}

export interface MementoRequest {
  archive: string;
  /** If it is cut short, it stands for its period. */
  timestamp: string;
  /** It is the date of the page that held a link, so any good capture near it will do, in any archive. */
  isLink?: boolean;
  /** The capture must lie in here. Unless it is a link, the archive's index named it for this period. */
  period?: Period;
  /** The index names only these redirects for the period. */
  redirects?: Redirect[];
  /** What the index lists as its digest. */
  digest?: string;
}

/** Which capture of a URL is wanted: the one named, the good one nearest `at`, or else the newest good one. */
export interface CaptureQuery {
  url: string;
  signal?: AbortSignal;
  asker?: Asker;
  memento?: MementoRequest;
  at?: Period;
  /** Where to look, in order. Default: the Reader's archives. */
  archives?: readonly string[];
  /** How far from its date the capture may lie, in milliseconds. Default: any way. */
  within?: number;
  /** Set on the requests of a drawn page, which may have any method and a body. */
  neededBy?: NeededBy;
  /** Whether an archived redirect to this URL may be followed. If not, a `RedirectLeavesError` is thrown. */
  mayFollow?(url: string): boolean;
}

/** The capture that the query wants, from this one archive. */
export function findIn(archive: Archive, query: CaptureQuery): Promise<Capture> {
  const { url, memento, at, within = Infinity, signal, mayFollow, neededBy } = query;
  if (neededBy && (memento || at)) {
    const find = (other: string): Promise<Capture> => findIn(archive, { ...query, url: other, neededBy: undefined });
    return import("./needed.js").then(({ readNeeded }) => readNeeded(archive, { ...query, neededBy }, find));
  }
  const options = { within, signal, mayFollow };
  if (memento) {
    const { timestamp, isLink, period, redirects } = memento;
    if (period && redirects) return readRedirected(archive, redirects, period, options);
    if (period) return (isLink ? readLinked : readListed)(archive, url, timestamp, period, options);
    return isLink
      ? readNearest(archive, url, parsePeriod(timestamp), options)
      : readMemento(archive, url, timestamp, options);
  }
  return at ? readNearest(archive, url, at, options) : readNewest(archive, url, options);
}

const MAX_OPEN = 64;
const REMEMBERED_FACTS = 10_000;
const REPEATED_REMEDY = /Try another archive\. /g;

/** Of several archives' failures, the one that says most. */
function mostTelling(errors: BacktrawlError[]): BacktrawlError {
  return (
    errors.find((error) => error.passing) ??
    errors.find((error) => error instanceof StatusError) ??
    errors.find((error) => error instanceof BlockedError) ??
    errors.find((error) => !(error instanceof NotArchivedError)) ??
    new NotArchivedError([...new Set(errors.map(({ message }) => message))].join(" ").replace(REPEATED_REMEDY, ""))
  );
}

/** A `Reader`'s archives, and the store for what it fetches. Nothing is loaded or opened before it is asked for. */
export class Archives {
  readonly #opened = new Map<string, Promise<Archive>>();
  /** The archives that were met on the live web, and whether each was at a public address. */
  readonly #met = new Map<string, boolean>();
  readonly #outages = new Outages();
  readonly #facts = new Map<string, Promise<unknown>>();
  #store: Promise<Collection> | undefined;
  #recorder: Promise<Recorder> | undefined;
  #replayer: Promise<Replayer> | undefined;

  constructor(readonly options: ArchivesOptions) {}

  /** The named collection, or else the cache. */
  store(): Promise<Collection> {
    const { collection, onNotice, step, archives, archiveNames: named = [] } = this.options;
    this.#store ??= import("../collection/store.js").then(({ openCache, openCollection }) =>
      collection === undefined ? openCache(onNotice) : openCollection(collection, { step, named, archives }),
    );
    return this.#store;
  }

  /** What keeps each answer. Undefined with no collection, and offline. */
  recorder(): Promise<Recorder> | undefined {
    const { collection, answersTo, offline, step, onNotice } = this.options;
    if (offline || (collection === undefined && !answersTo)) return undefined;
    this.#recorder ??= import("./answers/recorder.js").then(
      async ({ Recorder }) =>
        new Recorder(answersTo ?? (await this.store()), { step, onNotice, holdsPages: !answersTo }),
    );
    return this.#recorder;
  }

  /** What gives the kept answers. Undefined unless offline. */
  replayer(): Promise<Replayer> | undefined {
    if (!this.options.offline) return undefined;
    this.#replayer ??= import("./answers/replayer.js").then(({ Replayer }) => Replayer.open(this.options));
    return this.#replayer;
  }

  /** A value that only the network or this machine can tell. It is asked once, and kept for offline runs. */
  fact<T>(question: Question, ask: () => Promise<T>): Promise<T> {
    const answers = this.recorder() ?? this.replayer();
    if (!answers) return ask();
    if (this.#facts.size >= REMEMBERED_FACTS) this.#facts.clear();
    const key = JSON.stringify(question);
    const value = this.#facts.get(key) ?? answers.then((opened) => opened.fact(question, ask));
    this.#facts.set(key, value);
    return value as Promise<T>;
  }

  /** Notes an archive that nobody named. One that was public stays so, whatever its name resolves to later. */
  meet(address: string, isPublic: boolean): void {
    if (!this.isNamed(address)) this.#met.set(address, isPublic);
  }

  hasMet(address: string): boolean {
    return this.#met.has(address);
  }

  isNamed(address: string): boolean {
    return address === WAYBACK || this.options.archives.includes(address);
  }

  /** The archive at any address, with no page kept or recalled. */
  direct(given: string, asking: Asking = {}): Promise<Archive> {
    const [address = given] = this.#placesOf(given);
    return this.#answered(address, asking, () => this.#open(address));
  }

  /** The archive at any address, with what it opens kept. One on this machine needs no cache. */
  kept(given: string, asking: Asking & Pick<CaptureQuery, "memento"> = {}): Promise<Archive> {
    const [address = given] = this.#placesOf(given);
    return this.#answered(address, asking, async () => {
      const archive = await this.#open(address);
      if (this.options.collection !== undefined)
        return keepingArchive(storeFor(await this.store(), asking.neededBy?.url), archive, asking.memento);
      return isLocal(address) ? archive : keepingArchive(await this.store(), archive);
    });
  }

  /** Where an archive's captures are read. A run that names only files and folders asks no server for a memento. */
  #placesOf(address: string): readonly string[] {
    const { archives } = this.options;
    const staysHere = !isLocal(address) && archives.length > 0 && archives.every(isLocal) && !this.hasMet(address);
    return staysHere ? archives : [address];
  }

  /** The archive behind the run's answers. Offline, only one on this machine is opened, and only for what they lack. */
  async #answered(address: string, { asker, neededBy }: Asking, open: () => Promise<Archive>): Promise<Archive> {
    const replayer = await this.replayer();
    const answers = replayer ?? (await this.recorder());
    if (!answers) return open();
    const offline = async (): Promise<Archive> =>
      isLocal(address) && existsSync(new URL(stagedAddress(address).replace(/\*$/, "")))
        ? this.#open(address)
        : (replayer as Replayer).archiveFromPages(address);
    const archive = answers.archiveAt(address, { asker, neededBy }, replayer ? offline : open);
    return isLocal(address) ? archive : { ...archive, needed: undefined };
  }

  #open(address: string): Promise<Archive> {
    if (!this.#opened.has(address)) this.options.onOpen?.(address);
    const archive =
      this.#opened.get(address) ??
      openArchive(address, {
        ...this.options,
        publicOnly: this.#met.get(address),
        spellsAsCopied: this.isNamed(address),
      }).then(
        (opened): Archive =>
          isLocal(address) ? opened : { ...opened, open: (...asked) => opened.open(...asked).then(withPlainPage) },
      );
    this.#opened.delete(address);
    this.#opened.set(address, archive);
    // The links of a harvest name thousands of files. An archive that drops out closes when it is collected.
    if (this.#opened.size > MAX_OPEN) this.#opened.delete([...this.#opened.keys()].find(isLocal) ?? "");
    return archive;
  }

  async *list(query: MementoQuery, addresses = this.options.archives, asker?: Asker): AsyncGenerator<Memento> {
    const archives = await Promise.all(addresses.map((address) => this.direct(address, { asker })));
    yield* archives.length === 1 ? (archives[0] as Archive).list(query) : listAll(archives, query);
  }

  /** The capture from the first archive that has it. `optional` says that the live site's answer will do instead. */
  async find(query: CaptureQuery, optional = false): Promise<Capture> {
    const { memento, archives = this.options.archives } = query;
    if (!memento) return this.findInFirst(query, archives, { optional });
    if (memento.isLink) {
      const { archive } = memento;
      const places = isLocal(archive)
        ? await this.fact(["places", archive], async () => placesOfLinks(archive))
        : [archive];
      // The page may be a copy in a collection that was named before its archive.
      const before = isLocal(archive) ? [] : archives.slice(0, Math.max(archives.indexOf(archive), 0)).filter(isLocal);
      return this.findInFirst(query, [...before, ...places, ...archives]);
    }
    if (this.#placesOf(memento.archive).length > 1) return this.findInFirst(query, [memento.archive]);
    // An address that no index gave may be a guess, so the other archives that were named may answer it.
    const others = archives.filter((address) => address !== memento.archive);
    const mayGoOn = !memento.period && others.length > 0 && archives.includes(memento.archive);
    return findIn(await this.kept(memento.archive, query), query).catch((error: unknown) => {
      if (!mayGoOn || !(error instanceof NotArchivedError || error instanceof BlockedError)) throw error;
      return this.findInFirst(query, others).catch((later: unknown) => {
        throw later instanceof NotArchivedError ? error : later;
      });
    });
  }

  /** `findIn`, by the rules of `first`. With `isDirect`, no page is kept or recalled. */
  findInFirst(
    query: CaptureQuery,
    addresses: readonly string[],
    { optional = false, isDirect = false } = {},
  ): Promise<Capture> {
    const read = async (address: string): Promise<Capture> =>
      findIn(await (isDirect ? this.direct(address, query) : this.kept(address, query)), query);
    // An archive that is passed over has its outage kept as its answer, so that an offline run passes over it too.
    const onResting = async (address: string, outage: BacktrawlError): Promise<void> => {
      if (!this.recorder()) return;
      await findIn(await this.#answered(address, query, () => Promise.reject(outage)), query).catch(
        (error: unknown) => {
          if (error !== outage) throw error;
        },
      );
    };
    return this.first(read, [...new Set(addresses.flatMap((address) => this.#placesOf(address)))], optional, onResting);
  }

  /** Tries the archives in order. One that stays down is asked last, or not at all if an answer is `optional`. */
  async first<T>(
    read: (address: string) => Promise<T>,
    addresses: readonly string[],
    optional = false,
    onResting?: (address: string, outage: BacktrawlError) => Promise<void>,
  ): Promise<T> {
    const outages = this.#outages;
    const errors = new Map<string, BacktrawlError>();
    for (const address of this.options.offline ? [] : addresses) {
      const outage = outages.resting(address);
      if (!outage) continue;
      errors.set(address, outage);
      await onResting?.(address, outage);
    }
    const up = addresses.filter((address) => !errors.has(address));
    for (const address of optional ? up : [...up, ...errors.keys()]) {
      try {
        const found = await read(address);
        outages.note(address);
        return found;
      } catch (error) {
        if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
        // A later archive's capture may not be the one that this would have given. Earlier releases kept no failure.
        if (error instanceof NotKeptError && !(await this.replayer())?.hasOnlyPages) throw error;
        outages.note(address, error);
        errors.set(address, error);
      }
    }
    throw mostTelling(addresses.flatMap((address) => errors.get(address) ?? []));
  }

  async close(): Promise<void> {
    const [store, ...answers] = await Promise.all(
      [this.#store, this.#recorder, this.#replayer].map((opened) => opened?.catch(() => undefined)),
    );
    await Promise.all(answers.map((opened) => opened?.close())).finally(() => store?.close());
  }
}
