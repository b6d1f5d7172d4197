import { hasSecondUrl } from "../../formats/tables/address-cell.js";
import { BacktrawlError, type Failure, UsageError } from "../../model/errors.js";
import type { By } from "../../model/periods.js";
import type { Batch, Cell } from "../../model/rows.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import type { Report } from "../../run/progress.js";
import { harvestPeriod, recordDate } from "./periods.js";

/** What is read of a links table. */
export const LINK_COLUMNS = ["source", "target", "kind", "date", "read_from", "harvest_start"];
export const KINDS = ["anchor", "embed"] as const;

/** A row of a table or of another job, with where it stands, for messages. */
export interface LocatedRow {
  cells: object;
  where: string;
}

/** What each link must have besides its source and target. */
interface LinkRequirements {
  by: By | undefined;
  /** The period of which one capture counts. */
  per: By | undefined;
  /** Whether links are chosen by their own date. */
  date: boolean;
  kind: boolean;
}

const SPELLINGS = /^\s*(?:(source)|(target)|(kind)|(date)|(read[\s._-]*from)|(harvest[\s._-]*start))\s*$/i;

/** Which of `LINK_COLUMNS` this is, or -1. Spellings such as `Harvest Start` count, or periods would come from `date`. */
export const linkColumnIndex = (column: string): number => SPELLINGS.exec(column)?.slice(1).findIndex(Boolean) ?? -1;

export const columnsFor = (name: string, columns: string[]): string[] =>
  columns.filter((column) => LINK_COLUMNS[linkColumnIndex(column)] === name);

export const hasLinks = (columns: string[]): boolean =>
  ["source", "target"].every((name) => columnsFor(name, columns).length > 0);

/** A row's cells in `LINK_COLUMNS`, empty where it has none or where R wrote `NA` for that. */
export function linkCells(cells: object): string[] {
  const found = LINK_COLUMNS.map(() => "");
  for (const [column, cell] of Object.entries(cells)) {
    const at = linkColumnIndex(column);
    if (at >= 0 && cell !== "NA")
      found[at] ||= cell instanceof Date ? (cell.toJSON() ?? "Invalid Date") : String(cell ?? "").trim();
  }
  return found;
}

/** Keeps the last result, since neighbouring links share their page and its dates. */
function cachingLast<T>(read: (text: string, where: string) => T): (text: string, where: string) => T {
  let last: { text: string; value: T } | undefined;
  return (text, where) => {
    if (last?.text !== text) last = { text, value: read(text, where) };
    return last.value;
  };
}

/** The URL as the standard writes it, without a password. */
export function plainUrl(url: URL): string {
  if (url.username || url.password) Object.assign(url, { username: "", password: "" });
  return url.href;
}

function addressOf(text: string, name: string): string {
  if (hasSecondUrl(text)) throw new UsageError(`${name} holds several URLs. Give each link a row.`);
  const url = webUrl(text);
  if (url) return plainUrl(url);
  const problem = text ? `"${withoutCredentials(text).slice(0, 200)}" is not an http(s) URL` : "is empty";
  throw new UsageError(`${name} ${problem}. Write the whole address, with https://, or take the row out.`);
}

/** Gives a row's cells as `links` would have written them, or nothing for a link that `links` leaves out. */
function tidier({ by, per, ...needs }: LinkRequirements): (cells: string[], where: string) => Cell[] | undefined {
  const sourceOf = cachingLast((text, where) => addressOf(text, `${where}: source`));
  const checkStart = cachingLast((text, where) => by && harvestPeriod(text, by, `${where}: harvest_start`));
  const dateOf = cachingLast((text, where) => recordDate(text, by, `${where}: date`));
  const dateInPer = cachingLast((text, where) => recordDate(text, per, `${where}: date`, "--per"));
  return (cells, where) => {
    const [source = "", target = "", given = "", date = "", readFrom = "", start = ""] = cells;
    if (/^(?!https?:)[a-z][a-z\d+-]*:(?!\d+(\/|$))/i.test(target)) return undefined;
    const ends = [sourceOf(source, where), addressOf(target, `${where}: target`)];
    const kind = KINDS.find((name) => name === given.toLowerCase()) ?? null;
    if (!kind && (given || needs.kind)) throw new UsageError(`${where}: kind must be anchor or embed, not "${given}".`);
    if (start) checkStart(start, where);
    if (per && !date) {
      throw new UsageError(`${where}: the link has no date, which --per needs. Fill it in, or leave out --per.`);
    }
    const capture = per ? dateInPer(date, where) : null;
    const dated = needs.date || (by && !start);
    if (dated && !date) {
      const missing = needs.date ? "no date, which --from and --to need" : "no date or harvest_start, which --by needs";
      throw new UsageError(`${where}: the link has ${missing}. Fill it in.`);
    }
    return [...ends, kind, dated ? dateOf(date, where) : capture, (per && readFrom) || null, start || null];
  };
}

/** A saved page that doesn't name its address is no node, so its links can't be counted. */
export const unplacedPage = (input: string): Failure => ({
  input,
  error: new BacktrawlError(
    "The saved page doesn't name its address, so its links are left out. Give a table with its url and read_from.",
  ),
});

/** The rows in `LINK_COLUMNS`, each checked. An invalid row stops the run, since the counts would be wrong. */
export async function* tidyLinks(
  rows: AsyncIterable<LocatedRow> | Iterable<LocatedRow>,
  needs: LinkRequirements,
  report: Report,
  signal: AbortSignal | undefined,
): AsyncGenerator<Batch> {
  const tidy = tidier(needs);
  const held: Cell[][] = [];
  const batch = (): Batch => {
    signal?.throwIfAborted();
    const taken = held.splice(0);
    return { length: taken.length, cells: LINK_COLUMNS.map((_, at) => taken.map((cells) => cells[at] ?? null)) };
  };
  let unplaced = "";
  for await (const row of rows) {
    const given = linkCells(row.cells);
    const [source = "", , , , readFrom] = given;
    if (source.startsWith("file:") && readFrom) {
      if (source !== unplaced) report.fail(unplacedPage(readFrom));
      unplaced = source;
      continue;
    }
    const cells = tidy(given, row.where);
    if (!cells) report.count({ skipped: { "links that are not http(s)": 1 } });
    else if (held.push(cells) === 5000) yield batch();
  }
  yield batch();
}
