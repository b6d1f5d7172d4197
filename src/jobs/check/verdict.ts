// From a URL's response to its verdict. In doubt, a link is not called dead.

import { isSuccess } from "../../model/capture.js";
import { LoginNeededError } from "../../model/errors.js";
import { siteOf } from "../../model/sites.js";
import { isTransientStatus } from "../../read/outages.js";
import { isHome, isSameAddress, isWall, probedFolder } from "./addresses.js";
import { type Gist, isSamePage, LEAST_KEPT, mayBeOnePage, variesAround } from "./likeness.js";
import type { LiveResponse, LiveWeb, NoResponse } from "./live.js";

export type LinkVerdict = "ok" | "moved" | "changed" | "soft-404" | "gone" | "blocked" | "unreachable";

export interface Finding {
  verdict: LinkVerdict;
  /** What the row's `error` says. */
  reason?: string;
  /** Whether asking again may tell more. */
  isOpen?: boolean;
}

/** What the archive adds. */
export interface Comparison {
  similarity?: number;
  /** Whether the memento stands for a date that was given. */
  isDated: boolean;
  /** Whether it is a capture of the URL itself, and not of where that redirected. */
  isOwn: boolean;
}

/** The further requests that a verdict may need. */
export interface SiteRequests extends Pick<LiveWeb, "probe"> {
  requestAgain(): Promise<LiveResponse | NoResponse>;
}

const unknown = (verdict: "blocked" | "unreachable", reason: string): Finding => ({ verdict, reason, isOpen: true });

/** The verdict on a URL that gave no page. Undefined if it gave one. */
function withoutPage({ cited, head: { status, url }, gist }: LiveResponse): Finding | undefined {
  if (gist.isChallenge) return unknown("blocked", "The site asks for proof of a person or a browser.");
  const isLedToWall = !isSameAddress(cited, url) && isWall(url);
  const isWalled = !isWall(cited) && (isLedToWall || (gist.isLogin && isSuccess(status) && !isHome(cited)));
  if (isWalled) return unknown("blocked", "The site asks for a login or for consent.");
  if (status === 404 || status === 410) return { verdict: "gone" };
  if (isSuccess(status)) return undefined;
  const isFailing = status < 400 || (isTransientStatus(status) && status !== 429 && status < 600);
  return unknown(isFailing ? "unreachable" : "blocked", `The site answered with status ${status}.`);
}

/** An error page may differ each time. Then both URLs are asked for again, and only what stays is compared. */
async function isSameVaryingPage(
  page: Gist,
  probe: Gist,
  { requestAgain }: SiteRequests,
  probeAgain: SiteRequests["requestAgain"],
): Promise<boolean> {
  if (!mayBeOnePage(page, probe)) return false;
  const varies = (first: Gist, second: LiveResponse | NoResponse, other: Gist): boolean =>
    !("error" in second) && variesAround(first, second.gist, other);
  return varies(probe, await probeAgain(), page) && varies(page, await requestAgain(), probe);
}

async function softness(response: LiveResponse, site: SiteRequests, isAsItWas: boolean): Promise<Finding | undefined> {
  const { cited, head, gist } = response;
  const soft: Finding = { verdict: "soft-404" };
  const hasMoved = !isSameAddress(cited, head.url);
  const leadsHome = isHome(head.url);
  if (isHome(cited) || (leadsHome && isAsItWas)) return undefined;
  const isSameSite = siteOf(cited) === siteOf(head.url) && new URL(cited).port === new URL(head.url).port;
  // A short link, or a project's folder, may well lead to a site of its own.
  const mayNameSite = !isSameSite && /^\/[^/.]+$|\/(index\.\w+)?$/.test(new URL(cited).pathname);
  if (leadsHome && !mayNameSite) return soft;
  if (!hasMoved && !gist.template) return undefined;

  const places = leadsHome || probedFolder(cited) === probedFolder(head.url) ? [cited] : [cited, head.url];
  for (const place of places) {
    const probe = (turn: 1 | 2) => site.probe(place, place === cited ? undefined : cited, turn);
    const other = await probe(1);
    if ("error" in other ? other.error.passing : other.head.status === 429) {
      const reason = "The site didn't answer for a made-up path, so a soft 404 can't be ruled out.";
      return { verdict: hasMoved ? "moved" : "ok", reason, isOpen: true };
    }
    if ("error" in other || !isSuccess(other.head.status)) continue;
    const endsThere = isSameAddress(other.head.url, head.url);
    // The page to which a site sends all unknown paths is itself a real one.
    if (endsThere ? hasMoved && place === cited : isSamePage(gist, other.gist)) return soft;
    if (!endsThere && (await isSameVaryingPage(gist, other.gist, site, () => probe(2)))) return soft;
  }
  return undefined;
}

export async function judge(
  url: string,
  response: LiveResponse | NoResponse,
  { similarity, isDated, isOwn }: Comparison,
  site: SiteRequests,
): Promise<Finding> {
  if ("error" in response) {
    if (response.isUnknownName)
      return { verdict: "gone", reason: response.error.message.replace(", or you are offline", "") };
    return unknown(response.error instanceof LoginNeededError ? "blocked" : "unreachable", response.error.message);
  }
  const failed = withoutPage(response);
  if (failed) return failed;
  const isKept = similarity !== undefined && similarity >= LEAST_KEPT;
  const soft = await softness(response, site, isKept && isOwn && isDated);
  if (soft?.verdict === "soft-404") return soft;
  if (isDated && similarity !== undefined && !isKept) return { verdict: "changed" };
  return soft ?? { verdict: isSameAddress(url, response.head.url) ? "ok" : "moved" };
}
