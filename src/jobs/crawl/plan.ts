import { availableParallelism } from "node:os";
import { join, resolve, sep } from "node:path";
import type { Term } from "../../formats/terms/matcher.js";
import type { Period } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { type Pattern, patternsOf } from "../../model/patterns.js";
import { checkOptions } from "../../net/fetcher.js";
import { type Mode, parseMode } from "../../read/modes.js";
import { hasCredentialOptions } from "../../run/credentials.js";
import type { KeepOptions, ReadOptions } from "../../run/options.js";
import { listOf, namesIn, oneOf, renderOf, settingsOf, wholeNumber } from "../../run/settings.js";
import { containingOf } from "../scrape/containing.js";
import { planOf, type ScrapePlan } from "../scrape/plan.js";
import type { CrawlOptions, CrawlScope } from "./options.js";

const NO_PAGES = `7z aac apk au avi avif bin bmp bz2 css csv deb dmg doc docx eot eps epub exe flac flv gif gz gzip ico ics
  iso jar jpeg jpg js json m4a m4v mid mjs mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg ogv otf pdf png pps ppt pptx ps psd
  ra ram rar rm rpm rss rtf svg swf tar tgz tif tiff ttf txt wav webm webp wma wmv woff woff2 xls xlsx xml xz zip`;

export const TRAP_DEPTH = 10;

/** The limits that may grow from one run to the next. */
export const LIMITS = ["depth", "maxPages", "trapDepth"] as const;

/** All that decides a crawl's result, as JSON. A folder takes one plan only, but for `LIMITS`. A key is its flag's name. */
export interface CrawlPlan {
  scope: CrawlScope;
  depth: number | null;
  /** Null in a crawl that was begun before there were trap rules. */
  trapDepth: number | null;
  maxPages: number | null;
  match: Pattern[];
  /** Left out if there are none. */
  containing?: Term[];
  /** Set with `--header` or `--cookies`, which themselves are never stored. */
  signedIn?: true;
  follow: Pattern[];
  exclude: Pattern[];
  followIn: string[];
  maxUrlLength: number;
  skipExt: string[];
  /** Those of `skipExt` that were named. The others are asked for where the name may be a page's. */
  namedExt: string[];
  ignoreParam: string[];
  keepSessions: boolean;
  ignoreRobots: boolean;
  sitemap: boolean;
  nearDuplicates: boolean;
  htmlFiles: boolean;
  /** Like a limit, it may be added from one run to the next. */
  assets: boolean;
  /** These three are left out if pages are read with no browser. */
  render?: true;
  waitFor?: string;
  scroll?: number;
  encoding: string | null;
  field: ScrapePlan | null;
  at: Period | null;
  /** In milliseconds; null for any. */
  within: number | null;
  mode: Mode;
  /** Empty when only the live site is read. */
  archive: string[];
}

/** How a crawl goes about it, which may change from one run to the next. */
export type CrawlSettings = Pick<
  CrawlOptions,
  "connections" | "delay" | "threads" | "timeout" | "userAgent" | "insecure" | "rate" | "shard"
> &
  KeepOptions & { archiveNames?: string[] };

function extensionsOf(given: CrawlOptions["skipExt"] = "default", byDefault: string[]): string[] {
  const names = namesIn(given).map((name) => name.toLowerCase().replace(/^\*?\./, ""));
  const listed = names.flatMap((name) => (name === "default" ? byDefault : name === "none" ? [] : name));
  return [...new Set(listed)].sort();
}

async function fieldsOf(options: CrawlOptions, isEarlierRun: boolean): Promise<ScrapePlan | null> {
  // A recipe for `scrape` may hold one.
  if ((options as { table?: string }).table !== undefined) {
    throw new UsageError('A crawl takes no "table". Crawl without it, and then run scrape --table on the folder.');
  }
  if (options.article || Object.keys(options.fields ?? {}).length > 0) return planOf(options, {}, isEarlierRun);
  const idle = (["each", "split", "join", "drop", "html", "optional"] as const).find(
    (name) => listOf(options[name])[0],
  );
  if (!idle) return null;
  const other = idle === "html" ? " To save whole pages, pass --html-files." : "";
  throw new UsageError(`--${idle} needs a field: add one such as -f title=h1.${other}`);
}

/** Checks the options, the selectors too. */
export async function crawlPlanOf(options: CrawlOptions, isEarlierRun = false): Promise<CrawlPlan> {
  const { archive, depth, maxPages, encoding } = options;
  const { at, within, archives } = settingsOf({
    ...keepOptionsOf(options),
    archive,
    at: options.at,
    within: options.within,
  });
  const mode = parseMode(options.mode ?? "live-only");
  // A recipe for `scrape` may hold a range, and today's site is no answer to it.
  const { from, to } = options as ReadOptions;
  if ((from ?? to) !== undefined && !at && options.atColumn === undefined && options.mode !== "live-only") {
    throw new UsageError('A crawl takes no "from" or "to". Name a date with --at, or pass --mode live-only.');
  }
  if ((options.scope as string) === "exact") {
    throw new UsageError("--scope exact leaves a crawl no link to follow. For the starts alone, give --depth 0.");
  }
  const followIn = listOf(options.followIn);
  if (followIn.length > 0) await (await import("../../formats/html/zones.js")).compileZone(followIn, "--follow-in");
  const render = renderOf(options);
  if (render?.waitFor !== undefined)
    await (await import("../../formats/html/zones.js")).compileTest(render.waitFor, "--wait-for");
  return {
    scope: oneOf("--scope", options.scope ?? "prefix", ["prefix", "host", "domain"]),
    depth: depth === undefined ? null : wholeNumber("--depth", depth, 0),
    trapDepth: wholeNumber("--trap-depth", options.trapDepth ?? TRAP_DEPTH),
    maxPages: maxPages === undefined ? null : wholeNumber("--max-pages", maxPages),
    match: patternsOf("--match", options.match, options),
    containing: containingOf(options),
    signedIn: hasCredentialOptions(options) || undefined,
    follow: patternsOf("--follow", options.follow, options),
    exclude: patternsOf("--exclude", options.exclude, options),
    followIn,
    maxUrlLength: wholeNumber("--max-url-length", options.maxUrlLength ?? 255),
    skipExt: extensionsOf(options.skipExt, NO_PAGES.split(/\s+/)),
    namedExt: extensionsOf(options.skipExt, []),
    ignoreParam: namesIn(options.ignoreParam).sort(),
    keepSessions: options.keepSessions ?? false,
    ignoreRobots: options.ignoreRobots ?? false,
    sitemap: options.sitemap ?? false,
    nearDuplicates: options.nearDuplicates ?? false,
    htmlFiles: options.htmlFiles ?? false,
    assets: options.assets ?? false,
    ...(render && { render: true, waitFor: render.waitFor, scroll: render.scroll || undefined }),
    encoding: encoding ? (await import("../../formats/html/encoding.js")).encodingNamed(encoding) : null,
    field: await fieldsOf(options, isEarlierRun),
    at: at ?? null,
    within: at && within < Infinity ? within : null,
    mode: at ? "archive-only" : mode,
    archive: at || mode !== "live-only" ? archives : [],
  };
}

/** The crawl's folder keeps all that is read, so a collection that holds the folder needs no copy. */
export function keepOptionsOf({ dir, collection: given, offline, step, before, scratch }: CrawlOptions): KeepOptions {
  const collection = given === undefined ? undefined : resolve(given);
  const holdsFolder = collection && join(resolve(dir), sep).startsWith(join(collection, sep));
  return { collection: holdsFolder && !offline ? undefined : collection, offline, step, before, scratch };
}

export function crawlSettingsOf(options: CrawlOptions): CrawlSettings {
  const { connections, delay, threads, timeout, userAgent, insecure, rate, shard } = options;
  const keeping = { ...keepOptionsOf(options), archiveNames: listOf(options.archive) };
  const settings = { connections, delay, threads, timeout, userAgent, insecure, rate, shard, ...keeping };
  settingsOf(settings);
  checkOptions(settings);
  return settings;
}

/** One core is busy fetching and keeping, and it can feed about three that parse. */
export const threadsOf = ({ threads }: CrawlSettings): number =>
  threads ?? Math.min(Math.max(availableParallelism() - 1, 1), 3);
