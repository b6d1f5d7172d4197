import type { CaptureHead } from "../../model/capture.js";
import { isSuccess } from "../../model/capture.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { DisallowedError } from "../../net/robots.js";
import { abortable } from "../../net/waiting.js";
import type { HeldBody } from "../../read/page.js";
import type { CrawlContext } from "./context.js";
import { saveHtml } from "./html-files.js";
import type { ParsedPage } from "./parse.js";
import type { CrawlRules, Link } from "./rules.js";
import type { SiteJob } from "./site-job.js";
import { answered, endlessRedirects, failed, type PageOutcome, planOfStart, timeOf } from "./site-job.js";

export interface PageVisit {
  kind: "page";
  outcome: PageOutcome;
  parsed?: ParsedPage;
  file?: string;
}

export type Visit = PageVisit | { kind: "redirect"; to: Link } | { kind: "disallowed" };

/** A URL and the redirects from it, as far as they were fetched. Only the last may lack a visit. */
export type RedirectChain = (Link & { visit?: Visit })[];

export interface Visits {
  from(link: Link, linkedFrom: string | undefined): Promise<RedirectChain>;
  /** Call once the frontier has the chain. */
  forget(chain: RedirectChain): void;
}

export const foldersOf = ({ starts }: SiteJob): string[] => [...new Set(starts.map(({ folder }) => folder))];

/** Fetches and parses a site's pages, each once, however many redirects lead to it at the same time. */
export function openVisits(
  job: SiteJob,
  context: CrawlContext,
  rules: CrawlRules,
  isSettled: (key: string) => boolean,
): Visits {
  const { plan, folder, starts } = job;
  const { signal } = context;
  const folders = foldersOf(job).join("\n");
  /** A start's page is read at its own date, which may differ a little from that of the others. */
  const startPlans = new Map(starts.toReversed().map((start) => [rules.link(start.url).key, planOfStart(plan, start)]));
  const mayFetch = ({ key, reason }: Link): boolean => !reason || startPlans.has(key);
  const mayFollow = (url: string): boolean => mayFetch(rules.link(url));
  const visits = new Map<string, Promise<Visit>>();
  for (const { url, failure: outcome } of starts.toReversed()) {
    const { key } = rules.link(url);
    if (outcome) visits.set(key, Promise.resolve({ kind: "page", outcome }));
    else visits.delete(key);
  }

  async function pageVisit(key: string, head: CaptureHead, body: HeldBody): Promise<Visit> {
    const outcome = answered(head);
    let file: string | undefined;
    const save = async (html: Buffer): Promise<void> => {
      if (plan.htmlFiles && rules.matches(head.url)) file = await saveHtml(folder, key, html);
    };
    const parsed = isSuccess(head.status)
      ? await abortable(context.parse({ head, folders, at: plan.at }, body, save), signal)
      : undefined;
    return { kind: "page", outcome: { ...outcome, error: parsed?.error ?? outcome.error }, parsed, file };
  }

  /** A redirect to another spelling of the same page, as from http to https, is part of the visit. */
  async function visit({ key, url: first }: Link, source: string | undefined): Promise<Visit> {
    const isSamePage = (url: string): boolean => rules.link(url).key === key;
    const own = startPlans.get(key) ?? plan;
    const asked = new Set<string>();
    for (let url = first, linkedFrom = source; !asked.has(url) && asked.size <= MAX_REDIRECTS; ) {
      asked.add(url);
      const hop = await context.hop({ ...timeOf(own), url, linkedFrom, signal, mayFollow, isSamePage });
      if (hop.kind === "response") return pageVisit(key, hop.head, hop.body).finally(hop.body.release);
      if (hop.kind === "failure") {
        if (hop.error instanceof DisallowedError) return { kind: "disallowed" };
        return { kind: "page", outcome: failed(own, url, hop.error, hop.head) };
      }
      const to = rules.link(hop.to);
      if (to.key !== key) return { kind: "redirect", to };
      [url, linkedFrom] = [hop.to, url];
    }
    return { kind: "page", outcome: failed(own, first, endlessRedirects()) };
  }

  return {
    async from(first, source) {
      const chain: RedirectChain = [];
      for (let link = first, linkedFrom = source; chain.length <= MAX_REDIRECTS; ) {
        if (chain.some(({ key }) => key === link.key)) break;
        if (link !== first && (!mayFetch(link) || isSettled(link.key))) return [...chain, link];
        const visiting = visits.get(link.key) ?? visit(link, linkedFrom);
        visits.set(link.key, visiting);
        const found = await visiting;
        chain.push({ ...link, visit: found });
        if (found.kind !== "redirect") break;
        [link, linkedFrom] = [found.to, link.url];
      }
      return chain;
    },
    forget(chain) {
      for (const { key } of chain) visits.delete(key);
    },
  };
}
