import { rmSync } from "node:fs";
import { join } from "node:path";
import { isSuccess } from "../../model/capture.js";
import { ArchiveDownError, UnavailableError } from "../../model/errors.js";
import { condition } from "../../net/waiting.js";
import { looksLikeOutage, SUSPECT_FAILURES } from "../../read/outages.js";
import type { Stats } from "../../run/progress.js";
import { connectionsOf } from "../../run/settings.js";
import type { SiteAssets } from "./assets.js";
import type { CrawlContext } from "./context.js";
import { originalOf } from "./duplicates.js";
import { threadsOf } from "./plan.js";
import { doubtRefusals } from "./refusals.js";
import { type CrawlRules, type Link, type PackedLink, packedLink } from "./rules.js";
import { endlessRedirects, failed, type PageOutcome, type SiteJob, timeOf } from "./site-job.js";
import {
  addedAfter,
  addLinks,
  isSettled,
  LOGOUT,
  nextWaiting,
  type SeenUrl,
  type SiteState,
  seenAs,
  setNote,
  setUrlState,
  TROUBLE,
  type WaitingUrl,
} from "./site-state.js";
import { type LinkGate, openGate } from "./traps.js";
import { openVisits, type PageVisit, type RedirectChain } from "./visits.js";

/** How far fetching may run ahead of a slow page. */
const AHEAD = { pages: 2000, bytes: 16 * 1024 * 1024 };
const WAITING_PER_THREAD = 8;
/** Fetches begin so many at a time, since pages that arrive together share the collection's transaction. */
const BURST = 8;
/** The collection has every page at once, so a kill costs only the parsing since the last save. */
const SAVE_EVERY = 1000;
/** Assets are fetched after every so many pages: while they are still the same, and in an order that timing can't change. */
const PAGES_PER_ASSET_ROUND = 100;

interface Fetch {
  from: WaitingUrl;
  chain?: RedirectChain;
  bytes: number;
  /** The server was seen to work after this fetch had ended. */
  cleared?: boolean;
}

function outcomeOf({ chain }: Fetch): PageOutcome | undefined {
  const visit = chain?.at(-1)?.visit;
  return visit?.kind === "page" ? visit.outcome : undefined;
}

const isStartUnderWay = ({ from, chain }: Fetch): boolean => from.source === null && !chain;

/** A stand-in may be mended too, but it has given its rows, and is no reason to break off. */
const isTransientFailure = (outcome: PageOutcome | undefined): boolean => Boolean(outcome?.passing && !outcome.flaws);

function bytesOf(chain: RedirectChain): number {
  const visit = chain.at(-1)?.visit;
  const { links = "", assets = "", extracted = "", fingerprint } = (visit?.kind === "page" && visit.parsed) || {};
  const html = visit?.kind === "page" ? visit.html : undefined;
  return (
    links.length + assets.length + (html?.length ?? 0) + extracted.length + (fingerprint?.shingles.byteLength ?? 0)
  );
}

/** Asks for a start that worked before, and throws if that fails too: the server or the network is down. */
async function checkServer(
  { starts, plan, site }: SiteJob,
  context: CrawlContext,
  failures: PageOutcome[],
): Promise<void> {
  const start = starts.find(({ failure }) => !failure);
  const { reader, signal } = context;
  if (!start || (await reader.isUp({ ...timeOf(plan), url: start.url, linkedFrom: start.linkedFrom, signal }))) return;
  const cause = failures.at(-1)?.error;
  if (plan.mode === "live-only") throw new UnavailableError(`Stopped: ${site} no longer responds. ${cause}`);
  throw new ArchiveDownError(`Stopped: the archive no longer responds. ${cause}`);
}

/**
 * Crawls breadth first until the frontier is empty. Many pages are under way at once, but they are settled in the
 * frontier's order, so that depths are the shortest and timing changes no table. `stop` aborts `context.signal`.
 */
export async function walk(
  job: SiteJob,
  context: CrawlContext,
  stop: () => void,
  state: SiteState,
  rules: CrawlRules,
): Promise<void> {
  const visits = openVisits(job, context, rules, state);
  const gate = openGate(state, job.plan);
  const assets = job.plan.assets
    ? (await import("./assets.js")).openAssets(job, context, state, (failures) => checkServer(job, context, failures))
    : undefined;
  const settle = settler(job, state, rules, gate, assets);
  const width = connectionsOf(job.settings) + threadsOf(job.settings) * WAITING_PER_THREAD;
  const startSources = new Map(job.starts.map(({ url, linkedFrom }) => [url, linkedFrom]));
  const fetches: Fetch[] = [];
  const running = new Set<Promise<void>>();
  const changed = condition();
  let fatal: { error: unknown } | undefined;
  let [after, heldBytes, savedAt] = [0, 0, performance.now()];
  let done = state.one<{ count: number }>("SELECT count(*) AS count FROM pages")?.count ?? 0;
  let room = (job.plan.maxPages ?? Infinity) - done;
  let [expected, counted] = [0, 0];

  function newlyWaiting(): number {
    const { waiting, last } = addedAfter(state, counted);
    counted = last;
    return waiting;
  }

  /** `found` is by how many the waiting URLs have grown. */
  function tell(stats: Stats, found: number): void {
    const left = Math.min(expected + found, room);
    context.onStats?.(stats, left + (stats.inputs ?? 0) - expected);
    expected = left;
  }

  /** A fetch gives at most one page, so none is fetched past `--max-pages`. */
  function beginFetches(): void {
    if (running.size > width) return;
    while (running.size < width + BURST && fetches.length < Math.min(room, AHEAD.pages) && heldBytes < AHEAD.bytes) {
      const from = nextWaiting(state, after);
      // A sitemap may list a link that only the start's page shows to log out.
      if (!from || (job.plan.signedIn && from.source !== null && fetches.some(isStartUnderWay))) return;
      after = from.id;
      const fetch: Fetch = { from, bytes: 0 };
      const work: Promise<void> = visits
        .from({ key: from.key, url: from.url }, from.linkedFrom ?? startSources.get(from.url))
        .then((chain) => {
          Object.assign(fetch, { chain, bytes: bytesOf(chain) });
          heldBytes += fetch.bytes;
        })
        .catch((error: unknown) => {
          fatal ??= { error };
        })
        .finally(() => {
          running.delete(work);
          changed.notify();
        });
      running.add(work);
      fetches.push(fetch);
    }
  }

  /** False, with `fatal` set, when the server is down or the login has ended. The failures stay unwritten then. */
  async function isSingleFailure(next: Fetch[]): Promise<boolean> {
    const outcomes = next.flatMap((fetch) => outcomeOf(fetch) ?? []);
    if (outcomes[0]?.wall) {
      const end = outcomes.findIndex(({ wall }) => !wall);
      const walls = outcomes.slice(0, end < 0 ? undefined : end).flatMap(({ wall }) => wall ?? []);
      const how = { isLenient: job.isResumed, isLast: walls.length === fetches.length, signal: context.signal };
      await context.logins?.judge(walls, how).catch((error: unknown) => {
        fatal ??= { error };
      });
      return !fatal;
    }
    const failures = outcomes.filter(isTransientFailure);
    if (!looksLikeOutage(failures)) return true;
    await checkServer(job, context, failures).catch((error: unknown) => {
      fatal ??= { error };
    });
    for (const fetch of next) fetch.cleared = true;
    return !fatal;
  }

  function settleFirst(): void {
    const { from, chain = [], bytes } = fetches.shift() as Fetch;
    const stats = settle(from, chain);
    visits.forget(chain);
    heldBytes -= bytes;
    room -= stats.pages ?? 0;
    done += stats.pages ?? 0;
    tell(stats, newlyWaiting() - 1);
    if (performance.now() - savedAt >= SAVE_EVERY) save();
  }

  function save(): void {
    gate.save();
    state.save();
    savedAt = performance.now();
  }

  try {
    tell({}, newlyWaiting());
    for (beginFetches(); fetches.length > 0 && !fatal && !context.signal.aborted; beginFetches()) {
      if (assets && done % PAGES_PER_ASSET_ROUND === 0) {
        await assets.fetchWaiting(save);
        if (fatal) break;
      }
      const first = fetches[0] as Fetch;
      // A transient failure waits for the pages after it, which show whether it is the first of an outage.
      const doubtful = isTransientFailure(outcomeOf(first)) && first.from.linkedFrom !== null && !first.cleared;
      const needed = fetches.slice(0, doubtful ? width + SUSPECT_FAILURES : 1);
      if (needed.some(({ chain }) => !chain)) await changed.wait();
      else if (!doubtful || (await isSingleFailure(needed))) settleFirst();
    }
    // What came before a break-off belongs in the tables.
    while (fatal && fetches[0]?.chain && !isTransientFailure(outcomeOf(fetches[0]))) settleFirst();
    if (!fatal && !context.signal.aborted) {
      state.run("UPDATE urls SET fate = 'pages' WHERE fate IS NULL");
      doubtRefusals(state);
    }
    save();
    if (!fatal && !context.signal.aborted) await assets?.fetchWaiting(save);
  } catch (error) {
    fatal ??= { error };
  }
  const { aborted, reason } = context.signal;
  const ending = aborted ? { error: reason } : fatal;
  stop();
  await Promise.all(running);
  if (ending) throw ending.error;
}

const ADD_PAGE = `INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (
  SELECT json_group_array(urls.id) FROM json_each(?) CROSS JOIN urls ON urls.key = value))`;

/** The keys of the links that count in `links_in` and `links_out`, as JSON. */
const countedKeys = (links: PackedLink[]): string =>
  JSON.stringify(links.filter(([, , reason]) => reason !== "scope" && reason !== "extension").map(([key]) => key));

function troubleOf({ passing, flaws }: PageOutcome): number {
  if (flaws?.includes("stand-in")) return TROUBLE.standIn;
  if (passing) return TROUBLE.transient;
  return flaws ? TROUBLE.flaw : TROUBLE.none;
}

/**
 * Returns the function that enters a chain in the site's state. Called in the frontier's order, it gives the result of
 * a crawl that fetches one page at a time: a redirect's target takes the place and depth of the URL that led to it.
 */
function settler(
  { plan, folder }: SiteJob,
  state: SiteState,
  rules: CrawlRules,
  gate: LinkGate,
  assets: SiteAssets | undefined,
): (from: WaitingUrl, chain: RedirectChain) => Stats {
  function addPage(id: number, from: WaitingUrl, { outcome, parsed = {}, file, html }: PageVisit): Stats {
    const { url, status, contentType, date, readFrom, error } = outcome;
    const { encoding = null, fingerprint, extracted } = parsed;
    const links: PackedLink[] = JSON.parse(parsed.links ?? "[]");
    const isWanted = !plan.containing || parsed.hasHit === true;
    // A page that failed or is flawed may have held a term, so it keeps its row.
    const listed = rules.matches(url) && (isWanted || Boolean(error) || !isSuccess(status ?? 0));
    const original = fingerprint && originalOf(state, url, fingerprint);
    const keepsFile = isWanted && !original;
    if (file && !keepsFile) rmSync(join(folder, file), { force: true });
    setUrlState(state, id, "page");
    gate.enter({ id, url, from, links, html, contentType: contentType ?? undefined, encoding: encoding ?? undefined });
    const cells = [url, status, contentType, encoding, original ?? null, date, readFrom, error];
    state.run(
      ADD_PAGE,
      id,
      from.depth,
      Number(listed),
      troubleOf(outcome),
      ...cells,
      (keepsFile && file) || null,
      countedKeys(links),
    );
    for (const link of parsed.logouts ?? []) setNote(state, LOGOUT + link, "");
    if (parsed.assets) assets?.add(parsed.assets, outcome);
    if (outcome.flaws) setNote(state, `flaws ${url}`, JSON.stringify(outcome.flaws));
    if (extracted && !original) state.run("INSERT INTO extracted (batch) VALUES (?)", extracted);
    return { inputs: 1, pages: 1, rows: Number(listed), fromArchive: date && readFrom !== "live" ? 1 : 0 };
  }

  function entered(link: Link, depth: number, source: number | undefined): SeenUrl {
    addLinks(state, [packedLink(link)], depth, source ?? null);
    return seenAs(state, link.key) as SeenUrl;
  }

  return (from, chain) => {
    const { id: first, url, depth } = from;
    const known = chain.map(({ key }) => seenAs(state, key));
    const settled = known.findIndex(isSettled);
    if (settled === 0) return {};
    if (settled < 0 && chain.at(-1)?.visit?.kind === "redirect") {
      return addPage(first, from, { kind: "page", outcome: failed(plan, url, endlessRedirects()) });
    }
    const hops = settled < 0 ? chain : chain.slice(0, settled + 1);
    const ids: number[] = [];
    for (const [index, hop] of hops.entries()) ids.push((known[index] ?? entered(hop, depth, ids.at(-1))).id);
    const last = ids.pop() as number;
    for (const id of ids) setUrlState(state, id, "redirect", known[settled]?.target ?? last);
    const visit = settled < 0 ? hops.at(-1)?.visit : undefined;
    if (visit?.kind === "page") return addPage(last, from, visit);
    if (visit?.kind === "skipped") setUrlState(state, last, visit.reason);
    return {};
  };
}
