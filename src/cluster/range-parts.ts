import type { Part } from "../run/part.js";

/** Deals a job's parts out to its ranges. They are read in order, each to its end or not. */
export function byRange(all: Generator<Part>, count: number): Iterable<Part>[] {
  let current = 0;
  function* partsOf(own: number): Generator<Part> {
    const isLast = own === count - 1;
    try {
      while (current <= own || isLast) {
        const { done, value } = all.next();
        if (done) return;
        if ((value.span?.last ? current++ : current) === own) yield value;
      }
    } finally {
      if (isLast) all.return(undefined);
    }
  }
  return Array.from({ length: count }, (_, own) => partsOf(own));
}

/** A range's parts, once they are there. Ending them before the first frees the job's files all the same. */
export function whenThere(result: Promise<Iterable<Part>>): AsyncIterableIterator<Part> {
  const iterator = result.then((parts) => parts[Symbol.iterator]());
  iterator.catch(() => {});
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next: async () => (await iterator).next(),
    async return() {
      const parts = await iterator;
      parts.next();
      parts.return?.();
      return { done: true, value: undefined };
    },
  };
}
