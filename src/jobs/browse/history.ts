// The captures of one URL, as the calendar and the list show them.

import { surtKey } from "../../formats/cdxj.js";
import { type Capture, mediaType } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import { differInCase } from "../../model/urls.js";
import { mayBePage } from "../../read/page.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { MEMENTO_COLUMNS, type MementoRow, mementoRow } from "../mementos/mementos.js";
import { type CaptureRef, type CaptureSource, MOST_LISTED, perSource, remembering, type Waiter } from "./source.js";

export interface ListedCapture extends Omit<MementoRow, "memento"> {
  /** As in a `CaptureRef`. */
  nth?: number;
  mayBePage: boolean;
  /** Set if its URL differs in letter case from the one asked for. An index lists both as one, but they may be two pages. */
  isTwin?: boolean;
  /** Set on the last capture that was listed, if the archive has more. */
  isLastListed?: boolean;
}

const REMEMBERED = 20;

const listingsOf = perSource(() => remembering<ListedCapture[]>(REMEMBERED));

export const refTo = ({ url, date, nth }: ListedCapture): CaptureRef => ({ url, at: date.replace(/\D/g, ""), nth });

/** What a history would say of the capture. Its body is let go. */
export function asListed(capture: Capture): ListedCapture {
  const { url, date, status, headers } = capture;
  const mime = mediaType(headers["content-type"]);
  capture.discard?.();
  return { url, date: isoDate(date), status, mime, digest: null, mayBePage: mayBePage(mime) };
}

async function list(source: CaptureSource, url: string, waiter?: Waiter): Promise<ListedCapture[]> {
  const captures: ListedCapture[] = [];
  const counts = new Map<string, number>();
  for await (const memento of source.history(url, waiter)) {
    const { memento: _, ...row } = mementoRow(memento);
    const last = captures.at(-1);
    if (last && captures.length === MOST_LISTED && !source.collections) {
      last.isLastListed = true;
      break;
    }
    if (row.date !== last?.date) counts.clear();
    const nth = counts.get(row.url);
    counts.set(row.url, (nth ?? 0) + 1);
    captures.push({ ...row, nth, mayBePage: mayBePage(memento.mime) });
  }
  return captures;
}

/** What `mementos` lists for the URL, whatever the status, the oldest first. */
export async function historyOf(source: CaptureSource, url: string, waiter?: Waiter): Promise<ListedCapture[]> {
  const captures = await listingsOf(source)(surtKey(url), () => list(source, url, waiter));
  const twins = new Set([...new Set(captures.map((capture) => capture.url))].filter((own) => differInCase(own, url)));
  return captures.map((capture) => (twins.has(capture.url) ? { ...capture, isTwin: true } : capture));
}

/** The same as a table, however long. Only a capture in an archive has an address there. */
export function historyRows(source: CaptureSource, url: string, waiter?: Waiter): Rows<MementoRow> {
  const columns = MEMENTO_COLUMNS.filter(({ name }) => name !== "memento" || !source.collections);
  return summaryRows(columns, {}, async function* () {
    for await (const memento of source.history(url, waiter)) yield mementoRow(memento);
  });
}
