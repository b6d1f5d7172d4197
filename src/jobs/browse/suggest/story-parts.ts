// What `--article` takes for a page's text, authors, headline and date, as elements that a selector could match.

import { authorOf } from "../../../formats/html/article/author.js";
import { Declarations } from "../../../formats/html/article/declarations.js";
import { type Box, layoutOf, type Paragraph } from "../../../formats/html/article/main-text/layout.js";
import { mainParagraphs } from "../../../formats/html/article/main-text.js";
import { isPersonal, namesIn } from "../../../formats/html/article/names.js";
import { lengthOf, Outline, Story } from "../../../formats/html/article/outline.js";
import { shownDates } from "../../../formats/html/article/shown-dates.js";
import { titleOf } from "../../../formats/html/article/title.js";
import { hintsOf } from "../../../formats/html/article.js";
import { textOf } from "../../../formats/html/text.js";
import type { Document, Element } from "../../../formats/html/tree.js";
import { parentOf } from "./candidates.js";

/** The longest text that is a byline. */
export const BYLINE_LENGTH = 200;

interface StoryText {
  paragraphs: Paragraph[];
  /** Those that make the main text. */
  main: Set<Paragraph>;
  boxes: Map<Element, Box>;
}

export const paragraphsIn = ({ paragraphs, boxes }: StoryText, element: Element): Paragraph[] => {
  const box = boxes.get(element);
  return box ? paragraphs.slice(box.start, box.end) : [];
};

/** Each part is worked out when it is first needed. */
export class StoryParts {
  private readonly known: { titled?: { story: Story; title: string }; text?: StoryText; authors?: string[] } = {};
  private readonly declared: Declarations;

  constructor(
    readonly document: Document,
    url: string,
  ) {
    this.declared = new Declarations(document, url);
  }

  private get titled(): { story: Story; title: string } {
    if (!this.known.titled) {
      const outline = new Outline(this.document);
      const { title, headline } = titleOf(outline, this.declared);
      this.known.titled = { story: new Story(outline, headline), title };
    }
    return this.known.titled;
  }

  private get story(): Story {
    return this.titled.story;
  }

  get headline(): Element | undefined {
    return this.story.headline?.element;
  }

  get text(): StoryText {
    if (!this.known.text) {
      const { body } = this.story.outline;
      const layout = body && layoutOf(body);
      this.known.text = {
        paragraphs: layout?.paragraphs ?? [],
        main: new Set(layout && mainParagraphs(layout, hintsOf(this.titled.title, this.declared))),
        boxes: new Map(layout?.boxes.map((box) => [box.element, box])),
      };
    }
    return this.known.text;
  }

  /** In lower case. */
  get authors(): string[] {
    this.known.authors ??= authorOf(this.story, this.declared).toLowerCase().split(", ").filter(Boolean);
    return this.known.authors;
  }

  /** The innermost element that names the first author, of those nearest the headline. */
  get byline(): Element | undefined {
    const { story } = this;
    const [name] = this.authors;
    const naming = story.outline.boxes.filter(
      (box) => name && lengthOf(box) <= BYLINE_LENGTH && story.outline.textOf(box).toLowerCase().includes(name),
    );
    const around = new Set(naming.map(({ parent }) => parent));
    const innermost = naming.filter((box) => !around.has(box));
    return innermost.sort((a, b) => story.distanceTo(a.start) - story.distanceTo(b.start) || 0)[0]?.element;
  }

  /** Further names in the byline's line. Only the first author may have a link. In lower case. */
  get coauthors(): string[] {
    const around = this.byline && parentOf(this.byline);
    const names = around && textOf(around).length <= BYLINE_LENGTH ? namesIn(textOf(around), this.declared.locale) : [];
    const people = names.filter(isPersonal).map((name) => name.toLowerCase());
    return people[0] === this.authors[0] ? people : [];
  }

  get dateline(): Element | undefined {
    const dates = shownDates(this.story, this.declared.locale).filter(({ box }) => lengthOf(box) > 0);
    return dates.sort((a, b) => b.points - a.points)[0]?.box.element;
  }
}
