import { createHash } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isEarlierManifest, isOwnProof, MANIFEST, MAX_MANIFEST_BYTES } from "../../formats/manifest.js";
import { checkStamp, hashOfStamp, MAX_STAMP_BYTES } from "../../formats/rfc3161/stamp.js";
import { UsageError } from "../../model/errors.js";
import { counted } from "../../model/figures.js";
import type { JobOptions } from "../../run/options.js";
import { openReport } from "../../run/progress.js";
import { bytesIn, digestOf, readSmall, requireFolder } from "../evidence/contents.js";
import { filesText, safeText, stampLine } from "../evidence/messages.js";
import { audit, namedRoots, type Proof, type Stamp, type TrustOptions } from "../evidence/proofs.js";
import { judgeUnlisted } from "./unlisted.js";

export interface VerifyOptions extends Pick<JobOptions, "signal" | "onProgress">, TrustOptions {
  /** Asks for no trusted stamp, as suits a folder that was captured with `tsa: "none"`. */
  digestsOnly?: boolean;
  /** The RFC 3161 stamp of a lone file, which is then checked in place of a folder. */
  stamp?: string;
}

export interface Verification {
  /** Every digest holds, no file is unlisted, and a trusted authority stamped the newest manifest. */
  ok: boolean;
  /** Whether the folder has a manifest or a stamp at all. Another tool's manifest.json is neither. */
  sealed: boolean;
  /** How many files the manifest lists, and their size. */
  files: number;
  bytes: number;
  /** A sentence for each thing that doesn't hold. */
  problems: string[];
  /** What the proof doesn't cover, though nothing is wrong. */
  notes: string[];
  /** The stamps that fit their manifests, the newest manifest's first. A broken one is among the problems. */
  stamps: Stamp[];
}

/** Given a folder under `proofs/`, only that earlier manifest is checked. Its paths start at the sealed folder. */
function manifestToCheck(given: string): { folder: string; only?: string } {
  const path = resolve(given);
  const only = `${basename(dirname(path))}/${basename(path)}/${MANIFEST}`;
  const folder = dirname(dirname(path));
  return isEarlierManifest(only) && existsSync(join(folder, MANIFEST)) ? { folder, only } : { folder: given };
}

const unknownRoot = (file: string): string =>
  `No trusted authority gave a timestamp for ${file}: the root is unknown. If you trust the authority, name its root certificate with --ca.`;

function trustProblem(proof: Proof, stamps: Stamp[]): string | undefined {
  const own = stamps.filter(({ manifest }) => manifest === proof.file);
  if (proof.stamps.length === 0) {
    return `${proof.file} has no timestamp. Get one with backtrawl seal, or check the files alone with --digests-only.`;
  }
  if (own.length === 0 || own.some(({ trusted }) => trusted)) return undefined;
  return unknownRoot(proof.file);
}

/** For a folder whose manifest is missing or can't be read: whether it was ever sealed. */
function hasBrokenSeal(folder: string, contents: string[]): boolean {
  const proofs = contents.filter((file) => isOwnProof(file) || isEarlierManifest(file));
  if (proofs.some((file) => file !== MANIFEST)) return true;
  try {
    return proofs.length > 0 && readSmall(folder, MANIFEST, MAX_MANIFEST_BYTES).includes('"format_version"');
  } catch {
    return true;
  }
}

/** The file's folder and name, with links followed. */
function loneFile(path: string, remedy: string): [folder: string, name: string] {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new UsageError(`${path} is not a file. ${remedy}`);
  const real = realpathSync.native(path);
  return [dirname(real), basename(real)];
}

async function verifyFile(file: string, stamp: string, options: VerifyOptions): Promise<Verification> {
  if (options.digestsOnly) throw new UsageError("--digests-only is for a folder. A lone file has only its timestamp.");
  const place = loneFile(
    file,
    "With --stamp, name the file that the timestamp is for. A sealed folder needs no --stamp.",
  );
  const der = readSmall(...loneFile(stamp, "Name the authority's response with --stamp."), MAX_STAMP_BYTES);
  const roots = namedRoots(options);
  const report = openReport(options);
  report.expect({ totalBytes: statSync(file).size });
  const hash = createHash(hashOfStamp(der));
  const { bytes } = await digestOf(...place, { report, signal: options.signal }, hash);
  report.count({ rows: 1 });
  const checked = checkStamp(der, { digest: hash.digest() }, roots);
  const found = { sealed: true, files: 1, bytes, notes: [] };
  if ("fault" in checked)
    return { ...found, ok: false, problems: [`${stamp} doesn't hold for ${file}: ${checked.fault}.`], stamps: [] };
  return {
    ...found,
    ok: checked.trusted,
    problems: checked.trusted ? [] : [unknownRoot(file)],
    stamps: [{ file: stamp, manifest: file, ...checked }],
  };
}

export async function verify(folder: string, options: VerifyOptions = {}): Promise<Verification> {
  if (options.stamp !== undefined) return verifyFile(folder, options.stamp, options);
  if (statSync(folder, { throwIfNoEntry: false })?.isFile()) {
    throw new UsageError(
      `${folder} is not a folder. Name the sealed folder, or give this file's own timestamp with --stamp.`,
    );
  }
  requireFolder(folder);
  const { folder: top, only } = manifestToCheck(folder);
  const context = { report: openReport(options), signal: options.signal, onNotice: undefined };
  const { contents, newest, stamps, problems } = await audit(top, { ...context, roots: namedRoots(options), only });
  const unlisted = newest && !only ? await judgeUnlisted(top, contents, newest.manifest) : { problems: [], notes: [] };
  const untrusted = newest && !options.digestsOnly && trustProblem(newest, stamps);
  const all = [...problems, ...unlisted.problems, ...(untrusted ? [untrusted] : [])];
  if (!newest && all.length === 0) all.push(`The folder has no ${MANIFEST}. Make one with backtrawl seal.`);
  const files = newest?.manifest.files ?? [];
  context.report.count({ rows: files.length });
  return {
    ok: all.length === 0,
    sealed: newest !== undefined || hasBrokenSeal(top, contents),
    files: files.length,
    bytes: bytesIn(files),
    problems: all,
    notes: unlisted.notes,
    stamps,
  };
}

/** What the command prints. */
export function verificationText(
  folder: string,
  found: Verification,
  { digestsOnly, stamp }: VerifyOptions = {},
): string {
  const { ok, sealed, files, bytes, problems, notes, stamps } = found;
  const holds = stamp ? "it has not changed since its timestamp" : `${filesText(files, bytes)}, each as it was sealed`;
  const verdict = !ok
    ? `${folder} does NOT verify: ${sealed ? counted(problems.length, "problem") : "it is not sealed"}.`
    : digestsOnly
      ? `${folder} matches its manifest: ${holds}. The digests alone prove no date.`
      : `${folder} verifies: ${holds}.`;
  return safeText([verdict, ...[...problems, ...stamps.map(stampLine), ...notes].map((line) => `  ${line}`)]);
}
