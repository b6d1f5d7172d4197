import { createHash } from "node:crypto";
import { readRecords } from "../formats/warc/read.js";
import { RemoteFileError, UsageError } from "../model/errors.js";
import type { PlainFailure } from "../model/failures.js";
import { isPublicHost } from "../net/addresses.js";
import { CONNECTIONS_BUCKET, type RateLimiter } from "../net/rate-limiter.js";
import { abortable, sleep } from "../net/waiting.js";
import type { Feed } from "./feed.js";
import type { Job } from "./job.js";
import { type ListingContext, unitsOf } from "./listing.js";
import { ranges } from "./ranges.js";
import type { Shard } from "./settings.js";
import { cursorOf, type FileInput, type ParsedInput, type Placed } from "./unit.js";

/** A cut moves to the edge of a file that is no further away than this part of a share. */
const NEAR_ENOUGH = 0.05;
/** So many listings are divided memento by memento, which has every shard list them. Later ones go to one shard. */
const LISTINGS_DIVIDED = 8;
/** What every shard hears alike from an archive, so that one alone need tell of it. */
const PERMANENT = ["BlockedError", "RefusedError", "NotArchivedError"];
const SYSTEM_ERROR = /\(E[A-Z]+: /;

const couldNotOpen = ({ error }: PlainFailure): boolean =>
  SYSTEM_ERROR.test(error.message) || error.name === RemoteFileError.name;

/** What a shard has of a source: all or nothing, the records that start in a stretch, or some mementos. */
type Share = boolean | { from: number; to: number } | { closes: boolean };

/** The part of a run that is one shard's. Its feed has only the sources that it has a share of, under their own numbers. */
export interface ShardShare {
  /** What a resumed run must have in common with this one. */
  fixed: Record<string, unknown>;
  feed: Feed;
  unitsOf(source: Placed<ParsedInput>, context: ListingContext, after?: string): AsyncIterable<Placed>;
  /** For a reading of all sources in order: how many of each one's bytes the shard goes through, if it has a share. */
  measure(): (source: ParsedInput) => number | undefined;
}

export function refuseWholeRunSteps({ fixed }: Job): void {
  const flag = ["unique", "changes"].find((name) => fixed[name]);
  if (flag)
    throw new UsageError(`--${flag} needs the whole run, and a shard sees only its share. Use --queue, not --shard.`);
}

/** An empty file needs an owner too. */
const lengthOf = ({ volume }: FileInput): number => Math.max(volume.size, 1);

/** Where shard `number` ends, with all files laid end to end. */
function cutAfter(number: number, count: number, files: FileInput[]): number {
  const share = files.reduce((sum, file) => sum + lengthOf(file), 0) / count;
  const ideal = Math.round(share * number);
  let start = 0;
  for (const file of files) {
    const end = start + lengthOf(file);
    if (ideal <= end) {
      const edge = ideal - start <= end - ideal ? start : end;
      return file.volume.deflated || Math.abs(edge - ideal) <= share * NEAR_ENOUGH ? edge : ideal;
    }
    start = end;
  }
  return start;
}

/** Goes by the text alone, for what may differ a little from one shard's start to the next. */
function owns({ number, count }: Shard, text: string): boolean {
  return createHash("sha256").update(text).digest().readUIntBE(0, 6) % count === number - 1;
}

interface Dealing {
  piped: boolean;
  /** All periods of a panel's input go to one shard. */
  isPanel: boolean | undefined;
}

/** Gives the share of each source, when called for all in order. */
function shareAssigner(
  shard: Shard,
  first: number,
  last: number,
  { piped, isPanel }: Dealing,
): (source: ParsedInput) => Share {
  let [offset, pages, listings] = [0, 0, 0];
  const inTurn = (turn: number): boolean => turn % shard.count === shard.number - 1;
  return (source) => {
    if (source.kind === "file") {
      const [from, to] = [Math.max(first - offset, 0), Math.min(last - offset, lengthOf(source))];
      offset += lengthOf(source);
      return from < to && { from, to };
    }
    // Other shards may have read it, and cut the files elsewhere, so whichever couldn't must say so.
    if (source.kind === "settled" && source.failures.some(couldNotOpen)) return true;
    // Each shard has a pipe of its own, and the command before it may find one row more for some.
    if (piped) {
      if (source.kind === "saved") return owns(shard, source.path);
      const own = owns(shard, source.kind === "settled" ? "" : `${source.url} ${dateOf(source)}`);
      return source.kind === "listing" && !isPanel ? { closes: own } : own;
    }
    if (source.kind !== "listing" || isPanel) return inTurn(pages++);
    return listings < LISTINGS_DIVIDED ? { closes: inTurn(listings++) } : inTurn(listings++);
  };
}

const dateOf = (source: ParsedInput): string =>
  source.kind === "memento" ? source.timestamp : source.kind === "record" ? source.date : "";

async function* stretchOf(
  source: Placed<FileInput>,
  { from, to }: { from: number; to: number },
  signal: AbortSignal,
  after?: string,
): AsyncGenerator<Placed> {
  let cursor = after;
  // A guess at the first record could be fooled, and no shard can ask its neighbour. So it reads its way there.
  for await (const item of cursor === undefined && from > 0 ? readRecords(source.unit.volume, { end: from }) : []) {
    signal.throwIfAborted();
    if (item.kind === "end") cursor = cursorOf(item.place);
  }
  if (Number.parseInt(cursor ?? "0", 10) < to) yield* ranges(source, cursor, to);
}

async function* someOf(units: AsyncIterable<Placed>, shard: Shard, closes: boolean): AsyncGenerator<Placed> {
  for await (const placed of units) {
    const { unit, position } = placed;
    if (unit.kind !== "settled") {
      if (owns(shard, position.cursor ?? "")) yield placed;
    } else if (closes) yield placed;
    else {
      const failures = unit.failures.filter(({ error }) => !PERMANENT.includes(error.name));
      yield { ...placed, unit: { ...unit, failures, skipped: undefined } };
    }
  }
}

/** Files are divided by bytes, in order, and all else is dealt out in turn. */
export async function divide(shard: Shard, whole: Feed, dealing: Dealing): Promise<ShardShare> {
  const files = await whole.volumes();
  const [first = 0, last = 0] = [shard.number - 1, shard.number].map((number) => cutAfter(number, shard.count, files));
  const deal = shareAssigner(shard, first, last, dealing);
  const shares = new WeakMap<ParsedInput, Share>();
  let filesSeen = 0;
  function isOwn({ unit }: Placed<ParsedInput>, shareOf: typeof deal): boolean {
    const share = shareOf(unit);
    shares.set(unit, share);
    return Boolean(share);
  }
  return {
    fixed: {
      shard: `${shard.number}/${shard.count}`,
      "its share of the files' bytes": files[0] && `${first} to ${last}`,
    },
    feed: {
      ...whole,
      async next() {
        for (let source = await whole.next(); ; source = await whole.next()) {
          const file = source?.unit.kind === "file" ? source.unit : undefined;
          const expected = file || !source ? files[filesSeen++] : undefined;
          if (file?.volume.size !== expected?.volume.size) {
            const name = (expected ?? file)?.name;
            throw new UsageError(`The files changed, at ${name}, after they were divided. Start all shards again.`);
          }
          if (!source || isOwn(source, deal)) return source;
        }
      },
      async *all() {
        const dealAgain = shareAssigner(shard, first, last, dealing);
        for await (const source of whole.all()) if (isOwn(source, dealAgain)) yield source;
      },
    },
    async *unitsOf(source, context, after) {
      const share = shares.get(source.unit);
      if (typeof share !== "object") yield* unitsOf(source, context, after);
      else if ("closes" in share) yield* someOf(unitsOf(source, context, after), shard, share.closes);
      else yield* stretchOf(source as Placed<FileInput>, share, context.signal, after);
    },
    measure() {
      const dealAgain = shareAssigner(shard, first, last, dealing);
      return (source) => {
        const share = dealAgain(source);
        return share ? (share !== true && "to" in share ? share.to : 0) : undefined;
      };
    },
  };
}

/** Requests a minute that a run in one process makes to a public site. */
const SITE_RATE = 240;

/** The limiter of a process that does only a share of a run, so that all together ask no more than one would. */
export function limiterOfShare(limiter: RateLimiter, shard: Shard | undefined): RateLimiter {
  const firstTurns = new Map<string, number>();
  return {
    pause: limiter.pause,
    async turn(key, given, signal, onPause) {
      const [host, bucket] = key.split(" ");
      const isSite = bucket === "live" && (await abortable(isPublicHost(new URL(`http://${host}`).hostname), signal));
      const perMinute = isSite ? Math.min(given, SITE_RATE) : given;
      if (shard && perMinute < Infinity) {
        const { number, count } = shard;
        if (!isSite && bucket !== CONNECTIONS_BUCKET) {
          // The shards of an array start together, and their first requests must not.
          const first = firstTurns.get(key) ?? performance.now() + ((number - 1) * 60_000) / perMinute;
          firstTurns.set(key, first);
          if (first > performance.now()) await sleep(first - performance.now(), signal);
        }
        // A bucket of its own, or shards on one machine would divide a single share among them.
        await limiter.turn(`${key} ${number}/${count}`, perMinute / count, signal, onPause);
      }
      await limiter.turn(key, perMinute, signal, onPause);
    },
  };
}
