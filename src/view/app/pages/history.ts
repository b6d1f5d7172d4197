// Finding and naming one capture among a URL's.
import { isSuccess } from "../../../model/capture.js";
import { distance, parsePeriod } from "../../../model/dates.js";
import { address, currentParams, type Params } from "../address.js";
import type { ApiResponses } from "../server-types.js";
import { dayOf, momentOf, readableUrl, stampOf } from "../words.js";

const MOST_CHOICES = 1000;

export type History = ApiResponses["history"];
export type HistoryEntry = History[number];
export type Marks = Map<HistoryEntry, ApiResponses["changes"]["marks"][number]>;

export const isGood = ({ status }: HistoryEntry): boolean => isSuccess(status ?? undefined);

/** What names the capture to the server, and in the app's addresses. */
export const refTo = ({
  url,
  date,
  nth,
}: Pick<HistoryEntry, "url" | "date" | "nth">): { url: string; at: string; nth: number | undefined } => ({
  url,
  at: stampOf(date),
  nth: nth || undefined,
});

/** The view of a capture. A comparison goes on. */
export const captureAddress = (capture: HistoryEntry, params: Params = {}): string =>
  address("/page", { ...refTo(capture), since: currentParams().since, ...params });

/** The capture that an address names to the second. Another spelling of the URL will do, but not other letter case. */
export function exactIn(history: History, url: string, at = "", nth: number | string = 0): HistoryEntry | undefined {
  if (!/^\d{14}$/.test(at)) return undefined;
  const date = at.replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6Z");
  const second = history.filter((capture) => capture.date === date && !capture.isTwin);
  const own = second.filter((capture) => capture.url === url);
  return (own.length > 0 ? own : second)[Number(nth)];
}

/** That capture, or else the nearest, or the first good one if there is no date. The URL's own go before its twins. */
export function nearest(history: History, url: string, at?: string, nth?: number | string): HistoryEntry | undefined {
  const own = history.some(({ isTwin }) => !isTwin) ? history.filter(({ isTwin }) => !isTwin) : history;
  if (!at) return own.find(isGood) ?? own[0];
  const period = parsePeriod(at);
  // Among the captures of a year or a day, a good one is meant.
  const apart = (capture: HistoryEntry): number =>
    distance(Date.parse(capture.date), period) + Number(!isGood(capture));
  const closer = (best: HistoryEntry | undefined, capture: HistoryEntry): HistoryEntry =>
    best && apart(best) <= apart(capture) ? best : capture;
  return exactIn(history, url, at, nth) ?? own.reduce(closer, undefined);
}

/** The capture's timestamp, and after a dot how many of the history's precede it in that second. */
export function idAt(history: History, place: number): string {
  const date = history[place]?.date ?? "";
  let before = 0;
  while (history[place - before - 1]?.date === date) before++;
  return stampOf(date) + (before ? `.${before}` : "");
}

export function withId(history: History, id: string): HistoryEntry | undefined {
  const [at, before = 0] = id.split(".");
  return history.filter(({ date }) => stampOf(date) === at)[Number(before)];
}

const MARKED = { changed: " ● changed", same: " · same", partly: " · ?", unknown: " · ?", first: "" };

/** The captures as choices. Of very many, each day's first, those that changed, and all on the day of the one shown. */
export function choicesOf(history: History, shown: HistoryEntry, marks: Marks = new Map()): [string, string][] {
  return history.flatMap((capture, place): [string, string][] => {
    const { date, status, url, nth, isTwin } = capture;
    const verdict = marks.get(capture)?.verdict;
    const isWanted = history.length <= MOST_CHOICES || verdict === "changed" || dayOf(date) === dayOf(shown.date);
    if (!isWanted && dayOf(date) === dayOf(history[place - 1]?.date ?? "")) return [];
    const hasRival = [history[place - 1], history[place + 1]].some(
      (other) => other?.date === date && other.url !== url,
    );
    const notes = [
      ...(status === 200 ? [] : [status ?? "no status"]),
      ...(isTwin ? [readableUrl(url)] : hasRival ? [url] : []),
      ...(nth ? [`no. ${nth + 1}`] : []),
    ];
    const label = momentOf(date) + (notes.length > 0 ? ` (${notes.join(", ")})` : "");
    return [[idAt(history, place), label + (verdict ? MARKED[verdict] : "")]];
  });
}
