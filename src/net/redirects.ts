import { LimitError, RefusedError } from "../model/errors.js";
import { webUrl } from "../model/urls.js";
import { isCredentialHeader } from "./credentials.js";
import { type Ask, onlyReads, type Policy, type Reply, urlOf } from "./fetcher.js";

const MAX_REDIRECTS = 20;
const FOLLOWED = new Set([301, 302, 303, 307, 308]);

/** The request that a redirect asks for, by the Fetch standard's rules. */
function redirected(ask: Ask, reply: Reply, location: string): Ask {
  const from = urlOf(ask);
  const to = webUrl(location, reply.url);
  if (!to) throw new RefusedError(`${from.host} redirects to something that is not an http or https address.`);
  const becomesGet = reply.status === 303 ? !onlyReads(ask) : reply.status < 303 && /^POST$/i.test(ask.method ?? "");
  const staysBehind = (name: string): boolean =>
    (to.origin !== from.origin && (isCredentialHeader(name) || /^host$/i.test(name))) ||
    (becomesGet && /^content-/i.test(name));
  return {
    ...ask,
    ...(becomesGet && { method: "GET", body: undefined }),
    url: to.href,
    headers: Object.fromEntries(Object.entries(ask.headers ?? {}).filter(([name]) => !staysBehind(name))),
    linkedFrom: reply.url,
  };
}

/** Follows redirects. Each hop passes through the later policies as a link from the one before. */
export const redirects: Policy = (next) => async (first) => {
  let ask = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await next(ask);
    const { location } = reply.headers;
    if (!location || !FOLLOWED.has(reply.status)) return reply;
    reply.discard();
    ask = redirected(ask, reply, location);
  }
  throw new LimitError(`The page redirects more than ${MAX_REDIRECTS} times, probably in a loop.`);
};
