// Starts the worker threads of all pools. Loading the parsers takes a thread longer than a small job takes, so one
// that a pool has finished with waits a little for the next: a program may call a job for each of many URLs.

import { MessageChannel, SHARE_ENV, Worker } from "node:worker_threads";
import { serveBytes } from "./remote-bytes.js";
import type { FromThread, Opening, ToThread, Watch } from "./thread.js";

/** How long a thread that no pool has keeps its memory. */
const SPARE_MS = 3000;
/** Left alone, V8 lets this grow to 48 over a long run, and dead buffers pile up with it. */
const YOUNG_MB = 24;
const IS_OPEN = 4;

interface Owner {
  onMessage(message: FromThread): void;
  /** The thread has crashed or ended. */
  onEnd(error: Error): void;
}

/** The threads that no pool has, each with the timer that ends it. */
const spares = new Map<PoolWorker, NodeJS.Timeout>();

export class PoolWorker {
  readonly watch: Watch = new Float64Array(new SharedArrayBuffer(5 * Float64Array.BYTES_PER_ELEMENT));
  readonly #worker: Worker;
  #owner: Owner | undefined;

  private constructor() {
    const { port1, port2: files } = new MessageChannel();
    serveBytes(port1);
    this.#worker = new Worker(new URL("./thread.js", import.meta.url), {
      workerData: { watch: this.watch, files },
      transferList: [files],
      // The flags of a program run with `node -e` would keep a thread from loading its file.
      execArgv: [],
      // A copy would be out of date for a later pool.
      env: SHARE_ENV,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB },
    });
    const ended = (error: Error): void => {
      this.#leaveSpares();
      this.#owner?.onEnd(error);
    };
    this.#worker.on("message", (message: FromThread) => this.#owner?.onMessage(message));
    this.#worker.on("error", ended).on("exit", (code) => ended(new Error(`its thread ended with code ${code}`)));
    this.rest();
  }

  /** A spare thread or a new one, which begins to open the module. */
  static take(opening: Opening, owner: Owner): PoolWorker {
    const taken = [...spares.keys()].at(-1) ?? new PoolWorker();
    taken.#leaveSpares();
    taken.#owner = owner;
    taken.watch[IS_OPEN] = 0;
    taken.#worker.postMessage(opening);
    return taken;
  }

  /** The program can't end from now until `rest`. */
  send(message: ToThread): void {
    this.#worker.ref();
    this.#worker.postMessage(message);
  }

  rest(): void {
    this.#worker.unref();
  }

  /** For a thread that has no task. One that is still opening its module is ended, since that may yet fail. */
  async giveBack(): Promise<void> {
    if (!this.watch[IS_OPEN]) return this.end();
    this.#owner = undefined;
    spares.set(this, setTimeout(() => this.end(), SPARE_MS).unref());
  }

  async end(): Promise<void> {
    this.#leaveSpares();
    this.#owner = undefined;
    await this.#worker.terminate();
  }

  #leaveSpares(): void {
    clearTimeout(spares.get(this));
    spares.delete(this);
  }
}
