import { expect, test } from "vitest";
import { links } from "../../../dist/index.js";
import { differenceOf } from "../../../dist/jobs/scrape/diff.js";
import { pick } from "../../support/command.js";
import { filed, folderOfWarcs, held, moved, ORG, scraped } from "../../support/history.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";

test.each([
  [
    "We care. We sell data! Ask us.",
    "We care. Ask us. We share (some) data.",
    "We share (some) data.",
    "We sell data!",
  ],
  ['He said "no." Fine, e.g. this one.', 'He said "yes." Fine, e.g. this one.', 'He said "yes."', 'He said "no."'],
  ["我们尊重你。不共享数据。", "我们尊重你。共享数据。", "共享数据。", "不共享数据。"],
  ["Yes. No.", "Yes. Yes. No. Maybe.", "Yes.\nMaybe.", ""],
  ["One. Two.", "Two. One.", "", ""],
])("from %j to %j", (before, after, added, removed) => {
  expect(differenceOf([before], [after])).toMatchObject({ added, removed });
});

test("similarity is the share of common words, and below 1 when any word differs", () => {
  expect(differenceOf(["a b c d"], ["A b x y"]).similarity).toBe(0.5);
  expect(differenceOf(["a"], ["b"]).similarity).toBe(0);
  const long = "word ".repeat(100_000);
  expect(differenceOf([long], [`${long} not`]).similarity).toBe(0.9999);
});

test("--diff describes a page of several rows once, and needs --changes", async () => {
  const list = (date, ...items) => filed(date, ORG, items.map((item) => `<li>${item}`).join(""));
  const folder = folderOfWarcs({ "a.warc.gz": [list("2012-01-01", "Ann", "Bo"), list("2013-01-01", "Ann", "Cy")] });
  const options = { fields: { t: "li" }, split: true, diff: true };
  expect(
    pick((await scraped(folder, { ...options, changes: true })).rows, "t", "added", "removed", "similarity"),
  ).toEqual([
    ["Ann", null, null, null],
    ["Bo", null, null, null],
    ["Ann", "Cy", "Bo", 0.5],
    ["Cy", null, null, null],
  ]);
  await expect(scraped(folder, options)).rejects.toThrow("Add --changes");
});

test("--changes invents none between an archive's spellings of a URL, or for a URL given twice", async () => {
  const page = (year, path, text) => held(year, path, { body: `<h1>${text}</h1>` });
  const { address } = await wayback([
    page("2012", "story", "A"),
    page("2013", "Story/", "A"),
    page("2014", "story", "B"),
  ]);
  const story = `${ORG}story`;
  expect((await scraped([story, story], { archive: address, from: 2012, changes: true })).texts).toEqual(["A", "B"]);
});

test("--unique gives each capture once, and every failure", async () => {
  const { address } = await wayback([held("2012", "story"), held("2013", "story"), moved("2012", "old", "/story")]);
  const at = (year, path) => `${address}/${year}0101120000/${ORG}${path}`;
  const inputs = [
    at(2012, "story"),
    at(2012, "old"),
    at(2013, "story"),
    at(2012, "Story/"),
    at(2012, "x"),
    at(2012, "x"),
  ];
  expect((await scraped(inputs, { archive: address, unique: true })).texts).toEqual(["2012", "2013", null, null]);
});

test("--unique gives a live page once, and keeps live pages apart that differ in letter case", async () => {
  const live = await site({
    "/a": "<h1>a</h1>",
    "/A": "<h1>A</h1>",
    "/old": { status: 301, headers: { location: "/a" } },
  });
  const inputs = ["/a", "/old", "/A"].map((path) => live.url + path);
  expect((await scraped(inputs, { unique: true, mode: "live-only" })).texts).toEqual(["a", "A"]);
});

test("links --unique folds letter case and a closing slash only where an archive does", async () => {
  const body = ["/story", "/story/", "/Story", "/story/?a", "/story?A", "/"]
    .map((href) => `<a href="${href}">x</a>`)
    .join("");
  const { address } = await wayback([held("2012", "", { body })]);
  const targets = async (...given) => pick(await all(links(...given)), "target").map((url) => url.slice(ORG.length));
  expect(await targets(ORG, { archive: address, at: 2012, unique: true })).toEqual(["story", "story/?a", ""]);
  expect(
    await targets(folderOfWarcs({ "a.warc.gz": [filed("2012-01-01", ORG, body)] }), { unique: true }),
  ).toHaveLength(6);
});
