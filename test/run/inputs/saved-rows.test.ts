import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openInputs } from "../../../dist/run/inputs/inputs.js";
import { settingsOf } from "../../../dist/run/settings.js";
import { pick, shell } from "../../support/command.js";
import { saved } from "../../support/links.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";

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

test.each([
  ["status", "200"],
  ["error", "timed out"],
  ["verdict", "unreachable"],
  ["sha256", ""],
])("a URL that a job has written beside its %s is taken as it is", async (column, cell) => {
  expect(await outcomes(`url,${column}\n"${A}x,",${cell}\n`)).toEqual([`${A}x,`]);
});

test("a closing sign is part of a typed URL once # follows it", async () => {
  expect(await outcomes(`url\n"${A}?x=,,#"\n`)).toEqual([`${A}?x=,,`]);
});

test.each([
  ["scrape in.csv -f t=h1", "out.csv", "t", ["NY", "B"]],
  ["search in.csv -e NY -e B --by year", "out.csv.counts", "hits", ["1", "1"]],
])(
  "%s, begun by an earlier release, keeps the rows of cells that are now refused",
  async (line, file, column, cells) => {
    const { url } = await site({ "/New%20York": "<h1>NY</h1>", "/b": "<h1>B</h1>" });
    const { run, write, read, table, path } = shell();
    const command = [...line.split(" "), "-o", "out.csv", "--resume"];
    write("in.csv", `url\n${url}/New%20York\n`);
    await run(command);
    const journal = readdirSync(path(), { recursive: true }).find((name) => name.endsWith(`${file}.journal`));
    write(journal, String(read(journal)).replace('"checksCells":true,', ""));
    write("in.csv", `url\n${url}/New York\n${url}/b\n`);
    expect([(await run(command)).code, pick(table("out.csv"), column)]).toEqual([0, cells]);
    expect((await run([...command.slice(0, -1), "--force"])).code).toBe(3);
  },
);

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
