import type { JSX } from "preact";
import { DAY } from "../../../model/dates.js";
import { address } from "../address.js";
import { rove } from "../parts/roving.js";
import { counted, figure } from "../words.js";

const [FEWEST_BARS, MOST_BARS, LABELS] = [15, 190, 7];

/** Counts by day, month or year, whichever fits, with the empty periods too. */
function periodsOf(days: [string, number][]): [period: string, captures: number][] {
  const [first, last] = [Date.parse(days[0]?.[0] ?? ""), Date.parse(days.at(-1)?.[0] ?? "")];
  const span = (last - first) / DAY + 1;
  const length = span <= MOST_BARS ? "2020-10-01".length : span <= MOST_BARS * 30 ? "2020-10".length : "2020".length;
  const margin = Math.max(0, Math.ceil((FEWEST_BARS - span) / 2)) * DAY;
  const periods = new Map<string, number>();
  for (let day = first - margin; day <= last + margin; day += DAY)
    periods.set(new Date(day).toISOString().slice(0, length), 0);
  for (const [day, count] of days) periods.set(day.slice(0, length), (periods.get(day.slice(0, length)) ?? 0) + count);
  return [...periods];
}

/** A round, even number at or above the count. */
function axisTop(count: number): number {
  const unit = 10 ** Math.floor(Math.log10(count));
  return ([2, 4, 6, 8].find((step) => step * unit >= count) ?? 10) * unit;
}

export function OverTime({ days }: { days: [string, number][] }): JSX.Element {
  const periods = periodsOf(days);
  const top = axisTop(Math.max(...periods.map(([, count]) => count)));
  const step = Math.ceil(periods.length / LABELS);
  const first = periods.findIndex(([, count]) => count > 0);
  return (
    <div class="over-time">
      <div class="axis quiet" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{figure(value)}</span>
        ))}
      </div>
      <ol onKeyDown={rove}>
        {periods.map(([period, count], index) => (
          <li
            key={period}
            data-label={(index - first) % step === 0 && index < periods.length - step / 3 ? period : undefined}
          >
            {count > 0 && (
              <a
                href={address("/pages", { from: period, to: period })}
                style={{ height: `${(count / top) * 100}%` }}
                tabIndex={index === first ? 0 : -1}
                title={`${period}: ${counted(count, "capture")}`}
              >
                <span class="unseen">{`${period}: ${counted(count, "capture")}`}</span>
              </a>
            )}
          </li>
        ))}
      </ol>
    </div>
  );
}
