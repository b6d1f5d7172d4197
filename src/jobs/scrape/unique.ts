import { type Batch, filterBatch } from "../../model/rows.js";
import type { LastStep } from "../../run/part.js";
import { spillingMap } from "../../storage/spilling-map.js";
import { pagesIn } from "./pages.js";
import type { ScrapePlan } from "./plan.js";

/** Leaves out each capture that has had its rows. A live page is one capture, whenever in the run it was read. */
export function eachCaptureOnce(plan: ScrapePlan): LastStep {
  const seen = spillingMap();
  function unseen(batch: Batch): Batch {
    const wanted = [...pagesIn(batch, plan)].flatMap(({ key, date, isLive, hasError, values }) =>
      Array<boolean>(values.length).fill(hasError || seen.update(`${isLive ? "live" : date} ${key}`)),
    );
    return filterBatch(batch, (index) => wanted[index] === true);
  }
  return { take: (part) => [{ ...part, batches: part.batches.map(unseen) }], close: seen.close };
}
