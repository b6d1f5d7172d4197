import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { search } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { site } from "../../support/server.js";
import { scratchFile, warc } from "../../support/warc.js";

const page = (name: string, year: number, body: string | Buffer, more = {}) => ({
  url: `http://a.example/${name}`,
  date: `${year}-06-01T00:00:00Z`,
  body,
  ...more,
});
const PAGES = [
  page("a", 2010, "<script>flood</script><p>The <b>Flood</b>\n wall, and a flood."),
  page("b", 2010, "<p>Nothing here"),
  page("c.txt", 2012, "A flood\nwall <b>", { headers: { "Content-Type": "text/plain" } }),
  page("d.png", 2012, "flood", { headers: { "Content-Type": "image/png" } }),
];

async function run(inputs, options) {
  const [rows, failures] = [[], []];
  for await (const row of search(inputs, { threads: 1, ...options, onFailure: (one) => failures.push(one) }))
    rows.push(row);
  return { rows, failures };
}
const counts = (rows) => rows.map((row) => Object.values(row).join(" "));

test("gives a row for each hit in HTML and plain text", async () => {
  const file = scratchFile("in.warc", warc(PAGES));
  const { rows } = await run(file, { term: "flood wall", context: 4 });
  const shared = { read_from: file, term: "flood wall" };
  expect(rows).toEqual([
    { ...shared, url: PAGES[0].url, date: PAGES[0].date, before: "The ", match: "Flood wall", after: ", an" },
    { ...shared, url: PAGES[2].url, date: PAGES[2].date, before: "A ", match: "flood wall", after: " <b>" },
  ]);
});

test("counts every term in each period that has pages, and those with no date last", async () => {
  const inputs = [scratchFile("saved.html", "<p>Flood"), scratchFile("in.warc", warc(PAGES))];
  const { rows } = await run(inputs, { term: ["flood", "drought"], by: "year" });
  expect(counts(rows)).toEqual([
    "2010 flood 2 1 2 8",
    "2010 drought 0 0 2 8",
    "2012 flood 1 1 1 4",
    "2012 drought 0 0 1 4",
    " flood 1 1 1 1",
    " drought 0 0 1 1",
  ]);
});

test("the counts of shards add up", async () => {
  const files = [0, 1].map((number) => scratchFile(`${number}.warc`, warc(PAGES.slice(number, number + 1))));
  const shards = await Promise.all(["1/2", "2/2"].map((shard) => run(files, { term: "flood", by: "year", shard })));
  expect(counts(shards.flatMap(({ rows }) => rows))).toEqual(["2010 flood 2 1 1 6", "2010 flood 0 0 1 2"]);
});

test("carried columns part the counts, and pages that only lead on are followed", async () => {
  const { url } = await site({ "/a": '<meta http-equiv="refresh" content="0;url=/c">', "/b": "dry", "/c": "a flood" });
  const inputs = [
    { url: `${url}/a`, term: "x" },
    { url: `${url}/b`, term: "y" },
    { url: `${url}/c`, term: "x" },
  ];
  const { rows } = await run(inputs, { term: "flood", by: "year", carry: "term", mode: "live-only" });
  expect(pick(rows, "input_term", "hits", "all_pages")).toEqual([
    ["x", 2, 2],
    ["y", 0, 1],
  ]);
});

test("--article leaves out what is around the main text", async () => {
  const story = "<p>The river rose all night, and the flood reached the old town hall before morning came.</p>".repeat(
    3,
  );
  const body = `<nav><a href="/">Flood</a></nav><article><h1>News</h1>${story}</article>`;
  const { rows } = await run(scratchFile("in.warc", warc([page("a", 2010, body)])), { term: "flood", article: true });
  expect(pick(rows, "match")).toEqual(["flood", "flood", "flood"]);
});

test("flawed pages count and are named, and a page that fails is only named", async () => {
  const far = Buffer.from(`flood ${"and so on ".repeat(20)}caf\xe9`, "latin1");
  const file = scratchFile(
    "in.warc",
    warc([
      page("cut", 2010, "a flood", { fields: { "WARC-Truncated": "length" } }),
      page("shell", 2010, '<div id="app"></div><script src="app.js"></script>'),
      page("near", 2010, Buffer.from("flood caf\xe9", "latin1")),
      page("far", 2010, far),
      page("broken.pdf", 2010, "%PDF-1.4 flood", { headers: { "Content-Type": "application/pdf" } }),
    ]),
  );
  const named = ({ failures }) =>
    failures.map(({ input, error }) => `${input.split("/").at(-1)} ${error.kinds ?? "failed"}`);
  expect(named(await run(file, { term: "flood" }))).toEqual([
    "cut cut",
    "shell shell",
    "near undecodable",
    "broken.pdf failed",
  ]);
  const counted = await run(file, { term: ["flood", "café"], by: "year" });
  expect(pick(counted.rows, "hits", "all_pages")).toEqual([
    [3, 4],
    [0, 4],
  ]);
  expect(named(counted)).toContain("far undecodable");
});

test("a killed count goes on where it was, and mends what had failed", async () => {
  let isDown = true;
  const { url, requests } = await site({
    "/1": "flood flood",
    "/2": (_, response) =>
      response.writeHead(isDown ? 503 : 200, { "content-type": "text/html", "retry-after": "0" }).end("dry"),
    "/3": (_, response) => isDown || response.writeHead(200, { "content-type": "text/html" }).end("a flood"),
  });
  const sh = shell();
  const args = [
    "search",
    ...[1, 2, 3].map((n) => `${url}/${n}`),
    "--mode",
    "live-only",
    "-e",
    "flood",
    "--by",
    "year",
    "-o",
    "n.csv",
  ];
  const journal = ".backtrawl/.backtrawl/n.csv.counts.journal";
  await sh.start(args).stopWhen(() => existsSync(sh.path(journal)) && String(sh.read(journal)).includes("503"));
  expect(existsSync(sh.path("n.csv"))).toBe(false);
  expect((await sh.run(args)).stderr).toContain("A run into n.csv was stopped. Pass --resume");
  expect((await sh.run([...args, "-e", "dry", "--resume"])).stderr).toMatch(/^n\.csv can't be resumed: for terms/);

  isDown = false;
  const { code, stderr } = await sh.run([...args, "--resume"]);
  expect(code, stderr).toBe(0);
  expect(pick(sh.table("n.csv"), "hits", "pages", "all_pages", "all_words")).toEqual([["3", "2", "3", "5"]]);
  expect(requests.filter(({ path }) => path === "/1")).toHaveLength(1);
  expect(existsSync(sh.path("n.csv.failed.csv"))).toBe(false);
});

test("resuming takes in new inputs once, lists failures, and replaces no other file", async () => {
  const sh = shell();
  sh.write("1.warc", warc(PAGES));
  sh.write("2.warc", warc([page("e", 2010, "flood", { fields: { "WARC-Truncated": "length" } })]));
  const write = (files: string[], name: string, how) =>
    search(
      files.map((file) => sh.path(file)),
      { term: "flood", by: "year", threads: 1 },
    ).writeTo(sh.path(name), how);
  await write(["1.warc"], "n.csv", {});
  await expect(write(["1.warc", "2.warc"], "n.csv", { resume: true })).rejects.toThrow("cut short");
  expect(counts(sh.table("n.csv"))).toEqual(["2010 flood 3 2 3 9", "2012 flood 1 1 1 4"]);
  expect(pick(sh.table("n.csv.failed.csv"), "url")).toEqual(["http://a.example/e"]);
  await write(["1.warc"], "n.csv", { force: true });
  expect(pick(sh.table("n.csv"), "hits")).toEqual(["2", "1"]);

  sh.write("mine.csv", "notes");
  await expect(write(["1.warc"], "mine.csv", { resume: true })).rejects.toThrow("was not begun by search --by");
  await expect(write(["1.warc"], "mine.csv", {})).rejects.toThrow("exists");
  expect(String(sh.read("mine.csv"))).toBe("notes");
});

test("a chart shows each term's rate, and the periods without pages", async () => {
  const sh = shell();
  sh.write("in.warc", warc(PAGES));
  await search(sh.path("in.warc"), { term: ["flood", "<b>"], by: "year", threads: 1 }).writeTo(sh.path("n.html"));
  const chart = String(sh.read("n.html"));
  expect(chart).toContain("<title>flood, 2010: 2 hits in 8 words, on 1 of 2 pages</title>");
  expect(chart).toContain("<title>2011: no pages</title>");
  expect(chart).not.toContain("<b>");
});

test.each([
  [{}, "n.csv", "Say what to look for"],
  [{ term: "a" }, "n.svg", "Add --by"],
  [{ term: "a", by: "decade" }, "n.csv", "--by"],
  [{ term: "a", by: "year", context: 5 }, "n.csv", "Leave out --context"],
  [{ term: "(", regex: true }, "n.csv", "not a regular expression"],
])("%j into %s is wrong usage", async (options, name, message) => {
  const rows = search(scratchFile("in.warc", warc(PAGES)), options as never);
  await expect(rows.writeTo(shell().path(name))).rejects.toThrow(message);
});

test("a Japanese word runs on over a line's end, but not over a space or the end of a block", async () => {
  const found = ["<p>今日の気\r\n  候です", "<p><b>気</b>\n<a href=x>候</a>", "<p>𠮷\n気\n候"];
  const apart = ["<p>気 候", "<p>気</p>\n<p>候", "<p>気<br>\n候"];
  const text = { headers: { "Content-Type": "text/plain; charset=utf-8" } };
  const pages = [
    ...[...found, ...apart].map((body, n) => page(`${n}`, 2010, body)),
    page("wrapped", 2010, "今日の気\n候", text),
    page("parted", 2010, "今日の気\n\n候", text),
  ];
  const { rows } = await run(scratchFile("in.warc", warc(pages)), { term: "気候" });
  expect(rows.map(({ url }) => url.split("/").at(-1))).toEqual(["0", "1", "2", "wrapped"]);
});

test("a count that is resumed with fewer pages drops theirs, and speaks of its own output", async () => {
  const pages = ["a", "b"].map((name) => scratchFile(`${name}.html`, "<p>Flood"));
  const { path, table } = shell();
  const notices = [];
  const options = { term: "flood", by: "year", threads: 1, onNotice: (text) => notices.push(text) } as const;
  await search(pages, options).writeTo(path("n.csv"));
  await search(pages.slice(1), options).writeTo(path("n.csv"), { resume: true });
  expect(pick(table("n.csv"), "hits", "all_pages")).toEqual([["1", "1"]]);
  expect(notices).toEqual([expect.stringContaining(`${path("n.csv")}: the inputs have changed`)]);
});
