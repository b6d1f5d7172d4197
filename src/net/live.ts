import { UsageError } from "../model/errors.js";
import type { Store } from "../model/store.js";
import { addressGuard } from "./address-guard.js";
import { briefRetry } from "./brief-retry.js";
import { credentials } from "./credentials.js";
import { checkOptions, compose, type Fetcher, type Policy } from "./fetcher.js";
import { keeping } from "./keeping.js";
import { type PolitenessOptions, politeness } from "./politeness.js";
import { sharedLimiter } from "./rate-limiter.js";
import { readAhead } from "./read-ahead.js";
import { redirects } from "./redirects.js";
import { pauseWhenAsked } from "./retry-after.js";
import { send } from "./send.js";
import { sizeCap } from "./size-cap.js";
import { timeout } from "./timeout.js";

export interface LiveOptions extends PolitenessOptions {
  /** The most that a body may hold, as sent or inflated. Default: no limit. */
  maxBytes?: number;
  /** Default: true. */
  followRedirects?: boolean;
  /** Where each answer is kept, redirects too. */
  store?: Store;
  /** Milliseconds before each retry. Default: 500, then 1,000. */
  waits?: readonly number[];
  /** The longest `Retry-After` after which a request is repeated, in milliseconds. Default: a minute. */
  longestWait?: number;
  /** Whether a redirect that isn't followed is returned without waiting for its body. Default: false. */
  bareRedirects?: boolean;
  /** Decides on each request, after the address guard. Default: robots.txt is not read. */
  robots?: Policy;
}

/** Reads the live web. A status of 400 or more is returned, not thrown. */
export function liveFetcher(options: LiveOptions = {}): Fetcher {
  const { connections = 1, delay = 0, maxBytes = Infinity, followRedirects = true, store } = options;
  const { limiter = sharedLimiter(), waits = [500, 1000] } = options;
  checkOptions(options);
  if (!(connections >= 1) || connections % 1 > 0) throw new UsageError("--connections must be a whole number above 0.");
  if (!(delay >= 0 && delay < Infinity)) throw new UsageError("--delay must be a number of seconds, 0 or more.");
  const policies = [
    credentials,
    followRedirects && redirects,
    addressGuard,
    options.robots,
    store && keeping(store),
    sizeCap(maxBytes),
    briefRetry(waits, options.longestWait),
    readAhead(maxBytes, followRedirects || Boolean(options.bareRedirects)),
    politeness(limiter, options),
    pauseWhenAsked(limiter, waits[0] ?? 0),
    timeout(options.timeout ?? 30),
  ];
  return compose(
    policies.filter((policy) => typeof policy === "function"),
    send(options.userAgent),
  );
}
