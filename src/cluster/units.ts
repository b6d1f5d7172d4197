// The tasks of every job that reads pages: turning units into parts, with the engine of a local run.

import { copyFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { addressOfFile, FILES_IN_FOLDER, isLocal, placesOfLinks } from "../archives/addresses.js";
import { archiveFilesIn } from "../collection/files.js";
import { type PlainFailure, plainError } from "../model/failures.js";
import { onAbort } from "../net/waiting.js";
import { Reader } from "../read/reader.js";
import { indexOriginals } from "../read/records.js";
import { RemoteFiles } from "../read/remote/files.js";
import { localEngine } from "../run/local-engine.js";
import { type PageTask, type ParserPool, parserPool } from "../run/page-task.js";
import {
  type BatchItem,
  LINGER,
  OriginalsNeeded,
  type OriginalsSearch,
  type QueueTask,
  type UnitBatch,
  type WorkerContext,
} from "../run/queue/task.js";
import { folderOf } from "../run/read-page.js";
import { limiterOfShare } from "../run/shard.js";
import { filesOf, type PageUnit, type RangeUnit } from "../run/unit.js";
import { storing } from "../storage/errors.js";
import { lock } from "../storage/lock.js";
import { isRemote, versionIn } from "../storage/paths.js";

/** What a process keeps between the batches of one run. */
interface OpenRun {
  reader: Reader;
  pool: ParserPool;
  damage: PlainFailure[];
  tell: WorkerContext["tell"];
  /** The index of originals whose files were checked. */
  allowed?: string;
  closing?: NodeJS.Timeout;
}

const runs = new Map<string, OpenRun>();

function openRun(task: PageTask, { limiter, tell }: WorkerContext): OpenRun {
  const reader = new Reader({
    ...task.settings,
    limiter: limiterOfShare(limiter, task.settings.shard),
    onNotice: (text) => run.tell(text),
    onFailure: ({ input, error }) => run.damage.push({ input, error: plainError(error) }),
  });
  const run: OpenRun = { reader, pool: parserPool(task), damage: [], tell };
  return run;
}

/** A worker's roots have no say on files on servers. */
const onDisk = (paths: string[]): string[] => paths.filter((path) => !isRemote(path));

function archivesOf(unit: PageUnit | RangeUnit, { settings, via, followsOnward }: PageTask): string[] {
  if (unit.kind === "saved" && !via) return [];
  const readsMore = via || settings.render;
  if (unit.kind === "range" || (unit.kind === "record" && !readsMore && (unit.place || !followsOnward))) return [];
  const own = unit.kind === "memento" ? [unit.archive] : unit.kind === "record" ? [addressOfFile(unit.path)] : [];
  const readsLink = readsMore || followsOnward || (unit.kind === "memento" && unit.isLink);
  if (readsLink) return [...own, ...settings.archives].flatMap(placesOfLinks);
  return unit.kind === "memento" ? own : settings.archives;
}

function paths({ task, units, originals }: UnitBatch): string[] {
  const archives = new Set(units.flatMap((unit) => archivesOf(unit, task)));
  const local = [...archives].filter(isLocal).map((address) => fileURLToPath(address));
  return onDisk([
    ...units.flatMap(filesOf),
    ...local.flatMap((path) => (basename(path) === FILES_IN_FOLDER ? archiveFilesIn(dirname(path)) : path)),
    ...[originals, task.settings.collection, task.settings.scratch].filter((path) => path !== undefined),
    ...task.settings.originals,
    ...units.flatMap((unit) => (unit.kind === "range" ? [] : (folderOf(unit, task.settings) ?? []))),
  ]);
}

/** `module` is this machine's copy of the job's work. */
export function unitsTask(module: URL): QueueTask<UnitBatch, BatchItem> {
  async function* work(batch: UnitBatch, context: WorkerContext): AsyncGenerator<BatchItem> {
    const { units, originals: handle } = batch;
    // The worker's own --threads says how many cores it may use.
    const task = { ...batch.task, module: module.href, settings: { ...batch.task.settings, threads: 1 } };
    const run = runs.get(context.run) ?? openRun(task, context);
    runs.set(context.run, Object.assign(run, { tell: context.tell }));
    clearTimeout(run.closing);
    if (run.pool.isClosed) run.pool = parserPool(task);
    const originals = async (): Promise<string> => handle ?? Promise.reject(new OriginalsNeeded("It met a revisit."));
    const engine = localEngine(task, run.pool, { reader: run.reader, originals, signal: context.signal });
    const started: AsyncIterableIterator<BatchItem>[] = [];
    const stop = (): void => {
      for (const parts of started) parts.return?.();
    };
    const stopListening = onAbort(context.signal, stop);
    try {
      const { remoteFiles } = run.reader.archives;
      await remoteFiles.pathsOf(units.flatMap(filesOf).filter(versionIn));
      if (handle && handle !== run.allowed) {
        // The worker that built the index may have had other roots.
        const catalog = await (await import("../collection/originals.js")).catalogOfOriginals(handle);
        const files = catalog.all<{ name: string }>("SELECT name FROM files").map(({ name }) => name);
        await context.allow(onDisk(await remoteFiles.pathsOf(files)));
        run.allowed = handle;
      }
      const start = (unit: PageUnit | RangeUnit): number =>
        started.push(engine.start(unit.kind === "range" ? { ...unit, originals: handle } : unit));
      // A range of a file on a server is held in memory from its start, so only as many begin as in a local run.
      const ahead = Math.ceil(1 / engine.weight(units[0] as PageUnit | RangeUnit));
      units.slice(0, ahead).forEach(start);
      for (const parts of started) {
        for await (const part of parts) {
          if ("needsOriginals" in part) await originals();
          yield part;
        }
        units.slice(started.length, started.length + 1).forEach(start);
      }
      yield* run.damage.map((damage) => ({ damage }));
    } finally {
      stopListening();
      stop();
      run.closing = setTimeout(() => {
        runs.delete(context.run);
        Promise.allSettled([run.reader.close(), run.pool.close()]);
      }, LINGER);
    }
  }
  return { paths, work };
}

/** Indexes the originals of revisits, in the worker's cache, and gives the handle of a copy that all workers can read. */
export const originalsTask: QueueTask<OriginalsSearch, string> = {
  paths: ({ files }) => onDisk(files),
  async *work({ files, settings }, { folder, signal, limiter }) {
    const remoteFiles = new RemoteFiles({ ...settings, signal, limiter });
    const built = await indexOriginals(await remoteFiles.pathsOf(files), signal).finally(() => remoteFiles.close());
    // A process keeps an index open by its name, so each gets a new one.
    const shared = join(folder, `originals.${crypto.randomUUID()}`);
    const release = await lock(`${built}.lock`, signal);
    try {
      storing(shared, () => copyFileSync(built, shared));
    } finally {
      release();
    }
    yield shared;
  },
};
