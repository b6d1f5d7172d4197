// A page's visible text as one string, with the stretch of it that each element covers. Title, author and date are
// told by how they are marked up, and by how near they stand to each other.

import { isHidden } from "../text.js";
import { bodyOf, type Document, type Element, isElement, isText, type Parent } from "../tree.js";
import { isUneven, singleSpaced, tagNames } from "../visibility.js";
import { type Naming, namingOf } from "./naming.js";

const WITHOUT_TEXT = tagNames("head script style svg template select textarea iframe noframes");
const SPACE = 0x20;

/** An element, and where its text starts and ends in the outline's. A hidden one covers none. */
export class TextBox {
  firstChild: TextBox | undefined;
  nextSibling: TextBox | undefined;
  /** That of its naming: `entry date published`. */
  readonly label: string;
  /** Whether its own markup hides it. */
  readonly isHidden: boolean;
  end = 0;
  /** Whether it lies in an `<article>` or `<main>`. */
  readonly inMain: boolean;
  /** The link that it is, or lies in. */
  readonly link: TextBox | undefined;
  /** The nearest element, itself included, that is marked as readers' comments. */
  readonly comments: TextBox | undefined;
  /** The nearest one that is marked as navigation, a sidebar, the site's footer or a list of other stories. */
  readonly margin: TextBox | undefined;

  constructor(
    readonly element: Element,
    readonly naming: Naming,
    readonly parent: TextBox | undefined,
    readonly start: number,
  ) {
    const { tagName } = element;
    this.label = naming.label;
    this.isHidden = isHidden(element);
    this.inMain = tagName === "article" || tagName === "main" || !!parent?.inMain;
    // The classes of <html> and <body> describe the whole layout.
    if (!parent?.parent) return;
    this.link = tagName === "a" ? this : parent.link;
    this.comments = naming.isComments ? this : parent.comments;
    this.margin = naming.isMargin || (naming.isSiteFooter && !this.inMain) ? this : parent.margin;
  }
}

/** Whether two texts touch as in "Ada ByronStaff writer", which shows that a style sheet parts them. */
function runsInto(one: string, next: string): boolean {
  return /^[\p{Lu}\d]/u.test(next) && /\p{Ll}{3}$|\d{4}$/u.test(one.slice(-4));
}

export const lengthOf = ({ start, end }: TextBox): number => end - start;
export const encloses = (outer: TextBox, inner: TextBox): boolean =>
  outer.start <= inner.start && inner.end <= outer.end;

class OutlineReader {
  readonly boxes: TextBox[] = [];
  /** Where each text node starts, and the element that it lies in. */
  readonly runs = { starts: [] as number[], boxes: [] as TextBox[] };
  text = "";
  /** The last piece of the text. */
  private last = "\n";

  read(node: Parent, parent: TextBox | undefined, shown: boolean): void {
    let previous: TextBox | undefined;
    for (const child of node.childNodes) {
      if (!isElement(child)) {
        if (shown && parent && isText(child)) this.addText(child.value, parent);
      } else if (!WITHOUT_TEXT.has(child.tagName)) {
        const box = this.readElement(child, parent, shown);
        if (previous) previous.nextSibling = box;
        else if (parent) parent.firstChild = box;
        previous = box;
      }
    }
  }

  private readElement(element: Element, parent: TextBox | undefined, shown: boolean): TextBox {
    const naming = namingOf(element);
    if (shown && naming.isBlock) this.endLine();
    const box = new TextBox(element, naming, parent, this.text.length);
    this.boxes.push(box);
    // A body that is hidden until a script has run still holds the page's text, and so may a <noscript>.
    this.read(element, box, !parent?.parent || (shown && (!box.isHidden || element.tagName === "noscript")));
    box.end = this.text.length;
    if (shown && naming.isBlock) this.endLine();
    return box;
  }

  private addText(value: string, box: TextBox): void {
    const { last } = this;
    const isAfterGap = last === "\n" || last.charCodeAt(last.length - 1) === SPACE;
    const written = isAfterGap ? value.trimStart() : value;
    if (!written) return;
    let piece = written;
    if (isUneven(written)) {
      piece = singleSpaced(written).replaceAll("\u00ad", "");
      if (isAfterGap) piece = piece.trimStart();
      if (!piece) return;
    }
    const { tagName } = box.element;
    if (!isAfterGap && runsInto(last, piece) && tagName !== "sup" && tagName !== "sub") this.endLine();
    this.runs.starts.push(this.text.length);
    this.runs.boxes.push(box);
    this.add(piece);
  }

  private endLine(): void {
    if (this.last !== "\n") this.add("\n");
  }

  private add(piece: string): void {
    this.text += piece;
    this.last = piece;
  }
}

export class Outline {
  /** A line for each block. */
  readonly text: string;
  /** In page order. */
  readonly boxes: TextBox[];
  readonly body: TextBox | undefined;
  private readonly runs: OutlineReader["runs"];

  constructor(document: Document) {
    const reader = new OutlineReader();
    reader.read(document, undefined, true);
    ({ text: this.text, boxes: this.boxes, runs: this.runs } = reader);
    const body = bodyOf(document);
    this.body = this.boxes.find(({ element }) => element === body);
  }

  /** An element's lines. */
  textOf({ start, end }: TextBox): string {
    return this.text.slice(start, end).trim();
  }

  /** What stands on a position's line before it, up to `most` characters. */
  lineBefore(position: number, most: number): string {
    const text = this.text.slice(Math.max(0, position - most), Math.max(0, position));
    return text.slice(text.lastIndexOf("\n") + 1);
  }

  /** What stands on it from there on. */
  lineAfter(position: number, most: number): string {
    const text = this.text.slice(position, position + most);
    const end = text.indexOf("\n");
    return end < 0 ? text : text.slice(0, end);
  }

  /** The innermost element around a character. */
  boxAt(position: number): TextBox | undefined {
    let [low, high] = [0, this.runs.starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.runs.starts[middle] ?? 0) <= position) low = middle;
      else high = middle;
    }
    return this.runs.boxes[low];
  }
}

/** Where the story stands on its page. */
export class Story {
  /** The smallest element that holds the headline and some paragraphs after it. */
  private readonly container: TextBox | undefined;

  constructor(
    readonly outline: Outline,
    readonly headline: TextBox | undefined,
  ) {
    let box = headline;
    while (headline && box?.parent && box.end - headline.end < 700) box = box.parent;
    this.container = box;
  }

  inComments({ comments }: TextBox): boolean {
    // Around or beside the headline, the class is that of a link to the comments, or of an opinion piece.
    return !!comments && !(this.headline && encloses(comments, this.headline)) && this.distanceTo(comments.end) > 150;
  }

  inMargin({ margin }: TextBox): boolean {
    if (!margin) return false;
    // A wrapper of the story itself may have a class such as `has-sidebar`.
    return this.headline ? !encloses(margin, this.headline) : lengthOf(margin) < 0.8 * this.outline.text.length;
  }

  contains(position: number): boolean {
    return !this.container || (this.container.start <= position && position <= this.container.end);
  }

  inHeadline(position: number): boolean {
    return !!this.headline && this.headline.start <= position && position < this.headline.end;
  }

  /** Whether a position lies where a byline would: in the few lines under the headline. */
  followsHeadline(position: number): boolean {
    return !!this.headline && position >= this.headline.end && this.distanceTo(position) <= 400;
  }

  /** How many characters lie between the headline and a position. Those before it count threefold. */
  distanceTo(position: number): number {
    if (!this.headline) return Infinity;
    return Math.max(3 * (this.headline.start - position), position - this.headline.end, 0);
  }
}
