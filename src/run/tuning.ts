import { setFlagsFromString } from "node:v8";

/**
 * Sets V8 up for a process that moves rows as bytes. The flags hold for the whole process, so only backtrawl's own
 * processes call this, and never the library.
 */
export function tuneForBytes(): void {
  // Beside so small a heap, the bytes set off a full collection every few blocks.
  setFlagsFromString("--heap-growing-percent=300");
  // Node 20 optimizes code that runs only once a record, again in each thread, and that costs more than it saves.
  if (process.versions.v8.startsWith("11.")) setFlagsFromString("--interrupt-budget=500000");
}
