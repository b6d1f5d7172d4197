import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { CaptureHead } from "../../model/capture.js";
import { withoutCredentials } from "../../model/urls.js";
import { liveFile } from "../../read/file.js";
import type { Reader } from "../../read/reader.js";
import { storageError } from "../../storage/errors.js";
import type { EvidenceContext, FileDigest } from "../evidence/contents.js";
import { finalUrlOf, liveBody, refuseStandIn } from "./live-file.js";

const WRITE_BUFFER = 1024 * 1024;

/** A download that is whole and on the disk, but has no name yet. */
export interface Fetched extends FileDigest {
  path: string;
  /** Under the URL that was asked for, since that is the one that is cited and looked up. */
  head: CaptureHead;
  finalUrl: string | undefined;
}

export interface DownloadOptions extends EvidenceContext {
  reader: Reader;
  folder: string;
  archives: readonly string[];
  allowHtml: boolean | undefined;
}

/** Streams the live file to `path`. */
export async function download(
  { url, linkedFrom }: { url: string; linkedFrom?: string },
  path: string,
  { reader, folder, archives, allowHtml, report, signal }: DownloadOptions,
): Promise<Fetched> {
  const response = await liveFile(reader, { url, linkedFrom, signal });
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
    refuseStandIn(response, archives);
    await pipeline(measured, createWriteStream(path, { flags: "wx", flush: true, highWaterMark: WRITE_BUFFER }));
  } catch (error) {
    throw storageError(folder, error);
  } finally {
    response.discard?.();
  }
  const { date, status, headers, readFrom } = response;
  const head = { url: withoutCredentials(url), date, status, headers, readFrom };
  const finalUrl = response.url === head.url ? undefined : await finalUrlOf(response);
  return { path, head, finalUrl, bytes, sha256: hash.digest("hex") };
}
