import { statSync } from "node:fs";
import type { Writable } from "node:stream";
import type { Download } from "../../formats/manifest/manifest.js";
import { type BacktrawlError, UsageError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { liveFetcher } from "../../net/live.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { OutputOptions } from "../../run/options.js";
import type { Report } from "../../run/report.js";
import { settingsOf } from "../../run/settings.js";
import { refusePrivateFiles, refusePrivateUrls, urlsNamedIn } from "../evidence/disclosure.js";
import { type CaptureRow, COLUMNS, fileRow, type Outcome } from "../evidence/file-rows.js";
import { publishCommand, sealCommand, unfinished } from "../evidence/finish-command.js";
import { openSealable, takeFolder } from "../evidence/sealable.js";
import { sealFolder, stampingOf } from "../evidence/sealing.js";
import { TRANSFER_SECONDS, targetsOf } from "../evidence/targets.js";
import { upload } from "../evidence/uploading.js";
import type { CaptureOptions } from "./capture.js";
import { fetchAll } from "./fetch-all.js";
import { type Table, tableAt } from "./table.js";
import { type Order, readOrder } from "./wanted.js";

type Results = Map<string, Download | BacktrawlError>;

async function rowsFor(
  { wanted, carried }: Order,
  results: Results,
  outcomes: Map<string, Outcome> | undefined,
  table: Table | undefined,
): Promise<CaptureRow[]> {
  const isOwn = (name: string): boolean => COLUMNS.some((column) => column.name === name.toLowerCase());
  const extra = carried.map(({ name }) => ({ name: isOwn(name) ? `input_${name}` : name }));
  const failed: object[] = [];
  const rows = wanted.map((one) => {
    const result = one.error ?? results.get(one.url);
    if (!result) throw new TypeError("A URL was neither fetched nor failed.");
    const cells = Object.fromEntries(extra.map(({ name }, index) => [name, one.carried?.[index] ?? null]));
    if (!(result instanceof Error)) return { ...fileRow(result, outcomes?.get(result.file)), ...cells };
    const [url = "", error = "", source] = [one.url, result.message, one.linkedFrom].map(
      (text) => text && withoutCredentials(text),
    );
    failed.push({ url, source, target: source && url, error });
    return { ...fileRow({ url }, { errors: [error] }), ...cells };
  });
  await table?.write([...COLUMNS, ...extra], rows, failed);
  return rows;
}

/** Checks, fetches, seals, uploads, and writes the rows to `to`. */
export async function captureAll(
  inputs: Inputs,
  options: CaptureOptions,
  report: Report,
  to?: { output: string | Writable; how: OutputOptions },
): Promise<CaptureRow[]> {
  const { dir: folder, signal, onNotice, userAgent, timeout = TRANSFER_SECONDS } = options;
  if (!folder || statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new UsageError("--dir must name a folder for the files.");
  }
  const work = { report, signal, onNotice, ...stampingOf(options) };
  const targets = await targetsOf(options);
  const settings = settingsOf({ archive: options.archive });
  const table = to && tableAt(to.output, to.how, folder);
  const order = await readOrder(inputs, settings, options, work);
  table?.refuseInputs(order.paths);
  const urls = order.wanted.flatMap(({ url, error }) => (error ? [] : url));
  await refusePrivateUrls(targets, urls);
  for (const { url, error } of order.wanted) if (error) report.fail({ input: url, error }, true);
  if (urls.length === 0) {
    onNotice?.("There is no URL to capture.");
    return rowsFor(order, new Map(), undefined, table);
  }

  const release = await takeFolder(folder, work);
  try {
    const sealable = await openSealable(folder, { ...work, quick: true });
    const held = [...sealable.known.values()];
    refusePrivateFiles(targets, held, []);
    await refusePrivateUrls(targets, urlsNamedIn(folder, held));

    const results = await fetchAll(order.wanted, sealable, {
      ...work,
      folder,
      fetcher: liveFetcher({ userAgent, timeout, onNotice }),
      archives: settings.archives,
      allowHtml: options.allowHtml,
      warc: options.warc ?? true,
      reason: options.reason?.trim() || undefined,
      visibility: targets.visibility === "private" ? "private" : undefined,
    });
    const downloads = [...new Set(results.values())].flatMap((result) => (result instanceof Error ? [] : result));
    const own = new Set([...[...sealable.known.values()].flatMap(({ warc }) => warc ?? []), ...(table?.inside ?? [])]);
    const seal = (): ReturnType<typeof sealFolder> =>
      sealFolder(sealable, { ...work, item: options.item, chosen: (file) => own.has(file) });

    // A table in the folder tells of the uploads, which include the manifest, so it takes a manifest of its own.
    const sealsTable = Boolean(table?.inside[0]) && (downloads.length > 0 || sealable.proof !== undefined);
    const uploads = downloads.length > 0 && Boolean(targets.item ?? targets.rmorie ?? targets.wayback);
    let sealed = uploads || (downloads.length > 0 && !sealsTable) ? await seal() : undefined;
    const uploaded = sealed && (await upload(folder, sealed.proof, downloads, targets, work));
    const stale = Boolean(targets.item) && sealed?.complete === false;
    const rows = await rowsFor(order, results, uploaded?.outcomes, table);
    if (sealsTable) sealed = await seal();
    if (sealed) sealable.unfinished.clear();
    report.count({ rows: rows.length });

    for (const { authority, time } of sealed?.stamps ?? [])
      onNotice?.(`${folder} was stamped at ${time} by ${authority}.`);
    const commands = [
      ...(sealed?.complete === false ? [sealCommand(folder, options)] : []),
      ...(uploaded?.incomplete || stale ? [publishCommand(folder, options)] : []),
    ];
    if (commands.length > 0) report.fail(unfinished(folder, ...commands));
    return rows;
  } finally {
    release();
  }
}
