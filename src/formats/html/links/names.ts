// Tag names are told apart by a number, since making a string of each would take longer than reading its tag.
import type { Markup } from "./markup.js";

const KEYS = 1 << 13;
const LONGEST_KEPT = 16;
/** For each key, the first name that had it. */
const known: string[] = new Array(KEYS).fill("");

/** Made of a name's first letter, last letter and length, whatever its case. A few names share one. */
export function keyOf(bytes: Uint8Array, start: number, end: number): number {
  return (((bytes[start] as number) & 31) << 8) | (((bytes[end - 1] as number) & 31) << 3) | ((end - start) & 7);
}

/** Holds 1 at the key of each name. */
export function nameFilter(names: string[]): Uint8Array {
  const filter = new Uint8Array(KEYS);
  for (const name of names) {
    const key = keyOf(Buffer.from(name), 0, name.length);
    filter[key] = 1;
    known[key] ||= name;
  }
  return filter;
}

/** In lower case. */
export function nameAt(page: Markup, start: number, end: number): string {
  const key = keyOf(page.bytes, start, end);
  const likely = known[key] as string;
  if (likely.length === end - start && page.spells(start, likely)) return likely;
  const name = page.slice(start, end).toLowerCase();
  if (name.length <= LONGEST_KEPT) known[key] ||= name;
  return name;
}
