// What a URL or a memento's address stands for in a run.

import { pathToFileURL } from "node:url";
import { isLocal } from "../../archives/addresses.js";
import { isRemoteFile, unsigned } from "../../collection/files.js";
import { doiUrl } from "../../formats/doi.js";
import type { MementoAddress, Scope } from "../../model/archive.js";
import { distance, fromTimestamp, isoDate, type Period, parsePeriod } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { plainError } from "../../model/failures.js";
import { middleOf } from "../../model/periods.js";
import { withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { RemoteFiles } from "../../read/remote/files.js";
import type { Settings } from "../settings.js";
import type { Listing, PageUnit, ParsedInput, SettledUnit } from "../unit.js";
import type { RunWatcher } from "../watcher.js";
import { mementoAt, typedMemento, urlIn } from "./address.js";

/** What a job makes of a URL: its page, its mementos, or the original URL alone, whatever led to it. */
type Want = "pages" | "listings" | "urls";

/** Reads files for the URLs that they cite. */
export interface CitingFiles {
  /** Whether a file or pipe that begins so is a document, and no table. */
  isDocument(name: string, start: Buffer): boolean;
  inputsAt(path: string, name: string, options: ParseOptions): AsyncIterable<ParsedInput>;
  /** What two spellings of one citation have in common. */
  keyOf(url: string): string;
  close(): Promise<void>;
}

export interface ParseOptions {
  settings: Settings;
  want: Want;
  /** Whether a wildcard or `--scope` with no range stands for one capture of each URL: the nearest to `--at`, or the newest. */
  takesSites?: boolean;
  /** Told in a sentence when a job that wants URLs takes a memento's address for the live page. */
  onMemento?: (text: string) => void;
  /** Set by a job whose URLs are citations: each keeps its date, a DOI is one, and a file stands for those in it. */
  citing?: CitingFiles;
  onNoCitations?(): void;
  watcher?: RunWatcher;
  /** Set by a job that takes a WARC, ARC or WACZ file as an input, and so also the address of one. */
  remoteFiles?: RemoteFiles;
}

/** An input as it may be shown and stored: without a password, whether or not a scheme stands before that, or a signature. */
export const asTyped = (text: string): string =>
  withoutCredentials(unsigned(text)).replace(/^(?!mailto:)[^\s/:]+:[^\s/]*@/i, "");

export function unusable(text: string, problem: string | BacktrawlError): SettledUnit {
  const error = plainError(typeof problem === "string" ? new BacktrawlError(problem) : problem);
  return { kind: "settled", failures: [{ input: asTyped(text), error }] };
}

function listingOf(url: string, { scope, range, archives }: Pick<Listing, "scope" | "range" | "archives">): Listing {
  // The Wayback Machine's users know these wildcards, and its index would act on them anyway.
  const wild: Scope | undefined = url.includes("://*.") ? "domain" : url.endsWith("*") ? "prefix" : undefined;
  return {
    kind: "listing",
    url: url.replace("://*.", "://").replace(/\*$/, ""),
    scope: wild ?? scope,
    range,
    archives,
  };
}

/** No archive holds a capture outside it. It doesn't end today, so that a run asks the same of the archive on any day. */
const ALL_CAPTURES: Period = { start: Date.UTC(1980, 0), end: Date.UTC(2100, 0) };

/** The listing of each URL's good capture nearest `at`, or else its newest. */
function siteListing(listing: Listing, { at, within }: Settings): Listing {
  if (!at) return { ...listing, nearest: { aim: ALL_CAPTURES.end, period: ALL_CAPTURES } };
  const period = {
    start: Math.max(at.start - within, Math.min(ALL_CAPTURES.start, at.start)),
    end: Math.min(at.end + within, Math.max(ALL_CAPTURES.end, at.end)),
  };
  return { ...listing, range: period, nearest: { aim: middleOf(at), period, at } };
}

/** A browser is given the fragment, since a script may choose by it what to show. */
const pageUrl = (address: string, { render }: Settings): string => (render ? address : withoutFragment(address));

export function urlInput(address: string, options: ParseOptions, linkedFrom?: string): ParsedInput {
  const { settings, want, takesSites } = options;
  const url = pageUrl(address, settings);
  if (takesSites && !settings.range && settings.per === "day" && !(linkedFrom && settings.scope === "exact")) {
    const listing = listingOf(url, settings);
    if (listing.scope !== "exact") return siteListing(listing, settings);
  }
  if (want === "listings" || (want === "pages" && settings.range)) return listingOf(url, settings);
  if (want === "pages" && (settings.scope !== "exact" || settings.per !== "day")) {
    throw new UsageError("--per and --scope choose among the mementos of a range of dates. Give --from or --to.");
  }
  if (want === "pages" && settings.at) return { kind: "near", url, at: settings.at, archive: settings.archives[0] };
  return { kind: "live", url, linkedFrom, ...(options.citing && { at: settings.at }) };
}

/** An input that names its own date keeps it, so other dates asked for can only rule it out. */
export function datedInput(unit: PageUnit, date: Period, text: string, { range, at, within }: Settings): ParsedInput {
  if (range && (date.end < range.start || date.start > range.end)) {
    return { kind: "settled", failures: [], skipped: { "outside the dates": 1 } };
  }
  if (at && date.start > at.start === date.end > at.end && distance(date.start, at) > within) {
    return unusable(
      text,
      `It is from ${isoDate(date.start)}, far from --at. Give the URL itself, as with --column url.`,
    );
  }
  return unit;
}

/** A saved page. `url` is the address that a table gives it. */
export function savedInput(path: string, { range, at, sample }: Settings, url?: string): ParsedInput {
  if (range || at || sample) {
    return unusable(path, "A saved page has no date for --from, --to, --at or --per to go by. Leave them out.");
  }
  return { kind: "saved", url: url ?? pathToFileURL(path).href, path };
}

export function mementoInput(memento: MementoAddress, text: string, options: ParseOptions): ParsedInput {
  const { settings, want } = options;
  const { archive, timestamp } = memento;
  const url = pageUrl(memento.url, settings);
  const digits = timestamp.replace("*", "");
  if (options.citing) {
    const at = settings.at ?? (fromTimestamp(digits) ? parsePeriod(digits) : undefined);
    return urlInput(url, { ...options, settings: { ...settings, at } });
  }
  if (want === "urls") {
    const today = `today's ${withoutCredentials(url)} is taken in its place`;
    options.onMemento?.(
      `${withoutCredentials(text)} is a memento, and ${today}. To keep the memento, use get and then seal.`,
    );
    return urlInput(url, options);
  }
  if (digits && !fromTimestamp(digits)) return unusable(text, `${digits} is no date. Mend the address.`);
  if (isLocal(archive)) options.watcher?.named?.(archive);
  if (timestamp.endsWith("*")) {
    const range = settings.range ?? (digits ? parsePeriod(digits) : undefined);
    return listingOf(url, { scope: settings.scope, range, archives: [archive] });
  }
  if (want === "listings") return urlInput(url, options);
  return datedInput({ kind: "memento", url, timestamp, archive }, parsePeriod(timestamp), text, settings);
}

/** What a memento's address or a URL stands for; undefined for any other text. */
export function addressInput(text: string, options: ParseOptions, anyArchive = false): ParsedInput | undefined {
  const memento = anyArchive ? mementoAt(text) : typedMemento(text, options.settings, options.want === "listings");
  if (memento) return mementoInput(memento, text, options);
  const url = urlIn((options.citing && doiUrl(text)) || text);
  return url && urlInput(url.href, options);
}

/**
 * The address of the file on a server that a text of the user's stands for, if it does. A date asks an archive for it
 * instead, unless it has a query. That may be a signature, which no archive must hear of.
 */
export function remoteFileIn(text: string, { remoteFiles, settings }: ParseOptions): string | undefined {
  if (!remoteFiles || !/\.(w?arc|wacz)\b/i.test(text) || mementoAt(text, settings.archives)) return undefined;
  const url = urlIn(text);
  if (!url || (settings.at && !url.search)) return undefined;
  const address = withoutFragment(url.href);
  return isRemoteFile(address) && !unsigned(address).includes("*") ? address : undefined;
}
