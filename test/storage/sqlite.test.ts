import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Database } from "../../dist/storage/sqlite.js";
import { scratchFolder } from "../support/folder.js";

function opened(path = join(scratchFolder(), "test.db")) {
  const database = new Database(path, "CREATE TABLE IF NOT EXISTS numbers (n INTEGER)");
  onTestFinished(() => database.close());
  return database;
}

const numbersIn = (database) => database.all("SELECT n FROM numbers").map(({ n }) => n);

test("a transaction does all of its work or none", () => {
  const database = opened();
  const add = (n) => database.run("INSERT INTO numbers VALUES (?)", n);
  expect(database.transaction(() => add(1) + add(null))).toBe(2);
  expect(() => database.transaction(() => add(2) + database.run("NO SQL"))).toThrow(/syntax/);
  expect(numbersIn(database)).toEqual([1, null]);
});

test("reading the first of several rows leaves the file free for other writers", () => {
  const reader = opened();
  reader.exec("INSERT INTO numbers VALUES (1), (2)");
  expect(reader.one("SELECT n FROM numbers")).toMatchObject({ n: 1 });
  expect(opened(reader.path).run("DELETE FROM numbers")).toBe(2);
  expect(reader.one("SELECT n FROM numbers")).toBeUndefined();
});

test("closing takes back an open transaction and frees the file", () => {
  const first = opened();
  first.exec("BEGIN EXCLUSIVE");
  first.run("INSERT INTO numbers VALUES (?)", 1);
  first.close();
  expect(numbersIn(opened(first.path))).toEqual([]);
});

test("a file that can't be made fails with the file system's reason", () => {
  expect(() => opened(join(scratchFolder(), "missing", "test.db"))).toThrow(/ENOENT/);
});
