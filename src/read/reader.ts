import { fileURLToPath } from "node:url";
import { commonCrawlAddress } from "../archives/list.js";
import type { ReplayOptions } from "../archives/replay.js";
import type { Collection } from "../collection/store.js";
import type { Archive } from "../model/archive.js";
import { type Capture, MAX_PAGE_BYTES } from "../model/capture.js";
import type { Period } from "../model/dates.js";
import { BlockedError, type Failure, NotArchivedError } from "../model/errors.js";
import type { Fetcher } from "../net/fetcher.js";
import { pagesOnly } from "../run/live-page.js";
import type { Settings } from "../run/settings.js";
import type { PageUnit } from "../run/unit.js";
import { type NearOptions, readMemento, readNearest, readNewest } from "./nearest.js";
import { firstFrom, severalArchives } from "./several-archives.js";

/** The archives and live sites that a run reads. Nothing is loaded or opened before it is asked for. */
export interface Reader {
  /** The archive as it is, with nothing kept. */
  archive(address: string): Promise<Archive>;
  /** The archive, with what it opens kept in the store. */
  kept(address: string): Promise<Archive>;
  /** Lists from all of these archives as from one. */
  index(addresses: string[]): Promise<Archive>;
  /** The named collection, or else the cache. */
  store(): Promise<Collection>;
  /** The URL's newest good capture in the first archive that has one. */
  newest(url: string, signal?: AbortSignal, optional?: boolean): Promise<Capture>;
  /** The good capture nearest a period, in the first archive that has one. */
  nearest(url: string, at: Period, options: NearOptions): Promise<Capture>;
  /** The unit's capture, which has a 2xx status. */
  open(unit: Exclude<PageUnit, { kind: "record" }>, signal?: AbortSignal): Promise<Capture>;
  close(): Promise<void>;
}

export interface ReaderHooks extends Pick<ReplayOptions, "onNotice" | "limiter" | "downloads"> {
  /** Told of damage in a local archive. */
  onFailure?: (failure: Failure) => void;
  /** Where a local archive's revisits may find their originals, beside `settings.originals`. */
  originals?: string[];
  /** The most that a live body may hold. Default: the limit for a page. */
  maxBytes?: number;
}

async function openArchive(
  address: string,
  net: ReplayOptions,
  { onFailure, originals }: ReaderHooks,
): Promise<Archive> {
  if (address.startsWith("file:")) {
    return (await import("../collection/local-archive.js")).localArchive(fileURLToPath(address), {
      onFailure,
      originals,
    });
  }
  if (address === commonCrawlAddress()) {
    return (await import("../archives/commoncrawl/archive.js")).commonCrawlArchive(net);
  }
  return address.endsWith("/web")
    ? (await import("../archives/wayback/archive.js")).waybackArchive(address, net)
    : (await import("../archives/pywb.js")).pywbArchive(address, net);
}

export function openReader(settings: Settings, hooks: ReaderHooks = {}): Reader {
  const { rate, userAgent, timeout, within, collection, mode } = settings;
  const { maxBytes = MAX_PAGE_BYTES, onNotice, limiter, downloads } = hooks;
  const net: ReplayOptions = { rate, userAgent, timeout, onNotice, limiter, downloads };
  const originals = [...(hooks.originals ?? []), ...settings.originals];
  const archives = new Map<string, Promise<Archive>>();
  const keptArchives = new Map<string, Promise<Archive>>();
  let opened: Promise<Collection> | undefined;
  let live: Promise<Fetcher<Capture>> | undefined;

  function store(): Promise<Collection> {
    opened ??= import("../collection/store.js").then(({ openCache, openCollection }) =>
      collection === undefined ? openCache(hooks.onNotice) : openCollection(collection),
    );
    return opened;
  }
  const archive = (address: string): Promise<Archive> =>
    once(archives, address, () => openArchive(address, net, { ...hooks, originals }));
  const kept = (address: string): Promise<Archive> =>
    once(keptArchives, address, async () => {
      if (address.startsWith("file:") && collection === undefined) return archive(address);
      return (await import("../collection/keeping.js")).keeping(await archive(address), await store());
    });
  const fromFirst = async (read: (archive: Archive) => Promise<Capture>, optional?: boolean): Promise<Capture> =>
    firstFrom(await Promise.all(settings.archives.map(kept)), read, optional);

  const newest: Reader["newest"] = (url, signal, optional) =>
    fromFirst((one) => readNewest(one, url, { signal }), optional);
  const nearest: Reader["nearest"] = (url, at, options) => fromFirst((one) => readNearest(one, url, at, options));

  /** A link's memento address is only a guess at its page's archive, so the others that were named may answer it. */
  async function memento(unit: PageUnit & { kind: "memento" }, signal?: AbortSignal): Promise<Capture> {
    const read = (one: Archive): Promise<Capture> => readMemento(one, unit.url, unit.timestamp, { within, signal });
    const others = settings.archives.filter((address) => address !== unit.archive);
    const mayGoOn = !unit.listed && others.length > 0 && settings.archives.includes(unit.archive);
    return read(await kept(unit.archive)).catch(async (error: unknown) => {
      if (!mayGoOn || !(error instanceof NotArchivedError || error instanceof BlockedError)) throw error;
      return firstFrom(await Promise.all(others.map(kept)), read).catch((later: unknown) => {
        throw later instanceof NotArchivedError ? error : later;
      });
    });
  }

  async function openLive(): Promise<Fetcher<Capture>> {
    const { liveFetcher } = await import("../net/live.js");
    const site = liveFetcher({ ...net, maxBytes, store: collection === undefined ? undefined : await store() });
    return pagesOnly(site, mode, newest);
  }

  return {
    archive,
    kept,
    newest,
    nearest,
    store,
    index: async (addresses) => severalArchives(await Promise.all(addresses.map(archive))),
    async open(unit, signal) {
      const { url } = unit;
      if (unit.kind === "memento") return memento(unit, signal);
      if (unit.kind === "near") return nearest(url, unit.at, { within, signal });
      live ??= openLive();
      return (await live)({ url, linkedFrom: unit.linkedFrom, signal });
    },
    close: async () => (await opened?.catch(() => undefined))?.close(),
  };
}

function once<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
