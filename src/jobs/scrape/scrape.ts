import { UsageError } from "../../model/errors.js";
import type { PatternOptions } from "../../model/patterns.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { Job } from "../../run/job.js";
import type { ReadOptions, RenderOptions, ViaOptions } from "../../run/options.js";
import { pageEngine } from "../../run/page-engine.js";
import type { LastStep } from "../../run/part.js";
import { type Rows, runJob } from "../../run/rows.js";
import { namesIn, viaOf, wholeNumber } from "../../run/settings.js";
import { listedAs } from "../mementos/mementos.js";
import { breakOff } from "./break-off.js";
import { changesOnly } from "./changes.js";
import { containingOf } from "./containing.js";
import { columnsOf, computedTypes, DIFF_COLUMNS, type FieldOptions, type Fields, planOf } from "./plan.js";
import { withRecipePages } from "./recipe.js";
import { columnNames, firstHeaders, underHeaders } from "./table.js";
import { eachCaptureOnce } from "./unique.js";

export interface ScrapeOptions<
  F extends Fields = Fields,
  Article extends boolean = boolean,
  Table extends string | undefined = string | undefined,
> extends ReadOptions,
    RenderOptions,
    ViaOptions,
    PatternOptions,
    FieldOptions<F, Article> {
  /** Gives rows only for the pages that show one of these words or phrases, as `search` finds them. */
  containing?: string | readonly string[];
  /** Gives a row per body row of the table that this selects, with a column for each of the first page's headers. */
  table?: Table;
  /** Gives every input a row for every period, and adds `input` and `period`. It needs `from`, `to` and `per`. */
  panel?: boolean;
  /** Gives a page's rows only when its fields differ from its URL's previous capture; with `via` or `panel`, its input's. */
  changes?: boolean;
  /** With `changes`, adds the sentences that were `added` and `removed`, and the `similarity`. */
  diff?: boolean;
  /** Gives each capture once, however many inputs lead to it. */
  unique?: boolean;
  /** Breaks off after this many pages in a row where no field matches. Default: 10. */
  maxEmpty?: number;
  /** Never breaks off: a field that doesn't match is an empty cell. */
  keepGoing?: boolean;
  /** Of the captures that an archive lists, reads only these media types, such as `text/html`. */
  mime?: string | readonly string[];
  /** A JSON file with more of these options. With no inputs, the pages that it names are read. */
  recipe?: string;
}

export type ScrapeRow<Name extends PropertyKey = string> = {
  url: string;
  /** When the page was captured. Null if none was read, and for a saved page. */
  date: string | null;
  read_from: string;
  status: number | null;
  /** Why the page gave no fields, or what is wrong with the page that gave them. */
  error: string | null;
  /** With `panel`. */
  input?: string | null;
  period?: string;
  /** With `diff`. Null for a first capture. */
  added?: string | null;
  removed?: string | null;
  similarity?: number | null;
} & Record<Name, string | null>;

function checkPanel({ from, to, per, scope = "exact", unique }: ScrapeOptions): void {
  if (from === undefined || to === undefined || per === undefined || String(per).toLowerCase() === "all") {
    throw new UsageError(
      "--panel needs its periods: give --from, --to and --per, as in --from 2012 --to 2021 --per year.",
    );
  }
  if (String(scope).toLowerCase() !== "exact") throw new UsageError("A panel's input is one URL. Leave out --scope.");
  if (unique) throw new UsageError("--panel gives every input its rows, and --unique would drop some. Leave one out.");
}

export function scrape<Row>(named: Inputs, given: ScrapeOptions): Rows<Row> {
  const [inputs, options] = withRecipePages(named, given);
  return runJob(inputs, options, async (begun) => {
    const { panel: isPanel = false, changes = false, diff = false, unique = false, keepGoing } = options;
    if (isPanel) checkPanel(options);
    if (diff && !changes) throw new UsageError("--diff describes what --changes finds. Add --changes.");
    const maxEmpty = wholeNumber("--max-empty", options.maxEmpty ?? 10);
    const plan = await planOf(
      options,
      { isPanel, diff, table: options.table },
      begun !== undefined && begun.reads === undefined,
    );
    const reads = plan.readsDocuments && "documents";
    plan.containing = containingOf(options);
    // A table that was begun with text in every field goes on so.
    const types = begun && !begun.typed ? undefined : await computedTypes(plan);
    const via = viaOf(options);
    const mime = namesIn(options.mime).map((name) => name.toLowerCase());
    const blank = [...plan.names, ...(diff ? DIFF_COLUMNS : [])].map(() => null);
    const breaksOff = !keepGoing && !isPanel;
    const hasTable = plan.table !== undefined;

    function withHeaders(headers: string[]): Pick<Job, "columns" | "lastSteps"> {
      const tableNames = columnNames(headers, plan);
      const whole = { ...plan, names: [...plan.names, ...tableNames] };
      return {
        columns: columnsOf(whole, types),
        lastSteps: (): LastStep[] => [
          ...(hasTable ? [underHeaders(plan, headers)] : []),
          ...(breaksOff ? [breakOff(whole, maxEmpty, tableNames)] : []),
          ...(unique ? [eachCaptureOnce(whole)] : []),
          ...(changes ? [changesOnly(whole, isPanel || Boolean(via))] : []),
        ],
      };
    }

    return {
      name: "scrape",
      want: "pages",
      reads,
      fixed: {
        changes,
        html: plan.html || undefined,
        join: plan.join,
        containing: plan.containing,
        unique: unique || undefined,
        mime: mime.length > 0 ? mime : undefined,
        via,
        reads,
        typed: begun ? begun.typed : Boolean(types?.size) || undefined,
      },
      filter: { wanted: listedAs(mime) },
      ...withHeaders([]),
      headers: hasTable
        ? { search: firstHeaders(plan, breaksOff ? maxEmpty : Infinity), with: withHeaders }
        : undefined,
      failuresAreRows: true,
      isPanel,
      byDate: changes,
      pageByPage: Boolean(via),
      engine: pageEngine(new URL("./work.js", import.meta.url), plan, {
        via,
        followsOnward: true,
        isPanel,
        failedRow: ({ url, date, readFrom }, { error }) => ({
          length: 1,
          cells: [url, date ?? null, readFrom, error.status ?? null, ...blank, error.message],
        }),
      }),
    };
  });
}
