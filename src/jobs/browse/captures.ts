import { captureIn, mementosIn } from "../../collection/catalog-archive.js";
import { decodePage } from "../../formats/html/encoding.js";
import { textLines } from "../../formats/html/text.js";
import { bodyOf, type Document, parsePage } from "../../formats/html/tree.js";
import { collapse } from "../../formats/html/visibility.js";
import { type Capture, isHtml, mediaType, readBody } from "../../model/capture.js";
import { isoDate, parsePeriod } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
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

export const decodedBody = async (capture: Capture): Promise<string> =>
  decodePage(await readBody(capture), capture.headers["content-type"]);

/** The tree that `scrape` sees. */
export const treeOf = async (capture: Capture): Promise<Document> => parsePage(await decodedBody(capture));

export const isTextType = (type: string): boolean => /^text\/|[/+](json|xml|javascript|x-javascript)$/.test(type);

/** The text that a reader sees, a line for each block. */
export async function captureText(holdings: Holdings, ref: CaptureRef): Promise<string[]> {
  const capture = await openCapture(holdings, ref);
  const type = mediaType(capture.headers["content-type"]);
  if (type && !isHtml(type) && !isTextType(type))
    throw new BacktrawlError(`It is ${type}, which has no text to compare.`);
  const body = isHtml(type) ? bodyOf(await treeOf(capture)) : await decodedBody(capture);
  if (typeof body === "object") return textLines(body);
  return (body ?? "").split("\n").map(collapse).filter(Boolean);
}
