import { isPublicHost } from "../net/addresses.js";
import type { RateLimiter } from "../net/rate-limiter.js";
import { abortable, sleep } from "../net/waiting.js";
import type { Shard } from "./settings.js";

/** Requests a minute that a run in one process makes to a public site. */
const SITE_RATE = 240;

/** The limiter of a process that does only a share of a run, so that all together ask no more than one would. */
export function limiterOfShare(limiter: RateLimiter, shard: Shard | undefined): RateLimiter {
  const firstTurns = new Map<string, number>();
  return {
    pause: limiter.pause,
    async turn(key, given, signal, onPause) {
      const [host, lane] = key.split(" ");
      const isSite = lane === "live" && (await abortable(isPublicHost(new URL(`http://${host}`).hostname), signal));
      const perMinute = isSite ? Math.min(given, SITE_RATE) : given;
      if (shard && perMinute < Infinity) {
        const { number, count } = shard;
        if (!isSite) {
          // The shards of an array start together, and their first requests must not.
          const first = firstTurns.get(key) ?? performance.now() + ((number - 1) * 60_000) / perMinute;
          firstTurns.set(key, first);
          if (first > performance.now()) await sleep(first - performance.now(), signal);
        }
        // A lane of its own, or shards on one machine would divide a single share among them.
        await limiter.turn(`${key} ${number}/${count}`, perMinute / count, signal, onPause);
      }
      await limiter.turn(key, perMinute, signal, onPause);
    },
  };
}
