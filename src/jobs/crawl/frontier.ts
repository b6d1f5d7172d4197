import type { Reason } from "./rules.js";
import type { SiteState } from "./site-state.js";

/** A URL whose turn has come. */
export interface Waiting {
  id: number;
  key: string;
  url: string;
  depth: number;
  linkedFrom: string | null;
}

export interface Seen {
  id: number;
  fate: Reason | "page" | null;
  /** Where its redirects end. */
  target: number | null;
}

/** Whether it has been asked for. One that is merely too deep may still be reached by a redirect. */
export const isSettled = (seen: Seen | undefined): boolean => /^(page|redirect|robots)$/.test(seen?.fate ?? "");

export const seenAs = (state: SiteState, key: string): Seen | undefined =>
  state.one("SELECT id, fate, target FROM urls WHERE key = ?", key);

export const nextWaiting = (state: SiteState, after: number): Waiting | undefined =>
  state.one(
    `SELECT id, key, url, depth, (SELECT url FROM urls AS page WHERE page.id = urls.source) AS linkedFrom
     FROM urls WHERE fate IS NULL AND id > ? ORDER BY id LIMIT 1`,
    after,
  );

export const lastId = (state: SiteState): number =>
  state.one<{ id: number | null }>("SELECT max(id) AS id FROM urls")?.id ?? 0;

export const countWaiting = (state: SiteState, after = 0): number =>
  state.one<{ count: number }>("SELECT count(*) AS count FROM urls WHERE fate IS NULL AND id > ?", after)?.count ?? 0;

/** Enters those of the links that are new. `links` is from `linksAsJson`; `fate` goes to those that have no reason. */
export function addLinks(state: SiteState, links: string, depth: number, source: number | null, fate?: Reason): void {
  state.run(
    `INSERT OR IGNORE INTO urls (key, url, depth, source, fate)
     SELECT value ->> 0, value ->> 1, ?, ?, coalesce(value ->> 2, ?) FROM json_each(?)`,
    depth,
    source,
    fate ?? null,
    links,
  );
}

export function setFate(state: SiteState, id: number, fate: Seen["fate"], target: number | null = null): void {
  state.run("UPDATE urls SET fate = ?, target = ? WHERE id = ?", fate, target, id);
}
