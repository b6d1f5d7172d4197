// Back and Forward return to where the window and each archived page were scrolled. The browser can't do that itself,
// since a view is drawn only once the server has answered.
import { RecentMap } from "../../model/recent.js";

/** By the address of an archived page or frame. The app's own window has the empty one. */
type Positions = Map<string, [x: number, y: number]>;

/** How long a view may take to grow to its old size, in milliseconds. */
const PATIENCE = 15_000;
const MOST_STEPS = 100;
const USER_ACTS = ["wheel", "pointerdown", "keydown"];

function windowsIn(outer: Window): [name: string, window: Window][] {
  const frames = [...outer.document.querySelectorAll<HTMLIFrameElement>("frame, iframe")];
  const inner = frames.flatMap(({ contentDocument }) =>
    contentDocument?.defaultView ? windowsIn(contentDocument.defaultView) : [],
  );
  return [[outer === window ? "" : outer.location.search, outer], ...inner];
}

/** Scrolls each window back as it appears, until it has loaded or the user takes over. Returns the way to stop. */
function restore(positions: Positions): () => void {
  const left = new Map(positions);
  const until = performance.now() + PATIENCE;
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const timer = setInterval(() => {
    for (const [name, own] of windowsIn(window)) {
      for (const act of USER_ACTS) own.addEventListener(act, stop, { signal: stopping.signal });
      const [x, y] = left.get(name) ?? [];
      if (x === undefined || y === undefined) continue;
      own.scrollTo({ left: x, top: y, behavior: "instant" });
      const isLoading =
        own.document.readyState !== "complete" || (own === window && document.querySelector(".loading"));
      if (!isLoading && Math.abs(own.scrollY - y) < 2) left.delete(name);
    }
    if (left.size === 0 || performance.now() > until) stop();
  }, 30);
  stopping.signal.addEventListener("abort", () => clearInterval(timer));
  return stop;
}

/** Call it before the app listens to the address, since it has to see the view that is being left. */
export function keepScrollPositions(): void {
  const saved = new RecentMap<unknown, Positions>(MOST_STEPS);
  let [step, path] = [history.state?.step, location.pathname];
  let stopRestoring = (): void => {};
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    if (history.state?.step === step) return;
    stopRestoring();
    saved.set(step, new Map(windowsIn(window).map(([name, own]) => [name, [own.scrollX, own.scrollY]])));
    const known = saved.get(history.state?.step);
    if (known) stopRestoring = restore(known);
    else if (location.pathname !== path) scrollTo(0, 0);
    [step, path] = [history.state?.step, location.pathname];
  });
}
