import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/folder.js";
import { writerProcess } from "./kept.js";

const module = (name) => `await import(${JSON.stringify(new URL(`../../dist/${name}.js`, import.meta.url))})`;

test.skipIf(process.platform === "win32")("a read-only collection is read, and writing to it is refused", async () => {
  const folder = scratchFolder();
  await writerProcess(folder, "await keep(1);").ended;
  chmodSync(process.env.BACKTRAWL_CACHE, 0o777);
  // Root may write anywhere, so the process gives that up once it has loaded what it needs.
  const script = `
    const [{ openCollection }, { localArchive }, { reindex }] = [${["collection/store", "archives/local", "collection/reindex"].map(module)}];
    await import("libsql");
    if (process.getuid() === 0) process.setuid(65534);
    const folder = ${JSON.stringify(folder)};
    const collection = await openCollection(folder);
    const kept = await collection.recall("asked 1");
    console.log(kept.url, (await (await localArchive(folder)).open(kept.url, "2020")).url);
    for (const writing of [() => collection.keep(kept, "other"), () => reindex(folder).next()]) {
      await writing().catch((error) => console.log(error.name, error.message));
    }
    await collection.close();`;
  execFileSync("chmod", ["-R", "a+rX,a-w", folder]);
  try {
    const output = execFileSync(process.execPath, [...process.execArgv, "--input-type=module", "-e", script]);
    expect(String(output).trim().split("\n")).toEqual([
      "http://example.org/1 http://example.org/1",
      expect.stringMatching(/^StorageError .* read-only/),
      expect.stringMatching(/^UsageError .* read-only/),
    ]);
  } finally {
    execFileSync("chmod", ["-R", "u+w", folder]);
  }
});
