// When a page is done. Its clock stands still while it waits for a server, and skips to its next timer when nothing else
// is left to do. So a page that draws after three seconds is read at once, and a slow archive changes nothing.

import { isPlaceholder } from "../../formats/html/shell.js";
import { abortable } from "../../net/waiting.js";
import { type FrameState, SLACK } from "./protocol.js";
import type { Tab } from "./tab.js";
import type { Traffic } from "./traffic.js";

/** Timers run for so long on the page's clock, from the last new script or data. Those after it tend to bring overlays and the next slide. */
export const HORIZON = 10_000;
/** Real milliseconds in all for work of which nobody can tell whether it will end, such as a worker's. */
const PATIENCE = 5000;
/** The part of a page's time in which it waits for what it is whole without, such as a style sheet. */
const OPTIONAL_SHARE = 1 / 3;
/** How long a page with a worker must be silent. */
const WORKER_SILENCE = 300;
/** A page that changes with every frame that is shown is read after so many. */
const MOST_FRAMES = 10;
/** How often all is looked at again when nothing happens. */
const TICK = 20;

/** The time that a page may take. It doesn't run while a request waits for its turn. */
export class Allowance {
  #used = 0;
  #lookedAt = performance.now();
  #isPaused = false;

  constructor(readonly ms: number) {}

  /** Milliseconds left, which may be below 0. */
  left(isPaused: boolean = this.#isPaused): number {
    const now = performance.now();
    if (!this.#isPaused) this.#used += now - this.#lookedAt;
    [this.#lookedAt, this.#isPaused] = [now, isPaused];
    return this.ms - this.#used;
  }

  renew(): void {
    [this.#used, this.#lookedAt] = [0, performance.now()];
  }
}

/** What the page was still doing when its time ran out. */
export type Unsettled = { stalled: string[] };

export class Settling {
  constructor(
    private readonly tab: Tab,
    private readonly traffic: Traffic,
    private readonly allowance: Allowance,
    private readonly signal: AbortSignal,
  ) {}

  /** Waits until the page is at rest, or with `isReady` until that says so. Undefined unless the time ran out first. */
  async settle(isReady?: () => Promise<boolean>): Promise<Unsettled | undefined> {
    const { tab, traffic, allowance } = this;
    const furthest = Math.max(allowance.ms, HORIZON);
    const first = isReady ? furthest : HORIZON;
    let [horizon, news] = [first, traffic.news];
    let [skipped, patience, frames] = [0, PATIENCE, 0];
    let [paints, hasPainted] = [false, false];
    let [lastChanges, tested] = ["", ""];
    let visit = tab.visits;
    let workersAnswered = performance.now();
    for (;;) {
      this.signal.throwIfAborted();
      traffic.dropSlow(allowance.left() < allowance.ms * (1 - OPTIONAL_SHARE));
      const { isBusy, stalled: slow } = traffic.state();
      const beacons = slow.length > 0 ? await abortable(tab.gather("beacons"), this.signal) : [];
      const stalled = slow.filter((url) => !beacons.includes(url));
      if (allowance.left() <= 0) return { stalled };
      if (isBusy) {
        await this.#pause();
        continue;
      }
      const [version, lookedAt] = [traffic.version, performance.now()];
      const state = await this.#look(paints);
      const hasShown = paints;
      paints = false;
      if (visit !== tab.visits) [visit, skipped, horizon, frames, hasPainted] = [tab.visits, 0, first, 0, false];
      if (traffic.version !== version || state?.isRunning) continue;
      if (!state || (state.isLoading && slow.length === 0 && patience > 0)) {
        await this.#pause();
        if (state) patience -= performance.now() - lookedAt;
        continue;
      }
      const changes = `${visit} ${state.changes}`;
      if (isReady && `${changes} ${version}` !== tested && (await isReady())) return undefined;
      tested = `${changes} ${version}`;
      if ((state.isWaiting || state.workers === "asked") && patience > 0) {
        await this.#pause();
        workersAnswered = performance.now();
        patience -= workersAnswered - lookedAt;
        continue;
      }
      if (stalled.length > 0) {
        // The page may give up on the server, or have no need of it, so its clock runs as a real one does.
        this.#advance(await this.#pause(5 * TICK));
        continue;
      }
      if (news !== traffic.news) {
        if (skipped > furthest) return { stalled };
        [horizon, news] = [Math.max(horizon, skipped + HORIZON), traffic.news];
      }
      const next = Math.min(state.nextTimer ?? Infinity, traffic.untilNextPoll());
      if (next < Infinity && !hasPainted) {
        [paints, hasPainted] = [true, true];
        continue;
      }
      if (skipped + next > horizon && next < allowance.ms && (await this.#isBlank())) {
        horizon = Math.max(horizon, allowance.ms);
      }
      if (skipped + next <= horizon) {
        skipped += next + SLACK;
        this.#advance(next + SLACK);
        continue;
      }
      const silence = performance.now() - Math.max(workersAnswered, traffic.changedAt);
      if (state.workers !== "none" && silence < WORKER_SILENCE) {
        await this.#pause();
        continue;
      }
      // What watches an element come into view is told only when a frame is shown.
      const isSteady = (hasShown && changes === lastChanges) || ++frames > MOST_FRAMES;
      if (isSteady && !isReady) return undefined;
      if (isSteady) await this.#pause(5 * TICK);
      [lastChanges, paints] = [changes, true];
    }
  }

  async #isBlank(): Promise<boolean> {
    const text = await abortable(this.tab.ask(this.tab.top, "opening"), this.signal);
    return text !== undefined && isPlaceholder(text);
  }

  #advance(ms: number): void {
    for (const frame of this.tab.frames.keys()) this.tab.ask(frame, "advance", ms);
    this.traffic.advance(ms);
  }

  /** All frames as one. They share a thread, so that all are at rest when the page is. Undefined between two documents. */
  async #look(paints: boolean): Promise<FrameState | undefined> {
    const { tab, signal } = this;
    const own = await abortable(tab.ask(tab.top, "stateAtRest", paints), signal);
    const others = [...tab.frames.keys()].filter((frame) => frame !== tab.top).map((frame) => tab.ask(frame, "state"));
    const states = (await abortable(Promise.all(others), signal)).flatMap((state) => state ?? []);
    if (!own) return undefined;
    return states.reduce(
      (all, one) => ({
        isLoading: all.isLoading || one.isLoading,
        isRunning: all.isRunning || one.isRunning,
        isWaiting: all.isWaiting || one.isWaiting,
        workers: all.workers === "asked" || one.workers === "none" ? all.workers : one.workers,
        nextTimer: Math.min(all.nextTimer ?? Infinity, one.nextTimer ?? Infinity),
        changes: all.changes + one.changes,
      }),
      own,
    );
  }

  /** Waits until the traffic changes, or for a moment. Gives the milliseconds that it took. */
  async #pause(ms = TICK): Promise<number> {
    const start = performance.now();
    await this.traffic.nextChange(ms);
    return performance.now() - start;
  }
}
