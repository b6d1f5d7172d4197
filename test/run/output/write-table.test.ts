import { expect, test } from "vitest";
import { formatOf } from "../../../dist/run/output/write-table.js";

test("a device gets CSV, and a file in /dev/shm the format of its extension", () => {
  expect(["/dev/fd/63", "/dev/shm/a.parquet"].map((path) => formatOf(path, {}).format)).toEqual(["csv", "parquet"]);
});
