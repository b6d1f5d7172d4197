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
import { filesOf, type Proof } from "./proofs.js";

type ProofFiles = ReturnType<typeof filesOf>;

/** The folder under `proofs/` in which the newest proof is kept once there is a newer one. */
export function homeOf(folder: string, proof: Proof): string {
  const { created_utc } = proof.manifest;
  const created = /^\d{4}-\d\d-\d\dT/.test(created_utc) && Date.parse(created_utc);
  const time = isoDate(created || Date.now()).replace(/[-:]/g, "");
  for (let count = 1; ; count++) {
    const home = `proofs/${time}${count > 1 ? `-${count}` : ""}`;
    const isCopied = ([name, own]: ProofFiles[0]): boolean =>
      existsSync(join(folder, home, name)) && readFileSync(join(folder, home, name)).equals(own);
    if (!existsSync(join(folder, home)) || filesOf(proof).every(isCopied)) return home;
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

function stage(path: string, files: ProofFiles): void {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path, { recursive: true });
  for (const [name, bytes] of files) writeFileSync(join(path, name), bytes, { flush: true });
  syncFolder(path);
}

/** Puts the new proof at the top of the folder. All is written before anything moves, in case the disk is full. */
export function replaceProof(folder: string, proof: Proof, earlier: { proof: Proof; home: string } | undefined): void {
  const [next, last] = [join(stateFolder(folder), "next-proof"), join(stateFolder(folder), "last-proof")];
  storing(join(folder, MANIFEST), () => {
    stage(next, filesOf(proof));
    const home = earlier && join(folder, earlier.home);
    if (home && !existsSync(home)) {
      stage(last, filesOf(earlier.proof));
      mkdirSync(dirname(home), { recursive: true });
      renameSync(last, home);
      for (const path of [dirname(home), folder]) syncFolder(path);
    }
    // The stamps go first, so that none ever lies beside another manifest.
    for (const { file } of earlier?.proof.stamps ?? []) rmSync(join(folder, file));
    for (const [name] of filesOf(proof)) renameSync(join(next, name), join(folder, name));
    syncFolder(folder);
    rmSync(next, { recursive: true });
  });
}
