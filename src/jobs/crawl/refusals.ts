// One page that is forbidden and a site that has begun to refuse us look alike. A page that worked before tells them apart.
import { type CaptureHead, isHtml, isSuccess, MAX_PAGE_BYTES } from "../../model/capture.js";
import { UnavailableError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { ASIDE } from "../../net/fetcher.js";
import { deadEndKey } from "../../read/challenge.js";
import { type GuardPageTest, refusalIn } from "../../read/hop.js";
import { isTransientStatus } from "../../read/outages.js";
import { holdBody } from "../../read/page.js";
import type { CrawlContext } from "./context.js";
import type { SiteJob } from "./site-job.js";
import { noteOf, type SiteState, setNote, TROUBLE } from "./site-state.js";

/** The names of two notes: the keys of the site's guard pages, and that some of those were taken for pages. */
export const GUARD_PAGES = "guard pages";
export const HAS_GUARD_ROWS = "has guard rows";

interface LinkedPage {
  url: string;
  linkedFrom?: string | null;
}

interface RefusalWatch {
  /** Takes each response that is no refusal. */
  note(head: CaptureHead, linkedFrom: string | undefined): void;
  /** Throws if the site now refuses a page that it gave before. False if it has never given one. */
  checkAdmitted(): Promise<boolean>;
  /** Whether a page is one that the site is known to send in place of others. Throws on finding such a one. */
  isGuardPage(page: LinkedPage, body: Buffer): Promise<boolean> | boolean;
}

const lastGoodPage = (condition = "true"): string =>
  `SELECT pages.url, (SELECT url FROM urls AS other WHERE other.id = urls.source) AS linkedFrom
   FROM pages CROSS JOIN urls USING (id) WHERE error IS NULL AND read_from = 'live' AND ${condition}
   ORDER BY number DESC LIMIT 1`;

/** So many URLs with the same dead end may be a guard's page in words that `isChallenge` doesn't know. */
const SUSPECT_REPEATS = 5;
const MOST_DEAD_ENDS = 1000;

export function refusalWatch(
  { site, plan }: SiteJob,
  { reader, signal }: CrawlContext,
  state: SiteState,
): RefusalWatch {
  /** The latest, since a guard often goes on serving the home page from its cache. */
  let good: LinkedPage | undefined;
  /** The latest that is no dead end. */
  let leading: LinkedPage | undefined;
  let running: Promise<void> = Promise.resolve();
  let queued: Promise<void> | undefined;
  const guardPages = new Set<string | undefined>(JSON.parse(noteOf(state, GUARD_PAGES) ?? "[]"));
  const repeats = new Map<string, number>();
  const isKnown = (url: string, body: Buffer): boolean => guardPages.has(deadEndKey(url, body));

  /** What the site says instead of giving the page, if anything. */
  async function objection({ url, linkedFrom }: LinkedPage, test: GuardPageTest): Promise<string | undefined> {
    try {
      const request = { url, linkedFrom: linkedFrom ?? undefined, signal, maxBytes: MAX_PAGE_BYTES };
      const response = await reader.live({ ...request, redirect: "manual", asker: ASIDE });
      const body = await holdBody(response.body());
      const refusal = await refusalIn(response, body, test).finally(body.release);
      if (refusal?.isChallenge) return "a challenge page";
      return refusal || isTransientStatus(response.status) ? `status ${response.status}` : undefined;
    } catch (error) {
      if (!costsOneInput(error) || (error.passing && !reader.options.offline)) throw error;
      return undefined;
    }
  }

  const refusing = (said: string): UnavailableError =>
    new UnavailableError(
      `Stopped: ${site} has begun to refuse the crawl, with ${said} for pages that it gave before. ` +
        "Wait a while, and slow down with a larger --delay.",
    );

  async function probe(): Promise<void> {
    queued = undefined;
    const said = good && (await objection(good, isKnown));
    if (said) throw refusing(said);
  }

  /** A dead end is a guard's page if it now also stands where a page with links stood. */
  async function probeFor(key: string): Promise<false> {
    // The links of a drawn page don't show that it was served with any.
    if (!plan.render) leading ??= state.one(lastGoodPage("links <> '[]'"));
    let isSame = false;
    const compare: GuardPageTest = (url, body) => {
      isSame = deadEndKey(url, body) === key;
      return isSame;
    };
    const said = leading && (await objection(leading, compare));
    if (!said || !isSame) return false;
    setNote(state, GUARD_PAGES, JSON.stringify([...guardPages.add(key)]));
    setNote(state, HAS_GUARD_ROWS, "");
    throw refusing(said);
  }

  return {
    note({ url, status, headers, archive }, linkedFrom) {
      if (!archive && isSuccess(status) && isHtml(headers["content-type"])) good = { url, linkedFrom };
    },
    async checkAdmitted() {
      good ??= state.one(lastGoodPage());
      if (!good) return false;
      // A probe that is under way may have been answered before this refusal, so refusals share the next one.
      queued ??= running.then(probe);
      running = queued;
      await running;
      return true;
    },
    isGuardPage(page, body) {
      const key = deadEndKey(page.url, body);
      if (key === undefined) leading = page;
      if (key === undefined || guardPages.has(key)) return key !== undefined;
      if (repeats.size >= MOST_DEAD_ENDS) repeats.clear();
      const count = (repeats.get(key) ?? 0) + 1;
      repeats.set(key, count);
      return count === SUSPECT_REPEATS && probeFor(key);
    },
  };
}

/** A small site may well link to nothing but a closed page or two. */
const FEWEST_DOUBTFUL_REFUSALS = 3;

/** A guard may serve the start from its cache. So if the site has refused every other page, those are no dead links. */
export function doubtRefusals(state: SiteState): void {
  const linked = "FROM pages CROSS JOIN urls USING (id) WHERE source IS NOT NULL AND read_from = 'live'";
  if (state.one(`SELECT 1 ${linked} AND status NOT IN (401, 403) AND passing <> ?`, TROUBLE.transient)) return;
  const refused = `${linked} AND status IN (401, 403) AND NOT passing`;
  const count = state.one<{ count: number }>(`SELECT count(*) AS count ${refused}`)?.count ?? 0;
  if (count < FEWEST_DOUBTFUL_REFUSALS) return;
  state.run(
    `UPDATE pages SET passing = ?, error = error || ? WHERE number IN (SELECT number ${refused})`,
    TROUBLE.transient,
    " It gave no page but the start, so it may be refusing the crawl.",
  );
}
