import { type JSX, render } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { useAddress } from "./address.js";
import { Links } from "./links/links.js";
import { Overview } from "./overview/overview.js";
import { Page } from "./pages/page.js";
import { Pages } from "./pages/pages.js";
import { Builder } from "./selectors/builder.js";
import "./styles/base.css";
import "./styles/views.css";

const VIEWS: Record<string, [title: string, View: () => JSX.Element]> = {
  "/": ["Overview", Overview],
  "/pages": ["Pages", Pages],
  "/page": ["Pages", Page],
  "/selectors": ["Selectors", Builder],
  "/links": ["Links", Links],
};

/** Each tab leads back to where the user left it, so that a look at another view loses no recipe. */
const TABS = new Map(["/", "/pages", "/selectors", "/links"].map((path) => [path, path]));

function Caught({ View }: { View: () => JSX.Element }): JSX.Element {
  const [error] = useErrorBoundary();
  if (!error) return <View />;
  return (
    <p class="problem" role="alert">
      This view can't be drawn from its address ({String(error)}).{" "}
      <button type="button" onClick={() => location.assign(location.pathname)}>
        Start again
      </button>
    </p>
  );
}

function App(): JSX.Element {
  const path = useAddress();
  const [title, View] = VIEWS[path] ?? ["Overview", Overview];
  const main = useRef<HTMLElement>(null);
  const first = useRef(path);
  if (TABS.has(path)) TABS.set(path, path + location.search);
  useEffect(() => {
    document.title = `${title} · backtrawl`;
    if (path !== first.current) main.current?.focus({ preventScroll: true });
    first.current = "";
    scrollTo(0, 0);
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
        <span class="quiet">Dates are UTC</span>
      </header>
      <main ref={main} tabIndex={-1}>
        <Caught key={path} View={View} />
      </main>
    </>
  );
}

render(<App />, document.body);
