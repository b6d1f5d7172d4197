// The ways to the whole table: the app makes it, or the user runs a command or a recipe.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { address, type Params } from "../address.js";
import { Card } from "../parts/card.js";
import { Download, downloadName, saveFile } from "../parts/download.js";
import { act, type Loading, useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { editDraft } from "./draft.js";
import type { Preview } from "./timelines.js";

const POLL_EVERY = 400;

type MadeTable = NonNullable<ApiResponses["table"]>;

function Running({ table: { progress, failed, notice }, onStop }: { table: MadeTable; onStop(): void }): JSX.Element {
  const { inputs = 0, totalInputs, bytes = 0, totalBytes, pages = 0, rows = 0 } = progress ?? {};
  const share = totalBytes ? bytes / totalBytes : totalInputs ? inputs / totalInputs : undefined;
  return (
    <>
      <button type="button" onClick={onStop}>
        Stop
      </button>
      <progress key={share === undefined} aria-label="How much is scraped" value={share} />
      <output>
        {counted(pages, "page")} read, {counted(rows, "row")}
        {failed > 0 && `, ${figure(failed)} failed`}. {notice}
      </output>
    </>
  );
}

/** What the file holds, and what it lacks. */
function Outcome({ table }: { table: MadeTable }): JSX.Element {
  const { state, rows, failed, problem, blanks } = table;
  const failures = table.failures.messages;
  const endings = { stopped: "It was stopped", "broke off": "It broke off", failed: "It failed" };
  return (
    <div role="status">
      {state in endings && (
        <p class="problem table-problem">
          The table is incomplete. {endings[state as keyof typeof endings]} after {counted(rows, "row")}
          {problem ? `: ${problem}` : "."}
        </p>
      )}
      {state === "finished" && failed === 0 && <p class="hint good">The table is complete: {counted(rows, "row")}.</p>}
      {failed > 0 && (
        <details class="problem" open={failed <= 3}>
          <summary>
            {figure(failed)} {failed === 1 ? "page or file" : "pages or files"} could not be read, or only in part.
            {state === "finished" && ` The table has ${counted(rows, "row")}; see its “error” column.`}
          </summary>
          <ol class="table-failures">
            {failures.map((failure, at) => (
              <li key={at}>{failure}</li>
            ))}
            {failed > failures.length && <li>and {figure(failed - failures.length)} more</li>}
          </ol>
        </details>
      )}
      {blanks.length > 0 && (
        <p class="note">{blanks.map(([name, count]) => `“${name}” is empty in ${counted(count, "row")}.`).join(" ")}</p>
      )}
    </div>
  );
}

/** `command` is that of the fields on the screen, unless they have been edited since and it is `stale`. */
function TableMaker({
  draft,
  command,
  stale,
}: {
  draft: Params | null;
  command?: string;
  stale: boolean;
}): JSX.Element {
  const answer = useApi("table");
  const table = answer.value;
  const [problem, setProblem] = useState<string>();
  const isRunning = table?.state === "running";
  useEffect(() => {
    const timer = isRunning ? setTimeout(answer.refresh, POLL_EVERY) : undefined;
    return () => clearTimeout(timer);
  }, [table]);
  function order(...action: Parameters<typeof act>): void {
    setProblem(undefined);
    act(...action)
      .catch((error: Error) => setProblem(error.message))
      .then(answer.refresh);
  }
  function keepGoing(): void {
    editDraft({ "keep-going": "yes" });
    order("startTable", { ...draft, "keep-going": "yes" });
  }
  const isCurrent = command !== undefined && table?.command === command;
  const kind = table?.state !== "finished" ? "table-incomplete" : table.failed > 0 ? "table-with-failures" : "table";
  const isReady = table?.state === "finished" && isCurrent;
  const mayResume = table && (table.state === "finished" ? table.failed > 0 : table.state !== "broke off");
  return (
    <>
      <div class="table-run">
        {isRunning ? (
          <Running table={table} onStop={() => order("stopTable")} />
        ) : (
          !isReady && (
            <button
              type="button"
              class={isCurrent ? undefined : "primary"}
              disabled={!command || stale}
              onClick={() => order("startTable", draft ?? {})}
            >
              {!table ? "Get the table" : isCurrent ? "Start again" : "Get a new table"}
            </button>
          )
        )}
        {table && !isRunning && (
          <>
            {table.rows > 0 && (
              <Download
                from={address("/tables/scraped.csv", { version: table.version })}
                name={() => (isCurrent ? downloadName(kind, "csv") : `earlier-${kind}.csv`)}
                look={isReady ? "primary" : "button"}
              >
                {table.state === "finished" ? "Download the table" : "Download the incomplete table"}
              </Download>
            )}
            {mayResume && (
              <button type="button" onClick={() => order("resumeTable")}>
                {table.state === "finished" ? "Try the failed ones again" : "Go on"}
              </button>
            )}
            {table.state === "broke off" && isCurrent && (
              <button type="button" onClick={keepGoing}>
                Get it with those cells empty
              </button>
            )}
          </>
        )}
      </div>
      {(problem ?? answer.error) && (
        <p class="problem" role="alert">
          {problem ?? answer.error}
        </p>
      )}
      {table && !isCurrent && !stale && (
        <p class="note">
          This table was made with other fields or pages than those above: <code>{table.command}</code>
        </p>
      )}
      {table && !isRunning && <Outcome table={table} />}
    </>
  );
}

/** While they are `stale`, the command and the recipe are those of fields that have since been edited. */
function Commands({ trial: { command, recipe }, stale }: { trial: Preview; stale: boolean }): JSX.Element {
  const [copied, setCopied] = useState<[command: string, outcome: string]>();
  const name = downloadName("recipe", "json");
  function copy(): void {
    navigator.clipboard.writeText(command).then(
      () => setCopied([command, "Copied"]),
      () => setCopied([command, "The browser refused. Select the command and copy it."]),
    );
  }
  return (
    <Card title="Or run it in a terminal" beside={<span class="quiet">sh, bash or zsh</span>}>
      <div class="command-line" aria-busy={stale}>
        <pre class="command">{command}</pre>
        <output class="quiet">{copied?.[0] === command && copied[1]}</output>
        <button type="button" disabled={stale} onClick={copy}>
          Copy command
        </button>
      </div>
      <div class="command-line" aria-busy={stale}>
        <pre class="recipe-command">backtrawl scrape --recipe {name} -o scraped.csv</pre>
        <button
          type="button"
          disabled={stale}
          onClick={() =>
            saveFile(new Blob([JSON.stringify(recipe, null, 2), "\n"], { type: "application/json" }), name)
          }
        >
          Save recipe
        </button>
      </div>
    </Card>
  );
}

export function TakeAway({ trial, draft }: { trial: Loading<Preview>; draft: Params | null }): JSX.Element {
  const { names = [], pages = [], recipe } = trial.value ?? {};
  const gaps = names.filter((name, column) => {
    const isRequired = !recipe?.keepGoing && !recipe?.optional?.includes(name);
    return isRequired && pages.some(({ error, outcomes }) => !error && outcomes[column] === "missing");
  });
  return (
    <>
      <Card title="The whole table">
        {gaps.length > 0 && (
          <p class="note">
            It may break off where {gaps.map((name) => `“${name}”`).join(" or ")} is missing. Add an alternative, mark
            the field optional, or narrow the pages.
          </p>
        )}
        <TableMaker draft={draft} command={trial.value?.command} stale={trial.busy} />
      </Card>
      {trial.value && <Commands trial={trial.value} stale={trial.busy} />}
    </>
  );
}
