import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { address } from "../address.js";

interface Props {
  url: string;
  at: string;
  /** Gets the page once it is there, without waiting for its images. */
  onPage(page: Document): void;
}

/** An archived page. No script runs in it, so sharing the app's origin gives it nothing. */
export function ArchivedFrame({ url, at, onPage }: Props): JSX.Element {
  const src = address("/archived/page", { at, url });
  const frame = useRef<HTMLIFrameElement>(null);
  const [shown, setShown] = useState("");
  useEffect(() => {
    const timer = setInterval(() => {
      const page = frame.current?.contentDocument;
      if (page && (page.URL === "about:blank" || page.readyState === "loading")) return;
      clearInterval(timer);
      if (page) onPage(page);
      setShown(src);
    }, 15);
    return () => clearInterval(timer);
  }, [src]);
  // With a new frame for each page, the Back button steps through the app's addresses only.
  return (
    <div class="frame" aria-busy={shown !== src}>
      <iframe key={src} ref={frame} src={src} sandbox="allow-same-origin" title="The archived page" />
      {shown !== src && (
        <p class="loading" role="status">
          Opening the page…
        </p>
      )}
    </div>
  );
}
