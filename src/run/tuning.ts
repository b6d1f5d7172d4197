// V8's flags hold for a whole process, so only backtrawl's own processes set them, and never the library.
import { setFlagsFromString } from "node:v8";

/** For a process that parses pages. Left alone, V8 lets dead trees grow the heap to four times what is alive. */
function tuneForTrees(): void {
  setFlagsFromString("--heap-growing-percent=60");
}

/** For a process that moves rows as bytes. */
function tuneForBytes(): void {
  // Beside so small a heap, the bytes set off a full collection every few blocks.
  setFlagsFromString("--heap-growing-percent=300");
  // Node 20 optimizes code that runs only once a record, again in each thread, and that costs more than it saves.
  if (process.versions.v8.startsWith("11.")) setFlagsFromString("--interrupt-budget=500000");
}

export type Tuning = "trees" | "bytes";

export function tune(tuning: Tuning): void {
  if (tuning === "trees") tuneForTrees();
  else tuneForBytes();
}
