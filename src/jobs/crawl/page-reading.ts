import { decodePage, pageEncoding } from "../../formats/html/encoding.js";
import { findLinks, type LinkTag, refreshTarget } from "../../formats/html/links/find.js";
import type { PageInfo } from "../../formats/html/links/markup.js";
import { BacktrawlError, messageOf, UsageError } from "../../model/errors.js";
import type { PageFingerprint } from "./page-fingerprint.js";
import type { CrawlPlan } from "./plan.js";
import type { Head } from "./reader.js";
import { type Link, type Rules, rulesOf } from "./rules.js";

/** A `link` tag leads to style sheets, feeds and icons, so it is not among these. */
const LEAD_TO_PAGES = new Set<LinkTag>(["a", "area", "frame", "iframe"]);
const FIRST_FIELD = 4;
const REMEMBERED_SITES = 64;

export interface PageOrder {
  head: Head;
  body: Uint8Array;
  /** The folders of the site's starts, a line each. */
  folders: string;
}

/** What a crawl needs of a page. The lists are JSON, since they go to SQLite as they are. */
export interface Reading {
  encoding?: string;
  /** `[key, url, reason]` for each distinct link. */
  links?: string;
  /** The page's rows in `extracted.csv`, as a `Batch`. */
  extracted?: string;
  fingerprint?: PageFingerprint;
  error?: string;
}

export const linksAsJson = (links: Iterable<Link>): string =>
  JSON.stringify(Array.from(links, ({ key, url, reason }) => [key, url, reason]));

/** Gives the links inside what the selectors match. Undefined when there are no selectors. */
export async function compileZones(
  selectors: string[],
): Promise<((body: Buffer, page: PageInfo) => Buffer) | undefined> {
  if (selectors.length === 0) return undefined;
  const { compileFields } = await import("../../formats/html/fields/extract.js");
  const fields = Object.fromEntries(["css:base[href]", ...selectors].map((selector) => [selector, [selector]]));
  const extract = await compileFields({ fields, html: true }).catch((error: unknown) => {
    throw new UsageError(messageOf(error).replace(/^The field "/, '--follow-in "'));
  });
  return (body, page) =>
    Buffer.from(
      extract(decodePage(body, page.contentType, page.encoding))
        .rows.flat()
        .join(""),
    );
}

export function unparsable(error: unknown): string {
  return error instanceof BacktrawlError ? error.message : `The page can't be parsed (${messageOf(error)}).`;
}

/** Returns the function that reads a 2xx HTML page. Where a step fails, what the earlier ones found is kept. */
export async function pageReader(plan: CrawlPlan): Promise<(order: PageOrder) => Promise<Reading>> {
  const fields = plan.field && (await (await import("../scrape/work.js")).pageWork(plan.field));
  const text = plan.nearDuplicates && (await import("./page-fingerprint.js"));
  const zones = await compileZones(plan.followIn);
  const known = new Map<string, Rules>();

  function rulesFor(folders: string): Rules {
    if (known.size > REMEMBERED_SITES) known.clear();
    const rules = known.get(folders) ?? rulesOf(plan, folders.split("\n"));
    known.set(folders, rules);
    return rules;
  }

  function linksIn(body: Buffer, page: PageInfo, rules: Rules): Iterable<Link> {
    const { targets, tags } = zones
      ? findLinks(zones(body, page), { ...page, encoding: "utf-8" })
      : findLinks(body, page);
    const followed = new Set(targets.filter((_, index) => LEAD_TO_PAGES.has(tags[index] as LinkTag)));
    const refresh = refreshTarget(body, page);
    const links = new Map<string, Link>();
    for (const target of refresh ? [refresh, ...followed] : followed) {
      const link = rules.link(target);
      if (!links.has(link.key)) links.set(link.key, link);
    }
    return links.values();
  }

  return async ({ head, body: bytes, folders }) => {
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const contentType = head.headers["content-type"];
    const rules = rulesFor(folders);
    const reading: Reading = {};
    try {
      const encoding = pageEncoding(body, contentType, plan.encoding ?? undefined);
      reading.encoding = encoding;
      const page = { url: head.url, contentType, encoding: plan.encoding ?? undefined };
      reading.links = linksAsJson(linksIn(body, page, rules));
      if (!rules.matches(head.url)) return reading;
      const found = await fields?.rows({ ...head, body: async function* () {} }, body);
      const cells = found?.batch.cells.slice(FIRST_FIELD).flat() ?? [];
      if (cells.some((cell) => cell !== null)) reading.extracted = JSON.stringify(found?.batch);
      if (text) reading.fingerprint = text.pageFingerprint(decodePage(body, contentType, page.encoding), cells);
    } catch (error) {
      reading.error = unparsable(error);
    }
    return reading;
  };
}
