import { type CaptureHead, isSuccess } from "../../model/capture.js";
import { LogoutLinkError, NotArchivedError } from "../../model/errors.js";
import { withoutFragment } from "../../model/urls.js";
import { MAX_REDIRECTS } from "../../net/redirects.js";
import { DisallowedError } from "../../net/robots.js";
import { abortable } from "../../net/waiting.js";
import { type Hop, type HopRequest, mayLeaveLoop, type RedirectHop } from "../../read/hop.js";
import type { HeldBody } from "../../read/page.js";
import type { CrawlContext } from "./context.js";
import { FollowedRedirects, namesWayBack, takeDetour } from "./detours.js";
import { saveHtml } from "./html-files.js";
import type { ParsedPage } from "./parse.js";
import { refusalWatch } from "./refusals.js";
import { type CrawlRules, type Link, routeOf } from "./rules.js";
import {
  answered,
  areasOf,
  challenged,
  endlessRedirects,
  failed,
  type PageOutcome,
  planOfStart,
  type SiteJob,
  served,
  timeOf,
} from "./site-job.js";
import { isSettled, LOGOUT, type SiteState, seenAs } from "./site-state.js";

const MOST_JUDGED_BYTES = 2 * 1024 * 1024;

export interface PageVisit {
  kind: "page";
  outcome: PageOutcome;
  parsed?: ParsedPage;
  file?: string;
  /** Kept for the trap rules, which need to read few pages, but know which only in the frontier's order. */
  html?: Buffer;
}

type UrlVisit =
  PageVisit | (Omit<RedirectHop, "to"> & { to: Link }) | { kind: "skipped"; reason: "robots" | "extension" | "logout" };

/** A URL and the redirects from it, as far as they were fetched. Only the last may lack a visit. */
export type RedirectChain = (Link & { visit?: UrlVisit })[];

export interface Visits {
  from(link: Link, linkedFrom: string | undefined): Promise<RedirectChain>;
  /** Call once the frontier has the chain. */
  forget(chain: RedirectChain): void;
}

const MAX_DETOURS = 4;

/** The first redirect of a chain that was asked for without cookies that have come since, and may not be meant. */
function outdatedIn(chain: RedirectChain): number {
  const last = chain.at(-1)?.visit;
  // One redirect to a page of its own is no detour.
  if (chain.length <= 2 && last && last.kind !== "redirect") return -1;
  const loop = last?.kind === "redirect" ? chain.findIndex(({ key }) => key === last.to.key) : -1;
  return chain.findIndex(
    ({ visit }, index) =>
      visit?.kind === "redirect" && (index === loop ? mayLeaveLoop(visit) : visit.hasNewCookies?.(false)),
  );
}

/** Fetches and parses a site's pages, each once, however many redirects lead to it at the same time. */
export function openVisits(job: SiteJob, context: CrawlContext, rules: CrawlRules, state: SiteState): Visits {
  const { plan, folder, starts } = job;
  const { signal } = context;
  const areas = JSON.stringify(areasOf(starts));
  const refusals = refusalWatch(job, context, state);
  /** A start's page is read at its own date, which may differ a little from that of the others. */
  const startPlans = new Map(starts.toReversed().map((start) => [rules.link(start.url).key, planOfStart(plan, start)]));
  const mayFetch = ({ key, reason }: Link): boolean => !reason || startPlans.has(key);
  const mayFollow = (url: string): boolean => mayFetch(rules.link(url));
  const visits = new Map<string, Promise<UrlVisit>>();
  for (const { name } of state.all<{ name: string }>("SELECT name FROM notes WHERE name LIKE ?", `${LOGOUT}%`)) {
    context.logins?.noteLogout(name.slice(LOGOUT.length));
  }
  for (const { url, failure: outcome } of starts.toReversed()) {
    const { key } = rules.link(url);
    if (outcome) visits.set(key, Promise.resolve({ kind: "page", outcome }));
    else visits.delete(key);
  }

  async function pageVisit(key: string, head: CaptureHead, body: HeldBody): Promise<UrlVisit> {
    let file: string | undefined;
    let html: Buffer | undefined;
    const save = async (bytes: Buffer): Promise<void> => {
      if (plan.trapDepth !== null)
        html = bytes.length > MOST_JUDGED_BYTES ? Buffer.from(bytes.subarray(0, MOST_JUDGED_BYTES)) : bytes;
      if (plan.htmlFiles && rules.matches(head.url)) file = await saveHtml(folder, key, bytes);
    };
    const parsed = isSuccess(head.status)
      ? await abortable(context.parse({ head, areas, at: plan.at }, body, save, signal), signal)
      : undefined;
    for (const url of parsed?.logouts ?? []) context.logins?.noteLogout(url);
    const { drawn = head } = parsed ?? {};
    const outcome =
      drawn instanceof Error
        ? failed(plan, head.url, drawn, head)
        : served({ ...head, flaws: drawn.flaws }, parsed?.flaw);
    if (parsed?.error) outcome.error = `${outcome.error ?? ""} ${parsed.error}`.trim();
    return { kind: "page", outcome, parsed, file, html };
  }

  /** A refusal stands only if it comes again after the site was seen to let us in. */
  async function ask(asked: HopRequest): Promise<Hop> {
    const request: HopRequest = {
      ...asked,
      mayLookAt: (url) => rules.link(url).reason !== "exclude",
      isGuardPage: (url, body) => refusals.isGuardPage({ url, linkedFrom: asked.linkedFrom }, body),
    };
    const hop = await context.hop(request);
    if (hop.kind === "response") refusals.note(hop.head, request.linkedFrom);
    if (hop.kind !== "refusal" || hop.head.archive || !(await refusals.checkAdmitted())) return hop;
    return context.hop(request);
  }

  /** Asks for the link without its session, and an archive that lacks that for the link as it was written. */
  async function askWithoutSession(request: HopRequest): Promise<Hop> {
    const url = rules.withoutSession(request.url);
    const hop = await ask({ ...request, url });
    const isMissing = hop.kind === "failure" && hop.error instanceof NotArchivedError;
    return isMissing && url !== request.url ? ask(request) : hop;
  }

  /** A redirect to another spelling of the same page, as from http to https, is part of the visit. */
  async function visit(
    { key, url: first }: Link,
    source: string | undefined,
    again?: HopRequest["askAgain"],
  ): Promise<UrlVisit> {
    const route = routeOf(first, plan);
    const isSamePage = (url: string): boolean => rules.link(url + route).key === key;
    const own = startPlans.get(key) ?? plan;
    const onlyPage = !startPlans.has(key) && rules.isInDoubt(key);
    const followed = new FollowedRedirects();
    for (let url = withoutFragment(first), linkedFrom = source; followed.mayAsk(url); ) {
      const askAgain = followed.askAgain(url) ?? again;
      const request = { ...timeOf(own), url, linkedFrom, signal, mayFollow, isSamePage, onlyPage, askAgain };
      const hop = await (own.at && followed.isEmpty && !startPlans.has(key)
        ? askWithoutSession(request)
        : ask(request));
      if (hop.kind === "no page") return { kind: "skipped", reason: "extension" };
      if (hop.kind === "refusal") return { kind: "page", outcome: (hop.isChallenge ? challenged : answered)(hop.head) };
      if (hop.kind === "response")
        return pageVisit(key, { ...hop.head, url: hop.head.url + route }, hop.body).finally(hop.body.release);
      if (hop.kind === "failure") {
        if (hop.error instanceof DisallowedError) return { kind: "skipped", reason: "robots" };
        if (hop.error instanceof LogoutLinkError) return { kind: "skipped", reason: "logout" };
        return { kind: "page", outcome: failed(own, url, hop.error, hop.head) };
      }
      const to = rules.link(hop.to + route);
      if (to.key !== key) {
        const mayBeDetour = hop.hasNewCookies && (hop.hasNewCookies(false) || namesWayBack(hop.to, url));
        if (to.reason !== "scope" || mayFetch(to) || !mayBeDetour || askAgain === "always") return { ...hop, to };
        await takeDetour(context, url, hop.to);
        if (!mayLeaveLoop(hop)) return { ...hop, to };
        followed.add(url, hop);
        continue;
      }
      followed.add(url, hop);
      [url, linkedFrom] = [hop.to, url];
    }
    return { kind: "page", outcome: failed(own, first, endlessRedirects()) };
  }

  async function follow(first: Link, source: string | undefined): Promise<RedirectChain> {
    const chain: RedirectChain = [];
    let again: HopRequest["askAgain"];
    for (let link = first, linkedFrom = source; chain.length <= MAX_REDIRECTS; ) {
      if (chain.some(({ key }) => key === link.key)) break;
      if (link !== first && (!mayFetch(link) || isSettled(seenAs(state, link.key)))) return [...chain, link];
      const visiting = visits.get(link.key) ?? visit(link, linkedFrom, again);
      visits.set(link.key, visiting);
      const found = await visiting;
      chain.push({ ...link, visit: found });
      if (found.kind !== "redirect") break;
      [link, linkedFrom, again] = [found.to, link.url, found.isRecalled ? undefined : "after a restart"];
    }
    return chain;
  }

  return {
    async from(first, source) {
      for (let detours = 0; ; detours++) {
        const chain = await follow(first, source);
        const index = detours < MAX_DETOURS ? outdatedIn(chain) : -1;
        const outdated = chain[index];
        if (!outdated) return chain;
        const visiting = visits.get(outdated.key);
        // Another chain through the same URL may have asked again already.
        if ((await visiting) === outdated.visit && visits.get(outdated.key) === visiting) {
          visits.set(outdated.key, visit(outdated, chain[index - 1]?.url ?? source, "always"));
        }
      }
    },
    forget(chain) {
      for (const { key } of chain) visits.delete(key);
    },
  };
}
