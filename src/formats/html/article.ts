import { authorOf } from "./article/author.js";
import { Declarations } from "./article/declarations.js";
import type { StoryHints } from "./article/main-text/story-map.js";
import { mainText } from "./article/main-text.js";
import { Outline, Story } from "./article/outline.js";
import { publishedOf } from "./article/published.js";
import { titleOf } from "./article/title.js";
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

/** The title, author, date and main text of a page. The tree is only read, since the page's fields share it. */
export function readArticle(document: Document, page: ArticleSource): Article {
  const declared = new Declarations(document, page.url);
  const outline = new Outline(document);
  const { title, headline } = titleOf(outline, declared);
  const story = new Story(outline, headline);
  return {
    title: title || null,
    author: authorOf(story, declared) || null,
    published: publishedOf(story, declared, page.date) || null,
    text: mainText(outline, hintsOf(title, declared)) || null,
  };
}
