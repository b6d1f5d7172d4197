import { unfinishedWarcs } from "../collection/unfinished.js";
import { volumeName } from "../formats/warc/volumes.js";
import { BacktrawlError, UnavailableError, UsageError } from "../model/errors.js";
import { withoutCredentials } from "../model/urls.js";
import { sleep } from "../net/waiting.js";
import { type Ahead, lostRange } from "../run/engines/joined.js";
import { begun } from "../run/engines/local.js";
import { pageFault } from "../run/engines/page.js";
import type { Task } from "../run/engines/page-work.js";
import { plainError, reviveError } from "../run/fault.js";
import type { Part } from "../run/part.js";
import type { Coordinating } from "../run/queue.js";
import type { PageUnit, RangeUnit, Unit } from "../run/unit.js";
import { type Coordinator, CrashedError, type SubmitOptions } from "./coordinator.js";
import { LINGER, OriginalsNeeded, PAGE_WORK, type UnitsItem, type UnitsJob } from "./units.js";

/** Jobs that may be handed out ahead of the one being written, per thread of the workers. */
const JOBS_AHEAD = 8;
/** How long a page waits for others to fill its job, in milliseconds. */
const GATHERING = 20;

interface Waiting {
  unit: PageUnit;
  resolve(part: Part | Promise<Part>): void;
}

const crashNote = (error: CrashedError): string => `crashed every worker that took it (${error.message})`;

/** Has the workers do a task's units: a job for each range, and one for as many pages as may be fetched at once. */
export function queueEngine(coordinator: Coordinator, given: Task, run: Coordinating): Ahead {
  const [name] = [...PAGE_WORK].find(([, module]) => module === given.module) ?? [];
  if (!name) throw new UsageError("This job can't run on a queue.");
  const task = { ...given, module: name };
  const pagesPerJob = task.settings.connections;
  let indexing: Promise<string> | undefined;
  let waiting: Waiting[] = [];
  let gathering: NodeJS.Timeout | undefined;

  async function indexOriginals(): Promise<string> {
    try {
      const [handle = ""] = await coordinator.submit("originals", await run.originalFiles(), { urgent: true });
      return handle;
    } catch (error) {
      if (!(error instanceof CrashedError)) throw error;
      throw new BacktrawlError(`Indexing the originals of revisits ${crashNote(error)}. Leave out the file at fault.`);
    }
  }

  function* partsOf(items: Iterable<UnitsItem>): Generator<Part> {
    for (const item of items) {
      if ("damage" in item) run.onFailure({ input: item.damage.input, error: reviveError(item.damage.error) });
      else yield item;
    }
  }

  async function submit(units: UnitsJob["units"], how: SubmitOptions = {}): Promise<Iterable<Part>> {
    const originals = await indexing;
    const job = { task, units: units.map((unit) => ({ ...unit, originals })) };
    try {
      return partsOf(
        await coordinator.submit("units", job, { ...how, onMessage: (text) => run.onNotice(String(text)) }),
      );
    } catch (error) {
      if ((error as Error).name !== OriginalsNeeded.name || originals) throw error;
      indexing ??= indexOriginals();
      return submit(units, how);
    }
  }

  async function partsOfRange(unit: RangeUnit, how: SubmitOptions): Promise<Iterable<Part>> {
    const { volume, name, from, end = volume.size, carried } = unit;
    if (name !== volume.path) {
      throw new UsageError("Workers can't read an archive that comes through a pipe. Save it where they can reach it.");
    }
    return submit([unit], how).catch((error: unknown) => {
      if (!(error instanceof CrashedError)) throw error;
      const stretch = `${volumeName(volume)}: the stretch from byte ${from.offset} to ${end}`;
      const problem = new BacktrawlError(`${stretch} ${crashNote(error)}. Its records are left out.`);
      return [lostRange(unit, { input: name, error: plainError(problem), carried })];
    });
  }

  function startRange(unit: RangeUnit, urgent: boolean): AsyncIterableIterator<Part> {
    const unwanted = new AbortController();
    const result = partsOfRange(unit, { urgent, signal: unwanted.signal });
    // If the run ends first, nobody comes for the result.
    result.catch(() => {});
    const parts = (async function* () {
      yield* await result;
    })();
    return {
      [Symbol.asyncIterator]() {
        return this;
      },
      next: () => parts.next(),
      return() {
        unwanted.abort();
        return parts.return();
      },
    };
  }

  /** After a crash, each page is tried alone, so that only the one at fault is lost. */
  async function partsOfPages(units: PageUnit[], urgent = false): Promise<Part[]> {
    try {
      return [...(await submit(units, { urgent }))];
    } catch (error) {
      if (!(error instanceof CrashedError)) throw error;
      if (units.length > 1) return (await Promise.all(units.map((unit) => partsOfPages([unit], true)))).flat();
      const faults = units.map((unit) => pageFault(unit, new UnavailableError(`The page ${crashNote(error)}.`)));
      const { value } = await run.local.start({ kind: "settled", faults, carried: units[0]?.carried }).next();
      return [value];
    }
  }

  function sendPages(): void {
    const pages = waiting;
    clearTimeout(gathering);
    [waiting, gathering] = [[], undefined];
    const parts = partsOfPages(pages.map(({ unit }) => unit));
    for (const [at, { resolve }] of pages.entries()) resolve(parts.then((all) => all[at] as Part));
  }

  function start(unit: Unit): AsyncIterableIterator<Part> {
    if (unit.kind === "range") return startRange(unit, false);
    const part = new Promise<Part>((resolve) => waiting.push({ unit: unit as PageUnit, resolve }));
    if (waiting.length >= pagesPerJob) sendPages();
    else gathering ??= setTimeout(sendPages, GATHERING);
    return begun(part);
  }

  return {
    start,
    again: (unit) => startRange(unit, true),
    takes(unit) {
      if (unit.kind === "range" || unit.kind === "settled") return unit.kind === "range";
      // A password must reach no file, so such a page is fetched here.
      const text = JSON.stringify(unit);
      return withoutCredentials(text) === text;
    },
    weight: ({ kind }) => 1 / (Math.max(coordinator.threads(), 2) * JOBS_AHEAD * (kind === "range" ? 1 : pagesPerJob)),
    async close() {
      clearTimeout(gathering);
      // The next command may seal the collection, so the workers get the time to close their files in it.
      const { collection } = task.settings;
      const deadline = performance.now() + 3 * LINGER;
      while (collection && unfinishedWarcs(collection).length > 0 && performance.now() < deadline) await sleep(50);
    },
  };
}
