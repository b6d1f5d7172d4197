import "./styles/base.css";
import { type JSX, render } from "preact";
import { useEffect, useErrorBoundary, useMemo, useRef } from "preact/hooks";
import { address, BASE, currentPath, useAddress } from "./address.js";
import { Links } from "./links/links.js";
import { Overview } from "./overview/overview.js";
import { Page } from "./pages/page.js";
import { Pages } from "./pages/pages.js";
import { keepScrollPositions } from "./scrolling.js";
import { Builder } from "./selectors/builder.js";
import { ARCHIVE, lacksSite, openNamedSite } from "./start/archive.js";
import { Start } from "./start/start.js";
import { Text } from "./text/text.js";
import { setViewTitle } from "./title.js";

const VIEWS: Record<string, [title: string, View: () => JSX.Element]> = {
  "/": ARCHIVE ? ["Start", Start] : ["Overview", Overview],
  "/pages": ["Pages", Pages],
  "/page": ["Pages", Page],
  "/text": ["Text", Text],
  "/selectors": ["Selectors", Builder],
  "/links": ["Links", Links],
};

/** Each tab leads back to where the user left it, so that a look at another view loses no recipe. */
const TABS = new Map(["/", "/pages", "/text", "/selectors", "/links"].map((path) => [path, address(path)]));

function Caught({ View }: { View: () => JSX.Element }): JSX.Element {
  const [error] = useErrorBoundary();
  if (!error) return <View />;
  return (
    <p class="problem" role="alert">
      This view can't be drawn from its address. A part of the address may be missing or mistyped.{" "}
      <button type="button" onClick={() => location.assign(location.pathname)}>
        Start again
      </button>
    </p>
  );
}

function Nowhere(): JSX.Element {
  return (
    <p class="problem" role="alert">
      There is nothing at this address. <a href={address("/")}>Go to the {ARCHIVE ? "start" : "overview"}</a>
    </p>
  );
}

function App(): JSX.Element {
  const path = useAddress();
  const [title, View] = VIEWS[lacksSite() && path in VIEWS ? "/" : path] ?? ["Nothing here", Nowhere];
  const site = address("/");
  const main = useRef<HTMLElement>(null);
  const first = useRef(path);
  useMemo(() => {
    for (const tab of TABS.keys()) TABS.set(tab, address(tab));
  }, [site]);
  if (TABS.has(path)) TABS.set(path, address(path) + location.search);
  useEffect(() => {
    setViewTitle(title);
    if (path !== first.current) main.current?.focus({ preventScroll: true });
    first.current = "";
  }, [path, title]);
  return (
    <>
      <header class="top">
        <strong>backtrawl</strong>
        <nav aria-label="Views">
          {[...TABS].map(([tab, href]) => (
            <a key={tab} href={href} aria-current={VIEWS[tab]?.[0] === title ? "page" : undefined}>
              {VIEWS[tab]?.[0]}
            </a>
          ))}
        </nav>
        <span class="quiet">{ARCHIVE && `From ${ARCHIVE.name}. `}Dates are UTC</span>
      </header>
      <main ref={main} tabIndex={-1}>
        <Caught key={site + path} View={View} />
      </main>
    </>
  );
}

/** Each start of the server has a new secret. Going on with the one that this browser knows takes a click, since any site may link here. */
function OutOfDate({ base }: { base: string | undefined }): JSX.Element {
  return (
    <main>
      <p class="problem" role="alert">
        This address is incomplete, or from an earlier start of backtrawl view.{" "}
        {base ? (
          <a href={base + currentPath() + location.search}>Open this view in the one that runs now</a>
        ) : (
          "Open the address that it printed in the terminal."
        )}
      </p>
    </main>
  );
}

const isServed = async (base: string): Promise<boolean> => (await fetch(`${base}/`, { method: "HEAD" })).ok;

if (await isServed(BASE)) {
  await openNamedSite();
  keepScrollPositions();
  render(<App />, document.body);
  localStorage.setItem("base", BASE);
} else {
  const known = localStorage.getItem("base") ?? "";
  render(<OutOfDate base={(await isServed(known)) ? known : undefined} />, document.body);
}
