import dns, { type LookupAddress, type LookupOptions } from "node:dns";
import { createRequire } from "node:module";
import { isIP, type LookupFunction } from "node:net";
import { RefusedError } from "../model/errors.js";
import { RecentMap } from "../model/recent.js";

const LOCAL_NAME = /(^[^.]*|\.(localhost|localdomain|local|internal|intranet|private|corp|lan|home|home\.arpa))\.?$/;
const REMEMBERED_NAMES = 50_000;

/** Whether each name is public, the most recently used last. */
const known = new RecentMap<string, Promise<boolean>>(REMEMBERED_NAMES);

// A run that reads only files never needs it.
const require = createRequire(import.meta.url);
const ipaddr = (): typeof import("ipaddr.js") => require("ipaddr.js");

/** Whether an IP address is one that anyone on the internet could reach. */
export function isPublicIp(text: string): boolean {
  const address = ipaddr().parse(text.replace(/%.*/, ""));
  const bytes = address.toByteArray();
  const range = address.range();
  // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
  if (range === "ipv4Mapped" || (range === "rfc6052" && bytes[5] === 0)) return isPublicIp(bytes.slice(12).join("."));
  if (range === "6to4") return isPublicIp(bytes.slice(2, 6).join("."));
  // Of IPv6, only 2000::/3 is in public use.
  return range === "unicast" && (bytes.length === 4 || (bytes[0] ?? 0) >> 5 === 1);
}

/** Whether a URL's host is a name that means something inside one network only. */
export const isLocalName = (host: string): boolean => !host.startsWith("[") && LOCAL_NAME.test(host);

function remember(host: string, isPublic: Promise<boolean>): Promise<boolean> {
  known.set(host, isPublic);
  return isPublic;
}

async function resolvesPublicly(host: string): Promise<boolean> {
  const found = await dns.promises.lookup(host, { all: true }).catch(() => []);
  // Blocking resolvers answer 0.0.0.0, which says no more about a name than no answer does.
  const real = found.filter(({ address }) => address !== "0.0.0.0" && address !== "::");
  return real.length === 0 || real.some(({ address }) => isPublicIp(address));
}

/** Whether a URL's host is public. A name that doesn't resolve is: dead sites are what archives are for. */
export async function isPublicHost(host: string): Promise<boolean> {
  const bare = host.replace(/^\[|\]$/g, "");
  if (isIP(bare)) return known.get(host) ?? remember(host, Promise.resolve(isPublicIp(bare)));
  return !isLocalName(host) && remember(host, known.get(host) ?? resolvesPublicly(host));
}

export function privateTarget(host: string): RefusedError {
  return new RefusedError(
    `Refused a link or redirect from a public page to the private address ${host}. Name the address yourself to read it.`,
  );
}

async function addressesFor(host: string, options: LookupOptions, publicOnly: boolean): Promise<LookupAddress[]> {
  const found = await dns.promises.lookup(host, { ...options, all: true });
  const open = found.filter(({ address }) => isPublicIp(address));
  // A page that may have come from a public address stays public, whatever its name resolves to later.
  if (open.length > 0) remember(host, Promise.resolve(true));
  else if (publicOnly) throw privateTarget(host);
  return publicOnly ? open : found;
}

/** A socket's `lookup`. It sees the very addresses that are connected to, so a name can't change in between. */
export function socketLookup(publicOnly: boolean): LookupFunction {
  return (host, options, callback) => {
    addressesFor(host, options, publicOnly).then(
      (found) => callback(null, options.all ? found : (found[0]?.address ?? ""), found[0]?.family),
      (error) => callback(error, []),
    );
  };
}
