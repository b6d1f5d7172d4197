// On a queue, workers copy their blocks into the output themselves. The coordinator says where, and keeps the journal.
import { rmSync } from "node:fs";
import { messageOf } from "../../model/errors.js";
import { storageError } from "../../storage/errors.js";
import type { Coordinator } from "../queue/coordinator.js";
import type { PlacingOrder } from "../queue/task.js";
import type { PlacedBlock, Sink } from "./blocks.js";
import { isStored, type Stretch, sizeOf, spentFiles, wholePagesOf, writeBetween } from "./stored-blocks.js";
import type { TableFile } from "./table-file.js";

/** A stretch goes to a worker when it is this long or this old. One under `least` isn't worth a job. */
const STRETCH = { bytes: 512 * 2 ** 20, bytesInMemory: 8 * 2 ** 20, blocks: 5000, ms: 5000, least: 2 ** 20 };
/** Stretches that may be under way: two, and one more for so many of the workers' threads. */
const THREADS_PER_STRETCH = 3;

interface PlacingSink extends Sink {
  /** Waits until all blocks are in the output. */
  end(): Promise<void>;
  /** Writes here what the workers have not, as far as that can be done. Call it in any case. */
  close(): Promise<void>;
}

interface PlacingOptions {
  job: string;
  output: string;
  queue: Coordinator;
  onNotice?: (text: string) => void;
}

export function placingSink(file: TableFile, { job, output, queue, onNotice }: PlacingOptions): PlacingSink {
  const calledOff = new AbortController();
  let gathered: PlacedBlock[] = [];
  let [gatheredBytes, bytesInMemory] = [0, 0];
  let timer: NodeJS.Timeout | undefined;
  /** Each settles once its stretch, and all before it, are in the journal. None rejects. */
  const underWay: Promise<void>[] = [];
  let failure: { error: unknown } | undefined;
  let link: string | undefined;
  let isRefused = false;
  /** Workers remove these, since freeing a large file takes time too. */
  const spent: string[] = [];

  /** Whatever keeps the workers from it, this process can try, and name the cause if it fails too. */
  function doWithoutWorkers(error: unknown): void {
    if (!isRefused && !calledOff.signal.aborted && !queue.hasEnded()) {
      onNotice?.(`The workers can't write to ${output}, so every row passes through this process. ${messageOf(error)}`);
    }
    isRefused = true;
  }

  async function fillPages(stretch: Stretch, from: number, to: number): Promise<void> {
    const stored = stretch.blocks.reduce((sum, block) => sum + (isStored(block) ? block.size : 0), 0);
    try {
      if (!isRefused && stored >= STRETCH.least) {
        link ??= queue.share(output);
        const order: PlacingOrder = { path: link, stretch, from, to, spent: spent.splice(0) };
        const how = { urgent: true, isOneOff: true, signal: calledOff.signal };
        for (const _ of await queue.submit({ job, task: "placing" }, order, how));
        return;
      }
    } catch (error) {
      doWithoutWorkers(error);
    }
    for (const path of spent.splice(0)) rmSync(path, { force: true });
    await writeBetween(link ?? output, stretch, from, to);
  }

  /** The pages that it shares with its neighbours are written here, so that no page is written from two machines. */
  async function fill(stretch: Stretch, end: number): Promise<void> {
    const { from, to } = wholePagesOf(stretch.start, end);
    const outcomes = await Promise.allSettled([
      fillPages(stretch, from, to),
      writeBetween(link ?? output, stretch, stretch.start, from),
      writeBetween(link ?? output, stretch, to, end),
    ]);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  function handOut(): void {
    clearTimeout(timer);
    timer = undefined;
    const [placed, bytes] = [gathered, gatheredBytes];
    [gathered, gatheredBytes, bytesInMemory] = [[], 0, 0];
    if (placed.length === 0 || failure) return;
    const blocks = placed.map(({ block }) => block);
    const filled = file.reserve(blocks).then((stretch) => fill(stretch, stretch.start + bytes));
    const noted = Promise.allSettled([filled, underWay.at(-1)]).then(async () => {
      try {
        await filled;
        // After a stretch that failed, another would leave a gap.
        if (!failure) file.note(placed);
        spent.push(...spentFiles(blocks));
      } catch (error) {
        failure ??= { error: storageError(output, error) };
        calledOff.abort();
      }
      underWay.shift();
    });
    underWay.push(noted);
  }

  return {
    async write(placed) {
      if (failure) throw failure.error;
      const isIdle = gathered.length + underWay.length === 0;
      if (isIdle && (isRefused || !isStored(placed.block) || file.isAmongReserved())) return file.write(placed);
      gathered.push(placed);
      gatheredBytes += sizeOf(placed.block);
      if (!isStored(placed.block)) bytesInMemory += sizeOf(placed.block);
      timer ??= setTimeout(handOut, STRETCH.ms);
      const isLong = gatheredBytes >= STRETCH.bytes || gathered.length >= STRETCH.blocks;
      if (isLong || bytesInMemory >= STRETCH.bytesInMemory) handOut();
      while (underWay.length > 2 + queue.threads() / THREADS_PER_STRETCH) await underWay[0];
    },
    async end() {
      handOut();
      await underWay.at(-1);
      if (failure) throw failure.error;
    },
    async close() {
      calledOff.abort();
      handOut();
      await underWay.at(-1);
    },
  };
}
