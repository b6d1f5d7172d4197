import "./text.css";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../../model/figures.js";
import { BY_CHOICES, periodsAmong } from "../../../model/periods.js";
import { address, changed, currentParams, go, type Params } from "../address.js";
import { badChoice } from "../parts/choice.js";
import { Failures } from "../parts/failures.js";
import { Loaded } from "../parts/loaded.js";
import { act, useApi } from "../requests.js";
import { OnePageNote } from "../start/one-page-note.js";
import { useTitle } from "../title.js";
import { type Findings, MEASURES, Passages, Trend } from "./findings.js";

const SWITCHES = { article: "Main text only", regex: "Regular expressions", "ignore-case": "In any letter case" };

/** What decides the hits. The terms are one parameter, a line for each. */
type Query = Record<"terms" | keyof typeof SWITCHES, string | undefined>;

function Form({ query, onSearch }: { query: Query; onSearch(query: Query): void }): JSX.Element {
  const [draft, setDraft] = useState(query);
  const form = useRef<HTMLFormElement>(null);
  const terms = (draft.terms ?? "").split("\n");
  const setTerms = (all: string[]): void => setDraft({ ...draft, terms: all.join("\n") });
  useEffect(() => setDraft(query), [JSON.stringify(query)]);
  useEffect(() => {
    if (terms.at(-1) === "") [...(form.current?.querySelectorAll<HTMLElement>("[type=search]") ?? [])].at(-1)?.focus();
  }, [terms.length]);

  function onSubmit(event: Event): void {
    event.preventDefault();
    onSearch({ ...draft, terms: terms.filter((term) => term.trim()).join("\n") });
  }

  return (
    <form ref={form} class="card terms" onSubmit={onSubmit}>
      <div class="controls">
        {terms.map((term, at) => (
          <input
            key={at}
            class="wide"
            type="search"
            aria-label={at === 0 ? "Search the text" : `Term ${at + 1}`}
            placeholder={draft.regex ? "A regular expression" : "A word or phrase"}
            value={term}
            onInput={(event) => setTerms(terms.with(at, event.currentTarget.value))}
          />
        ))}
        <button type="submit" class="primary">
          Search
        </button>
        <button type="button" onClick={() => setTerms([...terms, ""])}>
          Add a term
        </button>
      </div>
      <div class="controls">
        {(Object.keys(SWITCHES) as (keyof typeof SWITCHES)[]).map(
          (name) =>
            (name !== "ignore-case" || draft.regex) && (
              <label key={name} class="tick">
                <input
                  type="checkbox"
                  checked={Boolean(draft[name])}
                  onChange={(event) => setDraft({ ...draft, [name]: event.currentTarget.checked ? "1" : undefined })}
                />
                {SWITCHES[name]}
              </label>
            ),
        )}
      </div>
    </form>
  );
}

function Status({ found, query, onAgain }: { found: Findings; query: Query; onAgain(): void }): JSX.Element {
  const { state, error, work, trend, terms } = found;
  const pages = trend.reduce((sum, row) => sum + (row.term === terms[0] ? row.all_pages : 0), 0);
  const hits = trend.reduce((sum, row) => sum + row.hits, 0);
  const sofar = `${counted(pages, "page")}, with ${counted(hits, "hit")}`;
  if (state === "running") {
    return (
      <p class="hint status" role="status">
        <progress value={work.share} aria-label="Pages searched" /> Searching… So far {sofar}. {work.notice}
        {/* If the server has gone, the next request for the progress says so. */}
        <button type="button" onClick={() => act("stopSearch", query).catch(() => {})}>
          Stop
        </button>
      </p>
    );
  }
  if (state === "done") {
    const skipped = Object.entries(work.progress?.skipped ?? {}).map(([why, count]) => `${why} (${count})`);
    return (
      <p class="hint status" role="status">
        Searched {sofar}. {skipped.length > 0 && `Skipped: ${skipped.join(", ")}.`}
      </p>
    );
  }
  return (
    <p class="problem status" role="alert">
      {state === "stopped" ? "The search was stopped" : "The search broke off"} after {sofar}, so its figures are not
      those of all pages. {error}
      <button type="button" onClick={onAgain}>
        Search again
      </button>
    </p>
  );
}

function Search({ query, isAgain, onAgain }: { query: Query; isAgain: boolean; onAgain(): void }): JSX.Element {
  const { by, period, term, skip } = currentParams();
  const [start, setStart] = useState<{ error?: string }>();
  const params: Params = { ...query, by, period, term, skip };
  const found = useApi("textSearch", start && !start.error ? params : null);
  useEffect(() => {
    act("startSearch", { ...query, again: isAgain ? 1 : undefined }).then(
      () => setStart({}),
      ({ message }: Error) => setStart({ error: message }),
    );
  }, []);
  useEffect(() => void (found.value?.state === "running" && found.refresh()), [found.value]);
  return (
    <Loaded from={{ ...found, error: start?.error ?? found.error, retry: onAgain }} doing="Searching">
      {(value) => (
        <>
          <Status found={value} query={query} onAgain={onAgain} />
          <Failures failures={value.failures} effect="hits may be missing" />
          {value.trend.length > 0 && <Trend found={value} params={params} />}
          <Passages found={value} params={params} />
        </>
      )}
    </Loaded>
  );
}

export function Text(): JSX.Element {
  const { terms, article, regex, "ignore-case": ignoreCase, by, measure, period } = currentParams();
  const query: Query = { terms, article, regex, "ignore-case": ignoreCase };
  const [round, setRound] = useState(0);
  /** A search that is reached by a link, a reload or Back shows what it had found. */
  const asked = useRef("");
  const own = address("/text", query);
  if (asked.current !== own) asked.current = "";
  useTitle(terms?.replaceAll("\n", ", "));

  function search(wanted: Query): void {
    const to = address("/text", { ...wanted, by, measure });
    if (to !== changed({})) go(to);
    asked.current = address("/text", wanted);
    setRound(round + 1);
  }

  const problem =
    badChoice({ by: BY_CHOICES, measure: Object.keys(MEASURES) }) ??
    badChoice({
      period: BY_CHOICES.some((step) => step === by && periodsAmong([period ?? ""], step)[0]) ? [period ?? ""] : [],
    });
  return (
    <>
      <h1 class="unseen">Text</h1>
      <Form query={query} onSearch={search} />
      <OnePageNote />
      {problem ??
        (terms?.trim() ? (
          <Search key={`${round} ${own}`} query={query} isAgain={asked.current === own} onAgain={() => search(query)} />
        ) : (
          <p class="empty">
            Find words in the text of pages, PDFs and plain text. A term matches whole words in any letter case, and *
            stands for the rest of a word, as in <code>warm*</code>.
          </p>
        ))}
    </>
  );
}
