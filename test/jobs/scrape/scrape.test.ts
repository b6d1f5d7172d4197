import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SelectorsStoppedError, scrape, UsageError } from "../../../dist/index.js";
import { filesOf } from "../../../dist/run/output/journal.js";
import { pick } from "../../support/command.js";
import { all, times } from "../../support/lists.js";
import { stories } from "../../support/stories.js";
import { scratchFile, warc } from "../../support/warc.js";

const fileOf = (bodies, url = (n) => `http://a.example/${n}`) =>
  scratchFile("a.warc", warc(bodies.map((body, n) => ({ url: url(n), body, date: `20${10 + n}-01-01T00:00:00Z` }))));
const fields = { title: "h1", author: ".by" };
const [BOTH, TITLE_ONLY, NEITHER] = ["<h1>T</h1><p class=by>A</p>", "<h1>T</h1>", "<p>Nothing</p>"];

async function untilStopped(rows) {
  const written = [];
  const error = await (async () => {
    for await (const row of rows) written.push(row);
  })().catch((thrown) => thrown);
  return { written, error };
}

test("a break-off names the page, the field and where it last matched, and keeps the rows before", async () => {
  const { written, error } = await untilStopped(scrape(fileOf([BOTH, BOTH, NEITHER, TITLE_ONLY, BOTH]), { fields }));
  expect(pick(written, "title")).toEqual(["T", "T", null]);
  expect(error).toBeInstanceOf(SelectorsStoppedError);
  expect(error.message).toMatch(
    /"author" matched nothing in http:\/\/a.example\/3.*\n.*last matched in http:\/\/a.example\/1/,
  );
});

test("written straight to a file, pages that fit share a block, and a break-off comes as it does for rows", async () => {
  const input = fileOf([BOTH, BOTH, NEITHER, BOTH, BOTH, BOTH, NEITHER, TITLE_ONLY, BOTH]);
  const output = `${input}.jsonl`;
  const { written, error } = await untilStopped(scrape(input, { fields }));
  expect(error.message).toMatch(/last matched in http:\/\/a.example\/5/);
  await expect(scrape(input, { fields }).writeTo(output)).rejects.toThrow(error.message);
  const linesOf = (path) =>
    readFileSync(path, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  expect(linesOf(output)).toEqual(written);
  expect(pick(linesOf(filesOf(output).journal).slice(1, -1), "rows")).toEqual([2, 1, 3, 1]);
});

test("a resumed run still knows where a field last matched", async () => {
  const { run, addresses } = await stories([BOTH, TITLE_ONLY]);
  const command = ["scrape", "list.txt", "-f", "title=h1", "-f", "author=.by", "-o", "out.parquet", "--resume"];
  await run(command);
  expect(await run(command)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining(`last matched in ${addresses[0]}`),
  });
});

test("pages that fail neither count as empty nor end a row of empty ones", async () => {
  const { archive, addresses } = await stories([BOTH, NEITHER, { status: 404 }, { status: 500 }, NEITHER, NEITHER]);
  const options = { archive: archive.address, fields };
  expect((await untilStopped(scrape(addresses, { ...options, maxEmpty: 3 }))).written).toHaveLength(1);
  expect(pick(await all(scrape(addresses, { ...options, maxEmpty: 4 })), "status")).toEqual([
    200, 200, 404, 500, 200, 200,
  ]);
});

test("an optional field may be missing, and keepGoing lets any be", async () => {
  const file = fileOf([TITLE_ONLY, BOTH]);
  for (const option of [{ optional: "author" }, { keepGoing: true }]) {
    expect(pick(await all(scrape(file, { fields, ...option })), "author")).toEqual([null, "A"]);
  }
});

test("keepGoing doesn't pair the values of a split whose counts differ", async () => {
  const rows = await all(scrape(fileOf([BOTH + TITLE_ONLY]), { fields, split: true, keepGoing: true }));
  expect(pick(rows, "title", "author", "error")).toEqual([
    [null, null, expect.stringContaining('"title" 2, "author" 1')],
  ]);
});

test("what is no HTML is a row with an error", async () => {
  const { archive, addresses } = await stories([{ type: "application/pdf", body: "%PDF <h1>x</h1>" }]);
  const rows = await all(scrape(addresses, { archive: archive.address, fields }));
  expect(pick(rows, "title", "status", "error")).toEqual([[null, 200, expect.stringContaining("application/pdf")]]);
});

test("a page past a limit costs only its own row", async () => {
  const rows = await all(scrape(fileOf([BOTH, "<div>".repeat(5000), BOTH]), { fields }));
  expect(pick(rows, "title", "error")).toEqual([
    ["T", null],
    [null, expect.stringMatching(/at byte \d+/)],
    ["T", null],
  ]);
});

test("changes compares all of a page's rows with those of its own URL's previous capture", async () => {
  const list = (...items) => items.map((item) => `<li>${item}</li>`).join("");
  const urls = [
    "http://a.example/",
    "http://b.example/",
    "https://www.a.example/",
    "http://a.example/",
    "http://a.example/",
  ];
  const file = fileOf([list(1, 2), list(1, 2), list(1, 2), list(1, 3), list(1, 2)], (n) => urls[n]);
  const rows = await all(scrape(file, { fields: { item: "." }, each: "li", changes: true }));
  expect(rows.map(({ date, item }) => `${date.slice(2, 4)}:${item}`).join(" ")).toBe(
    "10:1 10:2 11:1 11:2 13:1 13:3 14:1 14:2",
  );
});

test("what is dropped is not in the article", async () => {
  const body = "<article><p>The wall will be built.</p><p class=x>The ferry will run.</p></article>";
  const [row] = await all(scrape(fileOf([body]), { article: true, drop: ["//p[@class]"] }));
  expect(row.text).toBe("The wall will be built.");
});

test("article needs no selector, and a field of the same name goes first", async () => {
  const body = `<title>Flood wall</title><meta name=author content="City desk"><meta property=article:published_time content=2009-10-01T10:00:00+02:00>
    <nav>Home</nav><article><h1>Flood wall</h1><p>${"The wall will be built. ".repeat(30)}</p></article><i>Own</i>`;
  const [row] = await all(scrape(fileOf([body]), { article: true, fields: { author: "i", title: "h6" } }));
  expect(row).toMatchObject({ title: "Flood wall", author: "Own", published: "2009-10-01T10:00:00+02:00" });
  expect(row.text).toMatch(/^The wall will be built\./);
});

test("a recipe gives the options, as an editor saves it, and a field given beside it wins", async () => {
  const json = JSON.stringify({
    version: 1,
    Fields: { title: "h2", author: ["b", ".by"] },
    "keep-going": true,
    to: 2010,
  });
  const recipe = scratchFile("recipe.json", Buffer.from(`\uFEFF${json}`, "utf16le"));
  const rows = await all(scrape(fileOf(times(2, () => BOTH)), { recipe, fields: { title: "h1" } }));
  expect(pick(rows, "title", "author")).toEqual([["T", "A"]]);
});

test("a recipe's pages are read unless others are named, and only they get its dates", async () => {
  const own = fileOf(["<h1>Own</h1>"]);
  const recipeTo = (to) =>
    scratchFile("recipe.json", JSON.stringify({ fields: { t: "h1" }, pages: { inputs: [own], to } }));
  const titles = async (inputs, to) => pick(await all(scrape(inputs, { recipe: recipeTo(to), onNotice() {} })), "t");
  expect(await titles([], 2030)).toEqual(["Own"]);
  expect(await titles([], 1999)).toEqual([]);
  expect(await titles(own, 1999)).toEqual([]);
  expect(await titles(fileOf(["<h1>Other</h1>"]), 1999)).toEqual(["Other"]);
  await expect(scrape([], { recipe: scratchFile("bare.json", '{"fields": {"t": "h1"}}') }).next()).rejects.toThrow(
    /names no pages/,
  );
});

test("drop and optional given beside a recipe add to the recipe's own", async () => {
  const json = { fields: { text: "p", a: "#a", b: "#b" }, drop: "i", optional: "a" };
  const recipe = scratchFile("recipe.json", JSON.stringify(json));
  const rows = await all(scrape(fileOf(["<p>kept<i>1</i><b>2</b>"]), { recipe, drop: "b", optional: "b" }));
  expect(pick(rows, "text")).toEqual(["kept"]);
});

test.each([
  [{}, /Say what to scrape/],
  [{ fields: { Date: "time" } }, /built-in column.*"page_date"/],
  [{ fields: { a: "p", A: "b" } }, /letter case/],
  [{ fields, optional: "autor" }, /names no field/],
  [{ fields, encoding: "klingon" }, /klingon/],
  [{ recipe: '{"feilds": {}}' }, /"feilds" is not an option/],
  [{ recipe: '{"fields": {"a": 1}}' }, /"fields" must be/],
  [{ recipe: '{"pages": {"from": 2020}}' }, /"pages" must be/],
  [{ fields, mime: "html" }, /not a media type/],
  [{ recipe: '{"version": 2}' }, /newer backtrawl/],
  [{ recipe: "{fields}" }, /as JSON/],
])("%j is wrong usage", async (options, message) => {
  const recipe = options.recipe && scratchFile("recipe.json", options.recipe);
  const error = await (async () => all(scrape("https://never.example/", { ...options, recipe })))().catch(
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toEqual(expect.stringMatching(message));
});

test("in a page served as XHTML, a self-closed tag hides and holds nothing", async () => {
  const body = `<html><head><title/><script src="a.js"/></head><body><div id="top"/><h1>A<br/>B</h1></body></html>`;
  const { addresses, archive } = await stories([{ body, type: "application/xhtml+xml" }]);
  const options = { archive: archive.address, fields: { title: "body > h1", breaks: "count(//br)" } };
  expect(pick(await all(scrape(addresses, options)), "title", "breaks")).toEqual([["A B", "1"]]);
});
