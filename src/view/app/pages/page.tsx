import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { parsePeriod } from "../../../model/dates.js";
import { counted } from "../../../model/figures.js";
import { address, changed, currentParams, go } from "../address.js";
import { ArchivedFrame } from "../parts/archived-frame.js";
import { Card } from "../parts/card.js";
import { Choice } from "../parts/choice.js";
import { Download, downloadName } from "../parts/download.js";
import { FlawNote } from "../parts/flaw-note.js";
import { Loaded } from "../parts/loaded.js";
import { type Loading, latest, useApi } from "../requests.js";
import { ARCHIVE } from "../start/archive.js";
import { useTitle } from "../title.js";
import { dayOf, momentOf, readableUrl, stampOf } from "../words.js";
import { Calendar } from "./calendar.js";
import { Changes } from "./changes.js";
import { openedFrames, useFollowing } from "./following.js";
import {
  captureAddress,
  choicesOf,
  exactIn,
  type History,
  type HistoryEntry,
  idAt,
  isGood,
  type Marks,
  nearest,
  refTo,
  withId,
} from "./history.js";
import { MarkingState, MarkNote, placeIn, useChangeSteps, useMarks } from "./marks.js";
import "./pages.css";

const NONE: History = [];

const LISTING = ARCHIVE ? `Listing the captures in ${ARCHIVE.name}` : "Loading";

function extensionOf({ url, mime, mayBePage }: HistoryEntry): string {
  if (mime && mayBePage) return "html";
  return (
    /\/[^/?]+\.(\w{1,5})(\?|$)/.exec(url.replace(/^\w+:\/\/[^/]*/, ""))?.[1] ?? /\/(\w+)/.exec(mime ?? "")?.[1] ?? "bin"
  );
}

/** The archived page, and where it leads. */
function Replay({ shown }: { shown: HistoryEntry }): JSX.Element {
  const ref = refTo(shown);
  const [page, setPage] = useState<Document>();
  const refreshes = latest(useApi("refreshes", shown.mayBePage ? ref : null)).value ?? [];
  useFollowing(page);
  const framed = openedFrames().map(([, query]) => new URLSearchParams(query.split("#")[0]).get("url") ?? "");
  const linkTo = (url: string): JSX.Element => <a href={address("/page", { url, near: ref.at })}>{readableUrl(url)}</a>;
  return (
    <>
      {refreshes.map((url) => (
        <p key={url} class="note">
          This page sends its reader on to {linkTo(url)}
        </p>
      ))}
      {framed.slice(-1).map((url) => (
        <p key={url} class="hint">
          A frame shows the nearest capture of {linkTo(url)}
        </p>
      ))}
      <ArchivedFrame {...ref} hash={location.hash} onPage={setPage} />
    </>
  );
}

/** Why this is not quite the capture that was asked for. */
function Detours({ shown }: { shown: HistoryEntry }): JSX.Element {
  const { at = "", near, asked: linkDate = near, via, ...params } = currentParams();
  const asked = linkDate ?? at;
  // A link is meant to lead to its page's day, and an address with a whole timestamp to that second.
  const wanted = stampOf(asked).slice(0, !linkDate && /^\d{14}$/.test(at) ? 14 : 8);
  const isLimited = !linkDate && (params["site-from"] ?? params["site-to"]);
  return (
    <>
      {via && (
        <p class="hint">
          The link was to <a href={address("/page", { url: via, at: asked })}>{via}</a>, which leads here.
        </p>
      )}
      {shown.isTwin && (
        <p class="note">The address that you gave has no capture. This one differs from it in upper and lower case.</p>
      )}
      {at === stampOf(shown.date) && Number(params.nth ?? 0) !== (shown.nth ?? 0) && (
        <p class="note">That second has fewer captures than the address names. This is its first.</p>
      )}
      {!stampOf(shown.date).startsWith(wanted) && (
        <p class="note" role="status">
          There is no {linkDate && "good "}capture from the date that you chose{isLimited && " between your dates"}.
          This is the nearest, from {momentOf(shown.date)}.
        </p>
      )}
    </>
  );
}

interface CaptureProps {
  /** Undefined while an archive is still listing. */
  listed: History | undefined;
  shown: HistoryEntry;
  marks: Marks;
}

function Capture({ listed, shown, marks }: CaptureProps): JSX.Element {
  const { since } = currentParams();
  // An archive's link may lead to a capture outside the chosen dates.
  const history = listed?.includes(shown)
    ? listed
    : (listed ?? []).toSpliced(placeIn(listed ?? [], shown) + 1, 0, shown);
  const place = history.indexOf(shown);
  const isOwn = ({ isTwin }: HistoryEntry): boolean => !isTwin || shown.isTwin === true;
  const other =
    since && listed ? (withId(history, since) ?? nearest(history, shown.url, since.split(".")[0])) : undefined;
  const canChange = marks.size > 0 && history.filter((capture) => isOwn(capture) && isGood(capture)).length > 1;
  const [changeSteps, changeOutcome] = useChangeSteps(listed, shown);
  const open = (to: HistoryEntry | undefined): void => to && go(captureAddress(to));
  const step = (text: string, to: HistoryEntry | undefined): JSX.Element => (
    <button type="button" disabled={!to} onClick={() => open(to)}>
      {text}
    </button>
  );
  return (
    <section class="card capture" aria-label="Capture">
      <div class="controls">
        <Choice
          label="Captured"
          value={idAt(history, place)}
          options={choicesOf(history, shown, marks)}
          onPick={(id) => open(withId(history, id))}
        />
        <span class="line">
          {step("Earlier", history.slice(0, place).findLast(isOwn))}
          {step("Later", history.slice(place + 1).find(isOwn))}
        </span>
        {canChange && changeSteps}
        {history.length > 1 && (
          <Choice
            label="Compare with"
            value={other ? idAt(history, history.indexOf(other)) : ""}
            options={[["", "Nothing"], ...choicesOf(history, other ?? shown, marks)]}
            onPick={(id) => go(changed({ since: id }))}
          />
        )}
      </div>
      <div class="controls">
        <span class="wide quiet">
          Status {shown.status ?? "unknown"}, {shown.mime || "no type"}
        </span>
        <Download
          from={address("/archived/body", refTo(shown))}
          name={() => downloadName(stampOf(shown.date), extensionOf(shown))}
          look="button"
        >
          Download
        </Download>
        {shown.mayBePage && shown.status !== null && (
          <a class="button primary" href={address("/selectors", refTo(shown))}>
            Build selectors
          </a>
        )}
      </div>
      <Detours shown={shown} />
      {changeOutcome}
      <FlawNote {...refTo(shown)} />
      {!other && listed && <MarkNote history={listed} shown={shown} marks={marks} />}
      {other ? (
        <Changes pair={history.indexOf(other) <= place ? [other, shown] : [shown, other]} />
      ) : (
        <Replay shown={shown} />
      )}
    </section>
  );
}

function Shown({ history, shown }: { history: Loading<History>; shown: HistoryEntry }): JSX.Element {
  const listed = history.value;
  const marking = useMarks(listed ?? NONE, shown);
  const twins = listed?.filter(({ isTwin }) => isTwin).length;
  const count =
    listed && counted(listed.length, "capture") + (twins ? `, ${twins} with other capitals in the address` : "");
  const last = listed?.at(-1);
  return (
    <>
      <Card title="Calendar" table={["history", { url: shown.url }]} beside={<span class="quiet">{count}</span>}>
        <div class="calendar-room">
          <Loaded from={history} doing={LISTING}>
            {(captures) => <Calendar history={captures} shown={shown} marks={marking.marks} />}
          </Loaded>
          {listed && <MarkingState {...marking} />}
        </div>
        {last?.isLastListed && (
          <p class="note">
            The archive has more captures, from {dayOf(last.date)} on. The download lists them all.{" "}
            <a href={address("/page", { url: shown.url, "site-from": dayOf(last.date) })}>Go on from that day</a>
          </p>
        )}
      </Card>
      <Capture listed={listed} shown={shown} marks={marking.marks} />
    </>
  );
}

function NotHeld({ url, children }: { url: string; children?: ComponentChildren }): JSX.Element {
  const params = currentParams();
  const isLimited = params["site-from"] ?? params["site-to"];
  return (
    <p class="empty">
      {children ??
        `${ARCHIVE ? "The archive" : "This collection"} holds no capture of that URL${isLimited ? " between your dates" : ""}.`}{" "}
      {!ARCHIVE ? (
        <a href={address("/pages", { q: /^\w+:\/\/([^/]+)/.exec(url)?.[1] })}>Search what it holds</a>
      ) : isLimited ? (
        <a href={changed({ "site-from": undefined, "site-to": undefined })}>Look at all dates</a>
      ) : (
        <a href={address("/")}>Choose another address</a>
      )}
    </p>
  );
}

function isDate(text: string): boolean {
  try {
    parsePeriod(text);
    return true;
  } catch {
    return false;
  }
}

function PageAt({ url }: { url: string }): JSX.Element {
  const { at, nth, near } = currentParams();
  // A link leads to a good capture near its page's date, which may be another URL's.
  const landing = latest(useApi("landing", near ? { url, near } : null));
  const { capture: landed, problem } = landing.value ?? {};
  useEffect(() => {
    if (!landed) return;
    const via = landed.url === url ? undefined : url;
    go(captureAddress(landed, { asked: near, via }) + location.hash, "replaceState");
  }, [landed]);
  const isLanding = near !== undefined && problem === undefined;
  const answer = useApi("history", isLanding ? null : { url });
  // Another spelling of the URL has the same history.
  const history = answer.value?.some((capture) => capture.url === url && !capture.isTwin) ? answer : latest(answer);
  const listed = history.value && exactIn(history.value, url, at, nth);
  // An archive gives a capture much sooner than its list.
  const isAskedAhead = ARCHIVE && !listed && /^\d{14}$/.test(at ?? "");
  const ahead = latest(useApi("capture", isAskedAhead ? { url, at, nth } : null));
  const isNearest = history.value && !ahead.busy;
  const shown = listed ?? ahead.value ?? (isNearest ? nearest(history.value ?? [], url, near ?? at) : undefined);
  useTitle(readableUrl(shown?.url ?? url));
  return (
    <>
      <h1>{shown?.url ?? url}</h1>
      {shown && (problem ?? ahead.error) && <p class="problem">{problem ?? ahead.error}</p>}
      {isLanding ? (
        <Loaded
          from={landing}
          doing={ARCHIVE ? `Fetching the page from ${ARCHIVE.name}` : "Loading"}
          children={() => null}
        />
      ) : shown ? (
        <Shown history={history} shown={shown} />
      ) : (
        <Loaded from={ahead.busy ? { ...ahead, value: undefined } : history} doing={LISTING}>
          {() => <NotHeld url={url} />}
        </Loaded>
      )}
    </>
  );
}

export function Page(): JSX.Element {
  const { url, at, near, since } = currentParams();
  if (!url) return <NotHeld url="">This address names no page.</NotHeld>;
  const wrong = [at, near, since?.split(".")[0]].find((date) => date && !isDate(date));
  if (!wrong) return <PageAt url={url} />;
  return (
    <p class="problem" role="alert">
      “{wrong}” in this address is not a date. <a href={address("/page", { url })}>Open the page's first capture</a>
    </p>
  );
}
