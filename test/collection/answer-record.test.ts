// What a collection keeps beside pages is no page to any job or tool.
import { createReadStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CDXIndexer, WARCParser } from "warcio";
import { reindex } from "../../dist/collection/reindex.js";
import { ownWarcsUnder } from "../../dist/collection/run-notes.js";
import { links, mementos, scrape } from "../../dist/index.js";
import { pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { all } from "../support/lists.js";
import { wayback } from "../support/wayback.js";

const HOME = "http://example.org/";
const fields = { t: "h1" };

async function filled() {
  const archive = await wayback([
    { url: HOME, timestamp: "20200101000000", body: '<h1>home</h1><a href="/a">a</a><a href="/never">b</a>' },
    { url: `${HOME}a`, timestamp: "20200102000000", body: "<h1>a</h1>" },
  ]);
  const collection = join(scratchFolder(), "study");
  const options = { archive: archive.address, collection, threads: 1, onFailure() {} };
  const listed = await all(mementos(`${HOME}*`, options));
  const linked = await all(links(HOME, { ...options, from: "2020" }));
  const stories = await all(scrape(linked, { ...options, fields }));
  return { archive, collection, listed, linked, stories };
}

test("answers are no rows, captures or lines of an index", async () => {
  const { collection } = await filled();
  const urls = [HOME, `${HOME}a`];
  expect(pick(await all(scrape(collection, { fields, threads: 1 })), "url")).toEqual(urls);
  expect(pick(await all(mementos(collection, { per: "all", status: "any" })), "url")).toEqual(urls);
  await all(reindex(collection));
  const [indexed, types] = [[], new Set()];
  for (const filename of ownWarcsUnder(collection).reverse()) {
    indexed.push(...(await all(new CDXIndexer().iterIndex([{ filename, reader: createReadStream(filename) }]))));
    for await (const record of new WARCParser(createReadStream(filename))) types.add(record.warcType);
  }
  expect(pick(indexed, "url")).toEqual(urls);
  expect(types).toEqual(new Set(["warcinfo", "metadata", "response"]));
});

test("a page's body is kept once, and not again in its answer", async () => {
  const { collection } = await filled();
  const kept = ownWarcsUnder(collection)
    .map((path) => gunzipSync(readFileSync(path)))
    .join("");
  expect(kept).not.toMatch(/^bytes: /m);
});

test("--archive DIR asks no server for a table's mementos, and spells them as their archive did", async () => {
  const { archive, collection, listed, linked, stories } = await filled();
  const asked = archive.requests.length;
  const options = { archive: collection, threads: 1, onFailure() {} };
  expect(await all(mementos(`${HOME}*`, options))).toEqual(listed);
  expect(await all(links(HOME, { ...options, from: "2020" }))).toEqual(linked);
  const again = await all(scrape(linked, { ...options, fields }));
  expect(again[0]).toEqual(stories[0]);
  expect(again[1].error).toMatch(/holds no capture/);
  expect(pick(await all(scrape(listed, { ...options, fields })), "read_from")).toEqual(pick(listed, "memento"));
  expect(pick(await all(scrape(HOME, { ...options, fields, from: "2020", via: "^a$" })), "t")).toEqual(["a"]);
  expect(archive.requests).toHaveLength(asked);
});

test("a copy keeps the digest that its index listed, whatever its body's is", async () => {
  const line = `org,example)/ 20200101000000 ${HOME} text/html 200 ${"A".repeat(32)} 5\n`;
  const intercept = (request, response) => request.url.startsWith("/cdx") && response.end(line);
  const { address } = await wayback([{ url: HOME, timestamp: "20200101000000", body: "<h1>a</h1>" }], { intercept });
  const collection = join(scratchFolder(), "study");
  await all(scrape(HOME, { archive: address, collection, fields, from: "2020", threads: 1 }));
  expect(pick(await all(mementos(HOME, { archive: collection })), "digest")).toEqual(["A".repeat(32)]);
});

test("the command reads a sealed collection offline, shard by shard, with the same output and exit code", async () => {
  const { archive } = await filled();
  const { run, start } = shell(archive.env);
  const command = [
    "scrape",
    HOME,
    `${HOME}a`,
    `${HOME}never`,
    "--at",
    "2020",
    "-f",
    "t=h1",
    "--collection",
    "study",
    "-q",
  ];
  const shards = [
    ["--shard", "1/2"],
    ["--shard", "2/2"],
  ];
  const online = await Promise.all(shards.map((shard) => start([...command, ...shard])));
  expect(pick(online, "code").sort()).toEqual([0, 3]);
  await run(["seal", "study", "--tsa", "none"]);
  const env = { BACKTRAWL_ARCHIVE: "" };
  expect(await Promise.all(shards.map((shard) => run([...command, ...shard, "--offline"], { env })))).toEqual(online);
  expect((await run(["verify", "study", "--digests-only"])).code).toBe(0);
});
