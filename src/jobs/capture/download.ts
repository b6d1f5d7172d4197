// Downloads one live file, and tells it from what servers send in its place.

import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { mayBeMemento } from "../../model/archive.js";
import { type Capture, type CaptureHead, headOf } from "../../model/capture.js";
import { BacktrawlError, StatusError } from "../../model/errors.js";
import { withoutCredentials, withoutFragment } from "../../model/urls.js";
import { whyPrivate } from "../../net/privacy.js";
import { isChallenge, MAX_CHALLENGE_BYTES } from "../../read/challenge.js";
import { asFile } from "../../read/file.js";
import type { Reader } from "../../read/reader.js";
import { mementoAt } from "../../run/inputs/address.js";
import type { FileDigest } from "../../storage/digest.js";
import { storageError } from "../../storage/errors.js";
import type { EvidenceContext } from "../evidence/contents.js";

const WRITE_BUFFER = 1024 * 1024;
const FILE_ENDING =
  /\.(zip|gz|tgz|bz2|xz|zst|7z|tar|pdf|csv|tsv|jsonl?|parquet|xlsx|docx|pptx|od[st]|dta|sav|rds|png|jpe?g|gif|mp[34])$/i;
/** No such file starts with a tag, and an error page may start with any: `<h1>Not found`, `<script>location=`. */
const HTML_START =
  /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--(?:(?!-->).)*-->\s*)*<(!doctype html|html|head|body|title|meta|link|script|style|div|h[1-6]|p|br|center|form|iframe)[\s/>]/is;
const SNIFFED_BYTES = 1024;

/** A download that is whole and on the disk, but has no name yet. */
export interface DownloadedFile extends FileDigest {
  path: string;
  /** It has the URL that was asked for, since that is the one that is cited and looked up. */
  head: CaptureHead;
  finalUrl: string | undefined;
  /** That of the response itself, after redirects. */
  served: CaptureHead;
}

export interface LiveFileOptions extends EvidenceContext {
  reader: Reader;
  folder: string;
  archives: readonly string[];
  allowHtml: boolean | undefined;
}

function requireLiveFile({ status, headers, url }: Capture, archives: readonly string[]): void {
  if (mayBeMemento({ url, headers }) || mementoAt(url, archives)) {
    throw new BacktrawlError(
      "The answer is an archived copy, not the live file. Cite that memento, or keep it with get and then seal its folder.",
    );
  }
  // 202 and 204 bring no file, and 206 only a part.
  if (status !== 200 && status !== 203) throw new StatusError(`The site answered with status ${status}.`, status);
}

/** The file's bytes. Throws on a web page, which many sites send with status 200 for a missing or guarded file. */
async function* liveBody(response: Capture, asked: string, allowHtml = false): AsyncGenerator<Uint8Array> {
  const ending = allowHtml ? undefined : FILE_ENDING.exec(new URL(asked).pathname)?.[0];
  let start = "";
  const held: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body()) {
    if (ending && start.length < SNIFFED_BYTES) {
      start += Buffer.from(chunk.subarray(0, SNIFFED_BYTES)).toString("latin1");
      if (HTML_START.test(start)) {
        throw new BacktrawlError(
          `The site sent a web page in place of a ${ending} file, probably an error or login page. If you mean that page, pass --allow-html.`,
        );
      }
    }
    size += chunk.length;
    if (size <= MAX_CHALLENGE_BYTES) held.push(chunk);
    yield chunk;
  }
  if (!allowHtml && isChallenge(response, size <= MAX_CHALLENGE_BYTES ? Buffer.concat(held) : undefined)) {
    throw new BacktrawlError(
      "The site sent a challenge against bots in place of the page. If you mean that page, pass --allow-html.",
    );
  }
}

/** Where redirects led, less any part that holds a secret: downloads often end at a signed address. */
export async function finalUrlOf({ url }: CaptureHead): Promise<string> {
  const { origin, pathname } = new URL(url);
  const usual = await whyPrivate(origin);
  for (const candidate of [url, origin + pathname]) if ((await whyPrivate(candidate)) === usual) return candidate;
  return `${origin}/`;
}

/** Streams the live file to `path`. */
export async function fetchLiveFile(
  { url, linkedFrom }: { url: string; linkedFrom?: string },
  path: string,
  { reader, folder, archives, allowHtml, report, signal }: LiveFileOptions,
): Promise<DownloadedFile> {
  const response = await reader.live(asFile({ url, linkedFrom, signal }));
  const hash = createHash("sha256");
  let bytes = 0;
  async function* measured(): AsyncGenerator<Uint8Array> {
    for await (const chunk of liveBody(response, url, allowHtml)) {
      hash.update(chunk);
      bytes += chunk.length;
      report.count({ bytes: chunk.length });
      yield chunk;
    }
  }
  try {
    requireLiveFile(response, archives);
    await pipeline(measured, createWriteStream(path, { flags: "wx", flush: true, highWaterMark: WRITE_BUFFER }));
  } catch (error) {
    throw storageError(folder, error);
  } finally {
    response.discard?.();
  }
  const { date, status, headers, readFrom, isPrivate } = response;
  const head = { url: withoutCredentials(url), date, status, headers, readFrom, isPrivate };
  const finalUrl = response.url === withoutFragment(head.url) ? undefined : await finalUrlOf(response);
  return { path, head, finalUrl, served: headOf(response), bytes, sha256: hash.digest("hex") };
}
