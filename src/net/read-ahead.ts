import { isRedirect, mediaType } from "../model/capture.js";
import { isHead, type Policy } from "./fetcher.js";
import { hold } from "./hold.js";

const READ_AHEAD_BYTES = 4 * 1024 * 1024;

/** Answers only once a page has arrived whole, so that a cut or stalled one is retried or falls back. Large files stream. */
export function readAhead(maxBytes: number, followsRedirects: boolean): Policy {
  const limit = Math.min(READ_AHEAD_BYTES, maxBytes);
  return (next) => async (request) => {
    const response = await next(request);
    const { "content-length": length, "content-type": type } = response.headers;
    const streams = Number(length) > limit || mediaType(type) === "text/event-stream";
    // Servers often announce a body for a redirect and never send it.
    if ((streams && !isHead(request)) || (followsRedirects && isRedirect(response))) return response;
    return (await hold(response, limit)).response;
  };
}
