import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mementos, sample } from "../../dist/index.js";
import { scratchFolder } from "../support/folder.js";

test("the sample holds a newspaper, organisations and harvests", async () => {
  const folder = join(scratchFolder(), "practice");
  await sample(folder);
  expect(readdirSync(folder).sort()).toEqual(["captures", "harvests.csv", "orgs.csv", "sample", "store", "wct.sql"]);
  const { value } = await mementos("gazette.example", { archive: join(folder, "sample") }).next();
  expect(value).toMatchObject({ url: "https://gazette.example/", date: "2020-09-02T08:00:00Z" });
});

test("a folder with files in it is left alone", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "orgs.csv"), "mine");
  for (const place of [folder, join(folder, "orgs.csv")]) await expect(sample(place)).rejects.toThrow(/Name a new one/);
  expect([readdirSync(folder), readFileSync(join(folder, "orgs.csv"), "utf8")]).toEqual([["orgs.csv"], "mine"]);
});
