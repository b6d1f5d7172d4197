// What `verify` says of a folder, with the means to tell cheaply that it may no longer hold.
import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { isoDate } from "../../model/dates.js";
import { contentsOf } from "../evidence/contents.js";
import { type Verification, type VerifyOptions, verify } from "../verify/verify.js";

export interface SealVerdict extends Verification {
  checked: string;
  /** The folder's state when the check began. */
  state: string;
}

/** Differs once a file was added, removed or written to. No program can set a file's time of change back. */
export async function folderState(folder: string): Promise<string> {
  const hash = createHash("sha256");
  for (const file of contentsOf(folder)) {
    const stats = await stat(join(folder, file), { bigint: true }).catch(() => undefined);
    hash.update(`${file}\0${stats?.ino} ${stats?.size} ${stats?.mtimeNs} ${stats?.ctimeNs}\0`);
  }
  return hash.digest("hex");
}

export async function sealVerdict(folder: string, options: VerifyOptions): Promise<SealVerdict> {
  for (;;) {
    const [state, checked] = [await folderState(folder), isoDate(Date.now())];
    const found = await verify(folder, options);
    // A file may have changed after it was read.
    if (!found.ok || state === (await folderState(folder))) return { ...found, checked, state };
  }
}
