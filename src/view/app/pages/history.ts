import { distance, parsePeriod } from "../../../model/dates.js";
import type { ApiResponses } from "../server-types.js";
import { dayOf, momentOf, stampOf } from "../words.js";

const MOST_CHOICES = 1000;

export type History = ApiResponses["history"];
export type HistoryEntry = History[number];

/** The capture nearest the date, or the first if there is no date. Of those in one second, the URL's own. */
export function nearest(history: History, url: string, at: string | undefined): HistoryEntry | undefined {
  if (!at) return history[0];
  const period = parsePeriod(at);
  const apart = (capture: HistoryEntry): number =>
    distance(Date.parse(capture.date), period) + Number(capture.url !== url);
  return history.reduce<HistoryEntry | undefined>(
    (best, capture) => (best && apart(best) <= apart(capture) ? best : capture),
    undefined,
  );
}

/** The captures as choices. Of very many, each day's first, and all on the day of the one shown. */
export function choicesOf(history: History, shown: HistoryEntry): [string, string][] {
  const wanted = history.filter(({ date }, index) => {
    const before = history[index - 1]?.date ?? "";
    const all = history.length <= MOST_CHOICES || dayOf(date) === dayOf(shown.date);
    return all ? date !== before : dayOf(date) !== dayOf(before);
  });
  return wanted.map(({ date, status }) => [
    stampOf(date),
    momentOf(date) + (status === 200 ? "" : ` (${status ?? "?"})`),
  ]);
}
