// Loading this file lets `crawl` take a queue's address. BullMQ is loaded only when one is given.

import { openSiteQueuesWith } from "../jobs/crawl/site-queue.js";
import { reviveError } from "../model/failures.js";
import type { SiteMessage } from "./crawl.js";

openSiteQueuesWith(async (address, options) => {
  const { CrashedError, openCoordinator } = await import("./coordinator.js");
  const { submit, limiter, close } = await openCoordinator(address, options);
  return {
    limiter,
    close,
    async crawlOne(job, { signal, onNotice, onStats, onFailure }) {
      const hear = (message: SiteMessage): void =>
        typeof message === "string" ? onNotice?.(message) : onStats?.(message.stats, message.found);
      try {
        for (const item of await submit("crawl", job, {
          signal,
          onMessage: (message) => hear(message as SiteMessage),
        })) {
          if ("stats" in item) hear(item);
          else onFailure?.({ input: item.input, error: reviveError(item.error) });
        }
        return true;
      } catch (cause) {
        if (!(cause instanceof CrashedError)) throw cause;
        const error = new CrashedError(
          `Its crawl crashed every worker that took it, and is unfinished (${cause.message}).`,
        );
        onFailure?.({ input: job.starts[0]?.given ?? job.site, error });
        return false;
      }
    },
  };
});
