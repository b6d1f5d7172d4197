import type { Store } from "../../model/store.js";
import { addressGuard } from "../../net/address-guard.js";
import { briefRetry } from "../../net/brief-retry.js";
import { credentials } from "../../net/credentials.js";
import { checkOptions, compose, type Fetcher, type NetOptions } from "../../net/fetcher.js";
import { keeping } from "../../net/keeping.js";
import { pacing } from "../../net/pacing.js";
import { sharedLimiter } from "../../net/rate-limiter.js";
import { readAhead } from "../../net/read-ahead.js";
import { redirects } from "../../net/redirects.js";
import { pauseWhenAsked } from "../../net/retry-after.js";
import { send } from "../../net/send.js";
import { stall } from "../../net/timeout.js";

/** Reads one live file at a time, however large or slow. */
export function siteFetcher(options: NetOptions, store: Store | undefined): Fetcher {
  checkOptions(options);
  const limiter = sharedLimiter();
  return compose(
    [
      credentials,
      redirects,
      addressGuard,
      ...(store ? [keeping(store)] : []),
      briefRetry([500, 1000]),
      readAhead(Infinity, true),
      pacing(limiter, "live", async () => Infinity, options),
      pauseWhenAsked(limiter, 500),
      stall(options.timeout ?? 30),
    ],
    send(options.userAgent),
  );
}
