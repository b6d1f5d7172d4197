// Uploads the files of a sealed folder, and gives the row that says what became of each.

import { createHash, hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { adoptState } from "../../collection/adopt.js";
import { foreignSentLog, sentLog } from "../../collection/layout.js";
import { isCookieFile, MAX_COOKIE_FILE_BYTES } from "../../formats/cookie-file.js";
import type { DownloadEntry, ManifestEntry } from "../../formats/manifest.js";
import { ArchiveDownError, BacktrawlError, RefusedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import type { Column } from "../../model/rows.js";
import { cacheFolder } from "../../model/settings.js";
import { TurnedAwayError } from "../../services/account.js";
import { CrawlerRefusedError } from "../../services/save-page-now/responses.js";
import { isWritable, storageError } from "../../storage/errors.js";
import { bytesIn, digestOf, type EvidenceContext, locate, readSmall } from "./contents.js";
import { openNoteLog } from "./note-log.js";
import { type Proof, proofEntries } from "./proofs.js";
import { hasTargets, publicNotices, type UploadTargets } from "./targets.js";

export type CaptureRow = {
  /** Null for a sealed file that is no download. */
  url: string | null;
  /** Relative to the folder, as is `warc`. Null if the download failed. */
  file: string | null;
  sha256: string | null;
  bytes: number | null;
  fetched_utc: string | null;
  /** `uploaded` is to the item, and `archived` at rmorie. */
  status: "captured" | "uploaded" | "archived" | `failed: ${string}`;
  /** The file in the item. */
  mirror: string | null;
  warc: string | null;
  /** The capture at rmorie, and its page there. */
  capture_id: string | null;
  archive: string | null;
  /** The memento that Save Page Now gave. */
  wayback: string | null;
  /** With `render` only: the files that show the page as it was drawn, and what they lack or why there are none. */
  rendered?: string | null;
  screenshot?: string | null;
  error?: string | null;
};

export const FILE_COLUMNS: Column[] = [
  ...["url", "file", "sha256"].map((name) => ({ name })),
  { name: "bytes", type: "integer" },
  ...["fetched_utc", "status", "mirror", "warc", "capture_id", "archive", "wayback"].map((name) => ({ name })),
];

/** What uploads add to a file's row. */
type UploadReceipt = Partial<Record<"mirror" | "capture_id" | "archive" | "wayback", string>>;

export interface UploadResult extends UploadReceipt {
  errors?: string[];
}

export function fileRow(entry: Partial<ManifestEntry>, uploaded: UploadResult = {}): CaptureRow {
  const { url = null, file = null, sha256 = null, bytes = null, fetched_utc = null, warc = null } = entry;
  const { mirror = null, capture_id = null, archive = null, wayback = null, errors } = uploaded;
  const done = mirror ? "uploaded" : capture_id ? "archived" : "captured";
  const status: CaptureRow["status"] = errors ? `failed: ${errors.join(" ")}` : done;
  return { url, file, sha256, bytes, fetched_utc, status, mirror, warc, capture_id, archive, wayback };
}

interface UploadSummary {
  byFile: Map<string, UploadResult>;
  /** Whether something failed that another try may mend. */
  incomplete: boolean;
}

/** The files for one service, and how to send one. `name` identifies the service in the log of what was sent. */
interface ServiceUpload<File extends ManifestEntry> {
  name: string;
  files: File[];
  send(entry: File): Promise<UploadReceipt>;
}

/** The log of what was sent lies in the folder, or in the cache if the folder is read-only. */
async function sentLogPath(folder: string, { signal, onNotice }: EvidenceContext): Promise<string> {
  if (!isWritable(folder)) {
    return join(cacheFolder(), "sent", `${hash("sha256", realpathSync(folder))}.jsonl`);
  }
  await adoptState(folder, signal).catch((error) => Promise.reject(storageError(folder, error)));
  const [own, foreign] = [sentLog(folder), foreignSentLog(folder)];
  if (existsSync(foreign) && !existsSync(own)) {
    onNotice?.(`Everything is sent, since the notes of earlier uploads (${foreign}) may have been made elsewhere.`);
  }
  return own;
}

/** Whoever has a cookie file is logged in as its owner, and `seal` takes all that lies in a folder. */
function holdsCookies(folder: string, { url, file, bytes }: ManifestEntry): boolean {
  if (url || bytes > MAX_COOKIE_FILE_BYTES || !/cookie|\.(txt|json|jar)$|(^|\/)\.?[^./]+$/i.test(file)) return false;
  return isCookieFile(readSmall(folder, file, MAX_COOKIE_FILE_BYTES));
}

/**
 * Sends the sealed files to the item, and `downloads` to the other services, but nothing that an earlier run sent.
 * Each failure is reported.
 */
export async function upload(
  folder: string,
  proof: Proof,
  downloads: DownloadEntry[],
  targets: UploadTargets,
  context: EvidenceContext,
): Promise<UploadSummary> {
  const { item, rmorie, wayback } = targets;
  const summary: UploadSummary = { byFile: new Map(), incomplete: false };
  if (!hasTargets(targets)) return summary;
  const log = openNoteLog<{ key: string; receipt: UploadReceipt }>(await sentLogPath(folder, context));
  const sent = new Map(log.earlier.map(({ key, receipt }) => [key, receipt]));
  const { files } = proof.manifest;
  // The manifest goes last, so that the one that it replaces is in the item's proofs/ by then.
  const chosen = files.filter(({ incidental }) => !incidental);
  const secret = new Set(item ? chosen.filter((entry) => holdsCookies(folder, entry)) : []);
  for (const { file } of secret) targets.onPublic?.(`${file} is a cookie file, which is never sent.`);
  const mirrored = [...chosen.filter((entry) => !secret.has(entry)), ...proofEntries(proof)];
  const incidentalCount = files.filter(({ incidental }) => incidental).length;
  for (const notice of publicNotices(targets, mirrored, downloads)) targets.onPublic?.(notice);
  if (item && incidentalCount > 0) {
    context.onNotice?.(
      `Files that merely lay in ${folder} (${incidentalCount}) stay here. To send them too, run publish with --all.`,
    );
  }

  /** Checks the file's digest once more, just before it is sent. */
  async function checked({ file, sha256 }: ManifestEntry): Promise<{ path: string; md5: string }> {
    const md5 = createHash("md5");
    const found = await digestOf(folder, file, { signal: context.signal }, md5);
    if (found.sha256 !== sha256) throw new BacktrawlError(`${file} has changed since it was sealed. Restore it.`);
    return { path: locate(folder, file).path, md5: md5.digest("hex") };
  }

  async function sendAll<File extends ManifestEntry>(
    { name, files, send }: ServiceUpload<File>,
    atOnce: boolean,
  ): Promise<void> {
    // After this error the service is sent nothing more.
    let fatal: BacktrawlError | undefined;
    async function sendOne(entry: File): Promise<void> {
      const key = JSON.stringify([name, entry.file, entry.sha256]);
      const uploaded = summary.byFile.get(entry.file) ?? {};
      summary.byFile.set(entry.file, uploaded);
      try {
        if (!sent.has(key) && fatal) throw fatal;
        const receipt = sent.get(key) ?? (await send(entry));
        if (!sent.has(key)) log.add({ key, receipt });
        Object.assign(uploaded, receipt);
      } catch (error) {
        if (!costsOneInput(error)) throw error;
        uploaded.errors = [...(uploaded.errors ?? []), error.message];
        summary.incomplete ||= !(error instanceof CrawlerRefusedError || error instanceof RefusedError);
        const input = entry.url ?? join(folder, entry.file);
        if (entry.url || error !== fatal) context.report.fail({ input, error }, Boolean(entry.url));
        if (error instanceof TurnedAwayError || error instanceof ArchiveDownError) fatal = error;
      }
    }
    if (atOnce) await Promise.all(files.map(sendOne));
    else for (const entry of files) await sendOne(entry);
  }

  if (item) {
    const itemBytes = bytesIn(mirrored);
    const send = async (entry: ManifestEntry): Promise<UploadReceipt> => {
      await item.put({ name: entry.file, bytes: entry.bytes, ...(await checked(entry)) }, itemBytes);
      return { mirror: item.mirror(entry.file) };
    };
    await sendAll({ name: `${item.endpoint}/${item.id}`, files: mirrored, send }, false);
  }
  if (rmorie) {
    const send = async (entry: DownloadEntry): Promise<UploadReceipt> =>
      rmorie.deposit({ ...entry, ...(await checked(entry)) });
    await sendAll({ name: `${rmorie.endpoint} ${rmorie.visibility}`, files: downloads, send }, false);
  }
  if (wayback) {
    const send = async ({ url }: DownloadEntry): Promise<UploadReceipt> => ({
      wayback: (await wayback.save(url)).memento,
    });
    await sendAll({ name: wayback.address, files: downloads, send }, true);
  }
  return summary;
}
