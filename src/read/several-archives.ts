import type { Archive, Memento, MementoQuery } from "../model/archive.js";
import { BacktrawlError, BlockedError, NotArchivedError, StatusError, UsageError } from "../model/errors.js";
import { noteOutcome, outageOf } from "./outages.js";

/** Several archives as one. Its listings hold the mementos of all, and it opens from the first that can. */
export function severalArchives(archives: Archive[]): Archive {
  const [first] = archives;
  if (!first) throw new UsageError("Name at least one archive.");
  if (archives.length === 1) return first;
  return {
    address: first.address,
    list: (query) => listAll(archives, query),
    open: (url, timestamp, signal) => firstFrom(archives, (archive) => archive.open(url, timestamp, signal)),
  };
}

/**
 * Asks the archives in order. If all fail, the failure that says most is thrown: a passing one, if any was.
 * One that stays down is asked last, or not at all where the site's answer will do (`optional`).
 */
export async function firstFrom<T>(
  archives: Archive[],
  read: (archive: Archive) => Promise<T>,
  optional = false,
): Promise<T> {
  const down = archives.filter(outageOf);
  const up = archives.filter((archive) => !down.includes(archive));
  const errors: BacktrawlError[] = optional ? down.flatMap((archive) => outageOf(archive) ?? []) : [];
  for (const archive of optional ? up : [...up, ...down]) {
    try {
      const found = await read(archive);
      noteOutcome(archive);
      return found;
    } catch (error) {
      if (!(error instanceof BacktrawlError) || error instanceof UsageError) throw error;
      noteOutcome(archive, error);
      errors.push(error);
    }
  }
  const telling =
    errors.find((error) => error.passing) ??
    errors.find((error) => error instanceof StatusError) ??
    errors.find((error) => error instanceof BlockedError) ??
    errors.find((error) => !(error instanceof NotArchivedError));
  throw telling ?? new NotArchivedError([...new Set(errors.map(({ message }) => message))].join(" "));
}

/** An archive that refuses for good doesn't hold up the others: their mementos come first, then its failure. */
async function* listAll(archives: Archive[], query: MementoQuery): AsyncGenerator<Memento> {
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
