import { textOf } from "../fields/text.js";
import type { Declarations } from "./declarations.js";
import type { StoryElement } from "./story.js";

const SEPARATOR = / (?:[|–—·•»-]|::) /;

/** `Story | Site` without the site, where the page names it or a bar sets it off. */
function withoutSite(title: string, site: string | undefined): string {
  const parts = title.split(SEPARATOR);
  if (parts.length > 1 && site && parts.at(-1) === site) return title.slice(0, -site.length).replace(/ \S+ $/, "");
  if (parts.length > 1 && site && parts[0] === site) return title.slice(site.length).replace(/^ \S+ /, "");
  return title.split(" | ").reduce((longest, part) => (part.length > longest.length ? part : longest));
}

/** The headline. A tab's title mostly has the site's name in it, and an `h1` may be nothing else. */
export function titleOf(declared: Declarations, story: StoryElement[]): string | undefined {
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
  const echo = headings.find(({ text, inMain, top }) => {
    const [before = "", after] = title.split(text);
    const standsAlone = /^$|[|–—·•»:-] ?$/.test(before) && /^$|^ ?[|–—·•»-]|^ ::/.test(after ?? "none");
    const longest = title.split(SEPARATOR).every((part) => part.length <= text.length);
    return standsAlone && (longest || (top && (inMain || (before === "" && !headings.some(isOtherPart)))));
    function isOtherPart(other: { text: string }): boolean {
      return other.text !== text && title.includes(other.text);
    }
  });
  if (echo) return echo.text;
  if (shared) return withoutSite(shared, site);
  const tab = withoutSite(title, site);
  return headings.find(({ text, inMain, top }) => top && (inMain || text.length >= tab.length))?.text ?? tab;
}
