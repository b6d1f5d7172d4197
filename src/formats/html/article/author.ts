// Who wrote a story: as the page declares it, checked against its byline.

import { type Byline, bylinesIn } from "./bylines.js";
import type { Declarations } from "./declarations.js";
import { declaredNames, isPersonal } from "./names.js";
import { encloses, type Story } from "./outline.js";

/** Surest first. Many sites put their owner or their maker in `author`, on every page. */
const METAS = `citation_author parsely-author sailthru.author byl author article:author og:article:author dc.creator
  dcterms.creator og:author`.split(/\s+/);
const IN_SCRIPT = /"author(?:_?name)?" ?: ?(?:\[?\s{0,40}\{[^{}]{0,300}?"name" ?: ?)?"([^"\\]{3,80})"/gi;

/** A byline with fewer points may be another story's, or no byline at all. */
const POSSIBLE = 3.5;
/** With this many it goes before a name that only a `<meta>` tag gives. */
const LIKELY = 4.5;
/** With this many it goes before one in JSON-LD too. */
const SURE = 6;

const includesName = (names: string[], part = ""): boolean =>
  names.some((name) => name.toLowerCase().includes(part.toLowerCase()));

/** Co-authors stand side by side, each with the same markup. */
function isCoauthor({ box, names, points }: Byline, best: Byline, text: string): boolean {
  const isAlike =
    box.element.tagName === best.box.element.tagName &&
    box.label === best.box.label &&
    box.parent?.label === best.box.parent?.label;
  const isBeside = Math.abs(box.start - best.box.start) < 150 && !encloses(box, best.box) && !encloses(best.box, box);
  if (!isAlike || !isBeside) return false;
  // A line as long as a headline between them shows that they are the authors of two teasers.
  const between = text.slice(Math.min(box.end, best.box.end), Math.max(box.start, best.box.start));
  if (/.{50}/.test(between)) return false;
  const isOther = !includesName(names, best.names[0]) && !includesName(best.names, names[0]);
  return isOther && points >= best.points - 1 && isPersonal(names[0]) && isPersonal(best.names[0]);
}

/** The best byline, with its co-authors' names. */
function storyByline(bylines: Byline[], story: Story, declared: Declarations): Byline | undefined {
  const [first] = bylines;
  if (!first) return undefined;
  // A byline may name the site, and the next line the writer.
  const isWriter = ({ names: [name = ""], points }: Byline): boolean =>
    points >= first.points - 1.5 && isPersonal(name) && !declared.isSiteName(name);
  const best = (declared.isSiteName(first.names[0] ?? "") && bylines.find(isWriter)) || first;
  const all = bylines.filter((byline) => byline === best || isCoauthor(byline, best, story.outline.text));
  return { ...best, names: [...new Set(all.sort((a, b) => a.box.start - b.box.start).flatMap(({ names }) => names))] };
}

/** Whether the byline leaves out a post before the declared name, spells out a first name, or adds a co-author. */
function improvesOn(shown: string[], stated: string[]): boolean {
  if (!isPersonal(shown[0])) return false;
  if (stated.length === 1 && stated[0]?.endsWith(` ${shown.join()}`)) return true;
  if (!includesName(shown, stated[0])) return false;
  return shown.length > stated.length || (shown.length === stated.length && !isPersonal(stated[0]));
}

function authorNames(story: Story, declared: Declarations): string[] {
  const read = (values: string[]): string[] => values.flatMap((value) => declaredNames(value, declared.locale));
  const linked = read(declared.linkedData("author"));
  const lists = [linked, ...METAS.map((name) => read(declared.meta(name)))].filter(({ length }) => length > 0);
  const stated = lists.find(([name = ""]) => !declared.isSiteName(name));
  const bylines = bylinesIn(story, declared.locale).filter(({ points }) => points >= POSSIBLE);
  const shown = storyByline(bylines, story, declared);
  if (!stated) {
    // All that is declared, if anything, is the site's own name.
    if (shown && (shown.points > POSSIBLE || lists.length === 0)) return shown.names;
    const inScript = read(declared.inScripts(IN_SCRIPT, 1));
    return isPersonal(inScript[0]) ? inScript : (lists[0] ?? []);
  }
  if (!shown) return stated;
  if (improvesOn(shown.names, stated)) return shown.names;
  if (bylines.some(({ names }) => includesName(names, stated[0]))) return stated;
  // An organization may declare itself the author of all its pages.
  const isOrganization = !isPersonal(stated[0]) && stated[0]?.includes(" ");
  if (isOrganization && isPersonal(shown.names[0]) && shown.points > POSSIBLE) return shown.names;
  const overrules = stated === linked ? shown.points >= SURE && isPersonal(shown.names[0]) : shown.points >= LIKELY;
  return overrules ? shown.names : stated;
}

/** Several authors are joined by a comma. */
export function authorOf(story: Story, declared: Declarations): string {
  return [...new Set(authorNames(story, declared))].join(", ");
}
