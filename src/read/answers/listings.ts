// A kept listing: how its lines are written, and which questions it answers.
import type { AnswerLine } from "../../collection/answer-record.js";
import { type Memento, type MementoQuery, mementoUri } from "../../model/archive.js";
import { instantOf, toTimestamp } from "../../model/dates.js";
import { type By, periodOf } from "../../model/periods.js";
import type { KeptQuery } from "./answers.js";

/** The address and the archive are left out where they follow from the rest. */
export function mementoLine(memento: Memento, address: string): AnswerLine {
  const { key, url, timestamp, status, mime, digest, archive, uri } = memento;
  const cells = [key, timestamp, url, mime, status ?? null, digest];
  if (archive !== address || uri !== mementoUri(address, timestamp, url)) cells.push(uri, archive);
  return ["memento", JSON.stringify(cells)];
}

export function mementoIn(line: string, address: string): Memento {
  const [key, timestamp, url, mime, status, digest, uri, archive = address] = JSON.parse(line);
  return {
    key,
    url,
    timestamp,
    status: status ?? undefined,
    mime,
    digest,
    archive,
    uri: uri ?? mementoUri(address, timestamp, url),
  };
}

/** The periods that are made of whole ones of each kind. */
const MADE_OF: Record<By, By[]> = {
  day: ["day", "week", "month", "quarter", "year"],
  week: ["week"],
  month: ["month", "quarter", "year"],
  quarter: ["quarter", "year"],
  year: ["year"],
};

/** No archive listed anything after the day of asking, so an end that lay beyond it was none. */
const endOf = (to: string | undefined, time: number): string => (to === undefined || to > toTimestamp(time) ? "~" : to);

/** Whether the listing that was kept at `time` was asked for in the same words. */
export function isSameListing(kept: KeptQuery, time: number, asked: MementoQuery): boolean {
  const words = ({ from, to, newestFirst, sample, needsDigests }: KeptQuery): string =>
    JSON.stringify([from, endOf(to, time), Boolean(newestFirst), sample?.per, sample?.pick, Boolean(needsDigests)]);
  return words(kept) === words(asked);
}

/** Whether a whole listing that was kept at `time` holds all that the archive would have listed for the query. */
export function coversListing(kept: KeptQuery, time: number, asked: MementoQuery): boolean {
  const [from = "", keptFrom = ""] = [asked.from, kept.from];
  const [to, keptTo] = [endOf(asked.to, time), endOf(kept.to, time)];
  if (from < keptFrom || to > keptTo || Boolean(asked.newestFirst) !== Boolean(kept.newestFirst)) return false;
  if (asked.needsDigests && !kept.needsDigests) return false;
  if (!kept.sample) return true;
  // The archive may have left out all but one capture of each period, and a part of a period may have another.
  const { per, pick } = kept.sample;
  const wanted = asked.sample;
  if (wanted?.pick !== pick || !(pick === "middle" ? wanted.per === per : MADE_OF[per]?.includes(wanted.per)))
    return false;
  const isEdge = (timestamp: string, edge: "start" | "end"): boolean =>
    toTimestamp(periodOf(instantOf(timestamp), per)[edge]) === timestamp;
  return (from === keptFrom || isEdge(from, "start")) && (to === keptTo || isEdge(to, "end"));
}
