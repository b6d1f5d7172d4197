// A page as a reader sees it: paragraphs, and the boxes that hold them. It is read along the page's outline.

import { isBlock, isHidden } from "../../text.js";
import { attributeOf, attributeText, type Element, isElement, isText } from "../../tree.js";
import { collapse, tagNames } from "../../visibility.js";
import { Naming } from "../naming.js";
import type { TextBox } from "../outline.js";
import type { Role } from "../roles.js";

/** A block, or an inline element that has a role. It holds the paragraphs from `start` up to `end`. */
export class Box {
  readonly tag: string;
  readonly markup: string;
  readonly depth: number;
  /** The nearest block, which may be this box. */
  readonly blockTag: string;
  /** The nearest box of each role, from this one outwards. */
  readonly roles: Partial<Record<Role, Box>>;
  end = 0;
  hasImage = false;

  constructor(
    readonly element: Element,
    { isBlock, markup, roles }: Naming,
    readonly parent: Box | undefined,
    readonly index: number,
    readonly start: number,
  ) {
    this.tag = element.tagName;
    this.markup = markup;
    this.depth = (parent?.depth ?? 0) + 1;
    this.blockTag = parent && !isBlock ? parent.blockTag : this.tag;
    this.roles = parent && roles.length === 0 ? parent.roles : { ...parent?.roles };
    for (const role of roles) this.roles[role] = this;
  }
}

/** The text between two edges of blocks, or two `<br>`s in a row, as pages laid out in tables part theirs. */
export class Paragraph {
  /** Its length, in Latin letters or their worth. */
  readonly size: number;
  /** The shares of its text that are in links, in bold type, and in italics or small type. */
  readonly linked: number;
  readonly bold: number;
  readonly slight: number;
  readonly links: number;
  /** The pictures, and the controls of forms, since the paragraph before. */
  readonly images: number;
  readonly controls: number;

  constructor(
    readonly index: number,
    readonly text: string,
    /** The innermost box that holds all of it. */
    readonly box: Box,
    draft: ParagraphDraft,
  ) {
    this.size = sizeOf(text);
    this.linked = draft.linked / draft.all;
    this.bold = draft.bold / draft.all;
    this.slight = draft.slight / draft.all;
    this.links = draft.links;
    this.images = draft.images;
    this.controls = draft.controls;
  }
}

export interface Layout {
  paragraphs: Paragraph[];
  /** In page order, so the first is the body. */
  boxes: Box[];
  hasNoscript: boolean;
}

/** What is inside these is not shown as the page's text. */
const OPAQUE = tagNames("video audio canvas");
const CONTROLS = tagNames("input select textarea button");
const BOLD = tagNames("b strong");
const SLIGHT = tagNames("i em small cite");
/** One such character says about as much as three Latin letters. */
const DENSE_SCRIPT = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/g;
/** Stands for a `<br>` until white space is collapsed. The parser leaves no NUL in any text. */
const BREAK = "\0";

/** The body's classes describe the whole site, so it has no roles. */
const BODY = new Naming(true, "<body>", [], "");

const sizeOf = (text: string): number => text.length + 2 * (text.length - text.replace(DENSE_SCRIPT, "").length);

function isSlight(element: Element): boolean {
  if (element.tagName !== "font") return SLIGHT.has(element.tagName);
  return /^(?:1|-2)$/.test(attributeText(element, "size"));
}

const emptyDraft = () => ({ text: "", all: 0, linked: 0, bold: 0, slight: 0, links: 0, images: 0, controls: 0 });
type ParagraphDraft = ReturnType<typeof emptyDraft>;

/** What a draft has gained since an earlier copy of it. */
function since(earlier: ParagraphDraft, draft: ParagraphDraft): ParagraphDraft {
  const gained = { ...draft, text: draft.text.slice(earlier.text.length) };
  for (const count of ["all", "linked", "bold", "slight", "links", "images", "controls"] as const)
    gained[count] -= earlier[count];
  return gained;
}

class LayoutReader implements Layout {
  readonly paragraphs: Paragraph[] = [];
  readonly boxes: Box[] = [];
  hasNoscript = false;
  /** How many elements of each kind are open. */
  private readonly open = { link: 0, bold: 0, slight: 0, pre: 0 };
  /** The paragraph being read, with counts of its characters. */
  private draft = emptyDraft();
  /** The draft as it was at its last `<br>`. */
  private earlierLines: ParagraphDraft | undefined;
  private draftBox: Box | undefined;
  /** The outermost box that has been the current one since the draft began. */
  private outermost: Box | undefined;
  private afterBreak = false;

  constructor(
    body: TextBox,
    private readonly withNoscript: boolean,
  ) {
    this.readChildren(body, this.openBox(body.element, BODY, undefined));
    this.endParagraph();
    for (const box of this.boxes.slice(0, 1)) box.end = this.paragraphs.length;
  }

  private openBox(element: Element, naming: Naming, parent: Box | undefined): Box {
    const box = new Box(element, naming, parent, this.boxes.length, this.paragraphs.length);
    this.boxes.push(box);
    return box;
  }

  private readChildren(parent: TextBox, box: Box): void {
    let inner = parent.firstChild;
    for (const child of parent.element.childNodes) {
      if (inner && child === inner.element) {
        if (this.shows(inner)) this.readElement(inner, box);
        inner = inner.nextSibling;
      } else if (isText(child)) this.readText(child.value, box);
      else if (isElement(child) && !isHidden(child)) this.meet(child.tagName, isBlock(child), box);
    }
  }

  private shows({ element, isHidden }: TextBox): boolean {
    if (element.tagName !== "noscript") return !isHidden;
    this.hasNoscript = true;
    return this.withNoscript;
  }

  /** What an element does whatever is in it. The outline leaves out some, such as a `<select>`. */
  private meet(tag: string, block: boolean, parent: Box): void {
    if (tag === "img") {
      this.draft.images++;
      parent.hasImage = true;
    } else if (CONTROLS.has(tag)) this.draft.controls++;
    if (block) this.endParagraph();
  }

  private readElement(textBox: TextBox, parent: Box): void {
    const { element, naming } = textBox;
    const tag = element.tagName;
    if (tag === "br") {
      this.readBreak();
      return;
    }
    const block = naming.isBlock;
    this.meet(tag, block, parent);
    if (element.childNodes.length === 0 || OPAQUE.has(tag)) return;
    if (!block && naming.isForScreenReaders) return;
    const box = block || naming.roles.length > 0 ? this.openBox(element, naming, parent) : parent;

    const kind = kindOf(element);
    if (kind === "link") this.draft.links++;
    if (kind) this.open[kind]++;
    this.readChildren(textBox, box);
    if (block) this.endParagraph();
    if (kind) this.open[kind]--;

    if (box === parent) return;
    parent.hasImage ||= box.hasImage;
    // An inline box may close in the middle of a paragraph.
    box.end = this.paragraphs.length + (this.draft.all > 0 ? 1 : 0);
    if (this.outermost === box) this.outermost = parent;
  }

  private readBreak(): void {
    if (this.open.pre === 0 && (this.afterBreak || this.endsInMenu())) this.endParagraph();
    else {
      this.draft.text += BREAK;
      this.earlierLines = { ...this.draft };
    }
    this.afterBreak = true;
  }

  /** Whether the draft's last line is a row of links, which old pages part from their text by just one `<br>`. */
  private endsInMenu(): boolean {
    const { draft, earlierLines: { links = 0, linked = 0, all = 0 } = {} } = this;
    return draft.links - links >= 3 && draft.linked - linked > 0.7 * (draft.all - all);
  }

  private readText(text: string, box: Box): void {
    const { draft, open } = this;
    const { length } = text.trim();
    if (length > 0 || draft.all > 0) draft.text += text;
    if (length === 0) return;
    draft.all += length;
    if (open.link) draft.linked += length;
    if (open.bold) draft.bold += length;
    if (open.slight) draft.slight += length;
    this.outermost ??= box;
    this.draftBox = this.outermost;
    this.afterBreak = false;
  }

  private endParagraph(): void {
    const { draft, draftBox: box, earlierLines } = this;
    if (!box) {
      this.earlierLines = undefined;
      draft.text = "";
      draft.links = 0;
      return;
    }
    if (earlierLines && this.endsInMenu()) {
      this.addParagraph(earlierLines, box);
      this.addParagraph(since(earlierLines, draft), box);
    } else this.addParagraph(draft, box);
    this.earlierLines = undefined;
    this.draft = emptyDraft();
    this.draftBox = undefined;
    this.outermost = undefined;
  }

  private addParagraph(draft: ParagraphDraft, box: Box): void {
    const text = this.open.pre > 0 ? preformatted(draft.text) : flowed(draft.text);
    if (!/[^\s\p{Cf}]/u.test(text)) return;
    this.paragraphs.push(new Paragraph(this.paragraphs.length, text, box, draft));
  }
}

function kindOf(element: Element): "link" | "bold" | "slight" | "pre" | undefined {
  const tag = element.tagName;
  // Old pages leave `<a name>` open around whole sections.
  if (tag === "a") return attributeOf(element, "href") && "link";
  if (tag === "pre" || tag === "xmp" || tag === "plaintext") return "pre";
  if (BOLD.has(tag)) return "bold";
  return isSlight(element) ? "slight" : undefined;
}

function flowed(text: string): string {
  return text.includes(BREAK) ? text.split(BREAK).map(collapse).filter(Boolean).join("\n") : collapse(text);
}

/** Keeps the lines, their indentation, and one blank line where there were any. */
function preformatted(text: string): string {
  const lines = text.replaceAll(BREAK, "\n").split("\n");
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

/** `withNoscript` gives the page as a browser without scripts shows it. */
export function layoutOf(body: TextBox, withNoscript = false): Layout {
  const { paragraphs, boxes, hasNoscript } = new LayoutReader(body, withNoscript);
  // An inline box may have counted on a paragraph that turned out to be blank.
  for (const box of boxes) box.end = Math.min(box.end, paragraphs.length);
  return { paragraphs, boxes, hasNoscript };
}
