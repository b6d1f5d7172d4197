import { unescape as percentDecode } from "node:querystring";
import { webUrl } from "../../model/urls.js";
import type { FetchRequest } from "../../net/fetcher.js";
import type { Mode } from "../../read/modes.js";
import type { WaybackOptions } from "./choices.js";

/** What `fetch` takes, and where to read from. The standard's own modes, such as `cors`, still mean what they did. */
export interface WaybackInit extends Omit<RequestInit, "mode">, Omit<WaybackOptions, "mode"> {
  mode?: Mode | RequestInit["mode"];
  /** The same options, for libraries such as ky that take `mode` and `timeout` for their own. These go first. */
  wayback?: WaybackOptions;
}

/** The arguments of a call, parted into those for `fetch` and ours. */
interface Parted {
  input: string | URL | Request;
  init: RequestInit;
  own: WaybackOptions;
  /** Undefined for what is not an http(s) URL. */
  requested: FetchRequest | undefined;
}

const STANDARD_MODE = /^(cors|no-cors|same-origin|navigate)$/;

export function part(
  given: string | URL | Request,
  options: WaybackInit | null | undefined,
  userAgent?: string,
): Parted {
  // A Request may stand for the options, and keeps them where spreading doesn't look.
  if (options instanceof Request) return part(new Request(given, options as RequestInit), undefined, userAgent);
  const { mode, wayback, ...rest } = options ?? {};
  const isStandard = STANDARD_MODE.test(mode ?? "");
  const init = (isStandard ? { ...rest, mode } : rest) as RequestInit;
  const own = { ...rest, mode: isStandard ? undefined : (mode as Mode | undefined), ...wayback };
  const request = given instanceof Request ? given : undefined;
  const url = webUrl(request?.url ?? String(given));
  if (!url) return { input: given, init, own, requested: undefined };

  const agent = own.userAgent ?? userAgent;
  const named = init.headers ?? request?.headers;
  const headers = named || agent || url.username || url.password ? new Headers(named) : undefined;
  if (agent && !headers?.has("user-agent")) headers?.set("user-agent", agent);
  // `fetch` would refuse these with an error that shows the password.
  if (url.username || url.password) {
    const pair = Buffer.from(percentDecode(`${url.username}:${url.password}`));
    if (!headers?.has("authorization")) headers?.set("authorization", `Basic ${pair.toString("base64")}`);
    [url.username, url.password] = ["", ""];
  }
  if (headers) init.headers = headers;
  // Any option at all makes `fetch` forget these.
  init.referrer ??= request?.referrer;
  init.referrerPolicy ??= request?.referrerPolicy;
  const requested = {
    url: url.href,
    method: init.method ?? request?.method,
    headers: headers && Object.fromEntries(headers),
    signal: init.signal === undefined ? request?.signal : (init.signal ?? undefined),
  };
  return { input: request ?? url.href, init, own, requested };
}
