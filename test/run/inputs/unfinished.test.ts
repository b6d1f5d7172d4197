import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { crawl, graph, links, platforms, scrape, seal, UnfinishedInputError } from "../../../dist/index.js";
import { filesOf } from "../../../dist/run/output/journal.js";
import { csv, GUARD, pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { serve } from "../../support/server.js";
import { warc } from "../../support/warc.js";

const FORMATS = ["csv", "tsv", "jsonl", "csv.gz", "jsonl.gz", "parquet"];
const page = (n) => ({ url: `http://a.example/${n}`, body: `<a href="http://b.example/${n}">one\n"two"</a>` });

/** Preloaded, kills a command as soon as it has written a link. */
const DIE_AFTER_ROWS = `const fs = require("node:fs");
  const real = fs.writeSync;
  fs.writeSync = (file, data, ...rest) => {
    const written = real(file, data, ...rest);
    if (Buffer.from(data).includes("b.example")) process.kill(process.pid, "SIGKILL");
    return written;
  };
  require("node:module").syncBuiltinESMExports();`;

/** A finished table of four links, in two blocks where the format allows. */
async function linksTable(format) {
  const folder = scratchFolder();
  const inputs = times(2, (n) => join(folder, `${n}.warc`));
  for (const [n, input] of inputs.entries()) writeFileSync(input, warc([page(2 * n), page(2 * n + 1)]));
  const path = join(folder, `links.${format}`);
  await links(inputs[0], { text: true }).writeTo(path);
  const firstRun = readFileSync(path);
  await links(inputs, { text: true }).writeTo(path, { resume: true });
  const { journal } = filesOf(path);
  const lines = readFileSync(journal, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const rewrite = (kept) => writeFileSync(journal, kept.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const { closed } = lines.at(-1);
  const footless = format === "parquet" ? closed - 8 - readFileSync(path).readUInt32LE(closed - 8) : closed;
  /** Leaves it as a kill does, so many bytes before the end of its last block. */
  function kill(missing = 0) {
    rewrite(lines.slice(0, -1));
    truncateSync(path, footless - missing);
  }
  return { folder, path, lines, rewrite, kill, firstRun };
}

async function counted(input, job = graph) {
  const named = [];
  const rows = await all(job(input, { onFailure: ({ input, error }) => named.push([input, error.name]) }));
  return { links: rows.reduce((sum, row) => sum + (row.weight ?? 1), 0), named };
}
const unfinished = (path) => [[path, "UnfinishedInputError"]];

test.each(FORMATS)("a killed run's %s is named, and gives its whole rows and no torn one", async (format) => {
  const { path, kill } = await linksTable(format);
  expect(await counted(path)).toEqual({ links: 4, named: [] });
  kill();
  expect(await counted(path)).toEqual({ links: 4, named: unfinished(path) });
  kill(7);
  expect(await counted(path)).toEqual({ links: /gz|parquet/.test(format) ? 2 : 3, named: unfinished(path) });
  truncateSync(path, 0);
  expect(await counted(path)).toEqual({ links: 0, named: unfinished(path) });
});

test.each(["csv.gz", "jsonl.gz"])("a killed run's %s is named wherever its first block is cut", async (format) => {
  const { path, kill, firstRun } = await linksTable(format);
  kill();
  for (const missing of [1, 9, 30]) {
    truncateSync(path, firstRun.length - missing);
    expect(await counted(path)).toEqual({ links: 0, named: unfinished(path) });
  }
});

test.each(FORMATS)(
  "an interrupted run's %s is named, and a closed journal with no mark is finished",
  async (format) => {
    const { path, lines, rewrite } = await linksTable(format);
    rewrite([...lines.slice(0, -1), { ...lines.at(-1), finished: false }]);
    expect(await counted(path)).toEqual({ links: 4, named: unfinished(path) });
    rewrite([...lines.slice(0, -1), { ...lines.at(-1), finished: undefined }]);
    expect(await counted(path)).toEqual({ links: 4, named: [] });
  },
);

test("a copy that has taken a finished table's place is named, though its journal has not yet", async () => {
  const { path, lines, rewrite } = await linksTable("csv");
  const { journal, readyJournal } = filesOf(path);
  rewrite([...lines.slice(0, -1), { ...lines.at(-1), finished: false }]);
  renameSync(journal, readyJournal);
  rewrite(lines);
  expect(await counted(path)).toEqual({ links: 4, named: unfinished(path) });
});

test("a block's line is written first, so a run that is killed just after a block is still named", async () => {
  const { run, write, path, read } = shell();
  write("a.warc", warc([page(0), page(1)]));
  write("die.cjs", DIE_AFTER_ROWS);
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${path("die.cjs")}"` };
  await run(["links", "a.warc", "-o", "links.csv"], { env });
  expect(String(read("links.csv"))).toContain("b.example/1");
  expect(await counted(path("links.csv"))).toEqual({ links: 2, named: unfinished(path("links.csv")) });
});

test.each(FORMATS)("a killed run's %s that was replaced by the whole table is not blamed", async (format) => {
  const { path, lines, rewrite } = await linksTable(format);
  const firstBlock = lines.findIndex(({ size }) => size > 0);
  rewrite([{ ...lines[0], format: 2 }, ...lines.slice(1, firstBlock + 1)]);
  expect(await counted(path)).toEqual({ links: 4, named: [] });
  // Format 1 wrote a block before its line, so there the second block may be the killed run's own.
  rewrite([{ ...lines[0], format: 1 }, ...lines.slice(1, firstBlock + 1)]);
  expect((await counted(path)).named).toEqual(unfinished(path));
});

test("an edited table is not blamed, even if its size stays", async () => {
  const { path, kill } = await linksTable("csv");
  kill();
  writeFileSync(path, readFileSync(path, "utf8").replace("b.example/0", "c.example/0"));
  expect(await counted(path)).toEqual({ links: 4, named: [] });
  writeFileSync(path, "source,target\nhttp://a.example/,http://b.example/");
  expect(await counted(path)).toEqual({ links: 1, named: [] });
});

test("the zeros that a power cut leaves are no rows", async () => {
  const { path, kill, firstRun } = await linksTable("csv");
  kill();
  const { size } = statSync(path);
  truncateSync(path, firstRun.length);
  appendFileSync(path, Buffer.alloc(size - firstRun.length));
  expect(await counted(path)).toEqual({ links: 2, named: unfinished(path) });
});

test("a link to an unfinished table is named once by any job, and is thrown where nobody listens", async () => {
  const { folder, path, kill } = await linksTable("csv");
  kill(7);
  mkdirSync(join(folder, "elsewhere"));
  const link = join(folder, "elsewhere", "latest.csv");
  symlinkSync(path, link);
  const sources = (input, hooks) => scrape(input, { ...hooks, column: "read_from", fields: { a: "a" } });
  expect((await counted(link, sources)).named.filter(([input]) => input === link)).toEqual(unfinished(link));
  expect((await counted(link, platforms)).named).toEqual(unfinished(link));
  await expect(all(graph(link))).rejects.toThrow(UnfinishedInputError);
});

test("the tables of a crawl are unfinished until the crawl is finished", async () => {
  const stop = new AbortController();
  const { url } = await serve((request, response) => {
    if (request.url === "/2" && !stop.signal.aborted) return stop.abort();
    response.writeHead(200, { "content-type": "text/html" }).end('<a href="/1">1</a><a href="/2">2</a>');
  });
  const dir = scratchFolder();
  const table = join(dir, "pages.csv");
  await expect(all(crawl(url, { dir, signal: stop.signal }))).rejects.toThrow();
  expect((await counted(table, links)).named).toEqual(unfinished(table));
  await all(crawl(url, { dir }));
  expect(await counted(table, links)).toEqual({ links: 6, named: [] });
});

test("a run that fails before its first row prints no header, and one that finds nothing does", async () => {
  const { folder } = await linksTable("csv");
  async function printed(input) {
    const stream = new PassThrough();
    await links(input, { match: "nothing", onFailure() {} }).writeTo(stream);
    return String(stream.read() ?? "");
  }
  expect(await printed(join(folder, "0.warc"))).toMatch(/^read_from,/);
  expect(await printed(scratchFolder())).toBe("");
});

test("the command names an empty or cut pipe even under -q, and exits with 3", async () => {
  const { path } = await linksTable("csv");
  const sh = shell();
  const empty = await sh.start(["scrape", "-", "-f", "t=h1", "-q"]);
  expect(empty).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("stdin: The pipe is empty") });
  const cut = await sh.start(["graph", "-"], { input: readFileSync(path).subarray(0, -7) });
  expect(cut.code, cut.stderr).toBe(3);
  expect(pick(csv(cut.stdout), "target", "weight")).toEqual([["b.example", "3"]]);
});

test.each(FORMATS)("a journal hides no row of a sealed %s table", async (format) => {
  const { folder, path, lines, rewrite } = await linksTable(format);
  await seal(folder, { tsa: "none" });
  // A journal of the first format may lag behind its file, so rows past its end count as torn.
  rewrite([{ ...lines[0], format: 1 }]);
  expect((await counted(path)).links).toBe(4);
});
