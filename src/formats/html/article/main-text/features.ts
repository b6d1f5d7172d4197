// The numbers by which a paragraph is judged to be main text or not. After a change here, fit the model again.

import { ASIDE_ROLES, ROLES, STORY_ROLES } from "../roles.js";
import type { Paragraph } from "./layout.js";
import { endsSentence, holds, isHeading, type ParagraphRange, type StoryMap } from "./story-map.js";

/** `opening` is the start of the text, in lower case. */
type Measure = (paragraph: Paragraph, page: StoryMap, opening: string) => number | boolean;

/** Judging long paragraphs by their start keeps the cost per paragraph small. */
const OPENING = 240;
/** For a distance to something that the page doesn't have. It is below all others. */
const NONE = -1e6;

const PUNCTUATION = /\p{Terminal_Punctuation}/gu;

// Stock phrases around stories, in the commonest languages of the web. Other languages rely on the other features.
const SMALL_PRINT =
  /©|copyright|rights reserved|rechte vorbehalten|droits réservés|derechos reservados|cookie|javascript|privacy|datenschutz|impressum|terms of|affiliate|powered by/;
const APPEAL =
  /newsletter|subscri|abonn|suscr|sign up|log ?in|anmeld|regist|follow (?:us|me)|folge|click|klick|cliqu|donat|spende|unterstütz|e-?mail|contact|kontakt/;
const SOCIAL =
  /facebook|twitter|instagram|whatsapp|pinterest|\bshare|teilen|partage|compart|comment|kommentar|comentar/;
const POINTER =
  /^\W*(?:read|see also|also|related|more|next|previous|watch|lesen|mehr|auch|weiter|zum thema|ähnlich|das könnte|lire|à lire|voir|lee|leia|veja|leggi|czytaj|zobacz|читайте|continue reading|tags?\b|schlagw|posted|filed|kategor|categor|veröffentlicht|publi|updated|advert|anzeige|werbung)/;
const CREDIT = /\b(?:[fp]h?otos?|bild(?:er)?|image|credit|quelle|source|fuente) ?:|getty|\/ ?(?:dpa|afp|ap|reuters)\b/;
const STOCK_HEADING = new RegExp(`${POINTER.source}|${SOCIAL.source}|${APPEAL.source}`, "i");

/** How often a global pattern matches. */
function count(text: string, pattern: RegExp): number {
  let matches = 0;
  while (pattern.test(text)) matches++;
  return matches;
}

/** How many paragraphs one lies before (negative) or after a stretch. */
const distance = ({ start, end }: ParagraphRange, index: number): number =>
  index < start ? index - start : Math.max(0, index - end + 1);

/** More of these can only speak for a paragraph. */
const SIGNS_FOR: Record<string, Measure> = {
  size: ({ size }) => size,
  unlinkedSize: ({ size, linked }) => size * (1 - linked),
  punctuation: (_, __, opening) => count(opening, PUNCTUATION),
  endsSentence,
  inP: ({ box }) => box.blockTag === "p",
  guess: ({ index }, { guesses }) => guesses[index] ?? 0,
  // The first prose under the headline is the lead, though it is set apart from the rest.
  leadSize: ({ index, size }, { story, headline }) =>
    headline >= 0 && index > headline && index < headline + 8 && story.between(headline + 1, index) < 50 ? size : 0,
  isQuotedLead: ({ index }, { lead }) => index === lead,
  // A story's paragraphs are set alike, and side by side.
  kinShare: ({ index }, { kin, story }) => (kin[index]?.story ?? 0) / story.total,
  kinPurity: ({ index }, { kin }) => (kin[index]?.story ?? 0) / (kin[index]?.size ?? 1),
  siblingsShare: ({ box }, { storyInChildren, story }) => (storyInChildren.get(box.parent) ?? 0) / story.total,
  // Subheadings and short lines go the way of their neighbours.
  purityBefore: ({ index }, page) => page.purity({ start: index - 4, end: index }),
  purityAfter: ({ index }, page) => page.purity({ start: index + 1, end: index + 5 }),
};

/** More of these can only speak against it. */
const SIGNS_AGAINST: Record<string, Measure> = {
  linked: ({ linked }) => linked,
  controls: ({ controls }) => controls,
  separators: (_, __, opening) => count(opening, /[|·•»›>/→]/g) / opening.length,
  // Teasers are cut off.
  endsInEllipsis: ({ text }) => /…|\.\.\./.test(text.slice(-20)),
  hasAddress: (_, __, opening) => /@\w|www\.|https?:/.test(opening),
  smallPrint: (_, __, opening) => SMALL_PRINT.test(opening),
  appeal: (_, __, opening) => APPEAL.test(opening),
  social: (_, __, opening) => SOCIAL.test(opening),
  pointer: (_, __, opening) => POINTER.test(opening),
  credit: (_, __, opening) => CREDIT.test(opening),
  capitals: ({ text }, _, opening) => !text.startsWith(opening) && !/\p{Ll}/u.test(text),
  // A box with only a picture and a paragraph is a figure, whatever it is called.
  besideImage: ({ box }) => {
    let outer = box;
    while (outer.parent && outer.parent.end - outer.parent.start === 1) outer = outer.parent;
    return outer.hasImage && outer.end - outer.start === 1;
  },
  // A teaser's heading is a link, and a stock heading opens the comments or a list of other stories.
  headingLinked: ({ index }, { headings, headline }) =>
    headings[index]?.index !== headline && (headings[index]?.linked ?? 0),
  headingIsStock: ({ index }, { headings, headline }) => {
    const heading = headings[index];
    return heading !== undefined && heading.index !== headline && heading.size < 50 && STOCK_HEADING.test(heading.text);
  },
  // An `<article>` other than the headline's is a teaser or a comment.
  otherArticle: ({ box: { roles } }, { paragraphs, headline }) =>
    Boolean(roles.articleTag && paragraphs[headline]?.box.roles.articleTag && !holds(roles.articleTag, headline)),
  repeats: ({ text }, { repeats }) => repeats.get(text) ?? 1,
  outsideCore: ({ index }, { core }) => Math.abs(distance(core, index)),
  outsideRun: ({ index }, { run }) => Math.abs(distance(run, index)),
  // Links and labels between the story's start and a paragraph mostly mean that the story has ended.
  clutterSinceStory: ({ index }, { story, sizes, mainKin }) => {
    const first = mainKin?.first.index ?? 0;
    const between = { start: Math.min(index + 1, first), end: Math.max(index, first) };
    return 1 - (story.within(between) + 50) / (sizes.within(between) + 50);
  },
  // The strongest of the roles below that speak against it.
  aside: ({ box: { roles } }, page) =>
    ASIDE_ROLES.reduce((most, role) => (roles[role] ? Math.max(most, 1 - page.share(roles[role])) : most), 0),
};

/** What these mean depends on the others. */
const CIRCUMSTANCES: Record<string, Measure> = {
  links: ({ links }) => links,
  bold: ({ bold }) => bold,
  slight: ({ slight }) => slight,
  images: ({ images }) => images,
  lines: (_, __, opening) => count(opening, /\n/g),
  digits: (_, __, opening) => count(opening, /\d/g) / opening.length,
  hasDate: (_, __, opening) => /\b(?:19|20)\d\d\b|\d:\d\d\b/.test(opening),
  endsInColon: ({ text }) => text.endsWith(":"),
  inItem: ({ box }) => box.blockTag === "li" || box.blockTag === "dd",
  inCell: ({ box }) => box.blockTag === "td" || box.blockTag === "th",
  headingRank: (paragraph) => (isHeading(paragraph) ? 7 - Number(paragraph.box.blockTag[1]) : 0),
  fromHeading: ({ index }, { headings }) => index - (headings[index]?.index ?? -1),
  kinCount: ({ index }, { kin }) => kin[index]?.count ?? 1,
  // What is set into a story, such as a caption or an advert, lies deeper than its paragraphs.
  depthFromStory: ({ box }, { mainKin }) => box.depth - (mainKin?.first.box.depth ?? 0),
  storyOfPage: (_, { story }) => story.total,
  storyBefore: ({ index }, page) => page.share({ start: 0, end: index }),
  storyAfter: ({ index }, page) => page.share({ start: index + 1, end: page.paragraphs.length }),
  fromCore: ({ index }, { core }) => distance(core, index),
  fromRun: ({ index }, { run }) => distance(run, index),
  fromLead: ({ index }, { lead }) => (lead < 0 ? NONE : index - lead),
  // A story follows its headline with little between, and comments and teasers come later.
  fromHeadline: ({ index }, { headline }) => (headline < 0 ? NONE : index - headline),
  storySinceHeadline: ({ index }, { story, headline }) => (headline < 0 ? NONE : story.between(headline + 1, index)),
  clutterSinceHeadline: ({ index }, { story, sizes, headline }) =>
    headline < 0 ? NONE : sizes.between(headline + 1, index) - story.between(headline + 1, index),
  articleHasHeadline: ({ box: { roles } }, { headline }) => (roles.article ? holds(roles.article, headline) : NONE),
};

// The paragraphs on either side.
for (const [side, step] of [["previous", -1] as const, ["next", 1] as const]) {
  SIGNS_FOR[`${side}Guess`] = ({ index }, { guesses }) => guesses[index + step] ?? 0;
  SIGNS_FOR[`${side}IsSibling`] = (paragraph, page) => holds(page.around(paragraph, 1), paragraph.index + step);
  CIRCUMSTANCES[`${side}Size`] = ({ index }, { paragraphs }) => paragraphs[index + step]?.size ?? 0;
  CIRCUMSTANCES[`${side}Linked`] = ({ index }, { paragraphs }) => paragraphs[index + step]?.linked ?? 1;
}

// The three boxes around it.
for (const steps of [1, 2, 3]) {
  SIGNS_FOR[`box${steps}Share`] = (paragraph, page) => page.share(page.around(paragraph, steps));
  SIGNS_FOR[`box${steps}Purity`] = (paragraph, page) => page.purity(page.around(paragraph, steps));
  CIRCUMSTANCES[`box${steps}HasHeadline`] = (paragraph, page) => holds(page.around(paragraph, steps), page.headline);
  CIRCUMSTANCES[`box${steps}Linked`] = (paragraph, page) => {
    const box = page.around(paragraph, steps);
    return page.linked.within(box) / (page.sizes.within(box) || 1);
  };
}

// A role counts by how much of the story its box holds: a "sidebar" around all of the story is none.
for (const role of ROLES) {
  const name = `${role}Role`;
  if (STORY_ROLES.includes(role))
    SIGNS_FOR[name] = ({ box: { roles } }, page) => (roles[role] ? page.share(roles[role]) : -1);
  else SIGNS_AGAINST[name] = ({ box: { roles } }, page) => (roles[role] ? 1 - page.share(roles[role]) : 0);
}

const leaning = (measures: Record<string, Measure>, direction: number) =>
  Object.entries(measures).map(([name, measure]) => ({ name, measure, direction }));

/** The fitting goes by `direction`, so that the model learns fewer accidents of the pages that it has seen. */
export const FEATURES = [...leaning(SIGNS_FOR, 1), ...leaning(SIGNS_AGAINST, -1), ...leaning(CIRCUMSTANCES, 0)];

/** Gives a paragraph's features one at a time, by their place in `FEATURES`, since the trees ask for only about half. */
export function measurerOf(paragraph: Paragraph, page: StoryMap): (feature: number) => number {
  const opening = paragraph.text.slice(0, OPENING).toLowerCase();
  return (feature) => Number(FEATURES[feature]?.measure(paragraph, page, opening));
}

export function featuresOf(paragraph: Paragraph, page: StoryMap): Float64Array {
  const measure = measurerOf(paragraph, page);
  return Float64Array.from(FEATURES, (_, feature) => measure(feature));
}
