// Whether one page's answer to a request may stand for another page's, going by its headers.
import type { CaptureHead } from "../../model/capture.js";

/** For a script, style sheet or image, that holds unless it says otherwise. */
export function staysTheSame({ headers }: CaptureHead): boolean {
  const { "cache-control": rule = "", vary = "", etag, "last-modified": modified } = headers;
  if (/no-store/i.test(rule) || /\*|cookie|referer/i.test(vary)) return false;
  return Boolean(etag ?? modified) || !/no-cache|max-age=0/i.test(rule);
}

/** Data at one URL often depends on who asks, so it must say that it doesn't. */
export function isSharedData(head: CaptureHead): boolean {
  const { "cache-control": rule = "", "last-modified": modified, vary = "" } = head.headers;
  const mayBeStored = modified !== undefined || /max-age=[1-9]|immutable/i.test(rule);
  const varies = /[^\s,]/.test(vary.replace(/accept-encoding|origin/gi, ""));
  return mayBeStored && !/private|no-cache/i.test(rule) && !varies && staysTheSame(head);
}
