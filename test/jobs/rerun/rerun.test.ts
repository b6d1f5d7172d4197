import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  chmodSync,
  closeSync,
  cpSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
} from "node:fs";
import { writeFile } from "node:fs/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import * as backtrawl from "../../../dist/index.js";
import { filesOf } from "../../../dist/run/output/journal.js";
import { BIN, GUARD, pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import {
  allSame,
  desk,
  editStep,
  HOME,
  handOver,
  harvest,
  snapshot,
  stepAt,
  textOf,
  verdicts,
  write,
} from "../../support/study.js";

const { calendar, check, crawl, download, graph, links, mementos, platforms, rerun, scrape, seal, search } = backtrawl;
const fields = { t: "h1" };

test("every reading job is repeated on another machine, which asks no server and changes nothing", async () => {
  const { kept, archive } = await desk();
  const live = await site({ "/": '<h1>Today</h1><a href="/gone">x</a><img src="/a.png">' });
  const ranged = { ...kept, from: "2020", to: "2020" };
  write("actors.csv", "name,url\nNews,news.example\nTwitter,twitter.com\n");
  write("list.csv", "platform,host\nBirds,twitter.com\n");
  write("paper.md", `See <${live.url}/> and <${live.url}/gone>.`);
  await mementos(HOME, ranged).writeTo("study/mementos.tsv");
  await calendar(HOME, ranged).writeTo("study/calendar.svg");
  await links("study/mementos.tsv", kept).writeTo("study/links.parquet");
  await scrape("study/links.parquet", { ...kept, article: true }).writeTo("study/stories.jsonl.gz");
  await search(`${HOME}*`, { ...ranged, term: "climate" }).writeTo("study/hits.csv");
  await search(`${HOME}*`, { ...ranged, term: "climate", by: "month" }).writeTo("study/hits.html");
  await graph("study/links.parquet", { ...kept, actors: "actors.csv", nodes: "study/nodes.csv" }).writeTo(
    "study/web.gexf",
  );
  await platforms(HOME, { ...ranged, list: "list.csv" }).writeTo("study/platforms.csv");
  await check("paper.md", kept).writeTo("study/check.csv");
  await all(crawl(live.url, { ...kept, dir: "study/site", fields, htmlFiles: true }));
  const saving = { ...kept, dir: "study/files", assets: true, localLinks: true, wacz: "study/files.wacz" };
  await download(live.url, saving).writeTo("study/files.csv");
  await seal("study", { tsa: "none" });

  const copy = handOver();
  chmodSync(copy, 0o555);
  onTestFinished(() => chmodSync(copy, 0o755));
  const state = () => [
    archive.requests.length,
    live.requests.length,
    snapshot(copy),
    snapshot(process.env.BACKTRAWL_CACHE),
  ];
  const before = state();
  expect(await verdicts(copy, { threads: 2 })).toEqual(allSame(11));
  expect(state()).toEqual(before);
}, 300_000);

test("the command reads stdin from its copy, gives a row for each step, and exits with 1 unless all are the same", async () => {
  const { run, rows, path } = shell();
  const live = await site({ "/": "<h1>Today</h1>" });
  await run(["scrape", "-", "-f", "t=h1, h2", "--collection", "study", "-o", "study/t.csv"], {
    input: `${live.url}\nno url\n`,
  });
  await run(["crawl", live.url, "-d", "study/site"]);
  expect(await rows(["rerun", "study"])).toEqual([
    {
      step: "1",
      command: expect.stringMatching(/^scrape - -f 't=h1, h2' -o t.csv < inputs\/\w+\/stdin$/),
      output: "t.csv",
      result: "same",
    },
    { step: "2", command: `crawl ${live.url} -d site`, output: "site", result: "same" },
  ]);
  rmSync(path("study/site/pages.csv"));
  const said = "Step 2: site/pages.csv is missing from the study.";
  expect(await run(["rerun", "study"])).toMatchObject({ code: 1, stderr: expect.stringContaining(said) });
});

test("a folder with no steps is no success, and nothing is written into a study", async () => {
  await desk();
  mkdirSync("study/steps", { recursive: true });
  await expect(all(rerun("study"))).rejects.toThrow("has no steps");
  await expect(rerun("study").writeTo("study/out.csv")).rejects.toThrow("writes nothing there");
  await expect(all(rerun("study", { report: "study/methods.html" }))).rejects.toThrow("writes nothing there");
});

test("an edited table differs by its rows, while the steps that read it are repeated on what it was", async () => {
  const { kept, quiet } = await desk();
  await links(HOME, { ...kept, from: "2020" }).writeTo("study/links.csv");
  await graph("study/links.csv", quiet).writeTo("study/graph.csv");
  write("study/links.csv", textOf("study/links.csv").replace("/lost,", "/found,"));
  editStep(1, () => ({ software: "backtrawl/0.0.1" }));
  const [first, second] = await verdicts();
  expect(first.split("\n")).toEqual([
    "differs: links.csv has been changed since the step wrote it. Of its rows, 1 only in the study, and 1 only in the rerun.",
    expect.stringMatching(/^ {2}row 2, only in the study: .*\/found,/),
    expect.stringMatching(/^ {2}row 2, only in the rerun: .*\/lost,/),
    `  It was made by backtrawl/0.0.1, and this is backtrawl/${backtrawl.VERSION}.`,
  ]);
  expect(second).toBe("same");
});

test("pages come from the WARC files, whatever the working state holds", async () => {
  const { kept } = await desk();
  await scrape(HOME, { ...kept, at: "2020-10", fields }).writeTo("study/t.csv");
  rmSync("study/archive", { recursive: true });
  expect(await verdicts()).toEqual([expect.stringMatching(/^differs: t.csv comes out differently.*lacks a response/s)]);
});

test.each([
  ["removed", () => ""],
  ["changed", (record) => record.replace("<h1>Front", "<h1>Wrong")],
  ["dated otherwise", (record) => record.replace("WARC-Date: 2020-12", "WARC-Date: 2020-11")],
])("a page that was %s in its WARC is missed, though another capture has the same body", async (_, edit) => {
  const { kept } = await desk();
  await scrape(HOME, { ...kept, from: "2020", fields }).writeTo("study/t.csv");
  const path = `study/archive/${readdirSync("study/archive")[0]}`;
  const records = String(gunzipSync(readFileSync(path))).split(/(?=WARC\/1\.1\r\n)/);
  const isDecember = (record) => record.includes("WARC-Type: response") && record.includes("WARC-Date: 2020-12");
  write(path, Buffer.concat(records.map((record) => gzipSync(isDecember(record) ? edit(record) : record))));
  expect(await verdicts()).toEqual([expect.stringMatching(/^differs: .*row 2, only in the study.*lacks a response/s)]);
});

test("a step whose file was edited differs, also where its recorded files are made again", async () => {
  const { kept } = await desk();
  const ranged = { ...kept, from: "2020", to: "2020" };
  await scrape(HOME, { ...ranged, fields }).writeTo("study/t.csv");
  await all(download(HOME, { ...ranged, dir: "study/a" }));
  await all(download(HOME, { ...ranged, dir: "study/b" }));
  editStep(1, ({ options }) => ({ options: { ...options, archive: ["http://127.0.0.1:9/other"] } }));
  editStep(2, () => ({ inputs: [HOME, "http://other.example/"] }));
  editStep(3, ({ wrote }) => ({ wrote: wrote.slice(1) }));
  expect(await verdicts()).toEqual([
    expect.stringMatching(/^differs: t.csv comes out differently/),
    expect.stringMatching(/^differs: The study lacks a response .*other.example/),
    expect.stringMatching(/^differs: .*index.html was made too/),
  ]);
});

test.skipIf(process.platform === "win32")("a shard of a named pipe is dealt the same rows again", async () => {
  const { kept } = await desk();
  const paths = Array.from("abcdefghijkl", (name) => `/${name}`);
  const live = await site(Object.fromEntries(paths.map((path) => [path, "<h1>x</h1>"])));
  execFileSync("mkfifo", ["pipe"]);
  const sent = writeFile("pipe", `url\n${paths.map((path) => `${live.url}${path}\n`).join("")}`);
  await Promise.all([sent, scrape("pipe", { ...kept, fields, shard: "1/2" }).writeTo("study/t.csv")]);
  expect(await verdicts(handOver())).toEqual(allSame(1));
});

// The variable makes the steps as earlier releases stored them.
test("a piped archive's captures get the addresses that they had, though its temporary file has another name", async () => {
  const { start, path } = shell({ BACKTRAWL_PIPE_PATHS: "1" });
  write(path("a.warc.gz"), harvest());
  const piped = (table, ...command) =>
    start([...command, "--collection", "study", "-o", `study/${table}`], { input: harvest() });
  await Promise.all([piped("m.csv", "mementos", "-"), piped("t.csv.gz", "scrape", "-", "--via", "two", "-f", "t=h1")]);
  expect(textOf(path("study/m.csv"))).toContain("/backtrawl-");
  expect(await verdicts(path("study"), { inputs: path("a.warc.gz") })).toEqual(allSame(2));
});

/** A table of four links as a kill leaves it, some bytes before its end. */
async function killedTable(path) {
  write("a.warc.gz", harvest());
  await links("a.warc.gz", { threads: 1 }).writeTo(path);
  const { journal } = filesOf(path);
  write(journal, textOf(journal).replace(/.*\n$/, ""));
  truncateSync(path, statSync(path).size - 7);
}

test.each(["csv", "parquet"])(
  "a step that read an unfinished %s table reads the same whole rows again",
  async (format) => {
    const { kept } = await desk();
    await killedTable(`links.${format}`);
    await graph(`links.${format}`, kept).writeTo("study/g.csv");
    const notices = [];
    expect(await verdicts(handOver(), { onNotice: (text) => notices.push(text) })).toEqual(["same"]);
    expect(notices).toEqual([expect.stringContaining(`links.${format} while that table was unfinished`)]);
  },
);

test.skipIf(process.platform !== "linux")(
  "so does a step that had the unfinished table's file as its stdin",
  async () => {
    await desk();
    await killedTable("links.csv");
    const command = [BIN, "graph", "-", "--collection", "study", "-o", "study/g.csv"];
    const stdin = openSync("links.csv", "r");
    onTestFinished(() => closeSync(stdin));
    const child = spawn(process.execPath, ["-r", GUARD, ...command], { stdio: [stdin, "ignore", "ignore"] });
    expect(await once(child, "exit")).toEqual([3, null]);
    expect(await verdicts(handOver())).toEqual(["same"]);
  },
);

test("a table that a step finished is read whole, whatever a later step claims to have left out", async () => {
  const { kept, quiet } = await desk();
  await links(HOME, { ...kept, at: "2020-10" }).writeTo("study/links.csv");
  await graph("study/links.csv", quiet).writeTo("study/g.csv");
  editStep(2, ({ read }) => ({ read: [{ ...read[0], unfinished: { problem: "Cut.", cut: read[0].bytes } }] }));
  expect((await verdicts())[1]).toBe("same");
});

test("each step gets the live page that it got then, and an offline step nothing that was kept later", async () => {
  const { kept } = await desk();
  const pages = { "/": "<h1>Monday</h1>" };
  const live = await site(pages);
  await scrape(live.url, { ...kept, fields }).writeTo("study/1.csv");
  await scrape([live.url, `${live.url}/new`], { ...kept, fields, offline: true }).writeTo("study/2.csv");
  Object.assign(pages, { "/": "<h1>Tuesday</h1>", "/new": "<h1>New</h1>" });
  await scrape([live.url, `${live.url}/new`], { ...kept, fields }).writeTo("study/3.csv");
  expect(await verdicts(handOver())).toEqual(allSame(3));
});

test("a step that read the study itself is repeated on what it held then, under the paths that it had", async () => {
  const { folder, kept, quiet } = await desk();
  write("study/own/a.warc.gz", harvest());
  await links(HOME, { ...kept, at: "2020-10" }).writeTo("study/1.csv");
  await links("study", quiet).writeTo("study/2.csv");
  await links(`${folder}/study`, quiet).writeTo("study/3.parquet");
  await mementos("study", quiet).writeTo("study/4.csv");
  await scrape("study/4.csv", { ...quiet, fields }).writeTo("study/5.csv");
  process.chdir("study/own");
  await links(".", { ...quiet, match: "a.example" }).writeTo("../6.csv");
  await scrape("../6.csv", { ...quiet, fields }).writeTo("../7.csv");
  await scrape("http://a.example/", {
    ...quiet,
    collection: "..",
    archive: "..",
    from: "2016",
    offline: true,
    fields,
  }).writeTo("../8.csv");
  process.chdir(folder);
  await links(`${HOME}one`, { ...kept, at: "2020-10" }).writeTo("study/9.csv");
  write("study/own/b.warc.gz", harvest("b"));
  for (const table of ["5", "7", "8"]) expect(textOf(`study/${table}.csv`)).toContain(`file://${folder}/study`);
  expect(await verdicts(handOver())).toEqual(allSame(9));
}, 300_000);

test("archive files from elsewhere are asked for by name, checked, and taken from their new place", async () => {
  const { folder, kept } = await desk();
  write("library/a.warc.gz", harvest());
  write("library/b.warc.gz", harvest("b"));
  write("lists/harvests.csv", `warc\n../library/a.warc.gz\n${folder}/library/b.warc.gz\n`);
  await links("lists/harvests.csv", kept).writeTo("study/links.csv");
  await scrape("lists/../library/a.warc.gz", { ...kept, fields, via: "b.example|two" }).writeTo("study/t.csv");
  await graph(`${folder}/library`, kept).writeTo("study/graph.csv");
  expect(JSON.stringify(stepAt(3))).not.toContain(folder);
  expect(readdirSync("study/inputs")).toHaveLength(1);
  const moved = scratchFolder();
  cpSync("library", moved, { recursive: true });
  renameSync(`${moved}/a.warc.gz`, `${moved}/renamed.warc.gz`);

  // They are still where they were, but only --inputs lets a rerun look there.
  const [asked] = await verdicts();
  expect(asked).toMatch(/^failed: It needs 2 files .*--inputs.\n {2}library\/a.warc.gz \(0.5 kB, SHA-256 \w{64}\)/);
  const copy = handOver();
  expect(await verdicts(copy, { inputs: moved })).toEqual(allSame(3));
  appendFileSync(`${moved}/renamed.warc.gz`, "x");
  expect((await verdicts(copy, { inputs: moved }))[0]).toMatch(/^failed: It needs 1 file .*Nothing under --inputs/);
});

test("a local archive is not needed again, and saved pages and the library's rows are copied in", async () => {
  const { folder, kept } = await desk();
  write("library/a.warc.gz", harvest());
  for (const name of ["a", "b"]) write(`saved/${name}/page.html`, "<h1>Saved</h1>");
  await links("http://a.example/", { ...kept, archive: `${folder}/library`, from: "2016" }).writeTo("study/1.csv");
  await scrape("study/1.csv", { ...kept, fields }).writeTo("study/2.csv");
  await scrape("saved", { ...kept, fields }).writeTo("study/3.csv");
  await scrape(links(HOME, { at: "2020-10" }), { ...kept, fields }).writeTo("study/4.csv");
  expect(JSON.stringify(stepAt(1))).not.toContain(folder);
  expect(await verdicts(handOver())).toEqual(allSame(4));
});

test("a page that a local archive lacks is missed in the same words, though the archive was reached in two ways", async () => {
  const { run, rows, path } = shell();
  write(path("library/a.warc.gz"), harvest());
  const into = (table) => ["--collection", "study", "-o", `study/${table}`];
  await run(["links", "library/a.warc.gz", ...into("links.csv")]);
  await run(["scrape", "study/links.csv", "--archive", "library", "-f", "t=h1", ...into("t.csv")]);
  expect(textOf(path("study/t.csv"))).toContain("holds no capture of http://b.example/two");
  expect(pick(await rows(["rerun", "study", "--inputs", "library"]), "result")).toEqual(["same", "same"]);
});

test("a table that is too large to copy is known by its digest, and a recipe is copied", async () => {
  const { kept } = await desk();
  write("large.csv", `url,notes\n${HOME},${"x".repeat(100 * 1000 ** 2)}\n`);
  write("recipe.json", '{"fields": {"t": "h1"}, "at": "2020-10"}');
  await scrape("large.csv", { ...kept, recipe: "recipe.json" }).writeTo("study/t.csv");
  expect(stepAt(1).read.map(({ file }) => file && textOf(`study/${file}`))).toEqual([undefined, textOf("recipe.json")]);
  expect(await verdicts()).toEqual([expect.stringMatching(/^failed: It needs 1 file .*\n {2}large.csv \(100.0 MB/)]);
  expect(await verdicts("study", { inputs: "large.csv" })).toEqual(["same"]);
});

test("a rerun years later asks what was asked then", async () => {
  const { kept, folder } = await desk();
  await scrape(HOME, { ...kept, mode: "archive-only", fields }).writeTo("study/newest.csv");
  await download(`${HOME}*`, { ...kept, dir: "study/files" }).writeTo("study/files.csv");
  await calendar(HOME, { ...kept, from: "2020", by: "year" }).writeTo("study/years.csv");
  write("later.cjs", "const now = Date.now; Date.now = () => now() + 5 * 365 * 86_400_000;");
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${folder}/later.cjs"`, BACKTRAWL_ARCHIVE: "arquivo" };
  expect(pick(await shell().rows(["rerun", `${folder}/study`], { env }), "result")).toEqual(allSame(3));
});

test("downloads that share a folder are repeated in their order, though the second rewrites the first's files", async () => {
  const { kept } = await desk();
  const saving = { ...kept, at: "2020-10", dir: "study/files" };
  await all(download(HOME, saving));
  await all(download([HOME, `${HOME}one`], { ...saving, localLinks: true }));
  expect(textOf("study/files/news.example/index.html")).toContain('href="one.html"');
  expect(await verdicts(handOver())).toEqual(allSame(2));
});
