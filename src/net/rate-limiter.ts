import { UsageError } from "../model/errors.js";
import { cacheFolder } from "../model/settings.js";
import { type RateState, type RateStore, rateStoreIn } from "./rate-store.js";
import { abortable, keyedSemaphore, sleep } from "./waiting.js";

/** Keeps requests to a host inside its limits. A key is a host, or a host, a space and the name of a bucket. */
export interface RateLimiter {
  /**
   * Resolves when one request may go: evenly spaced within its bucket, and never while its host is paused.
   * `perMinute` may be `Infinity`. `onPause` is told the milliseconds left of a pause that holds it up.
   */
  turn(key: string, perMinute: number, signal?: AbortSignal, onPause?: (ms: number) => void): Promise<void>;
  /** Holds back every bucket of the key's host, requests that are already waiting too. */
  pause(key: string, ms: number): Promise<void>;
}

/** The limiter of this machine. */
interface LocalLimiter extends RateLimiter {
  /** The milliseconds left of the host's pause, as far as this process has seen one. Otherwise 0 or less. */
  pauseLeft(host: string): number;
}

/** Turns lie a little further apart than the rate allows, so requests that bunch on the way still stay inside it. */
const MARGIN = 1.025;
/** Without a limit, other processes' pauses are looked up at most this often (ms). */
const PAUSES_FRESH = 50;

/** The bucket whose turns are for opening a connection. Its first turns come at once, so a run starts at full speed. */
export const CONNECTIONS_BUCKET = "connections";
const CONNECTIONS_AT_ONCE = 6;

const hostOfKey = (key: string): string => key.split(" ", 1)[0] ?? key;
/** Processes of other releases read the same store, so these spellings stay. */
const turnKey = (key: string): string => `lane ${key}`;
const pauseKey = (host: string): string => `pause ${host}`;

/**
 * Takes the bucket's turn if it is due, or else gives the milliseconds until it is. Nothing is reserved ahead,
 * so a killed process leaves nothing behind.
 */
function claim(
  { closures, now, write }: RateState,
  key: string,
  gap: number,
  waited: number,
): { wait: number; late: number } {
  const last = closures.get(turnKey(key));
  // An earlier run at a very low rate must not hold up this one.
  const due = last ? last.start + Math.min(last.ms, gap) : -Infinity;
  if (due > now) return { wait: due - now, late: 0 };
  // Timers fire late. Counting from when the turn was due keeps that from adding up.
  const late = Math.min(now - due, waited, Math.max(Math.min(gap / 2, 200), 20));
  write({ key: turnKey(key), start: now - late, ms: gap });
  return { wait: 0, late };
}

/** As `claim`, for connections. Each turn adds a gap to what is owed, and a few gaps may be owed at a time. */
function claimConnection({ closures, now, write }: RateState, key: string, gap: number): number {
  const last = closures.get(turnKey(key));
  const owed = last ? Math.max(last.start + Math.min(last.ms, CONNECTIONS_AT_ONCE * gap) - now, 0) : 0;
  const wait = owed - (CONNECTIONS_AT_ONCE - 1) * gap;
  if (wait > 0) return wait;
  write({ key: turnKey(key), start: now, ms: owed + gap });
  return 0;
}

function limiterOn(store: RateStore): LocalLimiter {
  const enter = keyedSemaphore();
  /** Until when hosts are paused and buckets closed to this process, by a clock that never jumps. */
  const pausedUntil = new Map<string, number>();
  const ownTurn = new Map<string, number>();
  let told = { host: "", until: 0 };
  let lookedAt = -Infinity;
  let looking: Promise<void> | undefined;

  const pauseLeft = (host: string): number => (pausedUntil.get(host) ?? 0) - performance.now();

  function notePause(host: string, ms: number): void {
    if (ms > Math.max(pauseLeft(host), 0)) pausedUntil.set(host, performance.now() + ms);
  }

  function notePauses({ closures, now }: RateState): void {
    for (const host of pausedUntil.keys()) if (pauseLeft(host) <= 0) pausedUntil.delete(host);
    for (const { key, start, ms } of closures.values()) {
      if (key.startsWith(pauseKey(""))) notePause(key.slice(pauseKey("").length), start + ms - now);
    }
  }

  /** With no limit to share, a cache folder that can't be written stops nothing: pauses then hold in this process. */
  function ifWritable(work: (state: RateState) => void): Promise<void> {
    return store.update(work).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
    });
  }

  function lookForPauses(): Promise<void> | undefined {
    if (looking || performance.now() - lookedAt < PAUSES_FRESH) return looking;
    lookedAt = performance.now();
    if (!store.exists()) return undefined;
    looking = ifWritable(notePauses).finally(() => {
      looking = undefined;
    });
    return looking;
  }

  async function sitOutPause(host: string, signal?: AbortSignal, onPause?: (ms: number) => void): Promise<void> {
    for (;;) {
      await lookForPauses();
      signal?.throwIfAborted();
      const left = pauseLeft(host);
      if (left <= 0) return;
      // The user is told once, however many requests wait.
      const until = performance.now() + left;
      if (onPause && (told.host !== host || until > told.until + 1000)) {
        told = { host, until };
        onPause(left);
      }
      await sleep(left, signal);
    }
  }

  /** Takes the turn and gives 0, or gives how long to wait before asking again. */
  function tryTurn(state: RateState, key: string, gap: number, asked: number): number {
    notePauses(state);
    const now = performance.now();
    const host = hostOfKey(key);
    if (pauseLeft(host) > 0) return 1;
    if (key.split(" ")[1] === CONNECTIONS_BUCKET) return claimConnection(state, key, gap);
    // Beside a faster process, this one still keeps to its own rate.
    const own = ownTurn.get(key) ?? -Infinity;
    if (own + gap > now) return own + gap - now;
    const { wait, late } = claim(state, key, gap, now - Math.max(asked, own + gap));
    if (wait === 0) ownTurn.set(key, now - late);
    return wait;
  }

  return {
    pauseLeft,

    async turn(key, perMinute, signal, onPause) {
      if (perMinute === Infinity) return sitOutPause(hostOfKey(key), signal, onPause);
      const gap = (60_000 / perMinute) * MARGIN;
      const asked = performance.now();
      const leave = await enter(key, 1, signal);
      try {
        for (;;) {
          await sitOutPause(hostOfKey(key), signal, onPause);
          const wait = await abortable(
            store.update((state) => tryTurn(state, key, gap, asked)),
            signal,
          );
          if (wait === 0) return;
          // Chance decides among processes that wait for the same turn, so that none starves.
          await sleep(wait + Math.random() * 8, signal);
        }
      } finally {
        leave();
      }
    },

    async pause(key, ms) {
      const host = hostOfKey(key);
      notePause(host, ms);
      await ifWritable(({ closures, now, write }) => {
        const other = closures.get(pauseKey(host));
        if (!other || other.start + other.ms < now + ms) write({ key: pauseKey(host), start: now, ms });
      });
    },
  };
}

let shared: { folder: string; limiter: LocalLimiter } | undefined;

/** The limiter that all of this user's processes share, through the cache folder. */
export function sharedLimiter(): LocalLimiter {
  const folder = cacheFolder();
  if (shared?.folder !== folder) shared = { folder, limiter: limiterOn(rateStoreIn(folder)) };
  return shared.limiter;
}
