import { counted, figure } from "../../../model/figures.js";
import { Pager } from "../parts/pager.js";
import { OnePageNote } from "../start/one-page-note.js";
import "./pages.css";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { address, amend, currentParams } from "../address.js";
import { Card } from "../parts/card.js";
import { Choice } from "../parts/choice.js";
import { Loaded } from "../parts/loaded.js";
import { Typed } from "../parts/typed.js";
import { useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { ARCHIVE } from "../start/archive.js";
import { useTitle } from "../title.js";
import { dayOf, readableUrl } from "../words.js";

const FACETS = { host: "Host", type: "Type", status: "Status" } as const;

/** The last day that a date stands for, since a date box takes no month or year. */
function lastDay(date: string): string {
  const [year = 0, month = 12] = date.split("-").map(Number);
  return /^\d{4}(-\d\d)?$/.test(date) ? dayOf(new Date(Date.UTC(year, month, 0)).toISOString()) : date;
}

/** The choices are asked for once the URLs are listed, so that an archive lists them only once. */
function Filters({ isListed }: { isListed: boolean }): JSX.Element {
  const params = currentParams();
  const { q = "", from = "", to = "" } = params;
  const facets = useApi("facets", isListed ? {} : null).value;
  const set = (name: string) => (value: string) => amend({ [name]: value, skip: undefined });
  return (
    <search class="controls">
      <div class="labelled wide">
        <span>Search URLs</span>
        <Typed label="Search URLs" type="search" placeholder="Words in the address" value={q} onType={set("q")} />
      </div>
      {Object.entries(FACETS).map(([name, label]) => {
        const values = facets?.[name as keyof typeof FACETS] ?? [];
        const options = [["", "Any"] as const, ...values.map((value) => [value, value] as const)];
        return <Choice key={name} label={label} value={params[name] ?? ""} options={options} onPick={set(name)} />;
      })}
      <div class="labelled">
        <span>From</span>
        <Typed label="From" type="date" value={from && `${from}-01-01`.slice(0, 10)} onType={set("from")} />
      </div>
      <div class="labelled">
        <span>To</span>
        <Typed label="To" type="date" value={lastDay(to)} onType={set("to")} />
      </div>
    </search>
  );
}

function Results({ found }: { found: ApiResponses["search"] }): JSX.Element {
  const { rows } = found;
  if (rows.length === 0) {
    return (
      <p class="empty">
        No URL matches. <a href={address("/pages")}>Clear the search and filters</a>
      </p>
    );
  }
  return (
    <>
      <table class="urls">
        <thead>
          <tr>
            <th class="fill">URL</th>
            <th class="number">Captures</th>
            <th class="roomy">First</th>
            <th class="roomy">Last</th>
            <th class="roomy">Type</th>
            <th>Status</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ url, captures, first, last, type, status, shown }) => (
            <tr key={url}>
              <td class="fill" title={url}>
                <a href={address("/page", shown)}>{readableUrl(url)}</a>
              </td>
              <td class="number">{figure(captures)}</td>
              <td class="roomy">{dayOf(first)}</td>
              <td class="roomy">{dayOf(last)}</td>
              <td class="roomy">{type || "unknown"}</td>
              <td class={(status ?? 0) >= 400 ? "bad" : ""}>{status ?? "unknown"}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager list={found} total={found.urls} />
    </>
  );
}

export function Pages(): JSX.Element {
  const params = currentParams();
  const found = useApi("search", params);
  const isListed = useRef(false);
  isListed.current ||= found.value !== undefined;
  useTitle(params.q || params.site);
  const count = found.value && `${counted(found.value.urls, "URL")}, ${counted(found.value.captures, "capture")}`;
  return (
    <>
      <h1 class="unseen">Pages</h1>
      <Filters isListed={isListed.current} />
      {found.value?.isCut && (
        <p class="note">
          The archive holds more than is listed here, or in the download.{" "}
          <a href={address("/")}>Choose a part of the site, or fewer dates</a>
        </p>
      )}
      <OnePageNote />
      <Card title="URLs" table={["urls", params]} beside={<output class="quiet">{count}</output>}>
        <Loaded from={found} doing={ARCHIVE && !isListed.current ? `Listing the URLs in ${ARCHIVE.name}` : "Searching"}>
          {(value) => <Results found={value} />}
        </Loaded>
      </Card>
    </>
  );
}
