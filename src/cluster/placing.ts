import { rm } from "node:fs/promises";
import { isStored, writeBetween } from "../run/output/stored-blocks.js";
import type { PlacingOrder, QueueTask } from "../run/queue/task.js";

/** Copies finished blocks into their places in the output. Doing it twice does no harm. */
export const placingTask: QueueTask<PlacingOrder, true> = {
  paths: ({ path, stretch, spent }) => [path, ...spent, ...stretch.blocks.filter(isStored).map((block) => block.path)],
  async *work({ path, stretch, from, to, spent }, { signal }) {
    await Promise.all(spent.map((file) => rm(file, { force: true })));
    await writeBetween(path, stretch, from, to, signal);
    yield true;
  },
};
