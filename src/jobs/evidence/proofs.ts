import type { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import {
  isStampName,
  MANIFEST,
  MAX_MANIFEST_BYTES,
  type Manifest,
  type ManifestEntry,
  parseManifest,
} from "../../formats/manifest.js";
import { MAX_STAMP_BYTES } from "../../formats/rfc3161/stamp.js";
import { certificatesIn } from "../../formats/rfc3161/trust.js";
import { codeOf, UsageError } from "../../model/errors.js";
import { listOf } from "../../run/settings.js";
import { type Digest, readSmall, sha256Of } from "./contents.js";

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
        error instanceof Error && "syscall" in error ? `can't be read (${codeOf(error)})` : "is no certificate";
      throw new UsageError(`--ca ${path} ${problem}. Name a file with the authority's root, in PEM or DER.`);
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

/** `contents` are the folder's. */
export function readProof(folder: string, file: string, contents: string[]): Proof {
  const bytes = readSmall(folder, file, MAX_MANIFEST_BYTES);
  const prefix = file.slice(0, -MANIFEST.length);
  const stamps = contents
    .filter((name) => name.startsWith(prefix) && isStampName(name.slice(prefix.length)))
    .sort((a, b) => a.length - b.length)
    .map((name) => ({ file: name, der: readSmall(folder, name, MAX_STAMP_BYTES) }));
  return { file, bytes, manifest: parseManifest(bytes, file), stamps };
}

export const plainEntry = (file: string, digest: Digest): ManifestEntry => ({
  url: null,
  file,
  ...digest,
  fetched_utc: null,
});

/** The proof's own files, the manifest first. */
export const filesOf = ({ file, bytes, stamps }: Proof): [name: string, bytes: Buffer][] => [
  [file, bytes],
  ...stamps.map(({ file, der }): [string, Buffer] => [file, der]),
];

/** The same as a manifest would list them, if they lay under `prefix`. */
export const entriesOf = (proof: Proof, prefix = ""): ManifestEntry[] =>
  filesOf(proof).map(([name, bytes]) => plainEntry(prefix + name, { sha256: sha256Of(bytes), bytes: bytes.length }));
