// Gives the answers that a collection kept. Where it has none, the pages in it and in the cache answer what they can.
import type { AnswerLine, Question } from "../../collection/answer-record.js";
import { OfflineCollection } from "../../collection/offline.js";
import { type Collection, openCache } from "../../collection/store.js";
import type { Archive, Memento, MementoQuery } from "../../model/archive.js";
import { mementoUri } from "../../model/archive.js";
import { type Capture, isRedirect, isSuccess } from "../../model/capture.js";
import { instantOf, isoDate } from "../../model/dates.js";
import { NotKeptError } from "../../model/errors.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { type FetchRequest, type FetchResponse, isHead, onlyReads } from "../../net/fetcher.js";
import { redirects } from "../../net/redirects.js";
import {
  type AnswerEnd,
  type AnswerOptions,
  Answers,
  type Asking,
  askerOf,
  asksForNewest,
  bodyQuestion,
  errorFrom,
  type KeptHead,
  listingQuestions,
  partQuestion,
} from "./answers.js";
import { coversListing, isSameListing, mementoIn } from "./listings.js";

/** So many of the newest answers to one question are looked at. */
const MOST_RESPONSES = 20;
const MOST_LISTINGS = 500;

/** An answer's last record. */
interface FoundAnswer {
  lines: AnswerLine[];
  end: AnswerEnd;
}

/** Undefined for a record that can't be understood, which then counts as not kept. */
function foundIn(lines: AnswerLine[]): FoundAnswer | undefined {
  const [name, value = ""] = lines.pop() ?? [];
  try {
    return name === "end" ? { lines, end: { ...JSON.parse(value) } } : undefined;
  } catch {
    return undefined;
  }
}

export class Replayer extends Answers {
  private constructor(
    private readonly options: AnswerOptions,
    private readonly kept: OfflineCollection | undefined,
    private readonly cache: Collection | undefined,
  ) {
    super();
  }

  static async open(options: AnswerOptions): Promise<Replayer> {
    const { collection, scratch } = options;
    const kept = collection === undefined ? undefined : await OfflineCollection.open(collection, options);
    for (const damage of kept?.damage() ?? []) {
      damage.error.message += " What was kept there is lost, so older answers may stand in.";
      if (options.onFailure) options.onFailure(damage);
      else options.onNotice?.(damage.error.message);
    }
    return new Replayer(options, kept, scratch === undefined ? await openCache() : undefined);
  }

  /** Whether all that it has are pages, as in the cache and the collections of earlier releases. */
  get hasOnlyPages(): boolean {
    return !this.kept?.hasAnswers();
  }

  async capture(questions: Question[], asking: Asking, ask: () => Promise<Capture>): Promise<Capture> {
    asking.signal?.throwIfAborted();
    const found = await this.#newest(questions, asking);
    const { head, error } = found?.end ?? {};
    if (!head && error) throw errorFrom(error);
    if (!found || !head) return ask();
    // A crawl keeps what its drawn pages ask for only once, and may leave out what is no page.
    const hasOwnRecord = isSuccess(head.status) && !asking.neededBy;
    return { ...head, date: new Date(head.date), body: () => this.#body(found, head, hasOwnRecord) };
  }

  async *listing(
    archive: string,
    query: MementoQuery,
    asking: Asking,
    ask: (query: MementoQuery) => AsyncIterable<Memento>,
  ): AsyncGenerator<Memento> {
    const { from = "", to = "~", signal, onOddLine } = query;
    const found = await this.#listingFor(archive, query, asking);
    if (!found) return yield* ask(query);
    const lacking = (): NotKeptError => this.#notKept(`The rest of ${listingName(archive, query)}`);
    for await (const lines of this.#parts(found, lacking)) {
      signal?.throwIfAborted();
      for (const [name, value] of lines) {
        if (name === "odd") onOddLine?.(JSON.parse(value));
        const memento = name === "memento" && mementoIn(value, archive);
        if (memento && (found.isSame || (memento.timestamp >= from && memento.timestamp <= to))) yield memento;
      }
    }
    const { error, isStopped } = found.end;
    if (error || isStopped) throw error ? errorFrom(error) : lacking();
  }

  async fact<T>(question: Question, ask: () => Promise<T>): Promise<T> {
    const found = await this.#newest([question], {});
    return found ? (found.end.value as T) : ask();
  }

  /** What stands for an archive that can't be asked: the copies that were made of its captures. */
  archiveFromPages(address: string): Archive {
    const stores = [this.kept?.folder, this.cache].filter((store) => store !== undefined);
    return {
      address,
      list: (query) => {
        throw this.#notKept(listingName(address, query).replace("the", "The"));
      },
      open: async (given, timestamp) => {
        const url = withoutCredentials(given);
        const isNewest = asksForNewest(timestamp);
        for (const store of stores) {
          const copy = await (isNewest
            ? store.recallNewest(address, url)
            : store.recall(mementoUri(address, timestamp, url)));
          if (copy) return copy;
          const exact = await store.copyOf(address, timestamp, url);
          // One second can hold both a redirect and the page that it leads to.
          if (exact && !isRedirect(exact)) return exact;
          exact?.discard?.();
        }
        const which = isNewest
          ? `The newest capture of ${url}`
          : `The capture of ${url} nearest ${isoDate(instantOf(timestamp))}`;
        throw this.#notKept(`${which} in ${address}`);
      },
    };
  }

  /** What stands for the live web: each hop's own answer, as a crawl keeps them, or else its newest page. */
  async siteFromPages(first: FetchRequest): Promise<Capture> {
    const hop = async (request: FetchRequest): Promise<Capture> => {
      const url = withoutCredentials(withoutFragment(webUrl(request.url)?.href ?? request.url));
      const isGet = onlyReads(request) && !isHead(request);
      const page = isGet ? await this.kept?.folder.newestLive(url) : undefined;
      return page ?? Promise.reject(this.#notKept(`The live page ${url}`));
    };
    const answered = (request: FetchRequest): Promise<Capture> =>
      this.live({ ...request, redirect: "manual" }, () => hop(request));
    return redirects(async (request) => ({ discard() {}, ...(await answered(request)) }) as FetchResponse)(first);
  }

  async close(): Promise<void> {
    this.kept?.close();
    await this.cache?.close();
  }

  #notKept(what: string): NotKeptError {
    const { collection } = this.options;
    return new NotKeptError(
      collection === undefined
        ? `${what} was not kept in the cache. Name the --collection that holds it, or run without --offline.`
        : `${what} was not kept in the collection. Run without --offline to fetch and keep it.`,
    );
  }

  /** A response whose body nobody read gives way to a like one that is whole, unless this very input got it. */
  async #newest(questions: Question[], asking: Asking): Promise<FoundAnswer | undefined> {
    let unread: FoundAnswer | undefined;
    const asker = { step: this.options.step, ...askerOf(asking) };
    for await (const answer of this.kept?.answers(questions, asker, MOST_RESPONSES) ?? []) {
      const found = foundIn(await answer.read());
      const { head, isStopped } = found?.end ?? {};
      if (!unread && (!isStopped || answer.givenTo === "input")) return found;
      if (!isStopped && head && head.readFrom === unread?.end.head?.readFrom && head.status === unread.end.head.status)
        return found;
      unread ??= found;
    }
    return unread;
  }

  /** The asker's own listing however it ended, or else a whole one that covers the query, or else another's failure. */
  async #listingFor(
    archive: string,
    query: MementoQuery,
    asking: Asking,
  ): Promise<(FoundAnswer & { isSame: boolean }) | undefined> {
    const questions = [...new Set(listingQuestions(archive, query))];
    let failed: FoundAnswer | undefined;
    for await (const answer of this.kept?.answers(
      questions,
      { step: this.options.step, ...askerOf(asking) },
      MOST_LISTINGS,
    ) ?? []) {
      const found = foundIn(await answer.read());
      const { query: kept, error, isStopped } = found?.end ?? {};
      if (!found || !kept) continue;
      const isSame = isSameListing(kept, answer.time, query);
      // JSON has null for a limit of Infinity. A job that stopped reading such a listing had failed.
      const reaches = kept.limit === null ? answer.givenTo === "input" : (kept.limit ?? 0) >= (query.limit ?? 0);
      if (!error && !isStopped) {
        if (isSame || coversListing(kept, answer.time, query)) return { ...found, isSame };
      } else if (isSame && error && answer.givenTo === "another") failed ??= found;
      else if (isSame && (error || reaches)) return { ...found, isSame };
    }
    return failed && { ...failed, isSame: true };
  }

  async *#parts({ end, lines }: FoundAnswer, lacking: () => NotKeptError): AsyncGenerator<AnswerLine[]> {
    const [id = "", count = 0] = end.parts ?? [];
    for (let number = 0; number < count; number++) {
      const { value: part } = (await this.kept?.answers([partQuestion(id, number)], {}, 1).next()) ?? {};
      if (!part) throw lacking();
      yield await part.read();
    }
    yield lines;
  }

  /** From the page with its digest, or else from the answer's lines. No twin stands in for a page's own record. */
  async *#body(answer: FoundAnswer, head: KeptHead, hasOwnRecord: boolean): AsyncGenerator<Uint8Array> {
    const lacking = (): NotKeptError => this.#notKept(`The body of ${head.url}`);
    const { sha256 } = answer.end;
    const page = sha256 && (await this.kept?.folder.withDigest(sha256, hasOwnRecord ? head : undefined));
    if (page) return yield* page.body();
    const found = sha256 === undefined ? answer : await this.#newest([bodyQuestion(sha256)], {});
    if (!found) throw lacking();
    for await (const lines of this.#parts(found, lacking))
      for (const [, value] of lines) yield Buffer.from(value, "base64");
    const { error, isStopped } = found.end;
    if (error || isStopped) throw error ? errorFrom(error) : lacking();
  }
}

function listingName(archive: string, { url, scope = "exact", from, to }: MementoQuery): string {
  const day = (word: string, edge: string | undefined): string =>
    edge ? ` ${word} ${isoDate(instantOf(edge)).slice(0, 10)}` : "";
  const wide = scope === "exact" ? "" : ` (--scope ${scope})`;
  return `the listing of ${withoutCredentials(url)}${wide}${day("from", from)}${day("to", to)} in ${archive}`;
}
