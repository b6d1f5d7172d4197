// Adds a proof to a folder: lock it, check its earlier proofs, list its files in a manifest, and have that stamped.

import type { X509Certificate } from "node:crypto";
import { accessSync, constants, mkdirSync } from "node:fs";
import { join } from "node:path";
import { isCollection, stateFolder, unfinishedWarcs } from "../../collection/layout.js";
import { copyCatalogToCache, repairCollection } from "../../collection/open-catalog.js";
import { markTest } from "../../collection/private-marks.js";
import {
  isEarlierProof,
  isOwnProof,
  MANIFEST,
  MAX_MANIFEST_BYTES,
  type ManifestEntry,
  manifestBytes,
  stampName,
} from "../../formats/manifest.js";
import type { CaptureHead } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError, LimitError, messageOf, UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { VERSION } from "../../model/settings.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import { listOf, positive } from "../../run/settings.js";
import { FREETSA, requestStamp } from "../../services/tsa.js";
import { storing } from "../../storage/errors.js";
import { lock, tryLock } from "../../storage/lock.js";
import { contentsOf, digestOf, type EvidenceContext, locate } from "./contents.js";
import { commandLine, problemList } from "./messages.js";
import { type NoteLog, openNoteLog } from "./note-log.js";
import { audit, namedRoots, type Proof, plainEntry, proofEntries, type Stamp, type TrustOptions } from "./proofs.js";
import { keepingFolderOf, replaceProof } from "./replace-proof.js";

/** A file in the log. Until a download is in a WARC, the note has what its record needs beside the file. */
export type CaptureNote = ManifestEntry & { response?: Pick<CaptureHead, "status" | "headers" | "isPrivate"> };

/** A folder whose earlier proofs hold, and to which this process alone may add one. */
export interface Sealable {
  folder: string;
  /** The newest manifest so far. */
  proof: Proof | undefined;
  /** The files whose digests are known, by path. */
  known: Map<string, ManifestEntry>;
  /** The downloads of a capture that was interrupted, or is under way. */
  unfinished: NoteLog<CaptureNote>;
}

/** Waits until no other process seals the folder, and returns the function that unlocks it. */
export async function lockFolder(folder: string, { signal, onNotice }: EvidenceContext): Promise<() => void> {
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

export const unfinishedDownloads = (folder: string): NoteLog<CaptureNote> =>
  openNoteLog(join(stateFolder(folder), "captured.jsonl"));

function collectionsIn(folder: string): string[] {
  const prefixes = new Set(contentsOf(folder).flatMap((file) => /^(.*\/|)archive\/[^/]+$/.exec(file)?.[1] ?? []));
  return [...prefixes].map((prefix) => join(folder, prefix));
}

/** Repairs the WARCs that a killed writer left, and refuses open ones. Either would change after it was sealed. */
async function finishWarcs(folder: string): Promise<void> {
  for (const path of collectionsIn(folder)) {
    await repairCollection(path);
    if (unfinishedWarcs(path).length > 0) {
      throw new BacktrawlError(`Another process is writing to ${path}. Wait for it to end, and run again.`);
    }
  }
}

function refuseUnsealableFiles(folder: string, contents: string[]): void {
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

/** The folder must be locked. With `quick`, a file of the right size is assumed to have the digest that is listed. */
export async function openSealable(
  folder: string,
  options: EvidenceContext & { roots: X509Certificate[]; quick?: boolean },
): Promise<Sealable> {
  // Refuses a newer format before anything is changed.
  isCollection(folder);
  await finishWarcs(folder);
  const { contents, newest, problems } = await audit(folder, options);
  if (!newest && problems.length > 0 && contents.includes(MANIFEST)) {
    throw new BacktrawlError(
      `${folder} can't be sealed:${problemList(problems)}\nIf ${MANIFEST} is another program's file, rename it.`,
    );
  }
  if (problems.length > 0) {
    throw new BacktrawlError(
      `${folder} no longer matches its earlier proof, and a new one would hide that:${problemList(problems)}\n` +
        "Restore the sealed files and give new versions new names, or use another folder.",
    );
  }
  refuseUnsealableFiles(folder, contents);
  const known = new Map(newest?.manifest.files.map((entry) => [entry.file, entry]));
  const unfinished = unfinishedDownloads(folder);
  const present = new Set(contents);
  // A name is logged before the file gets it. After a kill in between it is used again, so its last entry counts.
  for (const { response: _, ...download } of new Map(unfinished.earlier.map((note) => [note.file, note])).values()) {
    const { file, url, sha256 } = download;
    if (known.has(file) || !present.has(file)) continue;
    if ((await digestOf(folder, file, options)).sha256 === sha256) known.set(file, download);
    else
      options.onNotice?.(
        `${file} has changed since it was fetched, so it no longer counts as ${url ?? "a drawn page"}.`,
      );
  }
  return { folder, proof: newest, known, unfinished };
}

const STAMP_SECONDS = 60;

export interface StampOptions extends TrustOptions {
  /** RFC 3161 authorities, each of which stamps the manifest, or `none`. Default: `https://freetsa.org/tsr`. */
  tsa?: string | readonly string[];
  /** Seconds that a request may take. An authority gets 60 at most. */
  timeout?: number;
}

export interface StampSettings {
  authorities: string[];
  roots: X509Certificate[];
  timeout: number;
}

export function stampSettingsOf(options: StampOptions): StampSettings {
  const given = [...new Set(listOf(options.tsa))];
  const roots = namedRoots(options);
  const timeout = Math.min(positive("--timeout", options.timeout) ?? Infinity, STAMP_SECONDS);
  if (given.some((tsa) => tsa.toLowerCase() === "none")) {
    if (given.length > 1)
      throw new UsageError(
        "--tsa none means that no timestamp is requested, so it can't go with an authority. Leave one of them out.",
      );
    return { authorities: [], roots, timeout };
  }
  const wrong = given.find((tsa) => !webUrl(tsa));
  if (wrong !== undefined)
    throw new UsageError(
      `--tsa "${withoutCredentials(wrong)}" is not an http(s) address. Give an authority's address, or none.`,
    );
  return { authorities: given.length > 0 ? given : [FREETSA], roots, timeout };
}

/** The `seal` command with these options. */
export const sealCommand = (folder: string, { tsa, ca }: StampOptions): string =>
  commandLine("seal", folder, { tsa, ca });

export interface SealResult {
  proof: Proof;
  stamps: Stamp[];
  /** Whether every authority gave a trusted stamp. The others were reported as failures. */
  complete: boolean;
}

type GrantedStamp = Awaited<ReturnType<typeof requestStamp>>;

async function stampsFor(
  manifest: Buffer,
  { authorities, roots, timeout }: StampSettings,
  context: EvidenceContext,
): Promise<GrantedStamp[]> {
  const { signal, onNotice, report } = context;
  const stamps: GrantedStamp[] = [];
  for (const url of authorities) {
    const fail = (error: BacktrawlError): void => report.fail({ input: withoutCredentials(url), error });
    try {
      const stamp = await requestStamp(url, manifest, roots, { signal, onNotice, timeout });
      stamps.push(stamp);
      const remedy =
        "It is kept. If you trust the authority, name that certificate with --ca, here and when you verify.";
      if (!stamp.trusted)
        fail(new BacktrawlError(`The timestamp from ${stamp.authority} has an unknown root certificate. ${remedy}`));
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      fail(new BacktrawlError(`No timestamp. ${error.message}`, { cause: error }));
    }
  }
  return stamps.sort((a, b) => Number(b.trusted) - Number(a.trusted));
}

/** Lists all files in a new manifest, and has that stamped. New files not `chosen` are marked incidental. */
export async function sealFolder(
  sealable: Sealable,
  options: EvidenceContext & StampSettings & { item?: string; chosen(file: string): boolean },
): Promise<SealResult> {
  const { folder, known } = sealable;
  await finishWarcs(folder);
  const earlier = sealable.proof && { proof: sealable.proof, keptIn: keepingFolderOf(folder, sealable.proof) };
  for (const entry of earlier ? proofEntries(earlier.proof, `${earlier.keptIn}/`) : []) known.set(entry.file, entry);
  const found: string[] = [];
  const isMarked = markTest();
  for (const file of contentsOf(folder).filter((file) => !isOwnProof(file) && !known.has(file))) {
    const incidental = !isEarlierProof(file) && !options.chosen(file);
    const entry = plainEntry(file, await digestOf(folder, file, options));
    // The manifest outlasts the marks in the working state.
    if (isMarked(join(folder, file))) entry.visibility = "private";
    known.set(file, { ...entry, ...(incidental && { incidental }) });
    if (incidental) found.push(file);
  }
  if (found[0]) {
    options.onNotice?.(
      `Other files in ${folder} (${found.length}), such as ${found[0]}, are sealed too. Leave them unchanged.`,
    );
  }
  const item = options.item ?? sealable.proof?.manifest.item ?? null;
  const manifest = {
    software: `backtrawl/${VERSION}`,
    created_utc: isoDate(Date.now()),
    item,
    files: [...known.values()],
  };
  const bytes = manifestBytes(manifest);
  if (bytes.length > MAX_MANIFEST_BYTES) {
    throw new LimitError(`${folder} holds too many files for one manifest. Seal the folders inside it one by one.`);
  }
  const granted = (await stampsFor(bytes, options, options)).map((stamp, index) => ({
    file: stampName(index),
    ...stamp,
  }));
  const proof = { file: MANIFEST, bytes, manifest, stamps: granted };
  for (const path of earlier ? [] : collectionsIn(folder)) await copyCatalogToCache(path);
  replaceProof(folder, proof, earlier);
  sealable.proof = proof;
  return {
    proof,
    stamps: granted.map(({ der: _, ...stamp }) => ({ ...stamp, manifest: MANIFEST })),
    complete: granted.filter(({ trusted }) => trusted).length === options.authorities.length,
  };
}
