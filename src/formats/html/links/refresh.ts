import { webUrl } from "../../../model/urls.js";
import { type Page, Source } from "./source.js";
import { allBut, TagReader } from "./tags.js";

const HEAD_BYTES = 8 * 1024;
const OTHER_TAGS = allBut(["meta", "base"]);

/** Where a `<meta http-equiv="refresh">` near the page's start leads. Many old sites open with nothing else. */
export function refreshTarget(bytes: Buffer, page: Page): string | undefined {
  const source = new Source(bytes, page);
  const reader = new TagReader(source.page.bytes.subarray(0, HEAD_BYTES));
  let base: string | undefined;
  for (reader.skip(OTHER_TAGS); reader.next(); reader.skip(OTHER_TAGS)) {
    const href = reader.name === "base" ? reader.attribute("href") : undefined;
    if (href !== undefined) base ??= webUrl(source.attribute(href), page.url)?.href;
    if (reader.name !== "meta" || reader.closing) continue;
    if (reader.attribute("http-equiv")?.trim().toLowerCase() !== "refresh") continue;
    const content = source.attribute(reader.attribute("content") ?? "");
    const target = /^\s*[\d.]+[\s;,]+(?:url\s*=\s*)?["']?([^"']+)/i.exec(content)?.[1];
    return target && webUrl(target, base ?? page.url)?.href;
  }
  return undefined;
}
