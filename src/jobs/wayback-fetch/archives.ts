import type { Capture } from "../../model/capture.js";
import { messageOf } from "../../model/errors.js";
import { cacheFolder } from "../../model/settings.js";
import { openReader, type Reader } from "../../read/reader.js";
import { type Settings, settingsOf } from "../../run/settings.js";
import type { Choices, WaybackOptions } from "./choices.js";

/** The archives behind all requests that have the same settings. */
interface Shared {
  opened?: { settings: Settings; reader: Reader };
  /** The latest request's. A pause holds up all of them alike. */
  onNotice?: WaybackOptions["onNotice"];
}

const known = new Map<string, Shared>();
const unfinished = new Set<Shared>();

/** Or a timeout that is worked out for each request would open the archives anew each time. */
const wholeSeconds = (timeout: number | undefined): number | undefined => timeout && Math.ceil(timeout);

function sharedBy({ archive, rate, userAgent, timeout, collection }: WaybackOptions): Shared {
  const key = JSON.stringify([
    archive ?? process.env.BACKTRAWL_ARCHIVE,
    rate,
    userAgent,
    wholeSeconds(timeout),
    collection ?? cacheFolder(),
  ]);
  const shared = known.get(key) ?? {};
  known.set(key, shared);
  return shared;
}

/** Nobody closes a `fetch`. A process that ends more abruptly leaves a WARC that the next one finishes. */
function finishAll(): void {
  for (const { opened, onNotice } of unfinished) opened?.reader.close().catch((error) => onNotice?.(messageOf(error)));
  unfinished.clear();
}

export function archivesFor(options: WaybackOptions): { settings: Settings; reader: Reader } {
  const shared = sharedBy(options);
  shared.onNotice = options.onNotice;
  if (!shared.opened) {
    const settings = settingsOf({ ...options, timeout: wholeSeconds(options.timeout) });
    const onNotice = (text: string): void => shared.onNotice?.(text);
    const reader = openReader(settings, {
      downloads: true,
      onNotice,
      onFailure: ({ error }) => onNotice(error.message),
    });
    shared.opened = { settings, reader };
  }
  if (unfinished.size === 0) process.once("beforeExit", finishAll);
  unfinished.add(shared);
  return shared.opened;
}

/** The good capture nearest the date, or else the newest, from the first archive that has one. */
export function readArchived(
  url: string,
  { options, at, within }: Choices,
  signal?: AbortSignal,
  optional?: boolean,
): Promise<Capture> {
  const { reader } = archivesFor(options);
  return at ? reader.nearest(url, at, { within, signal }) : reader.newest(url, signal, optional);
}
