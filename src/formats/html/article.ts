import { authorOf } from "./article/author.js";
import { Declarations } from "./article/declarations.js";
import { mainText } from "./article/main-text.js";
import { publishedOf } from "./article/published.js";
import { storyElements } from "./article/story.js";
import { titleOf } from "./article/title.js";
import { compileDrop } from "./fields/drop.js";
import { type Document, parsePage } from "./fields/tree.js";

export interface Article {
  title: string | null;
  /** Several authors are joined by a comma. */
  author: string | null;
  /** `2020-10-01T00:00:41Z`, or `2020-10-01` where the page gives only a day, or a time without its zone. */
  published: string | null;
  text: string | null;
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
