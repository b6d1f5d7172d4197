import { readFileSync } from "node:fs";
import { join } from "node:path";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { scratchFolder } from "../../support/folder.js";
import { scratchFile, warc } from "../../support/warc.js";

const file = (count) =>
  scratchFile(
    "pages.warc",
    warc([{ url: `http://a.example/${count}`, body: `<h1>12</h1><b>1.5</b>${"<p>x".repeat(count)}` }]),
  );
const jsonl = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const FIELDS = {
  count: ["count(//p)", 2],
  none: ["count(//*[self::video])", 0],
  half: ["(count(//p) + 1) div 2", 1.5],
  negative: ["-number(//b)", -1.5],
  nan: ["number(//p)", null],
  either: [["number(//video)", "string-length(//h1)"], 2],
  many: ["count(//p) + 1 > 2", true],
  has: ["boolean(//video)", false],
  digits: ["h1", "12"],
  spelled: ["string(count(//p))", "2"],
  mixed: [["number(//h1)", "h2"], "12"],
  filtered: ["(//h1)[count(//p) > 1]", "12"],
};
const column = (index) => Object.fromEntries(Object.entries(FIELDS).map(([name, pair]) => [name, pair[index]]));

test("a computed number or truth value has its type in JSONL and Parquet, and text stays text", async () => {
  const folder = scratchFolder();
  for (const name of ["a.jsonl", "a.parquet", "a.csv"]) {
    await scrape(file(2), { fields: column(0), keepGoing: true }).writeTo(join(folder, name));
  }
  expect(jsonl(join(folder, "a.jsonl"))).toMatchObject([column(1)]);
  expect(await parquetReadObjects({ file: await asyncBufferFromFile(join(folder, "a.parquet")) })).toMatchObject([
    { ...column(1), count: 2n, none: 0n },
  ]);
  expect(readFileSync(join(folder, "a.csv"), "utf8")).toContain(",200,2,0,1.5,-1.5,,2,true,false,12,2,12,12,");
});

test("a resumed table keeps the types that it began with", async () => {
  const folder = scratchFolder();
  const inputs = [file(1), file(2)];
  const run = (name, n, count) =>
    scrape(inputs.slice(0, count), { fields: { n }, changes: true }).writeTo(join(folder, name), { resume: true });
  const counts = (name) => jsonl(join(folder, name)).map(({ n }) => n);
  await run("text.jsonl", "string(count(//p))", 1);
  await run("text.jsonl", "count(//p)", 2);
  expect(counts("text.jsonl")).toEqual(["1", "2"]);
  for (const name of ["typed.jsonl", "typed.csv"]) await run(name, "count(//p)", 1);
  await expect(run("typed.jsonl", "h1", 2)).rejects.toThrow(/can't be resumed: for types/);
  await run("typed.jsonl", "count(//p)", 2);
  expect(counts("typed.jsonl")).toEqual([1, 2]);
  await run("typed.csv", "h1", 2);
  expect(readFileSync(join(folder, "typed.csv"), "utf8")).toContain(",200,12,");
});
