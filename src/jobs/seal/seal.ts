import { isOwnProof } from "../../formats/manifest.js";
import { UsageError } from "../../model/errors.js";
import type { JobOptions } from "../../run/options.js";
import { openReport } from "../../run/report.js";
import type { Stamp } from "../evidence/audit.js";
import { contentsOf, locate, requireFolder } from "../evidence/contents.js";
import type { StampOptions } from "../evidence/sealing.js";

export interface SealOptions extends JobOptions, StampOptions {}

export interface Seal {
  /** How many files the new manifest lists, and their size. */
  files: number;
  bytes: number;
  stamps: Stamp[];
}

export async function seal(folder: string, options: SealOptions = {}): Promise<Seal> {
  const { reportUnfinished, sealCommand } = await import("../evidence/finish-command.js");
  const { openSealable, takeFolder } = await import("../evidence/sealable.js");
  const { sealFolder, stampingOf } = await import("../evidence/sealing.js");
  requireFolder(folder);
  const report = openReport(options);
  const work = { report, signal: options.signal, onNotice: options.onNotice, ...stampingOf(options) };
  if (contentsOf(folder).length === 0) throw new UsageError(`${folder} holds no file to seal.`);
  const release = await takeFolder(folder, work);
  try {
    const sealable = await openSealable(folder, work);
    const sizes = contentsOf(folder).map((file) => (isOwnProof(file) ? 0 : locate(folder, file).bytes));
    report.expect({ totalBytes: sizes.reduce((sum, bytes) => sum + bytes, 0) });
    const { proof, stamps, complete } = await sealFolder(sealable, { ...work, chosen: () => true });
    const entries = proof.manifest.files;
    sealable.unfinished.clear();
    report.count({ rows: entries.length });
    if (!complete) reportUnfinished(report, folder, [sealCommand(folder, options)]);
    report.finish();
    return { files: entries.length, bytes: entries.reduce((sum, { bytes }) => sum + bytes, 0), stamps };
  } finally {
    release();
  }
}
