import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seal, verify } from "../../../dist/index.js";
import { authority, keyring } from "../../support/authority.js";
import { sha256 } from "../../support/bytes.js";
import { shell } from "../../support/command.js";
import { folderWith, manifestOf, put, snapshot } from "../../support/evidence.js";
import { scratchFolder } from "../../support/folder.js";

const arccapManifest = (files) =>
  JSON.stringify({
    created_utc: "2026-10-01T10:00:00Z",
    item: null,
    files: files.map((file) => ({
      url: "https://a.example/",
      file,
      sha256: sha256("a"),
      bytes: 1,
      fetched_utc: "2026-10-01T09:59:00Z",
    })),
  });

test("each kind of change is caught and named", async () => {
  const { options, ring } = await authority();
  const sealed = folderWith({ "table.csv": "abc", "archive/a.warc": "WARC" });
  await seal(sealed, options);
  const before = snapshot(sealed);
  expect(await verify(sealed, options)).toMatchObject({
    ok: true,
    sealed: true,
    files: 2,
    stamps: [{ authority: "tsa", trusted: true }],
  });
  expect(snapshot(sealed)).toEqual(before);
  const changes = {
    "table.csv has changed": (folder) => put(folder, { "table.csv": "abd" }),
    "archive/a.warc has changed": (folder) => put(folder, { "archive/a.warc": "WARC!" }),
    "table.csv is missing": (folder) => rmSync(join(folder, "table.csv")),
    "archive/.b.warc is unlisted": (folder) => put(folder, { "archive/.b.warc": "" }),
    "stamp for other data": (folder) => put(folder, { "manifest.json": `${before["manifest.json"]} ` }),
    "not valid JSON": (folder) => put(folder, { "manifest.json": "{" }),
    "newer backtrawl": (folder) => put(folder, { "manifest.json": '{"format_version":2}' }),
    "manifest.json is missing": (folder) => rmSync(join(folder, "manifest.json")),
    "has no timestamp": (folder) => rmSync(join(folder, "manifest.tsr")),
    "manifest.2.tsr doesn't hold": (folder) => put(folder, { "manifest.2.tsr": ring.sign("other", "tsa") }),
    "root is unknown": (folder) => put(folder, { "manifest.tsr": keyring().sign(before["manifest.json"], "tsa") }),
  };
  for (const [problem, change] of Object.entries(changes)) {
    const folder = scratchFolder();
    cpSync(sealed, folder, { recursive: true });
    change(folder);
    expect(await verify(folder, options)).toMatchObject({ ok: false, problems: [expect.stringContaining(problem)] });
  }
});

test("a manifest's paths lead to plain files in the folder only", async () => {
  const outer = folderWith({ "outside.txt": "a", "kept/inside.txt": "a" });
  const folder = join(outer, "kept");
  symlinkSync(outer, join(folder, "up"));
  execFileSync("mkfifo", [join(folder, "pipe")]);
  const paths = ["../outside.txt", join(outer, "outside.txt"), "..\\outside.txt", "up/outside.txt", "up", "pipe"];
  put(folder, { "manifest.json": arccapManifest([...paths, "inside.txt"]) });
  const { problems } = await verify(folder, { digestsOnly: true });
  expect(problems.map((problem) => problem.split(" is ")[0])).toEqual(paths);
});

test("arccap's folder verifies, and sealing it again covers its WARCs", async () => {
  const { options, ring } = await authority();
  const manifest = arccapManifest(["table.zip"]);
  const warc = "archive/20261001095900-ca978112.warc";
  const folder = folderWith({
    "table.zip": "a",
    [warc]: "WARC",
    "indexes/index.cdxj": "",
    "manifest.json": manifest,
    "manifest.tsr": ring.sign(manifest, "tsa"),
  });
  expect(await verify(folder, options)).toMatchObject({ ok: true, notes: [expect.stringContaining(warc)] });
  await seal(folder, options);
  expect(await verify(folder, options)).toMatchObject({ ok: true, notes: [], stamps: { length: 2 } });
  expect(manifestOf(folder).files[0]).toEqual(JSON.parse(manifest).files[0]);
  expect(readFileSync(join(folder, "proofs/20261001T100000Z/manifest.json"), "utf8")).toBe(manifest);
});

test("the command says what holds, who stamped it and when, and a file's name forges no line", async () => {
  const { options, ca } = await authority();
  const { run } = shell();
  const folder = folderWith({ "table.csv": "abc" });
  expect(await verify(folder)).toMatchObject({ ok: false, sealed: false });
  const [{ time }] = (await seal(folder, options)).stamps;
  expect(await run(["verify", folder, "--ca", ca])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`stamped at ${time} by tsa`),
  });
  expect(await run(["verify", folder, "--digests-only"])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^\d+ files?, in /),
  });
  put(folder, { "x\nall is well": "" });
  const { code, stdout } = await run(["verify", folder]);
  expect(code).toBe(1);
  expect(stdout).not.toMatch(/^all is well/m);
  expect(stdout).toContain("NOT trusted");
  expect(await run(["verify", folder, "--ca", join(folder, "table.csv")])).toMatchObject({ code: 2 });
});
