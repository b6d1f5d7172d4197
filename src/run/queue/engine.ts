import { unfinishedWarcs } from "../../collection/layout.js";
import { volumeName } from "../../formats/warc/volumes.js";
import { BacktrawlError, UnavailableError, UsageError } from "../../model/errors.js";
import { plainError, reviveError } from "../../model/failures.js";
import { withoutCredentials } from "../../model/urls.js";
import { sleep } from "../../net/waiting.js";
import { isRemote, withoutVersions } from "../../storage/paths.js";
import type { JobContext } from "../job.js";
import type { PageTask } from "../page-task.js";
import { begun, type Engine, type Part } from "../part.js";
import { lostRange } from "../ranges.js";
import { pageFailure } from "../read-page.js";
import { connectionsOf } from "../settings.js";
import { filesOf, type PageUnit, type RangeUnit, type Unit } from "../unit.js";
import type { Coordinator } from "./coordinator.js";
import { type BatchItem, CrashedError, LINGER, OriginalsNeeded, type OriginalsSearch, type UnitBatch } from "./task.js";

/** What may be handed out ahead of the unit being written, per thread of the workers. */
const AHEAD = { jobsOfRanges: 3, leastRanges: 12, jobsOfPages: 4 };
/** Jobs grow by a range, up to `most`, each time that every thread has had `after` more. So short runs stay even. */
const RANGES_PER_JOB = { most: 32, after: 6 };

const crashNote = (error: CrashedError): string => `crashed every worker that took it (${error.message})`;

interface QueueEngineOptions extends Pick<JobContext, "onNotice" | "onFailure" | "reader"> {
  /** Does what can't go to a worker. */
  local: Engine;
  /** The files and folders that may hold the originals of revisits. */
  originalFiles(): Promise<string[]>;
}

/** Has the workers do a task's units: a few ranges to a job, or as many pages as may be fetched at once. */
export function queueEngine(coordinator: Coordinator, task: PageTask, run: QueueEngineOptions): Engine {
  const { job } = task;
  const pagesPerJob = connectionsOf(task.settings);
  let indexing: Promise<string> | undefined;
  let rangesSent = 0;
  const { remoteFiles } = run.reader.archives;
  /** Set once revisits need their originals, if some of those files can be read only here. */
  let originalsAreHere = false;
  let isTold = false;

  function staysHere(files: string[]): boolean {
    const own = files.find((file) => remoteFiles.isOwn(file));
    if (own && !isTold) {
      run.onNotice?.(
        `${withoutCredentials(own)} is read here, and by no worker: its address has a query or a password, which never ` +
          "go into a queue, or its server sends no ranges. To spread such files over machines, use --shard.",
      );
      isTold = true;
    }
    return own !== undefined;
  }

  async function indexOriginals(): Promise<string> {
    try {
      const files = await run.originalFiles();
      originalsAreHere = staysHere(files);
      if (originalsAreHere) throw new OriginalsNeeded("No worker can read them.");
      const search: OriginalsSearch = { files, settings: task.settings };
      const [handle = ""] = await coordinator.submit<string>({ job, task: "originals" }, search, { urgent: true });
      return handle;
    } catch (error) {
      if (!(error instanceof CrashedError)) throw error;
      throw new BacktrawlError(`Indexing the originals of revisits ${crashNote(error)}. Leave out the file at fault.`);
    }
  }

  function* partsOf(items: Iterable<BatchItem>): Generator<Part> {
    for (const item of items) {
      if ("damage" in item) run.onFailure({ input: item.damage.input, error: reviveError(item.damage.error) });
      else yield item;
    }
  }

  async function submit(units: UnitBatch["units"], urgent: boolean): Promise<Generator<Part>> {
    const originals = await indexing;
    const batch: UnitBatch = { task, units, originals };
    const onMessage = (text: unknown): void => run.onNotice?.(String(text));
    try {
      return partsOf(await coordinator.submit<BatchItem>({ job, task: "units" }, batch, { urgent, onMessage }));
    } catch (error) {
      if ((error as Error).name !== OriginalsNeeded.name || originals) throw error;
      indexing ??= indexOriginals();
      return submit(units, urgent);
    }
  }

  /** After a crash, each range is tried alone, so that only the one at fault is lost. Pages likewise. */
  async function partsOfRanges(units: RangeUnit[], urgent = false): Promise<Iterable<Part>[]> {
    try {
      return byRange(await submit(units, urgent), units.length);
    } catch (error) {
      // A range that gives no part is started again.
      if (error instanceof OriginalsNeeded && originalsAreHere) return units.map(() => []);
      if (!(error instanceof CrashedError)) throw error;
      if (units.length > 1) return (await Promise.all(units.map((unit) => partsOfRanges([unit], true)))).flat();
      return units.map((unit) => {
        const { volume, name, from, end = volume.size, carried } = unit;
        const stretch = `${volumeName(volume)}: the stretch from byte ${from.offset} to ${end}`;
        const problem = new BacktrawlError(`${stretch} ${crashNote(error)}. Its records are left out.`);
        return [lostRange(unit, { input: name, error: plainError(problem), carried })];
      });
    }
  }

  async function partsOfPages(units: PageUnit[], urgent = false): Promise<Part[]> {
    try {
      return [...(await submit(units, urgent))];
    } catch (error) {
      if (error instanceof OriginalsNeeded && originalsAreHere)
        return Promise.all(units.map(async (unit) => (await run.local.start(unit).next()).value));
      if (!(error instanceof CrashedError)) throw error;
      if (units.length > 1) return (await Promise.all(units.map((unit) => partsOfPages([unit], true)))).flat();
      const failures = units.map((unit) =>
        pageFailure(unit, task.settings, new UnavailableError(`The page ${crashNote(error)}.`)),
      );
      return [{ batches: [], failures, stats: { inputs: 1 } }];
    }
  }

  const threads = (): number => Math.max(coordinator.threads(), 2);
  const { most, after } = RANGES_PER_JOB;
  const rangesPerJob = (): number => Math.min(1 + Math.floor(rangesSent / (threads() * after)), most);
  const addRange = batching(rangesPerJob, partsOfRanges);
  const addPage = batching(() => pagesPerJob, partsOfPages);

  function isForWorkers(unit: Unit): unit is PageUnit | RangeUnit {
    if (unit.kind === "settled" || originalsAreHere || staysHere(filesOf(unit))) return false;
    if (unit.kind === "range") return true;
    const archives = unit.kind === "memento" ? [unit.archive, ...task.settings.archives] : task.settings.archives;
    if (staysHere([...archives, ...task.settings.originals])) return false;
    // A password must reach no file, so such a page is fetched here.
    const text = withoutVersions(JSON.stringify(unit));
    return withoutCredentials(text) === text;
  }

  return {
    start(unit, urgent) {
      if (!isForWorkers(unit)) return run.local.start(unit);
      if (unit.kind !== "range") return begun(addPage(unit));
      if (unit.name !== unit.volume.path && !isRemote(unit.name)) {
        throw new UsageError(
          "Workers can't read an archive that comes through a pipe. Save it where they can reach it.",
        );
      }
      rangesSent++;
      return whenThere(urgent ? partsOfRanges([unit], true).then(([parts = []]) => parts) : addRange(unit));
    },
    weight(unit) {
      if (!isForWorkers(unit)) return run.local.weight(unit);
      const ranges = Math.max(AHEAD.jobsOfRanges * rangesPerJob(), AHEAD.leastRanges);
      return 1 / (threads() * (unit.kind === "range" ? ranges : AHEAD.jobsOfPages * pagesPerJob));
    },
    async close() {
      await run.local.close();
      // The next command may seal the collection, so the workers get the time to close their files in it.
      const { collection } = task.settings;
      const deadline = performance.now() + 3 * LINGER;
      while (collection && unfinishedWarcs(collection).length > 0 && performance.now() < deadline) await sleep(50);
    },
  };
}

/** How long a unit waits for others to fill its job, in milliseconds. */
const BATCHING_MS = 20;

/** Gives the way to add an item to a group. `send` gets each group once it is full, and gives a result per item. */
function batching<Item, Result>(
  size: () => number,
  send: (items: Item[]) => Promise<Result[]>,
): (item: Item) => Promise<Result> {
  const waiting: { item: Item; resolve(result: Promise<Result>): void }[] = [];
  let timer: NodeJS.Timeout | undefined;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const group = waiting.splice(0);
    const results = send(group.map(({ item }) => item));
    for (const [at, { resolve }] of group.entries()) resolve(results.then((all) => all[at] as Result));
  }

  return (item) => {
    const result = new Promise<Result>((resolve) => waiting.push({ item, resolve }));
    // If the run ends first, nobody comes for the result.
    result.catch(() => {});
    if (waiting.length >= size()) flush();
    else timer ??= setTimeout(flush, BATCHING_MS);
    return result;
  };
}

/** Deals a job's parts out to its ranges. They are read in order, each to its end or not. */
function byRange(all: Generator<Part>, count: number): Iterable<Part>[] {
  let current = 0;
  function* partsOf(own: number): Generator<Part> {
    const isLast = own === count - 1;
    try {
      while (current <= own || isLast) {
        const { done, value } = all.next();
        if (done) return;
        if ((value.span?.last ? current++ : current) === own) yield value;
      }
    } finally {
      if (isLast) all.return(undefined);
    }
  }
  return Array.from({ length: count }, (_, own) => partsOf(own));
}

/** A range's parts, once they are there. Ending them before the first frees the job's files all the same. */
function whenThere(result: Promise<Iterable<Part>>): AsyncIterableIterator<Part> {
  const iterator = result.then((parts) => parts[Symbol.iterator]());
  iterator.catch(() => {});
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: async () => (await iterator).next(),
    async return() {
      const parts = await iterator;
      parts.next();
      parts.return?.();
      return { done: true, value: undefined };
    },
  };
}
