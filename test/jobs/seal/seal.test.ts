import { cpSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { openCollection } from "../../../dist/collection/store.js";
import { seal, UsageError, verify } from "../../../dist/index.js";
import { authority, opensslVerify } from "../../support/authority.js";
import { GUARD, shell } from "../../support/command.js";
import { folderWith, manifestOf, put, snapshot } from "../../support/evidence.js";
import { scratchFolder } from "../../support/folder.js";
import { deadAddress, serve } from "../../support/server.js";

const DIE_AT = fileURLToPath(new URL("../../support/die-at.cjs", import.meta.url));

test("a study is sealed without its indexes and state, and openssl accepts each authority's stamp", async () => {
  const [one, two] = [await authority(), await authority()];
  const unsealed = { "indexes/a.cdxj": "", ".backtrawl/x": "", "site/indexes/a.cdxj": "", "site/.backtrawl/x": "" };
  const folder = folderWith({ "links.csv": "a", "site/archive/a.warc": "b", "tables/indexes/c.csv": "c", ...unsealed });
  await seal(folder, { tsa: [one.url, two.url], ca: [one.ca, two.ca] });
  expect(manifestOf(folder)).toMatchObject({ format_version: 1, item: null });
  expect(manifestOf(folder).files.map(({ file }) => file)).toEqual([
    "links.csv",
    "site/archive/a.warc",
    "tables/indexes/c.csv",
  ]);
  expect(opensslVerify(join(folder, "manifest.json"), join(folder, "manifest.tsr"), one.ca)).toContain("OK");
  expect(opensslVerify(join(folder, "manifest.json"), join(folder, "manifest.2.tsr"), two.ca)).toContain("OK");
  put(folder, { "indexes/a.cdxj": "rebuilt" });
  expect(await verify(folder, { ca: two.ca })).toMatchObject({
    ok: true,
    stamps: [{ trusted: false }, { trusted: true }],
  });
});

test("sealing again keeps each earlier proof, which still verifies", async () => {
  const { options, ca } = await authority();
  const folder = folderWith({});
  const manifests = [];
  for (const name of ["a", "b", "c"]) {
    await seal(put(folder, { [name]: name }), options);
    manifests.push(snapshot(folder)["manifest.json"]);
  }
  const homes = readdirSync(join(folder, "proofs")).map((name) => join(folder, "proofs", name));
  expect(homes.map((home) => snapshot(home)["manifest.json"])).toEqual(manifests.slice(0, 2));
  for (const home of homes) {
    expect(opensslVerify(join(home, "manifest.json"), join(home, "manifest.tsr"), ca)).toContain("OK");
    expect((await verify(home, options)).problems).toEqual([]);
  }
  expect(await verify(folder, options)).toMatchObject({ ok: true, files: 7, stamps: { length: 3 } });
  rmSync(join(homes[0], "manifest.tsr"));
  expect(await verify(folder, options)).toMatchObject({ ok: false });
});

test("a kill before any step of moving the earlier proof loses nothing", async () => {
  const { options, flags } = await authority();
  const sealed = folderWith({ a: "a" });
  await seal(sealed, options);
  const before = snapshot(put(sealed, { b: "b" }));
  const { run } = shell({ NODE_OPTIONS: `--require "${GUARD}" --require "${DIE_AT}"` });
  let kills = 0;
  for (; ; kills++) {
    const folder = scratchFolder();
    cpSync(sealed, folder, { recursive: true });
    const { code } = await run(["seal", folder, ...flags], { env: { DIE_AT: kills + 1 } });
    if (code === 0) break;
    expect(code).toBeNull();
    await seal(folder, options);
    expect((await verify(folder, options)).problems).toEqual([]);
    const kept = snapshot(join(folder, "proofs", readdirSync(join(folder, "proofs"))[0]));
    expect(kept).toEqual({ "manifest.json": before["manifest.json"], "manifest.tsr": before["manifest.tsr"] });
  }
  expect(kills).toBeGreaterThanOrEqual(4);
});

test("a changed file or manifest is not sealed over", async () => {
  const { options } = await authority();
  const folder = folderWith({ a: "a" });
  await seal(folder, options);
  const before = snapshot(folder);
  await expect(seal(put(folder, { a: "b" }), options)).rejects.toThrow(/a has changed/);
  put(folder, { a: "a", "manifest.json": `${before["manifest.json"]} ` });
  await expect(seal(folder, options)).rejects.toThrow(/other data/);
  expect(readdirSync(folder)).not.toContain("proofs");
});

test("an empty folder, another tool's manifest, a link out and an open WARC are refused", async () => {
  const none = { tsa: "none" };
  await expect(seal(folderWith({}), none)).rejects.toThrow(UsageError);
  await expect(seal(folderWith({ "manifest.json": "{}" }), none)).rejects.toThrow(
    /not a manifest of sealed files.*rename it/s,
  );
  const folder = folderWith({ a: "a" });
  symlinkSync(join(folderWith({ b: "b" }), "b"), join(folder, "b"));
  await expect(seal(folder, none)).rejects.toThrow(/link out of the folder/);
  rmSync(join(folder, "b"));
  const collection = await openCollection(join(folder, "site"));
  const page = { url: "https://a.example/", date: new Date(), status: 200, headers: {}, readFrom: "live" };
  await collection.keep({ ...page, body: () => new Blob(["page"]).stream() });
  await expect(seal(folder, none)).rejects.toThrow(/Another process is writing/);
  await collection.close();
  expect((await seal(folder, none)).files).toBe(2);
});

test("a reply that is no stamp for this request is not kept, and the command says how to finish", async () => {
  const good = await authority();
  const { run, path } = shell();
  const folder = put(path("my study"), { a: "a" });
  const portal = await serve((_, response) => response.end("<html>Log in"));
  const replay = await serve((_, response) => response.end(good.ring.sign("other", "tsa")));
  const bad = [portal.url, replay.url, await deadAddress()].flatMap((url) => ["--tsa", url]);
  const { code, stderr } = await run(["seal", "my study", ...bad, ...good.flags]);
  expect(code, stderr).toBe(3);
  expect(stderr.match(/No timestamp/g), stderr).toHaveLength(3);
  expect(stderr).toContain(`backtrawl seal 'my study' ${bad.join(" ")}`);
  expect(await verify(folder, good.options)).toMatchObject({ ok: true, stamps: [{ file: "manifest.tsr" }] });

  expect(await run(["seal", "my study", "--tsa", good.url])).toMatchObject({ code: 3 });
  expect(await verify(folder, good.options)).toMatchObject({ ok: true, problems: [] });
});

test("progress knows how many bytes there are to read, so that it can give the time left", async () => {
  const folder = folderWith({ a: "12345" });
  await seal(folder, { tsa: "none" });
  const seen = [];
  await seal(put(folder, { b: "123" }), { tsa: "none", onProgress: (progress) => seen.push(progress) });
  expect(seen.at(-1)).toMatchObject({ bytes: 8, totalBytes: 8 });
});
