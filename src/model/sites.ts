import { getDomain } from "tldts";

/**
 * The registrable domain of a host, or the host itself where there is none, as with an IP address.
 * The public suffix list's private section counts, so two blogs on blogspot.com are two sites.
 */
export function siteOfHost(host: string): string {
  const name = host.replace(/\.$/, "");
  return getDomain(name, { allowPrivateDomains: true, extractHostname: false }) ?? name;
}

/** The host of a serialized URL, without port or credentials. */
export function hostOf(url: string): string {
  return /^[^/]*\/\/(?:[^/?#]*@)?(\[[^\]]*\]|[^/?#:]*)/.exec(url)?.[1] ?? "";
}

export const siteOf = (url: string): string => siteOfHost(hostOf(url));
