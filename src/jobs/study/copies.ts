// The digests of a step's files, and the copies in `inputs/` of what it read from elsewhere.

import { hash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn, stateFolder } from "../../collection/layout.js";
import { hasPrivateInput, markPrivate } from "../../collection/private-marks.js";
import { isSealed } from "../../formats/manifest.js";
import { namedLikeSavedPage } from "../../formats/saved-files.js";
import { writeAtomically } from "../../storage/atomic.js";
import { digestOfChunks, type FileDigest } from "../../storage/digest.js";
import { pathInFolder } from "../../storage/paths.js";
import { temporaryPath } from "../../storage/temporary.js";
import { bytesOf, replacing } from "./content.js";
import { isArchiveFile, type UsedFile } from "./reading.js";
import { loginsIn, signaturesIn, withoutSignatures } from "./secrets.js";
import type { FiledStep, ReadFile } from "./step-file.js";

const COPIES = "inputs";
/** So much of one step's inputs is copied, the smallest files first. What came through a pipe lies nowhere else. */
const MAX_COPIED = 100 * 1000 ** 2;
const WORTH_REMEMBERING = 16 * 1000 ** 2;

/** Gives a file's digest, or that of its first bytes. A large one that several steps read is read only once for it. */
export function digester(study: string, signal?: AbortSignal): (path: string, bytes?: number) => Promise<FileDigest> {
  const notes = join(stateFolder(study), "digests");
  const lines = existsSync(notes) ? readFileSync(notes, "latin1").matchAll(/^(\w{64}) ([0-9a-f]{64})$/gm) : [];
  const known = new Map(Array.from(lines, ([, key, sha256]) => [key, sha256]));
  return async (path, first) => {
    const { dev, ino, size, mtimeNs, ctimeNs } = statSync(path, { bigint: true });
    const bytes = first ?? Number(size);
    const key = hash("sha256", [dev, ino, size, mtimeNs, ctimeNs, bytes].join());
    const sha256 = known.get(key);
    if (sha256) return { sha256, bytes };
    const digest = await digestOfChunks(bytesOf(path, signal, bytes));
    if (bytes >= WORTH_REMEMBERING) appendFileSync(notes, `${key} ${digest.sha256}\n`);
    return digest;
  };
}

interface KeptInputs {
  read: ReadFile[];
  /** Puts the copies into the study. Nobody may remove copies between this and the writing of the step's file. */
  copy(): Promise<void>;
  close(): void;
}

interface KeepingOptions {
  /** Whether the run met anything private, which is all that is known of what came through a pipe. */
  isPrivate: boolean;
  /** The names of the files on servers that the run has read, whose signatures no copy may hold. */
  remoteFiles: Set<string>;
  signal?: AbortSignal;
  onNotice?: (text: string) => void;
}

export async function keepInputs(
  study: string,
  files: Map<string, UsedFile>,
  { isPrivate, remoteFiles, signal, onNotice }: KeepingOptions,
): Promise<KeptInputs> {
  const digestOf = digester(study, signal);
  const copies = new Map<string, { source: string; isPrivate: boolean }>();
  const temporaries: { remove(): void }[] = [];
  const close = (): void => {
    for (const temporary of temporaries) temporary.remove();
  };
  const mayBePrivate = hasPrivateInput(Array.from(files.values(), ({ source }) => source));
  let room = MAX_COPIED;

  /** The file, or a copy without its logins and signatures. Undefined if it is packed, so that they can't be replaced. */
  async function withoutLogins(source: string): Promise<string | undefined> {
    if (namedLikeSavedPage(source)) return source;
    const [logins, signatures] = [await loginsIn(source, signal), await signaturesIn(source, remoteFiles, signal)];
    if (logins.length + signatures.size === 0) return source;
    const clean = temporaryPath();
    temporaries.push(clean);
    await writeAtomically(clean.path, replacing(withoutSignatures(bytesOf(source, signal), signatures), logins));
    const left =
      (await loginsIn(clean.path, signal)).length + (await signaturesIn(clean.path, remoteFiles, signal)).size;
    return left === 0 ? clean.path : undefined;
  }

  async function keep({ source, bytes, stamp, isInput }: UsedFile, name: string): Promise<Omit<ReadFile, "path">> {
    const inner = stamp && pathInFolder(study, source);
    if (inner && !/(^|\/)\.backtrawl\//.test(inner)) return { file: inner, ...(await digestOf(source, bytes)) };
    const { size } = statSync(source);
    const isWanted = isInput && (size <= room || !stamp) && !(await isArchiveFile(source));
    const clean = isWanted && (await withoutLogins(source));
    if (clean === undefined)
      onNotice?.(`${name} holds a password or a signature, so it is not copied into the study. Save it as CSV.`);
    if (!clean) return digestOf(source, bytes);
    room -= size;
    const digest = await digestOf(clean);
    const folder = `${COPIES}/${digest.sha256.slice(0, 12)}`;
    const safeName = name.replace(/[\\:\p{Cc}]/gu, "_");
    // A job reads one file once, however it is named, so two files must not become one.
    let file = `${folder}/${safeName}`;
    for (let count = 2; copies.has(file); count++) file = `${folder}-${count}/${safeName}`;
    copies.set(file, { source: clean, isPrivate: stamp ? mayBePrivate && hasPrivateInput([source]) : isPrivate });
    return { file, ...digest };
  }

  const kept = new Map<UsedFile, Omit<ReadFile, "path">>();
  const bySize = [...files].map(([path, file]) => ({ path, file, size: statSync(file.source).size }));
  try {
    for (const { path, file } of bySize.sort((a, b) => a.size - b.size)) {
      if (!kept.has(file)) kept.set(file, await keep(file, path === "-" ? "stdin" : basename(path)));
    }
  } catch (error) {
    close();
    throw error;
  }
  return {
    read: [...files].map(([path, file]) => ({
      path,
      ...(kept.get(file) as Omit<ReadFile, "path">),
      piped: file.isNamedPipe || undefined,
      unfinished: file.unfinished,
    })),
    async copy() {
      for (const [file, { source, isPrivate }] of copies) {
        const path = join(study, file);
        if (isPrivate) markPrivate(path);
        if (existsSync(path) && (await digestOf(path)).sha256 === (await digestOf(source)).sha256) continue;
        if (!isSealed(path)) await writeAtomically(path, bytesOf(source), { folder: stateFolder(study) });
      }
    },
    close,
  };
}

/** Removes the copies that no step names any longer, unless they are sealed. */
export function removeUnusedCopies(study: string, steps: FiledStep[]): void {
  if (steps.some(({ step }) => !step?.finished_utc)) return;
  const used = new Set(steps.flatMap(({ step }) => step?.read.map(({ file }) => file) ?? []));
  for (const folder of namesIn(join(study, COPIES)).filter((name) => /^[0-9a-f]{12}(-\d+)?$/.test(name))) {
    const files = namesIn(join(study, COPIES, folder)).map((name) => `${COPIES}/${folder}/${name}`);
    if (files.some((file) => used.has(file) || isSealed(join(study, file)))) continue;
    rmSync(join(study, COPIES, folder), { recursive: true, force: true });
  }
}
