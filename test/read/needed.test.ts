import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { mementoPages, toMemento } from "../../dist/archives/index-lines.js";
import { mementos } from "../../dist/index.js";
import { readBody } from "../../dist/model/capture.js";
import { toTimestamp } from "../../dist/model/dates.js";
import { Reader } from "../../dist/read/reader.js";
import { scratchFolder } from "../support/folder.js";
import { ORG, scraped } from "../support/history.js";
import { all } from "../support/lists.js";
import { serve } from "../support/server.js";
import { record, response, scratchFile, warcGz, zip } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

const THEN = Date.parse("2016-09-06T09:24:50Z");
const JSON_TYPE = { "content-type": "application/json" };
const post = (url, body, headers = JSON_TYPE) => ({ url, method: "POST", headers, body });

function reader(options) {
  const opened = new Reader({ mode: "live-only", archives: [], ...options });
  onTestFinished(() => opened.close());
  return opened;
}

/** Asks as a page of that date would, and gives the body or the name of the error. */
function replay(archive, page, date, options = {}) {
  const address = archive.startsWith("http") ? archive : pathToFileURL(archive).href;
  const opened = reader({ mode: "archive-only", ...options });
  const memento = { archive: address, timestamp: toTimestamp(date), isLink: true };
  const ask = (request, nth = 0) =>
    opened.open({ ...request, memento, neededBy: { url: page, date, nth } }).then(
      async (capture) => String(await readBody(capture)),
      (error) => error.name,
    );
  return Object.assign(ask, { close: () => opened.close() });
}

/** Makes the requests of each page against a site that numbers its answers, and keeps them. */
async function kept(requestsOf) {
  const live = await serve((_, reply, { method, path, body }) => {
    if (path === "/form") return reply.writeHead(303, { location: "/done" }).end();
    const said = `${method} ${/secret/.test(body) ? "" : body}`.trim();
    reply.writeHead(200, { "content-type": "text/html" }).end(`<h1>${live.requests.length} ${said}</h1>`);
  });
  const [collection, date] = [scratchFolder(), Date.now()];
  const keeping = reader({ collection });
  for (const [page, request] of requestsOf(live.url))
    await readBody(await keeping.open({ ...request, neededBy: { url: live.url + page, date } }));
  await keeping.close();
  return { url: live.url, collection, date, as: (page) => replay(collection, live.url + page, date) };
}

test("two POSTs to one URL get their own answers, and one that was never kept gets none", async () => {
  const { url, as } = await kept((url) => [1, 2].map((id) => ["/", post(`${url}/api`, `{"id":${id}}`)]));
  for (const ask of [as("/"), as("/other")]) {
    expect(await ask(post(`${url}/api`, '{"id":2}'))).toBe('<h1>2 POST {"id":2}</h1>');
    expect(await ask(post(`${url}/api`, '{"id":1}'))).toBe('<h1>1 POST {"id":1}</h1>');
    expect(await ask(post(`${url}/api`, '{"id":3}'))).toBe("NotArchivedError");
    expect(await ask({ url: `${url}/api` })).toBe("NotArchivedError");
  }
});

test("each page gets the answers that it got, in their order", async () => {
  const { url, as } = await kept((url) => ["/a", "/b", "/b"].map((page) => [page, { url: `${url}/next` }]));
  const next = { url: `${url}/next` };
  expect(await as("/a")(next)).toBe("<h1>1 GET</h1>");
  const texts = await Promise.all([0, 1, 2].map((nth) => as("/b")(next, nth)));
  expect(texts).toEqual([2, 3, 3].map((number) => `<h1>${number} GET</h1>`));
});

test("a POST that redirects is followed with a GET", async () => {
  const { url, as } = await kept((url) => [["/", post(`${url}/form`, "{}")]]);
  expect(await as("/")(post(`${url}/form`, "{}"))).toBe("<h1>2 GET</h1>");
});

test("what was kept for a page is no row and no capture of a POST's URL, and holds no body", async () => {
  const { url, collection } = await kept((url) => [
    ["/", post(`${url}/api`, '{"anything":"a-secret"}')],
    ["/", { url: `${url}/frame` }],
  ]);
  const whole = await scraped(collection);
  expect(whole.texts).toEqual([]);
  expect(whole.skipped).toMatchObject({ "answers to other requests than GET": 1, "parts of drawn pages": 1 });
  expect((await scraped(collection, { per: "day" })).texts).toEqual([]);
  const listed = await all(mementos(`${url}/*`, { archive: collection }));
  expect(listed.map((row) => row.url)).toEqual([`${url}/frame`]);
  const [name] = readdirSync(join(collection, "archive"));
  const warc = String(gunzipSync(readFileSync(join(collection, "archive", name))));
  expect(warc).toContain("POST /api HTTP/1.1");
  expect(warc).not.toContain("secret");
});

/** A response and its request, as Browsertrix writes them. */
function exchange(url, sent, body, { status = 200, type = "application/json" } = {}) {
  const id = `<urn:x:${body}>`;
  const head = `POST / HTTP/1.1\r\nContent-Type: ${type}\r\n\r\n`;
  return [
    response({ url, body, status, headers: { Location: "/x" }, fields: { "WARC-Record-ID": id } }),
    record({ "WARC-Type": "request", "WARC-Target-URI": url, "WARC-Concurrent-To": id }, head + sent),
  ];
}

const FOREIGN = [
  ...exchange(`${ORG}api`, '{"a":{"id":1}}', "first"),
  ...exchange(`${ORG}api`, '{"b":{"id":1}}', "second").reverse(),
  ...exchange(`${ORG}api`, `{"id":7,"at":${THEN + 20}}`, "timed"),
  ...exchange(`${ORG}page`, "a=1", "moved", { status: 302, type: "application/x-www-form-urlencoded" }),
  { url: `${ORG}page`, body: "<h1>page</h1>", date: "2016-09-06T09:30:00Z" },
  { url: `${ORG}data?id=1&_=${THEN + 30}`, body: "one", headers: { "Content-Type": "text/plain" } },
];

test.each([
  ["a.warc.gz", warcGz(FOREIGN)],
  ["a.wacz", zip({ "archive/data.warc.gz": warcGz(FOREIGN), "datapackage.json": "{}" })],
])("another tool's %s answers POSTs and cache-busted URLs, and only their own", async (name, bytes) => {
  const file = scratchFile(name, bytes);
  const ask = replay(file, ORG, THEN);
  expect(await ask(post(`${ORG}api`, '{"a":{"id":1}}'))).toBe("first");
  expect(await ask(post(`${ORG}api`, '{"b":{"id":1}}'))).toBe("second");
  expect(await ask(post(`${ORG}api`, `{"id":7,"at":${THEN + 900}}`))).toBe("timed");
  expect(await ask(post(`${ORG}api`, `{"id":8,"at":${THEN + 20}}`))).toBe("NotArchivedError");
  expect(await ask({ url: `${ORG}data?id=1&_=${THEN + 555}` })).toBe("one");
  expect(await ask({ url: `${ORG}data?id=2&_=${THEN + 30}` })).toBe("NotArchivedError");
  expect((await scraped(file, { per: "day" })).texts).toEqual(["page"]);
  expect((await all(mementos(`${ORG}page`, { archive: file }))).map((row) => row.status)).toEqual([200]);
});

test("a page that another tool got by sending a form is a page of its file, but is not its URL's page of the day", async () => {
  const sent = exchange(`${ORG}page`, "q=a", "<h1>results</h1>", { type: "application/x-www-form-urlencoded" });
  const file = scratchFile("a.warc.gz", warcGz([...sent, { url: `${ORG}page`, body: "<h1>form</h1>" }]));
  expect((await scraped(file)).texts).toEqual(["results", "form"]);
  expect((await scraped(file, { per: "day" })).texts).toEqual(["form"]);
});

test("a collection's copy of such an answer is found again, and stays a POST", async () => {
  const collection = scratchFolder();
  const request = post(`${ORG}api`, '{"b":{"id":1}}');
  const copying = replay(scratchFile("a.warc.gz", warcGz(FOREIGN)), ORG, THEN, { collection });
  await copying(request);
  await copying.close();
  expect(await replay(collection, ORG, THEN)(request)).toBe("second");
  expect(await all(mementos(`${ORG}api`, { archive: collection }))).toEqual([]);
});

test("a server is not asked for a POST, and its index gives a cache-busted URL", async () => {
  const timestamp = toTimestamp(THEN);
  const archive = await wayback(
    [1, 2].map((id) => ({ url: `${ORG}data?id=${id}&_=${THEN + id}`, timestamp, body: `d${id}` })),
  );
  const ask = replay(archive.address, ORG, THEN);
  expect(await ask(post(`${ORG}data`, "{}"))).toBe("NotArchivedError");
  expect(archive.requests).toEqual([]);
  expect(await ask({ url: `${ORG}data?id=2&_=${THEN + 77}` })).toBe("d2");
  expect(await ask({ url: `${ORG}data?id=3&_=${THEN + 77}` })).toBe("NotArchivedError");
});

test("a POST in a pywb index is no memento", async () => {
  const lines = ["org,example)/", "org,example)/?__wb_method=post&a=1"].map((key) => ({
    text: "",
    key,
    url: ORG,
    timestamp: toTimestamp(THEN),
  }));
  const pages = await all(mementoPages([lines], (line) => toMemento(line, "a"), { url: ORG }));
  expect(pages.flat().map(({ key }) => key)).toEqual(["org,example)/"]);
});

test("a frame that is later read as a page gives its row, once", async () => {
  const timestamp = toTimestamp(THEN);
  const archive = await wayback([{ url: `${ORG}frame`, timestamp, body: "<h1>frame</h1>" }]);
  const collection = scratchFolder();
  const drawing = replay(archive.address, ORG, THEN, { collection });
  await drawing({ url: `${ORG}frame` });
  await drawing.close();
  expect((await scraped(collection)).texts).toEqual([]);
  for (const _ of [1, 2]) await scraped(`${ORG}frame`, { archive: archive.address, at: timestamp, collection });
  expect((await scraped(collection)).texts).toEqual(["frame"]);
});
