import { type Capture, isSuccess } from "../model/capture.js";
import { type BacktrawlError, StatusError, UnavailableError } from "../model/errors.js";
import { type FallbackOptions, type Mode, withArchive } from "../net/fallback.js";
import type { Ask, Fetcher } from "../net/fetcher.js";

const mayPass = (status: number): boolean => status >= 500 || status === 429 || status === 408;

/** Gives a 2xx capture from the site or the archive, or else one error that says what each of them answered. */
export function pagesOnly(
  site: Fetcher<Capture>,
  mode: Mode,
  fromArchive: FallbackOptions["fromArchive"],
): Fetcher<Capture> {
  const archiveErrors = new WeakMap<Ask, BacktrawlError>();
  const fetch = withArchive(site, { mode, fromArchive, onArchiveError: (error, ask) => archiveErrors.set(ask, error) });
  const alsoSaid = (ask: Ask): string => {
    const message = archiveErrors.get(ask)?.message;
    return message ? ` The archive gave no copy: ${message}` : "";
  };
  return async (ask) => {
    const capture = await fetch(ask).catch((cause: unknown) => {
      throw cause instanceof UnavailableError && alsoSaid(ask)
        ? new UnavailableError(cause.message + alsoSaid(ask), { cause })
        : cause;
    });
    const { status } = capture;
    if (isSuccess(status)) return capture;
    capture.discard?.();
    const passing = mayPass(status) || archiveErrors.get(ask)?.passing;
    throw new StatusError(`The site answered with status ${status}.${alsoSaid(ask)}`, status, passing);
  };
}
