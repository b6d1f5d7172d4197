import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Writable } from "node:stream";
import type { DateInput, Period } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { batchOf, type Column } from "../../model/rows.js";
import type { JobOptions, OutputOptions } from "../../run/options.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { writeTable } from "../../run/output/write-table.js";
import type { Report } from "../../run/progress.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { listOf, namesIn, oneOf } from "../../run/settings.js";
import { findInstances, type HarvestFilter, STATES, WITH_CONTENT } from "../../services/wct/database.js";
import { filesOf } from "../../services/wct/store.js";
import { type WallClock, wallClock } from "../../services/wct/wall-clock.js";

export interface HarvestsOptions extends JobOptions {
  /** The Web Curator Tool's database, as `postgres://user@host/Dwct`. The `PG*` variables fill in what it leaves out. */
  db?: string;
  /** Default: `db_wct`. */
  schema?: string;
  /** Periods in which the harvests started, on the clock of `timezone`: `2010-09,2013-09`. */
  started?: DateInput | readonly DateInput[];
  /** The first and the last start, on that clock too. */
  from?: DateInput;
  to?: DateInput;
  /** Text in an annotation, the subject or a group's name, in any letter case. Of several, one is enough. */
  tag?: string | readonly string[];
  /** IDs or whole names of targets. */
  target?: string | number | readonly (string | number)[];
  /** States of the harvests, or `any`. Default: those with content, from `Harvested` to `Archived`. */
  state?: string | readonly string[];
  /** The zone of the database's times, such as `Europe/Amsterdam`. Default: `UTC`. */
  timezone?: string;
  /** Folders that hold a folder for each harvest. With them, there is a row for each file. */
  store?: string | readonly string[];
}

export type HarvestRow = {
  wct_target_id: number | null;
  wct_instance_id: number;
  /** On the library's clock, with its offset. Null for a harvest that has not started. */
  harvest_start: string | null;
  name: string | null;
  /** Null without `store`. */
  warc: string | null;
};

const COLUMNS: Column[] = [
  { name: "wct_target_id", type: "integer" },
  { name: "wct_instance_id", type: "integer" },
  ...["harvest_start", "name", "warc"].map((name) => ({ name })),
];

function periodsOf({ started, from, to }: HarvestsOptions, clock: WallClock): Period[] {
  const first = from === undefined ? -Infinity : clock.periodOf(from, "--from").start;
  const last = to === undefined ? Infinity : clock.periodOf(to, "--to").end;
  if (first > last) throw new UsageError("--from lies after --to. Swap them.");
  if (started === undefined) return from === undefined && to === undefined ? [] : [{ start: first, end: last }];
  const dates = listOf(started).flatMap<DateInput>((date) => (date instanceof Date ? date : namesIn(date)));
  if (dates.length === 0) throw new UsageError("--started is empty. Give periods such as 2010-09,2013-09.");
  return dates
    .map((date) => clock.periodOf(date, "--started"))
    .map(({ start, end }) => ({ start: Math.max(start, first), end: Math.min(end, last) }));
}

function filterOf(options: HarvestsOptions, clock: WallClock): HarvestFilter {
  const tags = listOf(options.tag);
  if (tags.some((tag) => !tag.trim())) throw new UsageError("--tag is empty. Give some text, or leave it out.");
  const choices = [...STATES.map((state) => state.toLowerCase()), "any"];
  const states = namesIn(options.state).map((state) => oneOf("--state", state, choices));
  return {
    started: periodsOf(options, clock),
    tags,
    targets: listOf(options.target).map(String),
    states: states.includes("any") ? STATES : states.length > 0 ? states : WITH_CONTENT,
  };
}

export function harvests(options: HarvestsOptions = {}): Rows<HarvestRow> {
  const { db, schema = "db_wct", signal, onNotice = () => {} } = options;
  const missing: object[] = [];

  async function* make(report: Report): AsyncGenerator<HarvestRow> {
    const clock = wallClock(options.timezone ?? "UTC");
    const stores = listOf(options.store);
    const absent = stores.find((store) => !statSync(store, { throwIfNoEntry: false })?.isDirectory());
    if (absent !== undefined) throw new UsageError(`--store ${absent}: there is no such folder.`);
    const instances = await findInstances({ db, schema, signal }, filterOf(options, clock), onNotice);
    report.expect({ totalInputs: instances.length });
    for (const instance of instances) {
      signal?.throwIfAborted();
      const { id, target, start, name } = instance;
      const harvest = {
        wct_target_id: target === null ? null : Number(target),
        wct_instance_id: Number(id),
        harvest_start: start && clock.withOffset(start),
        name,
      };
      const files =
        stores[0] === undefined
          ? [null]
          : await filesOf(instance, stores).catch((cause: Error) => {
              const input = join(stores[0] as string, id);
              const error = new BacktrawlError(`Harvest ${id} of "${name}" (${start}): ${cause.message}`, { cause });
              missing.push({ ...harvest, error: error.message });
              report.fail({ input, error });
              return [];
            });
      for (const warc of files) yield { ...harvest, warc };
      report.count({ inputs: 1 });
    }
  }

  const rows = summaryRows(COLUMNS, options, make);
  const { writeTo } = rows;
  return Object.assign(rows, {
    async writeTo(output: string | Writable, how?: OutputOptions) {
      await writeTo(output, how);
      if (typeof output !== "string" || !statSync(output).isFile()) return;
      // The list of failures leaves `warc` empty, since a harvest's folder may hold several copies.
      const columns = [...COLUMNS, { name: "error" }];
      if (missing.length === 0) rmSync(failedListOf(output), { force: true });
      else await writeTable(columns, [batchOf(missing, columns)], failedListOf(output), { force: true });
    },
  });
}
