import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { amend, type Params } from "../address.js";
import { type Loading, useApi } from "../requests.js";
import type { Drawn } from "./scene.js";

/** The period that stands for the sum of all. */
export const ALL_TIME = "all";

/** How long Play stays on a period, in milliseconds. */
const STAY = 900;
const [YEARS_NAMED, GRAPHS_KEPT] = [8, 8];

/** The graph of `periods[step]`. Those on either side are fetched ahead, so that the slider needn't wait for them. */
export function useGraphs(periods: string[], step: number, params: Params, whole: Drawn): Loading<Drawn> {
  const kept = useRef(new Map<string, Drawn>()).current;
  const last = useRef<Drawn>(undefined);
  const keyOf = (period: string | undefined): string => JSON.stringify({ ...params, period });
  const graphOf = (period: string | undefined): Drawn | undefined =>
    period === ALL_TIME && !params.kind ? whole : kept.get(keyOf(period));
  const [, setArrived] = useState<Drawn>();
  const missing = [step, step + 1, step - 1].map((at) => periods[at]).find((period) => period && !graphOf(period));
  const answer = useApi("graph", missing ? { ...params, period: missing } : null);
  const arrived = answer.busy ? undefined : answer.value;
  useEffect(() => {
    if (!arrived) return;
    kept.set(keyOf(arrived.period), arrived);
    for (const key of [...kept.keys()].slice(0, -GRAPHS_KEPT)) kept.delete(key);
    setArrived(arrived);
  }, [arrived]);
  const graph = graphOf(periods[step]);
  last.current = graph ?? last.current;
  return { ...answer, value: last.current, busy: !graph, ...(graph && { error: undefined }) };
}

/** Where each year begins, from 0 to 1. Only so many get their name as have room for it. */
function yearMarks(periods: string[]): { year: string; at: number; isNamed: boolean }[] {
  let named = -Infinity;
  return periods.flatMap((period, step) => {
    const [year, at] = [period.slice(0, 4), step / (periods.length - 1)];
    if (step === 0 || periods[step - 1]?.startsWith(year)) return [];
    const isNamed = at - named >= 1 / YEARS_NAMED;
    if (isNamed) named = at;
    return { year, at, isNamed };
  });
}

interface Props {
  /** `ALL_TIME` first. */
  periods: string[];
  step: number;
  /** Whether the step's graph is on the screen. Play waits for that. */
  isShown: boolean;
}

export function Timeline({ periods, step, isShown }: Props): JSX.Element {
  const [isPlaying, setPlaying] = useState(false);
  const last = periods.length - 1;
  const name = step > 0 ? periods[step] : "All time";
  const goTo = (to: number): void => amend({ period: to > 0 ? periods[to] : undefined });
  useEffect(() => {
    if (!isPlaying || !isShown) return;
    if (step === last || step === 0) return setPlaying(false);
    const timer = setTimeout(() => goTo(step + 1), STAY);
    return () => clearTimeout(timer);
  }, [isPlaying, isShown, step, periods]);

  function toggle(): void {
    if (!isPlaying && (step === 0 || step === last)) goTo(1);
    setPlaying(!isPlaying);
  }

  return (
    <div class="timeline">
      <button type="button" disabled={last < 2} onClick={toggle}>
        {isPlaying ? "Pause" : "Play"}
      </button>
      <div class="track">
        <input
          type="range"
          min={0}
          max={last}
          value={step}
          aria-label="Period"
          aria-valuetext={name}
          onInput={(event) => {
            setPlaying(false);
            goTo(event.currentTarget.valueAsNumber);
          }}
        />
        <ol class="marks" aria-hidden="true">
          {yearMarks(periods).map(({ year, at, isNamed }) => (
            <li key={year} style={{ "--at": at }}>
              {isNamed ? year : null}
            </li>
          ))}
        </ol>
      </div>
      <output>{name}</output>
    </div>
  );
}
