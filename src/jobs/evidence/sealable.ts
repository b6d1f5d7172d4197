import type { X509Certificate } from "node:crypto";
import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isCollection, stateFolder } from "../../collection/layout.js";
import { repairCollection } from "../../collection/store.js";
import { unfinishedWarcs } from "../../collection/unfinished.js";
import { type DownloadEntry, MANIFEST, type ManifestEntry } from "../../formats/manifest.js";
import { BacktrawlError, messageOf } from "../../model/errors.js";
import { storing } from "../../storage/errors.js";
import { lock, tryLock } from "../../storage/lock.js";
import { audit, someOf } from "./audit.js";
import { contentsOf, digestOf, locate, type Watch } from "./contents.js";
import { type Notes, openNotes } from "./notes.js";
import type { Proof } from "./proofs.js";

/** A folder whose earlier proofs hold, and to which this process alone may add one. */
export interface Sealable {
  folder: string;
  /** The newest manifest so far. */
  proof: Proof | undefined;
  /** The files whose digests are known, by path. */
  known: Map<string, ManifestEntry>;
  /** The downloads of a capture that has not come to its end. */
  unfinished: Notes<DownloadEntry>;
}

/** Waits until no other process seals the folder, and returns what lets the next one in. */
export async function takeFolder(folder: string, { signal, onNotice }: Watch): Promise<() => void> {
  const state = stateFolder(folder);
  storing(folder, () => {
    mkdirSync(state, { recursive: true });
    for (const path of [folder, state]) accessSync(path, constants.W_OK);
  });
  const path = join(state, "proofs.lock");
  const release = await tryLock(path);
  if (!release) onNotice?.(`Waiting for another backtrawl that captures, seals or publishes ${folder}.`);
  return release ?? lock(path, signal);
}

export const unfinishedIn = (folder: string): Notes<DownloadEntry> =>
  openNotes(join(stateFolder(folder), "captured.jsonl"));

/** A WARC that a killed writer left would be cut later, and one that is open would grow. */
export async function finishWarcs(folder: string): Promise<void> {
  const collections = new Set(contentsOf(folder).flatMap((file) => /^(.*\/|)archive\/[^/]+$/.exec(file)?.[1] ?? []));
  for (const collection of collections) {
    const path = join(folder, collection);
    await repairCollection(path);
    if (unfinishedWarcs(path).length > 0) {
      throw new BacktrawlError(`Another process is writing to ${path}. Wait for it to end, and run again.`);
    }
  }
}

function refuseOddFiles(folder: string, contents: string[]): void {
  for (const file of contents) {
    try {
      locate(folder, file);
    } catch (error) {
      throw new BacktrawlError(
        `${folder} can't be sealed: ${messageOf(error)} Take it out, or make it a plain file with a UTF-8 name that Windows takes too.`,
      );
    }
  }
}

/** Call with the folder taken. `quick` takes the earlier manifest's word for the digests of files of the right size. */
export async function openSealable(
  folder: string,
  options: Watch & { roots: X509Certificate[]; quick?: boolean },
): Promise<Sealable> {
  // Refuses a newer format before anything is changed.
  isCollection(folder);
  await finishWarcs(folder);
  const { contents, newest, problems } = await audit(folder, options);
  if (!newest && problems.length > 0 && contents.includes(MANIFEST)) {
    throw new BacktrawlError(
      `${folder} can't be sealed:${someOf(problems)}\nIf ${MANIFEST} is another program's file, rename it.`,
    );
  }
  if (problems.length > 0) {
    throw new BacktrawlError(
      `${folder} no longer matches its earlier proof, and a new one would hide that:${someOf(problems)}\n` +
        "Restore the sealed files and give new versions new names, or use another folder.",
    );
  }
  refuseOddFiles(folder, contents);
  const known = new Map(newest?.manifest.files.map((entry) => [entry.file, entry]));
  const unfinished = unfinishedIn(folder);
  const present = new Set(contents);
  // A name is noted before the file gets it, so after a kill in between the last note is the true one.
  for (const download of new Map(unfinished.earlier.map((note) => [note.file, note])).values()) {
    const { file, url, sha256 } = download;
    if (known.has(file) || !present.has(file)) continue;
    if ((await digestOf(folder, file, options)).sha256 === sha256) known.set(file, download);
    else options.onNotice?.(`${file} has changed since it was fetched, so it no longer counts as ${url}.`);
  }
  return { folder, proof: newest, known, unfinished };
}
