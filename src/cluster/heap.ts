import { setFlagsFromString } from "node:v8";

/**
 * For a process of backtrawl's own that passes results on. Beside so small a heap, their bytes set off a full
 * collection every few jobs, which costs more than the queue itself.
 */
export function collectLessOften(): void {
  setFlagsFromString("--heap-growing-percent=300");
}
