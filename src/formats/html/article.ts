import { TIME } from "../../model/spelled-dates.js";
import { authorOf } from "./article/author.js";
import { Declarations } from "./article/declarations.js";
import type { StoryHints } from "./article/main-text/story-map.js";
import { mainText } from "./article/main-text.js";
import { Outline, Story } from "./article/outline.js";
import { publishedOf } from "./article/published.js";
import { titleOf } from "./article/title.js";
import { datesIn } from "./article/written-dates.js";
import type { Document } from "./tree.js";

export interface Article {
  title: string | null;
  /** Several authors are joined by a comma. */
  author: string | null;
  /** `2020-10-01T02:00:41+02:00`, or `2020-10-01` where the page gives only a day, or a time without its zone. */
  published: string | null;
  text: string | null;
}

/** Where and when a page was captured. */
export interface ArticleSource {
  url: string;
  /** Unknown for a saved page. */
  date?: Date;
}

export function hintsOf(title: string, declared: Declarations): StoryHints {
  return { title, description: declared.meta("og:description")[0] ?? declared.meta("description")[0] ?? "" };
}

/** No date with its time is written longer. */
const LONGEST_DATELINE = 60;

/** The days that a paragraph can mean, if it is nothing but a date, with or without a time. */
function bareDays(paragraph: string, locale: string): string[] {
  const [date] = paragraph.length > LONGEST_DATELINE ? [] : datesIn(paragraph, locale);
  return date?.start === 0 && /^[.,]?$/.test(paragraph.slice(date.end).replace(TIME, "")) ? date.days : [];
}

/** The date has a column of its own. A diary keeps its first date, since the later entries keep theirs. */
function withoutDateline(text: string, published: string, locale: string): string {
  const end = text.indexOf("\n\n");
  if (end < 0 || !bareDays(text.slice(0, end), locale).includes(published.slice(0, 10))) return text;
  const rest = text.slice(end + 2);
  return rest.split("\n\n").some((paragraph) => bareDays(paragraph, locale).length > 0) ? text : rest;
}

/** The title, author, date and main text of a page. The tree is only read, since the page's fields share it. */
export function readArticle(document: Document, page: ArticleSource): Article {
  const declared = new Declarations(document, page.url);
  const outline = new Outline(document);
  const { title, headline } = titleOf(outline, declared);
  const story = new Story(outline, headline);
  const author = authorOf(story, declared) || null;
  const published = publishedOf(story, declared, page.date) || null;
  const text = mainText(outline, hintsOf(title, declared));
  return {
    title: title || null,
    author,
    published,
    text: (published ? withoutDateline(text, published, declared.locale) : text) || null,
  };
}
