import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Stats } from "../../run/progress.js";
import { originalOf } from "./duplicates.js";
import { addLinks, isSettled, type Seen, seenAs, setFate, type Waiting } from "./frontier.js";
import { endlessRedirects, failed } from "./outcome.js";
import { linksAsJson } from "./page-reading.js";
import type { Link, Rules } from "./rules.js";
import type { SiteJob } from "./site-job.js";
import type { SiteState } from "./site-state.js";
import type { PageVisit, Trail } from "./trails.js";

const ADD_PAGE = `INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (
  SELECT json_group_array(urls.id) FROM json_each(?) CROSS JOIN urls ON urls.key = value ->> 0
  WHERE coalesce(value ->> 2, '') NOT IN ('scope', 'extension')))`;

/**
 * Returns the function that enters a trail in the site's state. Called in the frontier's order, it gives the result of
 * a crawl that fetches one page at a time: a redirect's target takes the place and depth of the URL that led to it.
 */
export function settler(
  { plan, folder }: SiteJob,
  state: SiteState,
  rules: Rules,
): (from: Waiting, trail: Trail) => Stats {
  function addPage(id: number, depth: number, { outcome, reading = {}, file }: PageVisit): Stats {
    const { url, status, contentType, date, readFrom, error, passing } = outcome;
    const { links = "[]", encoding = null, fingerprint, extracted } = reading;
    const listed = rules.matches(url);
    const original = fingerprint && originalOf(state, url, fingerprint);
    if (original && file) rmSync(join(folder, file), { force: true });
    setFate(state, id, "page");
    addLinks(state, links, depth + 1, id, depth >= plan.depth ? "depth" : undefined);
    const cells = [url, status, contentType, encoding, original ?? null, date, readFrom, error];
    state.run(ADD_PAGE, id, depth, Number(listed), passing ? 1 : 0, ...cells, (!original && file) || null, links);
    if (extracted && !original) state.run("INSERT INTO extracted (batch) VALUES (?)", extracted);
    return { inputs: 1, pages: 1, rows: Number(listed), fromArchive: date && readFrom !== "live" ? 1 : 0 };
  }

  function entered(link: Link, depth: number, source: number | undefined): Seen {
    addLinks(state, linksAsJson([link]), depth, source ?? null);
    return seenAs(state, link.key) as Seen;
  }

  return ({ id: first, url, depth }, trail) => {
    const known = trail.map(({ key }) => seenAs(state, key));
    const settled = known.findIndex(isSettled);
    if (settled === 0) return {};
    if (settled < 0 && trail.at(-1)?.visit?.kind === "redirect") {
      return addPage(first, depth, { kind: "page", outcome: failed(plan, url, endlessRedirects()) });
    }
    const hops = settled < 0 ? trail : trail.slice(0, settled + 1);
    const ids: number[] = [];
    for (const [index, hop] of hops.entries()) ids.push((known[index] ?? entered(hop, depth, ids.at(-1))).id);
    const last = ids.pop() as number;
    for (const id of ids) setFate(state, id, "redirect", known[settled]?.target ?? last);
    const visit = settled < 0 ? hops.at(-1)?.visit : undefined;
    if (visit?.kind === "page") return addPage(last, depth, visit);
    if (visit?.kind === "disallowed") setFate(state, last, "robots");
    return {};
  };
}
