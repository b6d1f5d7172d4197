// With `--render`, a page that was downloaded is drawn, and its HTML and its picture are sealed beside it.
import { hash } from "node:crypto";
import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { Collection } from "../../collection/store.js";
import type { ManifestEntry } from "../../formats/manifest.js";
import { isoDate } from "../../model/dates.js";
import { type BacktrawlError, LoginNeededError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { figure } from "../../model/figures.js";
import { flawError } from "../../model/flaws.js";
import { withoutCredentials } from "../../model/urls.js";
import { keyedSemaphore } from "../../net/waiting.js";
import { drawKeeping, type KeptPartsOptions } from "../../read/kept-parts.js";
import { isGone } from "../../read/modes.js";
import { pageBody } from "../../read/page.js";
import type { Reader } from "../../read/reader.js";
import { type DrawnPage, MAX_SCREENSHOT_HEIGHT } from "../../read/render/drawing.js";
import type { DrawOptions } from "../../read/render/renderer.js";
import { isTracker } from "../../read/render/trackers.js";
import { storageError } from "../../storage/errors.js";
import { type DownloadedFile, finalUrlOf } from "./download.js";

/** A file that shows a drawn page. It is whole and on the disk, but has no name yet. */
export interface DrawnFile {
  path: string;
  ending: string;
  entry: Omit<ManifestEntry, "file">;
}

const CUT_PICTURE = `The screenshot shows only the page's first ${figure(MAX_SCREENSHOT_HEIGHT)} pixels, which is the limit. The rendered HTML has all of it.`;

/** Notes the styles, images and fonts that failed. One that the site doesn't have is missing for a person too. */
const notingLost =
  (lost: Set<string>): DrawOptions["read"] =>
  async (request, kind, usual) => {
    const url = new URL(request.url);
    const isShown = /^(style|image|font)$/.test(kind) && !isTracker(url, request.method ?? "GET");
    let isLost = true;
    try {
      const part = await usual(request);
      isLost = part.status >= 400 && !isGone(part);
      return part;
    } finally {
      if (isLost && isShown && !request.signal?.aborted) lost.add(url.origin + url.pathname);
    }
  };

function lostMessage(lost: Set<string>): string | undefined {
  const [first, ...others] = [...lost].sort();
  const more = others.length > 0 ? ` and ${figure(others.length)} more` : "";
  return first && `The screenshot lacks ${first}${more}, which could not be fetched. Capture the page again later.`;
}

async function filesOf(
  { head, body, screenshot }: DrawnPage,
  { path, served }: DownloadedFile,
  lost: Set<string>,
): Promise<DrawnFile[]> {
  const flaw = flawError(head.flaws)?.message;
  const about = {
    final_url: head.url === served.url ? undefined : await finalUrlOf(head),
    rendered_utc: isoDate(Date.now()),
    visibility: head.isPrivate ? ("private" as const) : undefined,
  };
  async function write(
    ending: string,
    mime: string,
    bytes: Buffer,
    ...flaws: (string | false | undefined)[]
  ): Promise<DrawnFile> {
    await writeFile(path + ending, bytes, { flag: "wx", flush: true });
    const digest = { sha256: hash("sha256", bytes), bytes: bytes.length };
    const said = withoutCredentials(flaws.filter(Boolean).join(" ")) || undefined;
    return {
      path: path + ending,
      ending,
      entry: { url: null, ...digest, fetched_utc: null, mime, ...about, flaw: said },
    };
  }
  return [
    await write(".rendered.html", "text/html", body, flaw),
    ...(screenshot
      ? [await write(".png", "image/png", screenshot.png, flaw, lostMessage(lost), screenshot.isCut && CUT_PICTURE)]
      : []),
  ];
}

/**
 * Gives the function that draws a download, with what it asks for kept in the collection. That gives no files for what is
 * no page, and the error for a page that can't be drawn. It throws if the page turns out to be a login form.
 */
export function downloadDrawer(
  reader: Reader,
  collection: Collection | undefined,
  { folder, signal }: { folder: string; signal: AbortSignal },
): (download: DownloadedFile, url: string) => Promise<DrawnFile[] | BacktrawlError> {
  const takeTurn = keyedSemaphore();
  const keeping: KeptPartsOptions | undefined = collection && {
    collection,
    // Records are dated in whole seconds.
    since: Math.floor(Date.now() / 1000) * 1000,
    async inTurn(url, signal, work) {
      const leave = await takeTurn(url, 1, signal);
      return work().finally(leave);
    },
  };
  return async (download, url) => {
    const { served: head, path } = download;
    try {
      const body = await pageBody({ headers: head.headers, body: () => createReadStream(path) });
      if (!body) return [];
      const lost = new Set<string>();
      const options = { signal, read: notingLost(lost), asked: url, screenshot: true, fragment: new URL(url).hash };
      const drawn = await (keeping
        ? drawKeeping(reader, { head, body }, { ...keeping, ...options })
        : reader.draw(head, body, options));
      return drawn.screenshot ? await filesOf(drawn, download, lost) : [];
    } catch (error) {
      if (costsOneInput(error) && !(error instanceof LoginNeededError) && !signal.aborted) return error;
      throw storageError(folder, error);
    }
  };
}
