// The page's time. It stands still while the page waits for a server, and skips ahead while it waits for a timer.

import { SLACK } from "../protocol.js";

/** Each look at the clock takes this long, so that a loop that waits for it ends. */
const GLANCE = 0.01;
/** Animations get so many frames at full rate, and then fewer, since many never end. */
const FRAMES = { smooth: 60, fast: 16, slow: 100 };

interface Timer {
  due: number;
  every?: number;
  run(): void;
}

interface Scheduler {
  postTask(task: () => unknown, options?: { priority?: string; delay?: number }): Promise<unknown>;
}

const { scheduler } = globalThis as unknown as { scheduler: Scheduler };
/** The browser's own, which no clock holds back. */
export const postTask: Scheduler["postTask"] = scheduler.postTask.bind(scheduler);

export class Timers {
  readonly #waiting = new Map<number, Timer>();
  #lastId = 0;
  #elapsed = 0;
  #glances = 0;
  /** The timers that are due by then may run. */
  #limit = SLACK;
  #isPosted = false;

  /** Milliseconds since the page began. */
  read(): number {
    return this.#elapsed + this.#glances++ * GLANCE;
  }

  set(run: () => void, ms: unknown, repeats = false): number {
    const delay = Math.max(Number(ms) | 0, repeats ? 4 : 1);
    this.#waiting.set(++this.#lastId, { due: this.#elapsed + delay, every: repeats ? delay : undefined, run });
    if (this.#elapsed + delay <= this.#limit) this.#post();
    return this.#lastId;
  }

  clear(id: unknown): void {
    this.#waiting.delete(Number(id));
  }

  advance(ms: number): void {
    this.#limit += ms;
    this.#post();
  }

  /** How far the clock must move for the next timer to run. It is 0 if one may run now. */
  untilNext(): number | null {
    const [, timer] = this.#first() ?? [];
    return timer ? Math.max(timer.due - this.#limit, 0) : null;
  }

  #first(): [number, Timer] | undefined {
    let first: [number, Timer] | undefined;
    for (const entry of this.#waiting) if (!first || entry[1].due < first[1].due) first = entry;
    return first;
  }

  #post(): void {
    if (this.#isPosted) return;
    this.#isPosted = true;
    postTask(() => this.#runFirst());
  }

  #runFirst(): void {
    this.#isPosted = false;
    const [id = 0, timer] = this.#first() ?? [];
    if (!timer || timer.due > this.#limit) {
      this.#elapsed = Math.max(this.#elapsed, this.#limit - SLACK);
      return;
    }
    this.#elapsed = Math.max(this.#elapsed, timer.due);
    if (timer.every) timer.due = this.#elapsed + timer.every;
    else this.#waiting.delete(id);
    try {
      timer.run();
    } catch (error) {
      reportError(error);
    }
    this.#post();
  }
}

/** Puts these timers in place of all the ways in which a page can wait. */
export function replaceTimers(timers: Timers): void {
  // biome-ignore lint/security/noGlobalEval: a timer may be given its code as text
  const evaluate = globalThis.eval;
  const setter =
    (repeats: boolean) =>
    (task: unknown, ms?: number, ...given: unknown[]): number =>
      timers.set(() => (typeof task === "function" ? task.apply(window, given) : evaluate(String(task))), ms, repeats);
  const clear = (id: unknown): void => timers.clear(id);
  let frame = { count: 0, isAsked: false };
  function requestAnimationFrame(draw: FrameRequestCallback): number {
    if (!frame.isAsked) frame = { count: frame.count + 1, isAsked: true };
    const run = (): void => {
      frame.isAsked = false;
      draw(timers.read());
    };
    return timers.set(run, frame.count < FRAMES.smooth ? FRAMES.fast : FRAMES.slow);
  }
  const requestIdleCallback = (work: IdleRequestCallback): number =>
    timers.set(() => {
      const end = timers.read() + SLACK;
      work({ didTimeout: false, timeRemaining: () => Math.max(end - timers.read(), 0) });
    }, FRAMES.fast);
  Object.assign(window, {
    setTimeout: setter(false),
    setInterval: setter(true),
    clearTimeout: clear,
    clearInterval: clear,
    requestAnimationFrame,
    webkitRequestAnimationFrame: requestAnimationFrame,
    cancelAnimationFrame: clear,
    webkitCancelAnimationFrame: clear,
    requestIdleCallback,
    cancelIdleCallback: clear,
  });
  scheduler.postTask = async (task, { delay, ...options } = {}) => {
    if (delay) await new Promise<void>((resolve) => timers.set(resolve, delay));
    return postTask(task, options);
  };
  AbortSignal.timeout = (ms) => {
    const controller = new AbortController();
    timers.set(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), ms);
    return controller.signal;
  };
  // It would count the wait for a turn at the server.
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {} });
}

type Call = (...given: unknown[]) => unknown;
type Instant = Record<"toZonedDateTimeISO", (zone: unknown) => Record<string, Call>>;
interface Temporal {
  Now: Record<string, Call>;
  Instant: { fromEpochMilliseconds(ms: number): Instant };
}

function replaceTemporal({ Now, Instant }: Temporal, now: () => number): void {
  const instant = (): Instant => Instant.fromEpochMilliseconds(now());
  const zoned = (zone: unknown = "UTC"): Record<string, Call> => instant().toZonedDateTimeISO(zone);
  Object.assign(Now, { instant, zonedDateTimeISO: zoned });
  for (const kind of ["Date", "Time", "DateTime"]) Now[`plain${kind}ISO`] = (zone) => zoned(zone)[`toPlain${kind}`]?.();
}

/** Makes all that tells the time show `start` and what has elapsed since. */
export function replaceClock(start: number, elapsed: () => number): void {
  const now = (): number => start + Math.floor(elapsed());
  const RealDate = Date;
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (_, given, kind) => Reflect.construct(RealDate, given.length > 0 ? given : [now()], kind),
    apply: () => new RealDate(now()).toString(),
  });
  RealDate.prototype.constructor = Date;
  Object.defineProperties(Performance.prototype, { now: { value: elapsed }, timeOrigin: { get: () => start } });

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const boundFormat = Object.getOwnPropertyDescriptor(formats, "format")?.get as () => Call;
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      const format = boundFormat.call(this);
      return (date = now()) => format(date);
    },
  });
  const { Temporal } = globalThis as { Temporal?: Temporal };
  if (Temporal) replaceTemporal(Temporal, now);
}

/** `ms` is how far the page's clock is behind. Call it before `replaceClock`. */
export function shiftDocumentDates(ms: number): void {
  const realNow = Date.now;
  const modified = Object.getOwnPropertyDescriptor(Document.prototype, "lastModified")?.get as () => string;
  // Where the server names no date, the browser gives today's.
  Object.defineProperty(Document.prototype, "lastModified", {
    get() {
      const text = modified.call(this);
      if (Math.abs(Date.parse(text) - realNow()) > 2000) return text;
      return new Date().toISOString().replace(/^(\d+)-(\d+)-(\d+)T(.{8}).*/, "$2/$3/$1 $4");
    },
  });
  // The browser judges a cookie by today's date, and would drop one that a page of the past sets for a year.
  const set = Object.getOwnPropertyDescriptor(Document.prototype, "cookie")?.set as Call;
  const shifted = (whole: string, date: string): string =>
    Number.isNaN(Date.parse(date)) ? whole : `; expires=${new Date(Date.parse(date) + ms).toUTCString()}`;
  Object.defineProperty(Document.prototype, "cookie", {
    set(line: unknown) {
      set.call(this, String(line).replace(/;\s*expires\s*=([^;]*)/i, shifted));
    },
  });
}
