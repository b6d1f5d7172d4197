import { BacktrawlError, LimitError, RefusedError } from "../model/errors.js";
import { webUrl } from "../model/urls.js";
import { isCredentialHeader } from "./credentials.js";
import {
  type FetchRequest,
  type FetchResponse,
  onlyReads,
  type Policy,
  type RedirectsSoFar,
  urlOf,
} from "./fetcher.js";

export const MAX_REDIRECTS = 20;
const FOLLOWED = new Set([301, 302, 303, 307, 308]);

export const isFollowed = ({ status, headers }: FetchResponse): boolean =>
  Boolean(headers.location) && FOLLOWED.has(status);

/** The request that a redirect asks for, by the Fetch standard's rules. */
function redirected(request: FetchRequest, response: FetchResponse): FetchRequest {
  const from = urlOf(request);
  const to = webUrl(response.headers.location ?? "", response.url);
  if (!to) throw new RefusedError(`${from.host} redirects to something that is not an http or https address.`);
  const becomesGet =
    response.status === 303 ? !onlyReads(request) : response.status < 303 && /^POST$/i.test(request.method ?? "");
  const staysBehind = (name: string): boolean =>
    (to.origin !== from.origin && (isCredentialHeader(name) || /^host$/i.test(name))) ||
    (becomesGet && /^content-/i.test(name));
  return {
    ...request,
    ...(becomesGet && { method: "GET", body: undefined }),
    url: to.href,
    headers: Object.fromEntries(Object.entries(request.headers ?? {}).filter(([name]) => !staysBehind(name))),
    linkedFrom: response.url,
    isPrivate: response.isPrivate,
  };
}

/** Follows redirects. Each hop passes through the later policies as a link from the one before. */
export const redirects: Policy = (next) => async (first) => {
  const chain: RedirectsSoFar = { unkept: [] };
  let request: FetchRequest = { ...first, chain };
  try {
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const response = await next(request);
      if (first.redirect === "manual" || !isFollowed(response)) return response;
      response.discard();
      request = redirected(request, response);
    }
    throw new LimitError(`The page redirects more than ${MAX_REDIRECTS} times, probably in a loop.`);
  } catch (error) {
    if (chain.isPrivate && error instanceof BacktrawlError) error.isPrivate = true;
    throw error;
  }
};
