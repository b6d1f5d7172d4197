import { expect, test } from "vitest";
import { openInputs } from "../../../dist/run/inputs/inputs.js";
import { settingsOf } from "../../../dist/run/settings.js";
import { saved } from "../../support/links.js";
import { all } from "../../support/lists.js";

const [A, B] = ["https://a.example/", "https://b.example/"];

async function sourcesIn(table, more = {}) {
  const options = { settings: settingsOf({}), want: "pages" as const, onUnfinished() {}, onStray() {}, ...more };
  return all((await openInputs(saved(table), options)).sources());
}

/** Each row's URL, or why it fails. */
const outcomes = async (table, more = {}) =>
  (await sourcesIn(table, more)).map((one) => (one.kind === "settled" ? one.failures[0].error.message : one.url));

test.each([
  [`name,url\nx,"${A}x\n${B}"\n`, "line 2: it holds several URLs"],
  [`${A}x Bakery\n`, "line 1: it has text after a space"],
  [`${A}x,${B}\n`, "line 1: it holds several URLs"],
  ["a.example,b.example,c.example\n", "line 1: the row holds several URLs"],
  [`Last.fm,${A}\n`, "add a header"],
  ["url\n#N/A\n", "line 2: it is no URL"],
])("the row of %j fails, and is not read as another URL or passed over", async (table, problem) => {
  expect(await outcomes(table)).toEqual([expect.stringContaining(problem)]);
});

test("--column settles which of a row's URLs is meant", async () => {
  expect(await outcomes(`${A}\t${B}\n`, { column: "column2" })).toEqual([B]);
});

test("a URL that a job has read is taken as it is", async () => {
  expect(await outcomes(`url,status\n"${A}x,",200\n`)).toEqual([`${A}x,`]);
});

test("R's NA is an empty cell", async () => {
  expect(await outcomes(`url,memento,read_from\n${A},NA,NA\n`)).toEqual([A]);
});

test("a status that pandas wrote as 404.0 still marks a bad capture", async () => {
  const table = `digest,status,memento\nX,404.0,https://web.archive.org/web/20200101000000/${A}\n`;
  expect(await sourcesIn(table)).toMatchObject([{ isBad: true }]);
});

test.each([
  ["cited,cited", { atColumn: "cited" }],
  ["Cited,CITED", { carry: "cited" }],
])("the columns %s are refused, since %j could mean either", async (names, options) => {
  await expect(sourcesIn(`url,${names}\n${A},2017,2019\n`, options)).rejects.toThrow('two columns are named "cited"');
});
