// The pages' links, read once into a temporary table. Every count and download is made from that table, so they agree
// with each other whatever happens to the files afterwards.
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { JobOptions } from "../../run/options.js";
import { openReport } from "../../run/progress.js";
import { storing } from "../../storage/errors.js";
import { temporaryPath } from "../../storage/temporary.js";
import { graph } from "../graph/graph.js";
import { literal } from "../link-counts/database.js";
import { countLinks, type LinkCountOptions, nodesAt } from "../link-counts/link-counts.js";
import { classifyInputs } from "../link-counts/link-inputs.js";
import { links } from "../links/links.js";
import { type PlatformRow, platforms } from "../platforms/platforms.js";
import { tableSql } from "./link-graph.js";
import type { CaptureSource } from "./source.js";
import { FailureSample } from "./work-status.js";

export interface KeptLinks {
  /** Tells this reading of the pages from a later one. */
  id: string;
  /** A Parquet file, in a temporary folder that also takes the tables that are counted from it. */
  path: string;
  failures: FailureSample;
}

type CountChoices = JobOptions & Pick<LinkCountOptions, "by" | "kind">;

const folders = new WeakMap<CaptureSource, ReturnType<typeof temporaryPath>>();

/** Takes the place of the source's last reading. */
export async function readLinks(source: CaptureSource, options: JobOptions): Promise<KeptLinks> {
  if (!folders.has(source)) source.atClose(() => folders.get(source)?.remove());
  folders.get(source)?.remove();
  const folder = temporaryPath();
  folders.set(source, folder);
  const [path, failures] = [join(folder.path, "links.parquet"), new FailureSample()];
  try {
    storing(folder.path, () => mkdirSync(folder.path, { mode: 0o700 }));
    const { inputs, options: reading } = source.reading();
    const ignored = { atEnd() {}, onUnfinished() {}, onRepeat() {} };
    const { starts } = await classifyInputs(inputs, { ...ignored, by: "year", signal: options.signal });
    await links(inputs, { ...reading, ...options, carry: [...starts], onFailure: failures.add }).writeTo(path);
    for (const failure of source.collections?.cutSince() ?? []) failures.add(failure);
    return { id: randomUUID(), path, failures };
  } catch (error) {
    folder.remove();
    throw error;
  }
}

const beside = ({ path }: KeptLinks): string => join(dirname(path), `${randomUUID()}.parquet`);

/** Writes `graph`'s edges between domains to a Parquet file, straight from its database. */
export async function countEdges(
  from: KeptLinks,
  options: CountChoices,
): Promise<{ table: string; periods: string[] }> {
  const table = beside(from);
  const { db, edges, close } = await countLinks(from.path, options, nodesAt("domain"), openReport(options));
  try {
    await db.run(`COPY (SELECT period, source, target, kind, sum(weight)::DOUBLE AS weight FROM (${edges})
      WHERE source != target GROUP BY ALL ORDER BY period) TO ${literal(table)}`);
    const periods = await db.all<{ period: string }>(`SELECT DISTINCT period FROM ${tableSql(table)} ORDER BY 1`);
    return { table, periods: periods.map(({ period }) => period) };
  } finally {
    await close();
  }
}

/** Writes the domains' measures to a Parquet file. */
export async function measureDomains(from: KeptLinks, options: CountChoices): Promise<{ table: string }> {
  const table = beside(from);
  // The job writes its nodes before it gives the first edge.
  for await (const _ of graph(from.path, { ...options, nodes: table })) break;
  return { table };
}

export async function countPlatforms(from: KeptLinks, options: CountChoices): Promise<{ rows: PlatformRow[] }> {
  const rows: PlatformRow[] = [];
  for await (const row of platforms(from.path, options)) rows.push(row);
  return { rows };
}
