import { expect, test } from "vitest";
import { links } from "../../dist/index.js";
import { pick, shell } from "../support/command.js";
import { filed, folderOfWarcs, held, ORG, scraped } from "../support/history.js";
import { all } from "../support/lists.js";
import { site } from "../support/server.js";
import { warcGz } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

const to = (href, text) => `<a href="${href}">${text}</a>`;

test.each([
  ["text before address", to("/privacy", "Legal") + to("/b", "PRIVACY"), "/b"],
  ["address where no text matches", to("/a", "About") + to("/Privacy", "Legal"), "/Privacy"],
  ["an address as people read it", to("/donn%C3%A9es", "Legal"), "/donn%C3%A9es"],
  ["no other site's link", to("http://other.example/", "Privacy") + to("/b", "Privacy"), "/b"],
  ["no link to the page itself", to("#top", "Privacy") + to("/b#x", "Privacy"), "/b"],
  ["no style sheet", `<link href="/privacy.css">${to("/privacy", "x")}`, "/privacy"],
])("--via takes %s", async (_, home, expected) => {
  const live = await site({ "/": home, [expected]: "<h1>found</h1>" });
  const { rows } = await scraped(`${live.url}/`, { via: "privacy|données", mode: "live-only" });
  expect(pick(rows, "url", "t")).toEqual([[live.url + expected, "found"]]);
});

test("a host that matches makes no address match", async () => {
  const home = "http://privacy.example/";
  const body = to("/about", "About") + to("/privacy", "Legal");
  const { address } = await wayback([held("2012", home, { body }), held("2012", `${home}privacy`)]);
  expect(pick((await scraped(home, { archive: address, at: 2012, via: "privacy" })).rows, "url")).toEqual([
    `${home}privacy`,
  ]);
});

test("hops follow one another, for links too", async () => {
  const live = await site({ "/": to("/a", "About"), "/a": to("/b", "Board"), "/b": to("/c", "Chair") });
  const found = await all(links(`${live.url}/`, { via: ["about", "board"], mode: "live-only" }));
  expect(pick(found, "source", "target")).toEqual([[`${live.url}/b`, `${live.url}/c`]]);
});

test("a failure's row is that of the first page, and says which hop failed", async () => {
  const live = await site({ "/": to("/a", "About") });
  const failed = async (via) => (await scraped(`${live.url}/`, { via, mode: "live-only" })).rows;
  expect(await failed("board")).toMatchObject([
    { url: `${live.url}/`, error: expect.stringMatching(/no link.*"board"/) },
  ]);
  expect(await failed("about")).toMatchObject([
    { url: `${live.url}/`, status: 404, error: expect.stringContaining(`links to ${live.url}/a`) },
  ]);
});

test.each([
  [{ from: 2012, per: "year" }, "201203"],
  [{ from: 2012 }, "20130102"],
  [{ from: 2012, to: 2012 }, null],
  [{ from: 2012, per: "month" }, null],
])("with %o, the link of a page of 30 December leads to %s", async (options, expected) => {
  const { address } = await wayback([
    held("20121230", "", { body: to("/p", "Policy") }),
    held("201203", "p"),
    held("20130102", "p"),
  ]);
  expect((await scraped(ORG, { archive: address, via: "policy", ...options })).texts).toEqual([expected]);
});

test("the link of a page that came from the archive in fallback is not read live", async () => {
  const live = await site({ "/p": "<h1>today</h1>" });
  const { address } = await wayback([
    held("2012", `${live.url}/`, { body: to("/p", "Policy") }),
    held("2012", `${live.url}/p`),
  ]);
  expect((await scraped(`${live.url}/`, { archive: address, via: "policy" })).texts).toEqual(["2012"]);
});

test("each page of a file leads on, within the files beside it", async () => {
  const folder = folderOfWarcs({
    "1.warc.gz": [filed("2012-01-01", ORG, to("/p", "Policy"))],
    "2.warc.gz": [filed("2012-01-02", `${ORG}p`)],
  });
  const { address } = await wayback([]);
  expect((await scraped(`${folder}/1.warc.gz`, { archive: address, via: "policy" })).texts).toEqual(["2012-01-02"]);
});

test("a link that only redirects back gives no page", async () => {
  const live = await site({
    "/": `<h1>Home</h1>${to("/p", "Policy")}`,
    "/p": { status: 302, headers: { location: "/" } },
  });
  const { rows } = await scraped(`${live.url}/`, { via: "policy", mode: "live-only" });
  expect(rows).toMatchObject([{ t: null, error: expect.stringContaining("redirects back") }]);
});

test("a piped file has no files beside it", async () => {
  const temporary = folderOfWarcs({ "other.warc.gz": [filed("2012-01-02", `${ORG}p`)] });
  const { rows } = shell({ ...(await wayback([])).env, TMPDIR: temporary });
  const input = warcGz([filed("2012-01-01", ORG, to("/p", "Policy"))]);
  expect(pick(await rows(["scrape", "-", "--via", "policy", "-f", "t=h1"], { input, code: 3 }), "t")).toEqual([""]);
});
