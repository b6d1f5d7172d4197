// When the page's text changed: the marks as they come in, and the way to the next change.

import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, figure } from "../../../model/figures.js";
import { currentParams, go } from "../address.js";
import { Loaded } from "../parts/loaded.js";
import { type Loading, latest, useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { ARCHIVE } from "../start/archive.js";
import { momentOf } from "../words.js";
import { captureAddress, type History, type HistoryEntry, idAt, type Marks } from "./history.js";

/** How many captures around the one shown are compared unasked. From an archive, each may have to be fetched. */
const REACH = ARCHIVE ? 30 : 1000;

export interface Marking {
  marks: Marks;
  answer: Loading<ApiResponses["changes"]>;
  markAll(): void;
}

/** The place in the history of the capture, or of the last one before it. */
export const placeIn = (history: History, shown: HistoryEntry): number =>
  history.includes(shown) ? history.indexOf(shown) : history.findLastIndex(({ date }) => date < shown.date);

export function useMarks(history: History, shown: HistoryEntry): Marking {
  const [reach, setReach] = useState(REACH);
  const params = history.length > 1 ? { url: shown.url, place: placeIn(history, shown), reach } : null;
  const answer = useApi("changes", params);
  // The last answer holds good while the next is on its way, unless it was about another history.
  const answered = useRef(history);
  if (!answer.busy) answered.current = history;
  const value = answered.current === history ? answer.value : undefined;
  useEffect(() => void (value?.left && answer.refresh()), [value]);
  const marks: Marks = useMemo(
    () =>
      new Map(
        Object.entries(value?.marks ?? {}).map(([place, mark]) => [history[Number(place)] as HistoryEntry, mark]),
      ),
    [history, value],
  );
  return { marks, answer: { ...answer, value }, markAll: () => setReach(history.length) };
}

/** How far the marks go. */
export function MarkingState({ marks, answer, markAll }: Marking): JSX.Element | null {
  const { value, error, busy, work } = answer;
  if (error !== undefined) return <Loaded from={answer} doing="Comparing" children={() => null} />;
  const total = marks.size + (value?.unmarked ?? 0);
  if (!busy && total < 2) return null;
  const count = (pattern: RegExp): number => [...marks.values()].filter(({ verdict }) => pattern.test(verdict)).length;
  const [changes, doubts] = [count(/changed/), count(/partly|unknown/)];
  const among = value?.unmarked
    ? `${figure(marks.size)} of ${figure(total)} good captures`
    : counted(total, "good capture");
  const isWorking = !value || value.left > 0 || work !== undefined;
  return (
    <p class="quiet" role="status">
      {value && `${counted(changes, "change")} of text found in ${among}. `}
      {doubts > 0 && `${figure(doubts)} could not be compared in full. `}
      {isWorking && `Comparing… ${work?.notice ?? ""}`}
      {!isWorking && value.unmarked > 0 && (
        <button type="button" class="link" onClick={markAll}>
          Compare them all
        </button>
      )}
    </p>
  );
}

/** What is known of the change at the capture that is shown. */
export function MarkNote({
  history,
  shown,
  marks,
}: {
  history: History;
  shown: HistoryEntry;
  marks: Marks;
}): JSX.Element | null {
  const mark = marks.get(shown);
  if (!mark || !("since" in mark)) return null;
  const since = momentOf(history[mark.since]?.date ?? "");
  if (mark.verdict === "same") return <p class="hint">It has the text that it had on {since}.</p>;
  return (
    <p class="hint">
      {mark.verdict === "changed"
        ? `The text has changed since ${since}.`
        : `No change is known since ${since}. ${mark.why}`}{" "}
      <a href={captureAddress(shown, { since: idAt(history, mark.since) })}>Show the difference</a>
    </p>
  );
}

/** Two buttons, and beneath the controls what came of the last press. */
export function useChangeSteps(history: History | undefined, shown: HistoryEntry): [JSX.Element, JSX.Element | null] {
  const here = captureAddress(shown, { since: undefined });
  const [asked, setAsked] = useState<{ from: string; isBack: boolean }>();
  const [passed, setPassed] = useState<{ at: HistoryEntry; doubts: number }>();
  const isAsking = history && asked?.from === here;
  const params = isAsking && { url: shown.url, place: placeIn(history, shown), back: asked.isBack ? 1 : undefined };
  const answer = latest(useApi("nextChange", params || null));
  useEffect(() => {
    const { place, since, doubts = 0 } = answer.value ?? {};
    const at = history?.[place ?? -1];
    if (!at || since === undefined) return;
    setAsked(undefined);
    setPassed({ at, doubts });
    go(captureAddress(at, { since: currentParams().since && idAt(history, since) }));
  }, [answer.value]);
  const step = (text: string, isBack: boolean): JSX.Element => (
    <button type="button" disabled={!history} onClick={() => setAsked({ from: here, isBack })}>
      {text}
    </button>
  );
  const doubtful = (doubts: number): string =>
    `${counted(doubts, "capture")} on the way could not be compared in full.`;
  const buttons = (
    <span class="line">
      {step("Previous change", true)}
      {step("Next change", false)}
    </span>
  );
  if (!isAsking) {
    const hasPassed = passed && passed.doubts > 0 && captureAddress(passed.at, { since: undefined }) === here;
    return [buttons, hasPassed ? <p class="note">{doubtful(passed.doubts)}</p> : null];
  }
  const outcome = (
    <Loaded from={answer} doing="Looking for a change">
      {({ place, doubts }) =>
        place === undefined && (
          <p class="note" role="status">
            No {asked.isBack ? "earlier" : "later"} change was found among these captures.{" "}
            {doubts > 0 && doubtful(doubts)}
          </p>
        )
      }
    </Loaded>
  );
  return [buttons, outcome];
}
