// A run with a collection keeps the answer to each of its questions, and an offline run gets them from there.
//
// The questions are those that the Reader asks of an `Archive` and of the live web, so they hold for every kind of
// archive, however its queries are spelled. Collections hold digests of them, which makes them a stored format.

import type { AnswerLabel, Question } from "../../collection/answer-record.js";
import type { Collection } from "../../collection/store.js";
import { requestKeys } from "../../formats/http/request-keys.js";
import type { Archive, Memento, MementoQuery } from "../../model/archive.js";
import type { Capture, CaptureHead, NeededBy } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import type { Failure } from "../../model/errors.js";
import { BacktrawlError, codeOf, NotArchivedError } from "../../model/errors.js";
import { type PlainError, plainError, reviveError } from "../../model/failures.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Asker, FetchRequest } from "../../net/fetcher.js";
import { DisallowedError } from "../../net/robots.js";

export interface AnswerOptions {
  /** A folder that keeps what is fetched, and the answer to each request. Default: mementos only, in the cache. */
  collection?: string;
  /** Without `collection`: one that keeps the answers alone, for a caller that puts its pages there itself. */
  answersTo?: Collection;
  /** Asks no server, and writes nothing into the collection. */
  offline?: boolean;
  /** Names this run's answers. */
  step?: string;
  /** An offline run leaves out what was kept after this instant. */
  before?: number;
  /** Where an offline run puts the collection's index. The cache is then left alone. */
  scratch?: string;
  onNotice?(text: string): void;
  /** Told of damage in the collection that an offline run reads. */
  onFailure?(failure: Failure): void;
}

/** Who asks, as a request tells it. */
export interface Asking {
  asker?: Asker;
  neededBy?: NeededBy;
  signal?: AbortSignal;
}

/** The last line of a kept answer. The lines before it hold a listing's mementos, or a body that is in no other record. */
export interface AnswerEnd {
  /** The id and number of the records that hold the first lines of a long answer. */
  parts?: [id: string, count: number];
  /** What was thrown in place of the answer, or after its lines. */
  error?: KeptError;
  /** Set if its reader wanted no more, so that the rest is unknown. */
  isStopped?: boolean;
  head?: KeptHead;
  /** Of a body that lies in another record. */
  sha256?: string;
  query?: KeptQuery;
  value?: unknown;
}

export type KeptHead = Omit<CaptureHead, "date"> & { date: number };

export type KeptQuery = Pick<MementoQuery, "from" | "to" | "newestFirst" | "sample" | "needsDigests"> & {
  limit?: number;
};

type KeptError = PlainError & { cause?: { code: string; hostname?: string } };

/** A network fault is told by its cause. */
export function keptError(error: BacktrawlError): KeptError {
  const code = codeOf(error.cause);
  const cause = code === undefined ? undefined : { code, hostname: (error.cause as { hostname?: string }).hostname };
  return { ...plainError(error), cause };
}

export function errorFrom({ cause, ...plain }: KeptError): BacktrawlError {
  if (plain.name === DisallowedError.name) return new DisallowedError(plain.message);
  const error = reviveError(plain);
  if (!cause) return error;
  return Object.defineProperty(error, "cause", { value: Object.assign(new Error(cause.code), cause) });
}

/** A site may answer each capture of a drawn page differently, and each repetition of a request. */
export function askerOf({ asker, neededBy }: Asking): Pick<AnswerLabel, "command" | "place"> {
  if (!neededBy) return { command: asker?.command, place: asker?.place };
  return { command: "", place: `${withoutCredentials(neededBy.url)} ${neededBy.date} ${neededBy.nth ?? 0}` };
}

export const partQuestion = (id: string, number: number): Question => ["part", id, number];

/** For a body that its reader was to keep, and didn't. */
export const bodyQuestion = (sha256: string): Question => ["body", sha256];

function liveQuestions(request: FetchRequest): Question[] {
  const { key, looseKey } = requestKeys(request, request.neededBy?.date ?? 0);
  const range = Object.entries(request.headers ?? {}).find(([name]) => name.toLowerCase() === "range")?.[1];
  const keys = looseKey && request.neededBy ? [key, looseKey] : [key];
  return keys.map((url) => ["live", url, request.redirect ?? "follow", range]);
}

/** A job's listings are looked for by their URL alone, since one may answer another. A search for a capture makes many. */
export function listingQuestions(archive: string, query: MementoQuery): [own: Question, ofJobs: Question] {
  const { scope = "exact", from, to, newestFirst = false, limit } = query;
  const ofJobs: Question = ["listing", archive, withoutCredentials(query.url), scope];
  return [limit === undefined ? [...ofJobs, from, to, newestFirst] : ofJobs, ofJobs];
}

/** The newest capture is asked for by the last second of the day, which is another on each day. */
export const asksForNewest = (timestamp: string): boolean =>
  timestamp.endsWith("235959") && timestamp.slice(0, 8) === toTimestamp(Date.now()).slice(0, 8);

/** Stands for the `undefined` of `Archive.needed`. */
const NO_ANSWER = "No record answers it.";

/** Each method gives what `ask` gives. Online it keeps that too. Offline it calls `ask` only if no answer was kept. */
export abstract class Answers {
  /** An answer to any of the questions will do. The first is the most exact. */
  abstract capture(questions: Question[], asking: Asking, ask: () => Promise<Capture>): Promise<Capture>;

  abstract listing(
    archive: string,
    query: MementoQuery,
    asking: Asking,
    ask: (query: MementoQuery) => AsyncIterable<Memento>,
  ): AsyncIterable<Memento>;

  /** For a small value that depends on the network or on this machine. It must be JSON. */
  abstract fact<T>(question: Question, ask: () => Promise<T>): Promise<T>;

  /** What a site gives, after its redirects unless the request says otherwise. */
  live(request: FetchRequest, ask: () => Promise<Capture>): Promise<Capture> {
    return this.capture(liveQuestions(request), request, ask);
  }

  /** The archive at this address, behind the answers. `open` is called only if the archive itself has to be asked. */
  archiveAt(address: string, asking: Asking, open: () => Promise<Archive>): Required<Archive> {
    return {
      address,
      list: (query) =>
        this.listing(address, query, { ...asking, signal: query.signal }, async function* (asked) {
          yield* (await open()).list(asked);
        }),
      open: (url, timestamp, signal) => {
        const question: Question = [
          "open",
          address,
          withoutCredentials(url),
          asksForNewest(timestamp) ? "newest" : timestamp,
        ];
        return this.capture([question], { ...asking, signal }, async () => (await open()).open(url, timestamp, signal));
      },
      needed: (query, which) => {
        const { keys, neededBy, within } = query;
        const questions = [keys.key, ...(keys.looseKey ? [keys.looseKey] : [])].map(
          (key): Question => ["needed", address, key, which, neededBy.date, within],
        );
        const ask = async (): Promise<Capture> =>
          (await (await open()).needed?.(query, which)) ?? Promise.reject(new NotArchivedError(NO_ANSWER));
        return this.capture(questions, asking, ask).catch((error: unknown) => {
          if (error instanceof BacktrawlError && error.message === NO_ANSWER) return undefined;
          throw error;
        });
      },
    };
  }
}
