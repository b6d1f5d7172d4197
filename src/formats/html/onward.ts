// Pages that only send the reader on: by a refresh, or as a frameset. Many old sites open with nothing else.
import type { CaptureHead } from "../../model/capture.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";
import { refreshPlace } from "./addresses/values.js";
import { EncodedPage, type PageInfo } from "./links/markup.js";
import { withEncodedQuery } from "./links/resolve.js";
import { SoughtTags, TagReader } from "./links/tags.js";

/** A page that stays longer is meant to be read. */
const MAX_DELAY_SECONDS = 5;
/** Careless pages put their refresh into the body, but not far into it. */
const BYTES_OF_BODY = 4096;
/** The window in which frames are measured. */
const WINDOW = { width: 1024, height: 768 };

/** What these hold is not for a browser that runs scripts and shows frames. */
const INERT = new Set(["noscript", "noframes", "noembed", "template", "iframe"]);
/** After one of these the body has begun, and a frameset no longer counts. */
const OPENS_BODY = new Set(["body", "h1", "p", "table"]);
const TAGS = new SoughtTags(["meta", "base", "frameset", ...INERT, ...OPENS_BODY]);

interface Refresh {
  seconds: number;
  /** As written. Empty if the page reloads itself. */
  address: string;
}

interface Frame {
  address: string;
  area: number;
}

interface Signposts {
  base?: string;
  refreshes: Refresh[];
  frames: Frame[];
}

export interface OnwardPage extends PageInfo {
  /** The response's `Refresh` header. */
  refresh?: string;
}

export const onwardPageOf = ({ url, headers }: Pick<CaptureHead, "url" | "headers">): OnwardPage => ({
  url,
  contentType: headers["content-type"],
  refresh: headers.refresh,
});

/** Where the page sends its reader at once: by a refresh within 5 s to another page, or to its largest frame. */
export function onwardAddress(bytes: Buffer, page: OnwardPage): string | undefined {
  const { refreshes, frames, resolve } = signpostsOf(bytes, page, INERT);
  // Only the earliest refresh ever takes place.
  const [refresh] = refreshes.sort((a, b) => a.seconds - b.seconds);
  const target = refresh && refresh.seconds <= MAX_DELAY_SECONDS ? resolve(refresh.address) : undefined;
  if (target) return target;
  for (const { address, area } of frames.sort((a, b) => b.area - a.area)) {
    const shown = area > 0 && resolve(address);
    if (shown) return shown;
  }
  return undefined;
}

/** Where the page's refreshes lead, however slow they are, and in `noscript` too. */
export function refreshTargets(bytes: Buffer, page: OnwardPage): string[] {
  const { refreshes, resolve } = signpostsOf(bytes, page, new Set());
  return refreshes.flatMap(({ address }) => resolve(address) ?? []);
}

/** `resolve` gives nothing for an address that is no other web page's. */
function signpostsOf(
  bytes: Buffer,
  page: OnwardPage,
  ignored: ReadonlySet<string>,
): Signposts & { resolve(address: string): string | undefined } {
  const source = new EncodedPage(bytes, page);
  const { base, refreshes, frames } = scan(source, ignored);
  const resolve = (address: string): string | undefined => {
    if (!address.trim()) return undefined;
    const url = webUrl(withEncodedQuery(address, source), webUrl(base ?? "", page.url)?.href ?? page.url);
    const target = url && withoutCredentials(withoutFragment(url.href));
    return target === withoutFragment(page.url) ? undefined : target;
  };
  return { refreshes: [...refreshIn(page.refresh ?? ""), ...refreshes], frames, resolve };
}

function scan(source: EncodedPage, ignored: ReadonlySet<string>): Signposts {
  const found: Signposts = { refreshes: [], frames: [] };
  let reader = new TagReader(source.markup);
  let isInBody = false;
  while (reader.nextOf(TAGS)) {
    const { name } = reader;
    if (ignored.has(name)) skipElement(reader, source);
    else if (name === "meta" && reader.attribute("http-equiv")?.trim().toLowerCase() === "refresh") {
      found.refreshes.push(...refreshIn(attributeOf(reader, source, "content") ?? ""));
    } else if (name === "base") found.base ??= attributeOf(reader, source, "href");
    else if (name === "frameset" && !isInBody) return { ...found, frames: framesIn(reader, source) };
    else if (OPENS_BODY.has(name) && !isInBody) {
      isInBody = true;
      const { end } = reader;
      reader = new TagReader(source.markup.bytes.subarray(0, end + BYTES_OF_BODY));
      reader.end = end;
    }
  }
  return found;
}

function attributeOf(reader: TagReader, source: EncodedPage, name: string): string | undefined {
  const written = reader.attribute(name);
  return written && source.attribute(written);
}

function skipElement(reader: TagReader, source: EncodedPage): void {
  const { name } = reader;
  if (reader.selfClosing && source.isXhtml) return;
  while (reader.next() && !(reader.closing && reader.name === name));
}

/** `0; url=/next`, as a list of one or none. */
function refreshIn(content: string): Refresh[] {
  const refresh = refreshPlace(content);
  return refresh ? [{ seconds: refresh.seconds, address: content.slice(refresh.start, refresh.end) }] : [];
}

interface Grid {
  widths: number[];
  heights: number[];
  /** How many of its cells are taken. */
  filled: number;
}

/** The frames of the frameset at which the reader stands, and of those inside it. */
function framesIn(reader: TagReader, source: EncodedPage): Frame[] {
  const frames: Frame[] = [];
  const open: Grid[] = [{ widths: [WINDOW.width], heights: [WINDOW.height], filled: 0 }];
  do {
    const { name, closing } = reader;
    if (closing && name === "frameset") open.pop();
    else if (!closing && INERT.has(name)) skipElement(reader, source);
    else if (!closing && (name === "frame" || name === "frameset")) {
      const grid = open.at(-1) as Grid;
      const cell = grid.filled++;
      const width = grid.widths[cell % grid.widths.length] ?? 0;
      const height = grid.heights[Math.floor(cell / grid.widths.length)] ?? 0;
      if (name === "frame") frames.push({ address: attributeOf(reader, source, "src") ?? "", area: width * height });
      else {
        const [widths, heights] = [sizesOf(reader.attribute("cols"), width), sizesOf(reader.attribute("rows"), height)];
        open.push({ widths, heights, filled: 0 });
      }
    }
  } while (open.length > 1 && reader.next());
  return frames;
}

/** Shares out pixels by a list such as `120,20%,*,2*`: fixed sizes first, and the rest among the stars. */
function sizesOf(list: string | undefined, total: number): number[] {
  const parts = (list?.trim().replace(/,$/, "") || "*").split(",").map((part) => {
    const amount = Math.max(Number.parseFloat(part), 0);
    if (part.includes("*") || Number.isNaN(amount)) return { fixed: 0, stars: amount || 1 };
    return { fixed: part.includes("%") ? (amount * total) / 100 : amount, stars: 0 };
  });
  const fixed = parts.reduce((sum, part) => sum + part.fixed, 0);
  const stars = parts.reduce((sum, part) => sum + part.stars, 0);
  const scale = fixed > 0 && (fixed > total || stars === 0) ? total / fixed : 1;
  return parts.map((part) => part.fixed * scale + (stars && (part.stars / stars) * Math.max(total - fixed, 0)));
}
