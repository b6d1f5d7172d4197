// The HTML standard's rules for building a tree, as far as they decide which text is shown, and where words part.
import { decodeHTMLAttribute } from "entities/decode";
import type { TagReader } from "../links/tags.js";
import { hides, tagNames } from "../visibility.js";
import { type ElementKind, kindNamed } from "./element-kinds.js";
import { NEEDS_TREE, type OpenElement, OpenElements } from "./open-elements.js";

const [P, BUTTON, RUBY] = [kindNamed("p"), kindNamed("button"), kindNamed("ruby")];
const [TBODY, TR] = [kindNamed("tbody"), kindNamed("tr")];

const isHeading = (kind: ElementKind): boolean => kind.rule === "heading";
const isTable = ({ name }: ElementKind): boolean => name === "table";
const endsScope = (kind: ElementKind): boolean => kind.endsScope;
const endsListScope = (kind: ElementKind): boolean => kind.endsScope || kind.name === "ul" || kind.name === "ol";
const shieldsItem = ({ isSpecial, name }: ElementKind): boolean =>
  isSpecial && name !== "div" && name !== "p" && name !== "address";

const LEAVES_FOREIGN =
  tagNames(`b big blockquote body br center code dd div dl dt em embed font h1 h2 h3 h4 h5 h6 head hr i
  img li listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var`);
const HOLDS_HTML = tagNames("foreignobject desc title mi mo mn ms mtext annotation-xml");
/** In a template, these change how later tags are read. */
const UNSETTLES_TEMPLATE = tagNames("svg math select");

/** What the rules must ask of the page's own parser, which is seldom. */
export interface PageQuestions {
  isQuirky(): boolean;
  haveSameAttributes(a: OpenElement, b: OpenElement): boolean;
}

/** Takes the tags and text of a page's body. Throws `NEEDS_TREE` at what it doesn't cover. */
export class TreeRules {
  readonly elements: OpenElements;
  private form: OpenElement | "closed" | undefined;
  private select: OpenElement | undefined;
  /** Whether the last part of a table was a column, which keeps the white space before stray text. */
  private isAfterColumn = false;
  /** The outermost open `svg` or `math`. */
  private foreign: OpenElement | undefined;

  constructor(
    private readonly tags: TagReader,
    private readonly page: PageQuestions,
  ) {
    this.elements = new OpenElements(page.haveSameAttributes);
  }

  get inForeign(): boolean {
    return this.foreign?.isOpen === true;
  }

  /** White space alone is no content between cells, and elsewhere is a gap. */
  space(): void {
    if (this.elements.current.beforeTable) return;
    if (!this.select?.isOpen && !this.inForeign) this.elements.reopenFormatting();
    this.elements.addGap();
  }

  text(start: number, end: number): void {
    if (this.isAfterColumn && this.elements.current.beforeTable) throw NEEDS_TREE;
    if (!this.select?.isOpen && !this.inForeign) this.elements.reopenFormatting();
    this.elements.addText(start, end);
  }

  /** Takes the tag that the reader is at. */
  tag(): void {
    const { name, closing } = this.tags;
    const kind = kindNamed(name);
    if (this.inForeign) this.inForeignContent(kind, closing);
    else if (this.select?.isOpen && !this.leavesSelect(kind, closing, this.select)) return;
    else if (closing && this.elements.current.kind === kind && kind.isPlain) this.elements.close();
    else if (closing) this.endTag(kind);
    else this.startTag(kind);
  }

  private isHidden(kind: ElementKind): boolean {
    const hidden = this.tags.attribute("hidden");
    const style = this.tags.attribute("style");
    if (hidden === undefined && style === undefined) return kind.isNeverShown;
    // Some bytes outside ASCII are white space, which only the decoded value shows.
    if (style && /[\x80-\xff]/.test(style) && /none|hidden|&/i.test(style)) throw NEEDS_TREE;
    return hides(kind.name, hidden && decodeHTMLAttribute(hidden), style && decodeHTMLAttribute(style));
  }

  private open(kind: ElementKind): OpenElement {
    return this.elements.open(kind, this.isHidden(kind));
  }

  private openEmpty(kind: ElementKind): void {
    if (kind.isBlock && !this.isHidden(kind)) this.elements.addGap();
  }

  private closeParagraph(): void {
    if (this.elements.current.mayBeInParagraph) this.elements.closeThrough(this.elements.inScope(P, BUTTON));
  }

  /** Whether the innermost part of a table is one that holds no content of its own. */
  private get betweenCells(): boolean {
    return this.elements.current.tablePart?.beforeTable !== undefined;
  }

  private startTag(kind: ElementKind): void {
    const { elements, tags } = this;
    switch (kind.rule) {
      case "ignored":
        return;
      case "unsupported":
        throw NEEDS_TREE;
      case "template":
        this.skipTemplate();
        return;
      case "raw":
        this.rawText(kind);
        return;
      case "tablePart":
        this.startTablePart(kind);
        return;
      case "table":
        if (this.betweenCells) elements.closeThrough(elements.inScope(kind) ?? elements.find(isTable, isTable));
        if (elements.inScope(P, BUTTON) && !this.page.isQuirky()) this.closeParagraph();
        elements.openTable(kind, this.isHidden(kind));
        return;
      case "form":
        if (this.form) return;
        if (this.betweenCells) {
          if (!elements.current.beforeTable) this.openEmpty(kind);
          this.form = "closed";
          return;
        }
        this.closeParagraph();
        this.form = this.open(kind);
        return;
      case "hr":
        this.closeParagraph();
        this.openEmpty(kind);
        return;
      case "item": {
        const isPeer = ({ name }: ElementKind): boolean =>
          kind.name === "li" ? name === "li" : name === "dd" || name === "dt";
        elements.closeThrough(elements.find(isPeer, shieldsItem));
        this.closeParagraph();
        this.open(kind);
        return;
      }
      case "heading":
      case "block":
      case "p":
        this.closeParagraph();
        if (isHeading(kind) && isHeading(elements.current.kind)) elements.close();
        this.open(kind);
        if (kind.name === "pre" || kind.name === "listing") this.skipLineBreak();
        return;
      case "ruby":
        if (elements.inScope(RUBY)) elements.closeImplied(kind.name === "rp" || kind.name === "rt" ? "rtc" : undefined);
        this.open(kind);
        return;
      case "formatting":
        this.startFormatting(kind);
        return;
      case "void":
        if (kind.name === "input" && this.betweenCells && tags.attribute("type")?.toLowerCase() === "hidden") return;
        elements.reopenFormatting();
        this.openEmpty(kind);
        return;
      case "button":
        elements.closeThrough(elements.inScope(kind));
        break;
      case "option":
        if (elements.current.kind.name === "option") elements.close();
        break;
    }
    elements.reopenFormatting();
    const element = this.open(kind);
    if (kind.rule === "object") elements.markFormatting();
    else if (kind.rule === "select") this.select = element;
    else if (kind.rule === "foreign" && tags.selfClosing) elements.close();
    else if (kind.rule === "foreign") this.foreign = element;
  }

  private endTag(kind: ElementKind): void {
    const { elements } = this;
    switch (kind.rule) {
      case "formatting":
        elements.closeFormatting(kind);
        return;
      case "p":
        if (elements.inScope(P, BUTTON)) this.closeParagraph();
        else elements.addGap();
        return;
      case "heading":
        elements.closeThrough(elements.find(isHeading, endsScope));
        return;
      case "item":
      case "block":
      case "button":
        if (kind.name === "li" && elements.current.kind !== kind)
          elements.closeThrough(elements.find((open) => open === kind, endsListScope));
        else elements.closeThrough(elements.inScope(kind));
        return;
      case "object":
        if (!elements.inScope(kind)) return;
        elements.closeThrough(elements.inScope(kind));
        elements.clearFormatting();
        return;
      case "form": {
        const { form } = this;
        this.form = undefined;
        if (!form || !elements.inScope(kind)) return;
        elements.closeImplied();
        if (form !== "closed") elements.remove(form);
        return;
      }
      case "table":
      case "tablePart":
        this.closeTablePart(this.inTableScope(kind));
        return;
      default:
        if (kind.name === "br") {
          elements.reopenFormatting();
          elements.addGap();
        } else elements.closeInline(kind);
    }
  }

  private startFormatting(kind: ElementKind): void {
    const { elements, tags } = this;
    const anchor = kind.name === "a" && elements.lastFormatting(kind);
    if (anchor) {
      const isReachable = elements.isInScope(anchor);
      elements.closeFormatting(kind);
      if (isReachable && anchor.isOpen) throw NEEDS_TREE;
      elements.remove(anchor);
      elements.forgetFormatting(anchor);
    }
    elements.reopenFormatting();
    if (kind.name === "nobr" && elements.inScope(kind)) {
      elements.closeFormatting(kind);
      elements.reopenFormatting();
    }
    const element = this.open(kind);
    element.tagStart = tags.start;
    element.tagEnd = tags.end;
    elements.addFormatting(element);
  }

  private inTableScope(kind: ElementKind): OpenElement | undefined {
    return this.elements.find((open) => open === kind, isTable);
  }

  private closeTablePart(part: OpenElement | undefined): void {
    if (part && !this.betweenCells) this.elements.clearFormatting();
    this.elements.closeThrough(part);
  }

  /** Closes what can't hold the part, and opens the row group and the row that it lacks. */
  private startTablePart(kind: ElementKind): void {
    const { elements } = this;
    const level = levelOf(kind);
    for (let part = elements.current.tablePart; part; part = elements.current.tablePart) {
      const outer = levelOf(part.kind);
      if (!part.beforeTable || outer >= level) {
        this.closeTablePart(part);
        continue;
      }
      elements.closeInside(part);
      if (outer < level - 1) elements.openTablePart(outer === 0 ? TBODY : TR, false);
      else {
        this.isAfterColumn = kind.name.startsWith("col");
        if (!this.isAfterColumn) elements.openTablePart(kind, this.isHidden(kind));
        return;
      }
    }
  }

  /** Takes a tag inside a `select`, and says whether it ended that and is still to be taken. */
  private leavesSelect(kind: ElementKind, closing: boolean, select: OpenElement): boolean {
    const { elements } = this;
    const { name, rule } = kind;
    const isOfTable = (rule === "table" || rule === "tablePart") && !name.startsWith("col") && select.tablePart;
    const isControl = !closing && (name === "input" || name === "keygen" || name === "textarea");
    if (rule === "select" || isControl || (isOfTable && (!closing || this.inTableScope(kind)))) {
      elements.closeThrough(select);
      return rule !== "select";
    }
    if (closing) {
      if (rule === "option")
        elements.closeThrough(
          elements.find(
            (open) => open === kind,
            ({ isSpecial }) => isSpecial,
          ),
        );
    } else if (rule === "option" || rule === "hr") {
      if (elements.current.kind.name === "option") elements.close();
      if (name !== "option" && elements.current.kind.name === "optgroup") elements.close();
      if (rule === "hr") this.openEmpty(kind);
      else this.open(kind);
    } else if (name === "script") this.rawText(kind);
    else if (rule === "raw" || rule === "unsupported" || rule === "template") throw NEEDS_TREE;
    return false;
  }

  private inForeignContent(kind: ElementKind, closing: boolean): void {
    const { elements, tags } = this;
    if (closing) {
      const foreign = elements.stack.slice(elements.stack.lastIndexOf(this.foreign as OpenElement));
      const element = foreign.findLast((open) => open.kind.name === kind.name);
      if (!element) throw NEEDS_TREE;
      elements.closeThrough(element);
      return;
    }
    if (LEAVES_FOREIGN.has(kind.name) || HOLDS_HTML.has(elements.current.kind.name)) throw NEEDS_TREE;
    // Here no element holds raw text, though the reader takes some for such.
    const { contentStart, end, page } = tags;
    if (end > contentStart && page.bytes.subarray(contentStart, end).includes(0x3c)) throw NEEDS_TREE;
    tags.end = contentStart;
    this.open(kind);
    if (tags.selfClosing) elements.close();
  }

  /** Takes an element that holds no tags, with its end tag. */
  private rawText(kind: ElementKind): void {
    const { elements, tags } = this;
    tags.skipContent();
    if (kind.name === "textarea") {
      this.open(kind);
      elements.addText(tags.contentStart, tags.end);
      elements.close();
    }
    tags.next();
  }

  private skipLineBreak(): void {
    const { tags } = this;
    if (tags.page.holds(tags.end, "&")) throw NEEDS_TREE;
    if (tags.page.holds(tags.end, "\r")) tags.end++;
    if (tags.page.holds(tags.end, "\n")) tags.end++;
  }

  private skipTemplate(): void {
    const { tags } = this;
    let isUnsettled = false;
    while (tags.next()) {
      const { name, rule, endsScope } = kindNamed(tags.name);
      if (rule === "template" && tags.closing) return;
      if (
        rule === "template" ||
        rule === "unsupported" ||
        rule === "tablePart" ||
        endsScope ||
        tags.page.holds(tags.start, "<![CDATA[")
      )
        throw NEEDS_TREE;
      isUnsettled ||= UNSETTLES_TEMPLATE.has(name);
      if (rule !== "raw" || tags.closing) continue;
      if (isUnsettled) throw NEEDS_TREE;
      tags.skipContent();
    }
  }
}

/** How deep in a table a part lies: 0 for the table, and 3 for a cell. */
function levelOf({ name }: ElementKind): number {
  return name === "td" || name === "th" ? 3 : name === "tr" ? 2 : name === "table" ? 0 : 1;
}
