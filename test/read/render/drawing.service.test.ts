import { describe, expect, test } from "vitest";
import { site } from "../../support/server.js";
import { app, drawer, js, json, typed } from "./drawn.js";

const draw = drawer();
const withoutScripts = (html: string) => html.replace(/<script>.*?<\/script>/gs, "");
const paths = (requests) => requests.map(({ path }) => path);

describe("the HTML", () => {
  test("holds shadow trees, open, closed and declared, with what their slots show", async () => {
    const hosts = `<x-a><b slot="s">slotted</b><i>never shown</i></x-a><x-b></x-b>
      <x-c><template shadowrootmode="open"><em>declared</em></template></x-c><noscript>Enable scripts</noscript>`;
    const code = `document.querySelector("x-a").attachShadow({ mode: "open" }).innerHTML = "<style>p{}</style><p><slot name=s></slot></p>";
      const root = document.querySelector("x-b").attachShadow({ mode: "closed" }); setTimeout(() => { root.innerHTML = "<u>closed</u>" }, 500)`;
    const html = withoutScripts((await draw((await site({ "/": app(code, hosts) })).url)).html);
    expect(html).toContain('<x-a><p><b slot="s">slotted</b></p></x-a><x-b><u>closed</u></x-b>');
    expect(html).toContain("<x-c><em>declared</em></x-c>");
    expect(html).not.toContain("Enable scripts");
  });

  test("holds the shown frames of its own site, with their links made absolute", async () => {
    const other = await site({
      "/": app("show('other site'); get('/lost')"),
      "/same": app("setTimeout(() => show('other origin'), 900)"),
    });
    const frames = `<iframe src="/sub/frame"></iframe><iframe src="${other.url}/same"></iframe><iframe srcdoc="<output>written</output>"></iframe>
      <iframe sandbox src="/still"></iframe><iframe hidden src="/sub/frame"></iframe><iframe src="${other.url.replace("127.0.0.1", "localhost")}"></iframe>`;
    const { url } = await site({
      "/": app("", frames),
      "/sub/frame": app("show(await get('d'))", '<a href="next">Next</a>'),
      "/sub/d": "own",
      "/still": "<output>sandboxed</output>",
    });
    const { html, shown, error } = await draw(url);
    expect(shown).toEqual(["own", "other origin", "written", "sandboxed"]);
    expect(html).toContain(`<a href="${url}/sub/next">`);
    expect(error).toBeUndefined();
  });

  test("holds a frame far down the page, and not the browser's own words for one that failed", async () => {
    const broken = await site({ "/": (request) => request.socket.destroy() });
    const frames = `<iframe src="${broken.url.replace("127.0.0.1", "localhost")}"></iframe><iframe src="/denied"></iframe>
      <div style="height: 20000px"></div><iframe loading="lazy" src="/far"></iframe>`;
    const { url } = await site({
      "/": app("", frames),
      "/denied": typed("text/html", "Never shown", { "x-frame-options": "deny" }),
      "/far": "<output>far</output>",
    });
    const { html, shown } = await draw(url);
    expect(shown).toEqual(["far"]);
    expect(html.match(/backtrawl-frame/g)).toHaveLength(1);
  });

  test("of a frameset is that of its frames", async () => {
    const other = await site({ "/": app("show('main')") });
    const frames = `<frameset cols="20%,*"><frame src="/menu"><frame src="${other.url.replace("127.0.0.1", "localhost")}"></frameset>`;
    const { html, shown } = await draw((await site({ "/": frames, "/menu": "<output>menu</output>" })).url);
    expect(shown).toEqual(["menu", "main"]);
    expect(html).not.toContain("<frameset");
  });

  test("holds what scripts have put into fields", async () => {
    const { url } = await site({
      "/": app("a.value = 'typed'; b.value = 'text'", "<input id=a><textarea id=b></textarea>"),
    });
    expect((await draw(url)).html).toMatch(/<input id="a" value="typed"><textarea id="b">\ntext</);
  });

  test("keeps links right after a script has changed the address", async () => {
    const { url } = await site({
      "/": app("history.pushState(0, '', '/deep/er/'); out.innerHTML = '<a href=next>x</a>'"),
    });
    const { html, head } = await draw(url);
    expect(html).toContain(`<a href="${url}/deep/er/next">`);
    expect(head.url).toBe(`${url}/`);
  });

  test("of a page that may run no scripts is read all the same", async () => {
    const { url } = await site({
      "/": typed("text/html", app("show('ran')", "<output>plain</output>"), { "content-security-policy": "sandbox" }),
    });
    const { shown, error } = await draw(url);
    expect(shown).toEqual(["plain"]);
    expect(error).toBeUndefined();
  });
});

describe("a page that sends its reader on", () => {
  test.each([
    ["a script", "<script>location = '/moved'</script>"],
    ["a timer", app("setTimeout(() => location.replace('/moved'), 3000)")],
    ["a form", '<form method="post" action="/moved"></form><script>document.forms[0].submit()</script>'],
    ["a refresh", '<meta http-equiv="refresh" content="0; url=/moved">'],
    ["a later refresh", '<meta http-equiv="Refresh" content="5;URL=\'/moved\'">Wait'],
    ["a header", typed("text/html", "Wait", { refresh: "2; url=/moved" })],
  ])("by %s is followed", async (_, page) => {
    const { url } = await site({
      "/": page,
      "/moved": { status: 302, headers: { location: "/end/" } },
      "/end/": app("show(await get('d'))"),
      "/end/d": "there",
    });
    const { head, shown, served, error } = await draw(url);
    expect(shown).toEqual(["there"]);
    expect(head.url).toBe(`${url}/end/`);
    expect(served.toString()).toBe(app("show(await get('d'))"));
    expect(error).toBeUndefined();
  });

  test("comes back with the cookie that it has set", async () => {
    const gate = "<script>document.cookie = 'passed=1'; location.reload()</script>";
    const { url } = await site({
      "/": ({ headers }, response) => response.end(headers.cookie ? "<html><output>inside</output>" : gate),
    });
    expect((await draw(url)).shown).toEqual(["inside"]);
  });

  test("stays if it only refreshes itself, may not go on, or leads to a file", async () => {
    const { url, requests } = await site({
      "/": '<meta http-equiv="refresh" content="0"><output>here</output>',
      "/out": "<script>location = '/other'</script><output>here</output>",
      "/file": "<script>location = '/a.zip'</script><output>here</output>",
      "/blank": "<script>location = 'about:blank'</script><output>here</output>",
      "/a.zip": typed("application/zip", "PK"),
    });
    for (const path of ["/", "/out", "/blank", "/file"]) {
      const { shown, error } = await draw(url + path, { mayFollow: (to) => !to.endsWith("/other") });
      expect(shown, path).toEqual(["here"]);
      expect(error, path).toBeUndefined();
    }
    expect(paths(requests)).toEqual(["/", "/out", "/blank", "/file", "/a.zip"]);
  });

  test.each([
    ["nowhere", "location = '/gone'", /sends the reader on to .*\/gone.*status 404/],
    ["in a loop", "location.reload()", /limit of 10 pages/],
  ])("%s is drawn as it stands, and marked", async (_, code, message) => {
    const { shown, error } = await draw((await site({ "/": `<script>${code}</script><output>here</output>` })).url);
    expect(shown).toEqual(["here"]);
    expect(error?.message).toMatch(message);
  });
});

test("a page sees nothing that an earlier one has stored", async () => {
  const look = `show([document.cookie, localStorage.a, sessionStorage.a, name, history.length, document.referrer,
    (await indexedDB.databases()).length, (await caches.keys()).length].join())`;
  const store = `const store = () => { document.cookie = 'a=1; max-age=999'; localStorage.a = sessionStorage.a = name = 'kept' };
    store(); onpagehide = onunload = document.onvisibilitychange = store; history.pushState(0, ''); indexedDB.open('d'); await caches.open('c')`;
  const framed = await site({ "/look": app(look), "/store": app(store) });
  const { url } = await site({
    "/look": app(look, `<iframe src="${framed.url}/look"></iframe>`),
    "/store": app(store, `<iframe src="${framed.url}/store"></iframe>`),
  });
  const { shown: fresh } = await draw(`${url}/look`);
  expect(fresh).toHaveLength(2);
  // Every tab must have stored something.
  await Promise.all(Array.from({ length: 8 }, () => draw(`${url}/store`)));
  for (const { shown } of await Promise.all(Array.from({ length: 4 }, () => draw(`${url}/look`))))
    expect(shown).toEqual(fresh);
});

test("scripts read the site's cookies but for HttpOnly ones, and the site gets theirs", async () => {
  const { url, requests } = await site({
    "/": typed(
      "text/html",
      app(
        "show(document.cookie); document.cookie = 'own=3'; await get('/renew'); show(document.cookie); await get('/d')",
      ),
      {
        "set-cookie": ["token=1", "session=2; HttpOnly"],
      },
    ),
    "/renew": json(0, { "set-cookie": "token=4" }),
    "/d": json(0, { "set-cookie": ["token=; Max-Age=0", "session=; Max-Age=0"] }),
  });
  const { shown } = await draw(url);
  const pairs = (text) => text.split("; ").sort();
  expect(shown.map(pairs)).toEqual([["token=1"], ["own=3", "token=4"]]);
  expect(pairs(requests.at(-1).headers.cookie)).toEqual(["own=3", "session=2", "token=4"]);
});

test("another origin's data can be read only where CORS allows it", async () => {
  const open = { "access-control-allow-origin": "*", "access-control-allow-headers": "x-key" };
  const api = await site({ "/open": json("open", open), "/closed": json("closed"), "/guarded": json("guarded") });
  const code = `for (const [path, how] of [["open", { headers: { "x-key": "1" } }], ["closed"], ["guarded", { method: "DELETE" }]])
    show(await get("${api.url}/" + path, how).catch(() => "refused"))`;
  const { shown, error } = await draw((await site({ "/": app(code) })).url);
  expect(shown).toEqual(['"open"', "refused", "refused"]);
  expect(api.requests.map(({ method }) => method)).toEqual(["OPTIONS", "GET", "GET", "OPTIONS"]);
  expect(error?.message).toMatch(/\/closed and 1 more.*CORS/);
});

test("a page's requests keep their method, body and headers, and go out under the Reader's name", async () => {
  const code = `await get("/d", { method: "POST", headers: { "x-app": "1" }, body: new Uint8Array([0, 255]) });
    await get("/d", { method: "POST", body: new Blob(["blob"]) })`;
  const { url, requests } = await site({ "/": app(code), "/d": json(0) });
  await draw(url);
  expect(requests[1]).toMatchObject({
    method: "POST",
    body: Buffer.of(0, 255),
    headers: { "x-app": "1", referer: `${url}/` },
  });
  expect(requests[1].headers["user-agent"]).toMatch(/^backtrawl/);
  expect(requests[2].body.toString()).toBe("blob");
});

test("a script that pages share is fetched once, unless it says that it changes", async () => {
  const page = app(
    "",
    '<script src="/shared.js"></script><script src="/fresh.js"></script><link rel="stylesheet" href="/s.css">',
  );
  const { url, requests } = await site({
    "/": page,
    "/shared.js": js(""),
    "/fresh.js": js("", { "cache-control": "no-store" }),
    "/s.css": typed("text/css", ""),
  });
  await Promise.all([draw(url), draw(url), draw(url)]);
  expect(
    paths(requests)
      .filter((path) => path !== "/")
      .sort(),
  ).toEqual(["/fresh.js", "/fresh.js", "/fresh.js", "/s.css", "/shared.js"]);
});

test("images, fonts and media are loaded only for --assets or a screenshot", async () => {
  const page = `<style>@font-face { font-family: f; src: url(/f.woff) } p { font-family: f; height: 3000px }</style>
    <p>Text<img src="/i.png" onerror="this.remove()"><video src="/v.mp4"></video>`;
  for (const how of [{}, { render: { assets: true } }, { screenshot: true }]) {
    const { url, requests } = await site({ "/": page });
    const { html, screenshot, error } = await draw(url, how);
    const isPlain = Object.keys(how).length === 0;
    expect([...new Set(paths(requests))].sort()).toEqual(isPlain ? ["/"] : ["/", "/f.woff", "/i.png", "/v.mp4"]);
    expect(html.includes("<img")).toBe(isPlain);
    expect(error).toBeUndefined();
    if ("screenshot" in how) expect(screenshot?.png.readUInt32BE(20)).toBeGreaterThan(3000);
  }
});

describe("a page is marked", () => {
  test.each([
    [
      "a script that is gone",
      app("", '<script src="/a.js"></script>'),
      /without .*\/a\.js, which it asked for.*404/,
      false,
    ],
    ["data from a failing server", app("get('/busy?token=secret')"), /without http:[^?]*\/busy, which.*503/, true],
    ["a frame of its own", app("", '<iframe src="/frame"></iframe>'), /\/frame/, false],
    [
      "a script in place of which a page came",
      app("", '<script src="/n.html"></script>'),
      /a page, not a script/,
      false,
    ],
    [
      "the very script that it named",
      app("", '<script src="/n" integrity="sha256-AAAA"></script>'),
      /integrity/,
      false,
    ],
    ["an answer to a POST", app("await fetch('/search', { method: 'POST' }).catch(() => {})"), /\/search/, false],
    ["a socket", app("new WebSocket('/socket')"), /ws:.*Sockets are not opened/, false],
    [
      "more requests than the limit",
      app("for (let n = 0; n < 1010; n++) fetch('/n' + n)"),
      /limit of 1000 requests/,
      false,
    ],
    [
      "more bytes than the limit",
      app("for (let n = 0; n < 5; n++) await fetch('/large' + n)"),
      /limit of 128 MB/,
      false,
    ],
  ])("that lacks %s", async (_, page, message, isTransient) => {
    const pages = { "/": page, "/n.html": app(""), "/busy?token=secret": { status: 503 } };
    const large = typed("text/plain", Buffer.alloc(30 * 2 ** 20));
    const { url } = await site(
      new Proxy(pages, {
        get: (_, path: string) => pages[path] ?? (/^\/n/.test(path) ? "" : /^\/large/.test(path) ? large : undefined),
      }),
    );
    const { error } = await draw(url, { timeout: 100 });
    expect(error?.message).toMatch(message);
    expect(error?.passing).toBe(isTransient);
  });

  test("that lacks the answer to one POST, though another to the same URL worked", async () => {
    const code = "for (const body of ['lost', 'found']) await get('/api', { method: 'POST', body })";
    let asked = 0;
    const { url } = await site({
      "/": app(code),
      "/api": (_, response) => response.writeHead(asked++ ? 200 : 404).end(),
    });
    expect((await draw(url)).error?.message).toMatch(/\/api, which it asked for.*404/);
  });

  test("not for trackers, beacons, styles, icons, embedded media, a request that it called off or one that worked on a second try", async () => {
    const code = `navigator.sendBeacon("/ping", "1"); fetch("/seen", { keepalive: true }); fetch("/hit", { mode: "no-cors" });
      get("/api/collect", { method: "POST" }); fetch("/note", { method: "POST" }).catch(() => {});
      fetch("/hangs?beacon", { keepalive: true }); fetch("/hangs", { signal: AbortSignal.timeout(20) }).catch(() => {});
      await fetch("/there", { method: "HEAD" }); await get("/second"); await get("/second")`;
    const tags = `<script async src="https://www.google-analytics.com/analytics.js"></script><script src="/js/matomo.js"></script>
      <link rel="stylesheet" href="/s.css"><link rel="icon" href="/i.ico"><embed src="/a.mid"><object data="/a.svg" type="image/svg+xml"></object>`;
    let tries = 0;
    const { url, requests } = await site({
      "/": app(code, tags),
      "/hangs": () => {},
      "/hangs?beacon": () => {},
      "/second": (_, response) => response.writeHead(tries++ ? 200 : 404).end(),
    });
    expect((await draw(url)).error).toBeUndefined();
    expect(paths(requests)).not.toContain("/ping");
  });
});
