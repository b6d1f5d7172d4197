// V8's flags hold for a whole process, so only backtrawl's own processes set them, and never the library.
import { setFlagsFromString } from "node:v8";

/** Each sets every flag, since a worker's process goes from one job to another. */
const TUNINGS = {
  // V8's own values.
  none: { heapGrowth: 0, interruptBudget: 67_584 },
  // For parsing pages. Left alone, V8 lets dead trees grow the heap to four times what is alive.
  trees: { heapGrowth: 60, interruptBudget: 67_584 },
  // For moving rows as bytes. Beside so small a heap, the bytes would set off a full collection every few blocks. And
  // Node 20 optimizes code that runs only once a record, again in each thread, which costs more than it saves.
  bytes: { heapGrowth: 700, interruptBudget: 500_000 },
};

export type Tuning = keyof typeof TUNINGS;

let current: Tuning = "none";

export function tune(tuning: Tuning = "none"): void {
  if (tuning === current) return;
  current = tuning;
  setFlagsFromString(`--heap-growing-percent=${TUNINGS[tuning].heapGrowth}`);
  if (process.versions.v8.startsWith("11."))
    setFlagsFromString(`--interrupt-budget=${TUNINGS[tuning].interruptBudget}`);
}
