// Gets whole listings out of a pywb index, which may be paged, and may cut any response short without a word.
import { rejoined } from "../formats/peek.js";
import type { MementoQuery } from "../model/archive.js";
import { BacktrawlError, LimitError } from "../model/errors.js";
import { TooSlowError } from "../net/retry.js";
import { type CdxjIndex, type CdxjParameters, type CdxjRow, fetchLines } from "./cdxj-server.js";
import { inOneBatch } from "./index-lines.js";

/** Without a limit of ours, pywb stops at 100,000 lines and doesn't say so. */
const NO_LIMIT = 1_000_000_000;
/** So many lines fit a response. */
const PART = 50_000;
/** Keeps a query's address under the 8 kB that servers commonly allow. */
const LONGEST_KEY_PATTERN = 60;

type Batches = AsyncIterable<CdxjRow[]>;

interface PageCount {
  pages: number;
  /** In blocks of the index. */
  pageSize: number;
}

/** Gives the lines that answer a query, in batches. Some may lie outside its dates. `extra` adds filters and the like. */
type CdxjSearch = (query: MementoQuery, extra?: CdxjParameters) => Batches;

export function cdxjSearch(index: CdxjIndex): CdxjSearch {
  let isPaged = index.paged;
  /** The most lines that a response has held, so no shorter one was cut. Limits treat a request to count differently. */
  const longest = { listing: 2, count: 2 };

  async function* search(query: MementoQuery, extra: CdxjParameters = {}): AsyncGenerator<CdxjRow[]> {
    const parameters = { limit: NO_LIMIT, ...extra };
    // Asked to count its pages, an index that has none sends every line, whatever the dates and filters.
    const isNarrowed = query.from || query.to || extra.filter;
    if (isPaged === false && isNarrowed) return yield* inOrder(query, unpaged(query, parameters));
    const answer = await count(query, parameters).catch((error: unknown) => {
      if (isPaged || !isRefusal(error)) throw error;
      if (error instanceof LimitError) isPaged = false;
    });
    if (answer) isPaged = "pages" in answer;
    if (answer && "pages" in answer) yield* pages(query, parameters, answer);
    else if (answer) yield* inOrder(query, uncut(query, parameters, answer, "count"));
    else if (!index.paged) yield* inOrder(query, unpaged(query, parameters));
  }

  /** The number of pages, or the listing that came in its place, or undefined if nothing did. */
  async function count(query: MementoQuery, parameters: CdxjParameters): Promise<PageCount | Batches | undefined> {
    const response = fetchLines(index, query, { ...parameters, showNumPages: "true" });
    const { value: rows } = await response.next();
    if (!rows) return undefined;
    const { pages, pageSize } = rows[0] ?? {};
    if (pages === undefined) return rejoined([rows], response);
    await response.return();
    return { pages: Number(pages), pageSize: Number(pageSize) };
  }

  /** The pages from `first` on. A large index gives its first page only, unless it is asked for the others. */
  async function* pages(
    query: MementoQuery,
    parameters: CdxjParameters,
    { pages: end, pageSize }: PageCount,
    first = 0,
  ): AsyncGenerator<CdxjRow[]> {
    for (let done = 0; first + done < end; done++) {
      const page = query.newestFirst ? end - 1 - done : first + done;
      const ofPage = { ...parameters, page };
      const canShrink = pageSize > 1;
      // Dates can leave one of several pages empty, but a failing index sends such pages too.
      const again = end > 1 ? fetchLines(index, query, ofPage) : undefined;
      let lines = await started(fetchLines(index, query, ofPage, canShrink), again).catch((error: unknown) => {
        if (!canShrink || !(error instanceof TooSlowError || error instanceof LimitError)) throw error;
      });
      if (!lines) {
        const ofBlocks = { ...parameters, pageSize: 1 };
        const blocks = await count(query, ofBlocks);
        if (blocks && "pages" in blocks && blocks.pageSize === 1) {
          const upTo = { ...blocks, pages: Math.min((page + 1) * pageSize, blocks.pages) };
          yield* pages(query, ofBlocks, upTo, page * pageSize);
          continue;
        }
        lines = fetchLines(index, query, ofPage);
      }
      yield* inOrder(query, index.paged ? lines : uncut(query, ofPage, lines));
    }
  }

  /** An XML back end applies a limit before the dates, so one is set only where the listing is too large without. */
  async function* unpaged(query: MementoQuery, parameters: CdxjParameters): AsyncGenerator<CdxjRow[]> {
    let lines: Batches;
    try {
      lines = await started(fetchLines(index, query, parameters));
    } catch (error) {
      if (!(error instanceof LimitError)) throw error;
      const ofPart = { ...parameters, limit: PART };
      if (yield* uncut(query, ofPart, fetchLines(index, query, ofPart))) return;
      throw error;
    }
    yield* uncut(query, parameters, lines);
  }

  /**
   * The lines of a response, and then those that the server's limit left out, which the last line of the listing
   * gives away. Returns whether there were any.
   */
  async function* uncut(
    query: MementoQuery,
    parameters: CdxjParameters,
    response: Batches,
    kind: keyof typeof longest = "listing",
  ): AsyncGenerator<CdxjRow[], boolean> {
    let last: CdxjRow | undefined;
    /** Passes on what is new and wanted, and returns the number of all lines. */
    async function* taken(lines: Batches, isWanted = (_: CdxjRow) => true): AsyncGenerator<CdxjRow[], number> {
      const floor = last ? placeOf(last) : "";
      let size = 0;
      for await (const rows of lines) {
        size += rows.length;
        const fresh = rows.filter((row) => placeOf(row) >= floor && isWanted(row));
        last = fresh.findLast(({ key }) => key) ?? last;
        yield fresh;
      }
      return size;
    }

    const size = yield* taken(response);
    const mayBeCut = size >= Math.min(longest[kind], Number(parameters.limit));
    longest[kind] = Math.max(longest[kind], size);
    if (!last || !mayBeCut) return false;

    const ending = await lastLines(query, parameters).catch((error: unknown) => {
      // Where the index can't tell, only a round number of lines looks like a limit.
      if (!isRefusal(error) || size % 10 === 0) throw error;
      return [];
    });
    if (ending.length !== 1 && parameters.page === undefined) index.onOddLimit?.();
    const [end] = ending;
    if (!end) return false;
    const wasCut = placeOf(last) < placeOf(end);
    const filtered = (filter: string): CdxjParameters => ({
      ...parameters,
      filter: [...(parameters.filter ?? []), filter],
    });
    for (let reached = last; placeOf(reached) < placeOf(end); reached = last) {
      const { key = "", timestamp: from } = reached;
      const ofUrl = (query.scope ?? "exact") === "exact" ? parameters : filtered(`=urlkey:${key}`);
      const sizeOfUrl = yield* taken(fetchLines(index, { ...query, from }, ofUrl), (row) => row.key === key);
      if (sizeOfUrl < size && key !== end.key) {
        yield* taken(fetchLines(index, query, filtered(`~urlkey:${keysAfter(key, end.key ?? "")}`)));
      }
      if (placeOf(last) === placeOf(reached)) {
        throw new LimitError(
          `${index.archive} cuts the listing of ${query.url} at ${size} captures. Narrow --from, --to or --scope.`,
        );
      }
    }
    // The cut may lie amid the captures of the last second.
    if (end.text !== last.text) yield* taken(inOneBatch([ending]));
    return wasCut;
  }

  /** The listing's last line, and more before it where the server sets the limit. */
  async function lastLines(query: MementoQuery, parameters: CdxjParameters): Promise<CdxjRow[]> {
    const lines: CdxjRow[] = [];
    for await (const rows of fetchLines(index, query, { ...parameters, sort: "reverse", limit: 1 })) {
      lines.push(...rows.filter(({ key }) => key));
    }
    return lines;
  }

  return search;
}

const placeOf = ({ key = "", timestamp = "" }: CdxjRow): string => key && `${key} ${timestamp}`;

const isRefusal = (error: unknown): boolean =>
  error instanceof LimitError || (error instanceof Error && error.constructor === BacktrawlError);

/** `sort=reverse` can't be trusted: with a limit, an XML back end gives the oldest lines. A batch is sorted later. */
const inOrder = (query: MementoQuery, lines: Batches): Batches => (query.newestFirst ? inOneBatch(lines) : lines);

/** The same lines, once their request has succeeded, or `ifNone`. */
async function started(lines: AsyncGenerator<CdxjRow[], void>, ifNone: Batches = lines): Promise<Batches> {
  const { value } = await lines.next();
  return value ? rejoined([value], lines) : ifNone;
}

/** A regular expression for the keys that sort after `key`, up to `end`. For a very long key, some others match too. */
function keysAfter(key: string, end: string): string {
  const literal = (text: string): string =>
    text.replace(/[!-/:-@[-`{-~]/g, (mark) => `\\x${mark.charCodeAt(0).toString(16)}`);
  let shared = 0;
  while (shared < key.length && key[shared] === end[shared]) shared++;
  const own = [...key.slice(shared)];
  const later = own
    .slice(0, LONGEST_KEY_PATTERN)
    .reduceRight((rest, each) => `(?:[^ -${literal(each)}]|${literal(each)}${rest})`, ".");
  return `^${literal(key.slice(0, shared))}${later}`;
}
