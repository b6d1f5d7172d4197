import { SelectorsStoppedError } from "../../model/errors.js";
import { isFlaw } from "../../model/failures.js";
import { type Batch, cellAt } from "../../model/rows.js";
import type { LastStep, PlacedPart } from "../../run/part.js";
import { LEADING } from "./columns.js";
import { type FieldMatches, quoted, type ScrapePlan, TABLE } from "./plan.js";

/** Failed pages wait behind an empty one that may yet be dropped, but not without end. */
const MOST_HELD = 10_000;

/** The page of a row, as a user would look it up. */
function pageAt(batch: Batch, index: number): string {
  const [url, date, readFrom] = [0, 1, 2].map((column) => String(cellAt(batch, column, index)));
  if (readFrom === "live") return `${url}`;
  return readFrom?.includes("://") ? readFrom : `${url} (${cellAt(batch, 1, index) ? `${date}, ` : ""}in ${readFrom})`;
}

/** Stops the run where the pages no longer fit the selectors, before any such page is written. */
export function breakOff(
  { names, required, table }: ScrapePlan,
  maxEmpty: number,
  tableNames: string[],
): LastStep<FieldMatches> {
  const lastMatch = new Map<string, string>();
  let held: PlacedPart<FieldMatches>[] = [];
  let empty: string[] = [];

  function remember(batch: Batch): void {
    for (const name of required) {
      const own = table !== undefined && name === TABLE ? tableNames : [name];
      const columns = own.map((one) => LEADING.length + names.indexOf(one));
      let index = batch.length - 1;
      while (index >= 0 && !columns.some((column) => cellAt(batch, column, index))) index--;
      if (index >= 0) lastMatch.set(name, pageAt(batch, index));
    }
  }

  function stopped(problem: string, fields: string[], remedy: string): SelectorsStoppedError {
    const history = fields.map((name) => {
      const page = lastMatch.get(name);
      return `\n  "${name}" ${page ? `last matched in ${page}` : "has matched in no page so far."}`;
    });
    return new SelectorsStoppedError(`Stopped: ${problem}${history.join("")}\n  ${remedy}`);
  }

  function end(): PlacedPart<FieldMatches>[] {
    const ready = held;
    [held, empty] = [[], []];
    return ready;
  }

  return {
    onlyWatches: true,
    *take(part) {
      const [batch] = part.batches;
      // What a flawed page lacks says nothing about the selectors.
      const note = part.failures.some(isFlaw) ? undefined : part.note;
      const { missing = [], uneven, otherHeaders } = note ?? {};
      const page = batch ? pageAt(batch, 0) : "";
      if (otherHeaders) {
        yield* end();
        const remedy =
          "Mend the selector and run again with --resume, scrape such pages into another output, or pass --keep-going.";
        throw stopped(`${otherHeaders} in ${page}`, [], remedy);
      }
      held.push(part);
      if (missing.length > 0 && missing.length === required.length) {
        if (empty.push(page) < maxEmpty) return;
        const pages = maxEmpty === 1 ? page : `${maxEmpty} pages in a row, from ${empty[0]} on`;
        const remedy = "Mend the selectors and run again with --resume, or pass --keep-going or a higher --max-empty.";
        throw stopped(`${quoted(missing)} matched nothing in ${pages}`, missing, remedy);
      }
      if (missing.length > 0 || uneven) {
        held.pop();
        const other = uneven ? "use --each" : `pass --optional ${missing.join(",")}`;
        const problem = `${uneven ?? `${quoted(missing)} matched nothing`} in ${page}`;
        // The empty pages before it were fewer than a break-off takes, so they are written first.
        yield* end();
        throw stopped(problem, missing, `Mend the selector and run again with --resume, or ${other}.`);
      }
      for (const each of part.lastRows ? [part.lastRows] : part.batches) remember(each);
      const isFreshWithoutPage = part.unit !== undefined && note === undefined;
      if (!isFreshWithoutPage || empty.length === 0 || held.length >= MOST_HELD) yield* end();
    },
    end,
  };
}
