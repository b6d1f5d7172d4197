import { setImmediate } from "node:timers/promises";
import { ArchiveDownError, LoginNeededError } from "../model/errors.js";
import { reviveError } from "../model/failures.js";
import type { JudgeOptions, LoginWatch, Wall } from "../read/logins.js";
import { Outages, SUSPECT_FAILURES, WALLS_IN_A_ROW } from "../read/outages.js";
import { lookAhead } from "./look-ahead.js";
import type { Engine, KeptPart, Part, PlacedPart } from "./part.js";
import { cursorOf, type Placed } from "./unit.js";

/** A kept part is loaded only in its turn, so the search for units to start can go far past it. */
const KEPT_WEIGHT = 1 / 10_000;

interface Started {
  /** Undefined for a kept part, which has its place. */
  placed?: Placed;
  weight: number;
  parts: AsyncIterable<Part>;
}

async function* keptParts({ kept }: KeptPart): AsyncGenerator<PlacedPart> {
  yield await kept();
}

function place(part: Part, { unit, position, again }: Placed): PlacedPart {
  if (part.isBreak && part.span)
    return { ...part, unit, position, again: { after: cursorOf(part.span.from) }, provisional: true };
  const provisional = again && (part.provisional || part.failures.some(({ error }) => error.passing));
  const { span } = part;
  const inFile = span && !(span.last && unit.kind === "range" && unit.end === undefined);
  const reached = inFile ? Object.assign({}, position, { cursor: cursorOf(span.next) }) : position;
  // In Node 20, a spread that adds fields gives each object a shape of its own, which slows all that reads it.
  return Object.assign({}, part, { unit, again, provisional, position: reached });
}

/** Has the engine work on several units at once, and gives their parts in the order of the units. */
export async function* inOrder(
  units: AsyncIterable<Placed | KeptPart>,
  engine: Engine,
  signal: AbortSignal,
): AsyncGenerator<PlacedPart> {
  async function* started(): AsyncGenerator<Started> {
    for await (const placed of units) {
      signal.throwIfAborted();
      if ("kept" in placed) yield { weight: KEPT_WEIGHT, parts: keptParts(placed) };
      else yield { placed, weight: engine.weight(placed.unit), parts: engine.start(placed.unit) };
    }
  }
  let yielded = performance.now();
  for await (const { placed, parts } of lookAhead(started(), ({ weight }) => weight, signal)) {
    for await (const part of parts) {
      yield placed ? place(part, placed) : (part as PlacedPart);
      // Parts that are at hand come without a turn of the event loop, which would starve timers and signals.
      if (performance.now() - yielded > 10) yielded = await setImmediate().then(() => performance.now());
      signal.throwIfAborted();
    }
  }
}

const isWall = (error: Error): error is LoginNeededError => error instanceof LoginNeededError;

const outageIn = ({ failures }: PlacedPart): ArchiveDownError | undefined =>
  failures.map(({ error }) => reviveError(error)).find((error) => error instanceof ArchiveDownError);

/** Stops the run when its login has ended, without writing the last rows that failed for it. */
export async function* untilLoggedOut(
  parts: AsyncIterable<PlacedPart>,
  logins: LoginWatch,
  options: JudgeOptions,
): AsyncGenerator<PlacedPart> {
  const held: PlacedPart[] = [];
  const walls: Wall[] = [];
  for await (const part of parts) {
    const wall = part.wall ?? part.failures.map(({ error }) => reviveError(error)).find(isWall);
    held.push(part);
    if (wall && walls.push(wall) < WALLS_IN_A_ROW) continue;
    await logins.judge(walls.splice(0), options);
    yield* held.splice(0);
  }
  await logins.judge(walls, { ...options, isLast: true });
  yield* held;
}

/** Which service the part tells of. Either can be down alone, and an input that was passed over tells of neither. */
function serviceOf({ unit, stats, failures }: PlacedPart): "index" | "replay" | undefined {
  if (!unit) return undefined;
  if (unit.kind === "settled") return unit.closes ? "index" : undefined;
  return stats.pages || failures.length > 0 ? "replay" : undefined;
}

/**
 * Stops the run when the archive stays down, without writing the last rows that failed for it.
 * `isUp` lets a resumed run get past inputs on which a working archive always fails.
 */
export async function* untilOutage(
  parts: AsyncIterable<PlacedPart>,
  isUp: (failed: PlacedPart) => Promise<boolean>,
): AsyncGenerator<PlacedPart> {
  const held: PlacedPart[] = [];
  const outages = new Outages();
  for await (const part of parts) {
    const [outage, service] = [outageIn(part), serviceOf(part)];
    held.push(part);
    const inARow = service ? outages.note(service, outage) : 0;
    if (service && inARow > 0) {
      if (inARow < SUSPECT_FAILURES) continue;
      if (!(await isUp(part))) {
        throw new ArchiveDownError(`Stopped: the archive failed on ${inARow} inputs in a row. ${outage?.message}`);
      }
      outages.note(service);
    }
    yield* held.splice(0);
  }
  yield* held;
}
