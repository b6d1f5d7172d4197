// How two pages are compared. bench/suites/link-rot.js measures the thresholds here.

import { differLittle } from "../../formats/simhash.js";

/** A text as the sorted hashes of its distinct runs of three words. */
export interface Wording {
  /** Of the main text, or of all where there is none. */
  main: Uint32Array;
  all: Uint32Array;
}

/** What `check` keeps of a page. */
export interface Gist {
  /** Undefined for a page whose text can't be known, as one that a script fills. */
  text?: Wording;
  /** The same without the page's own address, times and serial numbers, which an error page may repeat. */
  template?: Wording & { shingles: Uint32Array; headings: string; saysMissing: boolean };
  /** Where it sends its reader at once. */
  onward?: string;
  /** Whether it does so by a frame, and so shows the other page at its own address. */
  isFrameset?: boolean;
  isChallenge?: boolean;
  /** Whether it is there to ask for a login. */
  isLogin?: boolean;
}

/** A page has changed when less than this share of its main text is left. */
export const LEAST_KEPT = 0.4;
/** A page is the site's answer to any path when each has this share of the other's main text. */
export const LEAST_SHARED = 0.95;

/** One word more in a text makes so many new runs. */
const RUNS_OF_A_WORD = 3;

/** What of `part` is in `whole`. Both are sorted. */
function common(part: Uint32Array, whole: Uint32Array): Uint32Array {
  let at = 0;
  return part.filter((hash) => {
    while (at < whole.length && (whole[at] as number) < hash) at++;
    return whole[at] === hash;
  });
}

const shareIn = (part: Uint32Array, whole: Uint32Array): number =>
  part.length === 0 ? 0 : common(part, whole).length / part.length;

/**
 * The share of the earlier main text that stands anywhere on the later page, so that neither a new layout nor added
 * comments count as a change.
 */
export function similarityOf(earlier: Gist | undefined, later: Gist | undefined): number | undefined {
  if (!earlier?.text || !later?.text) return undefined;
  return Math.floor(shareIn(earlier.text.main, later.text.all) * 10_000) / 10_000;
}

/** Whether a page is the one that its site gave for a made-up path. */
export function isSamePage({ template: page }: Gist, { template: probe }: Gist, leastShared = LEAST_SHARED): boolean {
  if (!page || !probe || page.headings !== probe.headings) return false;
  // Such a page may show other teasers each time, and have no main text but them.
  if (page.saysMissing) return true;
  const shared = Math.min(shareIn(page.main, probe.all), shareIn(probe.main, page.all));
  // One new sentence makes a page of its own, though it is too short to pass for the main text.
  return shared >= leastShared && differLittle(page.shingles, probe.shingles, new Set());
}

/** Whether two pages have so much in common that they may be one page that varies. */
export const mayBeOnePage = ({ template: a }: Gist, { template: b }: Gist): boolean =>
  Boolean(a && b && a.headings === b.headings && common(a.all, b.all).length >= RUNS_OF_A_WORD);

/** Whether two answers for one URL differ, as by teasers or a counter, and all that they share is on `other` too. */
export function variesAround(
  { template: first }: Gist,
  { template: second }: Gist,
  { template: other }: Gist,
): boolean {
  if (!first || !second || !other || first.headings !== second.headings) return false;
  const lasting = common(first.all, second.all);
  const found = common(lasting, other.all).length;
  return lasting.length < first.all.length && found >= RUNS_OF_A_WORD && lasting.length - found < RUNS_OF_A_WORD;
}
