import { unfinishedWarcs } from "../collection/layout.js";
import { volumeName } from "../formats/warc/volumes.js";
import { BacktrawlError, UnavailableError, UsageError } from "../model/errors.js";
import { plainError, reviveError } from "../model/failures.js";
import { withoutCredentials } from "../model/urls.js";
import { sleep } from "../net/waiting.js";
import { type Ahead, lostRange } from "../run/engines/joined.js";
import { begun } from "../run/engines/local.js";
import { pageFault } from "../run/engines/page.js";
import type { Task } from "../run/engines/page-work.js";
import type { Part } from "../run/part.js";
import type { Coordinating } from "../run/queue.js";
import type { PageUnit, RangeUnit } from "../run/unit.js";
import { type Coordinator, CrashedError } from "./coordinator.js";
import { gathering } from "./gathering.js";
import { byRange, whenThere } from "./range-parts.js";
import { LINGER, OriginalsNeeded, PAGE_WORK, type UnitsItem, type UnitsJob } from "./units.js";

/** What may be handed out ahead of the unit being written, per thread of the workers. */
const AHEAD = { ranges: 12, jobsOfPages: 4 };
/** Jobs grow by a range, up to `most`, each time that every thread has had `after` more. So short runs stay even. */
const RANGES_PER_JOB = { most: 4, after: 24 };

const crashNote = (error: CrashedError): string => `crashed every worker that took it (${error.message})`;

/** Has the workers do a task's units: a few ranges to a job, or as many pages as may be fetched at once. */
export function queueEngine(coordinator: Coordinator, given: Task, run: Coordinating): Ahead {
  const [name] = [...PAGE_WORK].find(([, module]) => module === given.module) ?? [];
  if (!name) throw new UsageError("This job can't run on a queue.");
  const task = { ...given, module: name };
  const pagesPerJob = task.settings.connections;
  let indexing: Promise<string> | undefined;
  let rangesSent = 0;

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

  async function submit(units: UnitsJob["units"], urgent: boolean): Promise<Generator<Part>> {
    const originals = await indexing;
    const job = { task, units: units.map((unit) => ({ ...unit, originals })) };
    try {
      return partsOf(
        await coordinator.submit("units", job, { urgent, onMessage: (text) => run.onNotice(String(text)) }),
      );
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
      if (!(error instanceof CrashedError)) throw error;
      if (units.length > 1) return (await Promise.all(units.map((unit) => partsOfPages([unit], true)))).flat();
      const failures = units.map((unit) => pageFault(unit, new UnavailableError(`The page ${crashNote(error)}.`)));
      const { value } = await run.local.start({ kind: "settled", failures, carried: units[0]?.carried }).next();
      return [value];
    }
  }

  const threads = (): number => Math.max(coordinator.threads(), 2);
  const { most, after } = RANGES_PER_JOB;
  const addRange = gathering(() => Math.min(1 + Math.floor(rangesSent++ / (threads() * after)), most), partsOfRanges);
  const addPage = gathering(() => pagesPerJob, partsOfPages);

  return {
    start(unit) {
      if (unit.kind !== "range") return begun(addPage(unit as PageUnit));
      if (unit.name === unit.volume.path) return whenThere(addRange(unit));
      throw new UsageError("Workers can't read an archive that comes through a pipe. Save it where they can reach it.");
    },
    again: (unit) => whenThere(partsOfRanges([unit], true).then(([parts = []]) => parts)),
    takes(unit) {
      if (unit.kind === "range" || unit.kind === "settled") return unit.kind === "range";
      // A password must reach no file, so such a page is fetched here.
      const text = JSON.stringify(unit);
      return withoutCredentials(text) === text;
    },
    weight: ({ kind }) => 1 / (threads() * (kind === "range" ? AHEAD.ranges : AHEAD.jobsOfPages * pagesPerJob)),
    async close() {
      // The next command may seal the collection, so the workers get the time to close their files in it.
      const { collection } = task.settings;
      const deadline = performance.now() + 3 * LINGER;
      while (collection && unfinishedWarcs(collection).length > 0 && performance.now() < deadline) await sleep(50);
    },
  };
}
