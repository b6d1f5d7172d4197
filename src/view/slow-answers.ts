// These read every byte of the holdings, so they run in the background, and their jobs load only when asked for.

import type { LinkGraph } from "../jobs/browse/link-graph.js";
import { periodFor } from "../jobs/browse/overview.js";
import type { PlatformRow } from "../jobs/platforms/platforms.js";
import type { Verification } from "../jobs/verify/verify.js";
import { isoDate } from "../model/dates.js";
import { UsageError } from "../model/errors.js";
import type { Rows } from "../run/rows.js";
import type { Unfinished } from "./background.js";
import { type Asked, required } from "./request.js";

/** A verdict is shown again for this many times as long as it took, and then the folder is checked afresh. */
const SEAL_PATIENCE = 20;

/** How many records or pages a count had to do without. */
type Failed = { failed: number };

export function seal({
  holdings,
  query,
  later,
  ca,
}: Asked): Promise<(Verification & { checked: string }) | Unfinished> {
  const source = holdings.sources[Number(required(query, "source"))];
  if (!source?.isFolder) throw new UsageError("Only a folder that was opened can be verified.");
  return later(
    `seal ${source.path}`,
    async (options) => {
      const { verify } = await import("../jobs/verify/verify.js");
      return { ...(await verify(source.path, { ...options, ca })), checked: isoDate(Date.now()) };
    },
    SEAL_PATIENCE,
  );
}

export async function graph({ holdings, query, later }: Asked): Promise<(LinkGraph & Failed) | Unfinished> {
  const { linkGraph } = await import("../jobs/browse/link-graph.js");
  const by = periodFor(holdings, query.get("by"));
  return later(`graph ${by}`, async (options) => {
    let failed = 0;
    return { ...(await linkGraph(holdings, { ...options, by, onFailure: () => failed++ })), failed };
  });
}

export async function graphRows({ holdings, query, signal }: Asked): Promise<Rows<unknown>> {
  const job = await import("../jobs/graph/graph.js");
  // The screen that offers the download says how many failed.
  return job.graph(holdings.files, { by: periodFor(holdings, query.get("by")), signal, onFailure() {} });
}

export function platforms({
  holdings,
  query,
  later,
}: Asked): Promise<{ rows: PlatformRow[]; svg: string } | Unfinished> {
  const by = periodFor(holdings, query.get("by"));
  return later(`platforms ${by}`, async (options) => {
    const job = await import("../jobs/platforms/platforms.js");
    const { platformsSvg } = await import("../formats/charts/platforms-svg.js");
    const rows: PlatformRow[] = [];
    for await (const row of job.platforms(holdings.files, { ...options, by, onFailure() {} })) rows.push(row);
    return { rows, svg: platformsSvg(rows) };
  });
}

export async function platformRows({ holdings, query, signal }: Asked): Promise<Rows<unknown>> {
  const job = await import("../jobs/platforms/platforms.js");
  return job.platforms(holdings.files, { by: periodFor(holdings, query.get("by")), signal, onFailure() {} });
}
