// A proof is a manifest with its timestamps. This reads the proofs of a folder, and checks the folder against them.

import { hash, type X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import {
  isEarlierManifest,
  isStampName,
  MANIFEST,
  MAX_MANIFEST_BYTES,
  type Manifest,
  type ManifestEntry,
  parseManifest,
} from "../../formats/manifest.js";
import { checkStamp, MAX_STAMP_BYTES, type SoundStamp } from "../../formats/rfc3161/stamp.js";
import { certificatesIn } from "../../formats/rfc3161/trust.js";
import { BacktrawlError, codeOf, UsageError } from "../../model/errors.js";
import { listOf } from "../../run/settings.js";
import type { FileDigest } from "../../storage/digest.js";
import { bytesIn, contentsOf, digestOf, type EvidenceContext, locate, readSmall } from "./contents.js";

export interface TrustOptions {
  /** PEM or DER files of certificates to trust, beside FreeTSA's root and Node's roots. */
  ca?: string | readonly string[];
}

export function namedRoots({ ca }: TrustOptions): X509Certificate[] {
  return listOf(ca).flatMap((path) => {
    try {
      return certificatesIn(readFileSync(path));
    } catch (error) {
      const problem =
        error instanceof Error && "syscall" in error ? `can't be read (${codeOf(error)})` : "is not a certificate";
      throw new UsageError(
        `--ca ${path} ${problem}. Name a file with the authority's root certificate, in PEM or DER format.`,
      );
    }
  });
}

/** A manifest with the stamps that lie beside it. */
export interface Proof {
  /** The manifest's path in the folder. */
  file: string;
  bytes: Buffer;
  manifest: Manifest;
  stamps: { file: string; der: Buffer }[];
}

/** `contents` lists the folder's files, among which the stamps are looked for. */
function readProof(folder: string, file: string, contents: string[]): Proof {
  const bytes = readSmall(folder, file, MAX_MANIFEST_BYTES);
  const prefix = file.slice(0, -MANIFEST.length);
  const stamps = contents
    .filter((name) => name.startsWith(prefix) && isStampName(name.slice(prefix.length)))
    .sort((a, b) => a.length - b.length)
    .map((name) => ({ file: name, der: readSmall(folder, name, MAX_STAMP_BYTES) }));
  return { file, bytes, manifest: parseManifest(bytes, file), stamps };
}

export const plainEntry = (file: string, digest: FileDigest): ManifestEntry => ({
  url: null,
  file,
  ...digest,
  fetched_utc: null,
});

/** The proof's own files, the manifest first. */
export const proofFiles = ({ file, bytes, stamps }: Proof): [name: string, bytes: Buffer][] => [
  [file, bytes],
  ...stamps.map(({ file, der }): [string, Buffer] => [file, der]),
];

/** The entries that a manifest would have for the proof's files, if they lay under `prefix`. */
export const proofEntries = (proof: Proof, prefix = ""): ManifestEntry[] =>
  proofFiles(proof).map(([name, bytes]) =>
    plainEntry(prefix + name, { sha256: hash("sha256", bytes), bytes: bytes.length }),
  );

export interface Stamp extends SoundStamp {
  /** The stamp's own path in the folder, and that of the manifest that it is for. */
  file: string;
  manifest: string;
}

/** A folder checked against its manifests. Untrusted stamps and unlisted files are left for the caller to judge. */
interface Audit {
  contents: string[];
  newest: Proof | undefined;
  /** The stamps of all manifests, the newest manifest's first. */
  stamps: Stamp[];
  problems: string[];
}

interface AuditOptions extends EvidenceContext {
  roots: X509Certificate[];
  /** Compares sizes only, and reads no listed file. */
  quick?: boolean;
  /** The path of the one manifest to check. Default: all. */
  only?: string;
}

export async function audit(folder: string, options: AuditOptions): Promise<Audit> {
  const { roots, quick, only } = options;
  const contents = contentsOf(folder);
  const problems = new Set<string>();
  const stamps: Stamp[] = [];
  const digests = new Map<string, string>();
  let newest: Proof | undefined;

  async function recordProblem(check: () => Promise<void>): Promise<void> {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof BacktrawlError)) throw error;
      problems.add(error.message);
    }
  }

  async function checkEntry({ file, bytes, sha256 }: ManifestEntry): Promise<void> {
    const changed = `${file} has changed since it was sealed.`;
    if (locate(folder, file).bytes !== bytes) problems.add(changed);
    else if (!quick) {
      if (!digests.has(file)) digests.set(file, (await digestOf(folder, file, options)).sha256);
      if (digests.get(file) !== sha256) problems.add(changed);
    }
  }

  async function checkProof(file: string): Promise<void> {
    const proof = readProof(folder, file, contents);
    if (file === (only ?? MANIFEST)) {
      newest = proof;
      if (!quick) options.report.expect({ totalBytes: bytesIn(proof.manifest.files) });
    }
    for (const stamp of proof.stamps) {
      const checked = checkStamp(stamp.der, proof.bytes, roots);
      if (!("fault" in checked)) stamps.push({ file: stamp.file, manifest: file, ...checked });
      else problems.add(`${stamp.file} doesn't hold for ${file}: ${checked.fault}.`);
    }
    for (const entry of proof.manifest.files) await recordProblem(() => checkEntry(entry));
  }

  const expected = contents.some((file) => file === MANIFEST || isStampName(file));
  const all = [...(expected ? [MANIFEST] : []), ...contents.filter(isEarlierManifest).reverse()];
  for (const file of only ? [only] : all) await recordProblem(() => checkProof(file));
  return { contents, newest, stamps, problems: [...problems] };
}
