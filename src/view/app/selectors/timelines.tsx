import type { JSX } from "preact";
import { changed, currentParams, go } from "../address.js";
import { Card } from "../parts/card.js";
import { rove } from "../parts/roving.js";
import type { ApiResponses } from "../server-types.js";
import { counted, dayOf, figure, momentOf, shortUrl, stampOf } from "../words.js";
import { colourOf, type Field } from "./fields.js";

const STEADY = 0.8;

type PreviewPage = ApiResponses["trial"]["pages"][number];

export const openedAt = ({ url, date }: PreviewPage): string => changed({ url, at: stampOf(date) });

interface Props {
  trial: ApiResponses["trial"];
  fields: Field[];
  onMend(field: number): void;
}

function Timeline({ trial, fields, onMend, column }: Props & { column: number }): JSX.Element {
  const { pages } = trial;
  const name = trial.names[column];
  const index = fields.findIndex((field) => field.name.trim() === name);
  const read = pages.filter(({ error }) => !error);
  const misses = read.filter(({ matched }) => !matched[column]);
  const lastMatch = read.findLastIndex(({ matched }) => matched[column]);
  // A field that was often missing before did not stop: it suits only some of the pages.
  const wasSteady = lastMatch >= 0 && read.length - misses.length >= STEADY * (lastMatch + 1);
  const stop = wasSteady ? read[lastMatch + 1] : undefined;
  const toMend = stop ?? misses[0];
  const { url, at } = currentParams();
  let verdict = `Matches in all ${figure(read.length)}`;
  if (stop) verdict = `Stops matching on ${dayOf(stop.date)}`;
  else if (misses.length > 0)
    verdict = lastMatch < 0 ? "Matches nowhere" : `Missing in ${figure(misses.length)} of ${figure(read.length)}`;
  function mend(): void {
    if (toMend) go(openedAt(toMend));
    onMend(index);
    scrollTo(0, 0);
  }
  return (
    <li style={{ "--colour": colourOf(index) }}>
      <strong class="clipped">{name}</strong>
      <nav class="strip" aria-label={`Where ${name} matches`} onKeyDown={rove}>
        {pages.map((page, place) => {
          const state = page.error ? "unread" : page.matched[column] ? "match" : "miss";
          const label = `${momentOf(page.date)} ${shortUrl(page.url)}\n${page.error ?? page.rows[0]?.[column] ?? "No match"}`;
          const current = page.url === url && stampOf(page.date) === at;
          return (
            <a
              key={place}
              class={state}
              href={openedAt(page)}
              title={label}
              tabIndex={place === 0 ? 0 : -1}
              aria-current={current ? "true" : undefined}
            >
              <span class="unseen">{label}</span>
            </a>
          );
        })}
      </nav>
      <span class={toMend ? "bad" : "good"}>{verdict}</span>
      <span>
        {toMend && (
          <button type="button" aria-label={`Add an alternative there, for ${name}`} onClick={mend}>
            Add an alternative there
          </button>
        )}
      </span>
    </li>
  );
}

/** For each field, a mark per capture in order of time. */
export function Timelines(props: Props): JSX.Element {
  const { names, pages, total } = props.trial;
  const oneDay = pages.every(({ date }) => dayOf(date) === dayOf(pages[0]?.date ?? ""));
  const unread = pages.filter(({ error }) => error).length;
  const size =
    pages.length < total ? `A sample of ${pages.length} from ${counted(total, "capture")}` : counted(total, "capture");
  return (
    <Card
      title="Where the fields match"
      beside={
        <span class="quiet">
          {size}
          {unread > 0 && `; ${unread} can't be read`}
        </span>
      }
    >
      {pages.length === 0 ? (
        <p class="empty">No page is in this scope. Change “Pages to scrape”.</p>
      ) : (
        <ol class="timelines">
          {names.map((name, column) => (
            <Timeline key={name} {...props} column={column} />
          ))}
          <li class="quiet" aria-hidden="true">
            <p>
              {[0, Math.floor(pages.length / 2), -1].map((place) => (
                <span key={place}>{(oneDay ? momentOf : dayOf)(pages.at(place)?.date ?? "")}</span>
              ))}
            </p>
          </li>
        </ol>
      )}
    </Card>
  );
}
