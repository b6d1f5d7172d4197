import pLimit from "p-limit";
import { openCodec } from "../../formats/tables/encoding.js";
import type { Reader } from "../../read/reader.js";
import type { Engine, Part } from "../part.js";
import type { Unit } from "../unit.js";
import { pagePart, settledPart } from "./page.js";
import { loadWork, type Task } from "./page-work.js";
import { rangeParts } from "./range.js";

/** Pages that may be done and waiting behind a slow one, per connection. */
const PAGES_AHEAD = 4;

/** The one part of work that has already begun. */
export function begun(work: Promise<Part> | Part): AsyncIterableIterator<Part> {
  // If the run ends first, nobody comes for the result.
  Promise.resolve(work).catch(() => {});
  return (async function* () {
    yield await work;
  })();
}

/** Works in this thread: on pages at once, several at a time, and on a range when its parts are asked for. */
export async function localEngine(task: Task, reader: Reader, signal?: AbortSignal): Promise<Engine> {
  const { connections, range } = task.settings;
  const work = await loadWork(task);
  const codec = task.encoding && (await openCodec(task.encoding));
  const limit = pLimit(connections);
  const underWay = new Set<Promise<unknown>>();
  return {
    start(unit: Unit) {
      if (unit.kind === "range") return rangeParts(unit, { work, range, codec, signal });
      if (unit.kind === "settled") return begun(settledPart(unit, work));
      const part = limit(() => {
        signal?.throwIfAborted();
        return pagePart(unit, work, reader, signal);
      });
      const done: Promise<unknown> = part.catch(() => {}).then(() => underWay.delete(done));
      underWay.add(done);
      return begun(part);
    },
    weight: () => 1 / (connections * PAGES_AHEAD),
    close: async () => void (await Promise.all(underWay)),
  };
}
