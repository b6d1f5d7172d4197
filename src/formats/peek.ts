type AnyIterator<T> = AsyncIterator<T> | Iterator<T>;

interface Peeked<T> {
  start: T[];
  rest: AnyIterator<T>;
  /** `start` and then `rest`. */
  whole: AsyncGenerator<T>;
}

/** Reads a source's first items, until `enough` says so, without losing them. */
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
export async function* rejoined<T>(taken: readonly T[], rest: AnyIterator<T>): AsyncGenerator<T> {
  try {
    yield* taken;
    for (let next = await rest.next(); !next.done; next = await rest.next()) yield next.value;
  } finally {
    await rest.return?.();
  }
}

const NOTHING: Buffer = Buffer.alloc(0);

/** A stream of bytes whose next ones can be looked at before they are taken. */
export class Lookahead {
  #held: Buffer = NOTHING;
  #ended = false;
  #failure: { error: unknown } | undefined;
  readonly #chunks: AsyncIterator<Uint8Array>;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** At least `count` bytes, or all that are left. */
  async peek(count = 1): Promise<Buffer> {
    if (this.#held.length < count) await this.gather(count);
    if (this.#held.length < count && this.#failure) throw this.#failure.error;
    return this.#held;
  }

  /** As `peek`, but if the source fails, this gives the bytes before the error. A `peek` past them throws it. */
  async gather(count: number): Promise<Buffer> {
    const parts = this.#held.length ? [this.#held] : [];
    let size = this.#held.length;
    try {
      while (size < count && !this.#ended) {
        const { done, value } = await this.#chunks.next();
        this.#ended = done === true;
        if (done) break;
        parts.push(Buffer.from(value.buffer, value.byteOffset, value.length));
        size += value.length;
      }
    } catch (error) {
      [this.#ended, this.#failure] = [true, { error }];
    }
    this.#held = parts.length > 1 ? Buffer.concat(parts, size) : (parts[0] ?? NOTHING);
    return this.#held;
  }

  take(count: number): void {
    this.#held = this.#held.subarray(count);
  }

  async *rest(): AsyncGenerator<Uint8Array> {
    for (let bytes = await this.peek(); bytes.length; bytes = await this.peek()) {
      this.#held = NOTHING;
      yield bytes;
    }
  }

  /** Reads to the end, so that an error of the source there is thrown. */
  async drain(): Promise<void> {
    while ((await this.peek()).length) this.#held = NOTHING;
  }

  async close(): Promise<void> {
    if (!this.#ended) await this.#chunks.return?.();
  }
}
