// What a row of a table stands for. A row that was read from the past keeps its date, and so do its links.

import { existsSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import { addressOfFile } from "../../archives/addresses.js";
import { isRemoteFile, remoteName, unsigned } from "../../collection/files.js";
import { namedLikeSavedPage } from "../../formats/saved-files.js";
import { hasSecondUrl, surplusInUrl, withoutInvisibleEdges } from "../../formats/tables/address-cell.js";
import type { MementoAddress } from "../../model/archive.js";
import { isSuccess } from "../../model/capture.js";
import { isoDate, type Period, parsePeriod, shortestTimestamp } from "../../model/dates.js";
import { messageOf, UsageError } from "../../model/errors.js";
import { clipped, periodOf } from "../../model/periods.js";
import { periodInCell } from "../../model/spelled-dates.js";
import { fragmentOf, webUrl } from "../../model/urls.js";
import { stagedPath } from "../../storage/stage.js";
import type { TableOptions } from "../options.js";
import type { ParsedInput } from "../unit.js";
import { mementoAt, urlIn, wildcardProblem } from "./address.js";
import {
  addressInput,
  datedInput,
  mementoInput,
  type ParseOptions,
  remoteFileIn,
  savedInput,
  unusable,
  urlInput,
} from "./parse-input.js";

/** The columns that can hold a row's input, in the order in which they are tried. */
export const INPUT_COLUMNS = ["memento", "warc", "target", "url"];
const OWN_COLUMNS = ["memento", "warc", "url", "source", "read_from"];
const URL_FIRST = ["target", "url", "memento", "warc"];
export const CITED_COLUMNS = [...URL_FIRST, "doi"];
/** What the first columns of a list with no header are called, beside `url`. */
const NUMBERED_COLUMNS = Array.from({ length: 10 }, (_, at) => `column${at + 1}`);

export interface InputRow {
  /** Empty when the row has no such column. */
  cell(column: string): string;
  has(column: string): boolean;
  /** The table and line, for messages. */
  where: string;
  /** The table's folder, where its relative paths are looked for after the working folder. */
  folder?: string;
}

/** A source, or the path of a file or folder that holds some, or the address of a file on a server. */
export type InputOrPath = ParsedInput | { kind: "path"; path: string };

/** The row as it was before R or pandas saved it again. R writes an empty cell as `NA`, and pandas 404 as `404.0`. */
function restored(row: InputRow): InputRow {
  const cell = (column: string): string => {
    const text = row.cell(column);
    return text === "NA" ? "" : column === "status" ? text.replace(/\.0$/, "") : text;
  };
  return { cell, has: (column) => row.has(column), where: row.where, folder: row.folder };
}

function existingPath(path: string, { folder }: InputRow, { watcher }: ParseOptions): string | undefined {
  const places = [path, ...(folder && !isAbsolute(path) ? [join(folder, path)] : [])];
  const found = places.map(stagedPath).find((place) => existsSync(place));
  if (found !== undefined) watcher?.named?.(found, found === path ? undefined : folder);
  return found;
}

/** The file that the row was read from, if it is still there or lies on a server. */
function fileOfRow(row: InputRow, options: ParseOptions): string | undefined {
  const readFrom = row.cell("read_from");
  if (!isRemoteFile(readFrom)) return existingPath(readFrom, row, options);
  options.remoteFiles?.know(readFrom);
  return remoteName(readFrom);
}

/** The period that a cell names, or the row's failure. */
function dateIn(row: InputRow, column: string, input: string): Period | ParsedInput {
  try {
    if (row.cell(column)) return periodInCell(row.cell(column), `its ${column}`);
    return unusable(input, `${row.where}: its ${column} is empty. Fill it in, or take the row out.`);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return unusable(input, `${row.where}: ${messageOf(error)}`);
  }
}

/** Whether links are to be read at another time than their page's. */
const asksOtherwise = ({ want, settings: { at, range, mode } }: ParseOptions): boolean =>
  want !== "pages" || Boolean(at ?? range) || mode === "live-only";

function datedLink(
  url: string,
  { archive, timestamp }: Omit<MementoAddress, "url">,
  options: ParseOptions,
): ParsedInput {
  const input = mementoInput({ archive, timestamp, url }, url, options);
  return input.kind === "memento" ? { ...input, isLink: true } : input;
}

/** The file's address, if the row was read from a saved page. The address guard goes by it, since a page can claim any. */
function savedFileOf(row: InputRow): string | undefined {
  const readFrom = row.cell("read_from");
  const isSaved = namedLikeSavedPage(readFrom) && !row.cell("date") && !webUrl(readFrom);
  return isSaved ? pathToFileURL(readFrom).href : undefined;
}

/** A page chose this text, so it never names a file, and the address guard hears of the page. */
function linkInput(target: string, source: string, row: InputRow, options: ParseOptions): ParsedInput {
  const url = webUrl(target, webUrl(source)?.href);
  if (!url) return unusable(target, "It is no http(s) URL.");
  const memento = mementoAt(url.href, options.settings.archives);
  if (memento) return mementoInput(memento, target, options);
  const readFrom = row.cell("read_from");
  const page = isRemoteFile(readFrom) ? undefined : mementoAt(readFrom);
  const isPast = page || (readFrom && readFrom !== "live" && row.cell("date"));
  if (!isPast || asksOtherwise(options)) return urlInput(url.href, options, savedFileOf(row) ?? source);
  if (page) return datedLink(url.href, page, options);
  const date = dateIn(row, "date", url.href);
  if ("kind" in date) return date;
  const file = fileOfRow(row, options);
  const archive = file ? addressOfFile(file) : options.settings.archives[0];
  return datedLink(url.href, { archive, timestamp: shortestTimestamp(date) }, options);
}

/** A carried column may hold a bare host, which as a link would be a path. `faq.pl` is likelier a script than a site. */
const withScheme = (text: string): string =>
  (/^(?!www\.)[^/?]+\.(pl|do|py|sh|md)($|\?)/i.test(text) || text.startsWith("//") ? undefined : urlIn(text)?.href) ??
  text;

/** A row of a `mementos` table that names a good capture stands for its day, and no other day's may stand in for it. */
function forItsDay(input: ParsedInput, row: InputRow, { settings }: ParseOptions): ParsedInput {
  if (input.kind !== "memento" || input.timestamp.length < 14 || !isSuccess(Number(row.cell("status") || 200)))
    return input;
  const second = parsePeriod(input.timestamp);
  return { ...input, period: settings.per === "all" ? second : clipped(periodOf(second.start, "day"), settings.range) };
}

/** So that `--per` takes a good capture if the table has one. */
function withStatus(input: ParsedInput, row: InputRow): ParsedInput {
  const isBad = /^[13-9]\d\d$/.test(row.cell("status"));
  return isBad && (input.kind === "memento" || input.kind === "record") ? { ...input, isBad } : input;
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
  const isFile = isRemoteFile(readFrom);
  const memento = isFile ? undefined : mementoAt(readFrom);
  if (memento) return mementoInput({ ...memento, url: memento.url + fragmentOf(url) }, readFrom, options);
  // A memento whose address doesn't show its date.
  if (webUrl(readFrom) && !isFile) return { kind: "live", url: readFrom, linkedFrom: undefined };
  const path = fileOfRow(row, options);
  if (!path) return unusable(url, `${row.where}: it was read from ${readFrom}, which is not there.`);
  if (namedLikeSavedPage(path) && !row.cell("date") && statSync(path).isFile()) {
    return savedInput(path, options.settings, (webUrl(url) ?? urlIn(url))?.href);
  }
  const date = dateIn(row, "date", url);
  if ("kind" in date) return date;
  const unit = { kind: "record", url: webUrl(url)?.href ?? url, date: isoDate(date.start), path } as const;
  return datedInput(unit, date, url, options.settings);
}

/** Whether the cell is the user's own word, and no address that a page linked to or that a job has listed or read. */
function mayNameFile(row: InputRow, column: string): boolean {
  if (column === "read_from") return true;
  if (row.cell("read_from")) return column === "warc" && row.cell("warc") === row.cell("read_from");
  const isFound =
    column === "target" || row.cell("memento") || row.cell("linked_from") || /^\d{3}$/.test(row.cell("status"));
  return column === "warc" || !(isFound || row.cell(column) === row.cell("target"));
}

export interface RowOptions extends ParseOptions, Pick<TableOptions, "column"> {
  atColumn?: string;
  /** Takes all of a cell for its URL. An output that an earlier release began goes on so, or it would lose those rows. */
  trustsCells?: boolean;
}

function columnsToTry({ column, want, citing }: RowOptions): string[] {
  return column ? [column.toLowerCase()] : want === "pages" ? INPUT_COLUMNS : citing ? CITED_COLUMNS : URL_FIRST;
}

/** Says why a row that a person wrote may hold more than this one URL. */
function surplusIn(row: InputRow, text: string, { column, trustsCells }: RowOptions): string | undefined {
  const isFromJob =
    ["read_from", "linked_from", "error"].some(row.cell) || ["digest", "sha256", "verdict"].some(row.has);
  if (trustsCells || isFromJob || /^\d{3}$/.test(row.cell("status"))) return undefined;
  const surplus = surplusInUrl(text);
  if (surplus) return urlIn(text) && `it ${surplus}.`;
  const hasRival = !column && NUMBERED_COLUMNS.some((name) => row.has(name) && urlIn(row.cell(name)));
  return hasRival
    ? "the row holds several URLs. Give each a row, or add a header with url above those to read."
    : undefined;
}

/** The row's input, as it was typed. */
export function typedIn(saved: InputRow, options: RowOptions): string {
  const row = restored(saved);
  return row.cell(columnsToTry(options).find((name) => row.cell(name)) ?? "");
}

/** The address of the file on a server that the row names, if it does. */
export function remoteFileOf(saved: InputRow, options: RowOptions): string | undefined {
  const row = restored(saved);
  const column = columnsToTry(options).find((name) => row.cell(name)) ?? "";
  const address = remoteFileIn(withoutInvisibleEdges(row.cell(column)), options);
  return address && options.atColumn === undefined && mayNameFile(row, column) ? address : undefined;
}

export function parseRow(saved: InputRow, options: RowOptions): InputOrPath {
  const row = restored(saved);
  const { want, column: named, atColumn } = options;
  const columns = columnsToTry(options);
  const column = columns.find((name) => row.cell(name));
  if (!column) return unusable(row.where, `The row has no ${columns.join(" or ")}. Fill it in, or take the row out.`);

  const text = withoutInvisibleEdges(row.cell(column));
  if (atColumn !== undefined) {
    const at = dateIn(row, atColumn, text);
    if ("kind" in at) return at;
    const input = parseRow(row, { ...options, atColumn: undefined, settings: { ...options.settings, at } });
    if (input.kind !== "path") return input;
    throw new UsageError(
      `${row.where}: --at-column picks a capture of a URL. Give URLs and --archive ${unsigned(text)}, or use --from and --to.`,
    );
  }
  // In a table that was read from pages, any other column holds what a page chose, as a scraped `href` does.
  const isScraped = row.cell("read_from") && !OWN_COLUMNS.includes(column);
  const pages = [row.cell("source"), row.cell("read_from") && row.cell("url")];
  // A saved page may have no address but its file's.
  const page = pages.find((url) => webUrl(url)) ?? pages.find((url) => url.startsWith("file:"));
  if (page && column === "target") return linkInput(text, page, row, options);
  if (page && isScraped) return linkInput(withScheme(text), page, row, options);
  if (column === "memento" && !named && row.cell("target")) {
    const memento = mementoAt(text);
    if (memento && !asksOtherwise(options)) return datedLink(memento.url, memento, options);
    if (memento) return linkInput(row.cell("target"), page ?? memento.url, row, options);
  }
  if (column === "url" && !named && want === "pages") {
    if (row.cell("period") && row.cell("error") && !row.cell("date")) {
      return unusable(
        text,
        `${row.where}: it had no page in ${row.cell("period")}. For that period again, use --panel.`,
      );
    }
    if (namesCapture(row)) return withStatus(sameCapture(row, options), row);
  }
  const savedFile = savedFileOf(row);
  if (savedFile && webUrl(text)) return linkInput(text, savedFile, row, options);
  const remote = remoteFileOf(row, options);
  const namesFile = column === "warc" || (remote && !hasSecondUrl(text));
  const surplus = !namesFile && surplusIn(row, text, options);
  if (surplus) return unusable(text, `${row.where}: ${surplus}`);
  if (remote) return { kind: "path", path: remote };
  // A URL that a job has listed or read is a real one, whatever it holds.
  const isTyped = !["read_from", "memento", "status"].some((name) => row.cell(name));
  const wildcard = isTyped && wildcardProblem(text, options.settings.archives);
  if (wildcard) return unusable(text, `${row.where}: ${wildcard}`);
  const address = column === "warc" ? undefined : addressInput(text, options, /^(memento|read_from)$/.test(column));
  if (address && column === "memento" && row.has("digest")) return withStatus(forItsDay(address, row, options), row);
  if (address) return address;
  const path = existingPath(text, row, options);
  if (path) return { kind: "path", path };
  return unusable(text, `${row.where}: it is ${column === "warc" ? "" : "no URL, and "}no file or folder that exists.`);
}
