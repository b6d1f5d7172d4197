import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { address, amend, changed, currentParams, go } from "../address.js";
import { ask, useAnswer } from "../answers.js";
import { choicesOf, nearest } from "../pages/history.js";
import { ArchivedFrame } from "../parts/archived-frame.js";
import { Card } from "../parts/card.js";
import { Choice } from "../parts/choice.js";
import { FlawNote } from "../parts/flaw-note.js";
import { Loaded } from "../parts/loaded.js";
import { Typed } from "../parts/typed.js";
import { counted, shortUrl, stampOf } from "../words.js";
import { FieldList, type Offer, Others, type Target } from "./field-list.js";
import { currentFields, draftOf, editField, filled, nameFor, setFields, siblingsOf } from "./fields.js";
import { enablePicking, outlineMatches } from "./picking.js";
import { Results, TakeAway } from "./results.js";
import { Timelines } from "./timelines.js";

const SCOPES = [
  ["exact", "Captures of this URL"],
  ["prefix", "URLs that start with"],
  ["all", "All pages"],
] as const;

function Start(): JSX.Element {
  return (
    <Card title="Choose a page to start from">
      <Loaded from={useAnswer("search", { type: "page", status: 200 })} doing="Loading">
        {({ rows }) =>
          rows.length === 0 ? (
            <p class="empty">This collection holds no HTML pages.</p>
          ) : (
            <>
              <ol class="ranking">
                {rows.slice(0, 12).map(({ url, first, captures }) => (
                  <li key={url}>
                    <a href={changed({ url, at: stampOf(first) })}>{shortUrl(url)}</a>
                    <span>{counted(captures, "capture")}</span>
                  </li>
                ))}
              </ol>
              <p class="quiet">
                Or <a href={address("/pages")}>find any page</a>, and choose “Build selectors” there.
              </p>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

/** Asks for an element's selectors, and puts the best one where the target says. */
async function applyPick(element: number, target: Target, capture: { url: string; at: string }): Promise<Offer> {
  const container = target === "each" ? "yes" : undefined;
  const suggestions = await ask("suggest", { ...capture, element, each: currentParams().each, container });
  const best = suggestions[0]?.selector;
  if (!best) throw new Error("No selector was found for that element. Pick one around it.");
  const fields = currentFields();
  if (target === "each") amend({ each: best });
  else if (target === "field") setFields([...fields, { name: nameFor(best, fields), selectors: [best] }]);
  else editField(target, (field) => ({ selectors: [...new Set([...filled(field), best])] }));
  return { target: target === "field" ? fields.length : target, suggestions };
}

function Workbench({ url, at, scope, pages }: Record<"url" | "at" | "scope" | "pages", string>): JSX.Element {
  const { each = "" } = currentParams();
  const fields = currentFields();
  const [target, setTarget] = useState<Target>("field");
  const [offer, setOffer] = useState<Offer>();
  const [[problem, pointed], setSaid] = useState<[problem?: string, pointed?: string]>([]);
  const [page, setPage] = useState<Document>();
  const draft = draftOf(fields, { each, scope, url: pages });
  const trial = useAnswer("trial", draft);
  const matches = useAnswer("matches", draft && { url, at, each, selector: fields.flatMap(filled) });
  const values = useAnswer("values", draft && { ...draft, url, at });
  const history = useAnswer("history", { url }).value ?? [];
  const shown = nearest(history, url, at);

  const pick = useRef((_element: number): void => {});
  pick.current = (element) => {
    setTarget("field");
    setSaid([]);
    applyPick(element, target, { url, at }).then(setOffer, (error: Error) => setSaid([error.message]));
  };
  useEffect(
    () =>
      page &&
      enablePicking(
        page,
        (element) => pick.current(element),
        (text) => setSaid([undefined, text]),
      ),
    [page],
  );
  useEffect(() => {
    const left = matches.busy ? [] : [...(matches.value ?? [])];
    if (page)
      outlineMatches(
        page,
        fields.map((field) => left.splice(0, filled(field).length).flat()),
      );
  }, [page, matches.value, matches.busy]);
  useEffect(() => {
    if (target !== "field") document.querySelector("iframe")?.focus();
  }, [target, page]);

  const wanted =
    target === "field"
      ? "an element to add a field"
      : target === "each"
        ? "one of the things that each make a row"
        : `the element that holds “${fields[target]?.name}” here`;
  return (
    <>
      <div class="workbench">
        <section class="card" aria-label="Page">
          <div class="controls">
            <a class="wide clipped" href={address("/page", { url, at })} title={url}>
              {shortUrl(url)}
            </a>
            {shown && (
              <Choice
                label="Captured"
                value={stampOf(shown.date)}
                options={choicesOf(history, shown)}
                onPick={(at) => go(changed({ at }))}
              />
            )}
          </div>
          <p class={problem ? "problem" : target === "field" ? "hint" : "note"} role="status">
            {problem ?? `Click ${wanted}, or use the arrow keys and Enter.`} <span class="unseen">{pointed}</span>
          </p>
          <FlawNote url={url} at={at} />
          <ArchivedFrame url={url} at={at} onPage={setPage} />
        </section>
        <Card title="Fields">
          <FieldList values={values} fields={fields} target={target} offer={offer} onTarget={setTarget} />
          <div class="labelled setting">
            <span>Rows</span>
            <div class="line">
              <Typed
                label="A row for each"
                class="code"
                placeholder="One per page, or per match of…"
                value={each}
                onType={(text) => amend({ each: text })}
              />
              <button
                type="button"
                aria-label="Pick what makes a row"
                aria-pressed={target === "each"}
                onClick={() => setTarget(target === "each" ? "field" : "each")}
              >
                pick
              </button>
            </div>
            {offer?.target === "each" && <Others offer={offer} used={each} onUse={(text) => amend({ each: text })} />}
          </div>
          <div class="setting">
            <Choice
              label="Pages to scrape"
              value={scope}
              options={[...SCOPES]}
              onPick={(scope) => amend({ scope, pages: scope === "prefix" ? siblingsOf(url) : url })}
            />
            {scope !== "all" && (
              <Typed label="URL of the pages" class="code" value={pages} onType={(text) => amend({ pages: text })} />
            )}
          </div>
        </Card>
      </div>
      {draft && (
        <Loaded from={trial} doing="Trying the fields on the captures">
          {(result) => (
            <>
              <Timelines trial={result} fields={fields} onMend={setTarget} />
              <TakeAway trial={result} stale={trial.busy} />
              <Results trial={result} draft={draft} />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

export function Builder(): JSX.Element {
  const { url, at, scope, pages = "" } = currentParams();
  const history = useAnswer("history", url && !(scope && at) ? { url } : null);
  // A page with a history of its own is studied through time, and any other along with its siblings.
  useEffect(() => {
    if (!url || !history.value || history.busy) return;
    const own = history.value.length > 3;
    const first = stampOf(history.value[0]?.date ?? "1970");
    amend({
      at: at ?? first,
      ...(scope ? {} : { scope: own ? "exact" : "prefix", pages: own ? url : siblingsOf(url) }),
    });
  }, [history.value, history.busy]);
  return (
    <>
      <h1 class="unseen">Selector builder</h1>
      {!url ? (
        <Start />
      ) : at && scope ? (
        <Workbench url={url} at={at} scope={scope} pages={pages} />
      ) : (
        <Loaded from={history} doing="Loading">
          {() => null}
        </Loaded>
      )}
    </>
  );
}
