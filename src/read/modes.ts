import { isPlainMementoAddress } from "../model/archive.js";
import type { Capture } from "../model/capture.js";
import { RefusedError, StatusError, UsageError } from "../model/errors.js";
import { noteFlaw } from "../model/flaws.js";
import { type Credentials, hasCredentials } from "../net/credentials.js";
import { faultOf } from "../net/faults.js";
import { type FetchRequest, onlyReads } from "../net/fetcher.js";

export type Side = "site" | "archive";

const SIDES = {
  fallback: ["site", "archive"],
  "archive-first": ["archive", "site"],
  "archive-only": ["archive"],
  "live-only": ["site"],
} satisfies Record<string, Side[]>;

/** Which of the live site and the archive is asked, and in which order. */
export type Mode = keyof typeof SIDES;

export function parseMode(text: string): Mode {
  const mode = String(text).trim().toLowerCase();
  if (Object.hasOwn(SIDES, mode)) return mode as Mode;
  throw new UsageError(`--mode "${text}" is not a mode. Choose one of ${Object.keys(SIDES).join(", ")}.`);
}

export const mayAskArchive = (request: FetchRequest, credentials?: Credentials): boolean =>
  onlyReads(request) && !hasCredentials(request) && !credentials?.covers(request.url);

/** The sides that may answer the request, in order. Today's page is no answer to a question about another day. */
export function sidesFor(mode: Mode, request: FetchRequest, isDated: boolean, credentials?: Credentials): Side[] {
  if (mode !== "archive-only" && isDated) return ["archive"];
  // Another archive's copy of a memento would have the date of the copy.
  if (mode !== "archive-only" && isPlainMementoAddress(request.url)) return ["site"];
  // A date asks for the past, which the run's credentials have no part in.
  if (mode === "live-only" || mayAskArchive(request, isDated ? undefined : credentials)) return SIDES[mode];
  if (mode !== "archive-only") return ["site"];
  throw new RefusedError("An archive is asked only with GET or HEAD, and never with credentials. Use another mode.");
}

/** Whether what the site gave says that the page is no more, and not that the site is refusing or failing. */
export function isGone(outcome: Pick<Capture, "status"> | Error): boolean {
  if ("status" in outcome) return outcome.status === 404 || outcome.status === 410;
  return /^(unknownHost|refused)$/.test(faultOf(outcome) ?? "");
}

/** The memento in place of what the site gave. It is flawed, unless the page is gone. */
export function standingIn(memento: Capture, outcome: Pick<Capture, "status"> | Error): Capture {
  const live = outcome instanceof StatusError ? { status: outcome.status } : outcome;
  const isError = live instanceof Error;
  if (isGone(live)) return memento;
  const said = isError ? live.message : `The site answered with status ${live.status}.`;
  const { flaws = [] } = memento;
  const message = `${said} This is an archived copy in its place. Ask again later, or pass --mode archive-only to ask for the copy.`;
  noteFlaw(flaws, { kind: "stand-in", message });
  return { ...memento, flaws };
}
