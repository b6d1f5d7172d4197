// The job that turns units into parts, with the engine of a local run.

import { fileURLToPath } from "node:url";
import { BacktrawlError, UsageError } from "../model/errors.js";
import { type PlainFailure, plainError } from "../model/failures.js";
import { openReader, type Reader } from "../read/reader.js";
import { localEngine } from "../run/engines/local.js";
import type { Task } from "../run/engines/page-work.js";
import type { Engine, Part } from "../run/part.js";
import { limiterOfShare } from "../run/shared-pace.js";
import type { PageUnit, RangeUnit } from "../run/unit.js";
import type { Bench } from "./kind.js";

/** The modules that a task may run, by the names that stand for them in a job. */
export const PAGE_WORK = new Map([
  ["links", new URL("../jobs/links/work.js", import.meta.url).href],
  ["scrape", new URL("../jobs/scrape/work.js", import.meta.url).href],
]);

export interface UnitsJob {
  /** Its `module` is a name in `PAGE_WORK`. */
  task: Task;
  /** Some ranges, or some pages, which give a part each. */
  units: (RangeUnit | PageUnit)[];
}

/** The parts in order, and then any damage that was met in a local archive. */
export type UnitsItem = Part | { damage: PlainFailure };

/** The job can be done once the originals of revisits are indexed. */
export class OriginalsNeeded extends BacktrawlError {}

/** A run's web stays open this long after a job, so that its collection doesn't get a file for each. */
export const LINGER = 1000;

interface Opened {
  reader: Reader;
  damage: PlainFailure[];
  tell: Bench["tell"];
  /** The index of originals whose files were checked. */
  allowed?: string;
  /** Compiling selectors anew for each range would cost more than the queue does. */
  forRanges?: Engine;
  closing?: NodeJS.Timeout;
}
const runs = new Map<string, Opened>();

export function paths({ task: { settings }, units }: UnitsJob): string[] {
  const archives = units.flatMap((unit) =>
    unit.kind === "memento" ? [unit.archive] : unit.kind === "live" || unit.kind === "near" ? settings.archives : [],
  );
  return [
    ...units.flatMap((unit) =>
      unit.kind === "range" ? [unit.volume.path] : unit.kind === "record" ? [unit.path] : [],
    ),
    ...units.flatMap((unit) => ("originals" in unit && unit.originals) || []),
    ...archives.filter((address) => address.startsWith("file:")).map((address) => fileURLToPath(address)),
    ...(settings.collection === undefined ? [] : [settings.collection]),
    ...settings.originals,
  ];
}

function open({ settings }: Task, { limiter, tell }: Bench): Opened {
  const reader = openReader(settings, {
    limiter: limiterOfShare(limiter, settings.shard),
    onNotice: (text) => opened.tell(text),
    onFailure: ({ input, error }) => opened.damage.push({ input, error: plainError(error) }),
  });
  const opened: Opened = { reader, damage: [], tell };
  return opened;
}

/** The worker that built the index may have had other roots. */
async function filesIn(originals: string): Promise<string[]> {
  const { Catalog } = await import("../collection/catalog.js");
  const catalog = new Catalog(originals, "");
  try {
    return catalog.all<{ name: string }>("SELECT name FROM files").map(({ name }) => name);
  } finally {
    catalog.close();
  }
}

export async function* work({ task, units }: UnitsJob, bench: Bench): AsyncGenerator<UnitsItem> {
  const module = PAGE_WORK.get(task.module);
  if (!module) throw new UsageError(`Workers know no job "${task.module}".`);
  const opened = runs.get(bench.run) ?? open(task, bench);
  runs.set(bench.run, Object.assign(opened, { tell: bench.tell }));
  clearTimeout(opened.closing);
  try {
    for (const unit of units) {
      if (!("originals" in unit) || !unit.originals || unit.originals === opened.allowed) continue;
      await bench.allow(await filesIn(unit.originals));
      opened.allowed = unit.originals;
    }
    opened.forRanges ??= await localEngine({ ...task, module }, opened.reader);
    const engine =
      units[0]?.kind === "range"
        ? opened.forRanges
        : await localEngine({ ...task, module }, opened.reader, bench.signal);
    for (const parts of units.map((unit) => engine.start(unit))) {
      for await (const part of parts) {
        if (part.needsOriginals) throw new OriginalsNeeded("The job stopped at a revisit.");
        yield part;
      }
    }
    yield* opened.damage.map((damage) => ({ damage }));
  } finally {
    opened.closing = setTimeout(() => {
      runs.delete(bench.run);
      opened.reader.close().catch(() => {});
    }, LINGER);
  }
}
