import { type Capture, isSuccess } from "../model/capture.js";
import { type BacktrawlError, StatusError, UnavailableError } from "../model/errors.js";
import type { Fetcher, FetchRequest } from "../net/fetcher.js";
import { type FallbackOptions, type Mode, withArchive } from "../read/modes.js";

const mayPass = (status: number): boolean => status >= 500 || status === 429 || status === 408;

/** Gives a 2xx capture from the site or the archive, or else one error that says what each of them answered. */
export function pagesOnly(
  site: Fetcher<Capture>,
  mode: Mode,
  fromArchive: FallbackOptions["fromArchive"],
): Fetcher<Capture> {
  const archiveErrors = new WeakMap<FetchRequest, BacktrawlError>();
  const fetch = withArchive(site, {
    mode,
    fromArchive,
    onArchiveError: (error, request) => archiveErrors.set(request, error),
  });
  const alsoSaid = (request: FetchRequest): string => {
    const message = archiveErrors.get(request)?.message;
    return message ? ` The archive gave no copy: ${message}` : "";
  };
  return async (request) => {
    const capture = await fetch(request).catch((cause: unknown) => {
      throw cause instanceof UnavailableError && alsoSaid(request)
        ? new UnavailableError(cause.message + alsoSaid(request), { cause })
        : cause;
    });
    const { status } = capture;
    if (isSuccess(status)) return capture;
    capture.discard?.();
    const passing = mayPass(status) || archiveErrors.get(request)?.passing;
    throw new StatusError(`The site answered with status ${status}.${alsoSaid(request)}`, status, passing);
  };
}
