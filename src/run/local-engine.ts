// Pages are fetched in this thread, by the Reader, and parsed in the pool. Ranges of files are read in the pool too.

import { byteBudget, UnderWay } from "../net/waiting.js";
import type { PageTask, ParserPool } from "./page-task.js";
import { begun, bytesIn, type Engine, type Part, settledPart } from "./part.js";
import { streamRange } from "./range-stream.js";
import { type PageAccess, pageReader } from "./read-page.js";
import { connectionsOf } from "./settings.js";
import type { PageUnit } from "./unit.js";

/** What may be done and waiting behind a slow unit: pages per connection, and ranges per thread. */
const AHEAD = { pages: 4, ranges: 5 };
/** Pages wait to be parsed while so many bytes of pages and rows are on their way to the output. */
const BYTES_AHEAD = 64 * 1024 * 1024;

/** The engine for this process. Closing it leaves the pool open. */
export function localEngine(task: PageTask, pool: ParserPool, options: PageAccess): Engine {
  const { settings, reads } = task;
  const readPage = pageReader(task, pool, options);
  const reserve = byteBudget(BYTES_AHEAD);
  const underWay = new UnderWay();

  function startPage(unit: PageUnit): AsyncIterableIterator<Part> {
    const reservation = reserve();
    const part = readPage(unit, reservation).then((made) => {
      reservation.resize(bytesIn(made));
      return made;
    });
    underWay.add(part);
    return (async function* () {
      // Every later page waits for this one, so it must not wait for their room.
      reservation.hurry();
      try {
        yield await part;
      } finally {
        reservation.resize(0);
      }
    })();
  }

  return {
    start(unit, urgent = false) {
      // No PDF's time is bound by its size.
      const mayRunHere = task.isLinear && reads !== "documents";
      if (unit.kind === "range") return streamRange(pool, unit, { urgent, mayRunHere });
      return unit.kind === "settled" ? begun(settledPart(unit)) : startPage(unit);
    },
    weight: ({ kind }) =>
      1 / (kind === "range" ? settings.threads * AHEAD.ranges : connectionsOf(settings) * AHEAD.pages),
    close: () => underWay.ended(),
  };
}
