// A proof is copied to proofs/ before any of it is taken from the top, so a kill at any step loses nothing:
// the next sealing finds the copy, and goes on from there.

import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import { MANIFEST } from "../../formats/manifest.js";
import { isoDate } from "../../model/dates.js";
import { storing } from "../../storage/errors.js";
import { type Proof, proofFiles } from "./proofs.js";

type ProofFiles = ReturnType<typeof proofFiles>;

/** The folder under `proofs/` in which the newest proof is kept once there is a newer one. */
export function keepingFolderOf(folder: string, proof: Proof): string {
  const { created_utc } = proof.manifest;
  const created = /^\d{4}-\d\d-\d\dT/.test(created_utc) && Date.parse(created_utc);
  const time = isoDate(created || Date.now()).replace(/[-:]/g, "");
  for (let count = 1; ; count++) {
    const keptIn = `proofs/${time}${count > 1 ? `-${count}` : ""}`;
    const isCopied = ([name, own]: ProofFiles[0]): boolean =>
      existsSync(join(folder, keptIn, name)) && readFileSync(join(folder, keptIn, name)).equals(own);
    if (!existsSync(join(folder, keptIn)) || proofFiles(proof).every(isCopied)) return keptIn;
  }
}

/** Makes new names in a folder outlast a power cut, where the system can. */
function syncFolder(path: string): void {
  if (process.platform === "win32") return;
  const handle = openSync(path, "r");
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}

/** Writes the files into an empty folder, from which they are renamed into place. */
function stage(path: string, files: ProofFiles): void {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path, { recursive: true });
  for (const [name, bytes] of files) writeFileSync(join(path, name), bytes, { flush: true });
  syncFolder(path);
}

/** Puts the new proof at the top of the folder. All is written before anything moves, in case the disk is full. */
export function replaceProof(
  folder: string,
  proof: Proof,
  earlier: { proof: Proof; keptIn: string } | undefined,
): void {
  const [next, last] = [join(stateFolder(folder), "next-proof"), join(stateFolder(folder), "last-proof")];
  storing(join(folder, MANIFEST), () => {
    stage(next, proofFiles(proof));
    const keptIn = earlier && join(folder, earlier.keptIn);
    if (keptIn && !existsSync(keptIn)) {
      stage(last, proofFiles(earlier.proof));
      mkdirSync(dirname(keptIn), { recursive: true });
      renameSync(last, keptIn);
      for (const path of [dirname(keptIn), folder]) syncFolder(path);
    }
    // The stamps go first, so that none ever lies beside another manifest.
    for (const { file } of earlier?.proof.stamps ?? []) rmSync(join(folder, file));
    for (const [name] of proofFiles(proof)) renameSync(join(next, name), join(folder, name));
    syncFolder(folder);
    rmSync(next, { recursive: true });
  });
}
