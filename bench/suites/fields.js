// Four fields from every page of a WARC file, and its articles, beside Scrapy's parsel, which is lxml.
// BENCH_HTML_MB shrinks the file.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { writeHarvest } from "../links/harvest.js";
import { BIN, guarded, measure, race } from "../measure.js";

const HTML_BYTES = Number(process.env.BENCH_HTML_MB ?? 140) * 1e6;
const beside = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const XPATH = {
  title: "//title/text()",
  headline: "//h1",
  description: "//meta[@name='description']/@content",
  text: "//div[contains(@class, 'content')]//p",
};
const CSS = {
  title: "title::text",
  headline: "h1",
  description: "meta[name='description']::attr(content)",
  text: "div[class*='content'] p",
};
/** lxml mends broken markup in its own way, and keeps the text that a page hides. */
const LEAST_AGREEMENT = 0.8;

const flagsOf = (fields) => Object.entries(fields).flatMap(([name, selector]) => ["-f", `${name}=${selector}`]);
const unspaced = (text) => text.replace(/\s/g, "");

function checkTables(folder) {
  const bytesOf = (name) => readFileSync(join(folder, `${name}.csv`));
  const [peer, xpath, article] = ["peer", "xpath", "article"].map((name) => parse(bytesOf(name), { columns: true }));
  assert.ok(bytesOf("xpath").equals(bytesOf("css")), "XPath and CSS wrote different tables.");
  assert.ok(bytesOf("xpath").equals(bytesOf("xpathLibrary")), "The library's fields differ from the command's.");
  assert.ok(bytesOf("article").equals(bytesOf("articleLibrary")), "The library's articles differ from the command's.");
  for (const table of [xpath, article]) assert.deepEqual(...[table, peer].map((rows) => rows.map(({ url }) => url)));
  for (const field of Object.keys(XPATH)) {
    const same = xpath.filter((row, at) => unspaced(row[field]) === unspaced(peer[at][field])).length;
    assert.ok(same >= peer.length * LEAST_AGREEMENT, `${field} is parsel's on only ${same} of ${peer.length} pages.`);
  }
  assert.ok(article.filter(({ text }) => text).length >= peer.length * 0.95, "Many articles have no text.");
  return peer.length;
}

export default async function fields(folder) {
  writeHarvest(join(folder, "harvest.warc.gz"), HTML_BYTES);
  const run = (name, command) => {
    rmSync(join(folder, `${name}.csv`), { force: true });
    // A few of the pages have undecodable bytes or nothing but scripts, which is exit code 3.
    return measure([...command, `${name}.csv`], { cwd: folder, env: guarded(folder), exitCodes: [0, 3] });
  };
  const scrape = [process.execPath, BIN, "scrape", "harvest.warc.gz", "--threads", "1", "--keep-going", "--force"];
  const call = (options) => [
    process.execPath,
    beside("library.js"),
    "scrape",
    "harvest.warc.gz",
    JSON.stringify({ ...options, threads: 1, keepGoing: true }),
  ];
  const { peer, xpath, css, article, xpathLibrary, articleLibrary } = await race({
    peer: () => run("peer", ["/usr/bin/python3", beside("scrape/peer.py"), "harvest.warc.gz", JSON.stringify(XPATH)]),
    xpath: () => run("xpath", [...scrape, ...flagsOf(XPATH), "-o"]),
    css: () => run("css", [...scrape, ...flagsOf(CSS), "-o"]),
    article: () => run("article", [...scrape, "--article", "-o"]),
    xpathLibrary: () => run("xpathLibrary", call({ fields: XPATH })),
    articleLibrary: () => run("articleLibrary", call({ article: true })),
  });
  const over = (what, own, other, most) => ({ what, value: own.seconds / other.seconds, unit: "×", most });
  return [
    { what: "pages", value: checkTables(folder) },
    { what: "parsel", value: peer.seconds, unit: "s" },
    over("four XPath fields, over parsel's time", xpath, peer, 1),
    over("four CSS fields, over parsel's time", css, peer, 1),
    over("--article, over parsel's time", article, peer, 2),
    over("the library's time over the command's, XPath fields", xpathLibrary, xpath, 1.1),
    over("the library's time over the command's, articles", articleLibrary, article, 1.1),
    { what: "peak memory, XPath fields", value: xpath.megabytes, unit: "MB" },
    { what: "peak memory, articles", value: article.megabytes, unit: "MB" },
  ];
}
