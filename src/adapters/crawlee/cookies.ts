// Crawlee sends back whatever cookies a site sets. Those that a site gives to any visitor are not credentials, or one
// consent cookie would end all fallback. Any other cookie is, and so is every cookie of a session that may have logged in.
import type { BaseHttpResponseData, HttpRequest, ResponseTypes } from "@crawlee/core";
import type { FetchRequest } from "../../net/fetcher.js";
import { mayAskArchive } from "../../read/modes.js";

type AnyRequest = HttpRequest<keyof ResponseTypes>;

/** By session, the `name=value` of the cookies that it got as a stranger; `false` once it may have logged in. */
const strangers = new WeakMap<object, Set<string> | false>();

/** The request as far as the choice of site or archive goes. */
export function fetchRequestOf({
  url,
  method,
  headers = {},
  signal,
  sessionToken,
  username,
  password,
}: AnyRequest): FetchRequest {
  const harmless = (sessionToken && strangers.get(sessionToken)) || new Set();
  const fields = Object.entries(headers).flatMap(([name, value]) => {
    const isHarmless =
      /^cookie$/i.test(name) &&
      String(value)
        .split(";")
        .every((pair) => harmless.has(pair.trim()));
    return value && !isHarmless ? [[name, String(value)]] : [];
  });
  if (username || password) fields.push(["authorization", "Basic"]);
  return { url: String(url), method, signal, headers: Object.fromEntries(fields) };
}

export function noteCookies(request: AnyRequest, headers: BaseHttpResponseData["headers"]): void {
  const session = request.sessionToken;
  if (!session) return;
  const harmless = mayAskArchive(fetchRequestOf(request)) && (strangers.get(session) ?? new Set<string>());
  strangers.set(session, harmless);
  if (!harmless) return;
  for (const cookie of [headers["set-cookie"] ?? []].flat()) harmless.add(cookie.replace(/;.*/s, "").trim());
}
