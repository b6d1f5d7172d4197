import { webUrl } from "../../../model/urls.js";
import { type Page, sourceOf } from "./source.js";
import { allBut, TagReader } from "./tags.js";

const HEAD_BYTES = 16 * 1024;
const ALL_BUT_META = allBut(["meta"]);

/** Where a `<meta http-equiv="refresh">` near the page's start leads. Many old sites open with nothing else. */
export function refreshTarget(bytes: Buffer, page: Page): string | undefined {
  const source = sourceOf(bytes, page);
  const reader = new TagReader(source.page.bytes.subarray(0, HEAD_BYTES));
  for (reader.skip(ALL_BUT_META); reader.next(); reader.skip(ALL_BUT_META)) {
    if (reader.name !== "meta" || reader.closing) continue;
    if (reader.attribute("http-equiv")?.trim().toLowerCase() !== "refresh") continue;
    const content = source.attribute(reader.attribute("content") ?? "");
    const target = /^\s*[\d.]+[\s;,]+(?:url\s*=\s*)?["']?([^"']+)/i.exec(content)?.[1];
    return target && webUrl(target, page.url)?.href;
  }
  return undefined;
}
