import { isLocal, placesOfLinks, WAYBACK } from "../archives/addresses.js";
import { type OpenArchiveOptions, openArchive } from "../archives/list.js";
import { listAll } from "../archives/merge.js";
import type { Collection } from "../collection/store.js";
import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import type { Capture, NeededBy } from "../model/capture.js";
import { type Period, parsePeriod } from "../model/dates.js";
import { BacktrawlError, BlockedError, NotArchivedError, StatusError, UsageError } from "../model/errors.js";
import { keepingArchive, storeFor } from "./keeping-archive.js";
import { readMemento, readNearest, readNewest } from "./nearest.js";
import { Outages } from "./outages.js";
import { withPlainPage } from "./page.js";
import { type Redirect, readLinked, readListed, readRedirected } from "./periods.js";

export interface ArchivesOptions extends OpenArchiveOptions {
  /** Their addresses, in the order in which they are asked. */
  archives: readonly string[];
  /** A folder that keeps what is fetched. Default: the cache. */
  collection?: string;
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
}

/** Which capture of a URL is wanted: the one named, the good one nearest `at`, or else the newest good one. */
export interface CaptureQuery {
  url: string;
  signal?: AbortSignal;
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
  #store: Promise<Collection> | undefined;

  constructor(readonly options: ArchivesOptions) {}

  /** The named collection, or else the cache. */
  store(): Promise<Collection> {
    const { collection, onNotice } = this.options;
    this.#store ??= import("../collection/store.js").then(({ openCache, openCollection }) =>
      collection === undefined ? openCache(onNotice) : openCollection(collection),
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

  /** The archive at any address, with nothing kept or recalled. */
  direct(address: string): Promise<Archive> {
    const archive =
      this.#opened.get(address) ??
      openArchive(address, { ...this.options, publicOnly: this.#met.get(address) }).then(
        (opened): Archive =>
          isLocal(address) ? opened : { ...opened, open: (...asked) => opened.open(...asked).then(withPlainPage) },
      );
    this.#opened.delete(address);
    this.#opened.set(address, archive);
    // The links of a harvest name thousands of files. An archive that drops out closes when it is collected.
    if (this.#opened.size > MAX_OPEN) this.#opened.delete([...this.#opened.keys()].find(isLocal) ?? "");
    return archive;
  }

  /** The archive at any address, with what it opens kept. One on this machine needs no cache. */
  async kept(address: string, neededBy?: NeededBy): Promise<Archive> {
    const archive = await this.direct(address);
    if (this.options.collection !== undefined)
      return keepingArchive(storeFor(await this.store(), neededBy?.url), archive);
    return isLocal(address) ? archive : keepingArchive(await this.store(), archive);
  }

  async *list(query: MementoQuery, addresses = this.options.archives): AsyncGenerator<Memento> {
    const archives = await Promise.all(addresses.map((address) => this.direct(address)));
    yield* archives.length === 1 ? (archives[0] as Archive).list(query) : listAll(archives, query);
  }

  /** The capture from the first archive that has it. `optional` says that the live site's answer will do instead. */
  async find(query: CaptureQuery, optional = false): Promise<Capture> {
    const { memento, archives = this.options.archives } = query;
    const read = async (address: string): Promise<Capture> => findIn(await this.kept(address, query.neededBy), query);
    if (!memento) return this.first(read, archives, optional);
    if (memento.isLink) return this.first(read, [...new Set([...placesOfLinks(memento.archive), ...archives])]);
    // An address that no index gave may be a guess, so the other archives that were named may answer it.
    const others = archives.filter((address) => address !== memento.archive);
    const mayGoOn = !memento.period && others.length > 0 && archives.includes(memento.archive);
    return read(memento.archive).catch((error: unknown) => {
      if (!mayGoOn || !(error instanceof NotArchivedError || error instanceof BlockedError)) throw error;
      return this.first(read, others).catch((later: unknown) => {
        throw later instanceof NotArchivedError ? error : later;
      });
    });
  }

  /** Tries the archives in order. One that stays down is asked last, or not at all if an answer is `optional`. */
  async first<T>(read: (address: string) => Promise<T>, addresses: readonly string[], optional = false): Promise<T> {
    const outages = this.#outages;
    const down = addresses.filter((address) => outages.resting(address));
    const up = addresses.filter((address) => !down.includes(address));
    const errors: BacktrawlError[] = optional ? down.flatMap((address) => outages.resting(address) ?? []) : [];
    for (const address of optional ? up : [...up, ...down]) {
      try {
        const found = await read(address);
        outages.note(address);
        return found;
      } catch (error) {
        if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
        outages.note(address, error);
        errors.push(error);
      }
    }
    throw mostTelling(errors);
  }

  async close(): Promise<void> {
    await (await this.#store?.catch(() => undefined))?.close();
  }
}
