import { DAY, type Period, parsePeriod } from "../../model/dates.js";
import { ArchiveDownError, UsageError } from "../../model/errors.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import type { Fetcher, FetchResponse } from "../../net/fetcher.js";
import { refusal, textOf, type Verdict, verdictOn } from "../responses.js";

/** One of Common Crawl's crawls, each of which has an index of its own. */
export interface Crawl {
  /** Where its index takes queries. */
  endpoint: string;
  /** No capture of it lies outside. */
  period: Period;
}

/** The crawls, oldest first. */
export async function readCrawls(address: string, fetch: Fetcher, signal?: AbortSignal): Promise<Crawl[]> {
  const archive = withoutCredentials(address);
  const response = await fetch({ url: `${address}/collinfo.json`, signal });
  const text = await textOf(response).finally(() => response.discard());
  if (response.status !== 200) throw refusal(archive, "its crawls", response, text);
  const crawls = entriesOf(text).map((entry): Crawl => {
    const named = webUrl(`${entry["cdx-api"]}`, `${address}/`);
    if (!named || !entry["cdx-api"]) {
      throw new ArchiveDownError(`${archive} lists the crawl ${entry.id} without its index. Try again later.`);
    }
    // Queries stay on the host that the user chose, also where a mirror copies the list as it is.
    const endpoint = new URL(named.pathname.replace(/^\/+/, "/"), address).href;
    // The listed dates are those of the crawler's run, and stray captures lie just beyond them.
    const start = (periodOf(entry.from)?.start ?? -Infinity) - DAY;
    return { endpoint, period: { start, end: (periodOf(entry.to)?.end ?? Infinity) + DAY } };
  });
  return crawls.reverse().sort((a, b) => a.period.start - b.period.start || 0);
}

export async function judgeCrawls(response: FetchResponse): Promise<Verdict> {
  return response.status === 200 && entriesOf(await textOf(response)).length > 0 ? "final" : verdictOn(response);
}

function entriesOf(text: string): Record<string, unknown>[] {
  try {
    const entries: unknown = JSON.parse(text);
    return Array.isArray(entries) ? entries.map((entry) => ({ ...entry })) : [];
  } catch {
    return [];
  }
}

function periodOf(date: unknown): Period | undefined {
  try {
    return parsePeriod(`${date}`);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** Groups crawls, given oldest first, so that no two groups overlap in time. */
export function overlapping(crawls: Crawl[]): Crawl[][] {
  const groups: Crawl[][] = [];
  let end = -Infinity;
  for (const crawl of crawls) {
    const group = groups.at(-1);
    if (group && crawl.period.start <= end) group.push(crawl);
    else groups.push([crawl]);
    end = Math.max(end, crawl.period.end);
  }
  return groups;
}
