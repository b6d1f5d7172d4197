import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { heatMaps } from "../../../formats/charts/calendar.js";
import { DAY } from "../../../model/dates.js";
import { rove } from "../parts/roving.js";
import { counted, dayOf } from "../words.js";
import { captureAddress, type History, type HistoryEntry, isGood, type Marks } from "./history.js";

interface Props {
  history: History;
  shown: HistoryEntry;
  marks: Marks;
}

const MARKED = { changed: ", the text changed", doubtful: ", not compared in full", "": "" };

/** The year of the capture that is shown, a square for each day. */
export function Calendar({ history, shown, marks }: Props): JSX.Element {
  const year = shown.date.slice(0, 4);
  const years = new Map<string, HistoryEntry[]>();
  for (const capture of history) {
    const own = years.get(capture.date.slice(0, 4)) ?? [];
    years.set(capture.date.slice(0, 4), own);
    own.push(capture);
  }
  const hasChanged = (capture: HistoryEntry): boolean => marks.get(capture)?.verdict === "changed";
  const isDoubtful = (capture: HistoryEntry): boolean => /partly|unknown/.test(marks.get(capture)?.verdict ?? "");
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
          const mark = own.some(hasChanged) ? "changed" : own.some(isDoubtful) ? "doubtful" : "";
          const style = { gridArea: `${weekday + 2} / ${week + 1}` };
          if (!capture) return <i key={day} style={style} />;
          const label = `${day}: ${counted(own.length, "capture")}${shade ? "" : `, status ${capture.status ?? "unknown"}`}${MARKED[mark]}`;
          const current = day === dayOf(shown.date);
          return (
            <a
              key={day}
              href={captureAddress(capture)}
              class={`shade-${shade} ${mark}`}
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
              title={counted(own.length, "capture") + (own.some(hasChanged) ? MARKED.changed : "")}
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
          {marks.size > 1 && (
            <span>
              <i class="changed" /> the text changed
            </span>
          )}
          {history.some(isDoubtful) && (
            <span>
              <i class="doubtful" /> not compared in full
            </span>
          )}
        </p>
      </div>
    </div>
  );
}
