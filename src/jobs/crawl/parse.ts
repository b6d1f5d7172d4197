import type { FoundAddress } from "../../formats/html/addresses/find.js";
import { decodePage, pageEncoding, undecodableFlaw, utf8Page } from "../../formats/html/encoding.js";
import { findLinks, type LinkTag } from "../../formats/html/links/find.js";
import { ENCODED_REPLACEMENT } from "../../formats/html/links/resolve.js";
import { type OnwardPage, refreshTargets } from "../../formats/html/onward.js";
import { visibleText } from "../../formats/html/scanned/visible-text.js";
import { shellFlaw } from "../../formats/html/shell.js";
import { mentionsLogout } from "../../formats/login-words.js";
import type { CaptureHead } from "../../model/capture.js";
import type { Flaw } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { unparsable } from "../../run/page-work.js";
import type { ThreadHandler } from "../../run/thread.js";
import type { PageFingerprint } from "./fingerprint.js";
import type { CrawlPlan } from "./plan.js";
import { type CrawlRules, type PackedLink, packedLink, rulesOf } from "./rules.js";

/** A `link` tag leads to style sheets, feeds and icons, so it is not among these. */
const LEAD_TO_PAGES = new Set<LinkTag>(["a", "area", "frame", "iframe"]);
const FIRST_FIELD = 4;
const REMEMBERED_SITES = 64;

export interface PageToParse {
  head: CaptureHead;
  body: Uint8Array;
  /** The areas of the site's starts, as JSON. */
  areas: string;
  /** The date at which the site is crawled. */
  at: CrawlPlan["at"];
  /** More links: where its scripts sent the reader. */
  onward?: string[];
}

/** What a crawl needs of a page. The lists are JSON, which passes between threads faster than objects do. */
export interface ParsedPage {
  encoding?: string;
  /** A `PackedLink` for each distinct link. */
  links?: string;
  /** With credentials, the links that are called "log out". */
  logouts?: string[];
  /** With `--assets`, `[url, kind]` for each. */
  assets?: string;
  /** The page's rows in `extracted.csv`, as a `Batch`. */
  extracted?: string;
  fingerprint?: PageFingerprint;
  /** With `--containing`: whether the page shows one of the terms. */
  hasHit?: boolean;
  flaw?: Flaw;
  error?: string;
}

export const assetsAsJson = (addresses: FoundAddress[]): string =>
  JSON.stringify(addresses.flatMap(({ url, kind }) => (kind === "anchor" ? [] : [[withoutCredentials(url), kind]])));

/** What a thread of the pool does with a 2xx HTML page. Where a step fails, what the earlier ones found is kept. */
export async function openThread(plan: CrawlPlan): Promise<ThreadHandler<PageToParse, ParsedPage>> {
  const fields = plan.field && (await (await import("../scrape/work.js")).pageWork(plan.field));
  const text = plan.nearDuplicates && (await import("./fingerprint.js"));
  const contains = plan.containing && (await import("../../formats/terms/searchable.js")).containsAny(plan.containing);
  const addresses = plan.assets && (await import("../../formats/html/addresses/find.js"));
  const login = plan.signedIn && (await import("../../formats/html/login-page.js"));
  const zone =
    plan.followIn.length > 0
      ? await (await import("../../formats/html/zones.js")).compileZone(plan.followIn, "--follow-in")
      : undefined;
  const known = new Map<string, CrawlRules>();

  function rulesFor(areas: string, at: CrawlPlan["at"]): CrawlRules {
    if (known.size > REMEMBERED_SITES) known.clear();
    const key = `${at?.start} ${areas}`;
    const rules = known.get(key) ?? rulesOf({ ...plan, at }, JSON.parse(areas));
    known.set(key, rules);
    return rules;
  }

  /** The page's distinct links, as JSON. */
  function linksIn(body: Buffer, page: OnwardPage, rules: CrawlRules, onward: string[] = []): string {
    const { targets, tags } = findLinks(body, page, { zone });
    const keys = new Set<string>();
    const rows: PackedLink[] = [];
    function add(target: string): void {
      const link = rules.link(target);
      if (keys.size < keys.add(link.key).size) rows.push(packedLink(link));
    }
    onward.forEach(add);
    refreshTargets(body, page).forEach(add);
    targets.forEach((target, index) => {
      if (LEAD_TO_PAGES.has(tags[index] as LinkTag)) add(target);
    });
    return JSON.stringify(rows);
  }

  return async ({ head, body: bytes, areas, at, onward }) => {
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const contentType = head.headers["content-type"];
    const rules = rulesFor(areas, at);
    const parsed: ParsedPage = {};
    try {
      const encoding = pageEncoding(body, contentType, plan.encoding ?? undefined);
      parsed.encoding = encoding;
      const page = { url: head.url, contentType, encoding: plan.encoding ?? undefined, refresh: head.headers.refresh };
      parsed.links = linksIn(body, page, rules, onward);
      if (ENCODED_REPLACEMENT.test(parsed.links)) {
        const linksOf = (html: string): string => linksIn(Buffer.from(html), { ...page, encoding: "utf-8" }, rules);
        parsed.flaw = await undecodableFlaw(body, page, linksOf);
      }
      const html = login ? decodePage(body, contentType, page.encoding) : "";
      if (login && mentionsLogout(html))
        parsed.logouts = login.logoutLinks(html, head.url).map((url) => rules.link(url).url);
      // With no links, a script shell hides the site behind it. Only a field that matches shows that it is none.
      const isWanted = rules.matches(head.url);
      if (parsed.links === "[]" && !(fields && isWanted)) parsed.flaw ??= shellFlaw(body, visibleText(body, page));
      if (!isWanted) return parsed;
      const searched = await contains?.(body, page);
      parsed.hasHit = searched?.hasHit;
      parsed.flaw ??= searched?.flaw;
      if (searched?.hasHit === false) return parsed;
      if (addresses) parsed.assets = assetsAsJson(addresses.findAddresses(body, { ...page, format: "html" }));
      const found = await fields?.(head, body);
      parsed.flaw ??= found?.flaw;
      const cells = found?.batch.cells.slice(FIRST_FIELD).flat() ?? [];
      // The last cell is the error, and a flaw alone is no match.
      const isFlawed = Boolean(head.flaws?.length || parsed.flaw);
      if (cells.slice(0, isFlawed ? -1 : undefined).some((cell) => cell !== null))
        parsed.extracted = JSON.stringify(found?.batch);
      if (text && !isFlawed)
        parsed.fingerprint = text.pageFingerprint(utf8Page(body, contentType, page.encoding), cells);
    } catch (error) {
      parsed.error = unparsable(error).message;
    }
    return parsed;
  };
}
