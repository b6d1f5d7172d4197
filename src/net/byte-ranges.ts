import { UnavailableError } from "../model/errors.js";
import type { FetchResponse, Policy } from "./fetcher.js";

/** The first and last byte of a 206 response, and the file's size if the server tells it. */
export function contentRange({ headers }: FetchResponse): { first: number; last: number; size?: number } | undefined {
  const [, first, last, size] = /^\s*bytes[ =]\s*(\d+)-(\d+)\/(\d+|\*)\s*$/i.exec(headers["content-range"] ?? "") ?? [];
  return size ? { first: Number(first), last: Number(last), size: size === "*" ? undefined : Number(size) } : undefined;
}

/** Whether a response with this status tells of the file, and so goes to the sink. */
export const isOfFile = (status: number): boolean => status === 200 || status === 206 || status === 416;

/**
 * Fills the request's `sink` before it answers. A response that broke off or was shorter than asked is taken up where it
 * ended. That counts as a failed try only if it brought no new byte.
 */
export const byteRanges: Policy = (next) => async (request) => {
  const { sink, signal } = request;
  while (sink) {
    const [before, range] = [sink.reached, sink.range()];
    const headers = { ...request.headers, "accept-encoding": "identity", ...(range && { range }) };
    const response = await next({ ...request, headers });
    if (!isOfFile(response.status)) return response;
    try {
      if (await sink.take(response)) return response;
    } catch (error) {
      if (!(error instanceof UnavailableError) || sink.reached === before || signal?.aborted) throw error;
    } finally {
      response.discard();
    }
  }
  return next(request);
};
