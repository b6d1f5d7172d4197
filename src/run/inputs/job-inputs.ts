// Opens a run's inputs as its job wants them, with the way to those that lie on servers.

import { fileURLToPath } from "node:url";
import { isLocal } from "../../archives/addresses.js";
import { isRemoteFile, unsigned } from "../../collection/files.js";
import { hasPrivateInput } from "../../collection/private-marks.js";
import type { Credentials } from "../../net/credentials.js";
import { RemoteFiles } from "../../read/remote/files.js";
import { stagedAddress } from "../../storage/stage.js";
import type { Job } from "../job.js";
import type { ReadOptions } from "../options.js";
import type { Report } from "../progress.js";
import { listOf, type Settings } from "../settings.js";
import { REPEATS } from "../unit.js";
import type { ArrangeOptions } from "./arrange.js";
import { type Inputs, type OpenInputs, openInputs } from "./inputs.js";

interface Opening extends Pick<ArrangeOptions, "signal" | "list"> {
  options: ReadOptions;
  settings: Settings;
  credentials: Credentials;
  report: Report;
  trustsCells: boolean;
}

interface JobInputs {
  inputs: OpenInputs;
  remoteFiles: RemoteFiles;
  /** Notes that the run has read something with credentials. */
  onPrivate(): void;
  /** Tells the credentials that they have heard of every input. */
  endInputs(): void;
}

export async function openJobInputs(job: Job, given: Inputs, opening: Opening): Promise<JobInputs> {
  const { options, settings, credentials, report, signal, list, trustsCells } = opening;
  const { column, carry, atColumn, onNotice, watcher } = options;
  const { want, where, isPanel, takesSites, citing, byDate, reads } = job;
  const onSkipped = (reason: string, count = 1): void => report.count({ skipped: { [reason]: count } });
  const onPrivate = (): void => void (report.isPrivate() || report.count({ isPrivate: true }));
  const onRemote = watcher?.remote;
  const remoteFiles = new RemoteFiles({ ...settings, credentials, onNotice, onPrivate, onRemote, signal });
  const remoteArchives = [...listOf(options.archive), ...listOf(options.originals)].filter(isRemoteFile);
  remoteFiles.knowArchives(remoteArchives);
  for (const address of remoteArchives) credentials.addInput(unsigned(address), true);
  let inputs = await openInputs(given, {
    settings,
    want,
    where,
    isPanel,
    takesSites,
    citing,
    onNoCitations: () => onSkipped("documents with no URL or DOI"),
    column,
    atColumn,
    trustsCells,
    carry,
    signal,
    onStray: onSkipped,
    onRepeat: () => onSkipped(REPEATS),
    onUnfinished: report.fail,
    onMemento: onNotice,
    credentials,
    watcher,
    remoteFiles: want === "urls" ? undefined : remoteFiles,
  });
  // The URLs in a document are not known before it is read.
  const endInputs = (): void => void (citing || credentials.endInputs());
  if (inputs.again) endInputs();

  const isListed = want === "listings";
  const folders = isListed
    ? settings.archives.filter(isLocal).map((archive) => fileURLToPath(stagedAddress(archive)))
    : [];
  if (hasPrivateInput([...inputs.paths, ...folders], isListed)) onPrivate();
  if (settings.render) settings.render.inputPaths = inputs.paths;

  const pageByPage = job.pageByPage || Boolean(settings.render);
  if (want === "pages" && !isPanel && (settings.sample || byDate || pageByPage)) {
    const { arranged } = await import("./arrange.js");
    inputs = arranged(inputs, {
      ...settings,
      reads,
      byDate,
      pageByPage,
      signal,
      onSkipped,
      onFailure: report.fail,
      list,
      originals: () => remoteFiles.pathsOf(settings.originals),
    });
  }
  return { inputs, remoteFiles, onPrivate, endInputs };
}
