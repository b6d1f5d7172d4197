import { statSync } from "node:fs";
import type { Writable } from "node:stream";
import { UsageError } from "../../model/errors.js";
import { Reader } from "../../read/reader.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions } from "../../run/options.js";
import type { Report } from "../../run/report.js";
import { settingsOf } from "../../run/settings.js";
import type { EvidenceContext } from "../evidence/contents.js";
import { reportUnfinished } from "../evidence/messages.js";
import {
  lockFolder,
  openSealable,
  type SealResult,
  type StampSettings,
  sealCommand,
  sealFolder,
  stampSettingsOf,
} from "../evidence/sealing.js";
import {
  openTargets,
  publishCommand,
  refusePrivateFiles,
  refusePrivateUrls,
  TRANSFER_SECONDS,
  type UploadTargets,
  urlsNamedIn,
} from "../evidence/targets.js";
import type { CaptureRow } from "../evidence/uploads.js";
import { upload } from "../evidence/uploads.js";
import type { CaptureOptions } from "./capture.js";
import { fetchAll } from "./fetch-all.js";
import { type Captured, rowsFor } from "./rows.js";
import { type Table, tableAt } from "./table.js";
import { type Order, readOrder } from "./wanted.js";

/** A capture that has passed the checks that need no folder. */
interface Plan {
  work: EvidenceContext & StampSettings;
  targets: UploadTargets;
  archives: string[];
  order: Order;
  /** The table, if it lies in the folder. */
  inner: Table | undefined;
}

/** Call with the folder taken. */
async function fetchSealUpload(
  { work, targets, archives, order, inner }: Plan,
  options: CaptureOptions,
): Promise<Captured> {
  const { dir: folder, onNotice, userAgent, item, timeout = TRANSFER_SECONDS } = options;
  const sealable = await openSealable(folder, { ...work, quick: true });
  const held = [...sealable.known.values()];
  refusePrivateFiles(targets, held, []);
  await refusePrivateUrls(targets, urlsNamedIn(folder, held));

  const results = await fetchAll(order.wanted, sealable, {
    ...work,
    folder,
    archives,
    reader: new Reader({ mode: "live-only", archives: [], userAgent, timeout, onNotice }),
    allowHtml: options.allowHtml,
    warc: options.warc ?? true,
    reason: options.reason?.trim() || undefined,
    visibility: targets.visibility === "private" ? "private" : undefined,
  });
  const downloads = [...new Set(results.values())].flatMap((result) => (result instanceof Error ? [] : result));
  const own = new Set([...[...sealable.known.values()].map(({ warc }) => warc), ...(inner?.inside ?? [])]);
  const seal = (): Promise<SealResult> => sealFolder(sealable, { ...work, item, chosen: (file) => own.has(file) });

  // A table in the folder tells of the uploads, which include the manifest, so it needs a manifest after them.
  const sends = Boolean(targets.item ?? targets.rmorie ?? targets.wayback);
  const first = downloads.length > 0 && (sends || !inner) ? await seal() : undefined;
  const uploaded = first && (await upload(folder, first.proof, downloads, targets, work));
  const captured = rowsFor(order, results, uploaded?.byFile);
  await inner?.write(captured);
  const last = inner && sealable.known.size > 0 ? await seal() : first;
  if (last) sealable.unfinished.clear();

  for (const { authority, time } of last?.stamps ?? []) onNotice?.(`${folder} was stamped at ${time} by ${authority}.`);
  const itemLacksStamp = targets.item && first?.complete === false;
  reportUnfinished(work.report, folder, [
    ...(last?.complete === false ? [sealCommand(folder, options)] : []),
    ...(uploaded?.incomplete || itemLacksStamp ? [publishCommand(folder, options)] : []),
  ]);
  return captured;
}

/** Checks all that can be checked, does the work, and writes the rows to `to`. */
export async function captureAll(
  inputs: Inputs,
  options: CaptureOptions,
  report: Report,
  to?: { output: string | Writable; how: OutputOptions },
): Promise<CaptureRow[]> {
  const { dir: folder, signal, onNotice } = options;
  if (!folder || statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new UsageError("--dir must name a folder for the files.");
  }
  const work = { report, signal, onNotice, ...stampSettingsOf(options) };
  const targets = await openTargets(options);
  const settings = settingsOf({ archive: options.archive });
  const table = to && tableAt(to.output, to.how, folder);
  const order = await readOrder(inputs, settings, options, work);
  table?.refuseInputs(order.paths);
  const urls = order.wanted.flatMap(({ url, error }) => (error ? [] : url));
  await refusePrivateUrls(targets, urls);
  for (const { url, error } of order.wanted) if (error) report.fail({ input: url, error }, true);
  if (urls.length === 0) onNotice?.("There is no URL to capture.");

  const inner = table?.inside[0] ? table : undefined;
  const plan = { work, targets, archives: settings.archives, order, inner };
  const release = (urls.length > 0 || inner) && (await lockFolder(folder, work));
  const captured = release ? await fetchSealUpload(plan, options).finally(release) : rowsFor(order, new Map());
  // Last of all, so that a closed pipe leaves nothing undone.
  if (!inner) await table?.write(captured);
  report.count({ rows: captured.rows.length });
  return captured.rows;
}
