// Run beside the installed package by scripts/check-install.sh. It reaches each part that loads only when used.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { crawl, scrape, waybackFetch } from "backtrawl";

const BIN = "node_modules/.bin/backtrawl";
const run = (line) => execFileSync(BIN, [...line.split(" "), "--quiet"], { encoding: "utf8", maxBuffer: 1e9 });

// Threads start only for files of more than one range.
writeFileSync("large.warc.gz", Buffer.concat(Array(40).fill(readFileSync("sample/archive/gazette.warc.gz"))));
assert.equal(run("links large.warc.gz --threads 2"), run("links large.warc.gz --threads 1"));
run("links sample -o links.parquet");
assert.match(run("graph links.parquet"), /gazette\.example,twitter\.com/);
assert.match(run("platforms links.parquet"), /YouTube/);

const options = { archive: "sample", at: "2020-11-03", fields: { lead: "(//h2)[1]" }, article: true };
assert.match((await scrape("gazette.example", options).next()).value.lead, /^The /);

const site = createServer((_, response) => response.setHeader("content-type", "text/html").end("<h1>Live</h1>"));
await once(site.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${site.address().port}/`;
assert.equal(await (await waybackFetch(url)).text(), "<h1>Live</h1>");
assert.equal((await crawl(url, { dir: "crawl", fields: { title: "h1" }, threads: 2 }).next()).value.status, 200);
await promisify(site.close.bind(site))();

const app = spawn(BIN, ["view", "sample", "--no-open"]);
try {
  const address = String((await once(app.stdout, "data"))[0]).trim();
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(address)).text());
  assert.ok((await (await fetch(new URL(script, address))).text()).length > 10_000);
} finally {
  app.kill();
}
console.log("The command, its threads, the web app and the library work.");
