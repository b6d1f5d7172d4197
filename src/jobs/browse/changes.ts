// When a page's text changed: each good capture is compared with the last one before it that can be read.
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { isSuccess } from "../../model/capture.js";
import { isPermanentFailure } from "../../model/failures.js";
import { mayHoldText } from "./captures.js";
import { historyOf, type ListedCapture, refTo } from "./history.js";
import { type OwnText, ownText, type TextVerdict, textVerdictOf, withFrames } from "./page-text.js";
import { type CaptureSource, perSource, remembering, type Waiter } from "./source.js";

/** `since` is the place in the history of the capture that it was compared with. The first has none, and no verdict. */
type ChangeMark = (TextVerdict & { since: number }) | { verdict: "first" } | { verdict: "unknown"; why: string };

export interface ChangeMarks {
  /** By place in the history. */
  marks: Record<number, ChangeMark>;
  /** How many of the captures in reach, and how many of all, are still to be compared. */
  left: number;
  unmarked: number;
}

export interface NextChange {
  /** The places in the history of the capture that shows it and of the one before, if there is a change. */
  place?: number;
  since?: number;
  /** How many captures on the way could not be compared in full. */
  doubts: number;
}

const REMEMBERED = 20;
/** Marking pauses after so many milliseconds, and goes on only if the app still asks for it. */
const STINT = 500;

/** What is known of one page's history. */
class Comparisons {
  readonly marks: Record<number, ChangeMark> = {};
  /** The places of the page's good captures, and of those that may be good. */
  readonly places: number[];
  /** Only a digest stands for each text's lines. A string says why the text is not known. */
  readonly #texts = new Map<string | number, OwnText | string>();

  constructor(
    readonly source: CaptureSource,
    readonly history: ListedCapture[],
  ) {
    const counts = ({ isTwin, status }: ListedCapture): boolean => !isTwin && isSuccess(status ?? 200);
    const hasText = history.some((capture) => counts(capture) && mayHoldText(capture.mime ?? ""));
    this.places = hasText ? history.flatMap((capture, place) => (counts(capture) ? place : [])) : [];
  }

  /** Marks the capture at `places[step]`. */
  async mark(step: number, waiter: Waiter): Promise<ChangeMark> {
    const place = this.places[step] as number;
    this.marks[place] ??= await this.#compared(step, waiter);
    return this.marks[place];
  }

  async #compared(step: number, waiter: Waiter): Promise<ChangeMark> {
    const place = this.places[step] as number;
    const text = await this.#textAt(place, waiter);
    if (typeof text === "string") return { verdict: "unknown", why: text };
    for (let before = step - 1; before >= 0; before--) {
      const since = this.places[before] as number;
      const earlier = await this.#textAt(since, waiter);
      if (typeof earlier === "string") continue;
      if (earlier.lines[0] !== text.lines[0]) return { verdict: "changed", since };
      const whole = (own: OwnText, at: number) => withFrames(this.source, own, this.#refAt(at).at, waiter);
      return { ...textVerdictOf(await whole(earlier, since), await whole(text, place)), since };
    }
    return { verdict: "first" };
  }

  #refAt(place: number): ReturnType<typeof refTo> {
    return refTo(this.history[place] as ListedCapture);
  }

  /** Captures with the same bytes have the same text, so only one of them is read. */
  async #textAt(place: number, waiter: Waiter): Promise<OwnText | string> {
    const { digest, url, status, mime } = this.history[place] as ListedCapture;
    const bytes = digest && status ? `${digest} ${mime} ${url}` : place;
    const known = this.#texts.get(place) ?? this.#texts.get(bytes);
    if (known) return known;
    await setImmediate(undefined, { signal: waiter.signal });
    try {
      const { lines, frames } = await ownText(this.source, this.#refAt(place), waiter);
      const text = { lines: [createHash("sha256").update(lines.join(" ")).digest("base64")], frames };
      this.#texts.set(bytes, text);
      return text;
    } catch (error) {
      if (!isPermanentFailure(error)) throw error;
      this.#texts.set(place, error.message);
      return error.message;
    }
  }
}

const keptFor = perSource(() => remembering<Comparisons>(REMEMBERED));

function comparisonsOf(source: CaptureSource, url: string, waiter: Waiter): Promise<Comparisons> {
  // Spellings that differ in no letter's case share their comparisons.
  const page = url.replace(/^https?:\/\/(www\.)?|\/$/g, "");
  return keptFor(source)(page, async () => new Comparisons(source, await historyOf(source, url, waiter)));
}

/** Works for a moment on the `reach` captures nearest the one at `place`, and gives all marks that are known by then. */
export async function changeMarks(
  source: CaptureSource,
  { url, place, reach }: { url: string; place: number; reach: number },
  waiter: Waiter,
): Promise<ChangeMarks> {
  const comparisons = await comparisonsOf(source, url, waiter);
  const { places, marks } = comparisons;
  const middle = Math.max(
    places.findLastIndex((own) => own <= place),
    0,
  );
  const steps = [...places.keys()].sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle));
  const isUnmarked = (step: number): boolean => !marks[places[step] as number];
  const until = performance.now() + STINT;
  for (const step of steps.slice(0, reach).filter(isUnmarked)) {
    await comparisons.mark(step, { ...waiter, rank: "background" });
    if (performance.now() > until) break;
  }
  return { marks, left: steps.slice(0, reach).filter(isUnmarked).length, unmarked: steps.filter(isUnmarked).length };
}

/** The nearest change after the capture at `place`, or else before it. */
export async function nextChange(
  source: CaptureSource,
  { url, place, isBack }: { url: string; place: number; isBack: boolean },
  waiter: Waiter,
): Promise<NextChange> {
  const comparisons = await comparisonsOf(source, url, waiter);
  const { places, history } = comparisons;
  const ahead = [...places.entries()].filter(([, own]) => (isBack ? own < place : own > place));
  let doubts = 0;
  let lastNotice = performance.now();
  for (const [step, own] of isBack ? ahead.reverse() : ahead) {
    const mark = await comparisons.mark(step, waiter);
    if (mark.verdict === "changed") return { place: own, since: mark.since, doubts };
    if (mark.verdict === "partly" || mark.verdict === "unknown") doubts++;
    if (performance.now() - lastNotice < STINT) continue;
    lastNotice = performance.now();
    waiter.onNotice?.(`None so far, at ${history[own]?.date.slice(0, 10)}.`);
  }
  return { doubts };
}
