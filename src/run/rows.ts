import type { Writable } from "node:stream";
import { type Batch, batchOf, type Column, rowsOf } from "../model/rows.js";
import { finished } from "./finish.js";
import type { Inputs } from "./inputs/inputs.js";
import type { Job } from "./job.js";
import type { JobOptions, OutputOptions, ReadOptions } from "./options.js";
import { writeRun } from "./output/write-run.js";
import { writeTable } from "./output/write-table.js";
import { openReport, type Report } from "./progress.js";
import { openSession } from "./session.js";

/** A job's rows. Nothing happens until they are read, or written with `writeTo`. */
export interface Rows<Row> extends AsyncGenerator<Row, void, undefined> {
  /** Runs the job into a file, in the format of its extension, or into a stream. Faster than reading the rows. */
  writeTo(output: string | Writable, options?: OutputOptions): Promise<void>;
}

/**
 * The rows of a job that works through inputs. `define` checks the job's own options, before any input is opened.
 * It is told the `fixed` options of the run that is being resumed, which an earlier release may have begun.
 */
export function runJob<Row>(
  inputs: Inputs,
  options: ReadOptions,
  define: (begun?: Job["fixed"]) => Job | Promise<Job>,
): Rows<Row> {
  async function* rows(): AsyncGenerator<Row, void, undefined> {
    const session = await openSession(await define(), inputs, options);
    try {
      for await (const part of finished(session.parts(session.remaining()), session)) {
        for (const batch of part.batches) yield* rowsOf(batch, session.columns) as Iterable<Row>;
      }
    } finally {
      await session.close();
    }
    session.report.finish();
  }
  return Object.assign(rows(), {
    writeTo: (output: string | Writable, how: OutputOptions = {}) =>
      writeRun(async (resuming) => openSession(await define(resuming?.begun), inputs, options, resuming), output, how),
  });
}

async function* batched(rows: AsyncIterable<object>, columns: Column[]): AsyncGenerator<Batch> {
  const gathered: object[] = [];
  for await (const row of rows) if (gathered.push(row) === 1000) yield batchOf(gathered.splice(0), columns);
  yield batchOf(gathered, columns);
}

/** The rows of a job that sums up its inputs. A file gets all of them or none, so there is nothing to resume. */
export function summaryRows<Row extends object>(
  columns: Column[],
  options: JobOptions,
  make: (report: Report) => AsyncIterable<Row>,
): Rows<Row> {
  const report = openReport(options);
  async function* counted(): AsyncGenerator<Row> {
    for await (const row of make(report)) {
      options.signal?.throwIfAborted();
      report.count({ rows: 1 });
      yield row;
    }
  }
  async function* rows(): AsyncGenerator<Row, void, undefined> {
    yield* counted();
    report.finish();
  }
  return Object.assign(rows(), {
    async writeTo(output: string | Writable, how: OutputOptions = {}) {
      await writeTable(columns, batched(counted(), columns), output, how, report);
      report.finish();
    },
  });
}
