// Turns a source into units: a listing into the mementos that stand for its periods, and a file into ranges.

import { type Memento, type MementoQuery, mementoUri } from "../model/archive.js";
import { instantOf, isoDate, type Period, toTimestamp } from "../model/dates.js";
import { NotArchivedError, NotKeptError, StatusError } from "../model/errors.js";
import { costsOneInput, type PlainError, type PlainFailure, plainError } from "../model/failures.js";
import { clipped } from "../model/periods.js";
import { withCarried } from "../model/rows.js";
import { fragmentOf, withoutCredentials, withoutFragment } from "../model/urls.js";
import type { Asker } from "../net/fetcher.js";
import { isRobotsFile, type PageKinds, ROBOTS_FILES } from "../read/page.js";
import { otherUrlOf } from "../read/periods.js";
import type { Reader } from "../read/reader.js";
import { shownAddress, shownName } from "../storage/piped.js";
import { type Choice, choices, type ListingFilter, sampleOf, tieBreak } from "./choose.js";
import { orphansError } from "./orphans.js";
import { forEveryPeriod } from "./panel.js";
import { begun, type Engine, type Part, settledPart } from "./part.js";
import { type Stats, skip } from "./progress.js";
import { ranges } from "./ranges.js";
import {
  type Listing,
  ONLY_REDIRECTS,
  ORPHANS,
  type PageUnit,
  type ParsedInput,
  type Placed,
  type Position,
} from "./unit.js";

const edge = (instant: number | undefined): string | undefined =>
  instant !== undefined && Number.isFinite(instant) ? toTimestamp(instant) : undefined;

export function queryOf({ url, scope, range }: Listing): MementoQuery {
  return { url: withoutFragment(url), scope, from: edge(range?.start), to: edge(range?.end) };
}

/** The engine of a job that needs no more of a memento than the index says. */
export function listedEngine(partOf: (memento: Memento) => Pick<Part, "batches" | "note">): Engine {
  return {
    start(unit) {
      if (unit.kind === "settled") return begun(settledPart(unit));
      if (unit.kind !== "memento" || !unit.listed) throw new TypeError(`A listing gave a unit of kind ${unit.kind}.`);
      const { batches, note } = partOf(unit.listed);
      return begun({
        batches: batches.map((batch) => withCarried(batch, unit.carried)),
        note,
        failures: [],
        stats: {},
      });
    },
    weight: () => 1 / 64,
    close: async () => {},
  };
}

const ODD_LINES_SHOWN = 20;

/** Once so many redirects of one kind in a row have led away, or haven't, the next are taken to do the same. */
const ENOUGH_REDIRECTS = 3;

export interface ListingContext {
  reader: Reader;
  askerAt(position: Position): Asker | undefined;
  filter: ListingFilter;
  /** Whether the job opens what is listed, and so can follow a redirect. */
  readsPages: boolean;
  reads?: PageKinds;
  /** The range of a panel, all of whose periods get a unit. */
  panel: Period | undefined;
  signal: AbortSignal;
  onNotice: ((text: string) => void) | undefined;
}

/** Tells whether any of a period's redirects leads to another URL. An index doesn't say, so some are opened. */
function redirectJudge({ reader, signal }: ListingContext): (choice: Choice) => Promise<boolean> {
  const streaks = new Map<string, { leadsAway: boolean; length: number }>();
  let isDown = false;
  return async ({ redirects, period }) => {
    for (const redirect of redirects) {
      const kind = tieBreak(redirect);
      const streak = streaks.get(kind);
      let leadsAway = streak?.leadsAway ?? true;
      if (!isDown && (streak?.length ?? 0) < ENOUGH_REDIRECTS) {
        try {
          leadsAway = Boolean(
            await otherUrlOf(await reader.archives.direct(redirect.archive), redirect, period, signal),
          );
        } catch (error) {
          if (!costsOneInput(error)) throw error;
          isDown = error.passing;
        }
        streaks.set(kind, { leadsAway, length: streak?.leadsAway === leadsAway ? streak.length + 1 : 1 });
      }
      if (leadsAway) return true;
    }
    return false;
  };
}

function pageUnitOf(
  listed: Memento,
  { chosen, redirects, period }: Choice,
  { url: typed, range, carried, nearest }: Listing,
  errorPage: PlainFailure | undefined,
): PageUnit {
  const { timestamp, archive } = listed;
  const url = listed.url + fragmentOf(typed);
  const own = redirects.filter((redirect) => redirect.archive === archive);
  const unit = { kind: "memento", url, timestamp, archive, listed, period: clipped(period, range), carried } as const;
  if (nearest) return { ...unit, nearest };
  return chosen ? unit : { ...unit, redirects: own.map(({ url, timestamp }) => ({ url, timestamp })), errorPage };
}

/** What a capture is whose status can't be learnt. A revisit has a digest, and a capture in a TimeMap has none. */
const unreadKind = ({ digest }: Memento): string => (digest ? ORPHANS : "captures that replay doesn't give");

const unreplayedError = ({ uri }: Memento): PlainError =>
  plainError(new NotArchivedError(`The archive lists ${uri}, but its replay doesn't give it. Try another archive.`));

/** The failure that stands for a period's error page. A collection keeps the page, so that it gives the same row. */
async function errorPageOf(memento: Memento, { reader, signal }: ListingContext): Promise<PlainFailure> {
  const { url, timestamp, status, uri } = memento;
  if (status && reader.options.collection !== undefined) {
    try {
      const archive = await reader.archives.kept(memento.archive, { memento });
      (await archive.open(url, timestamp, signal)).discard?.();
    } catch (error) {
      if (!costsOneInput(error) || (error.passing && !(error instanceof NotKeptError))) throw error;
    }
  }
  const error = status
    ? new StatusError(`It answered ${status} when it was captured in that period.`, status)
    : new NotArchivedError(`In that period the archive lists only ${unreadKind(memento)}.`);
  const page = { url, date: isoDate(instantOf(timestamp)), readFrom: uri };
  return { input: uri, error: plainError(error), page };
}

async function* listed(
  { unit: listing, position }: Placed<Listing>,
  context: ListingContext,
  after?: string,
): AsyncGenerator<Placed> {
  const { reader, readsPages, reads, panel, signal, onNotice } = context;
  const { carried, nearest } = listing;
  const filter: ListingFilter = nearest ? { ...context.filter, nearest, pick: "middle" } : context.filter;
  const [archive = ""] = listing.archives;
  const input = withoutCredentials(listing.url || shownName(archive));
  const failures: PlainFailure[] = [];
  const stats: Stats = {};
  const heedsRedirects = listing.scope === "exact" && !filter.wanted;
  const leadsAway = redirectJudge(context);
  let last = after;
  let previous: Memento | undefined;
  let oddLines = 0;
  const onOddLine = (line: string): void => {
    skip(stats, "unusable index lines");
    if (++oddLines <= ODD_LINES_SHOWN) onNotice?.(`${input}: left out this line of the index: ${line}`);
  };
  try {
    const query = {
      ...queryOf(listing),
      sample: sampleOf(filter),
      needsDigests: filter.changed,
      showsDigests: filter.showsDigests,
      limit: filter.limit ?? Infinity,
      signal,
      onOddLine,
    };
    const mementos = reader.archives.list(query, listing.archives, context.askerAt({ source: position.source }));
    const counting = { ...filter, onUnknown: (memento: Memento) => skip(stats, unreadKind(memento)) };
    for await (const choice of choices(mementos, counting, after)) {
      const { chosen, failed, cursor } = choice;
      const redirect = heedsRedirects ? choice.redirects[0] : undefined;
      const memento = chosen ?? (readsPages && filter.per !== "all" ? redirect : undefined);
      const errorPage = failed && panel ? await errorPageOf(failed, context) : undefined;
      if (readsPages && memento && memento.uri === previous?.uri) skip(stats, "captures that share one address");
      else if (memento && listing.scope !== "exact" && isRobotsFile(memento.url, memento.mime, reads))
        skip(stats, ROBOTS_FILES);
      else if (memento) {
        const unit = pageUnitOf(memento, choice, listing, errorPage);
        [last, previous] = [cursor, memento];
        yield { unit, position: { ...position, cursor }, again: { unit } };
      } else if (choice.orphans && !panel) {
        last = cursor;
        const error = failed?.digest === "" ? unreplayedError(failed) : orphansError(choice.orphans);
        const missing = { input, error, carried };
        yield { unit: { kind: "settled", failures: [missing] }, position: { ...position, cursor } };
      } else if (redirect && filter.per === "all") skip(stats, "redirects");
      else if (redirect && (await leadsAway(choice))) skip(stats, ONLY_REDIRECTS);
      else if (errorPage) yield { unit: { kind: "settled", failures: [errorPage] }, position: { ...position, cursor } };
    }
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    failures.push({
      input,
      error: plainError(error),
      page: { url: input, readFrom: withoutCredentials(mementoUri(shownAddress(archive), "*", listing.url)) },
      carried,
    });
  }
  if (last === undefined && failures.length === 0) {
    onNotice?.(`${input}: the archive lists no capture that fits.`);
    skip(stats, "URLs with no capture");
  }
  const { skipped } = stats;
  yield { unit: { kind: "settled", failures, skipped, carried, closes: input }, position, again: { after: last } };
}

/** A listing's units, as sources of their own. */
export async function* mementosOf(listing: Listing, context: ListingContext): AsyncGenerator<ParsedInput> {
  for await (const { unit } of listed({ unit: listing, position: { source: 0 } }, context)) {
    if (unit.kind !== "range") yield unit;
  }
}

/** The units of a source, from after the cursor `after`. The last has no cursor, or is a file's last range. */
export async function* unitsOf(
  source: Placed<ParsedInput>,
  context: ListingContext,
  after?: string,
): AsyncGenerator<Placed> {
  const { unit, position } = source;
  const { panel, filter } = context;
  if (unit.kind === "file") yield* ranges({ unit, position }, after);
  else if (panel && filter.per !== "all") {
    const units = unit.kind === "listing" ? listed({ unit, position }, context) : [{ unit, position }];
    yield* forEveryPeriod(source, units, { range: panel, per: filter.per }, after);
  } else if (unit.kind === "listing") yield* listed({ unit, position }, context, after);
  else yield { unit, position, again: {} };
}
