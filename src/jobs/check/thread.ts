// What `check` does in the pool's threads: it finds a document's citations, or takes a page's gist.

import type { CaptureHead } from "../../model/capture.js";
import { unparsable } from "../../run/page-work.js";
import type { ThreadHandler } from "../../run/thread.js";

export type CheckTask = { body: Uint8Array } & ({ name: string } | { page: CaptureHead; asked: string });

export function openThread(): ThreadHandler<CheckTask, unknown> {
  return async (task) => {
    const body = Buffer.from(task.body.buffer, task.body.byteOffset, task.body.length);
    try {
      if ("name" in task)
        return await (await import("../../formats/citations/document.js")).citationsIn(body, task.name);
      return await (await import("./gist.js")).gistOf(body, task.page, task.asked);
    } catch (error) {
      throw unparsable(error);
    }
  };
}
