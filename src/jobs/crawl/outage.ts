import { ArchiveDownError, UnavailableError } from "../../model/errors.js";
import type { Outcome } from "./outcome.js";
import type { SiteJob } from "./site-job.js";
import type { Tools } from "./tools.js";

export const SUSPECT_FAILURES = 10;

/** Takes the passing failures among pages that were asked for at about the same time. */
export const looksLikeOutage = (failures: Outcome[]): boolean =>
  failures.length >= SUSPECT_FAILURES || failures.some(({ gone }) => gone);

/** Asks for a start that worked before, and throws if that fails too: the server or the network is down. */
export async function checkServer({ starts, plan, site }: SiteJob, tools: Tools, failures: Outcome[]): Promise<void> {
  const start = starts.find(({ failure }) => !failure);
  if (!start || (await tools.sources.isUp({ url: start.url, linkedFrom: start.linkedFrom, signal: tools.signal })))
    return;
  const cause = failures.at(-1)?.error;
  if (plan.mode === "live-only") throw new UnavailableError(`Stopped: ${site} no longer answers. ${cause}`);
  throw new ArchiveDownError(`Stopped: the archive no longer answers. ${cause}`);
}
