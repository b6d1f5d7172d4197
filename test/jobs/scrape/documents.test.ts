import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { pick, shell } from "../../support/command.js";
import { held, ORG, scraped } from "../../support/history.js";
import { IMAGE, lines, pdf } from "../../support/pdf.js";
import { site } from "../../support/server.js";
import { scratchFile, warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const TEXT = "The council has decided that the old bridge will be rebuilt.";
const REPORT = pdf([lines([TEXT])], { info: "/CreationDate(D:20300101)" });
const typed = (name, type, body) => ({ url: ORG + name, headers: { "Content-Type": type }, body });

test.each([{}, { per: "year" }])("a file's PDFs count whatever their type, and stop no selector: %o", async (more) => {
  const file = scratchFile(
    "in.warc",
    warc([
      typed("a", "application/pdf", REPORT),
      typed("b", "application/octet-stream", REPORT),
      typed("c", "text/html", REPORT),
      typed("d", "", REPORT),
      typed("e", "text/plain", Buffer.from("Ein Gruß\r\naus Köln.\r\n\r\n<p>Tschüss", "latin1")),
      typed("f", "text/plain", Buffer.of(0x1f, 0x8b, 8, 0, 0, 0)),
      typed("g", "application/octet-stream", "PK"),
      typed("h", "application/pdf", `<h1>Moved</h1><p>${TEXT}</p>`),
      typed("i", "application/pdf", pdf([IMAGE])),
      typed("j", "text/plain; charset=utf-8", Buffer.from("K\xf6ln", "latin1")),
    ]),
  );
  const { rows } = await scraped(file, { article: true, maxEmpty: 1, ...more });
  expect(pick(rows, "url").map((url) => url.at(-1))).toEqual([..."abcdehij"]);
  expect(rows.slice(0, 4)).toMatchObject(Array(4).fill({ text: TEXT, language: "en", published: null, error: null }));
  expect(rows.slice(4)).toMatchObject([
    { text: "Ein Gruß aus Köln.\n\n<p>Tschüss", error: null },
    { t: "Moved" },
    { text: null, error: expect.stringContaining("scanned") },
    { error: expect.stringContaining("not UTF-8") },
  ]);
});

test("a PDF keeps its row beside a table, and is searched by --containing", async () => {
  const page = typed("b", "text/html", "<h1>Votes</h1><table><tr><th>Town<tr><td>Ash</table>");
  const file = scratchFile("in.warc", warc([typed("a", "application/pdf", REPORT), page]));
  expect((await scraped(file, { article: true, table: "table" })).rows).toMatchObject([
    { text: TEXT, Town: null, error: null },
    { t: "Votes", Town: "Ash" },
  ]);
  expect(pick((await scraped(file, { article: true, containing: "bridge" })).rows, "text")).toEqual([TEXT]);
});

test("a crawl's articles have a language, unless the crawl was begun without", async () => {
  const { run, read, write, table } = shell();
  const live = await site({ "/": `<p>${TEXT}</p><a href="/b">b</a>`, "/b": `<p>${TEXT}</p>` });
  const crawl = (...more) => run(["crawl", `${live.url}/`, "--article", ...more]);
  await crawl("-d", "new");
  expect(pick(table("new/extracted.csv"), "language")).toEqual(["en", "en"]);

  // The same columns by selectors, and then the plan as earlier releases wrote it.
  const fields = ["title", "author", "published", "text"].flatMap((name) => ["-f", `${name}=p`]);
  await run(["crawl", `${live.url}/`, ...fields, "-d", "old", "--depth", "0"]);
  const path = "old/.backtrawl/crawl/crawl.json";
  const record = JSON.parse(read(path).toString());
  Object.assign(record.plan.field, { article: true, fields: {}, required: [] });
  write(path, JSON.stringify(record));
  const { code, stderr } = await crawl("-d", "old");
  expect(code, stderr).toBe(0);
  expect(pick(table("old/extracted.csv"), "text", "language")).toEqual(Array(2).fill([expect.any(String), undefined]));
});

test("--via leads to a PDF, live and in a panel, and a text sends nobody on", async () => {
  const home = '<a href="/report">Annual report</a>';
  const refresh = '<meta http-equiv="refresh" content="0;url=/">';
  const live = await site({
    "/": home,
    "/report": { headers: { "content-type": "application/pdf" }, body: REPORT },
    "/text": { headers: { "content-type": "text/plain" }, body: refresh },
  });
  const options = { article: true, mode: "live-only" };
  expect((await scraped(`${live.url}/`, { ...options, via: "report" })).rows).toMatchObject([{ text: TEXT }]);
  expect((await scraped(`${live.url}/text`, options)).rows).toMatchObject([{ text: refresh }]);

  const report = held("2012", "report", { body: REPORT, mime: "application/pdf" });
  const { address } = await wayback([held("2012", "", { body: home }), report]);
  const panel = { article: true, archive: address, via: "report", panel: true, from: 2012, to: 2012, per: "year" };
  expect((await scraped(ORG, panel)).rows).toMatchObject([{ text: TEXT, period: "2012", error: null }]);
});

test.each(["0.1.0", "0.2.0"])("articles that release %s began go on with its columns and pages", async (release) => {
  const { run, folder, write, table } = shell();
  cpSync(`test/fixtures/articles/${release}`, folder, { recursive: true });
  write("second.warc", warc([typed("b.pdf", "application/pdf", REPORT), typed("c", "text/html", `<p>${TEXT}</p>`)]));
  const { code, stderr } = await run(["scrape", "first.warc", "second.warc", "--article", "-o", "out.csv", "--resume"]);
  expect(code, stderr).toBe(0);
  expect(pick(table("out.csv"), "url")).toEqual([`${ORG}a`, `${ORG}c`]);
  expect(table("out.csv")[1]).not.toHaveProperty("language");
});

test("a robots.txt is read only when it is named", async () => {
  const names = ["robots.txt", "wiki/robots.txt"];
  const file = scratchFile("in.warc", warc(names.map((name) => typed(name, "text/plain", "Disallow: /"))));
  const urls = async (inputs, options = {}) =>
    pick((await scraped(inputs, { fields: {}, article: true, ...options })).rows, "url");
  const listing = { archive: file, from: "1996" };
  expect(await urls(file)).toEqual([ORG + names[1]]);
  expect(await urls(file, { per: "year" })).toEqual([ORG + names[1]]);
  expect(await urls(ORG, { ...listing, scope: "host" })).toEqual([ORG + names[1]]);
  expect(await urls(ORG + names[0], listing)).toEqual([ORG + names[0]]);
});

test("a PDF with no bytes is a failure", async () => {
  const empty = {
    ...typed("a.pdf", "application/pdf", ""),
    headers: { "Content-Type": "application/pdf", "Content-Length": "0" },
  };
  const { rows } = await scraped(scratchFile("in.warc", warc([empty])), { fields: {}, article: true });
  expect(pick(rows, "error")).toEqual([expect.stringContaining("The PDF is damaged")]);
});

test("the libraries that read a PDF and its language print nothing of their own", async () => {
  const { start, write } = shell();
  write("in.warc", warc([typed("a.pdf", "application/pdf", REPORT)]));
  const { code, stdout, stderr } = await start(["scrape", "in.warc", "--article", "--format", "jsonl", "--quiet"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(JSON.parse(stdout)).toMatchObject({ text: TEXT, language: "en" });
});
