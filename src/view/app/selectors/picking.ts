import { colourOf } from "./fields.js";

const NUMBER = "data-backtrawl";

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

/** Outlines what each field matches, in its colour. */
export function outlineMatches(page: Document, byField: number[][]): void {
  const rules = byField.map((numbers, index) => {
    const selector = numbers.slice(0, 1000).map((number) => `[${NUMBER}="${number}"]`);
    return `:where(${selector.join()}) { outline: 2px solid ${colourOf(index)} !important; outline-offset: 1px !important }`;
  });
  sheetIn(page, "matches").textContent = rules.join("\n");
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
export function enablePicking(
  page: Document,
  onPick: (element: number) => void,
  onPoint: (text: string) => void,
): void {
  let pointed: Element | undefined;
  function point(element: Element | null | undefined): void {
    pointed = element?.closest(`[${NUMBER}]`) ?? undefined;
    sheetIn(page, "pointer").textContent = `* { cursor: crosshair !important } iframe { pointer-events: none }
      [${NUMBER}="${pointed?.getAttribute(NUMBER)}"] { outline: 2px dashed #111 !important; box-shadow: inset 0 0 0 100vmax #ffd54a55 !important }`;
  }
  function pick(event: Event): void {
    event.preventDefault();
    if (pointed) onPick(Number(pointed.getAttribute(NUMBER)));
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
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    point(moved(page, pointed, event.key) ?? pointed);
    pointed?.scrollIntoView({ block: "nearest" });
    onPoint(`${pointed?.localName}: ${pointed?.textContent?.trim().slice(0, 100)}`);
  });
}
