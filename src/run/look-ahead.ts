import { condition } from "../net/waiting.js";

/**
 * Reads `items` ahead of the caller until their weights add up to 1. An error waits behind the items before it.
 * Stopping doesn't wait for a source that is itself waiting, such as a pipe.
 */
export async function* lookAhead<T>(
  items: AsyncIterable<T>,
  weight: (item: T) => number,
  signal: AbortSignal,
): AsyncGenerator<T> {
  const queue: { item: T; weight: number }[] = [];
  let held = 0;
  let stopped = false;
  let ending: { error?: unknown; failed: boolean } | undefined;
  const [room, news] = [condition(), condition()];

  async function read(): Promise<void> {
    for await (const item of items) {
      const entry = { item, weight: weight(item) };
      queue.push(entry);
      held += entry.weight;
      news.notify();
      while (held >= 1 - 1e-9 && !stopped) await room.wait();
      if (stopped) return;
    }
  }
  const end = (outcome: NonNullable<typeof ending>): void => {
    ending = outcome;
    news.notify();
  };
  signal.addEventListener("abort", news.notify);
  read().then(
    () => end({ failed: false }),
    (error: unknown) => end({ failed: true, error }),
  );

  try {
    while (true) {
      signal.throwIfAborted();
      const entry = queue.shift();
      if (entry) {
        yield entry.item;
        held -= entry.weight;
        room.notify();
      } else if (ending?.failed) throw ending.error;
      else if (ending) return;
      else await news.wait();
    }
  } finally {
    signal.removeEventListener("abort", news.notify);
    stopped = true;
    room.notify();
  }
}
