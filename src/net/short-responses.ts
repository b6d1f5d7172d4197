// A server may announce more than it has: replay passes on the length of a capture that was cut, and so do broken sites.
// Only asking again tells that from a connection that broke.
import { closesPage, decodeUpToCut, markedCuts, type Shortfall } from "../formats/http/cuts.js";
import { type Capture, type HeaderFields, limited, MAX_PAGE_BYTES } from "../model/capture.js";
import { UnavailableError } from "../model/errors.js";
import type { Flaw } from "../model/flaws.js";
import { cutError, timeoutError } from "./faults.js";
import type { FetchResponse } from "./fetcher.js";
import { encodingHeaders } from "./send.js";

/** A body stopped early. If it stops at the same byte again, `response` is all there is. */
export class ShortResponseError extends UnavailableError {
  override name = "UnavailableError";
  readonly #short: { response: FetchResponse; size: number };

  constructor({ message, cause }: UnavailableError, response: FetchResponse, size: number) {
    super(message, { cause });
    this.#short = { response, size };
  }

  /** The flawed response, if the try before it was just as short. */
  repeating(earlier: unknown): FetchResponse | undefined {
    return earlier instanceof ShortResponseError && earlier.#short.size === this.#short.size
      ? this.#short.response
      : undefined;
  }

  discard(): void {
    this.#short.response.discard();
  }
}

/** The response with a body that is read as far as it goes, and with its cut among its `flaws`. */
export function tellingCuts(
  response: FetchResponse,
  shortfall?: Shortfall,
): FetchResponse & Required<Pick<Capture, "flaws">> {
  const { status, headers, raw } = response;
  const flaws: Flaw[] = response.flaws?.length ? response.flaws : markedCuts(status, headers);
  if (!shortfall && !headers["content-encoding"]) return { ...response, flaws };
  return { ...response, flaws, body: () => decodeUpToCut(raw(), encodingHeaders(headers), flaws, shortfall) };
}

/**
 * Takes a response whose `size` bytes are held, and which stopped with `error`, if any. Gives it if it is whole all the
 * same, as a page that is closed or a compressed stream that is complete. Throws a `ShortResponseError` otherwise.
 */
export async function wholeOrShort(
  held: FetchResponse,
  size: number,
  error?: UnavailableError,
): Promise<FetchResponse> {
  const { "content-length": length, "content-encoding": encoding } = held.headers;
  const cause =
    size > Number(length)
      ? `the server sends ${size} bytes for a Content-Length of ${length}, and no end`
      : `the server sends only ${size} ${length ? `of ${length} bytes` : "bytes and no end"}`;
  const response = tellingCuts(held, (stored, decoded) =>
    !error || (encoding && decoded > stored) ? undefined : cause,
  );
  try {
    for await (const _ of limited(response.body(), MAX_PAGE_BYTES));
  } catch {
    // Whoever reads the body meets the same fault.
    if (!error) return response;
    held.discard();
    throw error;
  }
  if (response.flaws.length === 0) return response;
  throw new ShortResponseError(error ?? cutError(held.url), response, size);
}

/** A closed page is hardly worth waiting for more. */
const SILENCE_AFTER_PAGE = 2;

/**
 * The next step of a body that has begun. A server that keeps its connection open never ends a short body, so one that
 * announced its length and then is silent for `seconds` counts as cut.
 */
export function unlessSilent<Step>(
  step: Promise<Step>,
  last: Uint8Array,
  { url, headers }: { url: string; headers: HeaderFields },
  seconds: number,
): Promise<Step> {
  return new Promise((resolve, reject) => {
    function giveUp(): void {
      const message = `${new URL(url).host} stopped sending in the middle of a page. Try again later, or set --timeout.`;
      reject(timeoutError(message));
    }
    // The timer's own turn may have come before that of bytes which are waiting.
    const soon = (): void => void setImmediate(giveUp);
    let timer = setTimeout(() => {
      timer = setTimeout(soon, closesPage(last, headers) ? 0 : (seconds - SILENCE_AFTER_PAGE) * 1000);
    }, SILENCE_AFTER_PAGE * 1000);
    step.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
