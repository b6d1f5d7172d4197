import type { JSX } from "preact";
import { figure } from "../../../model/figures.js";
import { address } from "../address.js";
import { Card } from "../parts/card.js";
import { Loaded } from "../parts/loaded.js";
import { useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { useTitle } from "../title.js";
import { fileName } from "../words.js";
import { OverTime } from "./over-time.js";
import { Seal } from "./seal.js";
import "./overview.css";

const TOP = 8;

type OverviewData = ApiResponses["overview"];

function Ranking({
  title,
  by,
  totals,
}: {
  title: string;
  by: "host" | "type" | "status";
  totals: OverviewData;
}): JSX.Element {
  const rows = totals.by[by].slice(0, TOP);
  const others = (by === "host" ? totals.hosts : totals.by[by].length) - rows.length;
  return (
    <Card title={title} table={["captures", { by }]}>
      <ol class="ranking">
        {rows.map(([value, count]) => (
          <li key={value} style={{ "--share": count / (rows[0]?.[1] ?? 1) }}>
            <a href={address("/pages", { [by]: value || "unknown" })}>{value || "unknown"}</a>
            <span>{figure(count)}</span>
          </li>
        ))}
      </ol>
      {others > 0 && <p class="quiet">and {figure(others)} more</p>}
    </Card>
  );
}

function Summary({ totals }: { totals: OverviewData }): JSX.Element {
  const { sources, damage, damaged, by } = totals;
  const span = [...new Set([by.day[0]?.[0], by.day.at(-1)?.[0]])].join(" to ");
  const figures = { Captures: totals.captures, URLs: totals.urls, Hosts: totals.hosts, Files: totals.files };
  const names = sources.map(({ path }) => fileName(path));
  useTitle(names.join(", "));
  return (
    <>
      <h1 title={sources.map(({ path }) => path).join("\n")}>
        {names.slice(0, 3).join(", ")} {names.length > 3 && `and ${names.length - 3} more`} <small>{span}</small>
      </h1>
      <div class="figures">
        {Object.entries(figures).map(([name, count]) => (
          <p key={name} class="card">
            <span>{name}</span> <strong>{figure(count)}</strong>
          </p>
        ))}
        <Seal sources={sources} />
      </div>
      {damaged > 0 && (
        <details class="problem">
          <summary>
            {figure(damaged)} {damaged === 1 ? "record or file is" : "records or files are"} unreadable, and so missing
            here
          </summary>
          {damage.map((message) => (
            <p key={message}>{message}</p>
          ))}
          {damaged > damage.length && <p>The terminal lists them all.</p>}
        </details>
      )}
      {totals.captures === 0 ? (
        <p class="empty">These files hold no captures of web addresses.</p>
      ) : (
        <>
          <Card title="Captures over time" table={["captures", { by: "day" }]}>
            <OverTime days={by.day} />
          </Card>
          <div class="thirds">
            <Ranking title="Top hosts" by="host" totals={totals} />
            <Ranking title="Types" by="type" totals={totals} />
            <Ranking title="Statuses" by="status" totals={totals} />
          </div>
        </>
      )}
    </>
  );
}

export function Overview(): JSX.Element {
  return (
    <Loaded from={useApi("overview")} doing="Loading">
      {(totals) => <Summary totals={totals} />}
    </Loaded>
  );
}
