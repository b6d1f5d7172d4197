type Rest<T> = AsyncIterator<T> | Iterator<T>;

export interface Peeked<T> {
  start: T[];
  rest: Rest<T>;
  /** `start` and then `rest`. */
  whole: AsyncGenerator<T>;
}

/** Reads a source's first items, until `enough` says so, and loses none of them. */
export async function peek<T>(
  source: AsyncIterable<T> | Iterable<T>,
  enough: (start: T[]) => boolean = (start) => start.length > 0,
): Promise<Peeked<T>> {
  const rest = Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
  const start: T[] = [];
  while (!enough(start)) {
    const next = await rest.next();
    if (next.done) break;
    start.push(next.value);
  }
  return { start, rest, whole: rejoined(start, rest) };
}

/** Puts items that were taken from an iterator back in front of it. */
export async function* rejoined<T>(taken: readonly T[], rest: Rest<T>): AsyncGenerator<T> {
  try {
    yield* taken;
    for (let next = await rest.next(); !next.done; next = await rest.next()) yield next.value;
  } finally {
    await rest.return?.();
  }
}
