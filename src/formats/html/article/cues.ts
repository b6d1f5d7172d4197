// How the rules for title, author and date are written: lists of words, and tables of points.

/** A pattern that matches any in a list of patterns, in either case. White space parts them, so a space is `\s`. */
export const anyOf = (list: string): RegExp => new RegExp(list.trim().split(/\s+/).join("|"), "i");

/** Adds up the points of the signs that are there. */
export function pointsFor(signs: [isThere: boolean, points: number][]): number {
  let sum = 0;
  for (const sign of signs) if (sign[0]) sum += sign[1];
  return sum;
}
