/** Reads on until `enough` says so. Gives what it read, and the rest. */
export async function lookAhead<T>(
  source: AsyncIterable<T>,
  enough: (start: T[]) => boolean,
): Promise<{ start: T[]; rest: AsyncIterable<T> }> {
  const iterator = source[Symbol.asyncIterator]();
  const start: T[] = [];
  while (!enough(start)) {
    const next = await iterator.next();
    if (next.done) break;
    start.push(next.value);
  }
  return { start, rest: { [Symbol.asyncIterator]: () => iterator } };
}

export async function* chain<T>(start: T[], rest: AsyncIterable<T> | T[] = []): AsyncGenerator<T> {
  yield* start;
  yield* rest;
}
