// Following an archived page's links. Each is a step of the app's, so that a reload, a bookmark and Back all keep it.
import { useEffect } from "preact/hooks";
import { address, changed, currentParams, go } from "../address.js";

export const NUMBER = "data-backtrawl";

type FrameElement = HTMLIFrameElement;

/** What links have opened in the page's frames: each frame's path of element numbers, and the query that it shows. */
export function openedFrames(): [path: string, query: string][] {
  const parts = currentParams().frames?.split(" ") ?? [];
  return parts.map((part) => /^([\d.]*):?(.*)$/.exec(part)?.slice(1) as [string, string]);
}

/** The frames at any depth, each before those inside it. */
const framesIn = (page: Document | null): FrameElement[] =>
  [...(page?.querySelectorAll<FrameElement>("frame, iframe") ?? [])].flatMap((frame) => [
    frame,
    ...framesIn(frame.contentDocument),
  ]);

/** The frame that holds a document, unless that is the page itself. */
function frameOf(inner: Document): FrameElement | undefined {
  const frame = inner.defaultView?.frameElement as FrameElement | null;
  return frame?.hasAttribute(NUMBER) ? frame : undefined;
}

function pathOf(frame: FrameElement): string {
  const outer = frameOf(frame.ownerDocument);
  return `${outer ? `${pathOf(outer)}.` : ""}${frame.getAttribute(NUMBER)}`;
}

/** The frame in which a browser would open the link. A new window's page takes the place of this one. */
function targetOf(link: Element, page: Document): FrameElement | undefined {
  const [own, name] = [frameOf(link.ownerDocument), link.getAttribute(`${NUMBER}-target`) ?? "_self"];
  if (/^_self$/i.test(name)) return own;
  if (/^_parent$/i.test(name)) return own && frameOf(own.ownerDocument);
  return framesIn(page).find((frame) => frame.getAttribute(`${NUMBER}-name`) === name);
}

function follow(event: MouseEvent, page: Document): void {
  const link = (event.target as Element).closest(":is(a, area)[href]");
  if (!link) return;
  event.preventDefault();
  const to = new URL(link.getAttribute("href") ?? "", link.ownerDocument.URL);
  const frame = targetOf(link, page);
  const { url, near } = Object.fromEntries(to.searchParams);
  if (frame) {
    const path = pathOf(frame);
    const others = openedFrames().filter(([own]) => !`${own}.`.startsWith(`${path}.`));
    const frames = [...others, [path, to.search.slice(1) + to.hash]].map((pair) => pair.join(":"));
    go(changed({ frames: frames.join(" ") }) + location.hash);
  } else if (!near) go(changed({}) + (to.hash || "#top"));
  else if (event.ctrlKey || event.metaKey) open(address("/page", { url, near }) + to.hash);
  else go(address("/page", { url, near }) + to.hash);
  // The address may name this place already, though the user has scrolled away from it.
  const own = link.ownerDocument;
  if (to.hash && to.search === own.location?.search && frame === frameOf(own)) own.location.replace(to);
}

/** Makes the links of the page and of its frames work, and shows in each frame what the address says. */
export function useFollowing(page: Document | undefined): void {
  useEffect(() => {
    if (!page) return;
    const onClick = (event: MouseEvent): void => follow(event, page);
    const shown = new WeakMap<FrameElement, string>();
    function tend(): void {
      const opened = new Map(openedFrames());
      for (const frame of framesIn(page ?? null)) {
        // A frame's document is replaced whenever it loads, and takes a listener only once.
        frame.contentDocument?.addEventListener("click", onClick);
        const query = opened.get(pathOf(frame));
        const wanted = query
          ? `${address("/archived/page").split("?")[0]}?${query}`
          : (frame.getAttribute("src") ?? "about:blank");
        if (wanted !== (shown.get(frame) ?? frame.getAttribute("src") ?? "about:blank")) {
          frame.contentWindow?.location.replace(wanted);
        }
        shown.set(frame, wanted);
      }
    }
    page.addEventListener("click", onClick);
    tend();
    const timer = page.querySelector("frame, iframe") ? setInterval(tend, 30) : undefined;
    return () => clearInterval(timer);
  }, [page]);
}
