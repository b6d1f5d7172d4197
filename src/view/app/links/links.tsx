import "./links.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { BY_CHOICES, periodsAmong } from "../../../model/periods.js";
import { address, amend, currentParams, type Params } from "../address.js";
import { Card } from "../parts/card.js";
import { Chart } from "../parts/chart.js";
import { ByChoice, badChoice, Choice } from "../parts/choice.js";
import { Download, downloadName } from "../parts/download.js";
import { Failures } from "../parts/failures.js";
import { Loaded } from "../parts/loaded.js";
import { Typed } from "../parts/typed.js";
import { act, type Loading, useApi } from "../requests.js";
import type { ApiResponses, TableName } from "../server-types.js";
import { OnePageNote } from "../start/one-page-note.js";
import { useTitle } from "../title.js";
import { percent } from "../words.js";
import { choosing, Edges } from "./edges.js";
import { GraphCanvas } from "./graph-canvas.js";
import type { Drawn } from "./scene.js";
import { ALL_TIME, Timeline, useGraphs } from "./timeline.js";

const KINDS = { "": "Anchors and embeds", anchor: "Anchors", embed: "Embeds" };

type Count = NonNullable<ApiResponses["linkPeriods"]>;

interface TableProps {
  count: Count;
  table: TableName;
  params: Params;
  /** The button's text. */
  text: string;
  label: string;
}

/** A download whose name tells the choices, and whether any page's links are missing. */
function Table({ count, table, params, text, label }: TableProps): JSX.Element {
  const { by, kind, period, domain = "" } = params;
  const when = period === ALL_TIME ? "all time" : (period ?? `by ${by}`);
  const words = [
    count.failures.count > 0 && "incomplete",
    table === "graph" ? "links" : table,
    when,
    kind && `${kind}s`,
  ];
  const name = (): string => downloadName(words.filter(Boolean).join(" "), "csv", `${count.name} ${domain}`);
  return (
    <Download from={address(`/tables/${table}.csv`, params)} name={name} label={label}>
      {text}
    </Download>
  );
}

/** `20,000 of 31,412 domains`, where the drawing has no room for all. */
const someOf = (shown: number, total: number, noun: string): string =>
  (shown < total ? `${figure(shown)} of ` : "") + counted(total, noun);

function Domains({ count, whole }: { count: Count; whole: Drawn }): JSX.Element {
  const { period: chosen, kind, domain, skip, "skip-in": skipIn, "skip-out": skipOut } = currentParams();
  const [{ by }, period, periods] = [count, chosen || ALL_TIME, [ALL_TIME, ...count.periods]];
  const step = Math.max(periods.indexOf(period), 0);
  const params = { by, kind, period };
  const graph = useGraphs(periods, step, { by, kind }, whole);
  const listed = useApi("edges", { ...params, domain, skip, "skip-in": skipIn, "skip-out": skipOut });
  const { selected } = listed.value ?? {};
  const { domains, edges, totals } = graph.value ?? whole;
  return (
    <>
      <div class="controls">
        <Typed
          label="Find a domain"
          type="search"
          placeholder="Find a domain or URL"
          value={domain ?? ""}
          onType={(text) => amend(choosing(text))}
        />
        <span class="quiet size" aria-busy={graph.busy}>
          {graph.value &&
            `${someOf(domains.length, totals.domains, "domain")}, ${someOf(edges.length, totals.edges, "edge")}, ${counted(totals.links, "link")}`}
        </span>
        <span class="tables">
          <Table
            {...{ count }}
            table="graph"
            params={{ ...params, domain }}
            text="Download CSV"
            label="Download CSV: Links between domains"
          />
          <Table
            {...{ count }}
            table="graph"
            params={{ by, kind, domain }}
            text={`CSV by ${by}`}
            label={`Download CSV by ${by}`}
          />
          <Table {...{ count, params }} table="domains" text="CSV of domains" label="Download CSV of domains" />
        </span>
      </div>
      <Timeline periods={periods} step={step} isShown={!graph.busy} />
      <div class="graph-and-edges">
        <div>
          <Loaded from={graph} doing="Choosing the heaviest edges">
            {(value) => (
              <GraphCanvas {...{ whole, selected }} graph={value} onSelect={(label) => amend(choosing(label))} />
            )}
          </Loaded>
        </div>
        <div>
          <Loaded from={listed} doing="Listing the edges">
            {(value) => (
              <Edges
                listed={value}
                params={params}
                isDrawn={graph.busy || domains.some(([name]) => name === selected)}
              />
            )}
          </Loaded>
        </div>
      </div>
      {edges.length < totals.edges && (
        <p class="note">The drawing has room for the heaviest edges only. The lists, totals and downloads have all.</p>
      )}
    </>
  );
}

function Graph({ count, whole }: { count: Count; whole: Loading<Drawn> }): JSX.Element {
  if (count.periods.length === 0) return <p class="empty">No page links to another domain.</p>;
  return (
    badChoice({ period: [ALL_TIME, ...count.periods] }) ?? (
      <Loaded from={whole} doing="Adding up the periods">
        {(value) => <Domains count={count} whole={value} />}
      </Loaded>
    )
  );
}

function PlatformChart({ rows, by }: ApiResponses["platforms"]): JSX.Element {
  if (rows.length === 0) return <p class="empty">No page links to a social media platform.</p>;
  const periods = periodsAmong([...new Set(rows.map(({ period }) => period))], by).map(({ label }) => label);
  const bars = new Map(
    rows.map(({ period, platform, share, sites, pages, links }) => [
      `${period} ${platform}`,
      { value: share, figures: [percent(share), ...[sites, pages, links].map(figure)] },
    ]),
  );
  const names = new Set(rows.toSorted((a, b) => b.share - a.share).map(({ platform }) => platform));
  return (
    <>
      <p class="quiet">The sites that link to each platform, as a share of the period's sites that have any link.</p>
      <Chart
        periods={periods}
        series={[...names].map((name) => ({ name, bars: periods.map((period) => bars.get(`${period} ${name}`)) }))}
        seriesHeading="Platform"
        columns={["Share of sites", "Sites", "Pages", "Links"]}
        label={percent}
        least={1e-4}
        ifUnmeasured="no links at all"
      />
    </>
  );
}

function Counted({ count, onAgain }: { count: Count; onAgain(): void }): JSX.Element {
  const { kind = "", domain } = currentParams();
  useTitle(domain?.trim() || count.name);
  const params = { by: count.by, kind };
  // The graph of all time is the same for any length of period, so the first one will do.
  const [by] = useState(count.by);
  const whole = useApi("graph", { by });
  const platforms = useApi("platforms", whole.busy ? null : params);
  const download = (
    <Table {...{ count, params }} table="platforms" text="Download CSV" label="Download CSV: Platforms" />
  );
  return (
    <>
      <Failures failures={count.failures} effect="links may be missing from the graph, the chart and their downloads">
        <button type="button" onClick={onAgain}>
          Read the pages again
        </button>
      </Failures>
      <div class="controls">
        <ByChoice by={count.by} />
        <Choice label="Count" value={kind} options={Object.entries(KINDS)} onPick={(kind) => amend({ kind })} />
      </div>
      <Card title="Links between domains">
        <Graph count={count} whole={whole} />
      </Card>
      <Card title="Platforms" beside={download}>
        <Loaded from={platforms} doing="Counting links to platforms">
          {(value) => <PlatformChart {...value} />}
        </Loaded>
      </Card>
    </>
  );
}

export function Links(): JSX.Element {
  const { by, read } = currentParams();
  const [isStopped, setStopped] = useState(false);
  const problem = badChoice({ by: BY_CHOICES, kind: Object.keys(KINDS) });
  const count = useApi("linkPeriods", problem || isStopped ? null : { by, read });
  // If the server has gone, the next request says so.
  const forget = (): Promise<unknown> => act("forgetLinks").catch(() => {});

  function start(): void {
    amend({ read: 1 });
    setStopped(false);
  }

  function stop(): void {
    amend({ read: undefined });
    setStopped(true);
    forget();
  }

  const offer = (text: string): JSX.Element => (
    <p class="empty">
      {text}{" "}
      <button type="button" class="primary" onClick={start}>
        Read the links
      </button>
    </p>
  );
  if (problem) return problem;
  if (isStopped) return offer("The reading was stopped.");
  return (
    <>
      <h1 class="unseen">Links</h1>
      <OnePageNote />
      <Loaded from={count} doing="Reading every page's links">
        {(value) =>
          value ? (
            <Counted key={value.id} count={value} onAgain={() => forget().then(count.retry)} />
          ) : (
            !count.busy && offer("The graph needs every page in these dates from the archive, which can take long.")
          )
        }
      </Loaded>
      {count.busy && count.work && !count.value && (
        <p class="stop">
          {count.work.progress && `${counted(count.work.progress.pages, "page")} so far `}
          <button type="button" onClick={stop}>
            Stop
          </button>
        </p>
      )}
    </>
  );
}
