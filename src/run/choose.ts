// Chooses, from all that an index lists, the capture that stands for each URL and period.
import { EMPTY_BODY } from "../archives/revisits.js";
import type { Memento, MementoQuery } from "../model/archive.js";
import { isSuccess } from "../model/capture.js";
import { instantOf, type Period, parsePeriod, toTimestamp } from "../model/dates.js";
import { BacktrawlError } from "../model/errors.js";
import { type Per, type PickRule, periodOf, rankOf } from "../model/periods.js";
import type { NearestChoice } from "./unit.js";

/** Which of an archive's captures a listing takes. */
export interface ListingFilter {
  per: Per;
  pick: PickRule;
  /** Takes one capture of each URL, in place of `per` and `pick`. */
  nearest?: NearestChoice;
  /** Default: the good ones. */
  wanted?: (memento: Memento) => boolean;
  /** Leaves out the captures of other URLs, as if they weren't listed. */
  matches?: (url: string) => boolean;
  /** Leaves out a capture with the same content as the one taken before it. */
  changed?: boolean;
  /** Whether the job's rows hold the digests. */
  showsDigests?: boolean;
  /** Ends the listing once so many are chosen. */
  limit?: number;
  /** Told of each capture that is left out because its status can't be learnt. */
  onUnknown?(memento: Memento): void;
}

/** What is listed for one URL and period. Under `--per all`, each capture's second is its period. */
export interface Choice {
  /** Names the URL and period, and grows along the listing whatever the archive gains meanwhile. Journals hold it. */
  cursor: string;
  period: Period;
  chosen?: Memento;
  /** If none is chosen: redirects of different kinds, the one that `pick` would take first, and any other capture. */
  redirects: Memento[];
  failed?: Memento;
  /** If none is chosen: how many of its captures may be pages, but have no original to tell. */
  orphans?: number;
}

/** How much of its first second names a period in a cursor. */
const DIGITS: Record<Per, number> = { year: 4, quarter: 8, month: 6, week: 8, day: 8, all: 14 };
const MAX_KINDS_OF_REDIRECT = 4;
const FIRST_REDIRECTS = 3;

/** Captures of one second come in no fixed order, and go by this. */
export const tieBreak = ({ url, digest, status }: Pick<Memento, "url" | "digest" | "status">): string =>
  `${url} ${digest} ${status}`;

/** What an archive may leave out of a listing with this filter. */
export function sampleOf(filter: ListingFilter): MementoQuery["sample"] {
  const { per, pick, nearest, wanted, matches, changed, limit } = filter;
  return per === "all" || nearest || wanted || matches || changed || limit ? undefined : { per, pick };
}

async function* withTiesSorted(mementos: AsyncIterable<Memento>): AsyncGenerator<Memento> {
  let ties: Memento[] = [];
  const sorted = (): Memento[] => ties.sort((a, b) => (tieBreak(a) < tieBreak(b) ? -1 : 1));
  try {
    for await (const memento of mementos) {
      if (ties[0] && (ties[0].key !== memento.key || ties[0].timestamp !== memento.timestamp)) {
        yield* sorted();
        ties = [];
      }
      ties.push(memento);
    }
  } catch (error) {
    if (isPermanent(error)) yield* sorted();
    throw error;
  }
  yield* sorted();
}

/** After any other error the listing is taken up again later, and lists what was under way again, whole. */
const isPermanent = (error: unknown): boolean => error instanceof BacktrawlError && !error.passing;

/** The captures of one URL and period, as they come. */
class Candidates {
  readonly period: Period;
  readonly #cursor: string;
  readonly #last: string;
  /** The best, the last and the first few redirects of each kind, since where one leads can change within a period. */
  readonly #redirects = new Map<string, Memento[]>();
  #chosen: Memento | undefined;
  #failed: Memento | undefined;
  #orphans = 0;
  hasWanted = false;
  isGiven = false;

  constructor(
    private readonly first: Memento,
    private readonly filter: ListingFilter,
  ) {
    const { per, nearest } = filter;
    const second = parsePeriod(first.timestamp);
    this.period = nearest?.period ?? (per === "all" ? second : periodOf(second.start, per));
    this.#last = per === "all" ? first.timestamp : toTimestamp(this.period.end);
    const stamp =
      per === "all" ? `${first.timestamp} ${tieBreak(first)}` : toTimestamp(this.period.start).slice(0, DIGITS[per]);
    this.#cursor = `${first.key} ${stamp}`;
  }

  covers(memento: Memento): boolean {
    if (memento.key !== this.first.key || memento.timestamp > this.#last) return false;
    return this.filter.per !== "all" || tieBreak(memento) === tieBreak(this.first);
  }

  addWanted(memento: Memento): void {
    this.#chosen = this.#better(this.#chosen, memento);
  }

  addOther(memento: Memento): void {
    const { status = 0 } = memento;
    if (this.hasWanted) return;
    if (memento.status === undefined && memento.digest !== EMPTY_BODY) this.#orphans++;
    if (status < 300 || status >= 400 || status === 304) {
      this.#failed = this.#better(this.#failed, memento);
      return;
    }
    const kind = `${memento.url} ${status}`;
    const [best, , ...first] = this.#redirects.get(kind) ?? [];
    if (best || this.#redirects.size < MAX_KINDS_OF_REDIRECT)
      this.#redirects.set(kind, [
        this.#better(best, memento),
        memento,
        ...[...first, memento].slice(0, FIRST_REDIRECTS),
      ]);
  }

  /** Undefined if it was given before, or if all of its wanted captures were left out. */
  give(): Choice | undefined {
    if (this.isGiven || (this.hasWanted && !this.#chosen)) return undefined;
    this.isGiven = true;
    const choice = { cursor: this.#cursor, period: this.period, redirects: [] };
    if (this.#chosen) return { ...choice, chosen: this.#chosen };
    const redirects = [...new Set([...this.#redirects.values()].flat())].sort((a, b) => this.#rank(a) - this.#rank(b));
    return { ...choice, redirects, failed: this.#failed, orphans: this.#orphans };
  }

  #better(best: Memento | undefined, later: Memento): Memento {
    if (!best) return later;
    return this.filter.pick !== "first" && this.#rank(later) < this.#rank(best) ? later : best;
  }

  #rank({ timestamp }: Memento): number {
    const { nearest, pick } = this.filter;
    const instant = instantOf(timestamp);
    return nearest ? Math.abs(instant - nearest.aim) : rankOf(instant, this.period, pick);
  }
}

async function* allChoices(mementos: AsyncIterable<Memento>, filter: ListingFilter): AsyncGenerator<Choice> {
  const { wanted = ({ status }) => isSuccess(status), matches, changed, onUnknown } = filter;
  let candidates: Candidates | undefined;
  let taken: Memento | undefined;
  function* given(): Generator<Choice> {
    const choice = candidates?.give();
    taken = choice?.chosen ?? taken;
    if (choice) yield choice;
  }
  try {
    for await (const memento of withTiesSorted(mementos)) {
      if (matches?.(memento.url) === false) continue;
      if (!candidates?.covers(memento)) {
        yield* given();
        candidates = new Candidates(memento, filter);
      }
      if (!wanted(memento)) {
        if (memento.status === undefined) onUnknown?.(memento);
        candidates.addOther(memento);
        continue;
      }
      candidates.hasWanted = true;
      const isUnchanged = changed && memento.digest && taken?.key === memento.key && taken.digest === memento.digest;
      if (isUnchanged || candidates.isGiven) continue;
      candidates.addWanted(memento);
      if (filter.pick === "first") yield* given();
    }
  } catch (error) {
    if (isPermanent(error)) yield* given();
    throw error;
  }
  yield* given();
}

/** A choice for each URL and period that has any capture, from after the cursor `after`. */
export async function* choices(
  mementos: AsyncIterable<Memento>,
  filter: ListingFilter,
  after?: string,
): AsyncGenerator<Choice> {
  let skipUpTo = after;
  let left = filter.limit ?? Infinity;
  for await (const choice of allChoices(mementos, filter)) {
    if (skipUpTo === undefined || Buffer.compare(Buffer.from(choice.cursor), Buffer.from(skipUpTo)) > 0) {
      skipUpTo = undefined;
      yield choice;
    }
    if (choice.chosen && --left === 0) return;
  }
}
