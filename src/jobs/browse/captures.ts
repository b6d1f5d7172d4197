import { Readable } from "node:stream";
import { captureIn, mementosIn } from "../../collection/catalog-archive.js";
import { decodePage } from "../../formats/html/encoding.js";
import { textLines } from "../../formats/html/text.js";
import { bodyOf, type Document, parsePage } from "../../formats/html/tree.js";
import { collapse } from "../../formats/html/visibility.js";
import { type Capture, mediaType, readBody } from "../../model/capture.js";
import { isoDate, parsePeriod } from "../../model/dates.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
import { mayBePage, pageBody } from "../../read/page.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import type { Holdings } from "./holdings.js";

/** A capture, or the one nearest it. */
export interface CaptureRef {
  url: string;
  /** Any date that `--at` takes. */
  at: string;
}

export type HistoryRow = { url: string; date: string; status: number | null; mime: string; digest: string };

const COLUMNS: Column[] = [
  { name: "url" },
  { name: "date" },
  { name: "status", type: "integer" },
  { name: "mime" },
  { name: "digest" },
];

/** Every capture of a URL, the oldest first. */
export function history({ catalog }: Holdings, url: string): Rows<HistoryRow> {
  return summaryRows(COLUMNS, {}, async function* () {
    for await (const found of mementosIn(catalog, "", { url })) {
      const { timestamp, status = null, mime, digest } = found;
      yield { url: found.url, date: isoDate(parsePeriod(timestamp).start), status, mime, digest };
    }
  });
}

/** The capture nearest the date, whatever its status. */
export const openCapture = ({ catalog }: Holdings, { url, at }: CaptureRef): Promise<Capture> =>
  captureIn(catalog, "", "This collection", url, at);

/** The capture with its body inflated and in memory, or undefined if it is no page. */
export async function asPage(capture: Capture): Promise<Capture | undefined> {
  const bytes = await pageBody(capture);
  return bytes && { ...capture, body: () => Readable.from([bytes]) };
}

export const decodedBody = async (capture: Capture): Promise<string> =>
  decodePage(await readBody(capture), capture.headers["content-type"]);

/** The page nearest the date, for selectors to run on. */
export async function openPage(holdings: Holdings, ref: CaptureRef): Promise<Capture> {
  const page = await asPage(await openCapture(holdings, ref));
  if (!page) throw new UsageError(`This capture of ${ref.url} is not HTML. Choose a page.`);
  return page;
}

const isTextType = (type: string): boolean => /^$|^text\/|[/+](json|xml|javascript|x-javascript)$/.test(type);

/** A page's tree as `scrape` sees it, or any other text, or undefined. A capture with no type counts as text. */
export async function contentOf(capture: Capture): Promise<Document | string | undefined> {
  const type = capture.headers["content-type"];
  if (!mayBePage(type) && !isTextType(mediaType(type))) return undefined;
  const stored = await readBody(capture);
  const html = await pageBody({ headers: capture.headers, body: () => Readable.from([stored]) });
  return html ? parsePage(decodePage(html, type)) : decodePage(stored, type);
}

/** The text that a reader sees, a line for each block. */
export async function captureText(holdings: Holdings, ref: CaptureRef): Promise<string[]> {
  const capture = await openCapture(holdings, ref);
  const content = await contentOf(capture);
  if (content === undefined) {
    throw new BacktrawlError(`It is ${mediaType(capture.headers["content-type"])}, which has no text to compare.`);
  }
  const body = typeof content === "string" ? content : bodyOf(content);
  if (typeof body === "object") return textLines(body);
  return (body ?? "").split("\n").map(collapse).filter(Boolean);
}
