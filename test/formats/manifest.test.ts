import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isSealed } from "../../dist/formats/manifest.js";
import { seal } from "../../dist/index.js";
import { folderWith, put } from "../support/evidence.js";

test("a file is sealed if a manifest above it lists it, by whatever path it is reached", async () => {
  const folder = folderWith({ "tables/links.csv": "url", "indexes/a.cdxj": "" });
  await seal(folder, { tsa: "none" });
  put(folder, { "later.csv": "url" });
  const other = folderWith({ "manifest.json": '{"name":"a web app"}', "links.csv": "url" });
  symlinkSync(join(folder, "tables"), join(other, "link"));
  const sealed = [join(folder, "tables/links.csv"), join(folder, "manifest.json"), join(other, "link/links.csv")];
  const open = [
    ...["later.csv", "absent.csv", "indexes/a.cdxj"].map((name) => join(folder, name)),
    ...["links.csv", "manifest.json"].map((name) => join(other, name)),
  ];
  expect([...sealed, ...open].filter(isSealed)).toEqual(sealed);
});
