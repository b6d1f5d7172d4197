import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../../model/figures.js";
import { changed, type Params } from "../address.js";
import { refTo } from "../pages/history.js";
import { Card } from "../parts/card.js";
import { useApi } from "../requests.js";
import { dayOf, shortUrl } from "../words.js";
import type { Preview, PreviewPage } from "./timelines.js";

const LACKS = { value: "", empty: "empty", missing: "no match" };

function PageRows({ page, names, draft }: { page: PreviewPage; names: string[]; draft: Params }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const whole = useApi("wholePage", isOpen && page.isShortened ? { ...draft, ...refTo(page) } : null);
  const { rows, rowCount, outcomes } = (!whole.busy && whole.value) || page;
  const problem = whole.error ?? page.error;
  const leading = (
    <>
      <td>{dayOf(page.date)}</td>
      <td title={page.url}>
        <a href={changed(refTo(page))} onClick={() => scrollTo(0, 0)}>
          {shortUrl(page.url)}
        </a>
      </td>
    </>
  );
  const toggle = (
    <button
      type="button"
      class="link"
      aria-expanded={isOpen}
      aria-label={`Show all of ${shortUrl(page.url)}, ${dayOf(page.date)}`}
      onClick={() => setOpen(!isOpen)}
    >
      {isOpen ? "Show less" : "Show all"}
    </button>
  );
  // A flawed page gives its rows too.
  const shown = outcomes.length > 0 ? rows : [];
  return (
    <tbody class={isOpen ? "whole" : undefined}>
      {shown.map((row, number) => (
        <tr key={number}>
          {number === 0 ? leading : <td colSpan={2} />}
          {row.map((value, column) => (
            <td key={column}>{value ?? <em class="bad">{LACKS[outcomes[column] ?? "value"]}</em>}</td>
          ))}
          <td class="more">{number === 0 && toggle}</td>
        </tr>
      ))}
      {problem && (
        <tr>
          {shown.length === 0 ? leading : <td colSpan={2} />}
          <td class="bad" colSpan={names.length}>
            {problem}
          </td>
          <td class="more">{shown.length === 0 && toggle}</td>
        </tr>
      )}
      {rowCount > rows.length && (
        <tr>
          <td colSpan={2} />
          <td class="quiet" colSpan={names.length + 1}>
            and {counted(rowCount - rows.length, "more row")}
          </td>
        </tr>
      )}
    </tbody>
  );
}

export function Results({ trial, draft, busy }: { trial: Preview; draft: Params; busy: boolean }): JSX.Element | null {
  const { names, pages, total } = trial;
  if (pages.length === 0) return null;
  return (
    <Card title={pages.length < total ? "Values in the sample" : "Values"} table={["preview", draft]}>
      <table class="values" aria-busy={busy} style={{ "--fields": names.length }}>
        <thead>
          <tr>
            <th class="date">Date</th>
            <th>URL</th>
            {names.map((name) => (
              <th key={name}>{name}</th>
            ))}
            <td class="more" />
          </tr>
        </thead>
        {pages.map((page, place) => (
          <PageRows key={place} page={page} names={names} draft={draft} />
        ))}
      </table>
    </Card>
  );
}
