// The captures of one URL as the app shows them: their history, their text, and their replay.

import { Readable } from "node:stream";
import { decodePage } from "../../formats/html/encoding.js";
import { textLines } from "../../formats/html/text.js";
import { bodyOf, type Document, parsePage } from "../../formats/html/tree.js";
import { collapse } from "../../formats/html/visibility.js";
import { escaped } from "../../formats/markup.js";
import { type Capture, isHtml, isRedirect, mediaType, readBody } from "../../model/capture.js";
import { isoDate, toTimestamp } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import { flawError } from "../../model/flaws.js";
import { mayBePage, pageBody } from "../../read/page.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { MEMENTO_COLUMNS, type MementoRow, mementoRow } from "../mementos/mementos.js";
import { inertPage, inertStyles, type ReplayAddress } from "./inert-page.js";
import type { CaptureRef, CaptureSource, Waiter } from "./source.js";

/** Every capture of a URL, the oldest first, as `mementos` lists it but without an address in an archive. */
export function history(source: CaptureSource, url: string): Rows<Omit<MementoRow, "memento">> {
  const columns = MEMENTO_COLUMNS.filter(({ name }) => name !== "memento");
  return summaryRows(columns, {}, async function* () {
    for await (const memento of source.history(url)) {
      const { memento: _, ...row } = mementoRow(memento);
      yield row;
    }
  });
}

/** The capture with its body inflated and in memory, or undefined if it is no page. */
export async function asPage(capture: Capture): Promise<Capture | undefined> {
  const bytes = await pageBody(capture);
  return bytes && { ...capture, body: () => Readable.from([bytes]) };
}

/** The page nearest the date, for selectors to run on. */
export async function openPage(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<Capture> {
  const page = await asPage(await source.open(ref, waiter));
  if (!page) throw new UsageError(`This capture of ${ref.url} is not HTML. Choose a page.`);
  return page;
}

const decodedBody = async (capture: Capture): Promise<string> =>
  decodePage(await readBody(capture), capture.headers["content-type"]);

const isTextType = (type: string): boolean => /^$|^text\/|[/+](json|xml|javascript|x-javascript)$/.test(type);

/** A page's tree as `scrape` sees it, or any other text, or undefined. A capture with no type counts as text. */
async function contentOf(capture: Capture): Promise<Document | string | undefined> {
  const type = capture.headers["content-type"];
  if (!mayBePage(type) && !isTextType(mediaType(type))) return undefined;
  const stored = await readBody(capture);
  const html = await pageBody({ ...capture, body: () => Readable.from([stored]) });
  return html ? parsePage(decodePage(html, type)) : decodePage(stored, type);
}

/** What is wrong with a capture, if anything. All of its body is read to tell. */
export async function flawOf(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<string | null> {
  const capture = await source.open(ref, waiter);
  if (isHtml(capture.headers["content-type"])) await pageBody(capture);
  else for await (const _ of capture.body());
  return flawError(capture.flaws)?.message ?? null;
}

/** The text that a reader sees, a line for each block. A flawed capture has none that could be compared. */
export async function captureText(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<string[]> {
  const capture = await source.open(ref, waiter);
  const content = await contentOf(capture);
  if (content === undefined) {
    throw new BacktrawlError(`It is ${mediaType(capture.headers["content-type"])}, which has no text to compare.`);
  }
  const flawed = flawError(capture.flaws);
  if (flawed) throw new BacktrawlError(`The capture of ${isoDate(capture.date)} can't be compared. ${flawed.message}`);
  const body = typeof content === "string" ? content : bodyOf(content);
  if (typeof body === "object") return textLines(body);
  return (body ?? "").split("\n").map(collapse).filter(Boolean);
}

interface ReplayedEmbed {
  type: string;
  body: string | AsyncIterable<Uint8Array>;
}

/** Where a capture is served. The address must need no escaping inside quotes. */
export type CaptureAddress = (as: "page" | "embed", ref: CaptureRef) => string;

const locator = (capture: Capture, addressOf: CaptureAddress): ReplayAddress => {
  const at = toTimestamp(capture.date);
  return (as, url) => addressOf(as, { url, at });
};

/** A page in place of one that can't be shown. `html` is trusted. */
export const notePage = (html: string): string =>
  `<!doctype html><html lang="en"><body style="font: 15px/1.5 system-ui; margin: 2rem; color: #3d4752; overflow-wrap: anywhere">${html}`;

/** Any capture as a page that runs nothing, and whose links and embeds lead into the collections. */
export async function replayPage(
  source: CaptureSource,
  ref: CaptureRef,
  addressOf: CaptureAddress,
  waiter?: Waiter,
): Promise<string> {
  const capture = await source.open(ref, waiter);
  const locate = locator(capture, addressOf);
  const type = mediaType(capture.headers["content-type"]);
  if (isRedirect(capture)) {
    const target = capture.headers.location ?? "";
    return notePage(`A redirect to <a href="${escaped(locate("page", target))}">${escaped(target)}</a>.`);
  }
  const own = escaped(locate("embed", capture.url));
  if (type.startsWith("image/")) return notePage(`<img src="${own}" alt="The captured image" style="max-width: 100%">`);
  const content = await contentOf(capture);
  if (typeof content === "string") return notePage(`<pre style="white-space: pre-wrap">${escaped(content)}</pre>`);
  if (content) return inertPage(content, capture.url, locate);
  return notePage(`This capture is ${escaped(type)}, which can't be shown here. You can download it.`);
}

/** The image, font or style sheet that was captured nearest the date. */
export async function replayEmbed(
  source: CaptureSource,
  ref: CaptureRef,
  addressOf: CaptureAddress,
  waiter?: Waiter,
): Promise<ReplayedEmbed> {
  const capture = await source.nearest(ref.url, ref.at, { ...waiter, rank: "embed" });
  const type = mediaType(capture.headers["content-type"]);
  if (type === "text/css" || /^[^?]*\.css(\?|$)/i.test(capture.url)) {
    const locate: ReplayAddress = (as, url) => addressOf(as, { url, at: ref.at });
    return { type: "text/css; charset=utf-8", body: inertStyles(await decodedBody(capture), capture.url, locate) };
  }
  const passive = /^(image|font|audio|video)\/[\w.+-]+$/.test(type);
  return { type: passive ? type : "application/octet-stream", body: capture.body() };
}
