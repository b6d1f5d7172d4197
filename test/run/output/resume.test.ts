import { appendFileSync, cpSync, existsSync, renameSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { pick } from "../../support/command.js";
import { times } from "../../support/lists.js";
import { filesHolding } from "../../support/members.js";
import { serve } from "../../support/server.js";
import { outage, readTable, stories, storyUrl } from "../../support/stories.js";
import { until } from "../../support/time.js";

const titles = (count) => times(count, (n) => `S${n}`);
const bodies = (count) => titles(count).map((title) => `<h1>${title}</h1>`);
const scrape = (output, ...more) => ["scrape", "list.txt", "-f", "title=h1", "-o", output, "--resume", ...more];
const FORMATS = ["out.csv", "out.jsonl", "out.tsv.gz", "out.parquet"];

/** A live site whose paths in `down` answer 503. It stands in for any temporary failure. */
async function flaky(pageAt) {
  const down = new Set();
  const server = await serve((request, response) =>
    down.has(request.url)
      ? outage(response)
      : response.writeHead(200, { "content-type": "text/html" }).end(pageAt(request.url)),
  );
  return { ...server, down };
}

test.each(FORMATS)("%s has each row once after kills and an interruption, which leaves it readable", async (output) => {
  let answered = 0;
  const isHeld = () => archive.replays().length > answered;
  const { run, start, path, archive } = await stories(bodies(140), { intercept: isHeld });
  const command = scrape(output, "--connections", "4");
  const stoppedAfter = (requests, signal?) => {
    answered = requests;
    return start(command).stopWhen(isHeld, signal);
  };
  await stoppedAfter(30);
  const { code } = await stoppedAfter(90, "SIGINT");
  const sofar = pick(await readTable(path(output)), "title");
  expect(code).toBe(130);
  expect(sofar.length).toBeGreaterThan(50);
  expect(sofar).toEqual(titles(sofar.length));
  await stoppedAfter(120);
  answered = Infinity;
  expect((await run(command)).code).toBe(0);
  expect(pick(await readTable(path(output)), "title")).toEqual(titles(140));
});

test.each(FORMATS)("in %s, rows that failed for a temporary cause are replaced in place", async (output) => {
  const live = await flaky((path) => `<h1>S${path.slice(1)}</h1>`);
  const { run, path, write, table, addresses } = await stories([{ status: 404 }]);
  write("list.txt", [...times(5, (n) => `${live.url}/${n}`), addresses[0]].join("\n"));
  const command = scrape(output, "--mode", "live-only");
  for (const path of ["/0", "/3"]) live.down.add(path);
  expect((await run(command)).code).toBe(3);
  expect(pick(await readTable(path(output)), "title")).toEqual(["", "S1", "S2", "", "S4", ""]);
  expect(table(`${output}.failed.csv`)).toHaveLength(3);

  live.down.clear();
  live.requests.length = 0;
  const second = await run(command);
  expect([second.code, second.stderr]).toEqual([3, expect.stringContaining("404")]);
  expect(pick(await readTable(path(output)), "title")).toEqual([...titles(5), ""]);
  expect(pick(live.requests, "path").sort()).toEqual(["/0", "/3"]);
  expect(pick(table(`${output}.failed.csv`), "read_from")).toEqual(addresses);
});

test("after a retry, --unique gives what a run without the failure gives, and the list of failures goes", async () => {
  const live = await flaky(
    (path) => `<a href=/a></a><a href=/${path === "/0" ? "a" : "b"}></a><a href=/own${path}></a>`,
  );
  const { run, write, table, path } = await stories([]);
  write("list.txt", times(3, (n) => `${live.url}/${n}`).join("\n"));
  const links = (output) => run(["links", "list.txt", "--unique", "--mode", "live-only", "-o", output, "--resume"]);
  live.down.add("/1");
  await links("out.csv");
  live.down.clear();
  await Promise.all([links("out.csv"), links("clean.csv")]);
  expect(pick(table("out.csv"), "source", "target")).toEqual(pick(table("clean.csv"), "source", "target"));
  expect(existsSync(path("out.csv.failed.csv"))).toBe(false);
});

test.each([
  ["A B A A", "A B A"],
  ["A B B C", "A B C"],
  ["A A A B", "A B"],
])("--changes over %s gives %s though the second capture failed at first", async (history, expected) => {
  let down = true;
  const captures = history
    .split(" ")
    .map((title, n) => ({ url: storyUrl(0), timestamp: `2020100${n + 1}120000`, body: `<h1>${title}</h1>` }));
  const intercept = (request, response) => down && request.url.includes("/web/20201002") && outage(response);
  const { run, table } = await stories(captures, { intercept });
  const command = scrape("out.csv", "--changes");
  expect((await run(command)).code).toBe(3);
  down = false;
  expect((await run(command)).code).toBe(0);
  expect(pick(table("out.csv"), "title").join(" ")).toBe(expected);
});

test("captures that the archive has gained don't shift or double the rows", async () => {
  const day = (n, hour = "12") => ({
    url: storyUrl(0),
    timestamp: `202010${n}${hour}0000`,
    body: n === 13 ? "<h2>13</h2>" : `<h1>${n}</h1>`,
  });
  const { run, table, captures } = await stories([11, 12, 13, 14].map((n) => day(n)));
  const command = (selector) => [
    "scrape",
    storyUrl(0),
    "--from",
    "2020",
    "-f",
    `title=${selector}`,
    "--max-empty",
    "1",
    "-o",
    "out.csv",
    "--resume",
  ];
  expect((await run(command("h1"))).code).toBe(4);
  captures.push(day(10), day(12, "01"));
  expect((await run(command("h1, h2"))).code).toBe(0);
  captures.push(day(15));
  expect((await run(command("h1, h2"))).code).toBe(0);
  expect(pick(table("out.csv"), "title")).toEqual(["11", "12", "13", "14"]);
});

test("a listing that broke off is taken up where it stopped, in its place", async () => {
  let down = true;
  const captures = [0, 1].flatMap((n) =>
    times(9, (day) => ({ url: storyUrl(n), timestamp: `2020100${day + 1}120000`, body: `${day}` })),
  );
  const intercept = (request, response) => down && /story%2F0.*resumeKey/.test(request.url) && outage(response);
  const { run, read } = await stories(captures, { intercept, pageSize: 4 });
  const list = (output) => run(["mementos", storyUrl(0), storyUrl(1), "-o", output, "--resume"]);
  expect((await list("out.csv")).code).toBe(3);
  down = false;
  expect([(await list("out.csv")).code, (await list("clean.csv")).code]).toEqual([0, 0]);
  expect(read("out.csv").toString()).toBe(read("clean.csv").toString());
});

test("when the archive stays down the run stops with 4, and goes on later", async () => {
  let down = true;
  const intercept = (request, response) => down && !/story\/[0-4]$/.test(request.url) && outage(response);
  const { run, table } = await stories(bodies(400), { intercept });
  for (const _ of times(2)) {
    const { code, stderr } = await run(scrape("out.csv"));
    expect([code, stderr]).toEqual([4, expect.stringMatching(/archive failed.*--resume/s)]);
    expect(pick(table("out.csv"), "title")).toEqual(titles(5));
  }
  down = false;
  expect((await run(scrape("out.csv"))).code).toBe(0);
  expect(pick(table("out.csv"), "title")).toEqual(titles(400));
});

test("a resumed run gets past inputs on which a working archive always fails", async () => {
  const intercept = (request, response) => /story\/1\d$/.test(request.url) && outage(response);
  const { run, table } = await stories(bodies(22), { intercept });
  expect([(await run(scrape("out.csv"))).code, (await run(scrape("out.csv"))).code]).toEqual([4, 3]);
  expect(table("out.csv").filter(({ title }) => title)).toHaveLength(12);
});

test("more inputs may follow, but other inputs, columns or filters are refused and change nothing", async () => {
  const { run, write, read, table, addresses } = await stories(bodies(4));
  write("list.txt", addresses.slice(0, 2).join("\n"));
  await run(scrape("out.csv"));
  const before = read("out.csv");
  for (const [list, flags, message] of [
    [[3, 2], [], /other inputs/],
    [[0, 1], ["-f", "more=p"], /columns/],
    [[0, 1], ["--changes"], /changes/],
  ]) {
    write("list.txt", list.map((n) => addresses[n]).join("\n"));
    const { code, stderr } = await run(scrape("out.csv", ...flags));
    expect([code, stderr, read("out.csv")]).toEqual([2, expect.stringMatching(message), before]);
  }
  write("list.txt", addresses.join("\n"));
  await run(scrape("out.csv"));
  expect(pick(table("out.csv"), "title")).toEqual(titles(4));
});

test("a file that someone edited, or that no run wrote, is refused and left as it is", async () => {
  const { run, write, read, path } = await stories(bodies(3));
  await Promise.all(["edited.csv", "longer.csv"].map((output) => run(scrape(output))));
  write("edited.csv", read("edited.csv").toString().replace("S1", "s1"));
  appendFileSync(path("longer.csv"), "my note\n");
  write("foreign.csv", "a,b\n");
  for (const output of ["edited.csv", "longer.csv", "foreign.csv"]) {
    const before = read(output);
    const { code, stderr } = await run(scrape(output));
    expect([code, stderr, read(output)]).toEqual([2, expect.stringContaining("can't be resumed"), before]);
  }
});

test("wherever the output and its journal were cut, resuming ends with the same bytes", async () => {
  const { run, read, write, path } = await stories(bodies(4));
  await run(scrape("out.csv"));
  const [whole, journal] = [read("out.csv"), read(".backtrawl/out.csv.journal")];
  for (const [data, notes] of [
    [0, 0],
    [0.05, 0.5],
    [0.5, 0.9],
    [1, 0.55],
    [0.7, 0.7],
  ]) {
    write(".backtrawl/out.csv.journal", journal.subarray(0, journal.length * notes));
    truncateSync(path("out.csv"), Math.floor(whole.length * data));
    const { code, stderr } = await run(scrape("out.csv"));
    expect([code, read("out.csv").toString()], stderr).toEqual([0, whole.toString()]);
  }
});

test("a kill between the two renames of a mended output is made good", async () => {
  const { run, read, write, path } = await stories(bodies(3));
  await run(scrape("out.csv"));
  const whole = read("out.csv");
  cpSync(path("out.csv"), path(".backtrawl/out.csv.next"));
  renameSync(path(".backtrawl/out.csv.journal"), path(".backtrawl/out.csv.ready-journal"));
  write("out.csv", "the file before it was mended");
  expect([(await run(scrape("out.csv"))).code, read("out.csv")]).toEqual([0, whole]);
});

test("a sealed output is neither replaced nor continued", async () => {
  const { run, read } = await stories(bodies(1));
  await run(scrape("study/out.csv"));
  expect((await run(["seal", "study", "--tsa", "none"])).code).toBe(0);
  const before = read("study/out.csv");
  for (const flag of ["--force", "--resume"]) {
    const { code, stderr } = await run(["links", "list.txt", "-o", "study/out.csv", flag]);
    expect([code, stderr, read("study/out.csv")]).toEqual([2, expect.stringContaining("is sealed"), before]);
  }
});

test("a second run on the same output is refused", async () => {
  const { run, start, archive } = await stories(bodies(1), { intercept: () => true });
  const first = start(scrape("out.csv"));
  await until(() => archive.requests.length === 1);
  expect(await run(scrape("out.csv"))).toMatchObject({ code: 2, stderr: expect.stringContaining("Another run") });
  first.child.kill("SIGKILL");
});

test("a password in a URL is sent to its site, and reaches no file or message", async () => {
  const live = await flaky(() => "<h1>in</h1>");
  const { run, path, read, table } = await stories([]);
  const command = [
    "scrape",
    ...["a", "b"].map((name) => `${live.url.replace("//", "//me:hush@")}/${name}`),
    "-f",
    "title=h1",
    "-o",
    "out.csv",
    "--resume",
  ];
  live.down.add("/b");
  const { stderr } = await run(command);
  expect(stderr).not.toContain("hush");
  expect(String(read("out.csv.failed.csv"))).toContain("/b");
  expect(filesHolding(path(), /hush/)).toEqual([]);
  live.down.clear();
  await run(command);
  expect([pick(table("out.csv"), "title"), live.requests.at(-1).headers.authorization]).toEqual([
    ["in", "in"],
    `Basic ${btoa("me:hush")}`,
  ]);
});

test("a column of text is not continued with HTML", async () => {
  const { run } = await stories(["<h1>T</h1>"]);
  const args = ["scrape", "list.txt", "-f", "title=h1", "-o", "out.csv", "--resume"];
  await run(args);
  expect(await run([...args, "--html"])).toMatchObject({ code: 2, stderr: expect.stringMatching(/for html/) });
});
