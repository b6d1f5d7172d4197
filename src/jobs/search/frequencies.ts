// `search --by`. A run gives a row of counts for each page, and can be resumed, queued and mended like any other. For
// a file those rows are kept beside its journal, and the sums are made from them at the end.

import { createReadStream, existsSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Writable } from "node:stream";
import { isMarkedPrivate } from "../../collection/private-marks.js";
import { type FrequencyRow, frequenciesSvg, TITLE } from "../../formats/charts/frequencies-svg.js";
import { pictureAs } from "../../formats/markup.js";
import type { Term } from "../../formats/terms/matcher.js";
import { UsageError } from "../../model/errors.js";
import { BY_CHOICES } from "../../model/periods.js";
import { type Batch, batchOf, type Cell, type Column, type Row, rowsOf, withCarriedColumns } from "../../model/rows.js";
import { finished } from "../../run/finish.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { unfinishedTable } from "../../run/inputs/unfinished.js";
import type { ChartOutputOptions, OutputOptions } from "../../run/options.js";
import { destinationOf, refuseInputAsOutput, writeWhole } from "../../run/output/destination.js";
import { failedListOf } from "../../run/output/failed-list.js";
import { filesOf } from "../../run/output/journal.js";
import { CHART_FORMATS, checkOutput, checkTableFormat, formatAmong, keepFailedList } from "../../run/output/summary.js";
import { begunWith, writeRun } from "../../run/output/write-run.js";
import { writeTable } from "../../run/output/write-table.js";
import type { Report } from "../../run/progress.js";
import type { Rows } from "../../run/rows.js";
import { openSession, type Resuming, type Session } from "../../run/session.js";
import { oneOf } from "../../run/settings.js";
import { storing } from "../../storage/errors.js";
import { type SearchOptions, searchJob, searchPlanOf } from "./search.js";

export interface FrequencyRows extends Rows<FrequencyRow> {
  /** Writes the rows as a table, or draws them as SVG or HTML. */
  writeTo(output: string | Writable, options?: ChartOutputOptions): Promise<void>;
}

const COLUMNS: Column[] = [
  { name: "period" },
  { name: "term" },
  ...["hits", "pages", "all_pages", "all_words"].map((name): Column => ({ name, type: "integer" })),
];
export const PAGE_COLUMNS: Column[] = [{ name: "period" }, { name: "all_words", type: "integer" }, { name: "hits" }];

/** The pages of one period that carry the same cells. */
interface Group {
  period: string | null;
  carried: Cell[];
  pages: number;
  words: number;
  /** For each term that has any: its hits, and the pages that hold them. */
  found: Map<number, [hits: number, pages: number]>;
}

export class PeriodSums {
  readonly columns: Column[];
  private readonly carried: string[];
  private readonly groups = new Map<string, Group>();

  constructor(
    private readonly terms: Term[],
    pageColumns: Column[],
  ) {
    this.carried = pageColumns.slice(PAGE_COLUMNS.length).map(({ name }) => name);
    this.columns = withCarriedColumns(COLUMNS, pageColumns.slice(PAGE_COLUMNS.length));
  }

  add(page: Row): void {
    const period = (page.period || null) as string | null;
    const carried = this.carried.map((name) => page[name] ?? null);
    // The keys sort by period, with the pages that have no date last.
    const key = `${period ?? "~"} ${JSON.stringify(carried)}`;
    const group = this.groups.get(key) ?? { period, carried, pages: 0, words: 0, found: new Map() };
    this.groups.set(key, group);
    group.pages++;
    group.words += Number(page.all_words);
    for (const pair of page.hits ? String(page.hits).split(" ") : []) {
      const [term, count] = pair.split(":").map(Number) as [number, number];
      const [hits, pages] = group.found.get(term) ?? [0, 0];
      group.found.set(term, [hits + count, pages + 1]);
    }
  }

  /** The rows of each group. */
  *byGroup(): Generator<FrequencyRow[]> {
    for (const key of [...this.groups.keys()].sort()) {
      const { period, carried, pages, words, found } = this.groups.get(key) as Group;
      yield this.terms.map(({ name }, term) => {
        const cells = [period, name, ...(found.get(term) ?? [0, 0]), pages, words, ...carried];
        return Object.fromEntries(this.columns.map((column, at) => [column.name, cells[at]])) as FrequencyRow;
      });
    }
  }
}

interface Counting {
  /** Its report counts no rows and is never finished, since the rows of single pages are not the user's. */
  session: Session;
  sums: PeriodSums;
  report: Report;
}

async function openCounting(inputs: Inputs, options: SearchOptions, resuming?: Resuming): Promise<Counting> {
  if (options.context !== undefined)
    throw new UsageError("--by gives counts, which have no context. Leave out --context.");
  const plan = { ...searchPlanOf(options), by: oneOf("--by", options.by as string, BY_CHOICES) };
  const session = await openSession(searchJob(plan, PAGE_COLUMNS, options), inputs, options, resuming);
  const { report } = session;
  const ofPages: Report = { ...report, count: (stats) => report.count({ ...stats, rows: 0 }), finish() {} };
  return { session: { ...session, report: ofPages }, sums: new PeriodSums(plan.terms, session.columns), report };
}

async function countInMemory(inputs: Inputs, options: SearchOptions): Promise<Counting> {
  const counting = await openCounting(inputs, options);
  const { session, sums } = counting;
  try {
    for await (const { batches } of finished(session.parts(session.remaining()), session)) {
      for (const batch of batches) for (const page of rowsOf(batch, session.columns)) sums.add(page);
    }
  } finally {
    await session.close();
  }
  return counting;
}

/** Refuses to replace an output, or the counts of a stopped run, unasked. */
async function checkEarlier(output: string, counts: string, { force, resume }: ChartOutputOptions): Promise<void> {
  if (resume && existsSync(output) && (!existsSync(counts) || existsSync(filesOf(output).journal))) {
    throw new UsageError(`${output} was not begun by search --by. Choose another output, or replace it with --force.`);
  }
  if (!force && !resume && existsSync(counts) && (await unfinishedTable(counts))) {
    throw new UsageError(`A run into ${output} was stopped. Pass --resume to continue it, or --force to start over.`);
  }
}

async function countOnDisk(
  output: string,
  inputs: Inputs,
  options: SearchOptions,
  how: ChartOutputOptions,
): Promise<Counting> {
  const { folder, journal } = filesOf(output);
  const counts = join(folder, `${basename(output)}.counts`);
  checkOutput(output, inputs, true);
  await checkEarlier(output, counts, how);
  const counting = await openCounting(inputs, options, how.resume ? { begun: await begunWith(counts) } : undefined);
  const { session, sums } = counting;
  // This is first called when the run has its lock. Sums that it replaces must not outlive a kill.
  const remaining: Session["remaining"] = (reached) => {
    if (how.force) storing(output, () => [output, journal].map((path) => rmSync(path, { force: true })));
    return session.remaining(reached);
  };
  const withOutputNamed = (text: string): string =>
    text.replace(resolve(counts), () => output).replace(counts, () => output);
  const onNotice = (text: string): void => session.onNotice?.(withOutputNamed(text));
  try {
    for (const own of [output, failedListOf(output)]) refuseInputAsOutput(own, session.inputPaths);
    await writeRun(async () => ({ ...session, remaining, onNotice, close: async () => {} }), counts, {
      format: "jsonl",
      resume: how.resume,
      force: !how.resume,
    });
  } catch (error) {
    if (error instanceof UsageError) error.message = withOutputNamed(error.message);
    else keepFailedList(failedListOf(counts), output);
    throw error;
  } finally {
    await session.close();
  }
  keepFailedList(failedListOf(counts), output);
  // An earlier run may have counted the private pages.
  if (isMarkedPrivate(counts)) counting.report.count({ isPrivate: true });
  for await (const line of createInterface({ input: createReadStream(counts, { signal: options.signal }) }))
    sums.add(JSON.parse(line));
  return counting;
}

export function frequencies(inputs: Inputs, options: SearchOptions): FrequencyRows {
  function* rowsIn({ sums, report }: Counting): Generator<FrequencyRow[]> {
    for (const rows of sums.byGroup()) {
      report.count({ rows: rows.length });
      yield rows;
    }
  }

  async function* rows(): AsyncGenerator<FrequencyRow, void, undefined> {
    const counting = await countInMemory(inputs, options);
    for (const group of rowsIn(counting)) yield* group;
    counting.report.finish();
  }

  async function writeTo(output: string | Writable, how: ChartOutputOptions = {}): Promise<void> {
    const picture = formatAmong(CHART_FORMATS, output, how.format);
    if (!picture) checkTableFormat(output, how, "A chart can be written as .svg or .html.");
    const destination = destinationOf(output, { force: how.force, resume: how.resume });
    const counting = await (typeof destination === "string"
      ? countOnDisk(destination, inputs, options, how)
      : countInMemory(inputs, options));
    if (picture) {
      const svg = frequenciesSvg([...rowsIn(counting)].flat());
      await writeWhole(destination, [pictureAs(picture, TITLE, svg)], counting.report);
    } else {
      const { columns } = counting.sums;
      function* batches(): Generator<Batch> {
        for (const group of rowsIn(counting)) yield batchOf(group, columns);
      }
      await writeTable(columns, batches(), output, { ...(how as OutputOptions), force: true }, counting.report);
    }
    counting.report.finish();
  }

  return Object.assign(rows(), { writeTo });
}
