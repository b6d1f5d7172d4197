import { setMaxListeners } from "node:events";
import { setImmediate as breathe } from "node:timers/promises";
import type { Encoding } from "../formats/tables/codec.js";
import { toTimestamp } from "../model/dates.js";
import { ArchiveDownError, type Failure } from "../model/errors.js";
import type { Column } from "../model/rows.js";
import { sharedPacer } from "../net/pacer.js";
import { abortable } from "../net/waiting.js";
import { costsOneInput } from "./fault.js";
import { type Feed, feedOf, survey } from "./feed.js";
import { type Inputs, openInputs } from "./inputs/inputs.js";
import type { Job } from "./job.js";
import { lookAhead } from "./look-ahead.js";
import type { ReadOptions } from "./options.js";
import { untilOutage } from "./outage.js";
import type { Engine, LastStep, Part, PlacedPart } from "./part.js";
import type { Progress } from "./progress.js";
import { type OpenQueue, queueOf } from "./queue.js";
import { openReport, type Report } from "./report.js";
import { settingsOf } from "./settings.js";
import { type Division, divide, refuseWholeRunSteps } from "./shard.js";
import { pacerOfShare } from "./shared-pace.js";
import type { Placed, Source } from "./unit.js";
import { cursorOf, unitsOf } from "./units.js";
import { openWeb } from "./web.js";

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
  unitsOf(source: Placed<Source>, after?: string): AsyncIterable<Placed>;
  /** The units of `begun` after the cursor, and then those of all sources still in the feed. */
  remaining(begun?: { source: Placed<Source>; after: string | undefined }): AsyncIterable<Placed>;
  /** Works on several units at once, and gives their parts in order. */
  parts(units: AsyncIterable<Placed>, options?: { encoding?: Encoding; resumed?: boolean }): AsyncIterable<PlacedPart>;
  close(): Promise<void>;
}

function place(part: Part, { unit, position, again }: Placed): PlacedPart {
  const provisional = again && part.faults.some(({ error }) => error.passing);
  const { span } = part;
  const inFile = span && !(span.last && unit.kind === "range" && unit.end === undefined);
  return {
    ...part,
    unit,
    again,
    provisional,
    position: inFile ? { ...position, cursor: cursorOf(span.next) } : position,
  };
}

async function* inOrder(units: AsyncIterable<Placed>, engine: Engine, signal: AbortSignal): AsyncGenerator<PlacedPart> {
  async function* started(): AsyncGenerator<{ placed: Placed; parts: AsyncIterable<Part> }> {
    for await (const placed of units) {
      signal.throwIfAborted();
      yield { placed, parts: engine.start(placed.unit) };
    }
  }
  let breathed = performance.now();
  for await (const { placed, parts } of lookAhead(started(), (work) => engine.weight(work.placed.unit), signal)) {
    for await (const part of parts) {
      yield place(part, placed);
      // Files are read without a pause, which would starve timers and signals.
      if (performance.now() - breathed > 50) breathed = await breathe().then(() => performance.now());
      signal.throwIfAborted();
    }
  }
}

/** Every worker that opens a local archive meets the same damage. */
function toldOnce(report: Report): (failure: Failure) => void {
  const told = new Set<string>();
  return (failure) => {
    const text = `${failure.input} ${failure.error.message}`;
    if (!told.has(text)) report.fail(failure);
    told.add(text);
  };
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
  const { column, carry } = options;
  const onStray = (): void => report.count({ skipped: { "files that are no archives": 1 } });
  const inputs = await openInputs(given, {
    settings,
    want: job.want,
    where: job.where,
    column,
    carry,
    signal,
    onStray,
  });
  const { onNotice } = options;
  const whole = feedOf(inputs);
  let division: Division | undefined;
  let queue: OpenQueue | undefined;
  try {
    if (shard) division = await abortable(divide(shard, whole, !inputs.again), signal);
    if (options.queue !== undefined) {
      const onWorkers = (workers: number): void => report.expect({ workers } as Partial<Progress>);
      queue = await queueOf(options.queue)({ folder: options.queueFolder, signal, onNotice, onWorkers });
    }
  } catch (error) {
    await inputs.close();
    throw error;
  }
  const pacer = queue || shard ? pacerOfShare(queue?.pacer ?? sharedPacer(), shard) : undefined;
  const onFailure = queue ? toldOnce(report) : report.fail;
  const web = openWeb(settings, { onNotice, onFailure, pacer });
  const feed = division?.feed ?? whole;
  const expand = division?.unitsOf ?? unitsOf;
  const steps = job.lastSteps?.() ?? [];
  const expansion = { web, signal, onNotice, choice: { ...job.choice, per: settings.per } };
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

  /** Asks the archive for a page that has nothing to do with the run. Any answer of its own will do. */
  async function archiveAnswers({ unit }: PlacedPart): Promise<boolean> {
    try {
      const archive = await web.archive(unit && "archive" in unit ? unit.archive : settings.archives[0]);
      (await archive.open("http://example.com/", toTimestamp(Date.now()), signal)).discard?.();
      return true;
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      return !(error instanceof ArchiveDownError);
    }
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
        web,
        signal,
        encoding: steps.length > 0 ? undefined : encoding,
        inputFiles: feed.files,
        queue: queue && { engine: queue.engine, onFailure, onNotice: (text) => onNotice?.(text) },
      });
      yield* untilOutage(inOrder(units, engine, signal), async (failed) => resumed && archiveAnswers(failed));
    },
    async close() {
      ending.abort();
      await engine?.close();
      for (const step of steps) step.close?.();
      await Promise.all([web.close(), inputs.close(), queue?.close()]);
    },
  };
}
