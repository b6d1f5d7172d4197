import "./selectors.css";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, amend, changed, currentParams, currentSite, go, type Params } from "../address.js";
import { choicesOf, type History, idAt, isGood, nearest, refTo, withId } from "../pages/history.js";
import { ArchivedFrame } from "../parts/archived-frame.js";
import { Card } from "../parts/card.js";
import { Choice } from "../parts/choice.js";
import { FlawNote } from "../parts/flaw-note.js";
import { Loaded } from "../parts/loaded.js";
import { Typed } from "../parts/typed.js";
import { useApi } from "../requests.js";
import { ARCHIVE } from "../start/archive.js";
import { useTitle } from "../title.js";
import { shortUrl, stampOf } from "../words.js";
import { editDraft, newerDraft } from "./draft.js";
import { FieldList, Others } from "./field-list.js";
import { currentFields, draftOf, type Field, filled, siblingsOf } from "./fields.js";
import { type Picks, usePicks } from "./picks.js";
import { enablePicking, outlineMatches, type PointerListener } from "./pointing.js";
import { Results } from "./results.js";
import { TakeAway } from "./take-away.js";
import { Timelines } from "./timelines.js";

const SCOPES = [
  ["exact", "Captures of this URL"],
  ["prefix", "URLs that start with"],
  ["all", "All pages"],
] as const;

function Start(): JSX.Element {
  return (
    <Card title="Choose a page to start from">
      <Loaded from={useApi("sample", { scope: "all" })} doing="Looking for pages">
        {(refs) =>
          refs.length === 0 ? (
            <p class="empty">There are no HTML pages here.</p>
          ) : (
            <>
              <ol class="ranking">
                {refs
                  .filter(({ url }, at) => refs.findIndex((other) => other.url === url) === at)
                  .slice(0, 12)
                  .map(({ url, at }) => (
                    <li key={url}>
                      <a href={changed({ url, at })}>{shortUrl(url)}</a>
                      <span>{at.replace(/(\d{4})(\d\d)(\d\d).*/, "$1-$2-$3")}</span>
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

/** Says what a click in the page will do, or what became of the last. */
function Prompt({ picks, fields, pointed }: { picks: Picks; fields: Field[]; pointed: string }): JSX.Element {
  const { target, status, offer } = picks;
  if (status && "problem" in status) {
    return (
      <p class="problem" role="status">
        {status.problem}
      </p>
    );
  }
  let text = "Click an element to add a field, or use the arrow keys and Enter.";
  if (status) text = "Trying selectors on the site's pages… Escape cancels.";
  else if (target === "each") text = "Click one of the things that each make a row. Escape cancels.";
  else if (target !== "field") text = `Click the element that holds “${fields[target]?.name}” here. Escape cancels.`;
  else if (offer && offer.target !== "each")
    text = `Picked “${fields[offer.target]?.name}”. Click another element to add a field.`;
  return (
    <p class={`prompt ${target === "field" ? "hint" : "note"}`} role="status">
      {text} <span class="unseen">{pointed}</span>
    </p>
  );
}

function RowsSetting({ picks, page }: { picks: Picks; page: Document | undefined }): JSX.Element {
  const { each = "" } = currentParams();
  const { target, offer } = picks;
  return (
    <div class="labelled setting">
      <span>Rows</span>
      <div class="line">
        <Typed
          label="A row for each"
          class="code"
          placeholder="One per page, or per match of…"
          value={each}
          onType={(text) => editDraft({ each: text.trim() ? text : undefined })}
        />
        <button
          type="button"
          aria-label="Pick what makes a row"
          aria-pressed={target === "each"}
          onClick={() => picks.aim(target === "each" ? "field" : "each")}
        >
          pick
        </button>
      </div>
      {offer?.target === "each" && offer.used.selector === each && <Others picks={picks} page={page} />}
    </div>
  );
}

function ScopeSetting(): JSX.Element {
  const { url = "", scope = "", pages = "", "keep-going": keepGoing } = currentParams();
  return (
    <section class="card scope-setting" aria-label="Scope">
      <div class="controls">
        <Choice
          label="Pages to scrape"
          value={scope}
          options={[...SCOPES]}
          onPick={(scope) => editDraft({ scope, pages: scope === "prefix" ? siblingsOf(url) : url })}
        />
        {scope !== "all" && (
          <Typed label="URL of the pages" class="code" value={pages} onType={(text) => editDraft({ pages: text })} />
        )}
        <label class="tick quiet">
          <input
            type="checkbox"
            checked={Boolean(keepGoing)}
            onChange={() => editDraft({ "keep-going": keepGoing ? undefined : "yes" })}
          />
          Never break off: leave a missing field empty
        </label>
      </div>
    </section>
  );
}

function Workbench({ url, at, scope, pages }: Record<"url" | "at" | "scope" | "pages", string>): JSX.Element {
  const { each, nth, "keep-going": keepGoing } = currentParams();
  const capture = { url, at, nth };
  const fields = currentFields();
  const picks = usePicks(capture, each);
  const [pointed, setPointed] = useState("");
  const [page, setPage] = useState<Document>();
  const draft = draftOf(fields, { each, scope, pages, "keep-going": keepGoing });
  // An archive's pages take a while to read, so that begins before the first click.
  const sample = useApi("sample", ARCHIVE && { scope, pages });
  const trial = useApi("trial", draft);
  const selector = fields.flatMap(filled);
  const matches = useApi("matches", draft || each ? { ...capture, each, selector: [...selector, ":scope"] } : null);
  const values = useApi("values", draft && { ...draft, ...capture });
  const history = useApi("history", { url }).value ?? [];
  const shown = nearest(history, url, at, nth);
  useTitle(shortUrl(scope === "all" ? url : pages));

  useEffect(() => void (draft && editDraft({})), [url]);

  const listener = useRef({} as PointerListener);
  listener.current = { onPick: picks.pick, onPoint: setPointed, onCancel: () => picks.aim("field") };
  useLayoutEffect(() => page && enablePicking(page, listener), [page]);
  useEffect(() => {
    const cancel = ({ key }: KeyboardEvent): unknown => key === "Escape" && listener.current.onCancel();
    addEventListener("keydown", cancel);
    return () => removeEventListener("keydown", cancel);
  }, []);
  useEffect(() => {
    const left = matches.busy ? [] : [...(matches.value ?? [])];
    const byField = fields.map((field) => left.splice(0, filled(field).length).flat());
    if (page) outlineMatches(page, byField, each ? left.flat() : []);
  }, [page, matches.value, matches.busy]);
  useEffect(() => {
    if (picks.target !== "field") document.querySelector("iframe")?.focus();
  }, [picks.target, page]);

  const { inputs = 0, totalInputs } = (draft ? trial : sample).work?.progress ?? {};
  const reading = totalInputs
    ? `Reading pages from the archive: ${inputs} of ${totalInputs}`
    : `Listing the pages in ${ARCHIVE?.name}`;
  return (
    <>
      <div class="workbench">
        <section class="card" aria-label="Page">
          <div class="controls">
            <a class="wide clipped" href={address("/page", capture)} title={url}>
              {shortUrl(url)}
            </a>
            {shown && (
              <Choice
                label="Captured"
                value={idAt(history, history.indexOf(shown))}
                options={choicesOf(history, shown)}
                onPick={(id) => go(changed(refTo(withId(history, id) ?? shown)))}
              />
            )}
          </div>
          <Prompt picks={picks} fields={fields} pointed={pointed} />
          <FlawNote {...capture} />
          <ArchivedFrame {...capture} onPage={setPage} />
        </section>
        <Card title="Fields">
          <FieldList values={values} fields={fields} picks={picks} page={page} />
          <RowsSetting picks={picks} page={page} />
        </Card>
      </div>
      <ScopeSetting />
      {draft ? (
        <Loaded from={trial} doing={trial.work ? reading : "Trying the fields on the captures"}>
          {(result) => <Timelines trial={{ ...trial, value: result }} fields={fields} onMend={picks.aim} />}
        </Loaded>
      ) : (
        (sample.work || sample.error) && (
          <Loaded from={sample} doing={reading}>
            {() => null}
          </Loaded>
        )
      )}
      <TakeAway trial={trial} draft={draft} />
      {draft && trial.value && <Results trial={trial.value} draft={draft} busy={trial.busy} />}
    </>
  );
}

/** A page with a history of its own is studied through time, and any other along with its siblings. */
function firstScope(url: string, history: History): Params {
  const { site } = currentSite();
  // In an archive, the user has said which pages they mean, and listing others may take long.
  if (site?.includes("*")) return { scope: "all" };
  const isOwn = site !== undefined || history.filter(isGood).length > 3;
  return isOwn ? { scope: "exact", pages: url } : { scope: "prefix", pages: siblingsOf(url) };
}

export function Builder(): JSX.Element {
  const { url, at, scope, pages } = currentParams();
  const newer = url ? newerDraft() : undefined;
  const history = useApi("history", url && !newer && !(scope && at) ? { url } : null);
  useLayoutEffect(() => void (newer && queueMicrotask(() => amend(newer))));
  useEffect(() => {
    if (!url || !history.value || history.busy) return;
    amend({
      at: at ?? stampOf(nearest(history.value, url)?.date ?? "1970"),
      ...(!scope && firstScope(url, history.value)),
    });
  }, [history.value, history.busy]);
  return (
    <>
      <h1 class="unseen">Selector builder</h1>
      {!url ? (
        <Start />
      ) : at && scope && !newer ? (
        <Workbench url={url} at={at} scope={scope} pages={pages ?? ""} />
      ) : (
        <Loaded from={history} doing="Listing the page's captures">
          {() => null}
        </Loaded>
      )}
    </>
  );
}
