import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { BIN, csv, GUARD, pick, shell } from "../../support/command.js";
import { until } from "../../support/time.js";
import { revisit, scratchFile, warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { fileOf, sample, served } from "../../view/served.js";

const AT = { url: "https://a.example/", at: "2016" };

/** Runs a command as the screen shows it. Failures are rows, so their exit code passes. */
async function pasted(command) {
  const place = shell();
  const script = `backtrawl() { "$NODE" --require "$GUARD" "$BIN" "$@"; }; ${command} || test $? = 3`;
  const env = { ...process.env, NODE: process.execPath, BIN, GUARD };
  await promisify(execFile)("sh", ["-c", script], { cwd: place.folder, env });
  return place;
}

test("the preview has the values that scrape gives", async () => {
  const folder = sample();
  const fields = { title: "//h1", author: [".byline", "address"], day: "time::attr(datetime)", old: ".byline" };
  const field = Object.entries(fields).flatMap(([name, list]) => [list].flat().map((one) => `${name}=${one}`));
  const { pages } = await (await served(folder)).api("trial", {
    field,
    scope: "prefix",
    url: "https://gazette.example/2020/",
  });
  const scraped = [];
  for await (const row of scrape(folder, { fields, keepGoing: true, threads: 1 }))
    if (row.url.includes("/2020/")) scraped.push(row);
  expect(pages).toHaveLength(41);
  expect(pages.map(({ url, date, rows }) => [url, date, ...rows[0]])).toEqual(
    pick(scraped, "url", "date", ...Object.keys(fields)),
  );
  expect(pages.find(({ outcomes }) => outcomes[3] === "missing").date).toMatch(/^2020-11-18/);
});

test("of many captures, a sample from the first day to the last is tried", async () => {
  const { total, pages } = await (await served(sample())).api("trial", { field: "title=h1" });
  expect(total).toBe(297);
  expect(pages).toHaveLength(200);
  expect([pages[0].date, pages[199].date].map((date) => date.slice(0, 10))).toEqual(["2020-09-01", "2020-12-31"]);
});

test("the command goes through a shell unchanged, whatever the path and the selectors hold", async () => {
  const pages = ["a.example/", "a.example/more", "b.example/"].map((url) => ({
    url: `https://${url}`,
    body: "<h1>Today</h1>",
  }));
  const { api } = await served(scratchFile("it's $(touch a) `touch b`; *.warc.gz", warcGz(pages)));
  const field = ["-t=h1", `note=concat("it's $HOME ", '\\ "!" ', "\`touch c\`; ", //h1)`];
  for (const [scope, rows] of [
    ["exact", 1],
    ["prefix", 2],
    ["all", 3],
  ]) {
    const { command } = await api("trial", { field, scope, url: AT.url });
    const { folder, table } = await pasted(command);
    expect(readdirSync(folder).filter((name) => /^[abc]$/.test(name))).toEqual([]);
    expect(table("scraped.csv")).toHaveLength(rows);
    expect(pick(table("scraped.csv"), "note")).toContain('it\'s $HOME \\ "!" `touch c`; Today');
  }
});

test("a field that scrape would refuse is refused in its words", async () => {
  const { api } = await served(fileOf([{ url: AT.url }]));
  await expect(api("trial", { field: "title=h1[" })).rejects.toThrow(/"title" has the selector h1\[/);
  await expect(api("trial", { field: "date=time" })).rejects.toThrow(/built-in column/);
});

test("a downloaded value is no formula for a spreadsheet", async () => {
  const { get } = await served(fileOf([{ url: AT.url, body: "<h1>=1+1</h1>" }]));
  expect(pick(csv((await get("/tables/preview.csv", { field: "title=h1" })).body), "title")).toEqual(["'=1+1"]);
});

/** The rows of the preview, once the app's table, the command and the recipe are seen to have the same. */
async function agreedRows({ api, act, get }, draft) {
  const shown = (rows) => pick(rows, "url", "date", "title", "error").sort();
  const { command, recipe } = await api("trial", draft);
  const preview = shown(csv((await get("/tables/preview.csv", draft)).body));
  await act("startTable", draft);
  await until(async () => (await api("table")).state !== "running");
  const { state, version } = await api("table");
  const table = (await get("/tables/scraped.csv", { version })).body;
  const place = await pasted(command);
  place.write("recipe.json", JSON.stringify(recipe));
  await scrape([], { recipe: place.path("recipe.json"), threads: 1 }).writeTo(place.path("again.csv"));
  expect(state).toBe("finished");
  expect(shown(csv(table))).toEqual(preview);
  expect(place.read("scraped.csv").toString()).toBe(table);
  expect(place.read("again.csv").toString()).toBe(table);
  return preview.map(([, , title, error]) => title || error);
}

const page = (path, title, more = {}) => ({ url: AT.url + path, body: `<h1>${title}</h1>`, ...more });

test.each(["exact", "prefix", "all"])(
  "a revisit whose original is in another file is a row, in the scope %s",
  async (scope) => {
    const fields = { "WARC-Payload-Digest": "sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" };
    const app = await served([
      fileOf([page("", "Same", { fields })]),
      fileOf([
        revisit(page("", "", { date: "2017-01-01T00:00:00Z", fields })),
        page("", "New", { date: "2018-01-01T00:00:00Z" }),
      ]),
    ]);
    expect(await agreedRows(app, { field: "title=h1", scope, pages: AT.url })).toEqual(["Same", "Same", "New"]);
  },
);

test("an address in a folder of revisits has their originals' rows in the table too", async () => {
  const fields = { "WARC-Payload-Digest": "sha1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" };
  const app = await served(AT.url, {
    archive: fileOf([
      revisit(page("", "", { date: "2017-01-01T00:00:00Z", fields })),
      page("", "New", { date: "2018-01-01T00:00:00Z" }),
    ]),
    originals: fileOf([page("", "Same", { fields })]),
  });
  expect(await agreedRows(app, { field: "title=h1" })).toEqual(["Same", "New"]);
});

test("the preview has each page of a second in which the address also gave a file", async () => {
  const image = page("", "", { headers: { "Content-Type": "image/png" } });
  const { api } = await served(fileOf([image, page("", "First"), page("", "Second")]));
  expect(pick((await api("trial", { field: "title=h1" })).pages, "rows").flat(2)).toEqual(["First", "Second"]);
});

test.each([
  ["prefix", ["Front", "Target", "Target", "It is a file, not an HTML page."]],
  ["all", ["Front", "Twin", "Moved", "Target"]],
])("images, errors, refreshes and twins give the same rows everywhere, in the scope %s", async (scope, titles) => {
  const app = await served(
    fileOf([
      page("", "Front"),
      page("", "Twin"),
      page("gone", "Not found", { status: 404 }),
      page("logo", "", { headers: { "Content-Type": "image/png" } }),
      page("moved", "", { body: '<meta http-equiv="refresh" content="0;url=/target"><h1>Moved</h1>' }),
      page("target", "Target"),
      page("untyped", "", { body: "\0\0\0", headers: { "Content-Type": "" } }),
    ]),
  );
  expect(await agreedRows(app, { field: "title=h1", scope, pages: AT.url })).toEqual(titles);
});

test("an archive gives the same rows everywhere, and is asked for each page once", async () => {
  const held = ["2019", "2020", "2021"].map((year) => ({ ...page("a", year), timestamp: `${year}0101000000` }));
  const archive = await wayback([...held, { ...page("b.png", ""), timestamp: "20200101000000", type: "image/png" }]);
  const app = await served(`${AT.url}*`, { archive: archive.address, from: "2020" });
  await app.api("trial", { field: "other=body" });
  expect(await agreedRows(app, { field: "title=h1" })).toEqual(["2020", "2021"]);
  expect(archive.requests.filter(({ path }) => path.includes("id_/"))).toHaveLength(2);
});

test("an element that matches but is empty is told from a value", async () => {
  const { api } = await served(fileOf([page("a", "Title"), page("b", ""), page("c", "", { body: "<p>None" })]));
  expect(pick((await api("trial", { field: "title=h1" })).pages, "outcomes")).toEqual([
    ["value"],
    ["empty"],
    ["missing"],
  ]);
});
