// What one drawn page may ask for.

import { LimitError } from "../../model/errors.js";
import { keyedSemaphore } from "../../net/waiting.js";
import type { LoadedCapture } from "./sources.js";

const MOST = { requests: 1000, megabytes: 128, atOnce: 16 };
/** A page that goes on asking after it was refused so often is given up, since even refusals take memory. */
const MOST_REFUSALS = 4000;

export class FloodError extends LimitError {}

export class PageLimits {
  readonly #takeTurn = keyedSemaphore();
  #requests = 0;
  #bytes = 0;

  /** A page starts afresh each time that it is scrolled. */
  renew(): void {
    this.#requests = 0;
    this.#bytes = 0;
  }

  /** Counts a request, and throws if it is one too many. */
  count(): void {
    if (++this.#requests <= MOST.requests) return;
    const message = `The page is past the limit of ${MOST.requests} requests.`;
    throw this.#requests > MOST.requests + MOST_REFUSALS ? new FloodError(message) : new LimitError(message);
  }

  /** Reads in its turn, so that the answers on their way can't be far past the limit. */
  async admit(signal: AbortSignal, read: () => Promise<LoadedCapture>): Promise<LoadedCapture> {
    const leave = await this.#takeTurn("", MOST.atOnce, signal);
    try {
      this.#requireRoom();
      const capture = await read();
      this.#bytes += capture.body.length;
      this.#requireRoom();
      return capture;
    } finally {
      leave();
    }
  }

  #requireRoom(): void {
    if (this.#bytes > MOST.megabytes * 2 ** 20)
      throw new LimitError(`The page is past the limit of ${MOST.megabytes} MB.`);
  }
}
