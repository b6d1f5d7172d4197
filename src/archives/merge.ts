import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import { BacktrawlError } from "../model/errors.js";

/**
 * The mementos of all the archives as one listing. A capture that several hold is the first one's. An archive that
 * refuses for good doesn't hold up the others: their mementos come first, then its failure.
 */
export async function* listAll(archives: Archive[], query: MementoQuery): AsyncGenerator<Memento> {
  let refusal: BacktrawlError | undefined;
  async function* listOne(archive: Archive): AsyncGenerator<Memento> {
    try {
      yield* archive.list(query);
    } catch (error) {
      if (!(error instanceof BacktrawlError) || error.passing) throw error;
      refusal ??= error;
    }
  }
  const exact = (query.scope ?? "exact") === "exact";
  const holders = new Map<string, string>();
  let last: Memento | undefined;
  for await (const found of mergeListings(archives.map(listOne), query)) {
    // Archives may spell the key of one URL differently.
    const memento = exact && last ? { ...found, key: last.key } : found;
    if (memento.key !== last?.key || memento.timestamp !== last.timestamp) holders.clear();
    last = memento;
    if (!holders.has(memento.url)) holders.set(memento.url, memento.archive);
    if (holders.get(memento.url) === memento.archive) yield memento;
  }
  if (refusal) throw refusal;
}

/** Merges listings that answer one query, in its order. Of equal mementos, the earlier listing's comes first. */
export async function* mergeListings<T extends Memento>(
  listings: AsyncIterable<T>[],
  { scope = "exact", newestFirst }: MementoQuery,
): AsyncGenerator<T> {
  const precedes = (a: T, b: T): boolean => {
    if (scope !== "exact" && a.key !== b.key) return a.key < b.key;
    return newestFirst ? a.timestamp > b.timestamp : a.timestamp < b.timestamp;
  };
  const sources = listings.map((listing) => listing[Symbol.asyncIterator]());
  try {
    const heads: (T | undefined)[] = [];
    for (const source of sources) heads.push((await source.next()).value);
    for (;;) {
      let least: T | undefined;
      for (const head of heads) if (head && (!least || precedes(head, least))) least = head;
      if (!least) return;
      yield least;
      const index = heads.indexOf(least);
      heads[index] = (await sources[index]?.next())?.value;
    }
  } finally {
    await Promise.all(sources.map((source) => source.return?.()));
  }
}
