import { appendFileSync, existsSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { localArchive } from "../../dist/archives/local.js";
import { sizeNote, unfinishedWarcs, wholeVolumesOf } from "../../dist/collection/layout.js";
import { repairCollection } from "../../dist/collection/open-catalog.js";
import { openCollection } from "../../dist/collection/store.js";
import { scratchFolder } from "../support/folder.js";
import { all, times } from "../support/lists.js";
import { until } from "../support/time.js";
import { warcGz } from "../support/warc.js";
import { cdxjLines, filesIn, memento, responsesIn, textOf, writerProcess } from "./kept.js";

const TORN = warcGz([{ url: "http://example.org/torn" }]).subarray(0, 60);
const listed = async (folder) => all((await localArchive(folder)).list({ url: "example.org", scope: "host" }));

test("killed at any moment, a writer loses nothing that it had kept, and the next one repeats nothing", async () => {
  const folder = scratchFolder();
  const code = `for (let n = 0; ; n++) {
    if (!(await collection.recall("asked " + n))) await keep(n, n % 97 === 0 ? 3e6 : 100);
    console.log(n);
  }`;
  let last = 0;
  for (const _ of times(5)) {
    const { child, ended, output } = writerProcess(folder, code);
    await until(() => output().includes(`\n${last + 40}\n`));
    child.kill("SIGKILL");
    last = Number((await ended).trim().split("\n").at(-1));
  }
  await repairCollection(folder);
  for (const file of filesIn(folder, "archive")) gunzipSync(readFileSync(file));
  const urls = (await responsesIn(folder)).map(({ url }) => url);
  expect(urls.length).toBeGreaterThan(last);
  expect(urls).toEqual(times(urls.length, (n) => `http://example.org/${n}`));
  expect(cdxjLines(folder)).toHaveLength(urls.length);
  expect(await listed(folder)).toHaveLength(urls.length);
  expect(unfinishedWarcs(folder)).toEqual([]);
});

test("a torn record is cut off once its writer is gone, and until then readers stop before it", async () => {
  const folder = scratchFolder();
  const { child, ended, output } = writerProcess(
    folder,
    "await keep(1); console.log('kept'); setInterval(() => collection, 1000);",
  );
  try {
    await until(output);
    const [warc] = filesIn(folder, "archive");
    const whole = statSync(warc).size;
    appendFileSync(warc, TORN);
    await repairCollection(folder);
    expect(statSync(warc).size).toEqual(whole + TORN.length);
    expect((await wholeVolumesOf(warc))[0].size).toEqual(whole);
    expect(await listed(folder)).toHaveLength(1);
    expect(await listed(warc)).toHaveLength(1);
    child.kill("SIGKILL");
    await ended;
    await repairCollection(folder);
    expect(statSync(warc).size).toEqual(whole);
    expect(cdxjLines(folder)).toHaveLength(1);
  } finally {
    child.kill("SIGKILL");
  }
});

test("after a power cut, the records that reached the disk are what counts", async () => {
  const folder = scratchFolder();
  await writerProcess(folder, "for (const n of [1, 2, 3]) await keep(n);").ended;
  const [warc] = filesIn(folder, "archive");
  truncateSync(warc, statSync(warc).size - 20);
  appendFileSync(warc, Buffer.alloc(20));
  utimesSync(sizeNote(folder, basename(warc)), 0, 0);
  const store = await openCollection(folder);
  expect(await textOf(await store.recall("asked 2"))).toBe("page 2");
  expect(await store.recall("asked 3")).toBeUndefined();
  expect(await listed(folder)).toHaveLength(2);
});

test("a finished or foreign file is never changed, and a folder that isn't ours isn't touched", async () => {
  const folder = scratchFolder();
  await repairCollection(folder);
  expect(existsSync(join(folder, ".backtrawl"))).toBe(false);
  const store = await openCollection(folder);
  await store.keep(memento("http://example.org/"));
  await store.close();
  appendFileSync(filesIn(folder, "archive")[0], TORN);
  writeFileSync(join(folder, "archive/theirs.warc.gz"), TORN);
  const files = filesIn(folder, "archive");
  const before = files.map((file) => readFileSync(file));
  await writerProcess(folder, "await keep(1);").ended;
  await repairCollection(folder);
  expect(files.map((file) => readFileSync(file))).toEqual(before);
});

// A limit on file size fails a write midway, as a full disk does.
test.skipIf(process.platform === "win32")("a full disk is named, and leaves the collection readable", async () => {
  const folder = scratchFolder();
  const code = `process.on("SIGXFSZ", () => {});
    try { for (let n = 0; ; n++) await keep(n, 100_000); } catch (error) { console.log(error.message); }
    await keep("small"); await collection.close();`;
  expect(await writerProcess(folder, code, "ulimit -f 1024").ended).toMatch(/disk is full/);
  gunzipSync(readFileSync(filesIn(folder, "archive")[0]));
  const urls = (await listed(folder)).map(({ url }) => url);
  expect(urls).toEqual([...times(urls.length - 1), "small"].map((n) => `http://example.org/${n}`));
});
