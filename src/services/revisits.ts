import type { Memento, MementoQuery } from "../model/archive.js";
import { type Capture, isSuccess, mediaType } from "../model/capture.js";
import { ArchiveDownError, BacktrawlError, RateLimitedError } from "../model/errors.js";
import { REVISIT } from "./index-rows.js";

/** The SHA-1 of no bytes. Nearly every redirect has it, so it ties a revisit to no page. */
export const EMPTY_BODY = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ";
/** Keeps a query's address under the 8 kB that servers commonly allow. */
const DIGESTS_PER_QUERY = 150;
const REMEMBERED = 60_000;

type Original = Pick<Memento, "status" | "mime">;

/** Where to ask about originals that a listing doesn't show. */
export interface Lookups {
  /** Mementos of any date that have one of the digests. Others may come along. */
  withDigests(query: MementoQuery, digests: string[]): AsyncIterable<Memento[]>;
  /** Replays a revisit. This finds originals that lie under other URLs. */
  open?(url: string, timestamp: string, signal?: AbortSignal): Promise<Capture>;
}

/** Gives each revisit its original's status and type. An original is looked up only when its revisit is reached. */
export async function* resolveRevisits(
  pages: AsyncIterable<Memento[]>,
  query: MementoQuery,
  lookups: Lookups,
): AsyncGenerator<Memento> {
  const originals = new Originals();
  for await (const page of pages) {
    for (const memento of page.toReversed()) originals.learn(memento);
    const asked = new Set<string>();
    const unknown = (memento: Memento): boolean =>
      memento.mime === REVISIT && ![EMPTY_BODY, ""].includes(memento.digest) && !originals.of(memento);
    for (const [index, memento] of page.entries()) {
      originals.learn(memento);
      if (unknown(memento) && !asked.has(memento.digest)) {
        const batch = new Map<string, Memento>();
        for (const later of page.slice(index)) {
          if (unknown(later) && !asked.has(later.digest) && !batch.has(later.digest)) batch.set(later.digest, later);
          if (batch.size === DIGESTS_PER_QUERY) break;
        }
        for (const digest of batch.keys()) asked.add(digest);
        await lookUp([...batch.values()], query, lookups, originals);
      }
      if (unknown(memento)) originals.remember(memento, await replayed(memento, lookups, query.signal));
      yield memento.mime === REVISIT ? resolved(memento, originals.of(memento)) : memento;
    }
  }
}

/** A status that the index gives for the revisit itself stands, unless it is just "not modified". */
function resolved(revisit: Memento, original: Original | undefined): Memento {
  const status = revisit.status === 304 ? (original?.status ?? 304) : (revisit.status ?? original?.status);
  return { ...revisit, status, mime: original?.mime ?? "" };
}

async function lookUp(revisits: Memento[], query: MementoQuery, lookups: Lookups, originals: Originals): Promise<void> {
  const keys = new Set(revisits.map(({ key }) => key));
  const { url, scope } = keys.size > 1 ? query : { ...query, url: revisits[0]?.url ?? query.url, scope: undefined };
  const digests = revisits.map(({ digest }) => digest);
  const missing = new Set(digests);
  try {
    for await (const page of lookups.withDigests({ url, scope, signal: query.signal }, digests)) {
      for (const memento of page) {
        if (memento.mime === REVISIT || !digests.includes(memento.digest)) continue;
        originals.learn(memento);
        missing.delete(memento.digest);
      }
      if (missing.size === 0) return;
    }
  } catch (error) {
    if (error instanceof BacktrawlError && !error.passing) return;
    if (keys.size === 1 || !(error instanceof ArchiveDownError) || error instanceof RateLimitedError) throw error;
    // A search through all the years of a large site can time out where one through a URL's doesn't.
    for (const key of keys) {
      const ofKey = revisits.filter((revisit) => revisit.key === key && missing.has(revisit.digest));
      if (ofKey.length > 0) await lookUp(ofKey, query, lookups, originals);
    }
  }
}

async function replayed(revisit: Memento, lookups: Lookups, signal: AbortSignal | undefined): Promise<Original> {
  try {
    const capture = await lookups.open?.(revisit.url, revisit.timestamp, signal);
    capture?.discard?.();
    if (capture?.readFrom.startsWith(`${revisit.archive}/${revisit.timestamp}/`)) {
      return { status: capture.status, mime: mediaType(capture.headers["content-type"]) };
    }
  } catch (error) {
    if (!(error instanceof BacktrawlError) || error.passing) throw error;
  }
  return { status: undefined, mime: "" };
}

/** What is known about digests, in two generations, so that memory stays bounded and what is in use stays. */
class Originals {
  private young = new Map<string, Original>();
  private old = new Map<string, Original>();

  learn(memento: Memento): void {
    const { status, mime, digest } = memento;
    if (mime === REVISIT || !digest || (digest === EMPTY_BODY && isSuccess(status))) return;
    this.remember(memento, { status, mime });
  }

  remember(memento: Memento, original: Original): void {
    if (this.young.size > REMEMBERED) [this.old, this.young] = [this.young, new Map()];
    for (const name of namesOf(memento)) this.young.set(name, original);
  }

  of(revisit: Memento): Original | undefined {
    for (const name of namesOf(revisit)) {
      const original = this.young.get(name) ?? this.old.get(name);
      if (original) return original;
    }
    return undefined;
  }
}

/** The closest tie first: one body can be a page at one URL and an error page at another. */
const namesOf = ({ url, key, digest }: Memento): string[] => [`${digest} ${url}`, `${digest} ${key}`, digest];
