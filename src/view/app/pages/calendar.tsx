import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { heatMaps } from "../../../formats/charts/calendar.js";
import { DAY } from "../../../model/dates.js";
import { counted } from "../../../model/figures.js";
import { rove } from "../parts/roving.js";
import { dayOf } from "../words.js";
import { captureAddress, type History, type HistoryEntry, isGood, type Marks } from "./history.js";

interface Props {
  history: History;
  shown: HistoryEntry;
  marks: Marks;
}

/** A day's mark is the first of these that any of its captures has. */
const MARKED = { changed: "the text changed", doubtful: "not compared in full", unmarked: "not compared yet" };

type DayMark = keyof typeof MARKED;

/** The year of the capture that is shown, a square for each day. */
export function Calendar({ history, shown, marks }: Props): JSX.Element {
  const year = shown.date.slice(0, 4);
  const years = new Map<string, HistoryEntry[]>();
  for (const capture of history) {
    const own = years.get(capture.date.slice(0, 4)) ?? [];
    years.set(capture.date.slice(0, 4), own);
    own.push(capture);
  }
  function markOf(capture: HistoryEntry): DayMark | undefined {
    const verdict = marks.get(capture)?.verdict;
    if (!verdict) return marks.size > 0 && isGood(capture) && !capture.isTwin ? "unmarked" : undefined;
    return verdict === "changed" ? verdict : verdict === "partly" || verdict === "unknown" ? "doubtful" : undefined;
  }
  const marksIn = (own: HistoryEntry[]): DayMark[] =>
    (Object.keys(MARKED) as DayMark[]).filter((mark) => own.some((capture) => markOf(capture) === mark));
  const hasChanged = (capture: HistoryEntry): boolean => markOf(capture) === "changed";
  const firstGood = (own: HistoryEntry[]): HistoryEntry | undefined =>
    own.find((capture) => isGood(capture) && !capture.isTwin) ?? own.find(({ isTwin }) => !isTwin) ?? own[0];
  const days = useRef<HTMLElement>(null);
  // On a narrow screen, only part of the year is in view.
  useLayoutEffect(() => {
    const current = days.current?.querySelector<HTMLElement>("[aria-current]");
    if (days.current && current) days.current.scrollLeft = current.offsetLeft - days.current.clientWidth / 2;
  }, [shown.date]);
  const byDay = new Map<string, HistoryEntry[]>();
  for (let day = Date.parse(year); day <= Date.parse(`${year}-12-31`); day += DAY)
    byDay.set(dayOf(new Date(day).toISOString()), []);
  for (const capture of years.get(year) ?? []) byDay.get(dayOf(capture.date))?.push(capture);
  const [map] = heatMaps([...byDay].map(([day, own]) => ({ url: "", day, captures: own.filter(isGood).length })));
  const { squares = [], months = [] } = map?.years[0] ?? {};
  return (
    <div class="calendar">
      <nav ref={days} aria-label={`Days of ${year}`} class="days" onKeyDown={rove}>
        {months.map(({ name, week }) => (
          <small key={name} style={{ gridArea: `1 / ${week + 1} / auto / span 3` }}>
            {name}
          </small>
        ))}
        {squares.map(({ day, week, weekday, shade }) => {
          const own = byDay.get(day) ?? [];
          const capture = own.find(hasChanged) ?? firstGood(own);
          const [mark] = marksIn(own);
          const style = { gridArea: `${weekday + 2} / ${week + 1}` };
          if (!capture) return <i key={day} style={style} />;
          const label = `${day}: ${counted(own.length, "capture")}${shade ? "" : `, status ${capture.status ?? "unknown"}`}${mark ? `, ${MARKED[mark]}` : ""}`;
          const current = day === dayOf(shown.date);
          return (
            <a
              key={day}
              href={captureAddress(capture)}
              class={`shade-${shade} ${mark ?? ""}`}
              style={style}
              title={label}
              tabIndex={current ? 0 : -1}
              aria-current={current ? "date" : undefined}
            >
              <span class="unseen">{label}</span>
            </a>
          );
        })}
      </nav>
      <div>
        <nav aria-label="Years" class="years">
          {[...years].map(([name, own]) => (
            <a
              key={name}
              class={`button ${own.some(hasChanged) ? "changed" : ""}`}
              href={captureAddress(firstGood(own) ?? shown)}
              title={counted(own.length, "capture") + (own.some(hasChanged) ? `, ${MARKED.changed}` : "")}
              aria-current={name === year ? "true" : undefined}
            >
              {name}
            </a>
          ))}
        </nav>
        <p class="legend quiet">
          {map?.legend.slice(1).map(({ shade, label }) => (
            <span key={shade}>
              <i class={`shade-${shade}`} /> {label} a day
            </span>
          ))}
          <span>
            <i class="shade-0" /> errors or redirects only
          </span>
          {marksIn(years.get(year) ?? []).map((mark) => (
            <span key={mark}>
              <i class={`shade-1 ${mark}`} /> {MARKED[mark]}
            </span>
          ))}
        </p>
      </div>
    </div>
  );
}
