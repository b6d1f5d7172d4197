import { escaped } from "../../formats/markup.js";
import { type Capture, isRedirect, isSuccess, mediaType } from "../../model/capture.js";
import { toTimestamp } from "../../model/dates.js";
import { NotArchivedError } from "../../model/errors.js";
import { type CaptureRef, contentOf, decodedBody, openCapture } from "./captures.js";
import type { Holdings } from "./holdings.js";
import { inertPage, inertStyles, type Locate } from "./inert-page.js";

const MAX_REDIRECTS = 10;

interface Replayed {
  type: string;
  body: string | AsyncIterable<Uint8Array>;
}

/** Where a capture is served. The address must need no escaping inside quotes. */
export type Serve = (as: "page" | "embed", ref: CaptureRef) => string;

const locator = (capture: Capture, serve: Serve): Locate => {
  const at = toTimestamp(capture.date);
  return (as, url) => serve(as, { url, at });
};

/** A page in place of one that can't be shown. `html` is trusted. */
export const notePage = (html: string): string =>
  `<!doctype html><html lang="en"><body style="font: 15px/1.5 system-ui; margin: 2rem; color: #3d4752; overflow-wrap: anywhere">${html}`;

/** Any capture as a page that runs nothing, and whose links and embeds lead into the holdings. */
export async function replayPage(holdings: Holdings, ref: CaptureRef, serve: Serve): Promise<string> {
  const capture = await openCapture(holdings, ref);
  const locate = locator(capture, serve);
  const type = mediaType(capture.headers["content-type"]);
  if (isRedirect(capture)) {
    const target = capture.headers.location ?? "";
    return notePage(`A redirect to <a href="${escaped(locate("page", target))}">${escaped(target)}</a>.`);
  }
  const own = escaped(locate("embed", capture.url));
  if (type.startsWith("image/")) return notePage(`<img src="${own}" alt="The captured image" style="max-width: 100%">`);
  const content = await contentOf(capture);
  if (typeof content === "string") return notePage(`<pre style="white-space: pre-wrap">${escaped(content)}</pre>`);
  if (content) return inertPage(content, capture.url, locate);
  return notePage(`This capture is ${escaped(type)}, which can't be shown here. You can download it.`);
}

/** The image, font or style sheet that was captured nearest the date. */
export async function replayEmbed(holdings: Holdings, ref: CaptureRef, serve: Serve): Promise<Replayed> {
  let capture = await openCapture(holdings, ref);
  for (let hops = 0; isRedirect(capture) && hops < MAX_REDIRECTS; hops++) {
    capture = await openCapture(holdings, { ...ref, url: capture.headers.location ?? "" });
  }
  if (!isSuccess(capture.status)) throw new NotArchivedError(`${ref.url} was captured with status ${capture.status}.`);
  const type = mediaType(capture.headers["content-type"]);
  if (type === "text/css" || /^[^?]*\.css(\?|$)/i.test(capture.url)) {
    const locate: Locate = (as, url) => serve(as, { url, at: ref.at });
    return { type: "text/css; charset=utf-8", body: inertStyles(await decodedBody(capture), capture.url, locate) };
  }
  const passive = /^(image|font|audio|video)\/[\w.+-]+$/.test(type);
  return { type: passive ? type : "application/octet-stream", body: capture.body() };
}
