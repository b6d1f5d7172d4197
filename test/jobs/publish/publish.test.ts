import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync } from "node:fs";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { seal, verify } from "../../../dist/index.js";
import { authority } from "../../support/authority.js";
import { sha256 } from "../../support/bytes.js";
import { BIN, csv, GUARD, pick, shell } from "../../support/command.js";
import { items, KEYS, REASON, rmorie, SAVED_AT, savePageNow } from "../../support/depositories.js";
import { folderWith, put, snapshot } from "../../support/evidence.js";
import { site } from "../../support/server.js";
import { warcGz } from "../../support/warc.js";

const NONE = ["--tsa", "none"];
const RMORIE = ["--upload", "rmorie", "--reason", REASON];

test("one capture reaches all three services, says so first even when quiet, and its item verifies", async () => {
  const live = await site({ "/a.csv": "a", "/empty": "" });
  const [tsa, item, morie, spn] = [await authority(), await items(), await rmorie(), await savePageNow()];
  const { run, path, read } = shell({ ...KEYS, ...item.env, ...morie.env, ...spn.env });
  const meta = ["title=Données\r\nx: y", "subject=a", "Subject=b", "my_key=c=d"].flatMap((pair) => ["--meta", pair]);
  const uploads = ["--item", "tables", ...meta, ...RMORIE, "--upload", "wayback", "--rate", "6000"];
  const { code, stdout, stderr } = await run([
    "capture",
    `${live.url}/a.csv`,
    `${live.url}/empty`,
    "-d",
    "out",
    ...tsa.flags,
    ...uploads,
    "--quiet",
  ]);
  expect(code, stderr).toBe(0);
  expect(stderr.match(/will become public/g), stderr).toHaveLength(3);
  const [row] = csv(stdout);
  expect(row).toMatchObject({
    status: "uploaded",
    mirror: "https://archive.org/download/tables/files/a.csv",
    archive: "https://archive.example/capture/id1",
    wayback: spn.memento(SAVED_AT, row.url),
  });
  expect(item.requests[0].headers).toMatchObject({
    "x-archive-meta-title": "uri(Donn%C3%A9es%0D%0Ax%3A%20y)",
    "x-archive-meta00-subject": "a",
    "x-archive-meta01-subject": "b",
    "x-archive-meta-my--key": "c=d",
    "x-archive-meta-mediatype": "data",
    "x-archive-queue-derive": "0",
    "x-archive-size-hint": String(Buffer.concat([...item.stored.values()]).length),
  });
  expect(morie.records[0]).toMatchObject({
    url: row.url,
    timestamp: row.fetched_utc.replace(/\D/g, ""),
    reason: REASON,
    visibility: "public",
  });
  expect((await verify(folderWith(Object.fromEntries(item.stored)), tsa.options)).problems).toEqual([]);
  const elsewhere = [
    stdout,
    stderr,
    live.requests,
    tsa.requests,
    snapshot(path()),
    `${gunzipSync(read(`out/${row.warc}`))}`,
  ];
  expect(JSON.stringify(elsewhere)).not.toContain("hush");
});

test("the command that a failed upload prints sends the rest, and only that", async () => {
  const live = await site({ "/a.csv": "a", "/b.csv": "b" });
  let broken = true;
  const item = await items(
    (request, response) => broken && request.url.endsWith("b.csv") && response.writeHead(400).end(),
  );
  const env = { ...KEYS, ...item.env };
  const { run, folder } = shell(env);
  const command = ["capture", `${live.url}/a.csv`, `${live.url}/b.csv`, "-d", "my files", ...NONE, "--item", "tables"];
  const { code, stdout, stderr } = await run([...command, "--meta", "title=It's $HOME"]);
  expect(code, stderr).toBe(3);
  expect(pick(csv(stdout), "status")).toEqual(["uploaded", "failed: archive.org answered 400."]);
  broken = false;
  item.requests.length = 0;
  const script = `backtrawl() { "${process.execPath}" -r "${GUARD}" "${BIN}" "$@"; }; ${/backtrawl publish.*/.exec(stderr)}`;
  const finished = await promisify(execFile)("bash", ["-c", script], { cwd: folder, env: { ...process.env, ...env } });
  expect(pick(csv(finished.stdout), "status")).toEqual(["uploaded", "uploaded"]);
  expect(item.requests.map(({ path, headers }) => [path, headers["x-archive-meta-title"]])).toEqual([
    ["/tables/files/b.csv", "uri(It's%20%24HOME)"],
  ]);
});

test("a copied folder's notes of what was sent skip no upload", async () => {
  const folder = folderWith({ a: "a" });
  await seal(folder, { tsa: "none" });
  const item = await items();
  const { run, path } = shell({ ...KEYS, ...item.env });
  async function sentFrom(from) {
    item.requests.length = 0;
    const { code, stderr } = await run(["publish", from, "--item", "tables"]);
    expect(code, stderr).toBe(0);
    return pick(item.requests, "path");
  }
  const everything = await sentFrom(folder);
  expect(everything).toContain("/tables/a");
  cpSync(folder, path("copy"), { recursive: true, preserveTimestamps: true });
  expect(await sentFrom("copy")).toEqual(everything);
  expect(await sentFrom("copy")).toEqual([]);
});

test("wrong keys and a spam block end the upload at once, and no key is repeated", async () => {
  const folder = folderWith({ a: "a", b: "b" });
  await seal(folder, { tsa: "none" });
  const spam = await items((_, response) => response.writeHead(503).end("Your upload appears to be spam."));
  for (const item of [await items(), spam]) {
    const { run } = shell({ ...KEYS, ...item.env, IA_S3_SECRET_KEY: "hush4wrong" });
    const { code, stdout, stderr } = await run(["publish", folder, "--item", "tables"]);
    expect(code, stderr).toBe(3);
    expect(item.requests).toHaveLength(1);
    expect(stdout + stderr).not.toContain("hush");
  }
});

test("publish sends nothing from a changed folder, no unlisted file, and no file that holds the key", async () => {
  const item = await items();
  const { run, write } = shell({ ...item.env, IA_S3_ACCESS_KEY: KEYS.IA_S3_ACCESS_KEY, IA_S3_SECRET_KEY_FILE: "key" });
  write("key", `${KEYS.IA_S3_SECRET_KEY}\n`);
  const folder = folderWith({ "a #1.csv": "a", ".env": `KEY=${KEYS.IA_S3_SECRET_KEY}` });
  await seal(folder, { tsa: "none" });
  const publish = async (files, ...flags) =>
    (await run(["publish", put(folder, files), "--item", "tables", ...flags])).code;
  expect(await publish({ "a #1.csv": "b" }), "a changed file").toBe(1);
  expect(await publish({ "a #1.csv": "a" }, "-o", `${folder}/a #1.csv`, "--force"), "output in the folder").toBe(2);
  expect(item.requests).toEqual([]);
  expect(await publish({ "notes.txt": "mine" })).toBe(3);
  expect([...item.stored.keys()]).toEqual(["a #1.csv", "manifest.json"]);
});

test("neither a file that merely lay in the folder nor a private capture becomes public unasked", async () => {
  const live = await site({ "/a.csv": "a" });
  const [item, morie] = [await items(), await rmorie()];
  const { run, path } = shell({ ...KEYS, ...item.env, ...morie.env });
  put(path("out"), { "diary.txt": "mine" });
  const capture = async (...flags) =>
    (await run(["capture", `${live.url}/a.csv`, "-d", "out", "--no-warc", ...NONE, ...flags])).code;
  expect(await capture(...RMORIE, "--visibility", "private")).toBe(0);
  expect(await capture("--item", "tables")).toBe(2);
  expect(await run(["publish", "out", ...RMORIE])).toMatchObject({ code: 2 });
  expect(item.requests).toEqual([]);
  expect(pick(morie.records, "visibility")).toEqual(["private"]);
  expect(await capture("--item", "tables", "--visibility", "public")).toBe(0);
  expect([...item.stored.keys()]).toContain("files/a.csv");
  expect([...item.stored.keys()]).not.toContain("diary.txt");
  await seal(path("out"), { tsa: "none" });
  const publish = ["publish", "out", "--item", "tables", "--visibility", "public"];
  expect(await run(publish)).toMatchObject({ code: 0 });
  expect([...item.stored.keys()]).not.toContain("diary.txt");
  expect(await run([...publish, "--all"])).toMatchObject({ code: 0 });
  expect([...item.stored.keys()]).toContain("diary.txt");
});

test("a private URL is named to no public service", async () => {
  const live = await site({ "/a.csv": "a" });
  // The services have public names, and the proxy would get all that was sent to them.
  const proxy = await site({});
  const { run, rows } = shell({
    ...KEYS,
    HTTP_PROXY: proxy.url,
    NO_PROXY: "127.0.0.1",
    BACKTRAWL_IA_S3_URL: "http://items.example",
    MORIE_ARCHIVE_URL: "http://rmorie.example",
    BACKTRAWL_ARCHIVE: "http://wayback.example/web",
  });
  const capture = ["capture", `${live.url}/a.csv`, "-d", "out", ...NONE];
  expect(await run([...capture, "--item", "tables"])).toMatchObject({ code: 2 });
  expect(live.requests).toEqual([]);
  const [row] = await rows([...capture, ...RMORIE, "--upload", "wayback"], { code: 3 });
  expect(row.status.match(/private address/g)).toHaveLength(2);
  const crawl = folderWith({ "archive/a.warc.gz": warcGz([{ url: `${live.url}/a.csv`, body: "a" }]) });
  await seal(crawl, { tsa: "none" });
  for (const folder of ["out", crawl])
    expect(await run(["publish", folder, "--item", "tables"])).toMatchObject({ code: 2 });
  expect(proxy.requests).toEqual([]);
});

test("rmorie gets a large file in parts, and none that it holds", async () => {
  const body = Buffer.alloc(90_000_005, randomBytes(1001));
  const live = await site({ "/large.zip": { body } });
  const morie = await rmorie();
  morie.blobs.set(sha256(body.subarray(-5)), body.subarray(-5));
  const { rows } = shell({ ...KEYS, ...morie.env });
  const [row] = await rows(["capture", `${live.url}/large.zip`, "-d", "out", "--no-warc", ...NONE, ...RMORIE]);
  expect(row.status).toBe("archived");
  expect(sha256(morie.blobs.get(row.sha256))).toBe(sha256(body));
  expect(morie.requests.filter(({ method }) => method === "PUT").map((put) => put.body.length)).toEqual([90_000_000]);
});
