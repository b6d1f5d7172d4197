// Lists one URL from a source that knows only the dates of its captures. Replay tells each one's status and type, so
// where one capture of each period is wanted, only those are opened that could be it.

import { payloadDigest } from "../collection/entry.js";
import type { Memento, MementoQuery } from "../model/archive.js";
import { type Capture, type CaptureHead, headOf, isSuccess } from "../model/capture.js";
import { ALL_TIME, instantOf, type Period } from "../model/dates.js";
import { NotArchivedError } from "../model/errors.js";
import { middleOf, periodOf, rankOf } from "../model/periods.js";
import { statusIn } from "./revisits.js";

/** What a listing learns by opening a capture. */
export type Glimpse = CaptureHead & Pick<Memento, "digest">;

/** Lets go of the capture. Its body is read only if the query needs digests. */
export async function glimpseOf(capture: Capture, { needsDigests }: MementoQuery): Promise<Glimpse> {
  try {
    const digest = needsDigests ? await payloadDigest({ payload: () => capture.body() }) : "";
    return { ...headOf(capture), digest };
  } finally {
    capture.discard?.();
  }
}

/** The captures of one URL, without their status. */
export interface Timeline {
  /** Those in the span, from its start on or from its end back. */
  between(span: Period, backwards: boolean): AsyncGenerator<Memento, void>;
  /** What replay gives for one of them. */
  look(memento: Memento): Promise<Glimpse>;
}

export const rangeOf = ({ from, to }: MementoQuery): Period => ({
  start: from ? instantOf(from) : ALL_TIME.start,
  end: to ? instantOf(to) : ALL_TIME.end,
});

export async function* listTimeline(timeline: Timeline, query: MementoQuery): AsyncGenerator<Memento> {
  const { sample, newestFirst = false } = query;
  const range = rangeOf(query);
  if (!sample || newestFirst) {
    for await (const memento of timeline.between(range, newestFirst)) yield await withStatus(timeline, memento, query);
    return;
  }
  for (let { start } = range; start <= range.end; ) {
    const { value: first } = await timeline.between({ start, end: range.end }, false).next();
    if (!first) return;
    const period = periodOf(instantOf(first.timestamp), sample.per);
    const span = { start: instantOf(first.timestamp), end: Math.min(period.end, range.end) };
    const aim = { first: period.start, middle: middleOf(period), last: period.end + 1000 }[sample.pick];
    const rank = ({ timestamp }: Memento): number => rankOf(instantOf(timestamp), period, sample.pick);
    const tried: Memento[] = [];
    let good: Memento | undefined;
    for await (const candidate of outwards(timeline, span, aim, rank)) {
      // All captures of one second are listed, so that the pick among them is the same as from an index.
      if (good && candidate.timestamp !== good.timestamp) break;
      const memento = await withStatus(timeline, candidate, query);
      tried.push(memento);
      if (isSuccess(memento.status)) good = memento;
    }
    yield* tried.sort((a, b) => Number(a.timestamp) - Number(b.timestamp));
    start = period.end + 1000;
  }
}

/** The captures of the span to both sides of `aim`, in order of rank. */
async function* outwards(
  timeline: Timeline,
  { start, end }: Period,
  aim: number,
  rank: (memento: Memento) => number,
): AsyncGenerator<Memento> {
  const earlier = timeline.between({ start, end: Math.min(aim - 1000, end) }, true);
  const later = timeline.between({ start: Math.max(aim, start), end }, false);
  let [before, after] = [(await earlier.next()).value, (await later.next()).value];
  while (before || after) {
    if (before && (!after || rank(before) < rank(after))) {
      yield before;
      before = (await earlier.next()).value;
    } else if (after) {
      yield after;
      after = (await later.next()).value;
    }
  }
}

/** The status stays unknown where replay lacks the capture. Any other failure ends the listing, or a pick could be wrong. */
async function withStatus(timeline: Timeline, memento: Memento, query: MementoQuery): Promise<Memento> {
  const capture = await timeline.look(memento).catch((error: unknown) => {
    if (!(error instanceof NotArchivedError)) throw error;
  });
  const { status, mime } = statusIn(capture || undefined, memento);
  if (status === undefined) query.onOddLine?.(`${memento.uri} has no status, since replay doesn't give that capture`);
  return { ...memento, status, mime, digest: capture && status ? capture.digest : "" };
}
