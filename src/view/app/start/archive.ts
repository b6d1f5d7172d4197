import { address, currentParams, currentPath, currentSite, go, type Params } from "../address.js";
import { fetchApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";

/** The archive that the captures come from, or null if they lie in files. */
export const ARCHIVE: ApiResponses["archive"] = await fetchApi("archive", { site: undefined }).catch(() => null);

/** Whether the user has yet to say what to look at. */
export const lacksSite = (): boolean => ARCHIVE !== null && !currentSite().site;

/** Where a site opens: one page at its calendar, and many at their list. Throws if its address or dates are wrong. */
export async function firstViewOf(site: Params): Promise<string> {
  const { url, scope } = await fetchApi("site", site);
  return scope === "exact" ? address("/page", { ...site, url }) : address("/pages", site);
}

/** Puts the site that the command named into an address that has none. */
export async function openNamedSite(): Promise<void> {
  const { from, to } = ARCHIVE?.named ?? {};
  const site = ARCHIVE?.named.site || currentParams().url;
  if (!site || !lacksSite()) return;
  const named = { site, "site-from": from, "site-to": to };
  const here = address(currentPath(), { ...currentParams(), ...named }) + location.hash;
  go(currentPath() === "/" ? await firstViewOf(named).catch(() => here) : here, "replaceState");
}
