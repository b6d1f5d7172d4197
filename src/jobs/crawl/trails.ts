import { isHtml, isSuccess } from "../../model/capture.js";
import { DisallowedError } from "../../net/robots.js";
import { abortable } from "../../net/waiting.js";
import { saveHtml } from "./html-files.js";
import { answered, endlessRedirects, failed, MAX_REDIRECTS, type Outcome } from "./outcome.js";
import type { Reading } from "./page-reading.js";
import { type Answer, urlReader } from "./reader.js";
import type { Link, Rules } from "./rules.js";
import type { SiteJob } from "./site-job.js";
import type { Tools } from "./tools.js";

export interface PageVisit {
  kind: "page";
  outcome: Outcome;
  reading?: Reading;
  file?: string;
}

export type Visit = PageVisit | { kind: "redirect"; to: Link } | { kind: "disallowed" };

/** A URL and the redirects from it, as far as they were fetched. Only the last may lack a visit. */
export type Trail = (Link & { visit?: Visit })[];

export interface Trails {
  from(link: Link, linkedFrom: string | undefined): Promise<Trail>;
  /** Call once the frontier has the trail. */
  forget(trail: Trail): void;
}

/** Where a server names no type, a browser goes by the first bytes. */
function isPage({ head, body }: Answer & { kind: "page" }): boolean {
  const type = head.headers["content-type"];
  return isSuccess(head.status) && (type ? isHtml(type) : /^(\xef\xbb\xbf)?\s*</.test(body.toString("latin1", 0, 512)));
}

export const foldersOf = ({ starts }: SiteJob): string[] => [...new Set(starts.map(({ folder }) => folder))];

/** Fetches and parses a site's pages, each once, however many redirects lead to it at the same time. */
export function openTrails(job: SiteJob, tools: Tools, rules: Rules, isSettled: (key: string) => boolean): Trails {
  const { plan, folder, starts } = job;
  const { signal, parsers, sources } = tools;
  const folders = foldersOf(job).join("\n");
  const startKeys = new Set(starts.map(({ url }) => rules.link(url).key));
  const mayFetch = ({ key, reason }: Link): boolean => !reason || startKeys.has(key);
  const read = urlReader(
    { ...job, ...tools },
    sources.pages((url) => mayFetch(rules.link(url))),
    rules,
  );
  const visits = new Map<string, Promise<Visit>>();
  for (const { url, failure: outcome } of starts.toReversed()) {
    const { key } = rules.link(url);
    if (outcome) visits.set(key, Promise.resolve({ kind: "page", outcome }));
    else visits.delete(key);
  }

  async function pageVisit(key: string, answer: Answer & { kind: "page" }): Promise<Visit> {
    const { head, body } = answer;
    const outcome = answered(head);
    if (!isPage(answer)) return { kind: "page", outcome };
    const file = plan.htmlFiles && rules.matches(head.url) ? saveHtml(folder, key, body) : undefined;
    const reading = await abortable(parsers.read({ head, body, folders }), signal);
    return { kind: "page", outcome: { ...outcome, error: reading.error ?? null }, reading, file };
  }

  /** A redirect to another spelling of the same page, as from http to https, is part of the visit. */
  async function visit({ key, url: first }: Link, source: string | undefined): Promise<Visit> {
    const asked = new Set<string>();
    for (let url = first, linkedFrom = source; !asked.has(url) && asked.size <= MAX_REDIRECTS; ) {
      asked.add(url);
      const answer = await read({ url, linkedFrom, signal });
      if (answer.kind === "page") return pageVisit(key, answer);
      if (answer.kind === "failure") {
        if (answer.error instanceof DisallowedError) return { kind: "disallowed" };
        return { kind: "page", outcome: failed(plan, url, answer.error, answer.head) };
      }
      const to = rules.link(answer.to);
      if (to.key !== key) return { kind: "redirect", to };
      [url, linkedFrom] = [answer.to, url];
    }
    return { kind: "page", outcome: failed(plan, first, endlessRedirects()) };
  }

  return {
    async from(first, source) {
      const trail: Trail = [];
      for (let link = first, linkedFrom = source; trail.length <= MAX_REDIRECTS; ) {
        if (trail.some(({ key }) => key === link.key)) break;
        if (link !== first && (!mayFetch(link) || isSettled(link.key))) return [...trail, link];
        const visiting = visits.get(link.key) ?? visit(link, linkedFrom);
        visits.set(link.key, visiting);
        const found = await visiting;
        trail.push({ ...link, visit: found });
        if (found.kind !== "redirect") break;
        [link, linkedFrom] = [found.to, link.url];
      }
      return trail;
    },
    forget(trail) {
      for (const { key } of trail) visits.delete(key);
    },
  };
}
