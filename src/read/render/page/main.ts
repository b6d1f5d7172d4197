// Runs in each frame and worker before the page's own scripts. It sets the clock, and tells when the page is at rest.
import { AGENT, type AgentSetup, type FrameAgent, type FrameState } from "../protocol.js";
import { frameContents, markupOf, shadowRoots } from "./markup.js";
import { postTask, replaceClock, replaceTimers, shiftDocumentDates, Timers } from "./time.js";
import { awaitConnection, feignServiceWorkers, watchWorkers } from "./workers.js";

/** The browser's work that a page may wait for, other than requests and timers. */
const PROMISING: Record<string, string> = {
  Response: "arrayBuffer blob bytes formData json text",
  Blob: "arrayBuffer bytes text",
  SubtleCrypto: "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign verify",
  CacheStorage: "has keys match open",
  Cache: "add addAll keys match put",
  CookieStore: "get getAll set",
  ServiceWorkerContainer: "getRegistration getRegistrations",
  WebAssembly: "compile compileStreaming instantiate instantiateStreaming",
};
/** The same, where an event tells of the end: the class, its methods, and those events. */
const SIGNALLING: [string, string, string][] = [
  ["IDBFactory", "open deleteDatabase", "success error blocked"],
  ["IDBDatabase", "transaction", "complete abort"],
  ["FileReader", "readAsArrayBuffer readAsBinaryString readAsDataURL readAsText", "loadend"],
];
/** A page that leaves no gap in its work for this long counts as running. */
const LONGEST_LOOK = 200;

// biome-ignore lint/performance/useDomNodeTextContent: only what is shown counts
const shownText = (): string => document.body?.innerText ?? "";

type Method = (...given: unknown[]) => unknown;

function afterEachCall(owner: string, methods: string, then: (result: unknown, target: unknown) => void): void {
  const found = Reflect.get(globalThis, owner);
  const holder: Record<string, Method> | undefined = found?.prototype ?? found;
  for (const name of methods.split(" ")) {
    if (!holder?.[name]) continue;
    holder[name] = new Proxy(holder[name], {
      apply(method, target, given) {
        const result = Reflect.apply(method, target, given);
        then(result, target);
        return result;
      },
    });
  }
}

/** Gives the way to ask whether the browser still owes the page a result. */
function watchWaits(): () => boolean {
  const waits = new Set<unknown>();
  for (const [owner, methods] of Object.entries(PROMISING)) {
    afterEachCall(owner, methods, (result) => {
      const end = (): boolean => waits.delete(result);
      waits.add(result);
      (result as Promise<unknown>).then(end, end);
    });
  }
  for (const [owner, methods, events] of SIGNALLING) {
    afterEachCall(owner, methods, (result, target) => {
      const source = (result ?? target) as EventTarget;
      waits.add(source);
      for (const type of events.split(" ")) source.addEventListener(type, () => waits.delete(source));
    });
  }
  return () => waits.size > 0;
}

function seedRandom({ seed, isLive }: AgentSetup): void {
  let state = seed;
  // Mulberry32.
  Math.random = (): number => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  if (isLive) return;
  // Nothing that a page of the past makes up can reach a site, so it needs no secrets.
  afterEachCall("Crypto", "getRandomValues", (result) => {
    const { buffer, byteOffset, byteLength } = result as ArrayBufferView;
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    bytes.set(bytes.map(() => Math.random() * 256));
  });
  const digit = (): string => Math.floor(Math.random() * 16).toString(16);
  if (isSecureContext) crypto.randomUUID = () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit) as never;
}

/** Calls `onUse` once anything waits for the promise's value. With another `constructor`, `await` calls its `then` too. */
function watchUse<T>(promise: Promise<T>, onUse: () => void): Promise<T> {
  function then(...given: Parameters<Promise<T>["then"]>): Promise<unknown> {
    const next = Promise.prototype.then.apply(promise, given);
    if (!given[0]) return watchUse(next, onUse);
    onUse();
    return next;
  }
  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  return Object.defineProperties(promise, { constructor: { value: Object }, then: { value: then, writable: true } });
}

/** Gives the way to list the addresses that the page has asked for with no use for the answer. */
function watchRequests(): () => string[] {
  const beacons = new Set<string>();
  const used = new Set<string>();
  window.fetch = new Proxy(fetch, {
    apply(real, target, given: [RequestInfo | URL, RequestInit?]) {
      const answer: Promise<Response> = Reflect.apply(real, target, given);
      const [input, options] = given;
      const { keepalive, mode, method = "" } = options ?? (input instanceof Request ? input : {});
      const address = input instanceof Request ? input.url : String(input);
      if (!URL.canParse(address, document.baseURI)) return answer;
      const { href } = new URL(address, document.baseURI);
      const isBlind = mode === "no-cors";
      if (isBlind || keepalive || /^post$/i.test(method)) beacons.add(href);
      return isBlind || !beacons.has(href) ? answer : watchUse(answer, () => used.add(href));
    },
  });
  // A stream is cut off once it falls silent, and the page must not take that for a fault.
  window.EventSource = new Proxy(EventSource, {
    construct(real, given, kind) {
      const source: EventSource = Reflect.construct(real, given, kind);
      let wasOpen = false;
      source.addEventListener("open", () => {
        wasOpen = true;
      });
      source.addEventListener("error", (event) => {
        if (!wasOpen) return;
        event.stopImmediatePropagation();
        source.close();
      });
      return source;
    },
  });
  return () => [...beacons].filter((href) => !used.has(href));
}

/** The browser's own refresh goes by the real time, so it is done here too, by the page's clock. */
function refreshByClock(timers: Timers, header: string | undefined): () => void {
  let isSet = false;
  return () => {
    const content = header ?? document.querySelector('meta[http-equiv="refresh" i]')?.getAttribute("content") ?? "";
    const [, seconds, , target] = /^\s*([\d.]+)\s*[;,\s]\s*(?:url\s*=\s*)?(["']?)(.+?)\2?\s*$/is.exec(content) ?? [];
    if (isSet || !target || !URL.canParse(target, document.baseURI)) return;
    isSet = true;
    const { href, protocol } = new URL(target, document.baseURI);
    if (href !== location.href && /^https?:/.test(protocol))
      timers.set(() => location.replace(href), Number(seconds) * 1000);
  };
}

function stay(isLeaving: () => boolean): void {
  type NavigateEvent = Event & { destination: { sameDocument: boolean } };
  (window as { navigation?: EventTarget }).navigation?.addEventListener("navigate", (event) => {
    if (!isLeaving() && !(event as NavigateEvent).destination.sameDocument) event.preventDefault();
  });
}

/** Scrolls the window and its largest scrolling box, and remembers the lines of text that were there. */
function scroller(): Pick<FrameAgent, "scroll" | "hasDropped"> {
  const seen = new Set<string>();
  const lines = (): string[] =>
    shownText()
      .split("\n")
      .filter((line) => /\p{L}/u.test(line));
  function boxes(): Element[] {
    const scrolls = (box: Element): boolean =>
      box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY);
    const area = (box: Element): number => box.clientWidth * box.clientHeight;
    const inner = [...document.querySelectorAll("body, body *")].filter(scrolls).sort((a, b) => area(b) - area(a));
    return [document.scrollingElement, inner[0]].flatMap((box) => box ?? []);
  }
  return {
    scroll() {
      for (const line of lines()) seen.add(line);
      const all = boxes();
      for (const box of all) {
        const before = box.scrollTop;
        box.scrollTo({ top: box.scrollHeight, behavior: "instant" });
        // A page that is shorter than the window can't move, but may listen all the same.
        if (box.scrollTop === before)
          (box === all[0] ? document : box).dispatchEvent(new Event("scroll", { bubbles: true }));
      }
      return `${all.map((box) => box.scrollHeight)} ${seen.size}`;
    },
    hasDropped() {
      const kept = new Set(lines());
      const lost = [...seen].filter((line) => !kept.has(line)).length;
      return lost > 5 && lost > seen.size / 5;
    },
  };
}

function frameAgent(setup: AgentSetup, timers: Timers, workers: () => FrameState["workers"]): FrameAgent {
  const realFrame = requestAnimationFrame.bind(window);
  const isTop = window === top;
  const servedAt = isTop ? document.URL : undefined;
  const isWaiting = watchWaits();
  const beacons = watchRequests();
  const lookForRefresh = refreshByClock(
    timers,
    location.href.split("#")[0] === setup.refresh?.url ? setup.refresh?.header : undefined,
  );
  let isLeaving = false;
  if (isTop && setup.stays) stay(() => isLeaving);
  replaceTimers(timers);
  feignServiceWorkers();
  window.print = () => {};
  const failedScripts: string[] = [];
  addEventListener(
    "error",
    ({ target }) => target instanceof HTMLScriptElement && failedScripts.push(target.src),
    true,
  );

  let changes = 0;
  const observer = new MutationObserver(() => changes++);
  const observe = (root: Node): void =>
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  let observed: Document | undefined;
  afterEachCall("Element", "attachShadow", (root, host) => {
    shadowRoots.set(host as Element, root as ShadowRoot);
    observe(root as ShadowRoot);
  });
  // A script that opens a document anew may never close it, so only the first parsing counts.
  let isLoading = document.readyState === "loading" && location.protocol !== "about:";
  document.addEventListener("readystatechange", () => {
    isLoading = false;
  });

  function state(isRunning = false): FrameState {
    // A frame's first document may take over the window of the blank one before it.
    if (observed !== document) {
      observed = document;
      observe(document);
      changes++;
    }
    if (!isLoading) lookForRefresh();
    const nextTimer = timers.untilNext();
    isRunning ||= nextTimer === 0;
    return { isLoading, isRunning, isWaiting: isWaiting(), workers: workers(), nextTimer, changes };
  }

  async function stateAtRest(paints: boolean): Promise<FrameState> {
    const late = (): Promise<unknown> => postTask(() => true, { priority: "user-blocking", delay: LONGEST_LOOK });
    if (paints) {
      // Pages go on when a transition ends, and a screenshot should show none half done.
      for (const each of document.getAnimations()) {
        if (each.playState === "running" && Number.isFinite(each.effect?.getComputedTiming().endTime)) each.finish();
      }
      await new Promise(realFrame);
    }
    // A task of this priority runs only when no other is waiting.
    return state(Boolean(await Promise.race([postTask(() => false, { priority: "background" }), late()])));
  }

  return {
    advance: (ms) => timers.advance(ms),
    state: () => state(),
    stateAtRest,
    opening: () => (window.length > 0 ? undefined : shownText().trim().slice(0, 200)),
    beacons,
    failedScripts: () => failedScripts,
    ...scroller(),
    markup(limit) {
      const html = markupOf(servedAt);
      return html.length > limit ? null : html;
    },
    leave() {
      isLeaving = true;
      location.replace("about:blank");
    },
    fill: (owner, html) => void frameContents.set(owner, html),
  };
}

/** `itself` is the function that calls this one. Its text is this whole script, which workers are given too. */
export function install(setup: AgentSetup, itself: unknown, isSharedWorker = false): void {
  if (Symbol.for(AGENT) in globalThis) return;
  const isWorker = typeof document === "undefined";
  const timers = new Timers();
  const workers = watchWorkers(
    (isShared) => `(${itself})(${JSON.stringify({ ...setup, refresh: undefined })},${isShared});`,
  );
  if (!isWorker) shiftDocumentDates(Date.now() - setup.now);
  replaceClock(setup.now, isWorker ? performance.now.bind(performance) : () => timers.read());
  seedRandom(setup);
  // Nobody reads it, and each line would be sent to backtrawl's process.
  for (const name of ["log", "debug", "info", "warn", "error", "trace", "dir", "table"] as const)
    console[name] = () => {};
  if (isSharedWorker) awaitConnection();
  Object.defineProperty(globalThis, Symbol.for(AGENT), { value: isWorker || frameAgent(setup, timers, workers) });
}
