import type { Queue } from "../run/queue.js";

/** The queue on a Redis or Valkey server. BullMQ is loaded only when a run opens it. */
export function redisQueue(address: string): Queue {
  return async (hooks) => {
    const [{ openCoordinator }, { queueEngine }] = await Promise.all([
      import("./coordinator.js"),
      import("./engine.js"),
    ]);
    const coordinator = await openCoordinator(address, hooks);
    return {
      limiter: coordinator.limiter,
      engine: (task, run) => queueEngine(coordinator, task, run),
      close: coordinator.close,
    };
  };
}
