import { parseMementoAddress } from "../../model/archive.js";
import { type Batch, filterBatch } from "../../model/rows.js";
import { archivedPageKey, pageKey, viewOf } from "../../model/urls.js";
import { type LastStep, withRowsLeft } from "../../run/part.js";
import { spillingMap } from "../../storage/spilling-map.js";
import { pagesIn, type ScrapedPage } from "./pages.js";
import type { ScrapePlan } from "./plan.js";

function captureKey({ url, date, readFrom, error }: ScrapedPage): string {
  // Saved pages have no date that would tell two of one address apart.
  return `${readFrom === "live" ? "live" : date || readFrom} ${parseMementoAddress(readFrom) ? archivedPageKey(url) : pageKey(url)}${viewOf(url)} ${error}`;
}

/** A page that failed keeps its row for each input. A flawed one that gave values is a capture like any other. */
const hasFailed = ({ error, values }: ScrapedPage): boolean => error !== "" && !values.flat().some(Boolean);

/** Leaves out each capture that has had its rows. A live page is one capture, whenever in the run it was read. */
export function eachCaptureOnce(plan: ScrapePlan): LastStep {
  const seen = spillingMap();
  function unseen(batch: Batch): Batch {
    const wanted = [...pagesIn(batch, plan)].flatMap((page) =>
      Array<boolean>(page.values.length).fill(hasFailed(page) || seen.update(captureKey(page))),
    );
    return filterBatch(batch, (index) => wanted[index] === true);
  }
  return { take: (part) => [withRowsLeft(part, part.batches.map(unseen))], close: seen.close };
}
