import { createHash } from "node:crypto";
import { mkdirSync, statSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { scrape } from "../../dist/index.js";
import { expectSameBytes, noise } from "../support/bytes.js";
import { csv, pick, shell } from "../support/command.js";
import { times } from "../support/lists.js";
import { readTable } from "../support/stories.js";
import { response, revisit, warc, warcGz } from "../support/warc.js";

const MB = 1024 * 1024;
function page(n, padding = 0) {
  const body = `<h1>P${n}</h1><!-- ${noise(n, padding).toString("base64")} --><a href=/to/${n}>x</a>`;
  const digest = createHash("sha256").update(body).digest("hex");
  return { url: `http://a.example/${n}`, body, fields: { "WARC-Payload-Digest": `sha256:${digest}` } };
}
const again = (n, of, padding = 0) => revisit({ ...page(n), fields: page(of, padding).fields });
const numbers = (rows) => pick(rows, "target").map((target) => Number(target.split("/").at(-1)));

async function withAnyThreads({ run }, ...args) {
  const [one, three] = await Promise.all(["1", "3"].map((threads) => run([...args, "--threads", threads])));
  expectSameBytes(three.bytes, one.bytes);
  expect(three.code).toBe(one.code);
  return three;
}

test.each([
  ["plain", warc],
  ["gzipped by record", (items) => Buffer.concat(items.map((item) => gzipSync(warc([item]), { level: 0 })))],
  ["gzipped whole", (items) => gzipSync(warc(items), { level: 0 })],
])("a %s file of several ranges gives each link once, and none of an archive stored in it", async (_, pack) => {
  const sh = shell();
  const stored = { url: "http://a.example/old.warc", headers: { "Content-Type": "application/warc" } };
  const inner = pack(times(90, (n) => page(9000 + n, 75_000)));
  sh.write(
    "a.warc",
    pack([...times(40, (n) => page(n, 75_000)), { ...stored, body: inner }, ...times(60, (n) => page(40 + n, 75_000))]),
  );
  expect(statSync(sh.path("a.warc")).size).toBeGreaterThan(16 * MB);
  const { code, stdout } = await withAnyThreads(sh, "links", "a.warc");
  expect([code, numbers(csv(stdout))]).toEqual([0, times(100)]);
});

test("damage at the edge of a range is named once", async () => {
  const sh = shell();
  const members = times(120, (n) => gzipSync(response(page(n, 75_000))));
  const offsets = members.map((_, n) => Buffer.concat(members.slice(0, n)).length);
  const hurt = offsets.findIndex((offset) => offset >= 4 * MB);
  members[hurt].fill(7, 0, 100);
  sh.write("a.warc.gz", Buffer.concat(members));
  const { code, stdout, stderr } = await withAnyThreads(sh, "links", "a.warc.gz");
  expect([code, numbers(csv(stdout))]).toEqual([3, times(120).toSpliced(hurt, 1)]);
  expect(stderr.match(/at byte \d+/g)).toEqual([`at byte ${offsets[hurt]}`]);
});

test.each(["csv", "parquet"])(
  "revisits find their originals in any input or under --originals, in %s",
  async (format) => {
    const sh = shell();
    mkdirSync(sh.path("older"));
    sh.write(
      "a.warc.gz",
      warcGz([
        ...times(70, (n) => page(n, 75_000)),
        again(70, 200),
        again(71, 300),
        again(72, 400),
        again(73, 3, 75_000),
      ]),
    );
    sh.write("b.warc.gz", warcGz([page(200)]));
    sh.write("older/c.warc.gz", warcGz([page(300)]));
    const { code, bytes, stderr } = await withAnyThreads(
      sh,
      "links",
      "a.warc.gz",
      "b.warc.gz",
      "--originals",
      "older",
      "--format",
      format,
    );
    sh.write("out", bytes);
    const rows = (await readTable(sh.path("out"))).slice(70);
    expect([code, numbers(rows), pick(rows, "source")]).toEqual([
      3,
      [200, 300, 3, 200],
      [70, 71, 73, 200].map((n) => page(n).url),
    ]);
    expect(stderr).toContain("revisits without their original: 1");
    expect(stderr).toContain("a.warc.gz: 1 revisit gives no row");
  },
);

test("a revisit that waits for the index of originals ends no block, so a resumed run makes the same blocks", async () => {
  const sh = shell();
  sh.write("a.warc", warc([page(1), page(2), again(3, 1), page(4)]));
  const output = sh.path("out.csv");
  await scrape(sh.path("a.warc"), { fields: { title: "h1" } }).writeTo(output);
  const [, ...blocks] = String(sh.read(".backtrawl/out.csv.journal")).trim().split("\n").slice(0, -1);
  expect(pick(sh.table("out.csv"), "title")).toEqual(["P1", "P2", "P1", "P4"]);
  expect(blocks.map((line) => JSON.parse(line).rows)).toEqual([4]);
});

test("a revisit finds an original that a piped table names later", async () => {
  const sh = shell();
  sh.write("a.warc", warc([again(1, 2)]));
  sh.write("b.warc", warc([page(2)]));
  expect(numbers(await sh.rows(["links", "-"], { input: "warc\na.warc\nb.warc\n" }))).toEqual([2, 2]);
});

test.each([
  ["by record", warcGz],
  ["whole", (items) => gzipSync(warc(items))],
])("a run killed inside a file gzipped %s resumes there, with other threads", async (_, pack) => {
  const sh = shell();
  sh.write("a.warc.gz", pack(times(1500, (n) => page(n, 9000))));
  const command = ["scrape", "a.warc.gz", "-f", "title=h1", "-o", "out.csv", "--resume", "--threads"];
  await sh.start([...command, "2"]).stopWhen(() => sh.hasKeptRows("out.csv"));
  const { code, stderr } = await sh.run([...command, "1"]);
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("1,500 pages")]);
  expect(pick(sh.table("out.csv"), "title")).toEqual(times(1500, (n) => `P${n}`));
});
