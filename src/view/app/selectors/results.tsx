import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Params } from "../address.js";
import { Card } from "../parts/card.js";
import type { ApiResponses } from "../server-types.js";
import { counted, dayOf, shortUrl } from "../words.js";
import { openedAt } from "./timelines.js";

type Preview = ApiResponses["trial"];

/** The recipe and the command. While they are `stale`, they are those of fields that have since been edited. */
export function TakeAway({ trial, stale }: { trial: Preview; stale: boolean }): JSX.Element {
  const { command, recipe, names, pages } = trial;
  const [copied, setCopied] = useState<[command: string, outcome: string]>();
  const gaps = names.filter((name, column) => {
    return !recipe.optional?.includes(name) && pages.some(({ error, matched }) => !error && !matched[column]);
  });
  function copy(): void {
    navigator.clipboard.writeText(command).then(
      () => setCopied([command, "Copied"]),
      () => setCopied([command, "The browser refused. Select the command and copy it."]),
    );
  }
  function save(): void {
    const href = `data:application/json,${encodeURIComponent(`${JSON.stringify(recipe, null, 2)}\n`)}`;
    Object.assign(document.createElement("a"), { href, download: "recipe.json" }).click();
  }
  const buttons = (
    <span class="actions">
      <output class="quiet">{copied?.[0] === command && copied[1]}</output>
      <button type="button" disabled={stale} onClick={copy}>
        Copy command
      </button>
      <button type="button" disabled={stale} class="primary" onClick={save}>
        Save recipe
      </button>
    </span>
  );
  return (
    <Card title="Run it" beside={buttons}>
      <pre class="command">{command}</pre>
      <p class="quiet">
        For sh, bash or zsh. A saved recipe runs on any input: <code>backtrawl scrape INPUT --recipe recipe.json</code>
      </p>
      {gaps.length > 0 && (
        <p class="note">
          scrape may break off where {gaps.map((name) => `“${name}”`).join(" or ")} is missing. Add an alternative, mark
          the field optional, or narrow the pages.
        </p>
      )}
    </Card>
  );
}

export function Results({ trial: { names, pages }, draft }: { trial: Preview; draft: Params }): JSX.Element | null {
  if (pages.length === 0) return null;
  return (
    <Card title="Values" table={["preview", draft]}>
      <table class="values">
        <thead>
          <tr>
            <th class="date">Date</th>
            <th>URL</th>
            {names.map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        {pages.map((page, place) => (
          <tbody key={place}>
            {page.rows.map((row, number) => (
              <tr key={number}>
                <td>{number === 0 && dayOf(page.date)}</td>
                <td title={page.url}>
                  {number === 0 && (
                    <a href={openedAt(page)} onClick={() => scrollTo(0, 0)}>
                      {shortUrl(page.url)}
                    </a>
                  )}
                </td>
                {page.error ? (
                  <td class="bad" colSpan={names.length} title={page.error}>
                    {page.error}
                  </td>
                ) : (
                  row.map((value, column) => (
                    <td key={column} title={value ?? ""}>
                      {value ?? (!page.matched[column] && <em class="bad">no match</em>)}
                    </td>
                  ))
                )}
              </tr>
            ))}
            {page.rowCount > page.rows.length && (
              <tr>
                <td colSpan={2} />
                <td class="quiet" colSpan={names.length}>
                  and {counted(page.rowCount - page.rows.length, "more row")}
                </td>
              </tr>
            )}
          </tbody>
        ))}
      </table>
    </Card>
  );
}
