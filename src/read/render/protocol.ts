// What this process and its script inside each frame (page/main.ts) say to each other.

/** The key, for `Symbol.for`, under which a frame holds its `FrameAgent`. */
export const AGENT = "backtrawl";
/** Ends the address of a worker's script, so that the answer gets the page's clock. A module imports it from there. */
export const WORKER_MARK = "#backtrawl-worker";
export const SHARED_WORKER_MARK = "#backtrawl-shared-worker";
export const CLOCK_MODULE = "/.backtrawl-clock.js";
/** The milliseconds that a page may run ahead by itself, so that short timers don't wait for slow answers. */
export const SLACK = 50;

export interface AgentSetup {
  /** What the clock shows at first, in milliseconds. */
  now: number;
  /** Makes `Math.random` give the same numbers whenever this capture is drawn. */
  seed: number;
  isLive: boolean;
  /** Whether the page is kept from sending its reader on. */
  stays: boolean;
  /** The `Refresh` header of the page at this address. */
  refresh?: { url: string; header: string };
}

export interface FrameState {
  /** Whether it is being parsed. */
  isLoading: boolean;
  /** Whether it has work to do right now. */
  isRunning: boolean;
  /** Whether it waits for the browser, as for a database or a decoder. */
  isWaiting: boolean;
  /** Whether it has a worker, and whether one has yet to answer. */
  workers: "none" | "idle" | "asked";
  /** Milliseconds until its next timer. */
  nextTimer: number | null;
  /** How often its document has changed. */
  changes: number;
}

export interface FrameAgent {
  /** Moves the clock on, so that the timers of that span run. */
  advance(ms: number): void;
  state(): FrameState;
  /** The state once nothing is left to run. With `paints`, that is after the browser has laid the page out and shown it. */
  stateAtRest(paints: boolean): Promise<FrameState>;
  /** The start of the text that it shows. Undefined if frames may show more. */
  opening(): string | undefined;
  /** The addresses that it asked for with no use for the answer. */
  beacons(): string[];
  /** The addresses of its scripts that didn't load. */
  failedScripts(): string[];
  /** Scrolls to the end, and gives a measure of how much there was. */
  scroll(): string;
  /** Whether the page has dropped text that was scrolled past. */
  hasDropped(): boolean;
  /** The document as HTML, or for a frame what its body holds. Null if that is longer than `limit`. */
  markup(limit: number): string | null;
  /** Goes to a blank page. */
  leave(): void;
  /** Tells `markup` what the frame in this element shows. */
  fill(owner: object, html: string): void;
}
