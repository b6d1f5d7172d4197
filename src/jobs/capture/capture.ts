import { statSync } from "node:fs";
import type { Writable } from "node:stream";
import { ownWarcs } from "../../collection/layout.js";
import { UsageError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Credentials } from "../../net/credentials.js";
import { Reader } from "../../read/reader.js";
import { credentialsOf } from "../../run/credentials.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import type { CredentialOptions, OutputOptions, RenderOptions, TableOptions } from "../../run/options.js";
import { openReport, type Report } from "../../run/progress.js";
import type { Rows } from "../../run/rows.js";
import { renderOf, settingsOf } from "../../run/settings.js";
import type { EvidenceContext } from "../evidence/contents.js";
import { reportUnfinished } from "../evidence/messages.js";
import {
  lockFolder,
  openSealable,
  type SealResult,
  type StampOptions,
  type StampSettings,
  sealCommand,
  sealFolder,
  stampSettingsOf,
} from "../evidence/sealing.js";
import {
  hasTargets,
  openTargets,
  privateUploadError,
  publishCommand,
  refusePrivateFiles,
  refusePrivateUrls,
  TRANSFER_SECONDS,
  type UploadOptions,
  type UploadTargets,
  urlsNamedIn,
} from "../evidence/targets.js";
import { type CaptureRow, upload } from "../evidence/uploads.js";
import { downloadAll } from "./download-all.js";
import { type CaptureInputs, readInputs } from "./inputs.js";
import { type CaptureTable, openTableOutput, type TableOutput, tableOf } from "./table.js";

export interface CaptureOptions
  extends UploadOptions,
    Omit<StampOptions, "timeout">,
    TableOptions,
    CredentialOptions,
    Omit<RenderOptions, "assets"> {
  /** The folder for the files and their proof. Nothing that it holds is overwritten. */
  dir: string;
  /** Whether each download also goes into a WARC. Default: true. */
  warc?: boolean;
  /** Keeps a web page that comes for a URL that ends like a file, such as `.zip`. Default: it counts as an error page. */
  allowHtml?: boolean;
  /** Downloads from a site whose certificate is bad, and says so in the manifest. Stamps and uploads are always checked. */
  insecure?: boolean;
  /** Told of each memento's address, for which today's page is captured. Default: `onNotice`. */
  onMemento?: (text: string) => void;
}

/** A capture that has passed the checks that need no folder. */
interface CapturePlan {
  work: EvidenceContext & StampSettings;
  targets: UploadTargets;
  archives: string[];
  credentials: Credentials;
  /** With `--render`. It has the timeout of a page, and not that of a download. */
  drawer: Reader | undefined;
  inputs: CaptureInputs;
  /** The table's output, if it lies in the folder. */
  innerOutput: TableOutput | undefined;
  outerOutput: TableOutput | undefined;
}

/** The folder must be locked. */
async function downloadSealUpload(
  { work, targets, archives, credentials, drawer, inputs, innerOutput, outerOutput }: CapturePlan,
  options: CaptureOptions,
): Promise<CaptureTable> {
  const { dir: folder, onNotice, userAgent, item, timeout = TRANSFER_SECONDS } = options;
  const sealable = await openSealable(folder, { ...work, quick: true });
  const held = [...sealable.known.values()];
  await refusePrivateFiles(targets, folder, held, []);
  await refusePrivateUrls(targets, urlsNamedIn(folder, held));

  const earlierWarcs = new Set(ownWarcs(folder));
  const results = await downloadAll(inputs.urls, sealable, {
    ...work,
    folder,
    archives,
    reader: new Reader({
      mode: "live-only",
      archives: [],
      credentials,
      userAgent,
      timeout,
      onNotice,
      insecure: options.insecure,
    }),
    drawer,
    allowHtml: options.allowHtml,
    warc: options.warc ?? true,
    reason: options.reason?.trim() || undefined,
    visibility: targets.visibility === "private" ? "private" : undefined,
  });
  const captured = [...results.values()].flatMap((result) => (result instanceof Error ? [] : result));
  const downloads = [...new Map(captured.map(({ entry }) => [entry.file, entry])).values()];
  // A WARC may hold nothing but what a drawn page needed.
  const begun = drawer ? ownWarcs(folder).filter((name) => !earlierWarcs.has(name)) : [];
  const own = new Set([
    ...[...sealable.known.values()].map(({ warc }) => warc),
    ...begun.map((name) => `archive/${name}`),
    ...(innerOutput?.inside ?? []),
  ]);
  const seal = (): Promise<SealResult> => sealFolder(sealable, { ...work, item, chosen: (file) => own.has(file) });

  // Uploads include the manifest, and the table lists them, so a table in the folder needs a second manifest.
  const first = downloads.length > 0 && (hasTargets(targets) || !innerOutput) ? await seal() : undefined;
  // A redirect or a drawn page may have led to something that was read with credentials.
  if (first) await refusePrivateFiles(targets, folder, drawer ? first.proof.manifest.files : downloads, downloads);
  const uploaded = first && (await upload(folder, first.proof, downloads, targets, work));
  const table = tableOf(inputs, results, drawer !== undefined, uploaded?.byFile);
  await innerOutput?.write(table);
  const last = innerOutput && sealable.known.size > 0 ? await seal() : first;

  for (const { authority, time } of last?.stamps ?? []) onNotice?.(`${folder} was stamped at ${time} by ${authority}.`);
  const itemLacksStamp = targets.item && first?.complete === false;
  reportUnfinished(work.report, folder, [
    ...(last?.complete === false ? [sealCommand(folder, options)] : []),
    ...(uploaded?.incomplete || itemLacksStamp ? [publishCommand(folder, options)] : []),
  ]);
  try {
    // Last of all, so that a closed pipe leaves nothing undone.
    await outerOutput?.write(table);
  } finally {
    // Until the user has the rows, the same command goes on with these downloads.
    if (last) sealable.unfinished.clear();
  }
  return table;
}

/** Checks all that can be checked, does the work, and writes the rows to `to`. */
async function captureAll(
  given: Inputs,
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
  const render = renderOf(options);
  const settings = { ...settingsOf({ archive: options.archive }), render };
  const output = to && openTableOutput(to.output, to.how, folder);
  const credentials = credentialsOf(options, settings.archives);
  const inputs = await readInputs(given, settings, options, work, credentials);
  output?.refuseInputs(inputs.paths);
  const urls = inputs.urls.flatMap(({ url, error }) => (error ? [] : url));
  await refusePrivateUrls(targets, urls);
  const covered = urls.find((url) => credentials.covers(url));
  if (covered && hasTargets(targets) && !targets.visibility) {
    throw privateUploadError(`${withoutCredentials(covered)} is read with credentials`);
  }
  for (const { url, error } of inputs.urls) if (error) report.fail({ input: url, error }, true);
  if (urls.length === 0) onNotice?.("There is no URL to capture.");

  const { userAgent, timeout, insecure } = options;
  const drawer =
    render &&
    new Reader({ mode: "live-only", archives: [], credentials, userAgent, timeout, onNotice, insecure, render });
  await drawer?.prepareBrowser({ starts: false });
  if (drawer) (await import("../../read/render/installed.js")).findBrowser();

  const innerOutput = output?.inside[0] ? output : undefined;
  const plan = {
    work,
    targets,
    archives: settings.archives,
    credentials,
    drawer,
    inputs,
    innerOutput,
    outerOutput: innerOutput ? undefined : output,
  };
  const release = (urls.length > 0 || innerOutput) && (await lockFolder(folder, work));
  const table = release
    ? await downloadSealUpload(plan, options).finally(release)
    : tableOf(inputs, new Map(), drawer !== undefined);
  if (!release) await output?.write(table);
  report.count({ rows: table.rows.length });
  return table.rows;
}

export function capture(inputs: Inputs, options: CaptureOptions): Rows<CaptureRow> {
  const report = openReport(options);
  async function* rows(): AsyncGenerator<CaptureRow, void, undefined> {
    yield* await captureAll(inputs, options, report);
    report.finish();
  }
  return Object.assign(rows(), {
    async writeTo(output: string | Writable, how: OutputOptions = {}) {
      await captureAll(inputs, options, report, { output, how });
      report.finish();
    },
  });
}
