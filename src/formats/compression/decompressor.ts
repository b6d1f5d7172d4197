import { constants, createBrotliDecompress, createInflate, createInflateRaw } from "node:zlib";

const ENGINES = { raw: createInflateRaw, zlib: createInflate, brotli: createBrotliDecompress };
const NOTHING = new Uint8Array(0);

export type Codec = keyof typeof ENGINES;

/** The native side of a `node:zlib` stream. */
interface Engine {
  _writeState: Uint32Array;
  _handle: {
    onerror: () => void;
    reset(): void;
    close(): void;
    writeSync(flush: number, ...buffers: [Uint8Array, number, number, Uint8Array, number, number]): void;
  };
}

/**
 * Decompresses step by step, at once and into the caller's buffer. The public functions of `node:zlib` can't: they
 * either hold the whole output or take a trip through the thread pool, and set up an engine for every member.
 */
export class Decompressor {
  /** How many bytes the last step took and gave. */
  taken = 0;
  given = 0;
  #failed = false;
  readonly #engine: Engine;
  readonly #finish: number;

  constructor(codec: Codec) {
    this.#engine = ENGINES[codec]({ chunkSize: constants.Z_MIN_CHUNK }) as unknown as Engine;
    this.#engine._handle.onerror = (): void => {
      this.#failed = true;
    };
    this.#finish = codec === "brotli" ? constants.BROTLI_OPERATION_FINISH : constants.Z_FINISH;
  }

  /** `ended` is told only where input is left over; at the input's end, ask `isComplete`. */
  step(input: Uint8Array, output: Uint8Array, at = 0): "full" | "hungry" | "ended" | "corrupt" {
    const room = output.length - at;
    this.#engine._handle.writeSync(0, input, 0, input.length, output, at, room);
    if (this.#failed) return "corrupt";
    const state = this.#engine._writeState;
    this.given = room - (state[0] as number);
    this.taken = input.length - (state[1] as number);
    if (this.given === room) return "full";
    return this.taken === input.length ? "hungry" : "ended";
  }

  isComplete(): boolean {
    this.#engine._handle.writeSync(this.#finish, NOTHING, 0, 0, new Uint8Array(1), 0, 1);
    return !this.#failed;
  }

  reset(): void {
    this.#failed = false;
    this.#engine._handle.reset();
  }

  close(): void {
    this.#engine._handle.close();
  }
}
