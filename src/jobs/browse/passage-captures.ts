// A hit's row names its capture by URL and second. Files may hold several captures of both, and then the text tells.
import { mementosIn } from "../../collection/catalog-archive.js";
import { searchableText } from "../../formats/terms/searchable.js";
import { isSuccess } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { pageBody } from "../../read/page.js";
import type { HitRow } from "../search/search.js";
import type { CaptureRef, CaptureSource } from "./source.js";

const comparable = (text: string): string => text.normalize().replaceAll("\u200b", "");

async function textOf(source: CaptureSource, ref: CaptureRef, article?: boolean): Promise<string> {
  const capture = await source.open(ref);
  const body = await pageBody(capture, "documents");
  const info = { url: capture.url, contentType: capture.headers["content-type"], article };
  return body && isSuccess(capture.status) ? comparable((await searchableText(body, info)).text) : "";
}

/** The text of each capture of that second, if there are several. */
async function rivalTexts(source: CaptureSource, { url, at }: CaptureRef, article?: boolean): Promise<string[]> {
  if (!source.collections) return [];
  const { catalog, originalsCatalog } = source.collections;
  const refs: CaptureRef[] = [];
  for await (const memento of mementosIn(catalog, "", { url, from: at, to: at }, originalsCatalog)) {
    if (memento.url === url) refs.push({ url, at, nth: refs.length });
  }
  const texts: string[] = [];
  // One that can't be read gave no hit, and the search has named it.
  for (const ref of refs.length > 1 ? refs : []) texts.push(await textOf(source, ref, article).catch(() => ""));
  return texts;
}

/** Adds to each hit the capture that it was found in. A saved page has none. */
export async function withCaptures(
  source: CaptureSource,
  hits: HitRow[],
  article?: boolean,
): Promise<(HitRow & { capture?: CaptureRef })[]> {
  const located: (HitRow & { capture?: CaptureRef })[] = [];
  let texts: string[] = [];
  for (const [index, hit] of hits.entries()) {
    const { url, date, before, match, after } = hit;
    const ref = date ? { url, at: toTimestamp(Date.parse(date)) } : undefined;
    const isNew = url !== hits[index - 1]?.url || date !== hits[index - 1]?.date;
    if (ref && isNew) texts = await rivalTexts(source, ref, article);
    const nth = texts.findIndex((text) => text.includes(comparable(before + match + after)));
    located.push({ ...hit, capture: ref && { ...ref, nth: nth > 0 ? nth : undefined } });
  }
  return located;
}
