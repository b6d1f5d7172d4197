import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { volumesOf } from "../../dist/formats/warc/volumes.js";
import { BacktrawlError, links } from "../../dist/index.js";
import { Reader } from "../../dist/read/reader.js";
import { localEngine } from "../../dist/run/local-engine.js";
import { parserPool } from "../../dist/run/page-task.js";
import { settingsOf } from "../../dist/run/settings.js";
import { GUARD, pick, shell } from "../support/command.js";
import { all, times } from "../support/lists.js";
import { serve, site } from "../support/server.js";
import { crowd, turns, until } from "../support/time.js";
import { scratchFile, warc } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

/** On `ENDLESS`, this pattern takes longer than anyone will wait. */
const PATTERN = "/(a+)+$";
const ENDLESS = `<a href="/${"a".repeat(60)}!">`;
/** Preloaded, it leaves a file when that match begins. */
const MARK_THE_MATCH = `const { test } = RegExp.prototype;
  RegExp.prototype.test = function (text) {
    if (this.source.endsWith("(a+)+$") && text.endsWith("!")) require("node:fs").writeFileSync("matching", "");
    return test.call(this, text);
  };`;
const QUICK = '<a href="/a">';

function engineWithLimit(seconds) {
  const settings = settingsOf({ threads: 1, mode: "live-only" });
  const module = new URL("../../dist/jobs/links/work.js", import.meta.url).href;
  const task = { module, plan: { match: [[PATTERN, ""]], matchText: [], elements: [], zones: [] }, settings, seconds };
  const pool = parserPool(task);
  onTestFinished(() => pool.close());
  return localEngine(task, pool, { reader: new Reader(settings) });
}

const sourcesIn = (parts) => parts.flatMap(({ batches }) => batches.map(({ cells }) => cells[2]));
const failuresIn = (parts) =>
  parts.flatMap(({ failures }) => failures.map(({ input, error }) => [input, error.message]));

test("a page in a file that takes too long fails alone, and the pages around it are read once", async () => {
  const pages = [QUICK, ENDLESS, QUICK, ENDLESS, QUICK].map((body, n) => ({ url: `http://a.example/${n}`, body }));
  const [volume] = await volumesOf(scratchFile("a.warc", warc(pages)));
  const unit = { kind: "range", volume, name: "a.warc", from: { offset: 0, skip: 0 }, seek: false };
  const parts = await all(engineWithLimit(1).start(unit));
  expect(sourcesIn(parts)).toEqual([0, 2, 4].map((n) => pages[n].url));
  const message = expect.stringMatching(
    /^a\.warc, the record at byte \d+: Parsing the page took longer than the limit of 1 s/,
  );
  expect(failuresIn(parts)).toEqual([1, 3].map((n) => [pages[n].url, message]));
});

test("so does a live page, which a resumed run tries again", async () => {
  const { url } = await site({ "/0": QUICK, "/1": ENDLESS, "/2": QUICK });
  const engine = engineWithLimit(1);
  const parts = (await Promise.all(times(3, (n) => all(engine.start({ kind: "live", url: `${url}/${n}` }))))).flat();
  expect(sourcesIn(parts)).toEqual([`${url}/0`, `${url}/2`]);
  expect(parts[1].failures).toMatchObject([{ input: `${url}/1`, error: { passing: true } }]);
});

test.each([
  ["a URL", "SIGINT", 130],
  ["a file", "SIGTERM", 143],
])("a run on %s that is deep in one page ends on %s", async (input, signal, code) => {
  const { url } = await site({ "/": ENDLESS });
  const { start, write, path } = shell();
  write("a.warc", warc([{ url, body: ENDLESS }]));
  write("mark.cjs", MARK_THE_MATCH);
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${path("mark.cjs")}"` };
  const source = input === "a URL" ? url : "a.warc";
  const running = start(["links", source, "--match", PATTERN, "--threads", "1", "-o", "out.csv"], { env });
  expect(await running.stopWhen(() => existsSync(path("matching")), signal)).toMatchObject({
    code,
    stderr: expect.stringContaining("Interrupted"),
  });
});

test("pages that wait for room behind a slow one all come, in order", async () => {
  const filler = `<!--${"x".repeat(9_000_000)}-->`;
  let sent = 0;
  const { url } = await serve(async (request, response) => {
    // The first page comes last, when the others have taken all the room.
    if (request.url === "/0") await until(() => sent === 7).then(() => turns(1000));
    response.on("finish", () => sent++);
    response.writeHead(200, { "content-type": "text/html" }).end(`<a href="${request.url}">${filler}`);
  });
  const urls = times(8, (n) => `${url}/${n}`);
  expect(pick(await all(links(urls)), "target")).toEqual(urls);
});

test("--connections and --delay reach a site", async () => {
  const atOnce = crowd(3);
  const { url, requests } = await serve(async (_, response) => {
    await atOnce.hold();
    response.writeHead(200, { "content-type": "text/html" }).end("<h1>a</h1>");
  });
  const { rows } = shell();
  const command = ["scrape", ...times(6, (n) => `${url}/${n}`), "-f", "title=h1"];
  await rows([...command, "--connections", "3"]);
  expect(atOnce.most).toBe(3);
  requests.length = 0;
  await rows([...command, "--delay", "0.3"]);
  expect(requests.at(-1).at - requests[0].at).toBeGreaterThan(1000);
});

test("a page that only the archive was asked for never fails as live, and its row is valid input", async () => {
  const { url } = await site({});
  const archive = await wayback([]);
  const { run, rows, table } = shell(archive.env);
  const only = ["--mode", "archive-only"];
  await run(["scrape", url, ...only, "-f", "title=h1", "-o", "out.csv"]);
  await run(["crawl", url, ...only, "-d", "crawled"]);
  expect(pick([...table("out.csv"), ...table("crawled/pages.csv")], "read_from")).toEqual(
    times(2, () => archive.address),
  );
  expect(await rows(["scrape", "out.csv", ...only, "-f", "title=h1"], { code: 3 })).toEqual(table("out.csv"));
});

test("every failure that onFailure hears of is a BacktrawlError", async () => {
  const headers = { "content-encoding": "gzip" };
  const { url } = await site({ "/": { headers, body: Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 7, 7, 7, 7]) } });
  const errors = [];
  await all(links(url, { mode: "live-only", onFailure: ({ error }) => errors.push(error) }));
  expect(errors).toEqual([expect.any(BacktrawlError)]);
});

test("a range is released once its last part has been taken, though its thread has paused", async () => {
  const [volume] = await volumesOf(scratchFile("a.warc", warc([{ url: "http://a.example/", body: QUICK }])));
  let isReleased = false;
  const part = { batches: [], failures: [], stats: {}, span: { last: true } };
  const stream = () => ({ next: async () => ({ value: part }), return: async () => (isReleased = true) });
  const engine = localEngine({ settings: settingsOf({}) }, { stream }, {});
  expect(await all(engine.start({ kind: "range", volume, from: { offset: 0, skip: 0 } }))).toEqual([part]);
  expect(isReleased).toBe(true);
});
