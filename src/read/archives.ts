import { isFiled, isLocal, placesOfLinks, WAYBACK } from "../archives/addresses.js";
import { type OpenArchiveOptions, openArchive } from "../archives/list.js";
import { listAll } from "../archives/merge.js";
import type { Collection } from "../collection/store.js";
import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import type { Capture, NeededBy } from "../model/capture.js";
import { type Period, parsePeriod } from "../model/dates.js";
import {
  BacktrawlError,
  BlockedError,
  NotArchivedError,
  NotKeptError,
  RemoteFileError,
  StatusError,
  UsageError,
} from "../model/errors.js";
import type { Asker } from "../net/fetcher.js";
import { withoutVersions } from "../storage/paths.js";
import type { AnswerOptions, Asking } from "./answers/answers.js";
import { RunAnswers } from "./answers/run-answers.js";
import { keepingArchive, storeFor } from "./keeping-archive.js";
import { readMemento, readNearest, readNewest } from "./nearest.js";
import { Outages } from "./outages.js";
import { withPlainPage } from "./page.js";
import { type Redirect, readLinked, readListed, readRedirected } from "./periods.js";
import { type RemoteFileOptions, RemoteFiles } from "./remote/files.js";

export interface ArchivesOptions
  extends OpenArchiveOptions,
    Pick<RemoteFileOptions, "credentials" | "insecure" | "onPrivate">,
    Omit<AnswerOptions, "onNotice" | "onFailure"> {
  /** Their addresses, in the order in which they are asked. */
  archives: readonly string[];
  /** The same as the user named them. Empty if the default was taken. */
  archiveNames?: readonly string[];
  /** Told the address of each archive that is opened. */
  onOpen?(address: string): void;
  /** The files on servers that the run's inputs have opened. Default: none yet. */
  remoteFiles?: RemoteFiles;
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
const REPEATED_REMEDY = /Try another archive\. /g;

/** Of several archives' failures, the one that says most. */
function mostTelling(errors: BacktrawlError[]): BacktrawlError {
  const messages = new Set(errors.map(({ message }) => message));
  return (
    errors.find((error) => error.passing) ??
    errors.find((error) => error instanceof StatusError) ??
    errors.find((error) => error instanceof BlockedError) ??
    errors.find((error) => !(error instanceof NotArchivedError)) ??
    new NotArchivedError([...messages].join(" ").replace(REPEATED_REMEDY, ""))
  );
}

/** A `Reader`'s archives, and the store for what it fetches. Nothing is loaded or opened before it is asked for. */
export class Archives {
  readonly answers: RunAnswers;
  readonly remoteFiles: RemoteFiles;
  readonly #opened = new Map<string, Promise<Archive>>();
  /** The archives that were met on the live web, and whether each was at a public address. */
  readonly #met = new Map<string, boolean>();
  readonly #outages = new Outages();
  readonly #unreadFiles = new Set<string>();
  #store: Promise<Collection> | undefined;

  constructor(readonly options: ArchivesOptions) {
    this.answers = new RunAnswers(options, () => this.store());
    this.remoteFiles = options.remoteFiles ?? new RemoteFiles(options);
  }

  /** The named collection, or else the cache. */
  store(): Promise<Collection> {
    const { collection, onNotice, step, archives, archiveNames: named = [] } = this.options;
    this.#store ??= import("../collection/store.js").then(({ openCache, openCollection }) =>
      collection === undefined ? openCache(onNotice) : openCollection(collection, { step, named, archives }),
    );
    return this.#store;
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
    return this.answers.archiveAt(address, asking, () => this.#open(address));
  }

  /** The archive at any address, with what it opens kept. Files need no cache. */
  kept(given: string, asking: Asking & Pick<CaptureQuery, "memento"> = {}): Promise<Archive> {
    const [address = given] = this.#placesOf(given);
    return this.answers.archiveAt(address, asking, async () => {
      const archive = await this.#open(address);
      if (this.options.offline) return archive;
      if (this.options.collection !== undefined)
        return keepingArchive(storeFor(await this.store(), asking.neededBy?.url), archive, asking.memento);
      return this.#isFiled(address) ? archive : keepingArchive(await this.store(), archive);
    });
  }

  /** Where an archive's captures are read. A run that names only files and folders asks no server for a memento. */
  #placesOf(address: string): readonly string[] {
    const { archives } = this.options;
    const staysHere = !isFiled(address) && archives.length > 0 && archives.every(isFiled) && !this.hasMet(address);
    return staysHere ? archives : [address];
  }

  /** What a page has led to is never taken for a file on a server. */
  #isFiled(address: string): boolean {
    return isLocal(address) || (isFiled(address) && !this.hasMet(address));
  }

  #open(address: string): Promise<Archive> {
    if (!this.#opened.has(address)) this.options.onOpen?.(address);
    const archive =
      this.#opened.get(address) ??
      openArchive(address, {
        ...this.options,
        publicOnly: this.#met.get(address),
        spellsAsCopied: this.isNamed(address),
        pathsOf: this.#isFiled(address) ? (given) => this.remoteFiles.pathsOf(given) : undefined,
      }).then(
        (opened): Archive =>
          this.#isFiled(address)
            ? opened
            : { ...opened, open: (...asked) => opened.open(...asked).then(withPlainPage) },
      );
    this.#opened.delete(address);
    this.#opened.set(address, archive);
    // The links of a harvest name thousands of files. An archive that drops out closes when it is collected.
    if (this.#opened.size > MAX_OPEN) this.#opened.delete([...this.#opened.keys()].find(isFiled) ?? "");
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
        ? await this.answers.fact(["places", archive], async () => placesOfLinks(archive))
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
      if (!this.answers.recorder()) return;
      await findIn(await this.answers.archiveAt(address, query, () => Promise.reject(outage)), query).catch(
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
        for (const [passedOver, error] of errors) this.#nameUnreadFile(passedOver, error);
        return found;
      } catch (error) {
        if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
        // A later archive's capture may not be the one that this would have given. Earlier releases kept no failure.
        if (error instanceof NotKeptError && !(await this.answers.replayer())?.hasOnlyPages) throw error;
        outages.note(address, error);
        errors.set(address, error);
      }
    }
    throw mostTelling(addresses.flatMap((address) => errors.get(address) ?? []));
  }

  /** Without this, a mistyped address or an expired signature would go unnoticed wherever a later archive has the page. */
  #nameUnreadFile(address: string, error: BacktrawlError): void {
    if (!(error instanceof RemoteFileError) || this.#unreadFiles.has(address)) return;
    this.#unreadFiles.add(address);
    this.options.onFailure?.({ input: withoutVersions(address), error });
  }

  async close(): Promise<void> {
    await this.remoteFiles.close();
    await this.answers.close().finally(async () => (await this.#store?.catch(() => undefined))?.close());
  }
}
