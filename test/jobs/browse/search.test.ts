import { readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { index } from "../../../dist/index.js";
import { csv, pick } from "../../support/command.js";
import { revisit, scratchFile, warc, warcGz } from "../../support/warc.js";
import { fileOf, sample, served, textOf } from "../../view/served.js";

test("the totals and every kind of search agree with the captures themselves, across blocks of the index", async () => {
  const pages = Array.from({ length: 9000 }, (_, n) => ({
    url: `https://${["a.example", "www.b.example", "sub.b.example"][n % 3]}/Story-${n % 8700}`,
    date: `2020-${String(1 + (n % 11)).padStart(2, "0")}-15T10:00:00Z`,
    status: n % 7 ? 200 : 404,
    headers: { "Content-Type": n % 5 ? "text/html" : "image/png" },
  }));
  const { api, get } = await served(scratchFile("many.warc", warc(pages)));
  expect(await api("overview")).toMatchObject({
    captures: 9000,
    urls: 8700,
    hosts: 3,
    by: {
      type: [
        ["text/html", 7200],
        ["image/png", 1800],
      ],
    },
  });
  const searches = [
    [{ q: "STORY-86" }, ({ url }) => url.includes("Story-86")],
    [{ q: "-12 sub." }, ({ url }) => url.includes("-12") && url.includes("sub.")],
    [{ q: "http://www.a.example/story-3#top" }, ({ url }) => url.includes("a.example/Story-3")],
    [{ host: "b.example" }, ({ url }) => url.includes("www.b.")],
    [
      { status: 404, type: "image/png" },
      ({ status, headers }) => status === 404 && headers["Content-Type"] === "image/png",
    ],
    [{ from: "2020-03-15", to: "2020-04" }, ({ date }) => /^2020-0[34]/.test(date)],
    [{ q: "nowhere" }, () => false],
  ];
  for (const [query, passes] of searches) {
    const wanted = pages.filter(passes);
    const urls = [...new Set(pick(wanted, "url"))].sort();
    expect(await api("search", query), JSON.stringify(query)).toMatchObject({
      urls: urls.length,
      captures: wanted.length,
    });
    expect(pick(csv((await get("/tables/urls.csv", query)).body), "url").sort()).toEqual(urls);
  }
  const listed = [];
  for (let skip = 0; skip !== undefined; ) {
    const found = await api("search", { q: "story-11", skip });
    listed.push(...pick(found.rows, "url"));
    skip = found.next;
  }
  expect(listed).toHaveLength(111);
  expect(new Set(listed).size).toBe(111);
});

test("a word is found in a percent-encoded URL, and stands for nothing but itself", async () => {
  const { api } = await served(
    fileOf([{ url: "https://a.example/Zürich" }, { url: "https://a.example/a_b" }, { url: "https://a.example/a-b" }]),
  );
  for (const [q, urls] of Object.entries({ ZÜRICH: 1, "z%C3%BCr": 1, a_b: 1, "a.b": 0, "%": 0, "' OR 1": 0 })) {
    expect((await api("search", { q })).urls, q).toBe(urls);
  }
  await expect(api("search", { from: "03/04/2020" })).rejects.toThrow(/ambiguous/);
});

test("a row describes and names its last good capture, among spellings, twins and captures of one second", async () => {
  const captures = [
    ["http://a.example/abc", 1, 301],
    ["https://a.example/AbC", 2, 404],
    ["https://a.example/abc", 3, 200],
    ["https://a.example/abc", 3, 203],
    ["https://a.example/AbC", 4, 410],
    ["https://a.example/abc", 5, 503],
  ].map(([url, day, status]) => ({ url, date: `2020-01-0${day}T00:00:00Z`, status }));
  const { api } = await served(fileOf(captures));
  const { rows } = await api("search");
  expect(rows).toMatchObject([
    { captures: 4, status: 203, last: "2020-01-05T00:00:00Z", shown: { at: "20200103000000", nth: 1 } },
    { captures: 2, status: 410, url: "https://a.example/AbC" },
  ]);
  for (const { shown, url, status } of rows) expect(await api("capture", shown)).toMatchObject({ url, status });
});

test("a revisit counts as its original, which may lie in another input", async () => {
  const [url, fields] = ["https://a.example/", { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` }];
  const later = fileOf([revisit({ url, date: "2017-01-01T00:00:00Z", fields })]);
  const both = await served([later, fileOf([{ url, body: "<p>Still<p>here", fields }])]);
  expect((await both.api("overview")).by.type).toEqual([["text/html", 2]]);
  expect(await textOf(both.api, { url, at: "2017" })).toEqual(["Still", "here"]);
  const alone = await served(later);
  expect((await alone.api("search", { status: "unknown", type: "unknown" })).captures).toBe(1);
});

test("index makes the URL index, which is built again only when it is damaged or the files change", async () => {
  const folder = sample();
  for await (const _ of index(folder));
  const path = join(folder, ".backtrawl/urls-1.bin");
  expect(readdirSync(dirname(path))).toContain("urls-1.bin");
  async function look() {
    const notices = [];
    const { api, close } = await served(folder, { onNotice: (text) => notices.push(text) });
    return { captures: (await api("search").finally(close)).captures, indexed: notices.length > 0 };
  }
  await look();
  expect(await look()).toEqual({ captures: 310, indexed: false });
  truncateSync(path, statSync(path).size - 9);
  expect(await look()).toEqual({ captures: 310, indexed: true });
  const leftByKill = ".urls-1.bin.4711.partial";
  writeFileSync(join(dirname(path), leftByKill), "half");
  writeFileSync(join(folder, "more.warc.gz"), warcGz([{ url: "https://a.example/" }]));
  expect(await look()).toEqual({ captures: 311, indexed: true });
  expect(readdirSync(dirname(path))).not.toContain(leftByKill);
});
