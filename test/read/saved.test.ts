import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { graph, links } from "../../dist/index.js";
import { pick, shell } from "../support/command.js";
import { folderWith } from "../support/evidence.js";
import { ORG, scraped } from "../support/history.js";
import { all } from "../support/lists.js";
import { lines, pdf } from "../support/pdf.js";
import { site } from "../support/server.js";
import { warc } from "../support/warc.js";

const canonical = (url) => `<link rel="canonical" href="${url}">`;

test.each([
  [`<!-- saved from url=(0020)${ORG}b -->${canonical("/a")}`, `${ORG}a`],
  [`<!-- saved from url=(0020)${ORG}b -->`, `${ORG}b`],
  [`<!--\n Page saved with SingleFile \n url: ${ORG}c \n-->`, `${ORG}c`],
  ["<!-- Mirrored from org.example/d by HTTrack Website Copier/3.x -->", `${ORG}d`],
  [`<meta property="og:url" content="${ORG}e">`, `${ORG}e`],
  ["<!-- saved from url=(0014)about:internet -->", undefined],
  [`<!-- ${canonical(ORG)} -->${canonical("file:///other.html")}`, undefined],
])("a saved page has its own address, or else its file's: %s", async (head, expected) => {
  const path = join(folderWith({ "1 .HTM": `${head}<h1>One</h1>` }), "1 .HTM");
  const url = expected ?? pathToFileURL(path).href;
  expect((await scraped(path)).rows).toMatchObject([{ url, date: null, read_from: path, t: "One" }]);
});

test("a folder gives its pages in any encoding, without their parts, and its PDFs to --article", async () => {
  const folder = folderWith({
    "a.html": '<meta charset="iso-8859-1"><h1>Grüße</h1>',
    "a_files/frame.html": "<h1>Advert</h1>",
    "._a.html": "\0\x05",
    "b.htm": Buffer.from("\ufeff<h1>Grüße</h1>", "utf16le"),
    "c.PDF": pdf([lines(["A report"])]),
    "extracted_data.csv": "1;One",
    "old_files/d.html": Buffer.from('<meta charset="iso-8859-1"><h1>Grüße</h1>', "latin1"),
  });
  const { rows, failures } = await scraped(folder);
  expect(pick(rows, "t")).toEqual(["Grüße", "Grüße", "Grüße"]);
  expect(failures).toEqual([]);
  expect((await scraped(folder, { article: true })).rows[2]).toMatchObject({ text: "A report", date: null });
  expect((await scraped(folder, { from: 2020 })).failures).toHaveLength(1);
});

test("a folder with an archive file gives that alone", async () => {
  const folder = folderWith({ "a.html": "<h1>Saved</h1>", crawl: warc([{ url: ORG, body: "<h1>Kept</h1>" }]) });
  expect(pick((await scraped(folder)).rows, "t")).toEqual(["Kept"]);
});

test("a row names a saved page, and may give it its address", async () => {
  const path = join(folderWith({ "a.html": '<h1>One</h1><a href="b">b</a><img src="./a_files/c.png">' }), "a.html");
  const { rows } = await scraped([{ url: path }]);
  expect((await scraped(rows)).rows).toEqual(rows);
  const found = await all(links([{ url: `${ORG}news/a`, read_from: path }]));
  expect(pick(found, "date", "target")).toEqual([[null, `${ORG}news/b`]]);
});

test("a private address that it claims opens no way there", async () => {
  const live = await site({ "/": "<h1>Home</h1>", "/b": "<h1>Live</h1>" });
  const page = join(folderWith({ "a.html": `${canonical(live.url)}<h1>A</h1><a href="/b">next</a>` }), "a.html");
  const linked = await all(links(page, { element: "a" }));
  const { rows } = await scraped(page, { fields: { link: "a::link" } });
  for (const [inputs, options] of [
    [linked, {}],
    [linked, { column: "source" }],
    [rows, { column: "link" }],
    [rows, { column: "url" }],
    [page, { via: "next" }],
  ]) {
    const read = await scraped(inputs, { ...(options as object), mode: "live-only" });
    expect(pick(read.rows, "error")).toEqual([expect.stringContaining("private address")]);
  }
  expect(live.requests).toEqual([]);
  const named = await scraped(linked.map(({ source, target }) => ({ source, target })));
  expect(pick(named.rows, "t", "read_from")).toEqual([["Live", "live"]]);
});

test("its links never name a file", async () => {
  const secret = join(folderWith({ "secret.html": "<h1>Secret</h1>" }), "secret.html");
  const page = join(folderWith({ "c.html": `<a href="${secret}">c</a>` }), "c.html");
  for (const name of ["target", "link"]) {
    const first = await scraped(page, { fields: { [name]: "a::attr(href)" } });
    const second = await scraped(first.rows, { column: name });
    expect(second.rows).toEqual([]);
    expect(second.failures).toHaveLength(1);
  }
});

test("the relative links of a page with no address are counted as skipped", async () => {
  const folder = folderWith({ "a.html": `<a href="b">b</a><a href="/c">c</a><a href="${ORG}">d</a>` });
  let skipped = {};
  const found = await all(links(folder, { onProgress: (progress) => ({ skipped } = progress) }));
  expect(pick(found, "target")).toEqual([ORG]);
  expect(skipped).toEqual({ "relative links in saved pages that name no address": 2 });
});

test("a graph names the saved pages that have no address, and refuses periods", async () => {
  const link = '<a href="http://other.example/">x</a>';
  const folder = folderWith({ "a.html": canonical(ORG) + link, "b.html": link + link });
  for (const inputs of [folder, await all(links(folder))]) {
    const failures = [];
    const edges = await all(graph(inputs, { onFailure: ({ input }) => failures.push(input) }));
    expect(pick(edges, "target", "weight")).toEqual([["other.example", 1]]);
    expect(failures).toEqual([join(folder, "b.html")]);
  }
  await expect(all(graph(folder, { by: "year" }))).rejects.toThrow("no date for --by");
});

test("shards divide a folder, a resumed run follows its changes, and graph reads its pages", async () => {
  const { rows, run, write, table, path } = shell();
  const save = (name, title) =>
    write(`saved/${name}.html`, `${canonical(ORG + name)}<h1>${title}</h1><a href="http://other.example/">x</a>`);
  mkdirSync(path("saved"));
  for (const name of "acd") save(name, name);
  const command = ["scrape", "saved", "-f", "t=h1"];
  expect(pick(await rows([...command, "--shard", "1/2"]), "t")).toEqual(["a", "d"]);
  await run([...command, "-o", "out.csv"]);
  save("b", "b");
  save("c", "changed");
  expect((await run([...command, "-o", "out.csv", "--resume"])).code).toBe(0);
  expect(pick(table("out.csv"), "t")).toEqual(["a", "b", "changed", "d"]);
  expect(pick(await rows(["graph", "saved/a.html"]), "source", "target")).toEqual([["org.example", "other.example"]]);
});
