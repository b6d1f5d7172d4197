import { setImmediate as breathe } from "node:timers/promises";
import { lookAhead } from "./look-ahead.js";
import type { Engine, Part, PlacedPart } from "./part.js";
import type { Placed } from "./unit.js";
import { cursorOf } from "./units.js";

function place(part: Part, { unit, position, again }: Placed): PlacedPart {
  const provisional = again && part.failures.some(({ error }) => error.passing);
  const { span } = part;
  const inFile = span && !(span.last && unit.kind === "range" && unit.end === undefined);
  return {
    ...part,
    unit,
    again,
    provisional,
    position: inFile ? { ...position, cursor: cursorOf(span.next) } : position,
  };
}

/** Has the engine work on several units at once, and gives their parts in the order of the units. */
export async function* inOrder(
  units: AsyncIterable<Placed>,
  engine: Engine,
  signal: AbortSignal,
): AsyncGenerator<PlacedPart> {
  async function* started(): AsyncGenerator<{ placed: Placed; parts: AsyncIterable<Part> }> {
    for await (const placed of units) {
      signal.throwIfAborted();
      yield { placed, parts: engine.start(placed.unit) };
    }
  }
  let breathed = performance.now();
  for await (const { placed, parts } of lookAhead(started(), (work) => engine.weight(work.placed.unit), signal)) {
    for await (const part of parts) {
      yield place(part, placed);
      // Files are read without a pause, which would starve timers and signals.
      if (performance.now() - breathed > 10) breathed = await breathe().then(() => performance.now());
      signal.throwIfAborted();
    }
  }
}
