import { authorOf, publishedOf } from "./article/byline.js";
import { Declarations } from "./article/declarations.js";
import { mainText, type StoryElement, storyElements } from "./article/story.js";
import { compileDrop } from "./fields/selectors.js";
import { textOf } from "./text.js";
import { type Document, parsePage } from "./tree.js";

export interface Article {
  title: string | null;
  /** Several authors are joined by a comma. */
  author: string | null;
  /** `2020-10-01T00:00:41Z`, or `2020-10-01` where the page gives only a day, or a time without its zone. */
  published: string | null;
  text: string | null;
}

const SEPARATOR = / (?:[|–—·•»-]|::) /;

/** `Story | Site` without the site, where the page names it or a bar sets it off. */
function withoutSite(title: string, site: string | undefined): string {
  const parts = title.split(SEPARATOR);
  if (parts.length > 1 && site && parts.at(-1) === site) return title.slice(0, -site.length).replace(/ \S+ $/, "");
  if (parts.length > 1 && site && parts[0] === site) return title.slice(site.length).replace(/^ \S+ /, "");
  return title.split(" | ").reduce((longest, part) => (part.length > longest.length ? part : longest));
}

/** Whether `text` is the whole title, or is set off in it by dashes or bars. */
function isPartOf(title: string, text: string): boolean {
  const [before = "", after] = title.split(text);
  return after !== undefined && /^$|[|–—·•»:-] ?$/.test(before) && /^$|^ ?[|–—·•»]|^ (?:-|::)/.test(after);
}

/** The headline. A tab's title mostly has the site's name in it, and an `h1` may be nothing else. */
function titleOf(declared: Declarations, story: StoryElement[]): string | undefined {
  const site = declared.meta("og:site_name")[0];
  const shared = [
    ...declared.linkedData("headline"),
    ...["og:title", "twitter:title", "citation_title", "dc.title"].flatMap((name) => declared.meta(name)),
  ].find((title) => title !== site);
  const title = shared ?? declared.tabTitle;
  const headings = story
    .filter(({ element }) => element.tagName === "h1" || element.tagName === "h2")
    .slice(0, 100)
    .map(({ element, inMain }) => ({ text: textOf(element), inMain, top: element.tagName === "h1" }))
    .filter(({ text }) => text && text !== site);
  const parts = headings.filter(({ text }) => isPartOf(title, text));
  const longest = Math.max(...title.split(SEPARATOR, 20).map(({ length }) => length));
  const echo =
    parts.find(({ top, inMain }) => top && inMain) ??
    parts.find(({ text }) => text.length >= longest) ??
    parts.find(({ top, text }) => top && title.startsWith(text));
  if (echo) return echo.text;
  if (shared) return withoutSite(shared, site);
  const tab = withoutSite(title, site);
  return headings.find(({ text, inMain, top }) => top && (inMain || text.length >= tab.length))?.text ?? tab;
}

/** A run passes the same selectors for every page, so the last ones stay compiled. */
let lastDrop: { key: string; drop: Promise<(page: Document) => void> } | undefined;

/**
 * The title, author, date and main text of the page at `url`, without what `drop` selects. Throws a `LimitError` for a
 * page past the parser's limits.
 */
export async function readArticle(page: string, url: string, drop: string[] = []): Promise<Article> {
  const key = JSON.stringify(drop);
  if (lastDrop?.key !== key) lastDrop = { key, drop: compileDrop(drop) };
  const dropFrom = await lastDrop.drop;
  const document = parsePage(page);
  dropFrom(document);
  const declared = new Declarations(document, url);
  const story = storyElements(document);
  const title = titleOf(declared, story);
  return {
    title: title || null,
    author: authorOf(declared, story) || null,
    published: publishedOf(declared, story) || null,
    text: mainText(document, title ?? "") || null,
  };
}
