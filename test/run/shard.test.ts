import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { links } from "../../dist/index.js";
import { awkwardFiles, bulk, daily, page, writeFiles } from "../cluster/inputs.js";
import { csv, pick, shell } from "../support/command.js";
import { wacz, warc, warcGz } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

const shardsOf = (count) => Array.from({ length: count }, (_, n) => `${n + 1}/${count}`);
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

async function read(inputs, options = {}) {
  const [rows, failures] = [[], []];
  for await (const row of links(inputs, {
    threads: 1,
    ...options,
    onFailure: ({ error }) => failures.push(error.message),
  })) {
    rows.push(row);
  }
  return { rows, failures };
}

test("shards of files, one after another, are the whole run wherever they are cut", async () => {
  const sh = shell();
  writeFiles(sh, {
    ...awkwardFiles(),
    "e.wacz": wacz({ "e.warc": warc(bulk("e", 2)) }, { deflate: true }),
    "f.warc.gz": gzipSync(warc(bulk("f", 2))),
  });
  const whole = await read(sh.folder);
  expect([whole.failures.length, whole.rows.filter(({ source }) => source.endsWith("/kept")).length]).toEqual([1, 6]);
  for (const count of [1, 2, 3, 7, 30]) {
    const shards = [];
    for (const shard of shardsOf(count)) shards.push(await read(sh.folder, { shard }));
    expect(shards.flatMap(({ rows }) => rows)).toEqual(whole.rows);
    expect(shards.flatMap(({ failures }) => failures)).toEqual(whole.failures);
  }
});

test("one large file among small ones is shared out evenly", async () => {
  const sh = shell();
  const pages = (name, count) => warcGz(Array.from({ length: count }, (_, n) => page(`${name}${1000 + n}`)));
  writeFiles(sh, { "a.warc.gz": pages("a", 20), "b.warc.gz": pages("b", 360), "c.warc.gz": pages("c", 20) });
  for (const shard of shardsOf(4)) {
    expect(Math.abs((await read(sh.folder, { shard })).rows.length / 2 - 100)).toBeLessThanOrEqual(5);
  }
});

test("listings, addresses and unusable rows each go to one shard, from a table or a pipe", async () => {
  const urls = Array.from({ length: 12 }, (_, n) => `https://site${n}.example/`);
  const archive = await wayback(
    urls.flatMap((url) => daily(6, url)),
    { blocked: ["site1.example"] },
  );
  const sh = shell(archive.env);
  const input = ["url", ...urls, archive.memento("20200102000000", urls[0]), "no such thing"].join("\n");
  sh.write("list.csv", input);
  for (const list of ["list.csv", "-"]) {
    const run = (...more) => sh.run(["scrape", list, "--from", "2020", "-f", "day=h1", "-q", ...more], { input });
    const [whole, ...shards] = await Promise.all([run(), ...shardsOf(3).map((shard) => run("--shard", shard))]);
    expect(sorted(shards.flatMap(({ stdout }) => csv(stdout)))).toEqual(sorted(csv(whole.stdout)));
    expect(shards.flatMap(({ stderr }) => stderr.match(/.+/g) ?? []).sort()).toEqual(whole.stderr.match(/.+/g).sort());
    for (const { stdout } of shards) expect(csv(stdout).length).toBeGreaterThan(12);
  }
});

test("each shard keeps to its share of the rate, also beside the others", async () => {
  const captures = daily(16);
  const archive = await wayback(captures);
  const sh = shell(archive.env);
  const addresses = captures.map(({ timestamp, url }) => archive.memento(timestamp, url));
  const shards = await Promise.all(
    shardsOf(2).map((shard) => sh.start(["links", ...addresses, "--rate", "600", "--shard", shard])),
  );
  for (const { code, stdout, stderr } of shards) {
    expect(code, stderr).toBe(0);
    const rows = csv(stdout);
    const own = archive.replays().filter(({ path }) => rows.some((row) => path.includes(row.date.replace(/\D/g, ""))));
    expect(own).toHaveLength(8);
    expect(own.at(-1).at - own[0].at).toBeGreaterThan(6 * 200);
  }
});

test("a shard resumes in the middle of a shared file, and only as the same shard", async () => {
  const sh = shell();
  writeFiles(sh, { "a.warc": warc(bulk("a", 15)), "b.warc": warc(bulk("b", 1)) });
  const run = (...more) => sh.run(["scrape", "-f", "title=h1", "-o", "out.csv", "--resume", "a.warc", ...more]);
  await run("--shard", "2/3");
  const [whole, journal] = [sh.read("out.csv"), sh.read(".backtrawl/out.csv.journal").toString().split("\n")];
  expect(pick(sh.table("out.csv"), "title")).toHaveLength(20);
  for (const lines of [8, journal.length - 2]) {
    sh.write(".backtrawl/out.csv.journal", `${journal.slice(0, lines).join("\n")}\n`);
    expect([(await run("--shard", "2/3")).code, sh.read("out.csv")]).toEqual([0, whole]);
  }
  for (const other of [["--shard", "1/3"], ["--shard", "2/4"], [], ["b.warc", "--shard", "2/3"]]) {
    const { code, stderr } = await run(...other);
    expect([code, stderr]).toEqual([2, expect.stringContaining("can't be resumed")]);
  }
});

test.each([
  [["links", "--shard", "1/2", "--unique"], "--unique needs the whole run"],
  [["scrape", "-f", "a=b", "--shard", "1/2", "--changes"], "--changes needs the whole run"],
  [["links", "--shard", "0/2"], "K from 1 to N"],
  [["links", "--shard", "3/2"], "K from 1 to N"],
  [["links", "--shard", "/2"], "K from 1 to N"],
])("%j is wrong usage", async (command, message) => {
  const sh = shell();
  sh.write("a.warc", warc([page("a")]));
  const { code, stderr } = await sh.run([...command, "a.warc"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});
