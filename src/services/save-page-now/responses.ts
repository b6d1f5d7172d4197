import { BacktrawlError, UnavailableError } from "../../model/errors.js";
import type { AccountKeys } from "../account.js";

/** The site turned the archive's crawler away. Capture the URL yourself. */
export class CrawlerRefusedError extends BacktrawlError {}

/** The JSON of a response to a start or a poll, and its HTTP status. Errors come inside a 200 too. */
export type SaveResponse = Record<string, unknown> & { http: number };

type SaveState = "started" | "saved" | "exists" | "slow down" | "day is over" | "bad keys" | "failed";

const SLOW_DOWN = /^error:(user-session-limit|too-many-requests|no-browsers-available|celery)$/;
const REFUSED = /cannot find|blocks access|HTTP status=40[134]\b/i;
const TRANSIENT =
  /time-?out|time-limit|unavailable|gateway|internal-server|proxy|job-failed|cannot-fetch|location-error/;

export function stateOf({ http, status, status_ext, job_id, http_status }: SaveResponse): SaveState {
  const code = String(status_ext ?? "");
  if (code.startsWith("error:max-daily-bandwidth") && !code.endsWith("-host")) return "day is over";
  if (http === 401 || http === 403) return "bad keys";
  if (code === "error:too-many-daily-captures") return "exists";
  if (http === 429 || SLOW_DOWN.test(code)) return "slow down";
  if (http >= 300 || status === "error" || code || Number(http_status) >= 400) return "failed";
  if (status === "success") return "saved";
  return job_id ? "started" : "exists";
}

export function failureIn({ http, status_ext, message, http_status }: SaveResponse, keys: AccountKeys): BacktrawlError {
  const code = keys.quote(status_ext);
  const errorPage = Number(http_status) >= 400 && `It got an error page (HTTP status=${Number(http_status)}).`;
  const said = keys.quote(message) || errorPage || (code ? "It failed." : `It named no capture (status ${http}).`);
  const text = `Save Page Now: ${said}${code && ` [${code}]`}`;
  if (REFUSED.test(`${message} ${errorPage}`)) return new CrawlerRefusedError(text);
  return TRANSIENT.test(code) ? new UnavailableError(text) : new BacktrawlError(text);
}
