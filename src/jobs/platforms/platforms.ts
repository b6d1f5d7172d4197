import type { Writable } from "node:stream";
import { platformsSvg, TITLE } from "../../formats/charts/platforms-svg.js";
import { pictureAs } from "../../formats/markup.js";
import { UsageError } from "../../model/errors.js";
import type { Cell, Column } from "../../model/rows.js";
import { siteOfHost } from "../../model/sites.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { ChartOutputOptions, OutputOptions } from "../../run/options.js";
import { destinationOf, writeWhole } from "../../run/output/destination.js";
import { CHART_FORMATS, checkOutput, checkTableFormat, formatAmong, keepFailedList } from "../../run/output/summary.js";
import { openReport, type Report } from "../../run/progress.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import {
  countLinks,
  isNodeSql,
  keySql,
  type LinkCountOptions,
  type LinkCounts,
  nodeOf,
  nodesAt,
} from "../link-counts/link-counts.js";
import { accountOf, type LinkType } from "./accounts.js";
import { type ByHost, builtInList, entryFor, readList } from "./list.js";

export interface PlatformsOptions extends LinkCountOptions {
  /** Gives a row for each account, apart from share buttons and widgets. */
  accounts?: boolean;
  /** A table with the columns `platform` and `host`, instead of the built-in list. */
  list?: string;
}

export type PlatformRow = {
  period: string;
  platform: string;
  /** With `accounts`: null where the address names none. */
  account?: string | null;
  /** With `accounts`: what the links lead to. */
  type?: LinkType;
  links: number;
  /** The pages that hold those links, and their registrable domains. */
  pages: number;
  sites: number;
  /** `sites` as a part of the period's sites that have any link, from 0 to 1. */
  share: number;
};

export interface PlatformRows extends Rows<PlatformRow> {
  /** Writes the rows as a table, or draws the shares as SVG or HTML. */
  writeTo(output: string | Writable, options?: ChartOutputOptions): Promise<void>;
}

const COUNTS: Column[] = [
  ...["links", "pages", "sites"].map((name): Column => ({ name, type: "integer" })),
  { name: "share", type: "number" },
];

export const platformColumns = (names = ["period", "platform"]): Column[] => [
  ...names.map((name) => ({ name })),
  ...COUNTS,
];

/** Makes `totals`, each period's number of sites, and `hits`, the links to platforms by page. */
async function findHits(
  { db, edges, links, wanted }: LinkCounts,
  list: ByHost<string>,
  accounts: boolean,
): Promise<void> {
  await db.run(
    `CREATE TABLE hosts (key TEXT, host TEXT, site TEXT, platform TEXT); CREATE TABLE pages (key TEXT, page TEXT)`,
  );
  await db.derive<[string, string]>("hosts", "FROM nodes WHERE node IS NOT NULL", ([key, host]) => [
    key,
    host,
    siteOfHost(host),
    entryFor(list, host)?.entry ?? null,
  ]);
  await db.run(`CREATE TABLE totals AS SELECT period, count(DISTINCT site) AS total
      FROM (SELECT DISTINCT period, source AS host FROM (${edges})) JOIN hosts USING (host) GROUP BY period;
    CREATE TABLE listed AS FROM hosts WHERE platform IS NOT NULL;
    CREATE TABLE hits (period TEXT, platform TEXT, page TEXT, key TEXT, target TEXT, kind TEXT, links BIGINT)`);
  for (const part of links) {
    await db.run(`INSERT INTO hits SELECT period, platform, ${keySql("source", "page")}, ${keySql("source", "host")},
      ${accounts ? "target, kind" : "NULL, NULL"}, count(*)
      FROM (${part}) JOIN listed ON listed.key = ${keySql("target", "host")} WHERE ${wanted} GROUP BY ALL`);
  }
  const unsure = `SELECT DISTINCT page FROM hits WHERE NOT ${isNodeSql("page", "page")}`;
  await db.derive<[string]>("pages", unsure, ([key]) => [key, nodeOf(key.trim(), "page")]);
}

function countsSql(hits: string, groups: string): string {
  return `SELECT ${groups}, sum(links) AS links, count(DISTINCT coalesce(pages.page, h.page)) AS pages, count(DISTINCT site) AS sites
    FROM (${hits}) h JOIN (SELECT key, site FROM hosts) USING (key) LEFT JOIN pages ON pages.key = h.page GROUP BY ALL`;
}

const FIGURES = `coalesce(links, 0)::DOUBLE AS links, coalesce(pages, 0)::DOUBLE AS pages,
  coalesce(sites, 0)::DOUBLE AS sites, coalesce(sites, 0) / total AS share`;

/** A platform that is linked to in any period has a row in each, so that its rise and fall show. */
const BY_PLATFORM = `SELECT period, platform, ${FIGURES} FROM totals CROSS JOIN (SELECT DISTINCT platform FROM hits)
  LEFT JOIN (${countsSql("FROM hits", "period, platform")}) USING (period, platform)`;

async function byAccount({ db }: LinkCounts): Promise<string> {
  await db.run("CREATE TABLE targets (target TEXT, kind TEXT, account TEXT, type TEXT)");
  await db.derive<[string, string | null]>("targets", "SELECT DISTINCT target, kind FROM hits", ([target, kind]) => {
    const { account, type } = accountOf(new URL(target.trim()), kind);
    return [target, kind, account, type];
  });
  const hits = `SELECT hits.*, account, type FROM hits
    JOIN targets t ON t.target = hits.target AND t.kind IS NOT DISTINCT FROM hits.kind`;
  return `SELECT period, platform, account, type, ${FIGURES}
    FROM (${countsSql(hits, "period, platform, account, type")}) JOIN totals USING (period)`;
}

async function* chart(rows: AsyncIterable<PlatformRow>, format: string, report: Report): AsyncGenerator<string> {
  const all: PlatformRow[] = [];
  for await (const row of rows) all.push(row);
  report.count({ rows: all.length });
  yield pictureAs(format, TITLE, platformsSvg(all));
}

export function platforms(inputs: Inputs, options: PlatformsOptions = {}): PlatformRows {
  const { accounts = false } = options;
  const names = ["period", "platform", ...(accounts ? ["account", "type"] : [])];
  const columns = platformColumns(names);

  async function* make(report: Report, output?: string | Writable): AsyncGenerator<PlatformRow> {
    const list = options.list === undefined ? builtInList() : await readList(options.list, report, options.watcher);
    const counts = await countLinks(inputs, options, nodesAt("host"), report);
    try {
      await findHits(counts, list, accounts);
      const order = `period, ${accounts ? "platform, account IS NULL, " : ""}sites DESC, links DESC, ${names.slice(1)}`;
      for await (const rows of counts.db.chunks<Cell[]>(accounts ? await byAccount(counts) : BY_PLATFORM, order)) {
        for (const row of rows) yield Object.fromEntries(columns.map(({ name }, at) => [name, row[at]])) as PlatformRow;
      }
      keepFailedList(counts.failed, output);
    } finally {
      await counts.close();
    }
  }

  async function writeTo(output: string | Writable, how: ChartOutputOptions = {}): Promise<void> {
    const picture = formatAmong(CHART_FORMATS, output, how.format);
    if (!picture) checkTableFormat(output, how, "A chart can be written as .svg or .html.");
    else if (accounts) throw new UsageError("The chart shows platforms, not accounts. Write --accounts to a table.");
    checkOutput(output, [inputs, options.list ?? []].flat(), how.force);
    if (!picture) {
      return summaryRows(columns, options, (report) => make(report, output)).writeTo(output, how as OutputOptions);
    }
    const report = openReport(options);
    const drawn = chart(make(report, output), picture, report);
    await writeWhole(destinationOf(output, { force: how.force, whole: true }), drawn, report);
    report.finish();
  }

  return Object.assign(summaryRows(columns, options, make), { writeTo });
}
