import { type Capture, isSuccess } from "../../model/capture.js";
import { instantOf, isoDate, parseRange, toTimestamp } from "../../model/dates.js";
import { NotArchivedError, RefusedError } from "../../model/errors.js";
import { withoutFragment } from "../../model/urls.js";
import type { FetchRequest } from "../../net/fetcher.js";
import { mayAskArchive } from "../../read/modes.js";
import { requiredUrl } from "../../run/inputs/address.js";
import type { JobOptions, RangeOptions } from "../../run/options.js";
import { archivesFor, type WaybackOptions } from "./options.js";
import { mementoResponse, type Provenance, type WaybackResponse } from "./response.js";

export interface HistoryOptions
  extends Omit<WaybackOptions, "mode" | "at" | "within">,
    RangeOptions,
    Pick<JobOptions, "signal"> {}

/** Indexes list some old captures without their seconds. */
const SAME_CAPTURE = 60_000;

/** The URL's good captures from `end` back to `start`, each opened only when it is asked for. */
async function* walk(
  request: FetchRequest,
  options: WaybackOptions,
  end: number,
  start = -Infinity,
): AsyncGenerator<Capture, undefined> {
  if (!mayAskArchive(request))
    throw new RefusedError("Only a GET or HEAD without credentials has a past in an archive.");
  const archives = archivesFor(options);
  const [from, to] = [start, end].map((edge) => (Number.isFinite(edge) ? toTimestamp(edge) : undefined));
  const query = { url: withoutFragment(request.url), from, to, newestFirst: true, signal: request.signal };
  let before = end + 1;
  for await (const { url, timestamp, status, archive } of archives.list(query)) {
    const listed = instantOf(timestamp);
    if (!isSuccess(status) || listed >= before) continue;
    const capture = await (await archives.kept(archive))
      .open(url, timestamp, request.signal)
      .catch((error: unknown) => {
        if (!(error instanceof NotArchivedError)) throw error;
      });
    const date = Number(capture?.date);
    if (capture && isSuccess(capture.status) && date < before && Math.abs(date - listed) < SAME_CAPTURE) {
      before = date;
      yield capture;
    } else {
      capture?.discard?.();
      options.onNotice?.(`${archive} lists a capture of ${url} from ${isoDate(listed)}, but doesn't replay it.`);
    }
  }
}

/**
 * The `earlier` of a response to `request`, which came from `capture` or else was live. Its first call goes on with `rest`,
 * the listing that led here, so a walk doesn't ask the index at every step.
 */
export function earlierOf(
  request: FetchRequest,
  options: WaybackOptions,
  capture?: Pick<Capture, "url" | "date">,
  rest?: AsyncGenerator<Capture, undefined>,
): Provenance["earlier"] {
  return async ({ signal } = {}) => {
    const end = capture ? Number(capture.date) - 1000 : Infinity;
    // A listing answers to the signal that it began with, so only one without a signal is handed on.
    const captures = (!signal && rest) || walk({ ...request, url: capture?.url ?? request.url, signal }, options, end);
    rest = undefined;
    const { value } = await captures.next();
    if (!value) return undefined;
    const earlier = earlierOf(request, options, value, signal ? undefined : captures);
    return mementoResponse(value, { ...request, signal }, { earlier });
  };
}

/** Every good capture of the URL, newest first. */
export async function* history(address: string | URL, options: HistoryOptions): AsyncGenerator<WaybackResponse> {
  const request = { url: requiredUrl(address).href, signal: options.signal };
  const { start, end } = parseRange(options.from, options.to);
  for await (const capture of walk(request, options, end, start)) {
    yield mementoResponse(capture, request, { earlier: earlierOf(request, options, capture) });
  }
}
