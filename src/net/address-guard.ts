import { webUrl } from "../model/urls.js";
import { isPublicHost, privateTarget } from "./addresses.js";
import { type Policy, urlOf } from "./fetcher.js";
import { abortable } from "./waiting.js";

/** Refuses a link or redirect from a public page to a private address. */
export const addressGuard: Policy = (next) => async (ask) => {
  if (ask.linkedFrom === undefined) return next(ask);
  // A source that can't be placed gets no trust.
  const source = webUrl(ask.linkedFrom);
  if (source && !(await abortable(isPublicHost(source.hostname), ask.signal))) return next(ask);
  // The socket checks again as it connects, but it looks nothing up for an IP address or through a proxy.
  const { hostname } = urlOf(ask);
  if (!(await abortable(isPublicHost(hostname), ask.signal))) throw privateTarget(hostname);
  return next({ ...ask, publicOnly: true });
};
