/** A page's text, reduced to what tells it from others. */
export interface Fingerprint {
  /** The SimHash of the distinct shingles, as four words of 32 bits. */
  simhash: Uint32Array;
  /** A hash of each run of three words, in the text's order. */
  shingles: Uint32Array;
}

const SHINGLE = 3;
/** With less text, as on a gallery's pages, the same words don't make the same page. */
const LEAST_WORDS = 20;
/** Near duplicates differ in at most this share of their own shingles, and in no longer run of them than this. */
const MOST_NEW = 0.15;
const LONGEST_NEW_RUN = 14;

/** Scripts that put no space between words count by the character. */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const WORD = new RegExp(`[${UNSPACED}]|[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]{1,100}`, "gv");

/** MurmurHash3's last step, which lets every bit of the input change every bit of the output. */
function mixed(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

function hashOf(word: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < word.length; at++) hash = Math.imul(hash ^ word.charCodeAt(at), 0x01000193);
  return hash;
}

function simhashOf(shingles: Set<number>): Uint32Array {
  return Uint32Array.from([1, 2, 3, 4], (word) => {
    const votes = new Int32Array(32);
    for (const shingle of shingles) {
      const bits = mixed(shingle + Math.imul(word, 0x9e3779b9));
      for (let bit = 0; bit < 32; bit++) votes[bit] = (votes[bit] ?? 0) + ((bits >>> bit) & 1);
    }
    return votes.reduce((bits, ones, bit) => (ones * 2 > shingles.size ? bits | (1 << bit) : bits), 0);
  });
}

/** A hash of each run of three words. Stored fingerprints depend on every step here. */
export function shinglesOf(text: string): Uint32Array {
  const words = Array.from(text.toLowerCase().matchAll(WORD), ([word]) => hashOf(word));
  return new Uint32Array(Math.max(words.length - SHINGLE + 1, 0)).map((_, start) =>
    words.slice(start, start + SHINGLE).reduce((hash, word) => mixed(hash + word), 0),
  );
}

/** Undefined for a text too short to judge. */
export function fingerprintOf(text: string): Fingerprint | undefined {
  const shingles = shinglesOf(text);
  if (shingles.length + SHINGLE - 1 < LEAST_WORDS) return undefined;
  return { simhash: simhashOf(new Set(shingles)), shingles };
}

/** The number of bits in which two SimHashes differ. */
export function bitsApart(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let count = 0;
  for (let word = 0; word < a.length; word++) {
    for (let bits = (a[word] ?? 0) ^ (b[word] ?? 0); bits !== 0; bits &= bits - 1) count++;
  }
  return count;
}

function addsLittle(shingles: Uint32Array, to: Uint32Array, template: ReadonlySet<number>): boolean {
  const known = new Set(to);
  let [own, added, run] = [0, 0, 0];
  for (const shingle of shingles) {
    run = known.has(shingle) ? 0 : run + 1;
    if (run > LONGEST_NEW_RUN) return false;
    if (run > 0) added++;
    if (!template.has(shingle)) own++;
  }
  return added <= own * MOST_NEW;
}

/**
 * Whether two texts, given as shingles, differ by small edits only. SimHash alone can't say: a short story in a large
 * template is as near to another as to itself with a new date. So edits are weighed against what is not `template`.
 */
export function differLittle(a: Uint32Array, b: Uint32Array, template: ReadonlySet<number>): boolean {
  return addsLittle(a, b, template) && addsLittle(b, a, template);
}
