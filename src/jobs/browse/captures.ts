// One capture as the app shows it: what is wrong with it, where it leads, and its replay.

import { decodePage, utf8Page } from "../../formats/html/encoding.js";
import { onwardPageOf, refreshTargets } from "../../formats/html/onward.js";
import { type Document, parsePage } from "../../formats/html/tree.js";
import { escaped } from "../../formats/markup.js";
import { type Capture, isHtml, isRedirect, mediaType, readBody, withBytes } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { UsageError } from "../../model/errors.js";
import { flawError } from "../../model/flaws.js";
import { pageBody } from "../../read/page.js";
import { inertPage, inertStyles, type ReplayAddress } from "./inert-page.js";
import { goodCapture, linkedPage } from "./linked.js";
import type { CaptureRef, CaptureSource, Waiter } from "./source.js";

/** The capture with its body inflated and in memory, or undefined if it is no page. */
export async function asPage(capture: Capture): Promise<Capture | undefined> {
  const bytes = await pageBody(capture);
  return bytes && withBytes(capture, bytes);
}

/** The page, for selectors to run on. */
export async function openPage(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<Capture> {
  const page = await asPage(await source.open(ref, waiter));
  if (!page) throw new UsageError(`This capture of ${ref.url} is not HTML. Choose a page.`);
  return page;
}

const decodedBody = async (capture: Capture): Promise<string> =>
  decodePage(await readBody(capture), capture.headers["content-type"]);

export const mayHoldText = (type: string | undefined): boolean =>
  /^$|^text\/|[/+](json|xml|javascript|x-javascript)$/.test(mediaType(type));

/** A page's tree as `scrape` sees it, or any other text, or undefined. A capture with no type counts as text. */
export async function contentOf(capture: Capture): Promise<Document | string | undefined> {
  const type = capture.headers["content-type"];
  if (!mayHoldText(type)) return void capture.discard?.();
  const stored = await readBody(capture);
  const html = await pageBody(withBytes(capture, stored));
  return html ? parsePage(utf8Page(html, type)) : decodePage(stored, type);
}

/** What is wrong with a capture, if anything. All of its body is read to tell. */
export async function flawOf(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<string | null> {
  const capture = await source.open(ref, waiter);
  if (isHtml(capture.headers["content-type"])) await pageBody(capture);
  else for await (const _ of capture.body());
  return flawError(capture.flaws)?.message ?? null;
}

/** Where the page sends its reader on to by a refresh, however slow. */
export async function refreshesOf(source: CaptureSource, ref: CaptureRef, waiter?: Waiter): Promise<string[]> {
  const capture = await source.open(ref, waiter);
  const bytes = await pageBody(capture);
  capture.discard?.();
  return bytes ? [...new Set(refreshTargets(bytes, onwardPageOf(capture)))] : [];
}

interface ReplayedEmbed {
  type: string;
  body: string | AsyncIterable<Uint8Array>;
}

/** One capture, or the good one that a link or embed of a page from that date leads to. */
export type ReplayTarget = CaptureRef | { url: string; near: string };

/** Where a capture is served. The address must need no escaping inside quotes. */
export type CaptureAddress = (as: "page" | "embed", wanted: ReplayTarget) => string;

const locator = (capture: Capture, addressOf: CaptureAddress): ReplayAddress => {
  const near = toTimestamp(capture.date);
  return (as, url) => addressOf(as, { url, near });
};

/** A page in place of one that can't be shown. `html` is trusted. */
export const notePage = (html: string): string =>
  `<!doctype html><html lang="en" style="color-scheme: light dark; background: Canvas"><body style="font: 15px/1.5 system-ui; margin: 1.5rem; overflow-wrap: anywhere">${html}`;

/** Any capture as a page that runs nothing, and whose links and embeds lead to the source's captures. */
export async function replayPage(
  source: CaptureSource,
  wanted: ReplayTarget,
  addressOf: CaptureAddress,
  waiter?: Waiter,
): Promise<string> {
  const capture = await ("near" in wanted
    ? linkedPage(source, wanted.url, wanted.near, { ...waiter, rank: "embed" })
    : source.open(wanted, waiter));
  const locate = locator(capture, addressOf);
  const type = mediaType(capture.headers["content-type"]);
  if (isRedirect(capture)) {
    capture.discard?.();
    const target = capture.headers.location ?? "";
    return notePage(`A redirect to <a href="${escaped(locate("page", target))}">${escaped(target)}</a>.`);
  }
  if (type.startsWith("image/")) {
    capture.discard?.();
    return notePage(
      `<img src="${escaped(addressOf("embed", wanted))}" alt="The captured image" style="max-width: 100%">`,
    );
  }
  const content = await contentOf(capture);
  if (typeof content === "string") return notePage(`<pre style="white-space: pre-wrap">${escaped(content)}</pre>`);
  if (content) return inertPage(content, capture.url, locate, !source.collections && !("near" in wanted));
  return notePage(`This capture is ${escaped(type)}, which can't be shown here. You can download it.`);
}

/** The image, font or style sheet that a page needs. */
export async function replayEmbed(
  source: CaptureSource,
  wanted: ReplayTarget,
  addressOf: CaptureAddress,
  waiter?: Waiter,
): Promise<ReplayedEmbed> {
  const capture = await ("near" in wanted
    ? goodCapture(source, wanted.url, wanted.near, { ...waiter, rank: "embed" })
    : source.open(wanted, waiter));
  const type = mediaType(capture.headers["content-type"]);
  if (type === "text/css" || /^[^?]*\.css(\?|$)/i.test(capture.url)) {
    const near = "near" in wanted ? wanted.near : wanted.at;
    const locate: ReplayAddress = (as, url) => addressOf(as, { url, near });
    return { type: "text/css; charset=utf-8", body: inertStyles(await decodedBody(capture), capture.url, locate) };
  }
  const passive = /^(image|font|audio|video)\/[\w.+-]+$/.test(type);
  return { type: passive ? type : "application/octet-stream", body: capture.body() };
}
