import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { MementoAddress, Scope } from "../../model/archive.js";
import { distance, fromTimestamp, isoDate, type Period, parsePeriod } from "../../model/dates.js";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import { plainError } from "../../model/failures.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { Settings } from "../settings.js";
import type { Listing, PageUnit, ParsedInput, SettledUnit } from "../unit.js";
import { mementoAt, typedMemento, urlIn, wildcardProblem } from "./address.js";

/** What a job makes of a URL: its page, its mementos, or the original URL alone, whatever led to it. */
export type Want = "pages" | "listings" | "urls";

export interface ParseOptions {
  settings: Settings;
  want: Want;
  /** Told in a sentence when a job that wants URLs takes a memento's address for the live page. */
  onMemento?: (text: string) => void;
}

export function unusable(text: string, problem: string | BacktrawlError): SettledUnit {
  const error = plainError(typeof problem === "string" ? new BacktrawlError(problem) : problem);
  return { kind: "settled", failures: [{ input: withoutCredentials(text), error }] };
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

function urlInput(address: string, { settings, want }: ParseOptions, linkedFrom?: string): ParsedInput {
  const url = withoutFragment(address);
  if (want === "listings" || (want === "pages" && settings.range)) return listingOf(url, settings);
  if (want === "pages" && (settings.scope !== "exact" || settings.per !== "day")) {
    throw new UsageError("--per and --scope choose among the mementos of a range of dates. Give --from or --to.");
  }
  if (want === "pages" && settings.at) return { kind: "near", url, at: settings.at, archive: settings.archives[0] };
  return { kind: "live", url, linkedFrom };
}

/** An input that names its own date keeps it, so other dates asked for can only rule it out. */
function datedInput(unit: PageUnit, date: Period, text: string, { range, at, within }: Settings): ParsedInput {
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

function mementoInput(memento: MementoAddress, text: string, options: ParseOptions): ParsedInput {
  const { settings, want } = options;
  const { archive, timestamp } = memento;
  const url = withoutFragment(memento.url);
  const digits = timestamp.replace("*", "");
  if (want === "urls") {
    const today = `today's ${withoutCredentials(url)} is taken in its place`;
    options.onMemento?.(
      `${withoutCredentials(text)} is a memento, and ${today}. To keep the memento, use get and then seal.`,
    );
    return urlInput(url, options);
  }
  if (digits && !fromTimestamp(digits)) return unusable(text, `${digits} is no date. Mend the address.`);
  if (timestamp.endsWith("*")) {
    const range = settings.range ?? (digits ? parsePeriod(digits) : undefined);
    return listingOf(url, { scope: settings.scope, range, archives: [archive] });
  }
  if (want === "listings") return urlInput(url, options);
  return datedInput({ kind: "memento", url, timestamp, archive }, parsePeriod(timestamp), text, settings);
}

/** The columns that can hold a row's input, in the order in which they are tried. */
export const INPUT_COLUMNS = ["memento", "warc", "target", "url"];
const OWN_COLUMNS = ["memento", "warc", "url", "source", "read_from"];
const URL_FIRST = ["target", "url", "memento", "warc"];
/** Zero-width spaces and direction marks come along with an address that is copied from a page. */
const INVISIBLE_EDGES = /^\p{Cf}{1,9}|\p{Cf}{1,9}$/gu;

export interface InputRow {
  /** Empty when the row has no such column. */
  cell(column: string): string;
  /** The table and line, for messages. */
  where: string;
  /** The table's folder, where its relative paths are looked for after the working folder. */
  folder?: string;
}

/** A source, or the path of a file or folder that holds some. */
export type InputOrPath = ParsedInput | { kind: "path"; path: string };

function existingPath(path: string, { folder }: InputRow): string | undefined {
  return [path, ...(folder && !isAbsolute(path) ? [join(folder, path)] : [])].find((place) => existsSync(place));
}

/** What a memento's address or a URL stands for; undefined for any other text. */
export function addressInput(text: string, options: ParseOptions, anyArchive = false): ParsedInput | undefined {
  const memento = anyArchive ? mementoAt(text) : typedMemento(text, options.settings, options.want === "listings");
  if (memento) return mementoInput(memento, text, options);
  const url = urlIn(text);
  return url && urlInput(url.href, options);
}

/** A page chose this text, so it never names a file, and the address guard hears of the page. */
function linkInput(target: string, source: string, options: ParseOptions): ParsedInput {
  const url = webUrl(target, webUrl(source)?.href);
  if (!url) return unusable(target, "It is no http(s) URL.");
  const memento = mementoAt(url.href, options.settings.archives);
  return memento ? mementoInput(memento, target, options) : urlInput(url.href, options, source);
}

/** A page that was asked for with no date, and failed, has `live` or an archive's bare address in `read_from`. */
function namesCapture(row: InputRow): boolean {
  const readFrom = row.cell("read_from");
  const isBareArchive = readFrom.includes("://") && !row.cell("date") && !mementoAt(readFrom);
  return readFrom !== "" && readFrom !== "live" && !isBareArchive;
}

/** The same capture again, from the archive or file that the row was read from. */
function sameCapture(row: InputRow, options: ParseOptions): ParsedInput {
  const [url, readFrom] = [row.cell("url"), row.cell("read_from")];
  const memento = mementoAt(readFrom);
  if (memento) return mementoInput(memento, readFrom, options);
  // A memento whose address doesn't show its date.
  if (webUrl(readFrom)) return { kind: "live", url: readFrom, linkedFrom: undefined };
  const path = existingPath(readFrom, row);
  if (!path) return unusable(url, `${row.where}: it was read from ${readFrom}, which is not there.`);
  try {
    const date = parsePeriod(row.cell("date"), "its date");
    const unit = { kind: "record", url: webUrl(url)?.href ?? url, date: isoDate(date.start), path } as const;
    return datedInput(unit, date, url, options.settings);
  } catch (error) {
    return unusable(url, `${row.where}: ${messageOf(error)}`);
  }
}

export function parseRow(row: InputRow, named: string | undefined, options: ParseOptions): InputOrPath {
  const { want } = options;
  const columns = named ? [named.toLowerCase()] : want === "pages" ? INPUT_COLUMNS : URL_FIRST;
  const column = columns.find((name) => row.cell(name));
  if (!column) return unusable(row.where, `The row has no ${columns.join(" or ")}. Fill it in, or take the row out.`);

  const text = row.cell(column).replace(INVISIBLE_EDGES, "");
  // In a table that was read from pages, any other column holds what a page chose, as a scraped `href` does.
  const scraped = row.cell("read_from") && !OWN_COLUMNS.includes(column) && /^(https?:|[/?]|\.\.?\/)/i.test(text);
  const page = [row.cell("source"), row.cell("read_from") && row.cell("url")].find((url) => webUrl(url));
  if (page && (column === "target" || scraped)) return linkInput(text, page, options);
  if (column === "url" && !named && want === "pages" && namesCapture(row)) {
    return sameCapture(row, options);
  }
  // A URL that a job has listed or read is a real one, whatever it holds.
  const isTyped = !["read_from", "memento", "status"].some((name) => row.cell(name));
  const wildcard = isTyped && wildcardProblem(text, options.settings.archives);
  if (wildcard) return unusable(text, `${row.where}: ${wildcard}`);
  const address = column === "warc" ? undefined : addressInput(text, options, /^(memento|read_from)$/.test(column));
  if (address) return address;
  const path = existingPath(text, row);
  if (path) return { kind: "path", path };
  return unusable(text, `${row.where}: it is ${column === "warc" ? "" : "no URL, and "}no file or folder that exists.`);
}
