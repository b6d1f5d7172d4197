// What a body is, by its type and its first bytes, since old servers give any file any type.
import { isGzip } from "../../formats/compression/gzip.js";
import { isZstd } from "../../formats/compression/zstd.js";
import { documentKind, opensLikeHtml, TELLING_BYTES } from "../../formats/document-kind.js";
import type { AddressKind } from "../../formats/html/addresses/attributes.js";
import { addressFormat } from "../../formats/html/addresses/find.js";
import { decodedWithinLimit, inflateUndeclared } from "../../formats/http/body.js";
import { Lookahead } from "../../formats/peek.js";
import { type CaptureHead, isHtml, mediaType } from "../../model/capture.js";
import { BacktrawlError, UnavailableError } from "../../model/errors.js";
import { isChallenge, MAX_CHALLENGE_BYTES } from "../../read/challenge.js";
import { PACKED_FILE } from "../../read/page.js";
import type { Fetched } from "./state.js";

const TEXT_TYPE = /^text\/|javascript|json|xml$/;
const ASSET_ENDING = /\.(css|m?js|gif|jpe?g|png|webp|avif|ico|bmp|svg|swf|woff2?|[ot]tf|eot|mp[34]|ogg|webm)$/i;

/** The body without a compression that no header declares, as replay servers and old crawlers leave some. */
export async function* uncompressed(
  { url, headers }: CaptureHead,
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  const type = mediaType(headers["content-type"]);
  if (!TEXT_TYPE.test(type) || PACKED_FILE.test(url)) return yield* body;
  const input = new Lookahead(body);
  try {
    const start = await input.peek(4);
    const mayBePacked = isHtml(type) || isGzip(start) || isZstd(start);
    // Servers call an archive that they don't know text, and its user wants it as it is.
    const isText = (inflated: string): boolean => !inflated.includes("\0");
    yield* mayBePacked ? decodedWithinLimit(input.rest(), (packed) => inflateUndeclared(packed, isText)) : input.rest();
  } finally {
    await input.close();
  }
}

/** How much of a body's start `contentOf` and `refuseSubstitute` look at. */
export const TELLING_START = MAX_CHALLENGE_BYTES + 1;

/** `linkedAs` is what a page takes it for, if it is an asset. */
export function contentOf(
  { url, headers }: CaptureHead,
  start: Buffer,
  linkedAs?: AddressKind,
): Pick<Fetched, "format" | "ending"> {
  const type = mediaType(headers["content-type"]);
  const { pathname } = new URL(url);
  const isMarkup = opensLikeHtml(start.toString("latin1", 0, TELLING_BYTES));
  if (documentKind(start, type) === "pdf" && isHtml(type)) return { ending: ".pdf" };
  const isBinary = documentKind(start, "text/plain") !== "text" && !/utf-16/i.test(headers["content-type"] ?? "");
  if (isBinary && !isMarkup && type !== "text/css") return {};
  if (type === "image/svg+xml" || (isMarkup && /\.svg$/i.test(pathname))) return { format: "html", ending: ".svg" };
  if (type === "text/css" || (!isMarkup && (linkedAs === "style" || /\.css$/i.test(pathname)))) {
    return { format: "css", ending: ".css" };
  }
  if (!isMarkup && ASSET_ENDING.test(pathname)) return {};
  if (!(isHtml(type) || (!type && isMarkup) || addressFormat(type, linkedAs))) return {};
  return { format: "html", ending: type === "application/xhtml+xml" ? ".xhtml" : ".html" };
}

/** Throws if the body is what a site sends, with status 200, in place of the file that was asked for. */
export function refuseSubstitute(head: CaptureHead, start: Buffer, asked: string, linkedAs?: AddressKind): void {
  const isLive = head.readFrom === "live";
  if ((isLive || head.archive) && isChallenge(head, start)) {
    const said = "The site sent a challenge against bots in its place.";
    throw isLive ? new UnavailableError(said) : new BacktrawlError(`${said} Try another date or archive.`);
  }
  const isAsset = linkedAs === "style" || (linkedAs === "other" && ASSET_ENDING.test(new URL(asked).pathname));
  if (isAsset && contentOf(head, start, linkedAs).ending?.endsWith("html")) {
    throw new BacktrawlError("The site sent a web page in its place, probably an error page.");
  }
}
