// Whole processes crawl one loopback site of script-drawn pages for one field, in the same Chromium, with as many pages open
// at once. Only backtrawl also writes WARC files and keeps its frontier on disk. BENCH_SCALE=0.1 shrinks the site.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { findBrowser } from "../../dist/read/render/installed.js";
import { BIN, guarded, measure, onSite, race } from "../measure.js";

const scale = Number(process.env.BENCH_SCALE ?? 1);
const [FEW, MANY] = [300, 1500].map((count) => Math.round(count * scale));
const AT_ONCE = "4";
const beside = (name) => fileURLToPath(new URL(`../render/${name}`, import.meta.url));

/** Measures a crawler, and fails unless its table has every page once, with the title that its script drew. */
async function checked(command, table, site, count, folder) {
  const run = await measure([process.execPath, ...command], { cwd: folder, env: guarded(folder), wholeTree: true });
  const rows = parse(readFileSync(table), { columns: true }).map(({ url, title }) => `${url} ${title}`);
  const wanted = Array.from({ length: count }, (_, number) => `${site}${number} Page ${number}`);
  assert.deepEqual(rows.sort(), wanted.sort());
  return run;
}

function backtrawl(site, count, folder, ...flags) {
  const dir = join(folder, "crawl");
  rmSync(dir, { recursive: true, force: true });
  const command = [BIN, "crawl", `${site}0`, "-d", dir, "--render", "-f", "title=h1", "--connections", AT_ONCE];
  return checked([...command, ...flags], join(dir, "extracted.csv"), site, count, folder);
}

export default async function render(folder) {
  const table = join(folder, "peer.csv");
  const runs = await onSite([beside("site.js"), FEW], (site) =>
    race({
      Crawlee: () => checked([beside("crawlee.js"), site, table, findBrowser(), AT_ONCE], table, site, FEW, folder),
      backtrawl: () => backtrawl(site, FEW, folder),
      "backtrawl --wait-for h1": () => backtrawl(site, FEW, folder, "--wait-for", "h1"),
    }),
  );
  const many = await onSite([beside("site.js"), MANY], (site) => backtrawl(site, MANY, folder));
  const { Crawlee: peer, ...ours } = runs;
  return [
    ...Object.entries(runs).flatMap(([name, { seconds, megabytes }]) => [
      { what: `${name}, ${FEW} drawn pages`, value: FEW / seconds, unit: "pages/s" },
      { what: `${name}, peak memory of all its processes`, value: megabytes, unit: "MB" },
    ]),
    ...Object.entries(ours).map(([name, { seconds }]) => ({
      what: `${name}, speed against PlaywrightCrawler`,
      value: peer.seconds / seconds,
      unit: "×",
      least: 1,
    })),
    { what: `backtrawl, peak memory over ${MANY} pages`, value: many.megabytes, unit: "MB" },
    {
      what: "growth of memory with five times the pages",
      value: many.megabytes / ours.backtrawl.megabytes,
      unit: "×",
      most: 1.25,
    },
  ];
}
