import { setMaxListeners } from "node:events";
import type { Encoding } from "../formats/tables/codec.js";
import type { Column } from "../model/rows.js";
import { openReader } from "../read/reader.js";
import { type Feed, survey } from "./feed.js";
import { inOrder } from "./in-order.js";
import { type Inputs, openInputs } from "./inputs/inputs.js";
import type { Job } from "./job.js";
import { lookAhead } from "./look-ahead.js";
import type { ReadOptions } from "./options.js";
import { answers, untilOutage } from "./outage.js";
import type { Engine, LastStep, PlacedPart } from "./part.js";
import { openReport, type Report } from "./report.js";
import { settingsOf } from "./settings.js";
import { refuseWholeRunSteps } from "./shard.js";
import { openSharing } from "./sharing.js";
import type { ParsedInput, Placed } from "./unit.js";
import { unitsOf } from "./units.js";

/** Units are listed this far ahead of the work when someone watches, so that the total is known early. */
const UNITS_AHEAD = 10_000;

/** A job with its inputs open. */
export interface Session {
  columns: Column[];
  /** The last of `columns`, under their names in the input. */
  carried: Column[];
  /** What a resumed run must have in common with this one. */
  fixed: Record<string, unknown>;
  inputPaths: string[];
  feed: Feed;
  report: Report;
  steps: LastStep[];
  failuresAreRows: boolean;
  unitsOf(source: Placed<ParsedInput>, after?: string): AsyncIterable<Placed>;
  /** The units of `begun` after the cursor, and then those of all sources still in the feed. */
  remaining(begun?: { source: Placed<ParsedInput>; after: string | undefined }): AsyncIterable<Placed>;
  /** Works on several units at once, and gives their parts in order. */
  parts(units: AsyncIterable<Placed>, options?: { encoding?: Encoding; resumed?: boolean }): AsyncIterable<PlacedPart>;
  close(): Promise<void>;
}

export async function openSession(job: Job, given: Inputs, options: ReadOptions): Promise<Session> {
  const settings = settingsOf(options);
  const { shard } = settings;
  if (shard) refuseWholeRunSteps(job);
  const report = openReport(options);
  const ending = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, ending.signal]) : ending.signal;
  setMaxListeners(0, signal);
  signal.throwIfAborted();
  const { column, carry, onNotice } = options;
  const { want, where } = job;
  const onStray = (): void => report.count({ skipped: { "files that are no archives": 1 } });
  const inputs = await openInputs(given, { settings, want, where, column, carry, signal, onStray });
  const { feed, division, queue, limiter, onFailure } = await openSharing(inputs, shard, options, report, signal).catch(
    async (error: unknown) => {
      await inputs.close();
      throw error;
    },
  );
  const reader = openReader(settings, {
    onNotice,
    onFailure,
    limiter,
    originals: want === "listings" ? inputs.paths : [],
  });
  const expand = division?.unitsOf ?? unitsOf;
  const steps = job.lastSteps?.() ?? [];
  const expansion = { reader, signal, onNotice, choice: { ...job.choice, per: settings.per } };
  const taken = new Set(job.columns.map(({ name }) => name.toLowerCase()));
  let engine: Engine | undefined;

  async function* remaining(begun?: Parameters<Session["remaining"]>[0]): AsyncGenerator<Placed> {
    let totalInputs = 0;
    let source = begun?.after === undefined ? await feed.next() : begun.source;
    // The reading proper meets the same errors, and reports them in their place.
    if (source && options.onProgress)
      survey(inputs, source.position.source, report, signal, division?.measure()).catch(() => {});
    for (let after = begun?.after; source; source = await feed.next(), after = undefined) {
      for await (const placed of expand(source, expansion, after)) {
        if (placed.unit.kind !== "range" && !("closes" in placed.unit)) totalInputs++;
        yield placed;
      }
    }
    report.expect({ totalInputs });
  }

  return {
    columns: [
      ...job.columns,
      ...inputs.carried.map(({ name }) => ({ name: taken.has(name.toLowerCase()) ? `input_${name}` : name })),
    ],
    carried: inputs.carried,
    fixed: { job: job.name, ...job.fixed, per: settings.per, "from and to": settings.range, ...division?.fixed },
    inputPaths: inputs.paths,
    feed,
    report,
    steps,
    failuresAreRows: job.failuresAreRows ?? false,
    unitsOf: (source, after) => expand(source, expansion, after),
    remaining: (begun) =>
      options.onProgress ? lookAhead(remaining(begun), () => 1 / UNITS_AHEAD, signal) : remaining(begun),
    async *parts(units, { encoding, resumed = false } = {}) {
      engine ??= await job.engine({
        settings,
        reader,
        signal,
        encoding: steps.length > 0 ? undefined : encoding,
        inputFiles: feed.files,
        queue: queue && { engine: queue.engine, onFailure, onNotice: (text) => onNotice?.(text) },
      });
      yield* untilOutage(inOrder(units, engine, signal), async ({ unit }) => {
        const address = unit && "archive" in unit ? unit.archive : settings.archives[0];
        return resumed && answers(await reader.archive(address), signal);
      });
    },
    async close() {
      ending.abort();
      await engine?.close();
      for (const step of steps) step.close?.();
      await Promise.all([reader.close(), inputs.close(), queue?.close()]);
    },
  };
}
