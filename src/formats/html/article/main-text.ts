// A page's main text. Each paragraph is judged by decision trees that scripts/fit-main-text.js fits to labelled pages.

import { candidatesIn } from "./main-text/candidates.js";
import { chosenFrom } from "./main-text/choice.js";
import { measurerOf } from "./main-text/features.js";
import { type Layout, layoutOf, type Paragraph } from "./main-text/layout.js";
import model from "./main-text/model.json" with { type: "json" };
import { isDataCell, STUB, type StoryHints, StoryMap } from "./main-text/story-map.js";
import { compileTrees, type DecisionTree, type ParagraphJudge } from "./main-text/trees.js";
import type { Outline } from "./outline.js";

/** A shorter text may well be said twice, as a refrain or a speaker's name is. */
const LEAST_DUPLICATE = 60;

const FITTED = compileTrees(model.trees as DecisionTree[]);

/** Pages repeat passages for narrow screens, and as pull quotes. Only a repeat that is set alike is the author's own. */
function withoutDuplicates(paragraphs: Paragraph[], { kin }: StoryMap): Paragraph[] {
  const firsts = new Map<string, number>();
  return paragraphs.filter(({ text, size, index }) => {
    const first = firsts.get(text) ?? index;
    firsts.set(text, first);
    return size < LEAST_DUPLICATE || kin[first] === kin[index];
  });
}

/** A blank line parts paragraphs, and a tab the cells of a row. */
function joined(paragraphs: Paragraph[]): string {
  let text = "";
  let previous: Paragraph | undefined;
  for (const paragraph of paragraphs) {
    if (previous) {
      const inOneRow = previous.box.parent === paragraph.box.parent && isDataCell(previous) && isDataCell(paragraph);
      text += inOneRow ? "\t" : "\n\n";
    }
    text += paragraph.text;
    previous = paragraph;
  }
  return text;
}

/** The paragraphs of a layout that make its main text. */
export function mainParagraphs(layout: Layout, hints: StoryHints, judge: ParagraphJudge = FITTED): Paragraph[] {
  const page = new StoryMap(layout, hints);
  const candidates = candidatesIn(page, hints.title);
  const chances = candidates.map((paragraph) => judge(measurerOf(paragraph, page)));
  return withoutDuplicates(chosenFrom(candidates, chances, page), page);
}

/** Empty for a page without text. The fitting passes a `judge` of its own, to score it. */
export function mainText({ body }: Outline, hints: StoryHints, judge = FITTED): string {
  if (!body) return "";
  const layout = layoutOf(body);
  const text = joined(mainParagraphs(layout, hints, judge));
  if (text.length >= STUB || !layout.hasNoscript) return text;
  const scriptless = joined(mainParagraphs(layoutOf(body, true), hints, judge));
  return scriptless.length >= text.length + STUB ? scriptless : text;
}
