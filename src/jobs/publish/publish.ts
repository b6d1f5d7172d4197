import { isDownload, isEarlierProof, MANIFEST } from "../../formats/manifest.js";
import { BacktrawlError, UsageError } from "../../model/errors.js";
import type { Report } from "../../run/report.js";
import { type Rows, summaryRows } from "../../run/rows.js";
import { isWritable } from "../../storage/errors.js";
import { placeIn, requireFolder } from "../evidence/contents.js";
import { type CaptureRow, COLUMNS, fileRow } from "../evidence/file-rows.js";
import type { UploadOptions } from "../evidence/targets.js";

export interface PublishOptions extends UploadOptions {
  /** Also gives the item the files that merely lay in the folder when `capture` sealed it. */
  all?: boolean;
}

async function published(folder: string, options: PublishOptions, report: Report): Promise<CaptureRow[]> {
  const { audit, someOf } = await import("../evidence/audit.js");
  const { refusePrivateFiles, refusePrivateUrls, urlsNamedIn } = await import("../evidence/disclosure.js");
  const { publishCommand, reportUnfinished } = await import("../evidence/finish-command.js");
  const { takeFolder, unfinishedIn } = await import("../evidence/sealable.js");
  const { targetsOf } = await import("../evidence/targets.js");
  const { upload } = await import("../evidence/uploading.js");
  const targets = await targetsOf(options);
  if (!targets.item && !targets.rmorie && !targets.wayback) {
    throw new UsageError("Say where to send the folder, with --item or --upload.");
  }
  requireFolder(folder);
  const watch = { report, signal: options.signal, onNotice: options.onNotice };
  const release = isWritable(folder) ? await takeFolder(folder, watch) : undefined;
  try {
    const { newest: proof, problems, contents } = await audit(folder, { ...watch, roots: [] });
    if (problems.length > 0) {
      throw new BacktrawlError(`Nothing was sent, since ${folder} doesn't match its proof:${someOf(problems)}`);
    }
    if (!proof) throw new UsageError(`${folder} has no ${MANIFEST}. Make one with backtrawl seal.`);
    const { files } = proof.manifest;
    if (options.all) for (const entry of files) entry.incidental = undefined;
    const downloads = files.filter(isDownload);
    if (downloads.length === 0 && (targets.rmorie || targets.wayback)) {
      throw new UsageError(`--upload sends what capture fetched, and ${folder} holds none. Publish it with --item.`);
    }
    refusePrivateFiles(targets, files, downloads);
    await refusePrivateUrls(targets, urlsNamedIn(folder, files));
    const unlisted = contents.length - files.length - proof.stamps.length - 1;
    if (unlisted > 0) watch.onNotice?.(`Files that the manifest doesn't list (${unlisted}) stay here.`);
    if (proof.stamps.length === 0) watch.onNotice?.("The manifest has no timestamp, so the copy will prove no date.");

    const { outcomes, incomplete } = await upload(folder, proof, downloads, targets, watch);
    const again = publishCommand(folder, options) + (options.all ? " --all" : "");
    if (incomplete) reportUnfinished(report, folder, [again]);
    // A capture that was interrupted while it uploaded has come to its end now, so the next one fetches afresh.
    if (release && unlisted === 0) unfinishedIn(folder).clear();
    const warcs = new Set(files.map(({ warc }) => warc));
    return files
      .filter(({ file }) => outcomes.has(file) && !warcs.has(file) && !isEarlierProof(file))
      .map((entry) => fileRow(entry, outcomes.get(entry.file)));
  } finally {
    release?.();
  }
}

export function publish(folder: string, options: PublishOptions = {}): Rows<CaptureRow> {
  const rows = summaryRows(COLUMNS, options, async function* (report) {
    yield* await published(folder, options, report);
  });
  const { writeTo } = rows;
  rows.writeTo = async (output, how) => {
    if (typeof output === "string" && placeIn(folder, output) !== undefined) {
      throw new UsageError(`${output} lies in the sealed folder, which would no longer verify. Choose another output.`);
    }
    await writeTo(output, how);
  };
  return rows;
}
