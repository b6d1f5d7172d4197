import { setMaxListeners } from "node:events";

/** A timer set for longer than this fires at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/** Calls `listener` when the signal aborts, and returns the way to stop listening. Throws if it already has. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  signal.throwIfAborted();
  // One signal serves all of a run's requests, so Node's warning about many listeners would be wrong.
  setMaxListeners(0, signal);
  signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** The work's result, or the signal's reason as soon as it aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const settled = work.then(resolve, reject);
    settled.then(onAbort(signal, () => reject(signal.reason)));
  });
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout;
  const due = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER));
  });
  return abortable(due, signal).finally(() => clearTimeout(timer));
}

/** Waits until fewer than `width` others are inside the key's line, and resolves to the way out. */
export type KeyedSemaphore = (key: string, width: number, signal?: AbortSignal) => Promise<() => void>;

/** Lines that are served in order of arrival. An empty one takes no memory. */
export function keyedSemaphore(): KeyedSemaphore {
  const open = new Map<string, { inside: number; waiting: Set<() => void> }>();
  return (key, width, signal) =>
    new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, () => {
        line.waiting.delete(admit);
        reject(signal?.reason);
      });
      const line = open.get(key) ?? { inside: 0, waiting: new Set() };
      open.set(key, line);
      function admit(): void {
        stopListening();
        line.waiting.delete(admit);
        line.inside++;
        resolve(leave);
      }
      function leave(): void {
        line.inside--;
        line.waiting.values().next().value?.();
        if (line.inside === 0) open.delete(key);
      }
      if (line.inside < width) admit();
      else line.waiting.add(admit);
    });
}

/** Lets one task wait until another says that something has changed. */
export function condition(): { wait(): Promise<void>; notify(): void } {
  let wake = (): void => {};
  return {
    wait: () =>
      new Promise((resolve) => {
        wake = resolve;
      }),
    notify: () => wake(),
  };
}
