import { appendFileSync, cpSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { crawl, download, graph, links, scrape, seal, VERSION, verify } from "../../../dist/index.js";
import { inTurn } from "../../../dist/jobs/study/place.js";
import { shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { outage, stories } from "../../support/stories.js";
import {
  allSame,
  desk,
  HOME,
  handOver,
  harvest,
  snapshot,
  stepAt,
  textOf,
  verdicts,
  write,
} from "../../support/study.js";
import { turns, until } from "../../support/time.js";

const fields = { t: "h1" };
const HTML = { "content-type": "text/html" };
const SHA256 = expect.stringMatching(/^[0-9a-f]{64}$/);
const textUnder = (folder) =>
  snapshot(folder)
    .map(([name, , digest]) => (digest ? textOf(`${folder}/${name}`) : ""))
    .join("");

test("a step's file holds its options as data, the version, the settings and the digests, and no private path", async () => {
  const { folder, archive, kept } = await desk();
  write("private/sites.csv", `url\n${HOME}\n`);
  const options = {
    ...kept,
    collection: `${folder}/study`,
    from: new Date("2020-01-01"),
    match: [/ONE/i, "lost"],
    rate: 9000,
    timeout: 90,
  };
  await links(`${folder}/private/sites.csv`, options).writeTo(`${folder}/study/links.txt`, { format: "tsv" });
  expect(stepAt(1)).toEqual({
    format_version: 1,
    software: `backtrawl/${VERSION}`,
    id: expect.any(String),
    call_digest: expect.any(String),
    job: "links",
    inputs: ["$ELSEWHERE/sites.csv"],
    options: { match: [{ regex: "ONE", flags: "i" }, "lost"], from: "2020-01-01T00:00:00.000Z", format: "tsv" },
    output: "links.txt",
    environment: { BACKTRAWL_ARCHIVE: archive.env.BACKTRAWL_ARCHIVE },
    started_utc: expect.any(String),
    finished_utc: expect.any(String),
    runs: 1,
    counts: { inputs: 2, pages: 2, fromArchive: 2, rows: 4 },
    read: [
      {
        path: "$ELSEWHERE/sites.csv",
        file: expect.stringMatching(/^inputs\/\w+\/sites.csv$/),
        sha256: SHA256,
        bytes: 25,
      },
    ],
    wrote: [{ file: "links.txt", sha256: SHA256, bytes: textOf("study/links.txt").length }],
  });
  expect(await verdicts(handOver())).toEqual(["same"]);
});

test("passwords and tokens reach neither a step nor a copy of its input, and the step is repeated all the same", async () => {
  const { kept, notices } = await desk();
  const live = await site({ "/a": "<h1>A</h1>", "/b?access_token=s3cret-token": "<h1>B</h1>" });
  const signedIn = live.url.replace("//", "//ann:s3cret@");
  write("list.csv", `url,mail\n${signedIn}/gone,\n${live.url},ann@example.org\nann:s3cret@news.example/,\n`);
  const inputs = [
    `${signedIn}/a`,
    `${live.url}/b?access_token=s3cret-token`,
    { url: `${signedIn}/a` },
    [`${signedIn}/a`],
    "list.csv",
  ];
  await scrape(inputs, { ...kept, fields, carry: "mail" }).writeTo("study/t.csv");
  expect(textOf("study/t.csv")).toContain(",B,");
  expect(textUnder("study/steps") + textUnder("study/inputs")).not.toContain("s3cret");
  expect(notices).toContainEqual(expect.stringContaining("holds a token"));
  expect(await verdicts(handOver())).toEqual(["same"]);
});

test("a packed table with a password, and a file that is no input, are not copied", async () => {
  const { kept, notices } = await desk();
  write("list.csv.gz", gzipSync("url\nhttp://ann:s3cret@127.0.0.1:1/\n"));
  write("notes.log", "my, own\nnotes, here\n");
  write("key", "private");
  write("paths.csv", "url\nkey\n");
  await links(["list.csv.gz", "notes.log", "paths.csv"], { ...kept, mode: "archive-only" }).writeTo("study/links.csv");
  expect(stepAt(1).read.flatMap(({ file }) => file?.split("/").at(-1) ?? [])).toEqual(["paths.csv"]);
  expect(notices).toContainEqual(expect.stringMatching(/^list.csv.gz holds a password/));
});

test("a forced step replaces its file and its copies, and the steps that read its old output are named", async () => {
  const { kept, quiet, notices } = await desk();
  write("sites.csv", `url\n${HOME}\n`);
  await links("sites.csv", { ...kept, from: "2020" }).writeTo("study/links.csv");
  await graph("study/links.csv", quiet).writeTo("study/graph.csv");
  write("sites.csv", `url\n${HOME}\n\n`);
  await links("sites.csv", { ...kept, from: "2020-11" }).writeTo("study/links.csv", { force: true });
  expect(readdirSync("study/steps")).toEqual(["001.json", "002.json"]);
  expect(readdirSync("study/inputs")).toHaveLength(1);
  expect(notices).toContainEqual(expect.stringMatching(/^Step 2 read the earlier links.csv/));
  expect(await verdicts()).toEqual([
    "same",
    expect.stringMatching(/^failed: It read links.csv, which has been changed/),
  ]);
  await graph("study/links.csv", quiet).writeTo("study/graph.csv", { force: true });
  expect(await verdicts()).toEqual(allSame(2));
});

test("a command that is refused leaves the steps as they were", async () => {
  const { kept } = await desk();
  const run = (options, how = {}) =>
    scrape(HOME, { ...kept, at: "2020-10", fields, ...options }).writeTo("study/t.csv", how);
  await expect(run({ fields: { t: "h1[" } })).rejects.toThrow("h1[");
  expect(existsSync("study/steps")).toBe(false);
  await run({});
  const before = textOf("study/steps/001.json");
  await expect(run({ at: "2020-12" })).rejects.toThrow("exists");
  await expect(run({ at: "never" }, { force: true })).rejects.toThrow("not a date");
  await expect(run({ fields: { other: "h1" } }, { resume: true })).rejects.toThrow("other");
  expect(textOf("study/steps/001.json")).toBe(before);
});

test("a step with failures is finished, also when the library throws them, and one that broke off is not", async () => {
  const { kept, notices } = await desk();
  await expect(links(`${HOME}lost`, { collection: "study", at: "2020" }).writeTo("study/lost.csv")).rejects.toThrow(
    "has not archived",
  );
  const run = (t, how = {}) =>
    scrape(HOME, { ...kept, from: "2020", fields: { t }, maxEmpty: 1 }).writeTo("study/t.csv", how);
  await expect(run("h2")).rejects.toThrow("matched nothing");
  expect(await verdicts()).toEqual(["same", expect.stringMatching(/^failed: It is unfinished/)]);
  cpSync("study", "early", { recursive: true });
  await seal("early", { tsa: "none", onNotice: kept.onNotice });
  expect(notices.at(-1)).toMatch(/^steps\/002.json is sealed as an unfinished step/);
  await run(["h2", "h1"], { resume: true });
  expect(stepAt(2).runs).toBe(2);
  expect(notices).toContainEqual(expect.stringContaining("was begun with other options"));
  expect(await verdicts(handOver())).toEqual(allSame(2));
});

test("a killed step is unfinished, keeps a second command out while it runs, and is the same once resumed", async () => {
  let trouble = true;
  const intercept = (request, response) =>
    trouble && (request.url.endsWith("/3") || (request.url.endsWith("/1") && outage(response)));
  const { run, start, path, archive } = await stories(["<h1>0</h1>", "<h1>1</h1>", "<h1>2</h1>", "<h1>3</h1>"], {
    intercept,
  });
  const command = ["scrape", "list.txt", "-f", "t=h1", "--collection", "study", "-o", "study/t.parquet", "--resume"];
  const first = start(command);
  await until(() => archive.requests.some(({ path }) => path.endsWith("/3")));
  expect(await run(command)).toMatchObject({ code: 2, stderr: expect.stringContaining("Another run is writing") });
  await first.stopWhen(() => true);
  expect(await verdicts(path("study"))).toEqual([expect.stringMatching(/^failed: It is unfinished/)]);
  trouble = false;
  expect((await run(command)).code).toBe(0);
  expect(await verdicts(path("study"))).toEqual(["same"]);
});

test.each(["csv", "jsonl.gz", "parquet"])("a %s whose failure was mended by resuming is the same", async (format) => {
  let isDown = true;
  const { kept } = await desk({
    intercept: (request, response) => isDown && request.url.includes("20201201") && outage(response),
  });
  const run = () => links(HOME, { ...kept, from: "2020" }).writeTo(`study/links.${format}`, { resume: true });
  await run();
  expect(stepAt(1).wrote).toHaveLength(2);
  isDown = false;
  await run();
  expect(stepAt(1).wrote).toHaveLength(1);
  expect(await verdicts(handOver())).toEqual(["same"]);
});

test("commands at once each get a step", async () => {
  const { start, path, write } = shell();
  write("a.warc.gz", harvest());
  const shards = ["1/3", "2/3", "3/3"].map((shard, n) =>
    start(["links", "a.warc.gz", "--shard", shard, "--collection", "study", "-o", `study/${n}.csv`]),
  );
  expect((await Promise.all(shards)).map(({ code }) => code)).toEqual([0, 0, 0]);
  expect([1, 2, 3].map((number) => stepAt(number, path("study")).output).sort()).toEqual(["0.csv", "1.csv", "2.csv"]);
  expect(await verdicts(path("study"), { inputs: path("a.warc.gz") })).toEqual(allSame(3));
});

test("commands take turns at the steps", async () => {
  const study = scratchFolder();
  const events = [];
  const work = async () => {
    events.push("in");
    await turns(100);
    events.push("out");
  };
  await Promise.all([inTurn(study, work), inTurn(study, work)]);
  expect(events).toEqual(["in", "out", "in", "out"]);
});

test("a sealed step is never replaced, and the study can grow and be sealed again", async () => {
  const { kept, quiet } = await desk();
  const list = (how) => links(HOME, { ...kept, from: "2020" }).writeTo("study/links.csv", how);
  const fill = async () => {
    await all(crawl(HOME, { ...quiet, at: "2020-10", dir: "study/site" }));
    await all(download(HOME, { ...quiet, at: "2020-10", dir: "study/files" }));
  };
  await list({});
  await fill();
  await seal("study", { tsa: "none" });
  const [steps, table] = [snapshot("study/steps"), textOf("study/links.csv")];
  await expect(list({ force: true })).rejects.toThrow("sealed");
  await expect(list({ resume: true })).rejects.toThrow("sealed");
  rmSync("study/links.csv");
  await expect(list({})).rejects.toThrow("step 1, which is sealed");
  write("study/links.csv", table);
  await fill();
  expect(snapshot("study/steps")).toEqual(steps);

  await graph("study/links.csv", quiet).writeTo("study/graph.csv");
  await all(download(`${HOME}one`, { ...quiet, at: "2020-10", dir: "study/files" }));
  await seal("study", { tsa: "none" });
  expect((await verify("study", { digestsOnly: true })).problems).toEqual([]);
  expect(await verdicts()).toEqual(allSame(5));
});

test("an input that changes while it is read leaves the step unfinished", async () => {
  const { kept } = await desk({ intercept: () => void appendFileSync("sites.csv", "\n") });
  write("sites.csv", `url\n${HOME}\n`);
  await expect(links("sites.csv", { ...kept, at: "2020-10" }).writeTo("study/links.csv")).rejects.toThrow(
    /changed.*unfinished/,
  );
  expect(stepAt(1).finished_utc).toBeNull();
});

test("a step that was signed in holds no credentials, needs none again, and its private input stays private", async () => {
  const { kept, quiet } = await desk();
  const live = await site({
    "/": (request, response) =>
      response.writeHead(request.headers["x-key"] ? 200 : 403, HTML).end('<a href="/gone">x</a>'),
  });
  write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\ts3cret\n");
  const signedIn = { header: "X-Key: s3cret", cookies: "cookies.txt" };
  await links(live.url, { ...quiet, ...signedIn }).writeTo("links.csv");
  await links([live.url, "links.csv"], { ...kept, ...signedIn }).writeTo("study/links.csv");
  expect(textUnder("study/steps") + textUnder("study/inputs")).not.toMatch(/s3cret|cookies/);
  await seal("study", { tsa: "none" });
  const copy = JSON.parse(textOf("study/manifest.json")).files.find(({ file }) => file.startsWith("inputs/"));
  expect(copy.visibility).toBe("private");
  expect(await verdicts(handOver())).toEqual(["same"]);
});

test("a command that finds its step done leaves the step's file as it is", async () => {
  const { kept } = await desk();
  const run = async () => {
    await links(HOME, { ...kept, from: "2020" }).writeTo("study/links.csv", { resume: true });
    await all(crawl(HOME, { ...kept, at: "2020-10", dir: "study/site" }));
    return [stepAt(1), stepAt(2)];
  };
  expect(await run()).toEqual(await run());
});

test("a step that read a WARC while another step was writing it is repeated on the part that was there", async () => {
  const { kept, quiet } = await desk();
  const held = [];
  const live = await site({ "/": '<a href="/a">x</a>', "/slow": (_, response) => held.push(response) });
  const slow = links([live.url, `${live.url}/slow`], { ...kept, connections: 1 }).writeTo("study/1.csv");
  // The study is refused as an input until its first WARC is there.
  await until(async () => (await all(links("study", quiet)).catch(() => [])).length === 1);
  await links("study", quiet).writeTo("study/2.csv");
  await until(() => held.length === 1);
  held[0].writeHead(200, HTML).end('<a href="/b">x</a>');
  await slow;
  const [{ file, bytes }] = stepAt(2).read;
  expect(bytes).toBeLessThan(statSync(`study/${file}`).size);
  expect(await verdicts(handOver())).toEqual(allSame(2));
});

test("what a killed run left of a WARC doesn't fail the other steps", async () => {
  const { kept } = await desk();
  await links(HOME, { ...kept, at: "2020-10" }).writeTo("study/links.csv");
  write("study/archive/backtrawl-20300101000000000-00000000.warc.gz", "");
  write("study/archive/backtrawl-20300101000000001-00000000.warc.gz", harvest().subarray(0, 20));
  write("study/archive/backtrawl-20300101000000002-00000000.warc.gz", harvest().subarray(0, -20));
  expect(await verdicts()).toEqual(["same"]);
});
