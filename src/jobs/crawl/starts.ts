import { surtKey } from "../../formats/cdxj.js";
import { type Failure, UsageError } from "../../model/errors.js";
import { reviveError } from "../../model/failures.js";
import { siteOf } from "../../model/sites.js";
import { pageKey, withoutCredentials } from "../../model/urls.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import type { KeyedSemaphore } from "../../net/waiting.js";
import { type Inputs, openInputs } from "../../run/inputs/inputs.js";
import { settingsOf, shardOf } from "../../run/settings.js";
import type { CrawlContext } from "./context.js";
import type { CrawlOptions } from "./options.js";
import type { CrawlPlan } from "./plan.js";
import { folderOf, rulesOf } from "./rules.js";
import type { Start } from "./site-job.js";
import { answered, endlessRedirects, failed } from "./site-job.js";

export type Given = Pick<Start, "given" | "linkedFrom">;

export interface GivenStarts {
  starts: Given[];
  /** The start URLs that hold a password. */
  logins: string[];
  /** The rows of a table that name no URL. */
  unusable: Failure[];
  /** The date and archive to crawl, when the starts are mementos. */
  past: Pick<CrawlOptions, "at" | "archive">;
}

export async function givenStarts(inputs: Inputs, { archive, at, column, signal }: CrawlOptions): Promise<GivenStarts> {
  const opened = await openInputs(inputs, {
    // A start that is plainly a memento sets the date of the whole crawl, so it is told before any site is asked.
    settings: settingsOf({ archive, mode: "archive-only" }),
    want: "pages",
    column,
    signal,
    onStray() {},
  });
  const starts = new Map<string, Given>();
  const found: Omit<GivenStarts, "starts"> = { logins: [], unusable: [], past: {} };
  const dates = new Set<string | undefined>();
  try {
    for await (const source of opened.sources()) {
      if (source.kind === "settled") {
        found.unusable.push(...source.failures.map(({ input, error }) => ({ input, error: reviveError(error) })));
        continue;
      }
      if (source.kind === "file") {
        throw new UsageError(`A crawl starts from a URL. To crawl what ${source.name} holds, add --archive and --at.`);
      }
      if (source.kind === "listing")
        throw new UsageError("A crawl takes no *. Give the site's URL, and --scope or --at.");
      const given = withoutCredentials(source.url);
      if (given !== source.url) found.logins.push(source.url);
      const linkedFrom =
        source.kind === "live" && source.linkedFrom ? withoutCredentials(source.linkedFrom) : undefined;
      if (!starts.has(pageKey(given))) starts.set(pageKey(given), { given, linkedFrom });
      dates.add(source.kind === "memento" ? source.timestamp : source.kind === "record" ? source.date : undefined);
      if (source.kind === "memento") found.past = { at: at ?? source.timestamp, archive: archive ?? source.archive };
      if (source.kind === "record") found.past = { at: at ?? source.date, archive: archive ?? source.path };
    }
  } finally {
    await opened.close();
  }
  if (dates.size > 1 && at === undefined) {
    throw new UsageError("The starts are from several dates, and a crawl has one. Name it with --at.");
  }
  if (starts.size === 0)
    throw new UsageError(`There is no URL to start from. ${found.unusable[0]?.error.message ?? ""}`);
  return { ...found, starts: [...starts.values()] };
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
  start: Given,
  plan: CrawlPlan,
  { hop: read, signal }: CrawlContext,
  lock: KeyedSemaphore,
): Promise<Start> {
  const { given } = start;
  const { link } = rulesOf(plan, []);
  const unmoved = { given, url: given, folder: folderOf(given), linkedFrom: start.linkedFrom };
  const asked = new Set<string>();
  for (let url = given, { linkedFrom } = start; !asked.has(url) && asked.size <= MAX_REDIRECTS; ) {
    asked.add(url);
    // Of two starts that lead to one page, the second waits, and then finds it in the collection.
    const leave = await lock(url, 1, signal);
    const isSamePage = (found: string): boolean => link(found).key === link(url).key;
    const hop = await read({ url, linkedFrom, signal, isSamePage }).finally(leave);
    if (hop.kind === "failure") {
      return { ...unmoved, failure: { ...failed(plan, given, hop.error, hop.head), url: given } };
    }
    if (hop.kind === "response") {
      hop.body.release();
      const outcome = answered(hop.head);
      // An archive may hold `/blog/` as `/blog`, which must not widen the scope to the whole site.
      const respelled = hop.head.archive && surtKey(url) === surtKey(given) && given.endsWith("/");
      const folder = folderOf(respelled ? given : url);
      return { given, url, folder, linkedFrom, failure: outcome.error ? outcome : undefined };
    }
    [url, linkedFrom] = [hop.to, url];
  }
  return { ...unmoved, failure: failed(plan, given, endlessRedirects()) };
}
