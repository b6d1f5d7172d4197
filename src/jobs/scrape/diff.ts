// What `--diff` says of two versions of a page's fields.

export interface Difference {
  /** The sentences that only the later version has, and only the earlier one, each on a line. */
  added: string;
  removed: string;
  /** The share of both versions' words that they have in common (Dice's coefficient), from 0 to 1. */
  similarity: number;
}

const SENTENCE_END = /(?<=[.!?…؟।]["'’”»)\]]{0,3})\s+(?!\p{Ll})|(?<=[。！？])|\n/u;
/** Scripts that put no spaces between words count by the character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}])+/gu;

const sentencesIn = (texts: string[]): string[] =>
  texts.flatMap((text) => text.split(SENTENCE_END).map((sentence) => sentence.trim())).filter(Boolean);

const wordsIn = (texts: string[]): string[] => texts.flatMap((text) => text.toLowerCase().match(WORD) ?? []);

/** What is left of `items` once one is taken out for each equal one in `others`. */
function without(items: string[], others: string[]): string[] {
  const counts = new Map<string, number>();
  for (const other of others) counts.set(other, (counts.get(other) ?? 0) + 1);
  return items.filter((item) => {
    const count = counts.get(item) ?? 0;
    counts.set(item, count - 1);
    return count <= 0;
  });
}

export function differenceOf(earlier: string[], later: string[]): Difference {
  const [before, after] = [sentencesIn(earlier), sentencesIn(later)];
  const [wordsBefore, wordsAfter] = [wordsIn(earlier), wordsIn(later)];
  const shared = wordsAfter.length - without(wordsAfter, wordsBefore).length;
  const all = wordsBefore.length + wordsAfter.length;
  return {
    added: without(after, before).join("\n"),
    removed: without(before, after).join("\n"),
    // Rounded down, so that one new word in a long text doesn't come out as 1.
    similarity: all === 0 ? 1 : Math.floor((20_000 * shared) / all) / 10_000,
  };
}
