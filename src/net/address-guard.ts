import { webUrl } from "../model/urls.js";
import { isPublicHost, privateTarget } from "./addresses.js";
import { type Policy, urlOf } from "./fetcher.js";
import { abortable } from "./waiting.js";

/** Refuses a link or redirect from a public page to a private address. */
export const addressGuard: Policy = (next) => async (request) => {
  if (request.linkedFrom === undefined) return next(request);
  // A source that can't be placed gets no trust.
  const source = webUrl(request.linkedFrom);
  if (source && !(await abortable(isPublicHost(source.hostname), request.signal))) return next(request);
  // The socket checks again as it connects, but it looks nothing up for an IP address or through a proxy.
  const { hostname } = urlOf(request);
  if (!(await abortable(isPublicHost(hostname), request.signal))) throw privateTarget(hostname);
  return next({ ...request, publicOnly: true });
};
