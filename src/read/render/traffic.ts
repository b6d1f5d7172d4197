// Which requests of a page are under way, from the moment that it makes one until it has taken in the answer.

import { condition, sleep } from "../../net/waiting.js";
import type { Tab } from "./tab.js";

/** The browser may drop a request without a word, and says nothing when a worker has taken in an answer. */
const FORGET_AFTER = { unseen: 2000, answered: 500 };
/** A server that has been silent for so long may be holding the request on purpose. */
const STALLED_AFTER = 1000;
/** A request that is made again and again goes out at most this often, by the page's clock. */
const POLL_EVERY = 250;

export interface Exchange {
  /** `unseen`: only announced. `held`: a poll until its time, or behind the page's other requests. `queued`: waiting for its turn, or for an archive. */
  stage: "unseen" | "held" | "queued" | "sent" | "answered";
  since: number;
  url: string;
  /**
   * For one that the page is whole without, if its server is slow. Most hold up the parser or the `load` event, so they
   * must be made to fail, at once or after a while, for the page to go on.
   */
  ifSlow?: "ignore" | "drop" | "dropLater";
  /** Makes it fail. */
  cancel?(): void;
}

export const isStalled = ({ stage, since }: Exchange): boolean =>
  stage === "sent" && performance.now() - since >= STALLED_AFTER;

interface TrafficState {
  /** Whether the page's clock must stand still. */
  isBusy: boolean;
  /** Whether the wait is for a turn, which is not the page's fault. */
  isQueued: boolean;
  /** The addresses that their servers are slow to answer. */
  stalled: string[];
}

export class Traffic {
  /** Goes up with each change. */
  version = 0;
  changedAt: number = performance.now();
  /** How many scripts and data have brought the page something that it didn't have. */
  news = 0;
  readonly #exchanges = new Map<string, Exchange>();
  readonly #polls = new Set<{ due: number; release(): void }>();
  readonly #lastPoll = new Map<string, { madeAt: number; due: number }>();
  readonly #lastSent = new Map<string, { clock: number; time: number }>();
  #clock = 0;
  readonly #change = condition();

  /** The page announces a request in step with its scripts, and well before the request arrives. */
  constructor(tab: Tab) {
    const announce = (id: string, url: string): void => {
      const known = this.#exchanges.get(id);
      if (/^https?:/.test(url) && (!known || known.stage === "answered")) this.enter(id, url, "unseen");
    };
    tab.listen("Network.requestWillBeSent", ({ requestId, request, type, frameId }) => {
      if (type === "Document") this.#exchanges.delete(`frame ${frameId}`);
      announce(requestId, request.url);
    });
    tab.listen("Page.frameRequestedNavigation", ({ frameId, url, disposition }) => {
      if (disposition === "currentTab") announce(`frame ${frameId}`, url);
    });
    tab.listen("Page.frameDetached", ({ frameId }) => this.#end(`frame ${frameId}`));
    tab.listen("Network.loadingFinished", ({ requestId }) => this.#end(requestId));
    tab.listen("Network.loadingFailed", ({ requestId }) => this.#end(requestId));
    tab.listen("Page.frameNavigated", ({ frame }) => {
      if (frame.id !== tab.top) return;
      for (const id of this.#exchanges.keys()) if (id !== frame.loaderId) this.#end(id);
      this.#polls.clear();
    });
  }

  /** Waits until something changes, or for so many milliseconds. */
  async nextChange(ms: number): Promise<void> {
    const timer = setTimeout(this.#change.notify, ms);
    await this.#change.wait();
    clearTimeout(timer);
  }

  enter(id: string, url: string, stage: Exchange["stage"]): Exchange {
    const exchange = { stage, url, since: performance.now() };
    this.#exchanges.set(id, exchange);
    this.#changed();
    return exchange;
  }

  move(exchange: Exchange, stage: Exchange["stage"]): void {
    Object.assign(exchange, { stage, since: performance.now() });
    this.#changed();
  }

  #end(id: string): void {
    const exchange = this.#exchanges.get(id);
    if (!exchange) return;
    this.#exchanges.delete(id);
    exchange.cancel?.();
    this.#changed();
  }

  /** Holds a repeated request like a timer, so that a page which asks without a pause comes to an end too. */
  async pace(exchange: Exchange, key: string): Promise<void> {
    const last = this.#lastPoll.get(key);
    // Those that are made at one moment come from many parts of the page, and go out together.
    const due = last?.madeAt === this.#clock ? last.due : Math.max(this.#clock, last?.due ?? 0) + POLL_EVERY;
    this.#lastPoll.set(key, { madeAt: this.#clock, due });
    this.move(exchange, "held");
    await new Promise<void>((resolve) => {
      const release = (): void => {
        this.move(exchange, "queued");
        resolve();
      };
      this.#polls.add({ due, release });
    });
  }

  /** A live server's clock doesn't skip. A page that asks again, as for a result that wasn't ready, must really have waited. */
  async keepInterval(exchange: Exchange, key: string, signal: AbortSignal): Promise<void> {
    const [last, now] = [this.#lastSent.get(key), performance.now()];
    const time = last ? Math.max(now, last.time + this.#clock - last.clock) : now;
    this.#lastSent.set(key, { clock: this.#clock, time });
    if (time === now) return;
    this.move(exchange, "queued");
    await sleep(time - now, signal);
  }

  /** Milliseconds on the page's clock until the next held request. */
  untilNextPoll(): number {
    return [...this.#polls].reduce((least, { due }) => Math.min(least, due - this.#clock), Infinity);
  }

  advance(ms: number): void {
    this.#clock += ms;
    for (const poll of this.#polls) if (poll.due <= this.#clock && this.#polls.delete(poll)) poll.release();
  }

  /** Makes the slow requests fail that the page is whole without. */
  dropSlow(isLate: boolean): void {
    for (const exchange of this.#exchanges.values()) {
      const mayDrop = exchange.ifSlow === "drop" || (isLate && exchange.ifSlow === "dropLater");
      if (mayDrop && isStalled(exchange)) exchange.cancel?.();
    }
  }

  state(): TrafficState {
    const state: TrafficState = { isBusy: false, isQueued: false, stalled: [] };
    for (const [id, exchange] of this.#exchanges) {
      const { stage, since, url, ifSlow } = exchange;
      const age = performance.now() - since;
      if (stage === "held") continue;
      if ((stage === "unseen" || stage === "answered") && age > FORGET_AFTER[stage]) this.#exchanges.delete(id);
      else if (!isStalled(exchange)) state.isBusy = true;
      else if (ifSlow !== "ignore") state.stalled.push(url);
      state.isQueued ||= stage === "queued";
    }
    return state;
  }

  #changed(): void {
    this.version++;
    this.changedAt = performance.now();
    this.#change.notify();
  }
}
