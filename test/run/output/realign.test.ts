import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { links, mementos, scrape } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { fields, filed, held, ORG } from "../../support/history.js";
import { times } from "../../support/lists.js";
import { dice } from "../../support/random-archive.js";
import { serve, site } from "../../support/server.js";
import { outage, readTable, stories } from "../../support/stories.js";
import { revisit, warc, warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const FORMATS = ["csv", "jsonl", "tsv.gz", "parquet"];
const resumed = (rows, output) => rows.writeTo(output, { resume: true });
const numbered = (count) => site(Object.fromEntries(times(count, (n) => [`/${n}`, `<h1>${n}</h1>`])));

test.each(FORMATS)("%s takes inputs that gained, lost and moved rows, and reads only the new ones", async (format) => {
  const live = await numbered(9);
  const output = join(scratchFolder(), `out.${format}`);
  const notices = [];
  const run = (...pages) =>
    resumed(
      scrape(
        pages.map((n) => `${live.url}/${n}`),
        { fields, threads: 1, onNotice: (text) => notices.push(text) },
      ),
      output,
    );
  await run(1, 2, 3, 4, 5, 5, 6);
  live.requests.length = 0;
  await run(0, 1, 5, 7, 3, 6, 3, 8);
  expect(pick(await readTable(output), "t").join(" ")).toBe("0 1 5 7 3 6 3 8");
  expect(pick(live.requests, "path").sort()).toEqual(["/0", "/3", "/7", "/8"]);
  expect(notices).toEqual([expect.stringContaining("Dropped 3 rows of 3 inputs")]);
});

test("inputs that share nothing with the old ones are refused, and change nothing", async () => {
  const live = await numbered(4);
  const output = join(scratchFolder(), "out.csv");
  await resumed(scrape([`${live.url}/0`, `${live.url}/1`], { fields }), output);
  const before = readFileSync(output, "utf8");
  for (const inputs of [[`${live.url}/2`], []]) {
    await expect(resumed(scrape(inputs, { fields }), output)).rejects.toThrow("none in common");
  }
  expect(readFileSync(output, "utf8")).toBe(before);
});

test("no row is dropped for an input table that is unfinished", async () => {
  const { run, read, write } = await stories(times(4, (n) => `<h1>${n}</h1>`));
  const up = ["scrape", "list.txt", "-f", "t=h1", "-o", "up.csv", "--resume"];
  const down = ["scrape", "up.csv", "-f", "t=h1", "-o", "down.csv", "--resume"];
  await run(up);
  await run(down);
  const before = read("down.csv").toString();
  const lines = (name, count) => `${read(name).toString().split("\n").slice(0, count).join("\n")}\n`;
  write("up.csv", lines("up.csv", 3));
  write(".backtrawl/up.csv.journal", lines(".backtrawl/up.csv.journal", 3));
  expect(await run(down)).toMatchObject({ code: 2, stderr: expect.stringContaining("down.csv stays as it is") });
  expect(read("down.csv").toString()).toBe(before);
});

test("Parquet keeps each row once when a listing that two runs wrote is copied as one part", async () => {
  const captures = [
    held("2001", "a"),
    ...times(6, (n) => held(`${2001 + n}`, "b")),
    held("2001", "c"),
    held("2001", "d"),
  ];
  const { address } = await wayback(captures);
  const output = join(scratchFolder(), "out.parquet");
  const stop = new AbortController();
  const run = (paths, options) =>
    resumed(
      scrape(
        [...paths].map((path) => ORG + path),
        { fields, archive: address, from: 2000, ...options },
      ),
      output,
    );
  const onProgress = ({ rows }) => rows >= 3 && stop.abort();
  await expect(run("abcd", { signal: stop.signal, onProgress })).rejects.toThrow();
  await run("abcd");
  await run("abd");
  expect(
    pick(await readTable(output), "url")
      .map((url) => url.at(-1))
      .join(""),
  ).toBe("abbbbbbd");
});

test.runIf(process.platform === "linux")("mending leaves no table of inputs open", async () => {
  const live = await numbered(3);
  const list = join(scratchFolder(), "list.txt");
  for (const pages of [[1, 2], times(3)]) {
    writeFileSync(list, pages.map((n) => `${live.url}/${n}\n`).join(""));
    await resumed(scrape(list, { fields }), `${list}.csv`);
  }
  const open = readdirSync("/proc/self/fd").map((fd) => statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }));
  const { dev, ino } = statSync(list);
  expect(open.filter((file) => file?.dev === dev && file.ino === ino)).toEqual([]);
});

test("a shard takes inputs that gained a first row, though its whole share changes", async () => {
  const live = await numbered(5);
  const output = join(scratchFolder(), "out.csv");
  const run = (...pages) =>
    resumed(
      scrape(
        pages.map((n) => `${live.url}/${n}`),
        { fields, shard: "1/2" },
      ),
      output,
    );
  await run(1, 2, 3, 4);
  await run(0, 1, 2, 3, 4);
  expect(pick(await readTable(output), "t")).toEqual(["0", "2", "4"]);
  await expect(run(1, 3)).rejects.toThrow("none in common");
});

test("no row is dropped because the index is down", async () => {
  let isDown = false;
  const archive = await wayback([held("2001", "a"), held("2002", "b"), held("2003", "b")], {
    intercept: ({ url }, response) => isDown && url.startsWith("/cdx") && outage(response),
  });
  const output = join(scratchFolder(), "out.csv");
  const inputs = [archive.memento("20010101000000", `${ORG}a`), archive.memento("*", `${ORG}b`)];
  const run = () =>
    resumed(scrape(inputs, { fields, changes: true, archive: archive.address, onFailure() {} }), output);
  await run();
  const before = await readTable(output);
  expect(before).toHaveLength(3);
  [isDown, process.env.BACKTRAWL_CACHE] = [true, scratchFolder()];
  await expect(run()).rejects.toThrow("stays as it is");
  expect(await readTable(output)).toEqual(before);
});

test.each([
  ["at its start, with its old time", 0, true],
  ["in its middle", 200_000, false],
])("a file that was replaced by one of its size, different %s, is read again", async (_, padding, keepsTime) => {
  const folder = scratchFolder();
  const [a, b, output] = ["a.warc", "b.warc", "out.csv"].map((name) => join(folder, name));
  const filler = { ...filed("2020-01-01"), body: "x".repeat(padding), headers: { "Content-Type": "image/png" } };
  const page = (text) => ({ ...filed("2020-01-01", ORG, `<h1>${text}</h1>`), fields: { "WARC-Record-ID": "<urn:x>" } });
  const put = (text, time) => {
    writeFileSync(a, warc([filler, page(text), filler]));
    utimesSync(a, time, time);
  };
  put("old", 1e9);
  writeFileSync(b, warc([page("b")]));
  await resumed(scrape([a, b], { fields }), output);
  put("new", keepsTime ? 1e9 : 2e9);
  await resumed(scrape([a, b], { fields }), output);
  expect(pick(await readTable(output), "t")).toEqual(["new", "b"]);
});

test("a folder's listing is made again when the folder has gained a file", async () => {
  const folder = join(scratchFolder(), "files");
  const output = `${folder}.csv`;
  mkdirSync(folder);
  for (const year of ["2021", "2020"]) {
    writeFileSync(join(folder, `${year}.warc`), warc([filed(`${year}-01-01`)]));
    await resumed(mementos(folder), output);
  }
  expect(pick(await readTable(output), "date")).toEqual(["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"]);
});

test("a revisit gets its row once its original is given", async () => {
  const folder = scratchFolder();
  const [early, late, output] = ["2019.warc", "2020.warc", "out.csv"].map((name) => join(folder, name));
  const digest = { "WARC-Payload-Digest": "sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" };
  writeFileSync(early, warcGz([{ ...filed("2019-01-01"), fields: digest }]));
  const pages = [filed("2020-01-01"), revisit({ ...filed("2020-02-02"), fields: digest }), filed("2020-03-03")];
  writeFileSync(late, warcGz(pages));
  await expect(resumed(scrape(late, { fields }), output)).rejects.toThrow("original");
  await resumed(scrape(late, { fields, originals: early }), output);
  expect(pick(await readTable(output), "t")).toEqual(["2020-01-01", "2019-01-01", "2020-03-03"]);
});

test("a journal holds the text of unchanged pages once", async () => {
  const body = `<h1>${"A long heading. ".repeat(2000)}</h1>`;
  const archive = await wayback(times(20, (n) => held(`${2000 + n}`, "", { body })));
  const folder = scratchFolder();
  await resumed(scrape(ORG, { fields, archive: archive.address, from: 2000, changes: true }), join(folder, "out.csv"));
  expect(statSync(join(folder, ".backtrawl/out.csv.journal")).size).toBeLessThan(2 * body.length);
});

test("links --unique gives a target that only a stand-in had first, and reads no other page again", async () => {
  let isBusy = true;
  const live = await serve((request, response) =>
    request.url === "/0" && isBusy
      ? outage(response)
      : response.writeHead(200, { "content-type": "text/html" }).end(request.url === "/0" ? "<p>" : "<a href=/x></a>"),
  );
  const archive = await wayback([{ url: `${live.url}/0`, timestamp: "20030101000000", body: "<a href=/x></a>" }]);
  const output = join(scratchFolder(), "out.csv");
  const inputs = times(3, (n) => `${live.url}/${n}`);
  const run = () => resumed(links(inputs, { unique: true, archive: archive.address, onFailure() {} }), output);
  await run();
  expect(pick(await readTable(output), "source")).toEqual([inputs[0]]);
  [isBusy, live.requests.length] = [false, 0];
  await run();
  expect(pick(await readTable(output), "source")).toEqual([inputs[1]]);
  expect(pick(live.requests, "path")).toEqual(["/0"]);
});

test("what a killed mending had read is kept", async () => {
  let hangsAt = "";
  const live = await serve(
    ({ url }, response) =>
      url === hangsAt || response.writeHead(200, { "content-type": "text/html" }).end(`<h1>${url}`),
  );
  const { run, start, write, table, path } = shell();
  const command = ["scrape", "list.txt", "-f", "t=h1", "--connections", "1", "-o", "out.csv", "--resume"];
  const list = (pages) => write("list.txt", pages.map((n) => `${live.url}/${n}\n`).join(""));
  list([0, 9]);
  await run(command);
  list(times(10));
  hangsAt = "/6";
  const copy = () => readFileSync(path(".backtrawl/out.csv.next"), { flag: "a+" }).toString();
  await start(command).stopWhen(() => live.requests.at(-1).path === "/6" && copy().includes("/5"));
  [hangsAt, live.requests.length] = ["", 0];
  expect((await run(command)).code).toBe(0);
  expect(pick(table("out.csv"), "t")).toEqual(times(10, (n) => `/${n}`));
  expect(pick(live.requests, "path")).toEqual(["/6", "/7", "/8"]);
});

const JOBS = [
  (inputs, options) => scrape(inputs, { fields, ...options }),
  (inputs, options) => scrape(inputs, { fields, unique: true, ...options }),
  (inputs, options) => scrape(inputs, { fields, changes: true, diff: true, ...options }),
  (inputs, options) => links(inputs, { unique: true, ...options }),
  (inputs, options) => links(inputs, { shard: "2/2", ...options }),
];

test.each(times(Number(process.env.SEEDS ?? 20)))(
  "however inputs change and runs are stopped, resuming ends with the rows of a new run (seed %i)",
  async (seed) => {
    const { below, chance, oneOf } = dice(seed);
    const body = () => `<h1>=${oneOf("A", "B").repeat(300)}</h1><a href=/${below(6)}></a><a href=/${below(6)}></a>`;
    const captures = ["a", "b", "c"].flatMap((path) => times(4, (n) => held(`${2001 + n}`, path, { body: body() })));
    let failing = new Set();
    const archive = await wayback(captures, {
      intercept: ({ url }, response) => failing.has(url.replace(/^\/web\/(\d+)id_/, "$1")) && outage(response),
    });
    const folder = scratchFolder();
    const files = times(2, (n) => join(folder, `${n}.warc`));
    for (const file of files) writeFileSync(file, warc(times(3, (n) => filed(`${2011 + n}-01-01`, ORG, body()))));
    const [job, format] = [JOBS[seed % JOBS.length], FORMATS[seed % FORMATS.length]];
    const anInput = () => {
      const { timestamp, url } = oneOf(...captures);
      if (chance(20)) return archive.memento("*", url);
      return chance(15) && job !== JOBS[4] ? oneOf(...files) : archive.memento(timestamp, url);
    };
    const options = { archive: archive.address, threads: 1, onFailure() {} };
    const output = join(folder, `out.${format}`);
    const inputs = times(8, anInput);
    for (let round = 0; round < 4; round++) {
      failing = new Set(times(below(3), () => oneOf(...captures)).map(({ timestamp, url }) => `${timestamp}/${url}`));
      process.env.BACKTRAWL_CACHE = scratchFolder();
      const stop = new AbortController();
      let left = chance(50) ? below(25) : Infinity;
      const onProgress = () => left-- === 0 && stop.abort();
      const given = chance(30) ? [inputs.values()] : [...inputs];
      await resumed(job(given, { ...options, signal: stop.signal, onProgress }), output).catch((error) => {
        if (!stop.signal.aborted && !/none in common/.test(error.message)) throw error;
      });
      for (let edits = below(4); edits > 0; edits--) {
        const moved = inputs.splice(below(inputs.length), below(2));
        inputs.splice(below(inputs.length + 1), 0, ...oneOf([], moved, [anInput()]));
      }
    }
    failing.clear();
    const fresh = join(folder, `fresh.${format}`);
    await resumed(job(inputs, options), fresh);
    await resumed(job(inputs, options), output).catch((error) => {
      expect(error.message).toContain("none in common");
      return job(inputs, options).writeTo(output, { force: true });
    });
    expect(await readTable(output)).toEqual(await readTable(fresh));
  },
);
