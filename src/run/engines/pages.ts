import type { Job, Run } from "../job.js";
import { indexOriginals } from "../originals.js";
import type { Engine } from "../part.js";
import { RANGE_BYTES } from "../units.js";
import { type Engines, joined } from "./joined.js";
import { localEngine } from "./local.js";
import type { Task } from "./page-work.js";
import { poolEngine } from "./pool.js";

/** Threads take a while to start, so they are left out of a run until its files add up to more than one range. */
function threadsFor(task: Task): Engines["ahead"] {
  if (task.settings.threads === 1) return undefined;
  const seen = new WeakSet<object>();
  let bytes = 0;
  return {
    ...poolEngine(task),
    takes(unit) {
      if (unit.kind !== "range") return false;
      if (!seen.has(unit.volume)) bytes += unit.volume.size;
      seen.add(unit.volume);
      return bytes > RANGE_BYTES;
    },
  };
}

/** The engine of a job that turns pages into rows with the `pageWork` that `module` exports. */
export function pageEngine(module: URL, plan: unknown): Job["engine"] {
  return async ({ settings, encoding, reader, signal, inputFiles, queue }: Run): Promise<Engine> => {
    const task: Task = { module: module.href, plan, settings, encoding };
    const local = await localEngine(task, reader, signal);
    const originalFiles = async (): Promise<string[]> => [...(await inputFiles()), ...settings.originals];
    return joined({
      local,
      ahead: queue ? queue.engine(task, { ...queue, local, originalFiles }) : threadsFor(task),
      originals: async () => indexOriginals(await originalFiles(), signal),
    });
  };
}
