import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | number | readonly string[] | undefined>;

/** The secret first part of the path, under which the whole app lies. */
export const BASE: string = /^\/[0-9a-f]{32}(?=\/|$)/.exec(location.pathname)?.[0] ?? "";

/** The path of the present view, as `/pages`. */
export const currentPath = (): string => location.pathname.slice(BASE.length) || "/";

/** The site and dates that the user chose in an archive. */
export function currentSite(): Record<"site" | "site-from" | "site-to", string | undefined> {
  const params = currentParams();
  return { site: params.site, "site-from": params["site-from"], "site-to": params["site-to"] };
}

/** An address on this server, for the present site. Empty values are left out. */
export function address(path: string, params: Params = {}): string {
  const pairs = Object.entries({ ...currentSite(), ...params }).flatMap(([name, value]) =>
    [value ?? []].flat().map((one) => [name, String(one)]),
  );
  const query = new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
  return BASE + (query ? `${path}?${query}` : path);
}

export const currentParams = (): Record<string, string | undefined> =>
  Object.fromEntries(new URLSearchParams(location.search));

/** The present address with some values changed. */
export const changed = (params: Params): string => address(currentPath(), { ...currentParams(), ...params });

export function go(to: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](how === "pushState" ? { step: Math.random() } : history.state, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** For changes too small to be a step for the Back button. */
export const amend = (params: Params): void => go(changed(params), "replaceState");

function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a[href]") : null;
  const to = link?.getAttribute("href") ?? "";
  const isView = to.startsWith(BASE) && /^\/\w*(\?|#|$)/.test(to.slice(BASE.length));
  if (!isView || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(to);
}

/** Draws again whenever the address changes, and makes the app's own links change it without a reload. */
export function useAddress(): string {
  const [, setHref] = useState(location.href);
  useEffect(() => {
    addEventListener("popstate", () => setHref(location.href));
    addEventListener("click", followLink);
  }, []);
  return currentPath();
}
