// A worker starts with none of the page's own scripts, so the one that sets the clock is put before its code.
import { CLOCK_MODULE, type FrameState, SHARED_WORKER_MARK, WORKER_MARK } from "../protocol.js";

/** In a shared worker's stand-in: turns the first message into the `connect` event. */
export function awaitConnection(): void {
  function connect(message: MessageEvent): void {
    message.stopImmediatePropagation();
    const event = new MessageEvent("connect", { ports: [...message.ports], source: message.ports[0] });
    dispatchEvent(event);
    (globalThis as { onconnect?(event: Event): void }).onconnect?.(event);
  }
  Object.assign(globalThis, { onconnect: null });
  addEventListener("message", connect, { once: true });
}

/** None is started, since it would outlive its page. But a page may draw only once its worker is registered, or ready. */
export function feignServiceWorkers(): void {
  if (!("ServiceWorkerContainer" in globalThis)) return;
  const registration = Object.assign(new EventTarget(), {
    scope: `${origin}/`,
    installing: null,
    waiting: null,
    active: Object.assign(new EventTarget(), { state: "activated", scriptURL: "", postMessage() {} }),
    pushManager: { getSubscription: async () => null },
    update: async (): Promise<unknown> => registration,
    unregister: async () => true,
  });
  const ready = Promise.resolve(registration);
  Object.defineProperties(ServiceWorkerContainer.prototype, {
    register: { value: () => ready },
    ready: { get: () => ready },
  });
}

/** `prelude` gives the code that sets the clock. The result tells what the workers are doing. */
export function watchWorkers(prelude: (isShared: boolean) => string): () => FrameState["workers"] {
  const RealWorker = globalThis.Worker;
  const { createObjectURL } = URL;
  const blobs = new Map<string, Blob>();
  const unanswered = new Set<object>();
  let hasWorker = false;

  URL.createObjectURL = (source) => {
    const address = createObjectURL(source);
    if (source instanceof Blob && !/^(image|video|audio)/.test(source.type)) blobs.set(address, source);
    return address;
  };

  function withClock(given: string | URL, isModule: boolean, isShared: boolean): string {
    const { href, protocol } = new URL(given, globalThis.document?.baseURI ?? location.href);
    const mark = (isShared ? SHARED_WORKER_MARK : WORKER_MARK) + (isModule ? "-module" : "");
    const blob = blobs.get(href);
    // A module's imports run before its own first line.
    const start =
      isModule && blob ? `import "${origin}${CLOCK_MODULE}${isShared ? "?shared" : ""}";` : prelude(isShared);
    if (blob) return createObjectURL(new Blob([start, blob], { type: "text/javascript" }));
    if (protocol !== "data:") return href.replace(/#.*|$/, mark);
    const [, head = "", code = ""] = /^([^,]*),(.*)/s.exec(href) ?? [];
    return `${head},${/;base64$/i.test(head) ? btoa(start + atob(code)) : encodeURIComponent(start) + code}`;
  }

  function watch<End extends Worker | MessagePort>(end: End): End {
    const post = end.postMessage.bind(end) as (...given: unknown[]) => void;
    hasWorker = true;
    unanswered.add(end);
    for (const type of ["message", "error"]) end.addEventListener(type, () => unanswered.delete(end));
    end.postMessage = (...given: unknown[]): void => {
      unanswered.add(end);
      post(...given);
    };
    return end;
  }

  function start(url: string | URL, options: WorkerOptions | undefined, isShared: boolean, kind = RealWorker): Worker {
    try {
      return Reflect.construct(RealWorker, [withClock(url, options?.type === "module", isShared), options], kind);
    } catch {
      // A page's policy may allow only the very object that it made.
      return Reflect.construct(RealWorker, [url, options], kind);
    }
  }

  globalThis.Worker = new Proxy(RealWorker, {
    construct: (_, [url, options], kind) => watch(start(url, options, false, kind as typeof Worker)),
  });

  /** A real one would outlive its page, and has no page to answer its requests for. */
  class SharedWorker extends EventTarget {
    readonly port: MessagePort;
    constructor(url: string | URL, options?: string | WorkerOptions) {
      super();
      const { port1, port2 } = new MessageChannel();
      start(url, typeof options === "string" ? { name: options } : options, true).postMessage(null, [port2]);
      this.port = watch(port1);
    }
  }
  if ("SharedWorker" in globalThis) Object.assign(globalThis, { SharedWorker });

  return () => (unanswered.size > 0 ? "asked" : hasWorker ? "idle" : "none");
}
