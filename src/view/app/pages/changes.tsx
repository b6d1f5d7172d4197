import { diffArrays, diffWordsWithSpace } from "diff";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useAnswer } from "../answers.js";
import { Loaded } from "../parts/loaded.js";
import { counted, momentOf, stampOf } from "../words.js";
import type { HistoryEntry } from "./history.js";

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
    if (parts.every(({ added, removed }) => !added && !removed)) return [];
    return parts.map(({ added, removed, value }, index) => {
      const next = parts[index + 1];
      if (removed) return next?.added ? replaced(value, next.value, deadline - performance.now()) : lines(value, "del");
      return added ? (parts[index - 1]?.removed ? [] : lines(value, "ins")) : unchanged(value);
    });
  }, [before, after]);
  return blocks.length > 0 ? (
    <div class="changes">{blocks}</div>
  ) : (
    <p class="empty">The text is the same on both dates.</p>
  );
}

/** How the text changed from the earlier of two captures to the later. */
export function Changes({ pair: [a, b] }: { pair: [HistoryEntry, HistoryEntry] }): JSX.Element {
  const [first, last] = a.date <= b.date ? [a, b] : [b, a];
  const before = useAnswer("text", { url: first.url, at: stampOf(first.date) });
  const after = useAnswer("text", { url: last.url, at: stampOf(last.date) });
  return (
    <>
      <p class="legend">
        <del>Only on {momentOf(first.date)}</del> <ins>Only on {momentOf(last.date)}</ins>
      </p>
      <Loaded from={before} doing="Comparing">
        {(old) => (
          <Loaded from={after} doing="Comparing">
            {(now) => <Difference before={old} after={now} />}
          </Loaded>
        )}
      </Loaded>
    </>
  );
}
