// What a search has found: its trend over time, and its passages.

import type { JSX } from "preact";
import { counted, figure } from "../../../model/figures.js";
import { periodsAmong } from "../../../model/periods.js";
import { address, amend, changed, currentParams, type Params } from "../address.js";
import { Card } from "../parts/card.js";
import { Chart, type ChartBar } from "../parts/chart.js";
import { ByChoice, Choice } from "../parts/choice.js";
import { Download, downloadName } from "../parts/download.js";
import { Pager } from "../parts/pager.js";
import type { ApiResponses, TableName } from "../server-types.js";
import { momentOf, percent, shortUrl } from "../words.js";

export type Findings = ApiResponses["textSearch"];
type Counts = Findings["trend"][number];

interface Props {
  found: Findings;
  /** What the search was asked with. */
  params: Params;
}

const NO_DATE = "no date";

/** `search` gives up to 60 characters on each side of a hit. */
const isCut = (context: string): boolean => [...context].length >= 60;

const rate = (value: number): string => value.toLocaleString("en", { maximumSignificantDigits: 3 });

export const MEASURES = {
  hits: { name: "Hits", label: figure, least: 2, of: (row: Counts) => row.hits },
  pages: { name: "Share of pages", label: percent, least: 1e-4, of: (row: Counts) => row.pages / row.all_pages },
  words: {
    name: "Hits per million words",
    label: rate,
    least: 0.01,
    of: (row: Counts) => (row.hits / (row.all_words || 1)) * 1e6,
  },
};

/** The rows of a search that didn't read every page say so in their file's name. */
function Table({ found, params, table, what }: Props & { table: TableName; what: unknown[] }): JSX.Element | null {
  if (found.state === "running") return null;
  const partial = found.state === "done" ? undefined : 1;
  const words = [(partial || found.failures.count > 0) && "incomplete", ...what].filter(Boolean).join(" ");
  return (
    <Download
      from={address(`/tables/${table}.csv`, { ...params, by: found.by, partial })}
      name={() => downloadName(words, "csv")}
      label={`Download CSV: ${table === "passages" ? "Passages" : "Over time"}`}
    >
      Download CSV
    </Download>
  );
}

export function Trend({ found, params }: Props): JSX.Element {
  const { trend, terms, by } = found;
  const measure = (currentParams().measure || "hits") as keyof typeof MEASURES;
  const dated = periodsAmong([...new Set(trend.flatMap(({ period }) => period ?? []))], by).map(({ label }) => label);
  const periods = trend.some(({ period }) => !period) ? [...dated, NO_DATE] : dated;
  const rows = new Map(trend.map((row) => [`${row.period ?? NO_DATE} ${row.term}`, row]));
  const barOf = (row: Counts): ChartBar => ({
    value: MEASURES[measure].of(row),
    figures: [
      figure(row.hits),
      `${figure(row.pages)} of ${figure(row.all_pages)}`,
      percent(MEASURES.pages.of(row)),
      rate(MEASURES.words.of(row)),
    ],
    href:
      row.hits > 0 && row.period
        ? changed({ by, period: row.period, term: terms.length > 1 ? row.term : undefined, skip: undefined })
        : undefined,
  });
  const series = terms.map((name) => ({
    name,
    bars: periods.map((period) => rows.get(`${period} ${name}`)).map((row) => row && barOf(row)),
  }));
  const options = Object.entries(MEASURES).map(([key, { name }]) => [key, name] as const);
  return (
    <Card title="Over time" beside={<Table {...{ found, params }} table="frequencies" what={["counts by", by]} />}>
      <div class="controls">
        <Choice label="Show" value={measure} options={options} onPick={(measure) => amend({ measure })} />
        <ByChoice by={by} />
      </div>
      <Chart
        {...{ periods, series }}
        seriesHeading="Term"
        columns={["Hits", "Pages", MEASURES.pages.name, MEASURES.words.name]}
        label={MEASURES[measure].label}
        least={MEASURES[measure].least}
        ifUnmeasured="no pages"
      />
    </Card>
  );
}

export function Passages({ found, params }: Props): JSX.Element {
  const { passages, state } = found;
  const { period, term } = currentParams();
  const beside = (
    <>
      <output class="quiet">
        {counted(passages.total, "hit")} {term && `of "${term}"`} {period && `in ${period}`}
      </output>
      {(period || term) && <a href={changed({ period: undefined, term: undefined, skip: undefined })}>Show all</a>}
      <Table {...{ found, params }} table="passages" what={["passages", period, term]} />
    </>
  );
  return (
    <Card title="Passages" beside={beside}>
      {passages.total === 0 && <p class="empty">{state === "done" ? "No page has a hit." : "No hit so far."}</p>}
      <ol class="passages">
        {passages.rows.map(({ url, date, capture, before, match, after }, at, rows) => (
          <li key={at}>
            {(!capture || JSON.stringify(capture) !== JSON.stringify(rows[at - 1]?.capture)) && (
              <a href={capture && address("/page", capture)} title={url}>
                <time>{date ? momentOf(date) : NO_DATE}</time> <span class="clipped">{shortUrl(url)}</span>
              </a>
            )}
            <p dir="auto">
              {isCut(before) && "…"}
              {before}
              <mark>{match}</mark>
              {after}
              {isCut(after) && "…"}
            </p>
          </li>
        ))}
      </ol>
      <Pager list={passages} total={passages.total} />
    </Card>
  );
}
