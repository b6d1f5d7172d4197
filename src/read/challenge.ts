// A challenge page is what a site's guard against bots sends in place of the page, often with status 200.
import { createHash } from "node:crypto";
import { type CaptureHead, isHtml } from "../model/capture.js";
import { webUrl } from "../model/urls.js";

/** A longer body is no challenge, so a caller needn't read it for `isChallenge`. */
export const MAX_CHALLENGE_BYTES = 128 * 1024;

/** A page that has more is about challenges, or merely holds one, as a contact form does. */
const MOST_LINKS = 6;
const MOST_CHARACTERS = 1500;
/** For a page that is told by its words alone. */
const MOST_PLAIN_CHARACTERS = 400;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "i");

/** Guards also put scripts into the pages that they let through. None of those is listed here. */
const GUARD_MARKUP = anyOf(
  "_cf_chl_opt|__cf_chl_|cf-browser-verification|/cdn-cgi/challenge-platform/(?!(?:h/\\w+/)?scripts/)",
  "id=[\"']?(?:challenge-form|cf-challenge|challenge-running|anubis_challenge|px-captcha|sec-if-cpt-container)",
  "captcha-delivery\\.com|gokuProps|sucuri_cloudproxy_js|/\\.well-known/(?:sgcaptcha|ddos-guard/js-challenge)",
  "Incapsula incident ID|_Incapsula_Resource\\?(?:CWUDNSAI|SWUDNSAI)",
);
const GUARD_TITLE = anyOf(
  "<title[^<>]{0,100}>\\s*(?:just a moment(?:\\.\\.\\.|…)|one moment, please\\.\\.\\.|attention required! \\| cloudflare|" +
    "ddos-guard|pardon our interruption|vercel security checkpoint|client challenge|human verification|" +
    "bot verification|robot check|request rejected)\\s*<",
);
const GUARD_WORDS = anyOf(
  "(?:checking|verifying) (?:your browser|if the site connection is secure)",
  "(?:verify(?:ing)?|confirm|prove|making sure) (?:that )?you(?: are|.{1,6}re) (?:a human|human|not a (?:ro)?bot)",
  "are you (?:a )?(?:human|robot)\\?",
  "enable javascript and cookies to continue",
  "complete the (?:security check|captcha) to (?:access|continue)",
  "unusual traffic from your",
);

function hasFewLinks(body: Buffer): boolean {
  let at = -1;
  for (let links = 0; links <= MOST_LINKS; links++) {
    at = body.indexOf("<a ", at + 1);
    if (at < 0) return true;
  }
  return false;
}

const textOf = (html: string): string =>
  html.replace(/<(script|style)\b.*?(?:<\/\1|$)|<[^<>]*>/gis, " ").replace(/\s+/g, " ");

/** Whether a response, whatever its status, asks for proof of a person or a browser. Without `body`, only headers tell. */
export function isChallenge({ headers }: Pick<CaptureHead, "headers">, body?: Buffer): boolean {
  const action = headers["cf-mitigated"] ?? headers["x-amzn-waf-action"] ?? headers["x-vercel-mitigated"];
  if (action && /^(challenge|captcha)$/i.test(action)) return true;
  const type = headers["content-type"];
  if (!body || body.length > MAX_CHALLENGE_BYTES || (type && !isHtml(type)) || !hasFewLinks(body)) return false;
  const html = body.toString();
  if (GUARD_MARKUP.test(html) || GUARD_TITLE.test(html)) return textOf(html).length <= MOST_CHARACTERS;
  if (!GUARD_WORDS.test(html) || /<textarea/i.test(html)) return false;
  const text = textOf(html);
  return text.length <= MOST_PLAIN_CHARACTERS && GUARD_WORDS.test(text);
}

const LINK = /<(?:a|area|i?frame)\s[^<>]*?(?:href|src)\s*=\s*["']?([^"'\s<>#]+)/gi;
/** A reference number, a time or an address, which a guard writes anew each time. */
const STAMP = /[\w.:-]{6,}/g;

/** For a short page that leads nowhere on its own host: a hash of its text that is the same whenever a guard sends it. */
export function deadEndKey(url: string, body: Buffer): string | undefined {
  if (!hasFewLinks(body)) return undefined;
  const html = body.toString("latin1");
  for (const [, href = ""] of html.matchAll(LINK)) {
    if (!/^(?:\w+:|\/\/)/.test(href) || webUrl(href, url)?.host === new URL(url).host) return undefined;
  }
  const text = textOf(html).trim();
  if (text.length > MOST_CHARACTERS || !(text.includes(" ") || /<script|<form/i.test(html))) return undefined;
  const unstamped = text.replace(STAMP, (word) => (/\d/.test(word) ? "" : word));
  return createHash("sha1").update(unstamped).digest("base64");
}
