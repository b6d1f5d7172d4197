// Starts may bring their own dates. Those of one site and date are crawled together, and a folder holds each page once.
import { isDeepStrictEqual } from "node:util";
import { isoDate, type Period, shortestTimestamp } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import type { CrawlPlan } from "./plan.js";
import { folderOf, rulesOf } from "./rules.js";
import { areasOf, failed, groupedBy, planOfStart, type SiteJob, type Start } from "./site-job.js";

/** The starts that are crawled together, with the plan that has their date. */
export type StartGroup = Pick<SiteJob, "site" | "starts" | "plan">;

/** The pages of one harvest link to a site at many seconds, which `--within` makes one date. */
function isSameDate({ past: first }: Start, { past: later }: Start): boolean {
  if (!first || !later) return first === later;
  const isNear = later.at.start - first.at.start <= (first.within ?? Infinity);
  return isDeepStrictEqual(first.at, later.at) || Boolean(first.isLink && later.isLink && isNear);
}

/** Starts with no date come first. */
export const byDate = ({ past: a }: Start, { past: b }: Start): number =>
  a && b ? a.at.start - b.at.start || a.at.end - b.at.end : Number(Boolean(a)) - Number(Boolean(b));

/** The groups of each site. */
function groupsBySite(all: Start[], plan: CrawlPlan): StartGroup[][] {
  const sites = groupedBy(all, ({ url }) => siteOf(url));
  return Array.from(sites, ([site, own]) => {
    const dates: [Start, ...Start[]][] = [];
    for (const start of own.toSorted(byDate)) {
      const last = dates.at(-1);
      // With `--at`, starts differ at most in their archive.
      if (last && (plan.at || isSameDate(last[0], start))) last.push(start);
      else dates.push([start]);
    }
    return dates.map((dated) => {
      const [first] = dated;
      // Where two starts are one page or one host, the first counts, and that should be one that answered.
      const starts = dated.toSorted((a, b) => Number(Boolean(a.failure)) - Number(Boolean(b.failure)));
      // An archive that several starts name takes its last place, so that all their files come before `--archive`.
      const archive = [...new Set(dated.flatMap(({ past }) => (past ?? plan).archive).reverse())].reverse();
      const name = first.past ? `${site} ${first.past.at.start} ${first.past.at.end}` : site;
      return { site: name, starts, plan: { ...planOfStart(plan, first), archive } };
    });
  });
}

export const startGroups = (starts: Start[], plan: CrawlPlan): StartGroup[] => groupsBySite(starts, plan).flat();

/** Pairs of starts with different dates, of which the second lies in the scope of the first. */
function* overlaps(starts: Start[], plan: CrawlPlan): Generator<[Start, Start]> {
  const covers = (group: StartGroup, outer: Start[]): ((start: Start) => boolean) => {
    const { link } = rulesOf(group.plan, areasOf(outer));
    return ({ url, failure }) => !failure && link(url).reason !== "scope";
  };
  for (const groups of groupsBySite(starts, plan).filter(({ length }) => length > 1)) {
    for (const group of groups) {
      const own = group.starts.filter(({ failure }) => !failure);
      const others = groups.flatMap((other) => (other === group ? [] : other.starts));
      for (const inner of others.filter(covers(group, own))) {
        const outer = own.find((start) => covers(group, [start])(inner));
        if (outer) yield [outer, inner];
      }
    }
  }
}

function spelled(at: Period): string {
  const digits = shortestTimestamp(at).length;
  return isoDate(at.start).slice(0, digits > 8 ? undefined : digits * 1.5 - 2);
}

const described = ({ given, past }: Start): string => `${given} ${past ? `at ${spelled(past.at)}` : "with no date"}`;

/** Throws if two starts would have a page read at two dates. */
export function refuseOverlaps(starts: Start[], plan: CrawlPlan, hasAtColumn: boolean): void {
  const [pair] = overlaps(starts, plan);
  if (!pair) return;
  const oneDate = hasAtColumn ? "give those rows one date" : "name one date for all with --at";
  throw new UsageError(
    `The starts ${pair.map(described).join(" and ")} share pages, and a crawl's folder holds each page once. ` +
      `Crawl each date into a folder of its own, or ${oneDate}.`,
  );
}

/** The start as it is before any redirect. */
export const unmoved = ({ given, linkedFrom, past }: Pick<Start, "given" | "linkedFrom" | "past">): Start => ({
  given,
  url: given,
  folder: folderOf(given),
  linkedFrom,
  past,
});

/** A start whose redirects lead among the pages of another date fails, so that the others can be crawled. */
export function withoutOverlaps(followed: Start[], plan: CrawlPlan): Start[] {
  const lost = new Map<Start, Start>();
  for (const [outer, inner] of overlaps(followed, plan)) {
    if (lost.has(outer) || lost.has(inner)) continue;
    const [loser, winner] = inner.url === inner.given && outer.url !== outer.given ? [outer, inner] : [inner, outer];
    const error = new BacktrawlError(
      `It leads to ${loser.url}, which shares pages with the start ${described(winner)}. Crawl it into a folder of its own.`,
    );
    lost.set(loser, { ...unmoved(loser), failure: failed(planOfStart(plan, loser), loser.given, error) });
  }
  // A start that is gone may have been the one that made two dates of links one.
  const left = followed.map((start) => lost.get(start) ?? start);
  return lost.size > 0 ? withoutOverlaps(left, plan) : left;
}
