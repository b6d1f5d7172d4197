import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { CollectionFolder } from "../../dist/collection/collection-folder.js";
import { spool } from "../../dist/storage/spool.js";
import { scratchFolder } from "../support/folder.js";
import { cdxjLines, filesIn, memento, responsesIn, textOf, writerProcess } from "./kept.js";

const urls = Array.from({ length: 12 }, (_, number) => `http://example.org/${number}`);

test("captures that are written at once are each kept once, in WARCs that still end at their size", async () => {
  const path = scratchFolder();
  const folder = new CollectionFolder(path, { rollAt: 4000, spoolFolder: path });
  const captures = urls.map((url) => memento(url, randomBytes(1000).toString("base64")));
  const bodies = await Promise.all(captures.map((capture) => spool(capture.body())));
  const writeAll = () => captures.map((capture, index) => folder.write(capture, bodies[index], {}));
  const paths = await Promise.all([...writeAll(), ...writeAll()]);
  for (const capture of captures) expect(await textOf(await folder.newest(capture.url))).toBe(await textOf(capture));
  await folder.close();
  expect(paths.slice(urls.length)).toEqual(paths.slice(0, urls.length));
  expect((await responsesIn(path)).map(({ url }) => url)).toEqual(urls);
  expect(cdxjLines(path)).toHaveLength(urls.length);
  for (const file of filesIn(path, "archive")) expect(statSync(file).size).toBeLessThan(6000);
});

test("of captures that are written at once to a full disk, exactly those that were confirmed are kept", async () => {
  const folder = scratchFolder();
  const code = `
    const results = await Promise.allSettled(Array.from({ length: 60 }, (_, n) => keep(n, 15_000)));
    console.log(JSON.stringify(results.flatMap(({ status }, n) => (status === "fulfilled" ? [n] : []))));
    await collection.close();`;
  const confirmed = JSON.parse(await writerProcess(folder, code, "ulimit -f 600").ended);
  expect(confirmed.length).toBeGreaterThan(0);
  expect(confirmed.length).toBeLessThan(60);
  expect((await responsesIn(folder)).map(({ url }) => Number(url.split("/").at(-1)))).toEqual(confirmed);
});
