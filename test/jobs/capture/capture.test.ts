import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { WARCParser } from "warcio";
import { BacktrawlError, capture, UsageError, verify } from "../../../dist/index.js";
import { responsesIn } from "../../collection/kept.js";
import { authority } from "../../support/authority.js";
import { sha256 } from "../../support/bytes.js";
import { BIN, GUARD, pick, shell } from "../../support/command.js";
import { KEYS, REASON } from "../../support/depositories.js";
import { manifestOf, put, snapshot } from "../../support/evidence.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { deadAddress, site } from "../../support/server.js";
import { warcGz } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";

const ZIP = randomBytes(3_000_000);
const DIE_AT = fileURLToPath(new URL("../../support/die-at.cjs", import.meta.url));
const NONE = ["--tsa", "none"];
const digestsHold = async (folder) => expect((await verify(folder, { digestsOnly: true })).problems).toEqual([]);

test("each file is kept as served, with a WARC record that warcio.js reads and an index line", async () => {
  const packed = gzipSync("a,b");
  const live = await site({
    "/table.zip": { body: ZIP },
    "/coded.csv": { headers: { "content-encoding": "gzip" }, body: packed },
    "/packed.csv.gz": { body: packed },
    "/empty": { body: "" },
  });
  const { options } = await authority();
  const dir = scratchFolder();
  const urls = ["/table.zip", "/coded.csv", "/packed.csv.gz", "/empty"].map((path) => live.url + path);
  const rows = await all(capture([...urls, urls[0]], { dir, reason: "Cited in\r\nchapter 3", ...options }));
  const digests = [ZIP, "a,b", packed, ""].map(sha256);
  expect(pick(rows, "sha256")).toEqual([...digests, digests[0]]);
  expect(rows.map(({ file }) => sha256(readFileSync(join(dir, file))))).toEqual(pick(rows, "sha256"));
  expect(live.requests).toHaveLength(4);
  expect(pick(manifestOf(dir).files.slice(0, 4), "url", "file", "bytes", "fetched_utc")).toEqual(
    pick(rows.slice(0, 4), "url", "file", "bytes", "fetched_utc"),
  );
  const records = [];
  for await (const record of new WARCParser(createReadStream(join(dir, rows[0].warc)))) {
    if (record.warcType !== "response") continue;
    records.push([record.warcTargetURI, sha256(await record.readFully(true)), record.warcHeader("Backtrawl-Reason")]);
  }
  expect(records).toEqual(urls.map((url, index) => [url, digests[index], "Cited in chapter 3"]));
  expect(
    Object.values(snapshot(join(dir, "indexes")))[0]
      .trim()
      .split("\n"),
  ).toHaveLength(4);
  expect((await verify(dir, options)).problems).toEqual([]);
});

test("no error page, part of a file or archived copy is taken for the live file", async () => {
  const login = "\n<!DOCTYPE html><title>Log in</title>";
  const pages = {
    "/gone": { status: 404 },
    "/later": { status: 202 },
    "/part": { status: 206, body: "a" },
    "/guarded.zip": { status: 302, headers: { location: "/login" } },
    "/copy": { headers: { "memento-datetime": "Thu, 01 Oct 2020 00:00:00 GMT" }, body: "old" },
    "/bare.pdf": "<h1>Not found</h1>",
    "/scripted.csv": "\n<script>location = '/login'</script>",
    "/cut": (_, response) => response.writeHead(200, { "content-length": 9e6 }).write(ZIP, () => response.destroy()),
  };
  const live = await site({ ...pages, "/login": login });
  const archive = await wayback([{ url: `${live.url}/gone`, timestamp: "20201001000000", body: "old" }]);
  const dir = scratchFolder();
  const inputs = [
    ...Object.keys(pages).map((path) => live.url + path),
    archive.memento("20201001000000", `${live.url}/gone`),
  ];
  const rows = await all(capture(inputs, { dir, tsa: "none", archive: archive.address }));
  expect(rows.map(({ status, file }) => [status.split(":")[0], file])).toEqual(inputs.map(() => ["failed", null]));
  expect(archive.requests).toEqual([]);
  expect(readdirSync(dir)).toEqual([".backtrawl"]);
  const [meant] = await all(capture(`${live.url}/guarded.zip`, { dir, tsa: "none", allowHtml: true }));
  expect(meant.sha256).toBe(sha256(login));
});

test("a challenge against bots is not sealed as the page", async () => {
  const live = await site({ "/statement": "<title>Just a moment...</title><p>Checking your browser" });
  const options = { dir: scratchFolder(), tsa: "none", onFailure() {} };
  const [row] = await all(capture(`${live.url}/statement`, options));
  expect(row).toMatchObject({ status: expect.stringMatching(/^failed.*challenge/), file: null });
});

test("a password, a cookie and a redirect's signature reach no file", async () => {
  const live = await site({
    "/a.csv": { status: 302, headers: { location: "/store/a.csv?X-Amz-Signature=hush" } },
    "/store/a.csv?X-Amz-Signature=hush": { headers: { "set-cookie": "id=hush" }, body: "a" },
  });
  const dir = scratchFolder();
  const [row] = await all(capture(`${live.url.replace("//", "//me:hush@")}/a.csv`, { dir, tsa: "none" }));
  expect(manifestOf(dir).files[0]).toMatchObject({ url: `${live.url}/a.csv`, final_url: `${live.url}/store/a.csv` });
  expect(JSON.stringify([row, snapshot(dir), `${gunzipSync(readFileSync(join(dir, row.warc)))}`])).not.toContain(
    "hush",
  );
});

test("capturing again overwrites nothing, even from two runs at once", async () => {
  let edition = 0;
  const live = await site({ "/table.csv": (_, response) => response.end(`edition ${++edition}`) });
  const { options } = await authority();
  const dir = scratchFolder();
  const again = () => all(capture(`${live.url}/table.csv`, { dir, ...options }));
  const rows = [await again(), ...(await Promise.all([again(), again()]))].flat();
  expect(new Set(pick(rows, "warc")).size).toBe(3);
  expect(snapshot(join(dir, "files"))).toEqual({
    "table.csv": "edition 1",
    "table-2.csv": "edition 2",
    "table-3.csv": "edition 3",
  });
  expect(await verify(dir, options)).toMatchObject({ ok: true, stamps: { length: 3 } });
});

test.each([
  ["SIGKILL", null],
  ["SIGINT", 130],
])("after %s, the same command goes on with the files that were whole", async (signal, code) => {
  const pages = {
    "/a.csv": "a",
    "/b.zip": (_, response) => response.writeHead(200, { "content-length": 9e6 }).write(ZIP),
  };
  const live = await site(pages);
  const { start, rows, path } = shell();
  const command = ["capture", `${live.url}/a.csv`, `${live.url}/b.zip`, "-d", "out", ...NONE];
  expect(await start(command).stopWhen(() => existsSync(path("out/files/a.csv")), signal)).toMatchObject({ code });
  expect(readdirSync(path("out/files"))).toEqual(["a.csv"]);
  pages["/b.zip"] = "b";
  expect(pick(await rows(command), "file", "sha256")).toEqual([
    ["files/a.csv", sha256("a")],
    ["files/b.zip", sha256("b")],
  ]);
  expect(pick(live.requests, "path").sort()).toEqual(["/a.csv", "/b.zip", "/b.zip"]);
  await digestsHold(path("out"));
});

test("wherever a kill falls, the same command ends with the download once", async () => {
  const { url } = await site({ "/a": { body: "a", headers: { "x-note": "kept", "set-cookie": "hush" } } });
  const { run } = shell({ NODE_OPTIONS: `--require "${GUARD}" --require "${DIE_AT}"` });
  let kills = 0;
  for (; ; kills++) {
    const dir = scratchFolder();
    const { code } = await run(["capture", `${url}/a`, "-d", dir, ...NONE], { env: { DIE_AT: kills + 1 } });
    if (code === 0) break;
    expect(code).toBeNull();
    expect(JSON.stringify(snapshot(dir))).not.toContain("hush");
    const [row] = await all(capture(`${url}/a`, { dir, tsa: "none" }));
    const where = `kill ${kills + 1}`;
    const records = await responsesIn(dir);
    const notes = records.map(({ record }) => record.httpHeaders.headers.get("x-note"));
    expect(notes, where).toEqual(["kept"]);
    expect(readdirSync(join(dir, "files")), where).toHaveLength(1);
    const downloads = manifestOf(dir).files.filter((entry) => entry.url);
    expect(pick(downloads, "file", "warc"), where).toEqual([[row.file, expect.stringMatching(/^archive\//)]]);
    await digestsHold(dir);
  }
  expect(kills).toBeGreaterThanOrEqual(8);
});

test("a log that came with a sealed folder can't pass one download off as another", async () => {
  const { url } = await site({ "/a": "a", "/b": "b" });
  const dir = scratchFolder();
  await all(capture(`${url}/a`, { dir, tsa: "none" }));
  const note = { ...manifestOf(dir).files.find((entry) => entry.url), url: `${url}/b` };
  put(dir, { ".backtrawl/captured.jsonl": JSON.stringify({ format: 1, note }) });
  expect(pick(await all(capture(`${url}/b`, { dir, tsa: "none" })), "sha256")).toEqual([sha256("b")]);
});

test("a closed pipe leaves a finished capture, so the next one fetches afresh", async () => {
  const pages = { "/a.csv": "first" };
  const { start, rows } = shell();
  const command = ["capture", `${(await site(pages)).url}/a.csv`, "-d", "out", ...NONE];
  const unread = start(command);
  unread.child.stdout.destroy();
  expect(await unread).toMatchObject({ code: 0 });
  pages["/a.csv"] = "second";
  expect(pick(await rows(command), "file", "sha256")).toEqual([["files/a-2.csv", sha256("second")]]);
});

test("a full disk ends the run plainly, and seal keeps the URLs of what was fetched before", async () => {
  const live = await site({ "/a.csv": "a", "/b.zip": { body: ZIP } });
  const { run, folder, path } = shell();
  const command = [
    process.execPath,
    "--require",
    GUARD,
    BIN,
    "capture",
    `${live.url}/a.csv`,
    `${live.url}/b.zip`,
    "-d",
    "out",
    ...NONE,
  ];
  const limited = promisify(execFile)("bash", ["-c", 'ulimit -f 1000; exec "$@"', "-", ...command], { cwd: folder });
  await expect(limited).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining("the disk is full") });
  expect(await run(["seal", "out", ...NONE])).toMatchObject({ code: 0 });
  expect(pick(manifestOf(path("out")).files, "url")).toEqual([`${live.url}/a.csv`, null]);
});

test("it takes a save table's refused URLs, a WARC's URLs, and carried columns", async () => {
  const live = await site({ "/a": "a", "/b": "b", "/c": "c" });
  const { rows, write } = shell();
  write(
    "saved.csv",
    `URL;Status;Refused;id\n${live.url}/a;saved;FALSE;1\n${live.url}/b;failed;TRUE;2\n${live.url}/a;failed;FALSE;3\n`,
  );
  write("old.warc.gz", warcGz([{ url: `${live.url}/c`, body: "old" }]));
  const kept = await rows(["capture", "saved.csv", "old.warc.gz", "-d", "out", "--carry", "id", "--no-warc", ...NONE]);
  expect(pick(kept, "sha256", "id", "warc")).toEqual([
    [sha256("b"), "2", ""],
    [sha256("c"), "", ""],
  ]);
});

test("a table in the folder is sealed with it, and never replaced", async () => {
  const live = await site({ "/a.csv": "a" });
  const { run, path, table } = shell();
  const command = [
    "capture",
    `${live.url}/a.csv`,
    `${live.url}/gone`,
    "-d",
    "out",
    ...NONE,
    "-o",
    "out/kept.csv",
    "--force",
  ];
  expect(await run(command)).toMatchObject({ code: 3 });
  expect(pick(table("out/kept.csv.failed.csv"), "url")).toEqual([`${live.url}/gone`]);
  expect(await run(command)).toMatchObject({ code: 2 });
  expect(live.requests).toHaveLength(2);
  await digestsHold(path("out"));
});

test("what can't be meant is refused before any download", async () => {
  const live = await site({ "/a": "a" });
  const dir = join(scratchFolder(), "out");
  const refusal = (options) =>
    expect(all(capture(`${live.url}/a`, { dir, tsa: "none", ...options }))).rejects.toThrow(UsageError);
  for (const options of [{ item: "tables" }, { upload: "wayback" }, { upload: "rmorie", reason: REASON }])
    await refusal(options);
  Object.assign(process.env, KEYS);
  const wrong = [
    { item: "a/b/c" },
    { item: "tables", meta: "title" },
    { item: "tables", meta: { "x: y": "z" } },
    { meta: "title=Tables" },
    { upload: "elsewhere" },
    { upload: "rmorie", reason: `short${" ".repeat(20)}` },
    { upload: "wayback", visibility: "private" },
    { tsa: "authority" },
    { tsa: ["none", live.url] },
    { ca: "absent.pem" },
    { timeout: 0 },
    { dir: join(put(scratchFolder(), { file: "" }), "file") },
  ];
  for (const options of wrong) await refusal(options);
  expect(live.requests).toEqual([]);
  expect(readdirSync(join(dir, ".."))).toEqual([]);
});

test("onFailure gets a BacktrawlError for a wrong input, a dead server, a damaged file and a failed stamp", async () => {
  const live = await site({ "/a": "a" });
  const folder = put(scratchFolder(), {
    "urls.csv": `url\nno url\n${await deadAddress()}/a\n${live.url}/a\n`,
    "cut.warc.gz": warcGz([{ url: `${live.url}/b`, body: ZIP }]).subarray(0, 2000),
  });
  const errors = [];
  const options = { dir: scratchFolder(), tsa: await deadAddress(), onFailure: ({ error }) => errors.push(error) };
  await all(capture([join(folder, "urls.csv"), join(folder, "cut.warc.gz")], options));
  expect(errors.length).toBeGreaterThanOrEqual(5);
  expect(errors).toEqual(errors.map(() => expect.any(BacktrawlError)));
});
