// Speed: whole processes crawl one loopback site of real pages for one field, with 16 connections. Only backtrawl also
// writes WARC files and keeps its frontier on disk. Memory: backtrawl alone, on sites of small pages.
// BENCH_SCALE=0.1 shrinks both.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { BIN, guarded, measure, onSite, race } from "../measure.js";

const scale = Number(process.env.BENCH_SCALE ?? 1);
const [REAL, FEW, MANY] = [1500, 20_000, 200_000].map((count) => Math.round(count * scale));
const beside = (name) => fileURLToPath(new URL(`../crawl/${name}`, import.meta.url));

/** Measures a crawler, and fails unless its table has every page's title once. */
async function checked(command, table, count, folder) {
  const run = await measure(command, { cwd: folder, env: guarded(folder) });
  const rows = parse(readFileSync(table), { columns: true });
  assert.equal(rows.length, count, command.join(" "));
  assert.equal(new Set(rows.map(({ url }) => url)).size, count);
  for (const { url, title } of rows) assert.equal(title, `Page ${url.split("/").at(-1)}`);
  return run;
}

function backtrawl(site, count, folder) {
  const dir = join(folder, "crawl");
  rmSync(dir, { recursive: true, force: true });
  const command = [
    process.execPath,
    BIN,
    "crawl",
    `${site}0`,
    "-d",
    dir,
    "-f",
    "title=h1#number",
    "--connections",
    "16",
  ];
  return checked(command, join(dir, "extracted.csv"), count, folder);
}

function library(site, count, folder) {
  const dir = join(folder, "crawl");
  rmSync(dir, { recursive: true, force: true });
  const options = JSON.stringify({ dir, fields: { title: "h1#number" }, connections: 16 });
  const command = [process.execPath, beside("../library.js"), "crawl", `${site}0`, options, join(folder, "pages.csv")];
  return checked(command, join(dir, "extracted.csv"), count, folder);
}

export default async function crawl(folder) {
  const table = join(folder, "peer.csv");
  const runs = await onSite([beside("site.js"), "real", REAL], (site) =>
    race({
      backtrawl: () => backtrawl(site, REAL, folder),
      library: () => library(site, REAL, folder),
      Scrapy: () => checked(["/usr/bin/python3", beside("spider.py"), site, table], table, REAL, folder),
      Crawlee: () => checked([process.execPath, beside("crawlee.js"), site, table], table, REAL, folder),
    }),
  );
  const few = await onSite([beside("site.js"), "small", FEW], (site) => backtrawl(site, FEW, folder));
  const many = await onSite([beside("site.js"), "small", MANY], (site) => backtrawl(site, MANY, folder));
  const ours = runs.backtrawl;
  return [
    ...Object.entries(runs).flatMap(([name, { seconds, cpu }]) => [
      { what: `${name}, ${REAL} real pages`, value: REAL / seconds, unit: "pages/s" },
      { what: `${name}, CPU time per page`, value: (cpu / REAL) * 1000, unit: "ms" },
    ]),
    { what: "speed against Scrapy", value: runs.Scrapy.seconds / ours.seconds, unit: "×", least: 4 },
    {
      what: "time of the library against the command",
      value: runs.library.seconds / ours.seconds,
      unit: "×",
      most: 1.1,
    },
    { what: "speed against Crawlee's CheerioCrawler", value: runs.Crawlee.seconds / ours.seconds, unit: "×", least: 1 },
    { what: `peak memory, ${REAL} real pages`, value: ours.megabytes, unit: "MB", most: 500 },
    { what: `peak memory, ${FEW} small pages`, value: few.megabytes, unit: "MB", most: 500 },
    { what: `peak memory, ${MANY} small pages`, value: many.megabytes, unit: "MB", most: 500 },
    { what: "growth of memory with ten times the pages", value: many.megabytes / few.megabytes, unit: "×", most: 1.25 },
    { what: `backtrawl, ${MANY} small pages`, value: MANY / many.seconds, unit: "pages/s" },
  ];
}
