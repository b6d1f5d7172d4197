import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isoDate, parsePeriod } from "../../model/dates.js";
import { messageOf } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import type { ParsedInput } from "../unit.js";
import { mementoAt, urlIn } from "./address.js";
import { datedSource, mementoSource, type Understanding, unusable, urlSource } from "./url-source.js";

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
export type Meaning = ParsedInput | { kind: "path"; path: string };

function existingPath(path: string, { folder }: InputRow): string | undefined {
  return [path, ...(folder && !isAbsolute(path) ? [join(folder, path)] : [])].find((place) => existsSync(place));
}

/** What a memento's address or a URL stands for; undefined for any other text. */
export function addressSource(text: string, understanding: Understanding, anyArchive = false): ParsedInput | undefined {
  const memento = mementoAt(text, anyArchive ? undefined : understanding.settings.archives);
  if (memento) return mementoSource(memento, text, understanding);
  const url = urlIn(text);
  return url && urlSource(url.href, understanding);
}

/** A page chose this text, so it never names a file, and the address guard hears of the page. */
function linkSource(target: string, source: string, understanding: Understanding): ParsedInput {
  const url = webUrl(target, webUrl(source)?.href);
  if (!url) return unusable(target, "It is no http(s) URL.");
  const memento = mementoAt(url.href, understanding.settings.archives);
  return memento ? mementoSource(memento, target, understanding) : urlSource(url.href, understanding, source);
}

/** The same capture again, from the archive or file that the row was read from. */
function sameCapture(row: InputRow, understanding: Understanding): ParsedInput {
  const [url, readFrom] = [row.cell("url"), row.cell("read_from")];
  const memento = mementoAt(readFrom);
  if (memento) return mementoSource(memento, readFrom, understanding);
  const path = existingPath(readFrom, row);
  if (!path) return unusable(url, `${row.where}: it was read from ${readFrom}, which is not there.`);
  try {
    const date = parsePeriod(row.cell("date"), "its date");
    const unit = { kind: "record", url: webUrl(url)?.href ?? url, date: isoDate(date.start), path } as const;
    return datedSource(unit, date, url, understanding.settings);
  } catch (error) {
    return unusable(url, `${row.where}: ${messageOf(error)}`);
  }
}

export function rowMeaning(row: InputRow, named: string | undefined, understanding: Understanding): Meaning {
  const { want } = understanding;
  const columns = named ? [named.toLowerCase()] : want === "pages" ? INPUT_COLUMNS : URL_FIRST;
  const column = columns.find((name) => row.cell(name));
  if (!column) return unusable(row.where, `The row has no ${columns.join(" or ")}. Fill it in, or take the row out.`);

  const text = row.cell(column).replace(INVISIBLE_EDGES, "");
  // In a table that was read from pages, any other column holds what a page chose, as a scraped `href` does.
  const scraped = row.cell("read_from") && !OWN_COLUMNS.includes(column) && /^(https?:|[/?]|\.\.?\/)/i.test(text);
  const page = [row.cell("source"), row.cell("read_from") && row.cell("url")].find((url) => webUrl(url));
  if (page && (column === "target" || scraped)) return linkSource(text, page, understanding);
  if (column === "url" && !named && want === "pages" && !["", "live"].includes(row.cell("read_from"))) {
    return sameCapture(row, understanding);
  }
  const address =
    column === "warc" ? undefined : addressSource(text, understanding, /^(memento|read_from)$/.test(column));
  if (address) return address;
  const path = existingPath(text, row);
  if (path) return { kind: "path", path };
  return unusable(text, `${row.where}: it is ${column === "warc" ? "" : "no URL, and "}no file or folder that exists.`);
}
