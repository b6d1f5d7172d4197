import type { JSX } from "preact";
import { heatMaps } from "../../../formats/charts/calendar.js";
import { DAY } from "../../../model/dates.js";
import { changed } from "../address.js";
import { rove } from "../parts/roving.js";
import { counted, dayOf, stampOf } from "../words.js";
import type { History, HistoryEntry } from "./history.js";

const isGood = ({ status }: HistoryEntry): boolean => status !== null && status >= 200 && status < 300;

/** The year of the capture that is shown, a square for each day. */
export function Calendar({ history, shown }: { history: History; shown: HistoryEntry }): JSX.Element {
  const year = shown.date.slice(0, 4);
  const years = new Map(history.toReversed().map(({ date }) => [date.slice(0, 4), date]));
  const byDay = new Map<string, HistoryEntry[]>();
  for (let day = Date.parse(year); day <= Date.parse(`${year}-12-31`); day += DAY)
    byDay.set(dayOf(new Date(day).toISOString()), []);
  for (const capture of history) byDay.get(dayOf(capture.date))?.push(capture);
  const [map] = heatMaps([...byDay].map(([day, own]) => ({ url: "", day, captures: own.filter(isGood).length })));
  const { squares = [], months = [] } = map?.years[0] ?? {};
  return (
    <div class="calendar">
      <nav aria-label={`Days of ${year}`} class="days" onKeyDown={rove}>
        {months.map(({ name, week }) => (
          <small key={name} style={{ gridArea: `1 / ${week + 1} / auto / span 3` }}>
            {name}
          </small>
        ))}
        {squares.map(({ day, week, weekday, shade }) => {
          const own = byDay.get(day) ?? [];
          const capture = own.find(isGood) ?? own[0];
          const style = { gridArea: `${weekday + 2} / ${week + 1}` };
          if (!capture) return <i key={day} style={style} />;
          const label = `${day}: ${counted(own.length, "capture")}${shade ? "" : `, status ${capture.status ?? "unknown"}`}`;
          const current = day === dayOf(shown.date);
          return (
            <a
              key={day}
              href={changed({ at: stampOf(capture.date) })}
              class={`shade-${shade}`}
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
          {[...years].reverse().map(([own, date]) => (
            <a
              key={own}
              class="button"
              href={changed({ at: stampOf(date) })}
              aria-current={own === year ? "true" : undefined}
            >
              {own}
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
        </p>
      </div>
    </div>
  );
}
