// Files on servers as the inputs of commands.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check, download, graph, links, mementos, scrape } from "../../../dist/index.js";
import { csv, pick, shell } from "../../support/command.js";
import { answering, fileServer } from "../../support/file-server.js";
import { all } from "../../support/lists.js";
import { until } from "../../support/time.js";
import { warcGz } from "../../support/warc.js";
import { HOME, harvest, ORIGINAL, page, REVISIT } from "./harvest.js";

const [a, b, large] = [harvest("a"), harvest("b"), harvest("l", 9)];
const fields = { h: "h1" };

/** A shell in whose folder the cache lies, for the library too, and the files there that hold a text. */
function desk() {
  const sh = shell();
  process.env.BACKTRAWL_CACHE = sh.path("cache");
  const holding = (text) =>
    readdirSync(sh.folder, { recursive: true, encoding: "utf8" }).filter((name) => {
      const path = join(sh.folder, name);
      return statSync(path).isFile() && readFileSync(path).includes(text);
    });
  return { ...sh, holding };
}

test("a list of addresses gives each file once, and tells files apart that differ only in their query", async () => {
  const sh = desk();
  const { url } = await fileServer({ "/f.warc.gz?id=SECRET1": a.bytes, "/f.warc.gz": b.bytes });
  sh.write(
    "list.csv",
    ["url", ...["SECRET1", "SECRET2", "SECRET3"].map((id) => `${url}/f.warc.gz?id=${id}`)].join("\n"),
  );
  const { code, stderr } = await sh.run(["links", "list.csv", "--per", "year", "--carry", "url", "-o", "out.csv"]);
  expect(code, stderr).toBe(0);
  expect(pick(sh.table("out.csv"), "target")).toEqual([...a.targets, ...b.targets]);
  expect(sh.holding("SECRET")).toEqual(["list.csv"]);
});

test("--archive refuses two files that differ only in their query, of which it would read only one", async () => {
  const { url } = await fileServer({ "/f.warc.gz?id=SECRET1": a.bytes, "/f.warc.gz?id=SECRET2": b.bytes });
  const archive = [1, 2].map((id) => `${url}/f.warc.gz?id=SECRET${id}`);
  const error = await mementos(HOME, { archive, scope: "prefix" }).next().catch(String);
  expect(error).toMatch(/UsageError: .*differ only after/);
  expect(error).not.toContain("SECRET");
});

test("a file in --archive that can't be read is named once, though the next archive has the pages", async () => {
  const { url } = await fileServer({ "/a.warc.gz": a.bytes });
  const archive = [`${url}/mistyped.warc.gz?sig=SECRET`, `${url}/a.warc.gz`];
  const failures = [];
  const options = { archive, at: "2016", onFailure: (failure) => failures.push(failure) };
  expect(pick(await all(links([`${HOME}a0`, `${HOME}a1`], options)), "target")).toEqual(a.targets.slice(0, 2));
  expect(failures).toMatchObject([{ input: `${url}/mistyped.warc.gz`, error: { status: 404 } }]);
});

test("a signed address that can't be used is named without its signature", async () => {
  const sh = desk();
  const address = "http://127.0.0.1:1/f.warc.gz?sig=SECRET";
  sh.write("list.txt", `url\n<${address}>\n${address.replace("http", "ftp")}\n`);
  for (const args of [
    ["links", "list.txt", "-o", "out.csv"],
    ["links", `"${address}"`],
    ["view", address],
    ["verify", address],
  ]) {
    const { stderr } = await sh.run(args);
    expect(stderr).toContain("/f.warc.gz");
    expect(stderr).not.toContain("SECRET");
  }
  expect(sh.holding("SECRET")).toEqual(["list.txt"]);
});

test("the files of a list are opened side by side, and their rows keep its order", async () => {
  const harvests = [..."abcdefghijkl"].map((name) => ({ name, ...harvest(name, 0, 2) }));
  const server = await fileServer(Object.fromEntries(harvests.map(({ name, bytes }) => [`/${name}.warc.gz`, bytes])));
  // One file is held back until the next is asked for.
  const isAsked = () => server.requests.some(({ path }) => path === "/i.warc.gz");
  server.quirk = (_, { url }) => url.pathname === "/h.warc.gz" && until(isAsked);
  const sh = desk();
  sh.write("list.txt", harvests.map(({ name }) => `${server.url}/${name}.warc.gz\n`).join(""));
  expect(pick(await sh.rows(["links", "list.txt"]), "target")).toEqual(harvests.flatMap(({ targets }) => targets));
  expect(server.requests).toHaveLength(harvests.length);
});

test("after a signature has expired, a fresh one mends the output, with each row once", async () => {
  const sh = desk();
  const server = await fileServer({ "/l.warc.gz": large.bytes, "/b.warc.gz": b.bytes }, (reply, { url }) => {
    if (url.search === "?sig=SECRET1" && reply.from > 4e6) answering(reply, 403);
  });
  const run = (signature) =>
    sh.run([
      "links",
      `${server.url}/l.warc.gz?sig=${signature}`,
      `${server.url}/b.warc.gz`,
      "-o",
      "out.csv",
      "--resume",
    ]);
  const first = await run("SECRET1");
  expect([first.code, first.stderr.match(/may have expired/g)?.length]).toEqual([3, 1]);
  expect(sh.table("out.csv").length).toBeGreaterThan(b.targets.length);
  expect(pick(sh.table("out.csv.failed.csv"), "url")).toEqual([`${server.url}/l.warc.gz`]);
  expect([first.stderr.includes("SECRET"), sh.holding("SECRET")]).toEqual([false, []]);

  const before = sh.read("out.csv");
  for (const status of [403, 404]) {
    server.quirk = (reply, { url }) => url.search && answering(reply, status);
    expect((await run("SECRET1")).code).toBe(4);
    expect(sh.read("out.csv")).toEqual(before);
  }

  Object.assign(server, { quirk: undefined, sent: 0 });
  expect((await run("SECRET2")).code).toBe(0);
  expect(pick(sh.table("out.csv"), "target")).toEqual([...large.targets, ...b.targets]);
  expect(server.sent).toBeLessThan(large.bytes.length - 3e6);
});

test("a file that has changed since the run was killed is named, and the output stays as it was", async () => {
  const sh = desk();
  const server = await fileServer({ "/l.warc.gz": large.bytes }, ({ from }) => from > 8e6 && new Promise(() => {}));
  const args = ["links", `${server.url}/l.warc.gz`, "-o", "out.csv", "--resume"];
  await sh.start(args).stopWhen(() => sh.hasKeptRows("out.csv"));
  const before = sh.read("out.csv");
  server.quirk = (reply) => Object.assign(reply.headers, { etag: '"new"' });
  const { code, stderr } = await sh.run(args);
  expect([code, sh.read("out.csv")]).toEqual([2, before]);
  expect(stderr).toContain(`${server.url}/l.warc.gz has changed on its server`);
  server.quirk = undefined;
  expect((await sh.run(args)).code).toBe(0);
  expect(pick(sh.table("out.csv"), "target")).toEqual(large.targets);
});

test("a file that changed before it gave a row is read anew", async () => {
  const sh = desk();
  const { bytes, targets } = harvest("s", 0.3);
  const server = await fileServer(
    { "/s.warc.gz": bytes },
    (reply, { number }) => number === 0 && Object.assign(reply.headers, { etag: '"old"' }),
  );
  const args = ["links", `${server.url}/s.warc.gz`, "-o", "out.csv", "--resume"];
  expect([(await sh.run(args)).code, (await sh.run(args)).code]).toEqual([3, 0]);
  expect(pick(sh.table("out.csv"), "target")).toEqual(targets);
});

test("shards divide a file between them", async () => {
  const { url } = await fileServer({ "/l.warc.gz": large.bytes });
  const shares = await Promise.all(
    ["1/2", "2/2"].map((shard) => desk().rows(["links", `${url}/l.warc.gz`, "--shard", shard])),
  );
  expect(shares[0].length * shares[1].length).toBeGreaterThan(0);
  expect(pick(shares.flat(), "target")).toEqual(large.targets);
});

test("a shard that can't learn a file's size stops before it has written anything", async () => {
  const sh = desk();
  const { url } = await fileServer({ "/a.warc.gz": a.bytes }, (reply) => answering(reply, 403));
  const { code, stderr } = await sh.run(["links", `${url}/a.warc.gz`, "--shard", "2/2", "-o", "out.csv"]);
  expect([code, stderr, existsSync(sh.path("out.csv"))]).toEqual([4, expect.stringContaining("status 403"), false]);
});

test("a public file is read through the proxy, and may not redirect to a private address", async () => {
  const inside = await fileServer({ "/b.warc.gz": b.bytes });
  const proxy = await fileServer({ "/a.warc.gz": a.bytes, "/b.warc.gz": b.bytes }, (reply, { url }) => {
    if (url.pathname === "/b.warc.gz") answering(reply, 302, { location: `${inside.url}/b.warc.gz` });
  });
  const env = { http_proxy: proxy.url, no_proxy: "127.0.0.1" };
  const { stdout, stderr } = await desk().run(["links", "http://files.example/a.warc.gz", "files.example/b.warc.gz"], {
    env,
  });
  expect(pick(csv(stdout), "target")).toEqual(a.targets);
  expect([stderr, inside.requests]).toEqual([expect.stringContaining("to the private address"), []]);
});

test("a revisit finds its original in another remote input or in --originals", async () => {
  const sh = desk();
  const server = await fileServer({ "/1.warc.gz?sig=SECRET": warcGz([ORIGINAL]), "/2.warc.gz": warcGz([REVISIT]) });
  const [first, second] = [`${server.url}/1.warc.gz?sig=SECRET`, `${server.url}/2.warc.gz`];
  const years = async (inputs, options = {}) =>
    pick(await all(links(inputs, { threads: 1, ...options })), "date").map((date) => date.slice(0, 4));
  expect(await years([second, first])).toEqual(["2017", "2016"]);
  expect(await years(second, { originals: first })).toEqual(["2017"]);
  expect(await years([second, first], { from: 2017 })).toEqual(["2017"]);
  expect(await all(scrape([second, first], { fields, changes: true }))).toMatchObject([
    { date: expect.stringMatching(/^2016/) },
  ]);
  expect(sh.holding("SECRET")).toEqual([]);
});

test("a fault while a file is indexed is not remembered as damage", async () => {
  const sh = desk();
  const server = await fileServer({ "/l.warc.gz": large.bytes }, (reply) => reply.from > 4e6 && answering(reply, 403));
  const args = ["links", `${server.url}/l.warc.gz`, "--per", "year"];
  expect((await sh.run(args)).code).toBe(4);
  server.quirk = undefined;
  expect(pick(await sh.rows(args), "target")).toEqual(large.targets);
});

test("rows keep their file: a link is read in it, and a page is read from it again", async () => {
  const sh = desk();
  const bytes = warcGz([page("x"), page("to/x", { body: "<h1>Reached</h1>" })]);
  const { url } = await fileServer(
    { "/2020/f.warc.gz": bytes },
    (reply, { url }) => url.search || answering(reply, 403),
  );
  const signed = `${url}/2020/f.warc.gz?sig=SECRET`;
  await links(signed, { threads: 1 }).writeTo(sh.path("links.csv"));
  await mementos(signed).writeTo(sh.path("mementos.csv"));
  await scrape(signed, { fields }).writeTo(sh.path("pages.csv"));
  const heads = async (table) => pick(await all(scrape(sh.path(table), { fields, archive: signed })), "h");
  expect(await heads("links.csv")).toEqual(["Reached"]);
  expect(await heads("pages.csv")).toEqual(["Page x", "Reached"]);
  expect(await heads("mementos.csv")).toEqual(["Reached", "Page x"]);
  const [reached] = await all(scrape(signed, { fields, via: "on", onFailure() {} }));
  expect([reached.h, reached.read_from]).toEqual(["Reached", `${url}/2020/f.warc.gz/20160906092450/${HOME}to/x`]);
  await expect(all(links(sh.path("pages.csv")))).rejects.toThrow(/status 403.*with --archive/);
  expect(sh.holding("SECRET")).toEqual([]);
});

test("download, search, graph and calendar take the file", async () => {
  const sh = desk();
  const { url } = await fileServer({
    "/f.warc.gz": warcGz([page("x", { body: '<p>flood <a href="http://b.example/">b</a>' })]),
  });
  const signed = `${url}/f.warc.gz?sig=SECRET`;
  const [saved] = await all(download(signed, { dir: sh.path("files"), assets: true, localLinks: true }));
  expect([saved.read_from, String(sh.read(join("files", saved.file)))]).toEqual([
    `${url}/f.warc.gz`,
    expect.stringContaining("flood"),
  ]);
  expect(await sh.rows(["search", signed, "-e", "flood"])).toMatchObject([{ url: `${HOME}x` }]);
  expect(await all(graph(signed))).toMatchObject([{ source: "site.example", target: "b.example" }]);
  expect(await sh.rows(["calendar", signed, "--format", "csv"])).toMatchObject([{ captures: "1" }]);
  expect(sh.holding("SECRET")).toEqual([]);
});

test("a link, a date and check take the address for a URL", async () => {
  const sh = desk();
  const server = await fileServer({ "/f.warc.gz": a.bytes });
  const address = `${server.url}/f.warc.gz`;
  sh.write("targets.csv", `source,target\n${server.url}/,${address}\n`);
  sh.write("scraped.csv", `url,read_from,href\n${server.url}/,live,${address}\n`);
  sh.write("failed.csv", `url,read_from,error\n${address},live,no page\n`);
  sh.write("b.warc.gz", b.bytes);
  for (const [table, column] of [["targets.csv"], ["scraped.csv", "href"], ["failed.csv"]])
    expect(await all(links(sh.path(table), { column, mode: "live-only" }))).toEqual([]);
  expect((await sh.run(["links", address, "--at", "2016", "--archive", "b.warc.gz"])).stderr).toContain(
    `${address} (2016): ${sh.path("b.warc.gz")} holds no capture`,
  );
  expect(pick(await all(check(address, { mode: "live-only" })), "url")).toEqual([address]);
  expect(server.requests.filter(({ headers }) => headers.range)).toEqual([]);
});

test("a study keeps no signature, and its rerun names the file that it lacks", async () => {
  const sh = desk();
  const server = await fileServer({ "/a.warc.gz": a.bytes, "/b.warc.gz": b.bytes });
  sh.write("list.txt", `${server.url}/b.warc.gz?X-Amz-Credential=SECRET&k=SECRET\n`);
  const inputs = [`${server.url}/a.warc.gz?k=SECRET`, "list.txt", "--originals", `${server.url}/b.warc.gz?k=SECRET`];
  const { code, stderr } = await sh.run(["links", ...inputs, "--collection", "study", "-o", "study/links.csv"]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("The study doesn't keep")]);
  expect(sh.holding("SECRET")).toEqual(["list.txt"]);
  const asked = server.requests.length;
  const rerun = await sh.run(["rerun", "study"]);
  expect([rerun.code, rerun.stdout]).toEqual([1, expect.stringContaining("differs")]);
  expect(rerun.stderr).toContain("lies on a server");
  expect((await sh.run(["links", inputs[0], "--offline"])).code).toBe(3);
  expect(server.requests).toHaveLength(asked);
});

test("a signed address with a date is refused, so that no archive, row or step gets its signature", async () => {
  const sh = desk();
  const { url, requests } = await fileServer({});
  const signed = `${url}/f.warc.gz?X-Amz-Signature=SECRET`;
  sh.write("list.csv", `url,day\n${signed},2016\n`);
  const kept = { archive: `${url}/web`, collection: sh.path("study") };
  for (const rows of [
    links(signed, { ...kept, at: "2016" }),
    links(sh.path("list.csv"), { archive: kept.archive, at: "2016" }),
    links(sh.path("list.csv"), { archive: kept.archive, atColumn: "day" }),
  ]) {
    const error = await rows.writeTo(sh.path("study/out.csv"), { force: true }).catch(String);
    expect(error).toMatch(/^UsageError: .*--at.*\/f\.warc\.gz/);
    expect(error).not.toContain("SECRET");
  }
  expect([requests, sh.holding("SECRET")]).toEqual([[], ["list.csv"]]);
});
