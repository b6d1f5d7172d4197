// Pointing at the elements of the archived page, and marking them.
import { NUMBER } from "../pages/following.js";
import { colourVariable } from "./fields.js";

const isShown = (element: Element): boolean => element.getClientRects().length > 0;

const holdsValue = (element: Element): boolean =>
  element.localName === "img" ||
  [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.nodeValue?.trim());

/** A style sheet of the app's in the page. The page's own elements stay as they are. */
function sheetIn(page: Document, name: string): Element {
  const style =
    page.querySelector(`style[${NUMBER}="${name}"]`) ?? page.documentElement.appendChild(page.createElement("style"));
  style.setAttribute(NUMBER, name);
  return style;
}

/** Outlines what each field matches in its colour, and the containers that make the rows. */
export function outlineMatches(page: Document, byField: number[][], rows: number[]): void {
  const colour = (variable: string): string => getComputedStyle(document.documentElement).getPropertyValue(variable);
  const outlines = byField.map((numbers, index) => ({ numbers, line: `solid ${colour(colourVariable(index))}` }));
  const rules = [{ numbers: rows, line: `dotted ${colour("--mark")}` }, ...outlines].map(({ numbers, line }) => {
    const selector = numbers.slice(0, 1000).map((number) => `[${NUMBER}="${number}"]`);
    return `:where(${selector.join()}) { outline: 2px ${line} !important; outline-offset: 1px !important }`;
  });
  sheetIn(page, "matches").textContent = rules.join("\n");
}

const numberOf = (element: Element): number => Number(element.getAttribute(NUMBER));

/** The next element around one, and the next inside it on the way to the one `clicked`, that hold other text than it does. */
export function neighboursOf(page: Document, number: number, clicked: number): { wider?: number; narrower?: number } {
  const [element, inner] = [number, clicked].map((one) => page.querySelector(`[${NUMBER}="${one}"]`));
  const isSame = (other: Element): boolean => other.textContent?.trim() === element?.textContent?.trim();
  const outward = (from: Element | null | undefined): Element | undefined =>
    from?.parentElement?.closest(`body [${NUMBER}]`) ?? undefined;
  const inward = (from: Element | null | undefined): Element | undefined => {
    const parts = [...(from?.children ?? [])].filter((part) => part.hasAttribute(NUMBER) && isShown(part));
    return parts.find((part) => part.contains(inner ?? null)) ?? parts.find((part) => part.textContent?.trim());
  };
  let [wider, narrower] = [outward(element), inward(element)];
  while (wider && isSame(wider)) wider = outward(wider);
  while (narrower && isSame(narrower)) narrower = inward(narrower);
  // The click itself may have fallen on a link inside a heading with the same text.
  for (
    let deeper = narrower;
    deeper && narrower && deeper.textContent === narrower.textContent;
    deeper = inward(deeper)
  )
    if (deeper === inner) narrower = deeper;
  return { wider: wider && numberOf(wider), narrower: narrower && numberOf(narrower) };
}

export interface PointerListener {
  /** `isExact` says that the user widened or narrowed the pick to this element. */
  onPick(element: number, isExact: boolean): void;
  onPoint(text: string): void;
  onCancel(): void;
}

/** Where an arrow key leads: up and down through the page's texts and images, left to what encloses, right to a part. */
function moved(page: Document, from: Element | undefined, key: string): Element | null | undefined {
  const stops = [...page.querySelectorAll(`body [${NUMBER}]`)].filter(
    (element) => holdsValue(element) && isShown(element),
  );
  if (!from) return stops[0];
  const lies = (element: Element, where: number): boolean => (from.compareDocumentPosition(element) & where) !== 0;
  if (key === "ArrowDown") return stops.find((element) => lies(element, Node.DOCUMENT_POSITION_FOLLOWING));
  if (key === "ArrowUp") return stops.findLast((element) => lies(element, Node.DOCUMENT_POSITION_PRECEDING));
  return key === "ArrowLeft" ? from.parentElement?.closest(`body [${NUMBER}]`) : [...from.children].find(isShown);
}

/** Lets the user point at an element with the mouse or the arrow keys, and pick it with a click or Enter. */
export function enablePicking(page: Document, listener: { current: PointerListener }): void {
  let pointed: Element | undefined;
  let isExact = false;
  function point(element: Element | null | undefined): void {
    isExact = false;
    pointed = element?.closest(`[${NUMBER}]`) ?? undefined;
    sheetIn(page, "pointer").textContent = `* { cursor: crosshair !important } iframe { pointer-events: none }
      [${NUMBER}="${pointed?.getAttribute(NUMBER)}"] { outline: 2px dashed #111 !important; box-shadow: inset 0 0 0 100vmax #ffd54a55 !important }`;
  }
  function pick(event: Event): void {
    event.preventDefault();
    if (pointed) listener.current.onPick(numberOf(pointed), isExact);
  }
  // Tab then leaves the page in one step, however many links it has.
  for (const element of page.querySelectorAll(
    `[${NUMBER}]:is(a, area, button, input, select, textarea, summary, iframe, [tabindex])`,
  )) {
    element.setAttribute("tabindex", "-1");
  }
  point(undefined);
  page.addEventListener("mousemove", (event) => event.target === pointed || point(event.target as Element));
  page.documentElement.addEventListener("mouseleave", () => point(undefined));
  page.addEventListener("click", (event) => {
    point(event.target as Element);
    pick(event);
  });
  page.addEventListener("keydown", (event) => {
    if (event.key === "Enter") pick(event);
    if (event.key === "Escape") {
      point(undefined);
      listener.current.onCancel();
    }
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    point(moved(page, pointed, event.key) ?? pointed);
    isExact = /Left|Right/.test(event.key);
    pointed?.scrollIntoView({ block: "nearest" });
    listener.current.onPoint(`${pointed?.localName}: ${pointed?.textContent?.trim().slice(0, 100)}`);
  });
}
