import type { JSX } from "preact";
import { counted, figure } from "../../../model/figures.js";
import { changed, currentParams, go } from "../address.js";
import { refTo } from "../pages/history.js";
import { Card } from "../parts/card.js";
import { rove } from "../parts/roving.js";
import { act, type Loading, useApi } from "../requests.js";
import type { ApiResponses } from "../server-types.js";
import { dayOf, momentOf, shortUrl, stampOf } from "../words.js";
import { editDraft } from "./draft.js";
import { colourOf, columnsOf, editField, type Field, filled, withSelector } from "./fields.js";

const STEADY = 0.8;

export type Preview = ApiResponses["trial"];
export type PreviewPage = Preview["pages"][number];

interface Props {
  trial: Loading<Preview> & { value: Preview };
  fields: Field[];
  onMend(field: number): void;
}

/** What to say of a field, and where it fails: the page to mend it in, and the nearest in which it had a value. */
function judged(
  pages: PreviewPage[],
  column: number,
): { verdict: string; lacking?: PreviewPage; matched?: PreviewPage } {
  const has = ({ outcomes }: PreviewPage): boolean => outcomes[column] === "value";
  // What a flawed page lacks says nothing about the selectors.
  const read = pages.filter((page) => !page.error || has(page));
  const gaps = read.filter((page) => !has(page));
  const [first] = gaps;
  if (!first) {
    const sum = (count: (page: PreviewPage) => number): number => read.reduce((all, page) => all + count(page), 0);
    const [rows, blank] = [sum(({ rowCount }) => rowCount), sum((page) => page.rowCount - (page.filled[column] ?? 0))];
    if (read.length === 0) return { verdict: "No page can be read" };
    return {
      verdict: `Matches in all ${figure(read.length)}${blank ? `, but is empty in ${figure(blank)} of ${counted(rows, "row")}` : ""}`,
    };
  }
  const last = read.findLastIndex(has);
  // A field that was often missing before did not stop: it suits only some of the pages.
  const stop = last >= 0 && read.length - gaps.length >= STEADY * (last + 1) ? read[last + 1] : undefined;
  const lacking = stop ?? first;
  const matched = read.slice(0, read.indexOf(lacking)).findLast(has) ?? read.find(has);
  const empty = gaps.filter(({ outcomes }) => outcomes[column] === "empty").length;
  const how = empty === gaps.length ? "Empty" : empty > 0 ? "Missing or empty" : "Missing";
  let verdict = `${how} in ${figure(gaps.length)} of ${figure(read.length)}`;
  if (stop)
    verdict = `${stop.outcomes[column] === "empty" ? "Is empty from" : "Stops matching on"} ${dayOf(stop.date)}`;
  else if (last < 0 && empty === 0) verdict = "Matches nowhere";
  return { verdict, lacking, matched };
}

interface ProposalProps {
  field: Field;
  index: number;
  lacking: PreviewPage;
  matched: PreviewPage;
}

/** The selector that seems to have taken the field's place, or that of the rows where no field has a value. */
function Proposal({ field, index, lacking, matched }: ProposalProps): JSX.Element | null {
  const { each, scope, pages } = currentParams();
  const { url, at, nth } = refTo(matched);
  const where = { ...refTo(lacking), "matched-url": url, "matched-at": at, "matched-nth": nth, scope, pages };
  // An XPath can't be joined with CSS.
  const mayLackRows = each && !each.includes("/") && lacking.outcomes.every((outcome) => outcome === "missing");
  const rows = useApi("alternative", mayLackRows ? { ...where, selector: each, container: "yes" } : null);
  const own = useApi("alternative", { ...where, selector: filled(field), each });
  const found = rows.value ?? own.value;
  if (!found || rows.busy || own.busy) return null;
  function add(selector: string): void {
    if (rows.value) editDraft({ each: `${each}, ${selector}` });
    else editField(index, (now) => withSelector(now, selector));
  }
  return (
    <>
      <span>
        {rows.value && "The rows have changed. "}There, <code>{found.selector}</code> gives “
        {found.value.length > 80 ? `${found.value.slice(0, 80)}…` : found.value}”.
      </span>
      <button
        type="button"
        class="primary"
        aria-label={`Add it, for ${field.name}`}
        onClick={() => add(found.selector)}
      >
        Add it
      </button>
    </>
  );
}

const MARKS = { value: "value", empty: "blank", missing: "missing" };

function Timeline({ trial, fields, onMend, column }: Props & { column: number }): JSX.Element {
  const { pages, names } = trial.value;
  const name = names[column] ?? "";
  const index = columnsOf(fields).indexOf(name);
  const field = fields[index];
  const { verdict, lacking, matched } = judged(pages, column);
  const { url, at } = currentParams();
  function mend(page: PreviewPage): void {
    go(changed(refTo(page)));
    onMend(index);
    scrollTo(0, 0);
  }
  return (
    <li style={{ "--colour": colourOf(index) }}>
      <strong class="clipped">{name}</strong>
      <nav class="strip" aria-label={`Where ${name} matches`} onKeyDown={rove}>
        {pages.map((page, place) => {
          const outcome = page.outcomes[column];
          const value = page.rows.find((row) => row[column])?.[column] ?? (outcome === "empty" ? "Empty" : "No match");
          const label = `${momentOf(page.date)} ${shortUrl(page.url)}\n${page.error ?? value}`;
          const current = page.url === url && stampOf(page.date) === at;
          return (
            <a
              key={place}
              class={outcome && !page.error ? MARKS[outcome] : "unread"}
              href={changed(refTo(page))}
              title={label}
              tabIndex={place === 0 ? 0 : -1}
              aria-current={current ? "true" : undefined}
            >
              <span class="unseen">{label}</span>
            </a>
          );
        })}
      </nav>
      <span class={`verdict ${/^Matches in all [\d,]+$/.test(verdict) ? "good" : "bad"}`}>{verdict}</span>
      {lacking && field && (
        <p class="mending">
          {matched && !trial.busy && <Proposal field={field} index={index} lacking={lacking} matched={matched} />}
          <button type="button" aria-label={`Add an alternative there, for ${name}`} onClick={() => mend(lacking)}>
            Add an alternative there
          </button>
        </p>
      )}
    </li>
  );
}

/** For each field, a mark per capture in order of time. */
export function Timelines(props: Props): JSX.Element {
  const { names, pages, total, hasMore } = props.trial.value;
  const oneDay = pages.every(({ date }) => dayOf(date) === dayOf(pages[0]?.date ?? ""));
  const unread = pages.filter(({ error }) => error).length;
  const all = `${hasMore ? "the first " : ""}${counted(total, "capture")}`;
  const { scope, pages: within } = currentParams();
  const readAgain = (): unknown =>
    act("readSampleAgain", { scope, pages: within }).then(props.trial.retry, props.trial.retry);
  return (
    <Card
      title="Where the fields match"
      beside={
        <span class="quiet">
          {pages.length < total ? `A sample of ${pages.length} from ${all}` : all}
          {unread > 0 && (
            <>
              ; {unread} can't be read.{" "}
              <button type="button" class="link" onClick={readAgain}>
                Read again
              </button>
            </>
          )}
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
            <p class="time-span">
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
