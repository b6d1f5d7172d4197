import { onwardPageOf, refreshTargets } from "../../formats/html/onward.js";
import { isPlaceholder, shellFlaw } from "../../formats/html/shell.js";
import { isHidden, textLines, textOf } from "../../formats/html/text.js";
import {
  attributeOf,
  attributeText,
  bodyOf,
  type Document,
  type Element,
  elementsIn,
  isElement,
  parsePage,
} from "../../formats/html/tree.js";
import { collapse } from "../../formats/html/visibility.js";
import { type Capture, isRedirect, isSuccess, mediaType, readBody, withBytes } from "../../model/capture.js";
import { DAY, instantOf, isoDate, parseWithin } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { isPermanentFailure } from "../../model/failures.js";
import { flawError } from "../../model/flaws.js";
import { webUrl, withoutFragment } from "../../model/urls.js";
import { contentOf, mayHoldText } from "./captures.js";
import { baseOf } from "./inert-page.js";
import { linkedPage } from "./linked.js";
import type { CaptureRef, CaptureSource, Waiter } from "./source.js";

const MAX_FRAMES = 12;

/** What one capture shows by itself. */
export interface OwnText {
  /** One for each block. */
  lines: string[];
  /** The URLs of its frames. */
  frames: string[];
}

interface FrameText {
  url: string;
  /** Undefined if no capture of it can be read. */
  held?: { lines: string[]; date: number };
}

interface PageText {
  date: number;
  lines: string[];
  /** Those inside frames too. */
  frames: FrameText[];
}

/** `partly` says that all that is known of both is the same, and `why` what is not known. */
export type TextVerdict = { verdict: "changed" | "same"; why?: undefined } | { verdict: "partly"; why: string };

/** Counters and trackers load in frames that nobody sees. */
function isShownFrame(frame: Element): boolean {
  if (["width", "height"].some((name) => /^[01](px)?$/.test(attributeText(frame, name)))) return false;
  // An inline frame's own content is always hidden, so only its attributes count.
  for (
    let node: Element["parentNode"] = { ...frame, tagName: "div" };
    node && isElement(node);
    node = node.parentNode
  ) {
    if (node.tagName !== "body" && isHidden(node)) return false;
  }
  return true;
}

function shownIn(page: Document, url: string): OwnText {
  const elements = elementsIn(page);
  const [body, base] = [bodyOf(page), baseOf(elements, url)];
  const text: OwnText = { lines: body ? textLines(body) : [], frames: [] };
  for (const frame of elements.filter((element) => /^i?frame$/.test(element.tagName) && isShownFrame(element))) {
    const [written, src] = ["srcdoc", "src"].map((name) => attributeOf(frame, name)?.value.trim());
    const inner = written && bodyOf(parsePage(written));
    const target = src && webUrl(src, base);
    if (inner) text.lines = text.lines.concat(textLines(inner));
    else if (target) text.frames.push(withoutFragment(target.href));
  }
  return text;
}

function titleOf(page: Document): string {
  const title = elementsIn(page).find(
    ({ tagName, namespaceURI }) => tagName === "title" && /xhtml$/.test(namespaceURI),
  );
  return title ? textOf(title) : "";
}

/** Throws if the text is not known in full. A frame's title is never shown. */
async function ownTextOf(capture: Capture, isFrame: boolean): Promise<OwnText> {
  const { status, headers, url, flaws } = capture;
  const unknown = (why: string): BacktrawlError =>
    new BacktrawlError(`The capture of ${isoDate(capture.date)} can't be compared. ${why}`);
  if (isRedirect(capture) || !mayHoldText(headers["content-type"])) {
    capture.discard?.();
    if (isRedirect(capture)) return { lines: [`A redirect to ${headers.location}`], frames: [] };
    throw unknown(`It is ${mediaType(headers["content-type"])}, which has no text to compare.`);
  }
  const bytes = await readBody(capture);
  const content = (await contentOf(withBytes(capture, bytes))) ?? "";
  const flawed = flawError(flaws);
  if (flawed) throw unknown(flawed.message);
  const heading = isSuccess(status) ? [] : [`Status ${status}`];
  if (typeof content === "string") {
    return { lines: [...heading, ...content.split("\n").map(collapse).filter(Boolean)], frames: [] };
  }
  const { lines, frames } = shownIn(content, url);
  if (frames.length === 0 && isPlaceholder(lines.join(" "))) {
    const [target] = refreshTargets(bytes, onwardPageOf(capture));
    if (target) lines.push(`A refresh to ${target}`);
    else if (shellFlaw(bytes, lines.join(" "))) throw unknown("It shows no text until a script has run.");
  }
  const title = isFrame ? "" : titleOf(content);
  return { lines: [...heading, ...(title ? [`Title: ${title}`] : []), ...lines], frames };
}

export const ownText = async (source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<OwnText> =>
  ownTextOf(await source.open(ref, waiter), false);

/** Adds the frames' texts, from the captures that the page is shown with. */
export async function withFrames(source: CaptureSource, own: OwnText, at: string, waiter?: Waiter): Promise<PageText> {
  const frames: FrameText[] = [];
  const urls = new Set(own.frames);
  for (const url of urls) {
    const frame: FrameText = { url };
    if (frames.push(frame) > MAX_FRAMES) break;
    try {
      const capture = await linkedPage(source, url, at, waiter);
      const inner = await ownTextOf(capture, true);
      frame.held = { lines: inner.lines, date: Number(capture.date) };
      for (const nested of inner.frames) urls.add(nested);
    } catch (error) {
      if (!isPermanentFailure(error)) throw error;
    }
  }
  return { date: instantOf(at), lines: own.lines, frames };
}

/** Frames of one URL belong together, and the others in their order. */
function pairedFrames(a: PageText, b: PageText): [FrameText | undefined, FrameText | undefined][] {
  const only = (own: PageText, other: PageText): FrameText[] =>
    own.frames.filter(({ url }) => !other.frames.some((frame) => frame.url === url));
  const added = only(b, a);
  const pairs = a.frames.map((frame): [FrameText, FrameText | undefined] => [
    frame,
    b.frames.find(({ url }) => url === frame.url) ?? added.shift(),
  ]);
  return [...pairs, ...added.map((frame): [undefined, FrameText] => [undefined, frame])];
}

export function textVerdictOf(a: PageText, b: PageText): TextVerdict {
  if (a.lines.join(" ") !== b.lines.join(" ")) return { verdict: "changed" };
  let why: string | undefined;
  for (const [first, second] of pairedFrames(a, b)) {
    const [one, other] = [first, second].map((frame) => (frame ? frame.held?.lines.join(" ") : ""));
    /** A frame's capture tells of the page's date only if it lies near, and nearer than to the other page's. */
    const tellsOf = (frame: FrameText | undefined, page: PageText, rival: PageText): boolean => {
      const apart = ({ date }: PageText): number => Math.abs((frame?.held?.date ?? page.date) - date);
      return apart(page) <= parseWithin() && (apart(page) <= apart(rival) || apart(page) < DAY / 24);
    };
    const isKnown = one !== undefined && other !== undefined;
    const isOfBoth = isKnown && tellsOf(first, a, b) && tellsOf(second, b, a);
    if (isKnown && one !== other && (isOfBoth || first?.url !== second?.url)) return { verdict: "changed" };
    if (!isOfBoth) why ??= `The frame ${(second ?? first)?.url} was not captured whole on both dates.`;
  }
  return why ? { verdict: "partly", why } : { verdict: "same" };
}

/** Two captures' texts as lines to set side by side, and how alike they are. */
export async function compare(
  source: CaptureSource,
  refs: [CaptureRef, CaptureRef],
  waiter?: Waiter,
): Promise<TextVerdict & Record<"before" | "after", string[]>> {
  const textOf = async (ref: CaptureRef): Promise<PageText> =>
    withFrames(source, await ownText(source, ref, waiter), ref.at, waiter);
  const [a, b] = [await textOf(refs[0]), await textOf(refs[1])];
  const linesOf = ({ lines, frames }: PageText): string[] =>
    lines.concat(
      ...frames.map(({ url, held }) => [
        `Frame: ${url}${held ? "" : " (no text of it is held)"}`,
        ...(held?.lines ?? []),
      ]),
    );
  return { ...textVerdictOf(a, b), before: linesOf(a), after: linesOf(b) };
}
