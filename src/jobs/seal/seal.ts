import { isOwnProof } from "../../formats/manifest.js";
import { UsageError } from "../../model/errors.js";
import type { JobOptions } from "../../run/options.js";
import { openReport } from "../../run/progress.js";
import { bytesIn, contentsOf, locate, requireFolder } from "../evidence/contents.js";
import { filesText, reportUnfinished, safeText, stampLine } from "../evidence/messages.js";
import type { Stamp } from "../evidence/proofs.js";
import {
  lockFolder,
  openSealable,
  type StampOptions,
  sealCommand,
  sealFolder,
  stampSettingsOf,
} from "../evidence/sealing.js";
import { unfinishedSteps } from "../study/step-file.js";

export interface SealOptions extends JobOptions, StampOptions {}

export interface Seal {
  /** How many files the new manifest lists, and their size. */
  files: number;
  bytes: number;
  stamps: Stamp[];
}

export async function seal(folder: string, options: SealOptions = {}): Promise<Seal> {
  requireFolder(folder);
  const report = openReport(options);
  const work = { report, signal: options.signal, onNotice: options.onNotice, ...stampSettingsOf(options) };
  if (contentsOf(folder).length === 0) throw new UsageError(`${folder} holds no file to seal.`);
  const release = await lockFolder(folder, work);
  try {
    const sealable = await openSealable(folder, work);
    const sizes = contentsOf(folder).map((file) => (isOwnProof(file) ? 0 : locate(folder, file).bytes));
    report.expect({ totalBytes: sizes.reduce((sum, bytes) => sum + bytes, 0) });
    const { proof, stamps, complete } = await sealFolder(sealable, { ...work, chosen: () => true });
    const entries = proof.manifest.files;
    sealable.unfinished.clear();
    for (const file of unfinishedSteps(folder)) {
      options.onNotice?.(`${file} is sealed as an unfinished step, so rerun will call it failed.`);
    }
    report.count({ rows: entries.length });
    if (!complete) reportUnfinished(report, folder, [sealCommand(folder, options)]);
    report.finish();
    return { files: entries.length, bytes: bytesIn(entries), stamps };
  } finally {
    release();
  }
}

/** What the command prints. */
export function sealText(folder: string, { files, bytes, stamps }: Seal): string {
  const heading = `${folder} is sealed${stamps.length > 0 ? "" : ", with no timestamp"}: ${filesText(files, bytes)}.`;
  return safeText([heading, ...stamps.map((stamp) => `  ${stampLine(stamp)}`)]);
}
