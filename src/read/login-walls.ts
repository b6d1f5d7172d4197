// Whether one response is a site's request to log in, in place of the page that was asked for.
import { decodePage } from "../formats/html/encoding.js";
import { isBarePage, isLoginForm, wordsAroundForm } from "../formats/html/login-page.js";
import { onwardAddress } from "../formats/html/onward.js";
import { isLoginAddress } from "../formats/login-words.js";
import { type CaptureHead, isSuccess } from "../model/capture.js";
import { LimitError, LoginNeededError } from "../model/errors.js";
import { archivedPageKey, webUrl } from "../model/urls.js";
import { hostKey } from "../net/credentials.js";

const MAX_FORM_BYTES = 1024 * 1024;
const SCRIPTED_REDIRECT = /location(?:\.href\s*=|\s*=|\.(?:replace|assign)\()\s*["']([^"']{1,500})["']/;

export const isElsewhere = (asked: string, url: string): boolean => archivedPageKey(url) !== archivedPageKey(asked);

/** Whether the page stands in the way of the one at `asked`. The site's own login page does not, when it is asked for. */
export function isFormInPlace(asked: string, { url, status, headers }: CaptureHead, html: string): boolean {
  const mayBeForm = isSuccess(status) || status === 401 || status === 403;
  if (!mayBeForm || !html || html.length > MAX_FORM_BYTES) return false;
  const isSentThere = isElsewhere(asked, url);
  try {
    if (isLoginForm(html, isSentThere)) return !isLoginPage(asked, isSentThere);
    if (isLoginPage(asked, isSentThere)) return false;
    // Many forms are drawn by a script, or ask for the password only on a second page.
    if (isSentThere && isLoginAddress(url) && (isLoginPage(url) || !isLoginAddress(asked))) return isBarePage(html);
    const refresh = onwardAddress(Buffer.from(html), {
      url,
      contentType: "text/html",
      encoding: "utf-8",
      refresh: headers.refresh,
    });
    if (refresh) return isLoginAddress(refresh) && !isLoginAddress(asked);
    const scripted = html.length < 1000 && webUrl(SCRIPTED_REDIRECT.exec(html)?.[1] ?? "mailto:", url);
    return Boolean(scripted && isLoginAddress(scripted.href) && !/<(h[1-6]|button|div)\b|\bif\s*\(/i.test(html));
  } catch (error) {
    if (error instanceof LimitError) return false;
    throw error;
  }
}

/**
 * Whether the URL's path names a login page. Its host doesn't count, since `accounts.example.org` has other pages too.
 * If it `leadsOn` to a form, a path such as `/docs/auth` is taken for a page behind that form.
 */
export function isLoginPage(url: string, leadsOn = false): boolean {
  const path = url.replace(/\/\/[^/]*/, "//host");
  return isLoginAddress(leadsOn ? path.replace(/\b(o?auth\w*|sso|idp)\b/gi, "x") : path);
}

/** The words of a page that may be a login form in place of the one at `asked`, though it doesn't say so. */
export function wordsOfSuspect(asked: string, html: string): string | undefined {
  try {
    return html.length > MAX_FORM_BYTES || isLoginPage(asked) ? undefined : wordsAroundForm(html);
  } catch (error) {
    if (error instanceof LimitError) return undefined;
    throw error;
  }
}

export function wallAt(asked: string, isForm: boolean, status?: number): LoginNeededError {
  const said = status === 401 ? "answered with status 401" : isForm ? "sent a login form" : "no longer knows us";
  const message = `The site ${said}, so the login has ended or doesn't open this page.`;
  return new LoginNeededError(message, hostKey(asked), isForm, status);
}

/** Throws a `LoginNeededError` if the page's scripts have drawn a login form, or led to one. */
export function screenDrawn(asked: string, page: CaptureHead, body: Buffer): void {
  if (isFormInPlace(asked, page, decodePage(body, page.headers["content-type"]))) throw wallAt(asked, true);
}
