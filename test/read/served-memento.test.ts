import { expect, test } from "vitest";
import { createWaybackFetch, scrape } from "../../dist/index.js";
import { responsesIn } from "../collection/kept.js";
import { pick, shell } from "../support/command.js";
import { all } from "../support/lists.js";
import { pywb } from "../support/pywb.js";
import { site } from "../support/server.js";
import { wayback } from "../support/wayback.js";

const HOME = "http://x.example/";
const WHEN = "20120101000000";
const DATE = "2012-01-01T00:00:00Z";
const HELD = [
  { url: HOME, timestamp: WHEN, body: '<h1>Then</h1><a href="/about">About</a>' },
  { url: `${HOME}about`, timestamp: "20120102000000", body: "<h1>About then</h1>" },
];
const DATED = { "memento-datetime": "Sun, 01 Jan 2012 00:00:00 GMT" };
const H1 = ["-f", "title=h1"];

/** A pywb that nobody named. It shows mementos in an undated frame, and rewrites them under `mp_`. */
async function setUp() {
  const intercept = (request, response) => {
    response.setHeader("content-type", "text/html");
    if (/^\/library\/\d+\//.test(request.url)) return response.end("<h1>Frame</h1>");
    return request.url.includes("mp_/") && response.writeHead(200, DATED).end("<h1>Banner</h1>");
  };
  const [other, usual] = [await pywb(HELD, { intercept }), await wayback([])];
  return { other, usual, address: other.memento(WHEN, HOME), ...shell(usual.env) };
}
const described = (rows) => pick(rows, "url", "date", "read_from", "title");

test.each([
  [[]],
  [["--mode", "live-only"]],
  [["--mode", "archive-first"]],
  [["--mode", "archive-only"]],
  [["--at", "2012"]],
  [["--from", "2011"]],
])("another archive's memento has its own URL and date, with %j", async (flags) => {
  const { other, usual, address, rows } = await setUp();
  const inputs = ["", "id_", "mp_"].map((mode) => other.memento(WHEN + mode, HOME));
  expect(described(await rows(["scrape", ...inputs, ...H1, ...flags]))).toEqual(
    inputs.map(() => [HOME, DATE, address, "Then"]),
  );
  expect(usual.requests).toEqual([]);
});

test("so has one that a live URL redirects to, and the collection holds it under that date alone", async () => {
  const { address, rows, path } = await setUp();
  const live = await site({ "/short": { status: 302, headers: { location: address } } });
  const found = await rows(["scrape", `${live.url}/short`, ...H1, "--collection", "kept"]);
  expect(described(found)).toEqual([[HOME, DATE, address, "Then"]]);
  expect(pick(await responsesIn(path("kept")), "url")).toEqual([`${live.url}/short`, HOME]);
});

test("its links, its file and a crawl from it are of its date too", async () => {
  const { address, run, rows, table } = await setUp();
  const { stdout: input } = await run(["links", address]);
  expect(pick(await rows(["scrape", "-", ...H1], { input }), "title")).toEqual(["About then"]);
  const got = await run(["get", address]);
  expect(got.stdout).toBe(HELD[0].body);
  expect(got.stderr).toContain(`captured ${DATE}`);
  await run(["crawl", address, "-d", "site", ...H1]);
  expect(pick(table("site/extracted.csv"), "title")).toEqual(["Then", "About then"]);
});

test("a crawl whose start redirects to a memento doesn't go on to today's page", async () => {
  const { address, run, table } = await setUp();
  const live = await site({ "/": { status: 302, headers: { location: address } } });
  await run(["crawl", live.url, "-d", "site", ...H1]);
  expect(pick(table("site/extracted.csv"), "date", "title")).toEqual([[DATE, "Then"]]);
});

test("a capture far from the address's date is a failure, as in a named archive", async () => {
  const other = await wayback(HELD);
  const [row] = await shell().rows(["scrape", other.memento("20190101000000", HOME), ...H1], { code: 3 });
  expect(row.error).toMatch(/nearest capture .* 2012-01-01.*--within/);
});

test("a response that states a date keeps it at any address, in a collection and in the next job", async () => {
  const copy = { headers: { ...DATED, link: `<${HOME}>; rel="original"` }, body: "<h1>Copy</h1>" };
  const paths = ["/AbCd", `/all/${WHEN}/${HOME}`];
  const live = await site(Object.fromEntries(paths.map((path) => [path, copy])));
  const { run, rows } = shell();
  const addresses = paths.map((path) => live.url + path);
  const found = await rows(["scrape", ...addresses, ...H1, "--collection", "kept"]);
  expect(described(found)).toEqual(addresses.map((address) => [HOME, DATE, address, "Copy"]));
  expect(pick(await rows(["scrape", "kept", ...H1]), "url", "date")).toEqual(paths.map(() => [HOME, DATE]));
  const { stdout: input } = await run(["scrape", addresses[0], ...H1]);
  expect(described(await rows(["scrape", "-", ...H1], { input }))).toEqual([[HOME, DATE, addresses[0], "Copy"]]);
  const response = await createWaybackFetch()(addresses[0]);
  expect([response.timestamp, response.readFrom]).toEqual([new Date(DATE), addresses[0]]);
});

test("a live page whose address only looks like a memento's is read live", async () => {
  const usual = [
    "/2012/example.org/review",
    "/20120101/report.pdf",
    `/${WHEN}/report.html`,
    `/out?to=/${WHEN}/${HOME}`,
  ];
  const paths = [...usual, `/share/2012/${HOME}`, `/log/${WHEN}/${HOME}`];
  const live = await site(Object.fromEntries(paths.map((path) => [path, "<h1>Today</h1>"])));
  const urls = paths.map((path) => live.url + path);
  const rows = await all(scrape(urls, { fields: { title: "h1" } }));
  expect(pick(rows, "url", "read_from", "title")).toEqual(urls.map((url) => [url, "live", "Today"]));
  expect(live.requests).toHaveLength(paths.length + 2);
});

test("an archive that states no date, or lacks the page, gives a failure and no stand-in", async () => {
  const [undated, missing] = [`/c/${WHEN}/${HOME}`, `/c/${WHEN}/${HOME}gone`];
  const other = await site({ [undated]: "<h1>When?</h1>", [`/c/${WHEN}id_/${HOME}`]: "<h1>When?</h1>" });
  const usual = await wayback([{ url: other.url + missing, timestamp: "20200101000000", body: "<h1>Copy</h1>" }]);
  const rows = await shell(usual.env).rows(["scrape", other.url + undated, other.url + missing, ...H1], { code: 3 });
  expect(pick(rows, "error")).toEqual([expect.stringContaining("no Memento-Datetime"), expect.stringContaining("404")]);
});

test("capture says that it takes today's page for a memento's address, and seals no other archive's memento", async () => {
  const { address, usual, run, rows } = await setUp();
  const live = await site({ "/": "<h1>Today</h1>" });
  const flags = ["-d", "proof", "--tsa", "none", "--quiet"];
  const { stderr } = await run(["capture", usual.memento(WHEN, `${live.url}/`), ...flags]);
  expect(stderr).toContain(`is a memento, and today's ${live.url}/ is taken in its place`);
  const [row] = await rows(["capture", address, ...flags], { code: 3 });
  expect(row.status).toMatch(/^failed: The answer is an archived copy/);
});
