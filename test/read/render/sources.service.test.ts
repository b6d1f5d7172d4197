import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../support/folder.js";
import { site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";
import { app, drawer } from "./drawn.js";

const draw = drawer();
const SITE = "http://app.example";
const THEN = "20160601120000";
const script = (path: string, body: string, timestamp = THEN) => ({
  url: SITE + path,
  timestamp,
  body,
  type: "text/javascript",
});
const memento = (archive, timestamp = THEN, url = `${SITE}/`) => ({
  url,
  memento: { archive: archive.address, timestamp },
});

/** Counts all that reaches one loopback port, by TCP and by UDP. */
async function listener() {
  const heard: string[] = [];
  const server = createServer((socket) => heard.push("tcp") && socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const datagrams = createSocket("udp4").on("message", () => heard.push("udp"));
  await once(datagrams.bind(port, "127.0.0.1"), "listening");
  onTestFinished(() => void [server.close(), datagrams.close()]);
  return { host: `127.0.0.1:${port}`, heard };
}

test("an archived page reaches no live server by any means, and no file", async () => {
  const { host, heard } = await listener();
  const live = `http://${host}`;
  const folder = scratchFolder();
  writeFileSync(join(folder, "secret.js"), "show('file')");
  const file = pathToFileURL(join(folder, "secret.js"));
  const asks = `fetch("${live}/w").catch(() => {}); new WebSocket("ws://${host}")`;
  const ways = [
    `fetch("${live}/a")`,
    `fetch("/moved")`,
    `fetch("http://localhost:${host.split(":")[1]}/a", { method: "POST", keepalive: true })`,
    `navigator.sendBeacon("${live}/b")`,
    `new EventSource("${live}/c")`,
    `new WebSocket("ws://${host}")`,
    `new WebTransport("https://${host}").ready`,
    `new Worker("/w.js")`,
    `new Worker(URL.createObjectURL(new Blob([${JSON.stringify(asks)}])))`,
    `new SharedWorker("/w.js")`,
    `navigator.serviceWorker.register("/w.js")`,
    `open("${live}/popup")`,
    `Object.assign(document.createElement("a"), { href: "${live}/file", download: "a.txt" }).click()`,
    `Object.assign(document.createElement("a"), { href: "data:text/plain,a", download: "a.txt" }).click()`,
    `Object.assign(document.createElement("a"), { href: "#", ping: "${live}/ping" }).click()`,
    `get("${file}").then(show)`,
    `(async () => { const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:${host}" },
      { urls: ["turn:${host}", "turn:${host}?transport=tcp"], username: "a", credential: "b" }] });
      peer.createDataChannel("a"); await peer.setLocalDescription() })()`,
    `addEventListener("pagehide", () => { navigator.sendBeacon("${live}/bye"); fetch("${live}/bye", { keepalive: true }) })`,
  ];
  const tags = `<iframe src="${live}/f"></iframe><iframe src="${file}"></iframe><object data="${live}/o"></object><img src="${live}/i">
    <script src="${file}"></script><video src="${live}/v"></video>
    ${["prefetch", "preconnect", "dns-prefetch", "prerender", "manifest", "icon"].map((rel) => `<link rel="${rel}" href="${live}/l">`).join("")}
    <script type="speculationrules">{"prefetch": [{"urls": ["${live}/s"]}], "prerender": [{"urls": ["/s"]}]}</script>`;
  const code = `${ways.map((way) => `try { Promise.resolve(${way}).catch(() => {}) } catch (error) { show(error) }`).join("\n")} show("tried")`;
  // Only a secure page, as one on loopback is, has all of these.
  const archive = await wayback([
    {
      url: `${live}/`,
      timestamp: THEN,
      body: app(code, tags),
      headers: { "content-security-policy-report-only": `img-src 'none'; report-uri ${live}/r` },
    },
    { url: `${live}/w.js`, timestamp: THEN, type: "text/javascript", body: asks },
    { url: `${live}/moved`, timestamp: THEN, status: 302, location: `${live}/target` },
  ]);
  const { shown, html } = await draw(memento(archive, THEN, `${live}/`), { render: { assets: true } });
  // What the page had set off would arrive while the browser draws another.
  await draw(memento(archive, THEN, `${live}/`), { render: { assets: true } });
  expect(shown).toEqual(["tried"]);
  expect(html).not.toContain("show('file')");
  expect(heard).toEqual([]);
  expect(readdirSync(folder)).toEqual(["secret.js"]);
});

test("the clock shows the capture's date in pages, frames and workers, in UTC and in English", async () => {
  const when = "new Date().toISOString().slice(0, 16)";
  const inWorker = `postMessage(${when})`;
  const workers = [
    'new Worker("/w.js")',
    'new Worker("/m.js", { type: "module" })',
    'new Worker("/outer.js")',
    `new Worker(URL.createObjectURL(new Blob([${JSON.stringify(inWorker)}])))`,
    `new Worker("data:text/javascript," + ${JSON.stringify(inWorker)})`,
    'new SharedWorker("/shared.js").port',
  ];
  const code = `show(${when}); show(new Date(performance.timeOrigin).toISOString().slice(0, 16));
    show(new (document.body.appendChild(document.createElement("iframe")).contentWindow.Date)().toISOString().slice(0, 16));
    for (const make of [${workers.map((worker) => `() => ${worker}`)}]) show(await new Promise((resolve) => { make().onmessage = ({ data }) => resolve(data) }));
    show([Date().slice(0, 21), new Intl.DateTimeFormat().format(), new Date().getTimezoneOffset(), navigator.language, Temporal.Now.plainDateISO(), new Date() instanceof Date, document.lastModified.slice(0, 10)])`;
  const archive = await wayback([
    { url: `${SITE}/`, timestamp: THEN, body: app(code, '<iframe src="http://sub.app.example/"></iframe>') },
    { url: "http://sub.app.example/", timestamp: "20160603000000", body: app(`show(${when})`) },
    script("/w.js", inWorker),
    script("/m.js", "import { early } from '/early.js'; postMessage(early)"),
    script("/early.js", `export const early = ${when}`),
    script("/outer.js", 'new Worker("/w.js").onmessage = ({ data }) => postMessage(data)'),
    script("/shared.js", `onconnect = ({ ports }) => ports[0].${inWorker}`),
  ]);
  const { shown, error } = await draw(memento(archive));
  const then = "2016-06-01T12:00";
  expect(shown).toEqual([
    ...Array(9).fill(then),
    "Wed Jun 01 2016 12:00,6/1/2016,0,en-US,2016-06-01,true,06/01/2016",
    then,
  ]);
  expect(error).toBeUndefined();
});

test("each capture gets the scripts and data of its own time, and the same random numbers each time", async () => {
  const page = app("show(version); show(await get('/d')); show(Math.random())", '<script src="/v.js"></script>');
  const archive = await wayback(
    ["2016", "2022"].flatMap((year) => [
      { url: `${SITE}/`, timestamp: `${year}0601120000`, body: page },
      script("/v.js", `version = ${year}`, `${year}0520000000`),
      { url: `${SITE}/d`, timestamp: `${year}0601120005`, body: `news of ${year}` },
    ]),
  );
  const shown = [];
  for (const year of ["2016", "2022", "2016"]) shown.push((await draw(memento(archive, `${year}0601120000`))).shown);
  expect(shown.map((texts) => texts.slice(0, 2).join())).toEqual([
    "2016,news of 2016",
    "2022,news of 2022",
    "2016,news of 2016",
  ]);
  expect(shown[2]).toEqual(shown[0]);
});

test("data from far away is not taken, and the page is marked", async () => {
  const archive = await wayback([
    { url: `${SITE}/`, timestamp: THEN, body: app("show(await get('/d'))") },
    { url: `${SITE}/d`, timestamp: "20220601120000", body: "later" },
  ]);
  const { shown, error } = await draw(memento(archive));
  expect(shown).toEqual([]);
  expect(error?.message).toMatch(/without http:\/\/app\.example\/d.*from 2022.*--within/);
  expect(error?.passing).toBe(false);
});

test("a page of the past keeps its cookies, reads another origin's data and follows redirects as it did", async () => {
  const code = `document.cookie = "a=1; expires=" + new Date(Date.now() + 864e5).toUTCString(); show(document.cookie);
    show(await get("http://api.example/d", { headers: { authorization: "key" }, credentials: "include" }));
    show((await import("/latest.js")).default)`;
  const archive = await wayback([
    { url: `${SITE}/`, timestamp: THEN, body: app(code) },
    { url: "http://api.example/d", timestamp: THEN, body: "data" },
    { url: `${SITE}/latest.js`, timestamp: THEN, status: 302, location: "/v2/main.js" },
    script("/v2/main.js", "export { default } from './part.js'"),
    script("/v2/part.js", "export default 'part'"),
  ]);
  const { shown, error } = await draw(memento(archive));
  expect(shown).toEqual(["a=1", "data", "part"]);
  expect(error).toBeUndefined();
  expect(JSON.stringify(archive.requests.map(({ headers }) => headers))).not.toMatch(/cookie|authorization|referer/);
});

test("a page that it leads to is drawn at its own date", async () => {
  const archive = await wayback([
    { url: `${SITE}/`, timestamp: THEN, body: "<script>location = '/new'</script>" },
    { url: `${SITE}/new`, timestamp: "20160620000000", body: app("show(new Date().getDate())") },
  ]);
  const { shown, head } = await draw(memento(archive));
  expect(shown).toEqual(["20"]);
  expect(head.readFrom).toBe(archive.memento("20160620000000", `${SITE}/new`));
});

test("waiting for an archive counts neither toward --timeout nor on the page's own clock", async () => {
  const code =
    "const late = setTimeout(() => show('gave up'), 500); for (const n of [1, 2, 3, 4]) await get('/d' + n); clearTimeout(late); show('done')";
  const archive = await wayback(
    [{ url: `${SITE}/`, timestamp: THEN, body: app(code) }, ...[1, 2, 3, 4].map((n) => script(`/d${n}`, ""))],
    { intercept: ({ url }) => /\/d\d$/.test(url) && sleep(1200) },
  );
  const { shown, error } = await draw(memento(archive), { timeout: 3 });
  expect(shown).toEqual(["done"]);
  expect(error).toBeUndefined();
});

test("a saved page gets the scripts beside it, and nothing else from the disk or the web", async () => {
  const live = await site({});
  const folder = scratchFolder();
  const code = `show(version); for (const url of ["notes.txt", "..%2f..%2fa.js", "${live.url}/d"]) show(await get(url).catch(() => "refused"))`;
  const files = {
    "page.html": app(code, '<script src="a.js"></script>'),
    "a.js": "version = 'beside'",
    "notes.txt": "private",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const saved = join(folder, "page.html");
  const { shown, head, error } = await draw({ url: pathToFileURL(saved).href, saved });
  expect(shown).toEqual(["beside", "refused", "refused", "refused"]);
  expect(head.url).toBe(pathToFileURL(saved).href);
  expect(error?.message).toMatch(/wasn't saved with the page/);
  expect(live.requests).toEqual([]);
});
