import type { Redis } from "ioredis";
import { type RateLimiter, sharedLimiter } from "../../net/rate-limiter.js";
import { abortable, keyedSemaphore, sleep } from "../../net/waiting.js";
import { QUEUE } from "./redis.js";

/** Turns lie a little further apart than the rate allows, so requests that bunch on the way still stay inside it. */
const MARGIN = 1.025;

/** Books the bucket's next turn, by Redis's clock alone, and gives the milliseconds until it is due. */
const BOOK = `
  local time = redis.call('TIME')
  local now, gap = time[1] * 1000 + time[2] / 1000, tonumber(ARGV[1])
  local turn = math.max(now, (tonumber(redis.call('GET', KEYS[1])) or 0) + gap)
  redis.call('SET', KEYS[1], string.format('%.3f', turn), 'PX', math.ceil(turn - now + gap))
  return math.ceil(turn - now)`;

const PAUSE = `
  if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], '', 'PX', ARGV[1]) end`;

const pauseKey = (key: string): string => `${QUEUE.prefix}:pause:${key.split(" ", 1)[0]}`;

/** One limit for all that use this Redis, on top of the one that a user's processes share. Its keys expire. */
export function redisLimiter(redis: Redis): RateLimiter {
  const enter = keyedSemaphore();
  const local = sharedLimiter();
  let toldUntil = 0;

  /** Whether there was a pause. */
  async function sitOutPause(key: string, signal?: AbortSignal, onPause?: (ms: number) => void): Promise<boolean> {
    for (let paused = false; ; paused = true) {
      const left = await abortable(redis.pttl(pauseKey(key)), signal);
      if (left <= 0) return paused;
      // The user is told once, however many requests wait.
      if (performance.now() + left > toldUntil + 1000) onPause?.(left);
      toldUntil = performance.now() + left;
      await sleep(left, signal);
    }
  }

  return {
    async turn(key, perMinute, signal, onPause) {
      await sitOutPause(key, signal, onPause);
      if (perMinute === Infinity) return local.turn(key, perMinute, signal, onPause);
      // A process books one turn at a time, so all get theirs in rotation, and a killed one wastes a single turn.
      const leave = await enter(key, 1, signal);
      try {
        do {
          await local.turn(key, perMinute, signal, onPause);
          // Workers of other releases count under the same key.
          const booking = redis.eval(BOOK, 1, `${QUEUE.prefix}:lane:${key}`, (60_000 / perMinute) * MARGIN);
          await sleep(Number(await abortable(booking, signal)), signal);
        } while (await sitOutPause(key, signal, onPause));
      } finally {
        leave();
      }
    },
    async pause(key, ms) {
      // Not waited for: it is sent before any later turn is asked for, and Redis may be away.
      if (ms >= 1) redis.eval(PAUSE, 1, pauseKey(key), Math.ceil(ms)).catch(() => {});
      await local.pause(key, ms);
    },
  };
}
