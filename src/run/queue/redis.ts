import { Redis } from "ioredis";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import { VERSION } from "../../model/settings.js";

/** Each version has a queue of its own, so no worker ever takes a job from another. */
export const QUEUE = { name: VERSION, prefix: "backtrawl" };

const FIRST_CONTACT = 10_000;

const IN_USE = ["wait", "active", "delayed", "paused"];
const BOOKKEEPING = ["events", "id", "meta", "marker", "stalled"];
const DELETE_IF_IDLE = `
  if redis.call('EXISTS', unpack(KEYS, 1, ${IN_USE.length})) == 0 then redis.call('DEL', unpack(KEYS)) end`;

function urlOf(address: string): URL {
  const url = URL.parse(address);
  if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname + url.search + url.hash)) {
    return url;
  }
  // The text isn't repeated, since a password in it can't be told from the rest.
  throw new UsageError(
    "--queue must read redis://HOST[:PORT][/DATABASE], or rediss://… for TLS. " +
      "Put a password in BACKTRAWL_QUEUE_PASSWORD, or percent-encode it in the address.",
  );
}

/** The address as it may be shown. */
export const shown = (address: string): string => urlOf(address).host;

/** A connection that outlasts any break once it has been made. Commands wait meanwhile. */
export async function connect(address: string, onNotice?: (text: string) => void): Promise<Redis> {
  const url = urlOf(address);
  const password = url.password ? {} : { password: process.env.BACKTRAWL_QUEUE_PASSWORD };
  const redis = new Redis(url.href, {
    ...password,
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: (times) => Math.min(times * 100, 2000),
  });
  let problem: unknown;
  redis.on("error", (error) => {
    problem ??= error;
  });
  const greeting = redis.connect().then(() => redis.ping());
  const answered = await inTime(greeting, FIRST_CONTACT);
  if (!answered || problem) {
    redis.disconnect();
    const reason = problem ? messageOf(problem) : "no answer";
    const remedy = /AUTH|WRONGPASS/.test(reason)
      ? "Give its password in BACKTRAWL_QUEUE_PASSWORD."
      : "Check that it runs, and that this machine can reach it.";
    throw new BacktrawlError(`Redis at ${url.host} can't be used (${reason}). ${remedy}`);
  }
  let lost = false;
  redis.on("reconnecting", () => {
    if (!lost) onNotice?.(`Lost Redis at ${url.host}. Waiting for it to come back.`);
    lost = true;
  });
  redis.on("ready", () => {
    if (lost) onNotice?.(`Redis at ${url.host} is back.`);
    lost = false;
  });
  return redis;
}

/** Removes the queue's keys, unless a run has jobs in it. BullMQ makes them again as it needs them. */
export async function deleteIdleQueue(redis: Redis): Promise<void> {
  const keys = [...IN_USE, ...BOOKKEEPING].map((name) => `${QUEUE.prefix}:${QUEUE.name}:${name}`);
  await redis.eval(DELETE_IF_IDLE, keys.length, ...keys);
}

/** Whether the work succeeded within `ms`. For what must not wait for a Redis that is away. */
export function inTime(work: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    work
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(timer));
  });
}
