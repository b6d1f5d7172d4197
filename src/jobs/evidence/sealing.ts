import type { X509Certificate } from "node:crypto";
import {
  isEarlierProof,
  isOwnProof,
  MANIFEST,
  MAX_MANIFEST_BYTES,
  manifestBytes,
  stampName,
} from "../../formats/manifest.js";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError, LimitError, UsageError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { VERSION } from "../../model/settings.js";
import { webUrl, withoutCredentials } from "../../model/urls.js";
import { listOf, positive } from "../../run/settings.js";
import { FREETSA, requestStamp } from "../../services/tsa/authority.js";
import type { Stamp } from "./audit.js";
import { contentsOf, digestOf, type Watch } from "./contents.js";
import { entriesOf, namedRoots, type Proof, plainEntry, type TrustOptions } from "./proofs.js";
import { homeOf, replaceProof } from "./replace-proof.js";
import { finishWarcs, type Sealable } from "./sealable.js";

const STAMP_SECONDS = 60;

export interface StampOptions extends TrustOptions {
  /** RFC 3161 authorities, each of which stamps the manifest, or `none`. Default: `https://freetsa.org/tsr`. */
  tsa?: string | readonly string[];
  /** Seconds that a request may take. An authority gets 60 at most. */
  timeout?: number;
}

export interface Stamping {
  authorities: string[];
  roots: X509Certificate[];
  timeout: number;
}

export function stampingOf(options: StampOptions): Stamping {
  const given = [...new Set(listOf(options.tsa))];
  const roots = namedRoots(options);
  const timeout = Math.min(positive("--timeout", options.timeout) ?? Infinity, STAMP_SECONDS);
  if (given.some((tsa) => tsa.toLowerCase() === "none")) {
    if (given.length > 1) throw new UsageError("--tsa none asks for no stamp, so it can't go with an authority.");
    return { authorities: [], roots, timeout };
  }
  const wrong = given.find((tsa) => !webUrl(tsa));
  if (wrong !== undefined)
    throw new UsageError(`--tsa "${withoutCredentials(wrong)}" is no http(s) address, nor none.`);
  return { authorities: given.length > 0 ? given : [FREETSA], roots, timeout };
}

export interface Sealed {
  proof: Proof;
  stamps: Stamp[];
  /** Whether every authority gave a trusted stamp. The others were reported as failures. */
  complete: boolean;
}

type Granted = Awaited<ReturnType<typeof requestStamp>>;

async function stampsFor(
  manifest: Buffer,
  { authorities, roots, timeout }: Stamping,
  watch: Watch,
): Promise<Granted[]> {
  const { signal, onNotice, report } = watch;
  const stamps: Granted[] = [];
  for (const url of authorities) {
    const fail = (error: BacktrawlError): void => report.fail({ input: withoutCredentials(url), error });
    try {
      const stamp = await requestStamp(url, manifest, roots, { signal, onNotice, timeout });
      stamps.push(stamp);
      const remedy = "It is kept. If you trust the authority, name its root with --ca, here and when you verify.";
      if (!stamp.trusted) fail(new BacktrawlError(`The stamp of ${stamp.authority} has an unknown root. ${remedy}`));
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      fail(new BacktrawlError(`No timestamp. ${error.message}`, { cause: error }));
    }
  }
  return stamps.sort((a, b) => Number(b.trusted) - Number(a.trusted));
}

/** Lists all that the folder holds in a new manifest, and has that stamped. New files not `chosen` are incidental. */
export async function sealFolder(
  sealable: Sealable,
  options: Watch & Stamping & { item?: string; chosen(file: string): boolean },
): Promise<Sealed> {
  const { folder, known } = sealable;
  await finishWarcs(folder);
  const earlier = sealable.proof && { proof: sealable.proof, home: homeOf(folder, sealable.proof) };
  for (const entry of earlier ? entriesOf(earlier.proof, `${earlier.home}/`) : []) known.set(entry.file, entry);
  const found: string[] = [];
  for (const file of contentsOf(folder).filter((file) => !isOwnProof(file) && !known.has(file))) {
    const incidental = !isEarlierProof(file) && !options.chosen(file);
    known.set(file, { ...plainEntry(file, await digestOf(folder, file, options)), ...(incidental && { incidental }) });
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
    throw new LimitError(`${folder} holds too many files for one manifest. Seal its parts one by one.`);
  }
  const granted = (await stampsFor(bytes, options, options)).map((stamp, index) => ({
    file: stampName(index),
    ...stamp,
  }));
  const proof = { file: MANIFEST, bytes, manifest, stamps: granted };
  replaceProof(folder, proof, earlier);
  sealable.proof = proof;
  return {
    proof,
    stamps: granted.map(({ der: _, ...stamp }) => ({ ...stamp, manifest: MANIFEST })),
    complete: granted.filter(({ trusted }) => trusted).length === options.authorities.length,
  };
}
