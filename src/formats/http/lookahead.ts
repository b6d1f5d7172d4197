const NOTHING: Buffer = Buffer.alloc(0);

/** A stream of bytes whose next ones can be looked at before they are taken. */
export class Lookahead {
  #held: Buffer = NOTHING;
  #ended = false;
  readonly #chunks: AsyncIterator<Uint8Array>;

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** At least `count` bytes, or all that are left. */
  async peek(count = 1): Promise<Buffer> {
    const parts = this.#held.length ? [this.#held] : [];
    let size = this.#held.length;
    while (size < count && !this.#ended) {
      const { done, value } = await this.#chunks.next();
      this.#ended = done === true;
      if (done) break;
      parts.push(Buffer.from(value.buffer, value.byteOffset, value.length));
      size += value.length;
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

  /** Reads to the end, so that a source which fails there is heard. */
  async drain(): Promise<void> {
    while ((await this.peek()).length) this.#held = NOTHING;
  }

  async close(): Promise<void> {
    if (!this.#ended) await this.#chunks.return?.();
  }
}
