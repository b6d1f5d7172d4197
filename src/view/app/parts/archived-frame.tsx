import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted } from "../../../model/figures.js";
import { address } from "../address.js";
import { latest, useApi } from "../requests.js";
import { ARCHIVE } from "../start/archive.js";
import { Loaded } from "./loaded.js";
import "./archived-frame.css";

interface Props {
  url: string;
  at: string;
  nth?: number | string;
  /** The place in the page to show, as `#section`. */
  hash?: string;
  /** Gets the page once it is there, without waiting for its images. */
  onPage(page: Document): void;
}

/** A browser opens six connections to the server. Images that wait for an archive must leave some to the app. */
const IMAGES_AT_ONCE = 3;
const HELD = "data-backtrawl-";

const addressOf = (image: Element): string =>
  ["src", "srcset"].map((name) => image.getAttribute(HELD + name) ?? image.getAttribute(name)).join();

/** Starts some of the images that the server held back, those in view first, and gives how many are still to come. */
function startImages(page: Document): number {
  const held = [...page.querySelectorAll(`img:is([${HELD}src], [${HELD}srcset])`)];
  const loading = new Set([...page.querySelectorAll("img")].filter(({ complete }) => !complete).map(addressOf));
  const apart = (image: Element): number =>
    image.getClientRects().length > 0 ? Math.abs(image.getBoundingClientRect().top) : Number.MAX_VALUE;
  const next = loading.size < IMAGES_AT_ONCE ? held.map((image) => [image, apart(image)] as const) : [];
  for (const [image] of next.sort((a, b) => a[1] - b[1])) {
    if (loading.size >= IMAGES_AT_ONCE && !loading.has(addressOf(image))) continue;
    loading.add(addressOf(image));
    for (const name of ["srcset", "src"]) {
      const value = image.getAttribute(HELD + name);
      if (value !== null) image.setAttribute(name, value);
      image.removeAttribute(HELD + name);
    }
  }
  return new Set([...loading, ...held.map(addressOf)]).size;
}

/** Brings in the images of a page from an archive, and says what it still lacks. */
function Arriving({ page }: { page: Document }): JSX.Element | null {
  const [lacking, setLacking] = useState("");
  useEffect(() => {
    const timer = setInterval(() => {
      const images = startImages(page);
      const isWhole = images === 0 && page.readyState === "complete";
      setLacking(isWhole ? "" : images > 0 ? counted(images, "image") : "styles and frames");
      if (isWhole) clearInterval(timer);
    }, 40);
    return () => clearInterval(timer);
  }, [page]);
  return lacking ? (
    <output class="arriving quiet">
      Waiting for {lacking} from {ARCHIVE?.name}…
    </output>
  ) : null;
}

/** An archived page. No script runs in it, so sharing the app's origin gives it nothing. */
export function ArchivedFrame({ url, at, nth, hash = "", onPage }: Props): JSX.Element {
  const src = address("/archived/page", { at, url, nth });
  const capture = latest(useApi("capture", { url, at, nth }));
  const isHeld = capture.value !== undefined;
  const frame = useRef<HTMLIFrameElement>(null);
  const [shown, setShown] = useState<{ src: string; page: Document | null | undefined }>();
  const page = shown?.src === src && isHeld ? shown.page : undefined;
  // To change a frame's `src` would be a step of its own for the Back button.
  const firstSrc = useMemo(() => src + hash, [src]);
  useEffect(() => {
    if (!isHeld) return;
    const timer = setInterval(() => {
      const page = frame.current?.contentDocument;
      if (page && (page.URL === "about:blank" || page.readyState === "loading")) return;
      clearInterval(timer);
      if (page) onPage(page);
      setShown({ src, page });
    }, 15);
    return () => clearInterval(timer);
  }, [src, isHeld]);
  useEffect(() => {
    if (hash && page?.location && page.location.hash !== hash) page.location.replace(src + hash);
  }, [page, hash]);
  const isOpening = capture.error === undefined && page === undefined;
  // With a new frame for each page, the Back button steps through the app's addresses only.
  return (
    <div class="frame" aria-busy={isOpening}>
      {isHeld && <iframe key={src} ref={frame} src={firstSrc} sandbox="allow-same-origin" title="The archived page" />}
      {page === undefined && (
        <Loaded
          from={{ ...capture, value: undefined }}
          doing={ARCHIVE && !isHeld ? `Fetching the page from ${ARCHIVE.name}` : "Opening the page"}
          children={() => null}
        />
      )}
      {ARCHIVE && page && <Arriving key={src} page={page} />}
    </div>
  );
}
