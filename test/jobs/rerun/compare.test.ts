import { expect, test } from "vitest";
import { differingRows } from "../../../dist/jobs/rerun/compare.js";
import { replacing } from "../../../dist/jobs/study/content.js";
import { all } from "../../support/lists.js";

async function* chunks(text, size = 7) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const CSV = { hasQuotes: true, hasHeader: true, noun: "row" };
const compare = (stored, remade, size = 7) => differingRows(chunks(stored, size), chunks(remade, size), CSV);
const numbers = (from, count) => Array.from({ length: count }, (_, n) => `${from + n}\n`).join("");

test("a row that was added or dropped doesn't make the later ones differ, and a quoted line feed ends none", async () => {
  expect(await compare('h\n"a\nb"\nadded\nc\nc\n', 'h\n"a\nb"\nc\nc\nc\n')).toEqual([
    "Of its rows, 1 only in the study, and 1 only in the rerun.",
    "row 2, only in the study: added",
    "row 2, only in the rerun: c",
  ]);
  expect(await compare("h\na\nb\n", "h\nb\na\n")).toEqual([
    "Its rows are the same, but from row 1 on their order is not.",
  ]);
  expect(await compare("h\na", "h\na\n")).toEqual(["Its rows are the same, but its bytes are not."]);
});

test("tables that differ throughout give a bound and the first rows, cut short", async () => {
  const [count, ...rows] = await compare(
    `h\n${"x".repeat(9999)}\n${numbers(0, 30_000)}`,
    `h\n${numbers(1e6, 30_000)}`,
    65_536,
  );
  expect(count).toBe("Of its rows, at most 30,001 only in the study, and at most 30,000 only in the rerun.");
  expect(rows).toHaveLength(10);
  expect(rows[0]).toBe(`row 1, only in the study: ${"x".repeat(300)}…`);
});

test("long rows that start alike are shown where they differ", async () => {
  const row = (word) => `h\n${"a".repeat(5000)}${word}${"z".repeat(5000)}\n`;
  const [, stored, remade] = await compare(row("Paris"), row("Rome"));
  expect(stored).toMatch(/^row 1, only in the study: a{150}…a{75}Parisz{70}…$/);
  expect(remade).toMatch(/^row 1, only in the rerun: a{150}…a{75}Romez{71}…$/);
});

test.each([1, 3, 100])("a text is replaced across chunks of %i bytes", async (size) => {
  const replaced = await all(replacing(chunks("/stage/a,/stage/stag,é/stage", size), [["/stage", ""]]));
  expect(Buffer.concat(replaced).toString()).toBe("/a,/stag,é");
});
