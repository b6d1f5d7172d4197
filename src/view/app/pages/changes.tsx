import { diffArrays, diffWordsWithSpace } from "diff";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { counted } from "../../../model/figures.js";
import type { Params } from "../address.js";
import { Loaded } from "../parts/loaded.js";
import { latest, useApi } from "../requests.js";
import { momentOf, readableUrl } from "../words.js";
import { type HistoryEntry, refTo } from "./history.js";

const CONTEXT = 2;
/** Comparing takes the square of the differences. Past these milliseconds, what is left shows as replaced whole. */
const BUDGET = 1500;

const lines = (texts: string[], Mark: "del" | "ins" | "span" = "span"): JSX.Element[] =>
  texts.map((text, index) => (
    <p key={index}>
      <Mark>{text}</Mark>
    </p>
  ));

function unchanged(texts: string[]): JSX.Element[] {
  if (texts.length <= 2 * CONTEXT + 1) return lines(texts);
  const folded = (
    <details>
      <summary>{counted(texts.length - 2 * CONTEXT, "unchanged line")}</summary>
      {lines(texts.slice(CONTEXT, -CONTEXT))}
    </details>
  );
  return [...lines(texts.slice(0, CONTEXT)), folded, ...lines(texts.slice(-CONTEXT))];
}

/** Word by word where lines were edited, and line by line where others took their place. */
function replaced(before: string[], after: string[], timeout: number): JSX.Element[] {
  const [old, now] = [before.join("\n"), after.join("\n")];
  const parts = (timeout > 0 && diffWordsWithSpace(old, now, { timeout })) || [];
  const kept = parts.reduce((sum, { added, removed, value }) => sum + (added || removed ? 0 : value.length), 0);
  if (kept < 0.7 * Math.max(old.length, now.length)) return [...lines(before, "del"), ...lines(after, "ins")];
  const marked = parts.map(({ added, removed, value }, index) =>
    added ? <ins key={index}>{value}</ins> : removed ? <del key={index}>{value}</del> : value,
  );
  return [<p key="words">{marked}</p>];
}

function Difference({ before, after }: { before: string[]; after: string[] }): JSX.Element {
  const blocks = useMemo(() => {
    const deadline = performance.now() + BUDGET;
    const parts = diffArrays(before, after, { timeout: BUDGET });
    if (!parts) return [replaced(before, after, 0)];
    return parts.map(({ added, removed, value }, index) => {
      const next = parts[index + 1];
      if (removed) return next?.added ? replaced(value, next.value, deadline - performance.now()) : lines(value, "del");
      return added ? (parts[index - 1]?.removed ? [] : lines(value, "ins")) : unchanged(value);
    });
  }, [before, after]);
  return <div class="changes">{blocks}</div>;
}

const prefixed = (prefix: string, capture: HistoryEntry): Params =>
  Object.fromEntries(Object.entries(refTo(capture)).map(([name, value]) => [`${prefix}-${name}`, value]));

/** How the text changed from the first capture to the second. */
export function Changes({ pair: [first, last] }: { pair: [HistoryEntry, HistoryEntry] }): JSX.Element {
  const compared = useApi("compare", { ...prefixed("before", first), ...prefixed("after", last) });
  const nameOf = ({ date, url, nth = 0 }: HistoryEntry): string =>
    momentOf(date) +
    (first.url !== last.url ? `, ${readableUrl(url)}` : first.date === last.date ? `, no. ${nth + 1}` : "");
  return (
    <Loaded from={latest(compared)} doing="Comparing">
      {({ verdict, why, before, after }) => (
        <>
          {verdict === "same" && <p class="empty">The text is the same on both dates.</p>}
          {verdict === "partly" && <p class="note">Whether the text changed can't be told in full. {why}</p>}
          {verdict !== "same" && (
            <>
              <p class="legend">
                <del>Only on {nameOf(first)}</del> <ins>Only on {nameOf(last)}</ins>
              </p>
              <Difference before={before} after={after} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}
