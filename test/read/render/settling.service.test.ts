import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { site } from "../../support/server.js";
import { app, drawer, js, json, typed } from "./drawn.js";

const draw = drawer();
const drawnApp = async (code: string, pages = {}, how = {}) =>
  draw((await site({ "/": app(code), ...pages })).url, how);

describe("a page is read when it has settled", () => {
  test.each([
    ["a late timer", "setTimeout(() => show('done'), 8000)"],
    [
      "timers and requests in turn",
      "setTimeout(() => get('/d').then(() => setTimeout(() => get('/d').then(show), 2000)), 2000)",
    ],
    [
      "a script that a timer adds",
      "setTimeout(() => document.head.append(Object.assign(document.createElement('script'), { src: '/s.js' })), 900)",
    ],
    ["modules that import others", "show((await import('/a.mjs')).default)"],
    [
      "an old request",
      "const x = new XMLHttpRequest(); x.onload = () => show(x.response); x.open('GET', '/d'); x.send()",
    ],
    ["a request that blocks", "const x = new XMLHttpRequest(); x.open('GET', '/d', false); x.send(); show(x.response)"],
    [
      "an animation that counts",
      "const step = (t) => (t > 3000 ? show('done') : requestAnimationFrame(step)); step(0)",
    ],
    ["an idle moment", "requestIdleCallback(() => show('done'))"],
    ["a loop that waits for the clock", "for (const end = Date.now() + 500; Date.now() < end; ); show('done')"],
    [
      "work in slices",
      "const { port1, port2 } = new MessageChannel(); let n = 0; port1.onmessage = () => (++n < 5000 ? port2.postMessage(0) : show('done')); port2.postMessage(0)",
    ],
    [
      "an element that comes into view",
      "new IntersectionObserver(() => get('/d').then(show)).observe(document.querySelector('h1'))",
    ],
    ["a transition", "out.animate({ opacity: 0.5 }, 60000).onfinish = () => show('done')"],
    [
      "a database",
      "indexedDB.open('d').onsuccess = async () => { await crypto.subtle.digest('SHA-1', new Uint8Array(1e7)); show('done') }",
    ],
    [
      "many parts have asked for the same",
      "show((await Promise.all(Array.from({ length: 60 }, () => get('/d')))).pop())",
    ],
    ["a worker", "new Worker('/w.js').onmessage = ({ data }) => show(data)"],
    ["a service worker is registered", "await navigator.serviceWorker.register('/w.js'); show(await get('/d'))"],
    [
      "a service worker is ready",
      "navigator.serviceWorker.register('/w.js'); await (await navigator.serviceWorker.ready).update(); show('done')",
    ],
    [
      "requests with pauses that add up to over 10 seconds",
      "for (const path of ['/s.js', '/a.mjs', '/d']) { await get(path); await new Promise((go) => setTimeout(go, 7000)) } show('done')",
    ],
    ["dialogs", "alert(1); confirm(2); prompt(3); print(); onbeforeunload = () => 'stay'; show('done')"],
  ])("after %s", async (_, code) => {
    const { shown, error } = await drawnApp(code, {
      "/d": typed("text/plain", "done"),
      "/s.js": js("show('done')"),
      "/a.mjs": js("export { default } from '/b.mjs'"),
      "/b.mjs": js("export default await (await fetch('/d')).text()"),
      "/w.js": js("setTimeout(async () => postMessage(await (await fetch('/d')).text()), 400)"),
    });
    expect(shown).toEqual(["done"]);
    expect(error).toBeUndefined();
  });

  test.each([
    ["a ticker", "setInterval(() => { document.title = Date.now() }, 10)"],
    ["an animation", "const step = () => { out.dataset.at = Date.now(); requestAnimationFrame(step) }; step()"],
    ["polling by a timer", "setInterval(() => get('/d?_=' + Date.now()), 500)"],
    ["polling with no pause", "for (;;) await get('/d')"],
    ["an answer that is never read", "fetch('/d')"],
  ])("though %s never ends", async (_, code) => {
    const { url, requests } = await site(
      new Proxy({}, { get: (_, path) => (path === "/" ? app(`show('done'); ${code}`) : json(1)) }),
    );
    const { shown, error } = await draw(url);
    expect(shown).toEqual(["done"]);
    expect(error).toBeUndefined();
    expect(requests.length).toBeLessThan(50);
  });

  test("with what an endless event stream has said so far", async () => {
    const code =
      "Object.assign(new EventSource('/events'), { onmessage: ({ data }) => show(data), onerror: () => show('lost') })";
    const { shown, error } = await drawnApp(code, {
      "/events": (_, response) =>
        response.writeHead(200, { "content-type": "text/event-stream" }).write("data: a\n\ndata: b\n\n"),
    });
    expect(shown).toEqual(["a", "b"]);
    expect(error).toBeUndefined();
  });

  test("and waits for a slow server", async () => {
    const slow = (_, response) => sleep(1500).then(() => response.end("done"));
    expect(
      (await drawnApp("await get('/slow'); setTimeout(() => show('done'), 9000)", { "/slow": slow })).shown,
    ).toEqual(["done"]);
  });

  test.each([
    ["a style sheet before its script", app("show('done')", '<link rel="stylesheet" href="/slow">')],
    ["what holds up its load event", app("onload = () => show('done')", '<script async src="/analytics.js"></script>')],
    ["data at an address like a counter's", app("show(await get('/track', { method: 'POST' }))")],
    ["data that it asks for like a beacon", app("show(await get('/slow', { keepalive: true }))")],
  ])("and waits for %s", async (_, page) => {
    const slow = (_, response) => sleep(2000).then(() => response.end("done"));
    const { shown, error } = await draw(
      (await site({ "/": page, "/slow": slow, "/analytics.js": slow, "/track": slow })).url,
    );
    expect(shown).toEqual(["done"]);
    expect(error).toBeUndefined();
  });

  test("and goes on without a style sheet or another site's frame that never comes", async () => {
    const other = await site({ "/": () => {} });
    const tags = `<iframe src="${other.url.replace("127.0.0.1", "localhost")}"></iframe><link rel="stylesheet" href="/s.css">`;
    const { url } = await site({ "/": app("onload = () => show('done')", tags), "/s.css": () => {} });
    const { shown, error } = await draw(url, { timeout: 18 });
    expect(shown).toEqual(["done"]);
    expect(error).toBeUndefined();
  });

  test("and gives a live server the time that it waits between two tries", async () => {
    let readyAt: number;
    const result = (_, response) => {
      readyAt ??= Date.now() + 2000;
      response.end(Date.now() < readyAt ? "pending" : "done");
    };
    const code = "const ask = async () => (await get('/r')) === 'done' ? show('done') : setTimeout(ask, 3000); ask()";
    expect((await drawnApp(code, { "/r": result })).shown).toEqual(["done"]);
  });

  test("before a timer that would replace it much later, unless it is blank until then", async () => {
    const later = "setTimeout(() => { document.body.innerHTML = '<output>later</output>' }, 20000)";
    const { url } = await site({
      "/": app(`show('first'); ${later}`),
      "/blank": `<p>Loading…<script>${later}</script>`,
    });
    expect((await draw(url)).shown).toEqual(["first"]);
    expect((await draw(`${url}/blank`)).shown).toEqual(["later"]);
  });
});

test("a request that is never answered leaves the page as it stands, marked for another try", async () => {
  const { shown, error } = await drawnApp(
    "get('/poll'); setTimeout(() => show('first'), 200)",
    { "/poll": () => {} },
    { timeout: 8 },
  );
  expect(shown).toEqual(["first"]);
  expect(error?.message).toMatch(/\/poll\b/);
  expect(error?.passing).toBe(true);
});

test.each([
  [
    "stops waiting for its data",
    "await get('/d', { signal: AbortSignal.timeout(500) }).catch(() => {})",
    /\/d, .*so slow/,
  ],
  ["gets new data without end", "let n = 0; setInterval(() => get('/new' + n++), 9000)", /still at work after 60 s/],
])("a page that %s is marked for another try", async (_, code, message) => {
  const pages = { "/": app(code), "/d": () => {} };
  const { error } = await draw((await site(new Proxy(pages, { get: (_, path) => pages[path] ?? json(path) }))).url);
  expect(error?.message).toMatch(message);
  expect(error?.passing).toBe(true);
});

describe("--wait-for", () => {
  const code = "setTimeout(() => show('first'), 15000); setTimeout(() => show('second'), 25000)";
  test.each([
    ["output", ["first"]],
    ["//output[. = 'second']", ["first", "second"]],
  ])("%s reads the page as soon as it matches", async (waitFor, wanted) => {
    const { shown, error } = await drawnApp(code, {}, { render: { waitFor } });
    expect(shown).toEqual(wanted);
    expect(error).toBeUndefined();
  });

  test("doesn't wait for a request that is never answered", async () => {
    const { error } = await drawnApp(
      "get('/poll'); setTimeout(() => show(1), 200)",
      { "/poll": () => {} },
      { render: { waitFor: "output" } },
    );
    expect(error).toBeUndefined();
  });

  test("that never matches marks the page, and names the selector", async () => {
    const { html, error } = await drawnApp("", {}, { render: { waitFor: ".absent" }, timeout: 5 });
    expect(html).toContain("<h1>App</h1>");
    expect(error?.message).toMatch(/Nothing in it matched --wait-for \.absent within 5 s/);
  });
});

describe("--scroll", () => {
  const feed = (listen: string, box = "") =>
    app(
      `let n = 0; const more = async () => { if (n < 5) show(await get('/d') + ++n) }; await more(); ${listen}`,
      `<style>output { display: block; height: 3000px } ${box}</style><p id="end">End</p>`,
    );
  test.each([
    ["the window", feed("onscroll = () => setTimeout(more, 300)")],
    [
      "an element at the end",
      feed("new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && more()).observe(end)"),
    ],
    ["a box", feed("out.onscroll = more", "#out { height: 800px; overflow: auto }")],
  ])("loads more of a page that watches %s, until there is no more", async (_, page) => {
    const { url } = await site({ "/": page, "/d": "item " });
    expect((await draw(url)).shown).toEqual(["item 1"]);
    expect((await draw(url, { render: { scroll: 2 } })).shown).toEqual(["item 1", "item 2", "item 3"]);
    expect((await draw(url, { render: { scroll: 10_000 } })).shown).toHaveLength(5);
  });

  test("marks a page that drops what was scrolled past", async () => {
    const code = `let n = 0; onscroll = () => { out.innerHTML = ""; for (let i = 0; i < 9; i++) show("item " + n++); out.style.height = n * 300 + "px" }; onscroll()`;
    const { url } = await site({ "/": app(code, "<style>output { display: block }</style>") });
    expect((await draw(url, { render: { scroll: 3 } })).error?.message).toMatch(/drops what has been scrolled past/);
  });
});

describe("a page fails alone", () => {
  test.each([
    ["loops", "for (;;);", /kept the browser busy/, 2],
    ["asks without end", "for (let n = 0; n < 5100; n++) fetch('/d')", /limit of 1000 requests/, 100],
    ["loops later", "setTimeout(() => { for (;;); }, 3000)", /kept the browser busy/, 2],
    ["fills its heap", "for (const all = []; ; ) all.push(new Array(1e7).fill(1.5))", /too much memory/, 100],
    [
      "fills memory outside its heap",
      "const all = []; while (all.length < 12) all.push(new Uint8Array(2e8).fill(1)); for (;;);",
      /too much memory/,
      100,
    ],
  ])("that %s", async (_, code, message, timeout) => {
    const { url } = await site({ "/bad": app(code), "/": app("setTimeout(() => show('done'), 5000)") });
    await expect(draw(`${url}/bad`, { timeout })).rejects.toThrow(message);
    expect((await draw(url)).shown).toEqual(["done"]);
  });
});
