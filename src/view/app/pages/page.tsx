import type { JSX } from "preact";
import { address, changed, currentParams, go } from "../address.js";
import { useAnswer } from "../answers.js";
import { ArchivedFrame } from "../parts/archived-frame.js";
import { Card } from "../parts/card.js";
import { Choice } from "../parts/choice.js";
import { Download } from "../parts/download.js";
import { FlawNote } from "../parts/flaw-note.js";
import { Loaded } from "../parts/loaded.js";
import { counted, momentOf, stampOf } from "../words.js";
import { Calendar } from "./calendar.js";
import { Changes } from "./changes.js";
import { choicesOf, type History, type HistoryEntry, nearest } from "./history.js";

/** A link in the page leads to its target's own view, with calendar and date. */
function followLinks(page: Document): void {
  page.addEventListener("click", (event) => {
    const link = (event.target as Element).closest(":is(a, area)[href*='/archived/page?']");
    if (!link) return;
    event.preventDefault();
    go(link.getAttribute("href")?.replace("/archived", "") ?? "");
  });
}

function Capture({ history, shown }: { history: History; shown: HistoryEntry }): JSX.Element {
  const { at: asked = "", since } = currentParams();
  const ref = { url: shown.url, at: stampOf(shown.date) };
  const [earlier, later] = [
    history.findLast(({ date }) => date < shown.date),
    history.find(({ date }) => date > shown.date),
  ];
  const other = since === undefined ? undefined : nearest(history, shown.url, since);
  const step = (text: string, to: HistoryEntry | undefined): JSX.Element => (
    <button type="button" disabled={!to} onClick={() => to && go(changed({ at: stampOf(to.date) }))}>
      {text}
    </button>
  );
  return (
    <section class="card" aria-label="Capture">
      <div class="controls">
        <Choice
          label="Captured"
          value={ref.at}
          options={choicesOf(history, shown)}
          onPick={(at) => go(changed({ at }))}
        />
        {step("Earlier", earlier)}
        {step("Later", later)}
        {(earlier ?? later) && (
          <Choice
            label="Compare with"
            value={other ? stampOf(other.date) : ""}
            options={[["", "Nothing"], ...choicesOf(history, other ?? shown)]}
            onPick={(at) => go(changed({ since: at }))}
          />
        )}
        <span class="wide quiet clipped">
          Status {shown.status ?? "unknown"}, {shown.mime || "no type"}
        </span>
        <Download from={address("/archived/body", ref)} look="button">
          Download
        </Download>
        {shown.mayBePage && (
          <a class="button primary" href={address("/selectors", ref)}>
            Build selectors
          </a>
        )}
      </div>
      {!ref.at.startsWith(stampOf(asked).slice(0, 8)) && (
        <p class="note" role="status">
          There is no capture from the date asked for. This is the nearest, from {momentOf(shown.date)}.
        </p>
      )}
      <FlawNote {...ref} />
      {other ? <Changes pair={[other, shown]} /> : <ArchivedFrame {...ref} onPage={followLinks} />}
    </section>
  );
}

export function Page(): JSX.Element {
  const { url = "", at } = currentParams();
  const answer = useAnswer("history", { url });
  return (
    <>
      <h1>{url}</h1>
      <Loaded from={answer.busy ? { ...answer, value: undefined } : answer} doing="Loading">
        {(history) => {
          const shown = nearest(history, url, at);
          if (!shown) {
            return (
              <p class="empty">
                This collection holds no capture of that URL. <a href={address("/pages")}>Search what it holds</a>
              </p>
            );
          }
          return (
            <>
              <Card
                title="Calendar"
                table={["history", { url }]}
                beside={<span class="quiet">{counted(history.length, "capture")}</span>}
              >
                <Calendar history={history} shown={shown} />
              </Card>
              <Capture history={history} shown={shown} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}
