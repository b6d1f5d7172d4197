// The states in which an offline run may find a collection.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ownWarcsUnder } from "../../dist/collection/run-notes.js";
import { mementos, scrape } from "../../dist/index.js";
import { contentsOf, counter, newCollection, offlineOutcomeOf, outcomeOf } from "../read/answers/replay.js";
import { memento, SITE } from "../stored/made-up-web.js";
import { pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { times } from "../support/lists.js";
import { site } from "../support/server.js";

const titles =
  (inputs, options = {}) =>
  (more: object) =>
    scrape(inputs, { fields: { t: "h1" }, ...options, ...more });

test.each(["0.1.0", "0.2.0", "0.3.0"])(
  "what release %s kept answers for its pages, and for no listing",
  async (release) => {
    const [collection, crawl] = ["collection", "crawl"].map((name) => join("test/fixtures/stored", release, name));
    const kept = await offlineOutcomeOf(titles(["0", "1"].map(memento)), collection);
    expect(pick(kept.rows, "read_from", "t")[0]).toEqual([memento("0"), "Page 0"]);
    expect(kept.failures).toEqual([expect.stringContaining("NotKeptError")]);
    const listed = await offlineOutcomeOf((more) => mementos(SITE, more), collection);
    expect(listed).toEqual({
      rows: [],
      failures: [expect.stringMatching(/listing .* in http:\/\/archive.example\/web was not kept/)],
    });
    const live = await offlineOutcomeOf(titles(`${SITE}1`), crawl);
    expect(pick(live.rows, "read_from", "t")).toEqual([["live", "Page 1"]]);
  },
);

test("a run that was killed and resumed gives the same file again, and its unfinished collection is left as it is", async () => {
  let isSilent = true;
  const live = await site({
    "/count": counter(),
    "/slow": (_, response) => isSilent || response.setHeader("content-type", "text/html").end("<h1>slow</h1>"),
  });
  const { run, start, read, path } = shell();
  const inputs = ["/count", "/count", "/slow", "/count"].map((page) => live.url + page);
  const command = ["scrape", ...inputs, "-f", "t=h1", "--connections", "1", "--collection", "kept"];
  await start([...command, "-o", "first.csv"]).stopWhen(() => live.requests.length === 3);
  const left = contentsOf(path("kept"));
  const early = await outcomeOf(titles(inputs), { collection: path("kept"), offline: true });
  expect(early.failures).toEqual([expect.stringMatching(/slow NotKeptError/)]);
  expect(contentsOf(path("kept"))).toEqual(left);
  isSilent = false;
  expect((await run([...command, "-o", "first.csv", "--resume"])).code).toBe(0);
  expect((await run([...command, "-o", "again.csv", "--offline"])).code).toBe(0);
  expect(String(read("again.csv"))).toBe(String(read("first.csv")));
});

test("a page whose record is damaged fails, and the others are read", async () => {
  const live = await site(Object.fromEntries(times(2, (n) => [`/${n}`, `<h1>${n}</h1>`])));
  const run = titles(times(2, (n) => `${live.url}/${n}`));
  const collection = newCollection();
  await outcomeOf(run, { collection, connections: 1 });
  const [warc] = ownWarcsUnder(collection);
  const bytes = readFileSync(warc);
  bytes[bytes.indexOf("\x1f\x8b\x08", 1, "latin1") + 100] ^= 0xff;
  writeFileSync(warc, bytes);
  const { rows, failures } = await offlineOutcomeOf(run, collection);
  expect(pick(rows, "t")).toEqual([null, "1"]);
  expect(failures).toEqual([expect.stringContaining("DamagedFileError"), expect.stringContaining("was not kept")]);
});

test.skipIf(process.platform === "win32")("a read-only collection answers", async () => {
  const live = await site({ "/": "<h1>a</h1>" });
  const collection = scratchFolder();
  await outcomeOf(titles(live.url), { collection });
  chmodSync(process.env.BACKTRAWL_CACHE, 0o777);
  const module = (name) => `await import(${JSON.stringify(new URL(`../../dist/read/${name}.js`, import.meta.url))})`;
  // Root may write anywhere, so the process gives that up once it has loaded what it needs.
  const script = `
    const [{ Archives }] = [${["archives", "answers/replayer"].map(module)}];
    await import("libsql");
    if (process.getuid() === 0) process.setuid(65534);
    const replayer = await new Archives({ archives: [], collection: ${JSON.stringify(collection)}, offline: true }).answers.replayer();
    for await (const chunk of (await replayer.live({ url: "${live.url}/" })).body()) process.stdout.write(chunk);`;
  execFileSync("chmod", ["-R", "a+rX,a-w", collection]);
  try {
    expect(String(execFileSync(process.execPath, [...process.execArgv, "--input-type=module", "-e", script]))).toBe(
      "<h1>a</h1>",
    );
  } finally {
    execFileSync("chmod", ["-R", "u+w", collection]);
  }
});
