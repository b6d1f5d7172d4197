import { type Memento, type MementoQuery, mementoUri } from "../model/archive.js";
import { isSuccess } from "../model/capture.js";
import { toTimestamp } from "../model/dates.js";
import { BacktrawlError } from "../model/errors.js";
import { costsOneInput, type PlainFailure, plainError } from "../model/failures.js";
import type { Per } from "../model/periods.js";
import { withCarried } from "../model/rows.js";
import { withoutCredentials } from "../model/urls.js";
import type { Reader } from "../read/reader.js";
import { begun, type Engine, type Part, settledPart } from "./part.js";
import { ranges } from "./ranges.js";
import type { Listing, PageUnit, ParsedInput, Placed } from "./unit.js";

/** Which of an archive's captures a listing takes. */
export interface ListingFilter {
  per: Per;
  /** Default: the good ones. */
  wanted?: (memento: Memento) => boolean;
  /** Leaves out a capture with the same content as the one taken before it. */
  changed?: boolean;
  /** Told of each capture that is left out because its status can't be learnt. */
  onUnknown?(): void;
}

export interface Chosen {
  memento: Memento;
  /** Names its URL and period, and grows along the listing whatever the archive gains meanwhile. */
  cursor: string;
}

const DIGITS: Record<Per, number> = { year: 4, quarter: 8, month: 6, week: 8, day: 8, all: 14 };

const edge = (instant: number | undefined): string | undefined =>
  instant !== undefined && Number.isFinite(instant) ? toTimestamp(instant) : undefined;

export function queryOf({ url, scope, range }: Listing): MementoQuery {
  return { url, scope, from: edge(range?.start), to: edge(range?.end) };
}

/** Captures of one second come in no fixed order, and a cursor needs one. */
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
    // A listing that is taken up again later lists this second again, whole.
    if (error instanceof BacktrawlError && !error.passing) yield* sorted();
    throw error;
  }
  yield* sorted();
}

const tieBreak = ({ url, digest, status }: Memento): string => `${url} ${digest} ${status}`;

/** The first wanted capture of each URL in each period, from after the cursor `after`. */
async function* chosenMementos(
  mementos: AsyncIterable<Memento>,
  { per, wanted = ({ status }) => isSuccess(status), changed, onUnknown }: ListingFilter,
  after?: string,
): AsyncGenerator<Chosen> {
  let previous: Chosen | undefined;
  let taken: Memento | undefined;
  let skipUpTo = after;
  for await (const memento of withTiesSorted(mementos)) {
    if (!wanted(memento)) {
      if (memento.status === undefined) onUnknown?.();
      continue;
    }
    const period = `${memento.key} ${memento.timestamp.slice(0, DIGITS[per])}`;
    const cursor = per === "all" ? `${period} ${tieBreak(memento)}` : period;
    if (cursor === previous?.cursor) continue;
    if (changed && memento.digest && taken?.key === memento.key && taken.digest === memento.digest) continue;
    previous = { memento, cursor };
    taken = memento;
    if (skipUpTo !== undefined && Buffer.compare(Buffer.from(cursor), Buffer.from(skipUpTo)) <= 0) continue;
    skipUpTo = undefined;
    yield previous;
  }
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

export interface ListingContext {
  reader: Reader;
  filter: ListingFilter;
  signal: AbortSignal;
  onNotice: ((text: string) => void) | undefined;
}

async function* listed(
  { unit: listing, position }: Placed<Listing>,
  { reader, filter, signal, onNotice }: ListingContext,
  after?: string,
): AsyncGenerator<Placed> {
  const { carried } = listing;
  const input = withoutCredentials(listing.url) || (listing.archives[0] ?? "");
  const failures: PlainFailure[] = [];
  let last = after;
  let [oddLines, unknown] = [0, 0];
  const onOddLine = (line: string): void => {
    if (++oddLines <= ODD_LINES_SHOWN) onNotice?.(`${input}: left out this line of the index: ${line}`);
  };
  try {
    const mementos = reader.archives.list({ ...queryOf(listing), signal, onOddLine }, listing.archives);
    const counting = { ...filter, onUnknown: () => void unknown++ };
    for await (const { memento, cursor } of chosenMementos(mementos, counting, after)) {
      const { url, timestamp, archive } = memento;
      const unit: PageUnit = { kind: "memento", url, timestamp, archive, listed: memento, carried };
      last = cursor;
      yield { unit, position: { ...position, cursor }, again: { unit } };
    }
  } catch (error) {
    if (!costsOneInput(error)) throw error;
    failures.push({
      input,
      error: plainError(error),
      page: { url: input, readFrom: mementoUri(listing.archives[0] ?? "", "*", withoutCredentials(listing.url)) },
      carried,
    });
  }
  const none = last === undefined && failures.length === 0;
  if (none) onNotice?.(`${input}: the archive lists no capture that fits.`);
  const skipped = {
    "unusable index lines": oddLines,
    "revisits without their original": unknown,
    "URLs with no capture": Number(none),
  };
  yield { unit: { kind: "settled", failures, skipped, carried, closes: input }, position, again: { after: last } };
}

/** The units of a source, from after the cursor `after`. The last has no cursor, or is a file's last range. */
export async function* unitsOf(
  source: Placed<ParsedInput>,
  context: ListingContext,
  after?: string,
): AsyncGenerator<Placed> {
  const { unit, position } = source;
  if (unit.kind === "file") yield* ranges({ unit, position }, after);
  else if (unit.kind === "listing") yield* listed({ unit, position }, context, after);
  else yield { unit, position, again: {} };
}
