import type { Inputs } from "../../run/inputs/inputs.js";
import type { ReadOptions } from "../../run/options.js";
import { pageEngine } from "../../run/page-engine.js";
import { type Rows, runJob } from "../../run/rows.js";
import { wholeNumber } from "../../run/settings.js";
import { breakOff } from "./break-off.js";
import { changesOnly } from "./changes.js";
import { columnsOf, type FieldOptions, type Fields, planOf } from "./plan.js";
import { withRecipe } from "./recipe.js";

export interface ScrapeOptions<F extends Fields = Fields, Article extends boolean = boolean>
  extends ReadOptions,
    FieldOptions<F, Article> {
  /** Gives a page's rows only when its fields differ from those of its URL's previous capture. */
  changes?: boolean;
  /** Breaks off after this many pages in a row where no field matches. Default: 10. */
  maxEmpty?: number;
  /** Never breaks off: a field that doesn't match is an empty cell. */
  keepGoing?: boolean;
  /** A JSON file with more of these options. */
  recipe?: string;
}

export type ScrapeRow<Name extends PropertyKey = string> = {
  url: string;
  /** When the page was captured. Null if none was read. */
  date: string | null;
  read_from: string;
  status: number | null;
  /** Why the page gave no fields. */
  error: string | null;
} & Record<Name, string | null>;

export function scrape<Row>(inputs: Inputs, given: ScrapeOptions): Rows<Row> {
  const options = withRecipe(given);
  return runJob(inputs, options, async () => {
    const { changes = false, keepGoing } = options;
    const maxEmpty = wholeNumber("--max-empty", options.maxEmpty ?? 10);
    const plan = await planOf(options);
    return {
      name: "scrape",
      want: "pages",
      columns: columnsOf(plan),
      fixed: { changes, html: plan.html || undefined },
      failuresAreRows: true,
      engine: pageEngine(new URL("./work.js", import.meta.url), plan, {
        failedRow: ({ url, date, readFrom }, { error }) => ({
          length: 1,
          cells: [url, date ?? null, readFrom, error.status ?? null, ...plan.names.map(() => null), error.message],
        }),
      }),
      lastSteps: () => [...(keepGoing ? [] : [breakOff(plan, maxEmpty)]), ...(changes ? [changesOnly(plan)] : [])],
    };
  });
}
