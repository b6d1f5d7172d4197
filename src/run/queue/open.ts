import type { ReadOptions } from "../options.js";
import type { Report } from "../progress.js";
import type { Coordinator } from "./coordinator.js";

/** The run's way to its workers, if it has a queue. BullMQ is loaded only then. */
export async function openQueue(
  { queue, queueFolder: folder, onNotice }: Pick<ReadOptions, "queue" | "queueFolder" | "onNotice">,
  report: Report,
  signal: AbortSignal,
): Promise<Coordinator | undefined> {
  if (queue === undefined) return undefined;
  const onWorkers = (workers: number): void => report.expect({ workers });
  return (await import("./coordinator.js")).openCoordinator(queue, { folder, signal, onNotice, onWorkers });
}
