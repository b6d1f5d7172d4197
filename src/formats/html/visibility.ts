// What "the text that a reader sees" means. The link scanner, which builds no tree, and all that reads a tree go by it.

export const tagNames = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

const NEVER_SHOWN = tagNames("script style template head title desc noscript noframes noembed iframe datalist rp");

/** The elements that part the words before them from those after them. */
export const BLOCKS = tagNames(`address article aside blockquote body br button caption center dd details dialog dir div
  dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu nav
  ol optgroup option p plaintext pre search section select summary table tbody td text textarea tfoot th thead tr ul xmp`);

const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)\s*(?:!\s*important\s*)?(?:;|$)/i;

/** Whether an element's name, or its `hidden` or `style` attribute, hides it. Style sheets are not read. */
export function hides(name: string, hidden: string | undefined, style: string | undefined): boolean {
  if (NEVER_SHOWN.has(name) || (hidden !== undefined && hidden !== "until-found")) return true;
  return style !== undefined && HIDING_STYLE.test(style);
}

/** Whether a text has a soft hyphen, or white space other than single spaces. Most have not. */
export const isUneven = (text: string): boolean => /[^\S ]|\u00ad| {2}/.test(text);

/** One space for each run of white space, no-break spaces too. Single spaces don't match, which saves most of the work. */
export const singleSpaced = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, " ");

/** Trimmed and single-spaced, with no soft hyphens or byte order marks. */
export function collapse(text: string): string {
  const trimmed = text.trim();
  if (!isUneven(trimmed)) return trimmed;
  return singleSpaced(trimmed.replace(/[\u00ad\ufeff]/g, "")).trim();
}
