import { MAX_ROBOTS_BYTES, readRobots } from "../../formats/robots.js";
import { MAX_SITEMAP_BYTES, readSitemap, type Sitemap } from "../../formats/sitemap.js";
import { isSuccess, readBody } from "../../model/capture.js";
import { BacktrawlError, LimitError, StatusError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import { isTransientStatus } from "../../read/outages.js";
import type { ReadRequest } from "../../read/reader.js";
import type { CrawlContext } from "./context.js";
import { type SiteJob, timeOf } from "./site-job.js";

/** An index may list this many, by the protocol. It may not list another index, but some do. */
const MOST_SITEMAPS = 50_000;
const DEEPEST_INDEX = 3;

type SitemapRead = { url: string; pages: string[] } | { url: string; error: BacktrawlError };

const urlsIn = (addresses: string[], base: string): string[] =>
  addresses.flatMap((address) => webUrl(address, base)?.href ?? []).map(withoutCredentials);

async function bodyOf({ reader }: CrawlContext, request: ReadRequest, limit: number): Promise<Buffer> {
  const capture = await reader.open(request);
  const { status } = capture;
  try {
    if (!isSuccess(status))
      throw new StatusError(`The site answered with status ${status}.`, status, isTransientStatus(status));
    return await readBody(capture, limit);
  } finally {
    capture.discard?.();
  }
}

async function namedInRobots({ plan }: SiteJob, context: CrawlContext, origin: string): Promise<string[]> {
  const request = { url: `${origin}/robots.txt`, ...timeOf(plan), signal: context.signal };
  try {
    if (plan.mode !== "archive-only") return (await context.reader.robots(request)).sitemaps;
    return readRobots(await bodyOf(context, request, MAX_ROBOTS_BYTES), origin, "").sitemaps;
  } catch (error) {
    if (costsOneInput(error)) return [];
    throw error;
  }
}

async function sitemapAt(context: CrawlContext, request: ReadRequest): Promise<Sitemap | BacktrawlError> {
  try {
    return readSitemap(await bodyOf(context, request, MAX_SITEMAP_BYTES)) ?? new BacktrawlError("It is no sitemap.");
  } catch (error) {
    if (costsOneInput(error)) return error;
    throw error;
  }
}

/** Reads the sitemaps that the starts' robots.txt names, or else `/sitemap.xml`, and those that they list. */
export async function* sitemapsOf(job: SiteJob, context: CrawlContext): AsyncGenerator<SitemapRead> {
  const seen = new Set<string>();

  async function* read(url: string, linkedFrom: string, level: number): AsyncGenerator<SitemapRead> {
    if (seen.has(url)) return;
    const tooMany = seen.size >= MOST_SITEMAPS || level > DEEPEST_INDEX;
    if (!tooMany) seen.add(url);
    const sitemap = tooMany
      ? new LimitError(`It is past the limit of ${MOST_SITEMAPS} sitemaps, or of ${DEEPEST_INDEX} levels of indexes.`)
      : await sitemapAt(context, { url, linkedFrom, ...timeOf(job.plan), signal: context.signal });
    if (sitemap instanceof Error) yield { url, error: sitemap };
    else if (!sitemap.isIndex) yield { url, pages: urlsIn(sitemap.addresses, url) };
    else for (const listed of urlsIn(sitemap.addresses, url)) yield* read(listed, url, level + 1);
  }

  const answering = job.starts.filter(({ failure }) => !failure || failure.status !== null);
  for (const origin of new Set(answering.map(({ url }) => new URL(url).origin))) {
    const named = urlsIn(await namedInRobots(job, context, origin), origin);
    for (const url of named.length > 0 ? named : [`${origin}/sitemap.xml`]) yield* read(url, origin, 0);
  }
}
