import { isDownload, isEarlierProof, MANIFEST } from "../../formats/manifest.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import type { Report } from "../../run/progress.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { isWritable } from "../../storage/errors.js";
import { pathInFolder } from "../../storage/paths.js";
import { requireFolder } from "../evidence/contents.js";
import { problemList, reportUnfinished } from "../evidence/messages.js";
import { audit } from "../evidence/proofs.js";
import { lockFolder, unfinishedDownloads } from "../evidence/sealing.js";
import {
  hasTargets,
  openTargets,
  publishCommand,
  refusePrivateFiles,
  refusePrivateUrls,
  type UploadOptions,
  urlsNamedIn,
} from "../evidence/targets.js";
import { type CaptureRow, FILE_COLUMNS, fileRow, upload } from "../evidence/uploads.js";

export interface PublishOptions extends UploadOptions {
  /** Also gives the item the files that merely lay in the folder when `capture` sealed it. */
  all?: boolean;
}

async function published(folder: string, options: PublishOptions, report: Report): Promise<CaptureRow[]> {
  const targets = await openTargets(options);
  if (!hasTargets(targets)) {
    throw new UsageError("Say where to send the folder, with --item or --upload.");
  }
  requireFolder(folder);
  const context = { report, signal: options.signal, onNotice: options.onNotice };
  const release = isWritable(folder) ? await lockFolder(folder, context) : undefined;
  try {
    const { newest: proof, problems, contents } = await audit(folder, { ...context, roots: [] });
    if (problems.length > 0) {
      throw new BacktrawlError(`Nothing was sent, since ${folder} doesn't match its proof:${problemList(problems)}`);
    }
    if (!proof) throw new UsageError(`${folder} has no ${MANIFEST}. Make one with backtrawl seal.`);
    const { files } = proof.manifest;
    if (options.all) for (const entry of files) entry.incidental = undefined;
    const downloads = files.filter(isDownload);
    if (downloads.length === 0 && (targets.rmorie || targets.wayback)) {
      throw new UsageError(`--upload sends what capture fetched, and ${folder} holds none. Publish it with --item.`);
    }
    await refusePrivateFiles(targets, folder, files, downloads);
    await refusePrivateUrls(targets, urlsNamedIn(folder, files));
    const unlisted = contents.length - files.length - proof.stamps.length - 1;
    if (unlisted > 0) context.onNotice?.(`Files that the manifest doesn't list (${unlisted}) stay here.`);
    if (proof.stamps.length === 0) context.onNotice?.("The manifest has no timestamp, so the copy will prove no date.");

    const { byFile, incomplete } = await upload(folder, proof, downloads, targets, context);
    const again = publishCommand(folder, options) + (options.all ? " --all" : "");
    if (incomplete) reportUnfinished(report, folder, [again]);
    // This completes a capture that was interrupted while it uploaded, so the next capture fetches afresh.
    if (release && unlisted === 0) unfinishedDownloads(folder).clear();
    const warcs = new Set(files.map(({ warc }) => warc));
    return files
      .filter(({ file }) => byFile.has(file) && !warcs.has(file) && !isEarlierProof(file))
      .map((entry) => fileRow(entry, byFile.get(entry.file)));
  } finally {
    release?.();
  }
}

export function publish(folder: string, options: PublishOptions = {}): Rows<CaptureRow> {
  const rows = summaryRows(FILE_COLUMNS, options, async function* (report) {
    yield* await published(folder, options, report);
  });
  const { writeTo } = rows;
  rows.writeTo = async (output, how) => {
    if (typeof output === "string" && pathInFolder(folder, output) !== undefined) {
      throw new UsageError(`${output} lies in the sealed folder, which would no longer verify. Choose another output.`);
    }
    await writeTo(output, how);
  };
  return rows;
}
