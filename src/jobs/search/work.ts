import { type Term, termMatcher } from "../../formats/terms/matcher.js";
import { passageOf } from "../../formats/terms/passages.js";
import { searchableText, searchFlaw } from "../../formats/terms/searchable.js";
import { countWords } from "../../formats/terms/words.js";
import type { CaptureHead } from "../../model/capture.js";
import { dateCell, knownDate } from "../../model/dates.js";
import { type By, periodOf } from "../../model/periods.js";
import { type Batch, type Cell, cellAt } from "../../model/rows.js";
import type { PageWork } from "../../run/page-work.js";

export interface SearchPlan {
  terms: Term[];
  article: boolean;
  encoding: string | undefined;
  /** For a row per hit. */
  context?: number;
  /**
   * For a row per page: its period, its words, and `index:hits` for each term that it holds. With `context` too, a page
   * has both kinds of row, each empty in the other's columns.
   */
  by?: By;
}

/** The row of counts, and then the hits in columns of their own. */
function stacked(counts: Batch, hits: Batch): Batch {
  const column = (cellOf: (index: number) => Cell): Cell[] =>
    Array.from({ length: hits.length }, (_, at) => cellOf(at));
  return {
    length: 1 + hits.length,
    cells: [
      ...counts.cells.map((cell) => [cell as Cell, ...column(() => null)]),
      ...hits.cells.map((_, at) => [null, ...column((index) => cellAt(hits, at, index))]),
    ],
  };
}

export async function pageWork({ terms, article, encoding, context, by }: SearchPlan): Promise<PageWork> {
  const find = termMatcher(terms);

  function hitRows({ url, date, readFrom }: CaptureHead, searched: string): Batch {
    const { text, hits } = find(searched);
    const passages = hits.map((hit) => passageOf(text, hit, context ?? 0));
    const names = hits.map(({ term }) => (terms[term] as Term).name);
    const parts = [0, 1, 2].map((part) => passages.map((passage) => passage[part] as string));
    return { length: hits.length, cells: [url, dateCell(date), readFrom, names, ...parts] };
  }

  function hitCounts(text: string): string {
    const counts = new Map<number, number>();
    for (const { term } of find(text).hits) counts.set(term, (counts.get(term) ?? 0) + 1);
    return Array.from(counts, (pair) => pair.join(":")).join(" ");
  }

  const countRow = ({ date }: CaptureHead, text: string, period: By): Batch => ({
    length: 1,
    cells: [knownDate(date) ? periodOf(date, period).label : null, countWords(text), hitCounts(text)],
  });

  return async (page, body) => {
    const source = { url: page.url, contentType: page.headers["content-type"], encoding, article };
    const searched = await searchableText(body, source);
    const { text } = searched;
    const [counts, hits] = [by && countRow(page, text, by), context === undefined ? undefined : hitRows(page, text)];
    const batch = counts && hits ? stacked(counts, hits) : ((counts ?? hits) as Batch);
    const flaw = await searchFlaw(body, source, searched, terms, hits ? (other) => hitRows(page, other) : hitCounts);
    // A shell is no flaw where something was found in it.
    return { batch, flaw: flaw?.kind === "shell" && hitCounts(text) ? undefined : flaw };
  };
}
