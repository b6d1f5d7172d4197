// The document as it is shown, written as plain HTML that any parser reads back the same.

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const XHTML = "http://www.w3.org/1999/xhtml";
const EMPTY = names(
  "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr",
);
const RAW_TEXT = names("script style xmp noembed noframes iframe");
const DROPS_FIRST_LINE_FEED = names("pre textarea listing");
const ADDRESSES = names("href src action poster data background cite");
const BLOCKS =
  names(`address article aside blockquote center details dialog dd div dl dt fieldset figcaption figure footer
  form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre section summary table ul`);
/** A script can nest these in a way that a parser undoes, by closing the outer one. */
const CLOSED_BY: Record<string, Set<string>> = { p: BLOCKS, a: names("a") };
/** An element that does nothing, but past which a parser closes no other. */
const BARRIER = "applet";
const ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;" };

/** Closed ones too, which their hosts don't give away. */
export const shadowRoots: WeakMap<Element, ShadowRoot> = new WeakMap();
/** What the frame in an element shows. */
export const frameContents: WeakMap<object, string> = new WeakMap();

const escaped = (text: string, signs = /[&<>\r]/g): string => text.replace(signs, (sign) => ESCAPES[sign] ?? sign);

/** A form's fields hide its own properties of the same name, so they are asked of the prototype. */
const own = <Key extends keyof Element>(element: Element, key: Key): Element[Key] =>
  Reflect.get(Element.prototype, key, element);

/** The content of a script or the like, so that it ends where its element does. */
function rawText(name: string, text: string): string {
  const safe = text.replace(new RegExp(`<(?=/${name})`, "gi"), "<\\");
  // After an open comment and a script's start tag, a parser passes over the next end tag.
  const lastComment = safe.lastIndexOf("<!--");
  return name === "script" && lastComment > safe.lastIndexOf("-->") && /<script/i.test(safe) ? `${safe}\n-->` : safe;
}

type Attribute = Pick<Attr, "name" | "value">;

/** What a script puts into a field shows, but changes no attribute. */
function shownAttributes(element: Element): Attribute[] {
  const attributes = [...own(element, "attributes")];
  const isFilled =
    element instanceof HTMLInputElement &&
    /^(text|search|number|date|email|url|tel)$/.test(element.type) &&
    element.value !== element.defaultValue;
  return isFilled
    ? [...attributes.filter(({ name }) => name !== "value"), { name: "value", value: element.value }]
    : attributes;
}

/** A host shows its shadow tree, and a slot what was put into it. */
function shownChildren(element: Element): Node[] {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return assigned;
  const root = shadowRoots.get(element) ?? own(element, "shadowRoot");
  if (root) return [...root.childNodes].filter((child) => !(child instanceof HTMLStyleElement));
  return [...(element instanceof HTMLTemplateElement ? element.content.childNodes : own(element, "childNodes"))];
}

/** `servedAt` is the address against which the reader of the HTML resolves links. A frame gives its body's content. */
export function markupOf(servedAt: string | undefined): string {
  const withoutHash = (url = ""): string => url.replace(/#.*/s, "");
  const hasMoved = !servedAt || withoutHash(document.URL) !== withoutHash(servedAt);
  const parts: string[] = [];
  /** The open elements that a parser may close, each with the place for its barrier. */
  let open: { closedBy: Set<string>; place: number }[] = [];

  function address(value: string): string {
    // A query is sent in the page's encoding, and the result is in UTF-8.
    const isRecoded = document.characterSet !== "UTF-8" && /\?.*[^ -~]/.test(value);
    if ((!hasMoved && !isRecoded) || value.trim() === "") return value;
    return Object.assign(document.createElementNS(XHTML, "a") as HTMLAnchorElement, { href: value }).href;
  }

  function attribute({ name, value }: Attribute): string {
    if (name === "srcset" && hasMoved) value = value.replace(/(?<=^\s*|,\s+|\d[wx],)[^\s,]\S*[^\s,]/g, address);
    return ` ${name}="${escaped(ADDRESSES.has(name) ? address(value) : value, /[&<>"\r]/g)}"`;
  }

  function writeFrame(element: Element): void {
    const content = frameContents.get(element);
    if (!content || element.clientWidth < 2 || element.clientHeight < 2) return;
    guard("div");
    parts.push('<div class="backtrawl-frame">', content, "</div>");
  }

  function guard(name: string): void {
    for (const { closedBy, place } of open) if (closedBy.has(name)) parts[place] = `<${BARRIER}>`;
  }

  function writeElement(element: Element): void {
    const isHtml = own(element, "namespaceURI") === XHTML;
    let name = own(element, "localName");
    if (name === "noscript" || (!servedAt && (name === "base" || name === "style"))) return;
    // A parser takes no content in a frameset.
    if (name === "frameset") name = element === document.body ? "body" : "div";
    if (name === "slot" && element.getRootNode() !== document) return void shownChildren(element).forEach(write);
    guard(name);
    parts.push(`<${name}${shownAttributes(element).map(attribute).join("")}>`);
    const outer = open;
    const place = parts.push("") - 1;
    if (isHtml && RAW_TEXT.has(name)) {
      parts.push(rawText(name, element.textContent ?? ""));
    } else if (!isHtml || !EMPTY.has(name)) {
      if (Object.hasOwn(CLOSED_BY, name)) open = [...outer, { closedBy: CLOSED_BY[name] as Set<string>, place }];
      if (DROPS_FIRST_LINE_FEED.has(name)) parts.push("\n");
      if (element instanceof HTMLTextAreaElement) parts.push(escaped(element.value));
      else shownChildren(element).forEach(write);
    }
    open = outer;
    if (parts[place]) parts.push(`</${BARRIER}>`);
    if (!isHtml || !EMPTY.has(name)) parts.push(`</${name}>`);
    writeFrame(element);
  }

  function write(node: Node): void {
    // A node that another frame made is no instance of this frame's classes.
    const type = own(node as Element, "nodeType");
    if (type === Node.ELEMENT_NODE) writeElement(node as Element);
    else if (type === Node.COMMENT_NODE) parts.push(`<!--${node.nodeValue?.replace(/(^-?|--!?)>/g, "$1&gt;")}-->`);
    else if (type === Node.TEXT_NODE) parts.push(escaped(node.nodeValue ?? ""));
  }

  const { body, documentElement: root } = document;
  if (servedAt && root) writeElement(root);
  else if (body) shownChildren(body).forEach(write);
  return (servedAt && document.compatMode === "CSS1Compat" ? "<!DOCTYPE html>" : "") + parts.join("");
}
