// The same command again must be able to write its table and its WACZ again, and must replace no other file.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Writable } from "node:stream";
import { destinationOf, refuseInputAsOutput } from "../../run/output/destination.js";
import { removeDrafts } from "../../storage/atomic.js";
import type { DownloadState } from "./state.js";

function stampOf(path: string): string | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.size} ${stats.mtimeMs}` : null;
}

export interface ClaimedOutput {
  destination: string | Writable;
  /** To be called just before the new file gets its name, and just after. */
  beforeReplacing(): void;
  afterReplacing(): void;
}

interface OutputClaim {
  state: DownloadState;
  /** A digest of what decides the output's content. */
  command: string;
  inputPaths: string[];
  force: boolean | undefined;
}

const asStream = (destination: Writable): ClaimedOutput => ({ destination, beforeReplacing() {}, afterReplacing() {} });

/** Refuses, before any work, a file that this command didn't write or that has been changed since. */
export function claimOutput(
  output: string | Writable,
  { state, command, inputPaths, force }: OutputClaim,
): ClaimedOutput {
  if (typeof output !== "string") return asStream(output);
  const path = resolve(output);
  const noted = state.one<{ command: string; stamp: string | null }>("SELECT * FROM outputs WHERE path = ?", path);
  // A run that was killed just as it replaced the file left no stamp.
  const isOwn = noted?.command === command && (noted.stamp === null || noted.stamp === stampOf(path));
  const destination = destinationOf(output, { force: force || isOwn, whole: true });
  if (typeof destination !== "string") return asStream(destination);
  refuseInputAsOutput(destination, inputPaths);
  if (noted && existsSync(dirname(destination))) removeDrafts(dirname(destination), [basename(destination)]);
  const note = (stamp: string | null): void =>
    void state.run("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", path, command, stamp);
  // It is noted now, so that the draft of a run that is killed is known as this download's.
  if (!noted) note("none");
  return { destination, beforeReplacing: () => note(null), afterReplacing: () => note(stampOf(path)) };
}
