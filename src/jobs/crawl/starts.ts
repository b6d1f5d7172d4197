import { isLocal, placesOfLinks } from "../../archives/addresses.js";
import { archiveAddress } from "../../archives/list.js";
import { hasPrivateInput } from "../../collection/private-marks.js";
import { surtKey } from "../../formats/cdxj.js";
import { type Period, parsePeriod } from "../../model/dates.js";
import { type Failure, UsageError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import { mayMend } from "../../model/flaws.js";
import type { Cell } from "../../model/rows.js";
import { siteOf } from "../../model/sites.js";
import { pageKey, withoutCredentials, withoutFragment } from "../../model/urls.js";
import type { Credentials } from "../../net/credentials.js";
import type { KeyedSemaphore } from "../../net/waiting.js";
import { parseMode } from "../../read/modes.js";
import { credentialsOf } from "../../run/credentials.js";
import { type Inputs, openInputs } from "../../run/inputs/inputs.js";
import { columnKey } from "../../run/inputs/open-input.js";
import { namesIn, type Settings, settingsOf, shardOf } from "../../run/settings.js";
import type { PageUnit } from "../../run/unit.js";
import { absolutePath } from "../../storage/paths.js";
import { type CarriedByStart, mergedCells } from "./carry.js";
import type { CrawlContext } from "./context.js";
import { byDate, refuseOverlaps, unmoved } from "./dates.js";
import { FollowedRedirects } from "./detours.js";
import type { CrawlOptions } from "./options.js";
import { type CrawlPlan, keepOptionsOf } from "./plan.js";
import { areaOf, routeOf, rulesOf } from "./rules.js";
import {
  answered,
  challenged,
  endlessRedirects,
  failed,
  type Past,
  planOfStart,
  type Start,
  timeOf,
} from "./site-job.js";

export interface GivenStarts {
  /** Before their redirects. */
  starts: Start[];
  credentials: Credentials;
  /** Whether they come from a table that is made of private pages. */
  isPrivate: boolean;
  /** The rows of a table that name no URL. */
  unusable: Failure[];
  carried: CarriedByStart;
}

/** The start's own date and archives. Undefined when those of the whole crawl apply. */
function pastOf(
  source: Exclude<PageUnit, { kind: "saved" }>,
  options: CrawlOptions,
  { at, within, archives }: Settings,
): Past | undefined {
  const dated = (own: Period, archive: string[]): Past => ({
    at: at ?? own,
    within: within < Infinity ? within : null,
    archive: [...new Set(archive)],
  });
  if (source.kind === "near") return dated(source.at, archives);
  if (source.kind === "live" || (asksLive(options) && !at && options.atColumn === undefined)) return undefined;
  const [date, place] =
    source.kind === "memento"
      ? [source.timestamp, source.archive]
      : [source.date, archiveAddress(absolutePath(source.path))];
  const named = options.archive === undefined ? [] : archives;
  if (source.kind === "record" || !source.isLink) return dated(parsePeriod(date), [place, ...named]);
  if (at && (named.length > 0 || isLocal(place))) return undefined;
  return { ...dated(parsePeriod(date), [...placesOfLinks(place), ...archives]), isLink: true };
}

export const carriedNames = ({ carry }: Pick<CrawlOptions, "carry">): string[] =>
  namesIn(carry).filter((name, at, all) => all.map(columnKey).indexOf(columnKey(name)) === at);

const asksLive = ({ mode }: CrawlOptions): boolean => mode !== undefined && parseMode(mode) === "live-only";

/** Refuses starts that can't share a folder, before any site is asked. */
export async function givenStarts(
  inputs: Inputs,
  options: CrawlOptions,
  plan: CrawlPlan,
  onUnfinished: (failure: Failure) => void,
): Promise<GivenStarts> {
  const { archive, at, atColumn, within, column, carry, signal } = options;
  const settings = settingsOf({ ...keepOptionsOf(options), archive, at, atColumn, within, render: plan.render });
  const credentials = credentialsOf(options, settings.archives);
  const opened = await openInputs(inputs, {
    credentials,
    // `--at` replaces a memento's date here, however far off that is.
    settings: { ...settings, at: undefined, mode: asksLive(options) ? "live-only" : "archive-only" },
    want: "pages",
    column,
    carry,
    atColumn,
    signal,
    onStray() {},
    onUnfinished,
    watcher: options.watcher,
  });
  const keyOf = (given: string): string => pageKey(given) + routeOf(given, plan);
  /** By page, and then by date. */
  const pages = new Map<string, Map<string, Start>>();
  const found: Omit<GivenStarts, "starts" | "carried"> = {
    credentials,
    isPrivate: hasPrivateInput(opened.paths),
    unusable: [],
  };
  const names = carriedNames(options);
  const places = names.map((name) => opened.carried.findIndex((column) => columnKey(column.name) === columnKey(name)));
  const carriedRows = new Map<string, Cell[][]>();
  try {
    for await (const source of opened.sources()) {
      if (source.kind === "settled") {
        found.unusable.push(...source.failures.map(({ input, error }) => ({ input, error: reviveError(error) })));
        continue;
      }
      if (source.kind === "file") {
        throw new UsageError(`A crawl starts from a URL. To crawl what ${source.name} holds, add --archive and --at.`);
      }
      if (source.kind === "saved") {
        throw new UsageError(
          `A crawl starts from a URL, and ${source.path} is a saved page or a PDF. Give it to scrape, search or check.`,
        );
      }
      if (source.kind === "listing")
        throw new UsageError(
          "A crawl can't start from a URL with a *. Give the site's own URL, and add --scope or --at if you need them.",
        );
      const given = withoutFragment(withoutCredentials(source.url)) + routeOf(source.url, plan);
      const past = pastOf(source, options, settings);
      if (withoutCredentials(source.url) !== source.url) {
        if (past || plan.mode === "archive-only" || options.queue !== undefined) {
          throw new UsageError("A password in a start URL is never sent to an archive or a queue. Take it out.");
        }
        credentials.addPassword(source.url);
      }
      const linkedFrom =
        source.kind === "live" && source.linkedFrom ? withoutCredentials(source.linkedFrom) : undefined;
      const key = keyOf(given);
      const dates = pages.get(key) ?? new Map<string, Start>();
      const date = JSON.stringify(past?.at ?? plan.at);
      if (!dates.has(date)) dates.set(date, unmoved({ given, linkedFrom, past }));
      pages.set(key, dates);
      if (names.length === 0) continue;
      const cells = places.map((place) => source.carried?.[place] ?? null);
      if (!carriedRows.get(key)?.push(cells)) carriedRows.set(key, [cells]);
    }
  } finally {
    await opened.close();
  }
  if (pages.size === 0)
    throw new UsageError(`There is no URL to start from. ${found.unusable[0]?.error.message ?? ""}`);
  credentials.endInputs();
  const byPage = Array.from(pages.values(), (dates) => [...dates.values()].sort(byDate));
  refuseOverlaps(byPage.flat(), plan, atColumn !== undefined);
  const starts = byPage.flatMap((dates) => dates.slice(0, 1));
  const cells = starts.map(({ given }) => [given, mergedCells(carriedRows.get(keyOf(given)) ?? [])]);
  return { ...found, starts, carried: { names, cells: Object.fromEntries(cells) } };
}

/** One shard's starts. The sites are sorted and dealt out in turn, so the order of the inputs doesn't matter. */
export function shareOf(all: GivenStarts, shard: string | undefined): GivenStarts {
  if (shard === undefined) return all;
  const { number, count } = shardOf(shard);
  const sites = [...new Set(all.starts.map(({ given }) => siteOf(given)))].sort();
  const own = new Set(sites.filter((_, index) => index % count === number - 1));
  const starts = all.starts.filter(({ given }) => own.has(siteOf(given)));
  return { ...all, starts, unusable: number === 1 ? all.unusable : [] };
}

/** Follows a start's redirects, wherever they lead. The page is kept, so the site's crawl won't fetch it again. */
export async function followStart(
  start: Start,
  whole: CrawlPlan,
  { hop: read, signal }: CrawlContext,
  lock: KeyedSemaphore,
): Promise<Start> {
  const { given, past } = start;
  const plan = planOfStart(whole, start);
  const { link } = rulesOf(plan, []);
  const followed = new FollowedRedirects();
  for (let url = withoutFragment(given), { linkedFrom } = start; followed.mayAsk(url); ) {
    // Of two starts that lead to one page, the second waits, and then finds it in the collection.
    const leave = await lock(url, 1, signal);
    const isSamePage = (found: string): boolean => link(found).key === link(url).key;
    const askAgain = followed.askAgain(url);
    const hop = await read({ ...timeOf(plan), url, linkedFrom, signal, isSamePage, askAgain }).finally(leave);
    if (hop.kind === "failure") {
      return { ...start, failure: { ...failed(plan, given, hop.error, hop.head), url: given } };
    }
    if (hop.kind === "refusal") {
      const outcome = hop.isChallenge ? challenged(hop.head) : { ...answered(hop.head), passing: true };
      return { ...start, failure: { ...outcome, url: given } };
    }
    if (hop.kind === "response") {
      hop.body.release();
      const outcome = answered(hop.head);
      // An archive may hold `/blog/` as `/blog`, which must not widen the scope to the whole site.
      const respelled = hop.head.archive && surtKey(url) === surtKey(given) && given.endsWith("/");
      const area = areaOf(respelled ? [given] : followed.wayTo(url));
      const isStandIn = mayMend(hop.head.flaws) || undefined;
      return {
        given,
        url: url + routeOf(given, plan),
        ...area,
        linkedFrom,
        past,
        failure: outcome.error ? outcome : undefined,
        isStandIn,
      };
    }
    if (hop.kind !== "redirect") break;
    followed.add(url, hop);
    [url, linkedFrom] = [hop.to, url];
  }
  return { ...start, failure: failed(plan, given, endlessRedirects()) };
}
