import type { X509Certificate } from "node:crypto";
import { isEarlierManifest, isStampName, MANIFEST, type ManifestEntry } from "../../formats/manifest.js";
import { checkStamp, type SoundStamp } from "../../formats/rfc3161/stamp.js";
import { BacktrawlError } from "../../model/errors.js";
import { contentsOf, digestOf, locate, type Watch } from "./contents.js";
import { type Proof, readProof } from "./proofs.js";

export interface Stamp extends SoundStamp {
  /** The stamp's own path in the folder, and that of the manifest that it is for. */
  file: string;
  manifest: string;
}

/** What a folder's manifests claim, and what of that is untrue. Trust and unlisted files are the caller's to judge. */
interface Audit {
  contents: string[];
  newest: Proof | undefined;
  /** Of all manifests, the newest first. */
  stamps: Stamp[];
  problems: string[];
}

interface AuditOptions extends Watch {
  roots: X509Certificate[];
  /** Goes by sizes, and reads no listed file. */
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

  async function noting(check: () => Promise<void>): Promise<void> {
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
      if (!quick)
        options.report.expect({ totalBytes: proof.manifest.files.reduce((sum, { bytes }) => sum + bytes, 0) });
    }
    for (const stamp of proof.stamps) {
      const checked = checkStamp(stamp.der, proof.bytes, roots);
      if (!("fault" in checked)) stamps.push({ file: stamp.file, manifest: file, ...checked });
      else problems.add(`${stamp.file} doesn't hold for ${file}: ${checked.fault}.`);
    }
    for (const entry of proof.manifest.files) await noting(() => checkEntry(entry));
  }

  const expected = contents.some((file) => file === MANIFEST || isStampName(file));
  const all = [...(expected ? [MANIFEST] : []), ...contents.filter(isEarlierManifest).reverse()];
  for (const file of only ? [only] : all) await noting(() => checkProof(file));
  return { contents, newest, stamps, problems: [...problems] };
}

/** The first few, for one message. */
export function someOf(problems: string[]): string {
  const shown = [...problems.slice(0, 10), ...(problems.length > 10 ? [`And ${problems.length - 10} more.`] : [])];
  return shown.map((problem) => `\n  ${problem}`).join("");
}
