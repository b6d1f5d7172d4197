// A search that the app shows while it runs. One reading of the pages gives what `search` and `search --by` each give.
// The hits wait in a temporary database, and only the sums for each period are in memory.

import { tmpdir } from "node:os";
import { setImmediate } from "node:timers/promises";
import type { FrequencyRow } from "../../formats/charts/frequencies-svg.js";
import { isoDate } from "../../model/dates.js";
import { messageOf, UsageError } from "../../model/errors.js";
import { BY_CHOICES, type By, periodOf, periodsAmong } from "../../model/periods.js";
import type { Column, Row } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import type { JobOptions } from "../../run/options.js";
import type { Progress } from "../../run/progress.js";
import { type Rows, runJob, summaryRows } from "../../run/rows.js";
import { storageError } from "../../storage/errors.js";
import { type SqlValue, TemporaryDatabase } from "../../storage/sqlite.js";
import { PAGE_COLUMNS, PeriodSums } from "../search/frequencies.js";
import {
  DEFAULT_CONTEXT,
  HIT_COLUMNS,
  type HitRow,
  type SearchOptions,
  searchJob,
  searchPlanOf,
} from "../search/search.js";
import type { SearchPlan } from "../search/work.js";
import { type Paging, pagingOf } from "./paging.js";
import type { CaptureSource } from "./source.js";
import { FailureSample, reportingTo, type WorkStatus } from "./work-status.js";

const [LISTED, ROWS_AT_ONCE] = [50, 1000];

const SCHEMA = `CREATE TABLE hits (id INTEGER PRIMARY KEY, date TEXT, term INTEGER, row TEXT);
  CREATE INDEX hits_by_date ON hits (date); CREATE INDEX hits_by_term ON hits (term, date)`;

export type TextQuery = Pick<SearchOptions, "regex" | "ignoreCase" | "article"> & { term: string[] };

/** Some of the hits: those of one period, of one term, or of both. */
export interface HitFilter {
  by: By;
  period?: string;
  term?: string;
}

interface PassageList extends Paging {
  total: number;
  /** The oldest first. */
  rows: HitRow[];
}

export class TextSearch implements WorkStatus {
  state: "running" | "done" | "stopped" | "failed" = "running";
  /** Why it failed. */
  error: string | undefined;
  progress?: Progress;
  notice?: string;
  readonly failures = new FailureSample();
  readonly terms: string[];
  /** Never rejects. */
  readonly ended: Promise<void>;

  readonly #plan: SearchPlan;
  readonly #stopping = new AbortController();
  readonly #db: TemporaryDatabase;
  /** The columns that the rows take over from a table of inputs. The first row tells them. */
  #carried: Column[] | undefined;
  readonly #sums = new Map<By, PeriodSums>();
  #hits = 0;
  #isClosed = false;

  /** Starts the search, or throws if the terms are no good. */
  constructor(source: CaptureSource, query: TextQuery) {
    this.#plan = { ...searchPlanOf(query, "The term"), by: "day", context: DEFAULT_CONTEXT };
    this.terms = this.#plan.terms.map(({ name }) => name);
    this.#db = new TemporaryDatabase(SCHEMA);
    this.ended = this.#read(source, query).then(
      () => void Object.assign(this, { state: "done" }),
      (error) => {
        this.state = this.#stopping.signal.aborted ? "stopped" : "failed";
        if (this.state === "failed") this.error = withoutCredentials(messageOf(error));
      },
    );
  }

  async #read(source: CaptureSource, query: TextQuery): Promise<void> {
    const { inputs, options } = source.reading();
    const watching: JobOptions = {
      signal: this.#stopping.signal,
      onFailure: this.failures.add,
      ...reportingTo(this),
    };
    const columns = [...PAGE_COLUMNS, ...HIT_COLUMNS];
    const job = searchJob(this.#plan, columns, query);
    let rows = 0;
    for await (const row of runJob<Row>(inputs, { ...options, ...watching }, () => job)) {
      this.#carried ??= Object.keys(row)
        .slice(columns.length)
        .map((name) => ({ name }));
      const { period, all_words, hits: _, ...hit } = row;
      if (all_words !== null) {
        for (const by of BY_CHOICES) {
          this.#sumsBy(by).add({ ...row, period: period ? periodOf(Date.parse(String(period)), by).label : null });
        }
      }
      if (hit.term !== null) this.#keep(hit as HitRow);
      // A part of a file may hold very many rows, and the server must go on answering.
      if (++rows % ROWS_AT_ONCE === 0) await setImmediate();
    }
    for (const failure of source.collections?.cutSince() ?? []) this.failures.add(failure);
  }

  #sumsBy(by: By): PeriodSums {
    const sums = this.#sums.get(by) ?? new PeriodSums(this.#plan.terms, [...PAGE_COLUMNS, ...(this.#carried ?? [])]);
    if (this.#carried) this.#sums.set(by, sums);
    return sums;
  }

  #keep(hit: HitRow): void {
    const values = [this.#hits, hit.date ?? "", this.terms.indexOf(hit.term), JSON.stringify(hit)];
    try {
      this.#db.run("INSERT INTO hits VALUES (?, ?, ?, ?)", ...values);
    } catch (error) {
      throw storageError(tmpdir(), error);
    }
    this.#hits++;
  }

  /** A row for each term in each period that has pages, whatever they carry. */
  trend(by: By): FrequencyRow[] {
    const trend: FrequencyRow[] = [];
    for (const group of this.#sumsBy(by).byGroup()) {
      if (trend.at(-1)?.period !== group[0]?.period) {
        trend.push(
          ...group.map(({ period, term }) => ({ period, term, hits: 0, pages: 0, all_pages: 0, all_words: 0 })),
        );
      }
      for (const [at, sum] of trend.slice(-group.length).entries()) {
        for (const name of ["hits", "pages", "all_pages", "all_words"] as const) sum[name] += group[at]?.[name] ?? 0;
      }
    }
    return trend;
  }

  #whereOf({ by, period, term }: HitFilter): [sql: string, values: SqlValue[]] {
    const [tests, values] = [["true"], [] as SqlValue[]];
    if (period !== undefined) {
      const [span] = periodsAmong([period], by);
      if (!span) throw new UsageError(`"${period}" is not a ${by}. Choose a period in the chart.`);
      tests.push("date BETWEEN ? AND ?");
      values.push(isoDate(span.start), isoDate(span.end));
    }
    if (term !== undefined) {
      tests.push("term = ?");
      values.push(this.terms.indexOf(term));
    }
    return [tests.join(" AND "), values];
  }

  passages(filter: HitFilter, wanted: number): PassageList {
    const [where, values] = this.#whereOf(filter);
    const total = this.trend(filter.by)
      .filter(({ period, term }) => period === (filter.period ?? period) && term === (filter.term ?? term))
      .reduce((sum, { hits }) => sum + hits, 0);
    const paging = pagingOf(wanted, LISTED, total);
    const sql = `SELECT row FROM hits WHERE ${where} ORDER BY date, id LIMIT ${LISTED} OFFSET ?`;
    const rows = this.#db.all<{ row: string }>(sql, ...values, paging.skip).map(({ row }) => JSON.parse(row));
    return { total, ...paging, rows };
  }

  /** The hits as `search` gives them. */
  hitRows(filter: HitFilter, signal: AbortSignal): Rows<HitRow> {
    const [db, count, [where, values]] = [this.#db, this.#hits, this.#whereOf(filter)];
    const sql = `SELECT row FROM hits NOT INDEXED WHERE ${where} AND id >= ? AND id < ? ORDER BY id`;
    const isClosed = (): boolean => this.#isClosed;
    return summaryRows([...HIT_COLUMNS, ...(this.#carried ?? [])], { signal }, async function* () {
      for (let first = 0; first < count; first += ROWS_AT_ONCE) {
        if (isClosed()) throw new UsageError("Newer searches have taken this one's place. Search again.");
        for (const { row } of db.all<{ row: string }>(sql, ...values, first, first + ROWS_AT_ONCE))
          yield JSON.parse(row);
        await db.giveWay();
      }
    });
  }

  /** The counts as `search --by` gives them. */
  countRows(by: By): Rows<FrequencyRow> {
    const sums = this.#sumsBy(by);
    return summaryRows(sums.columns, {}, async function* () {
      for (const group of sums.byGroup()) yield* group;
    });
  }

  /** Keeps what was found so far. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.ended;
  }

  async close(): Promise<void> {
    await this.stop();
    this.#isClosed = true;
    this.#db.close();
  }
}
