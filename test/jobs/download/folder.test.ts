import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { download } from "../../../dist/index.js";
import { Database } from "../../../dist/storage/sqlite.js";
import { GUARD, pick, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { times } from "../../support/lists.js";
import { outage } from "../../support/stories.js";
import { scratchFile, warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { filesIn, held, LOST, target } from "./sites.js";

const STAMP = "20160906092450";

const warcOf = (pages) => scratchFile("in.warc", warc(pages));
const typed = (type) => (name) => ({ url: new URL(name, LOST).href, headers: { "Content-Type": type }, body: name });

const AWKWARD = [
  ...["a", "a/b", "A", "A/B", "c/d", "c", "C/e", "a?x=1", "a?x=2", "a//b", "%61", "a.", "a%20", "a%00", "a:b", "a%3Ab"],
  ...["caf%C3%A9", "cafe%CC%81", "CAF%C3%89", "caf%E9", "stra%C3%9Fe", "strasse", "a%E2%80%8C", "%E2%84%AA", "k"],
  ...["..%2f..%2fout", "..%5c..%5cout", "%2e%2e%20/x", ".../x", "con", "NUL.txt/x", "com1%20.pdf", "LPT%C2%B9"],
  ...[".git/config", ".backtrawl/x", "http://.backtrawl/download/state.db", "http://../x", "http://[::1]:81/x"],
  ...["x".repeat(400), `${"x".repeat(400)}y`, "%E6%97%A5".repeat(200), `${"deep/".repeat(300)}x`, "d/", "d/index.html"],
].map((name) => (name.startsWith("http:") ? name : `/${name}`));

test.each([
  ["forwards", AWKWARD],
  ["backwards", AWKWARD.toReversed()],
])("each URL gets a file of its own, under a name that all systems take, read %s", async (_, names) => {
  const path = warcOf(names.map(typed("application/octet-stream")));
  const { run, read, files } = target();
  const given = pick(await run(path), "file");
  expect(given.map(read)).toEqual(names);
  expect(Object.keys(files()).sort()).toEqual(given.toSorted());
  const fold = (name) => name.normalize("NFD").toUpperCase().toLowerCase();
  expect(new Set(given.map(fold)).size).toBe(names.length);
  const folders = new Set(given.flatMap((file) => [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index))));
  expect(new Set([...folders, ...given].map(fold)).size).toBe(folders.size + given.length);
  for (const file of given) {
    expect(Buffer.byteLength(file), file).toBeLessThan(240);
    for (const part of file.split("/")) {
      expect(part).not.toMatch(/[<>:"\\|?*\p{C}]|[. ]$|^(con|nul|com1|lpt¹) *(\.|$)|^\.(git|backtrawl)$/iu);
    }
  }
  expect(pick(await target().run(path, { connections: 1 }), "file")).toEqual(given);
});

test("pages and styles get the ending by which a browser opens them", async () => {
  const page = (name) => ({ url: LOST + name, body: "<p>Page" });
  const rows = await target().run(
    warcOf([
      ...["about", "a.php", "b.htm", "c.pdf", "news/"].map(page),
      ...["style.php", "theme/"].map(typed("text/css")),
      { ...typed("image/svg+xml")("logo"), body: "<svg/>" },
      ...["d.css", "e.js"].map(typed("text/html")),
      { url: `${LOST}f.php`, body: "%PDF-1.4" },
    ]),
  );
  expect(rows.map(({ file }) => file.replace(`${STAMP}/lost.example/`, ""))).toEqual([
    ...["about.html", "a.php.html", "b.htm", "c.pdf.html", "news/index.html"],
    ...["style.php.css", "theme/index.css", "logo.svg", "d.css", "e.js", "f.php.pdf"],
  ]);
});

test("what the folder held stays, and no symbolic link in it is followed", async () => {
  const { run, read, dir } = target({ localLinks: true });
  const [home, outside] = [join(dir, STAMP, "lost.example"), scratchFolder()];
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, "mine"), "Mine");
  writeFileSync(join(home, "same"), "same");
  symlinkSync(outside, join(home, "linked"));
  symlinkSync(join(outside, "new"), join(home, "dangling"));
  const names = ["mine", "mine/x", "same", "linked/x", "dangling"];
  const given = pick(await run(warcOf(names.map(typed("image/png")))), "file");
  expect(given.map(read)).toEqual(names);
  expect(given[2]).toBe(`${STAMP}/lost.example/same`);
  expect(read(`${STAMP}/lost.example/mine`)).toBe("Mine");
  expect(readdirSync(outside)).toEqual([]);
});

const SITE = [
  held("/", '<link rel=stylesheet href="/s.css"><a href="/b">B</a><img src="/missing.png">'),
  held("/b", '<a href="/">Home</a>'),
  held("/s.css", "p { background: url(http://cdn.example/p.png) }", "text/css"),
  held("http://cdn.example/p.png", "PNG", "image/png"),
];
const WHOLE = { at: "2010", assets: true, localLinks: true };

test("the same command again gives all rows, and asks only for what failed for now or was removed", async () => {
  let isDown = true;
  const archive = await wayback(SITE, {
    intercept: ({ url }, response) => isDown && url.endsWith("/b") && outage(response),
  });
  const { run, read, files, dir } = target({ archive: archive.address, ...WHOLE });
  const asked = () => archive.requests.splice(0).flatMap(({ path }) => /^\/web\/.*\/(.*)/.exec(path)?.[1] ?? []);
  expect((await run("lost.example/*"))[1]).toMatchObject({ url: `${LOST}b`, file: null });
  expect(read("lost.example/index.html")).toContain(`href="${LOST}b"`);

  isDown = false;
  asked();
  const rows = await run("lost.example/*");
  expect(asked()).toEqual(["b"]);
  expect(read("lost.example/index.html")).toContain('href="b.html"');
  const clean = target({ archive: archive.address, ...WHOLE });
  expect(rows).toEqual(await clean.run("lost.example/*"));
  expect(files()).toEqual(clean.files());

  asked();
  rmSync(join(dir, "lost.example/s.css"));
  expect(await run("lost.example/*")).toEqual(rows);
  expect(asked()).toEqual(["s.css"]);
  expect(files()).toEqual(clean.files());
});

test("a wider --within looks only for what was missing, and a narrower one takes nothing from beyond it", async () => {
  const images = [held("/a.png", "A", "image/png"), held("/b.png", "B", "image/png", "20100901000000")];
  const archive = await wayback([held("/", "<img src=a.png><img src=b.png>"), ...images]);
  const { run } = target({ archive: archive.address, at: "2010-06", assets: true });
  const sizes = async (within) => pick(await run(LOST, { within }), "bytes");
  expect(await sizes("30d")).toEqual([30, 1, null]);
  archive.requests.length = 0;
  expect(await sizes("1y")).toEqual([30, 1, 1]);
  expect(archive.requests.filter(({ path }) => !path.endsWith("b.png"))).toEqual([]);
  expect(await sizes("30d")).toEqual([30, 1, null]);
});

test("a run that is stopped while assets wait has its folder free, and claims no table that it never wrote", async () => {
  const stop = new AbortController();
  const images = times(600, (n) => `<img src=${n}.png>`).join("");
  const { address } = await wayback([held("/", images)], {
    intercept: ({ url }) => url.endsWith("/300.png") && stop.abort(new Error("Stopped")),
  });
  const [{ dir }, table] = [target(), join(scratchFolder(), "out.csv")];
  const options = { dir, archive: address, ...WHOLE, onFailure() {} };
  await expect(download(LOST, { ...options, signal: stop.signal }).writeTo(table)).rejects.toThrow("Stopped");
  writeFileSync(table, "my notes");
  await expect(download(LOST, options).writeTo(table)).rejects.toThrow("out.csv exists");
});

test("a page that was edited after its links were made local stays as it is, and is named", async () => {
  const { run, read, dir, failures } = target({ archive: (await wayback(SITE)).address, at: "2010", localLinks: true });
  await run("lost.example/*");
  writeFileSync(join(dir, "lost.example/b.html"), "Edited");
  await run("lost.example/*");
  expect(read("lost.example/b.html")).toBe("Edited");
  expect(failures).toEqual([expect.stringMatching(/b\.html.*edited/)]);
});

test("a run that is killed before any of its renames goes on to the same files and rows", async () => {
  const path = warcOf([
    { url: LOST, body: '<link rel=stylesheet href="/s.css">' },
    { ...typed("text/css")("s.css"), body: "p { background: url(/p.png) }" },
  ]);
  const clean = target({ localLinks: true });
  const rows = await clean.run(path);
  const preload = fileURLToPath(new URL("../../support/die-at.cjs", import.meta.url));
  // Two bodies and their names, then two originals and their rewritten files.
  const steps = times(8, async (step) => {
    const { run, path: inShell } = shell({ NODE_OPTIONS: `--require "${GUARD}" --require "${preload}"` });
    const killed = await run(["download", path, "-d", "out", "--local-links"], { env: { DIE_AT: `${step + 1}` } });
    expect(killed.code, `step ${step}`).toBeNull();
    return inShell("out");
  });
  for (const dir of await Promise.all(steps)) {
    expect(await clean.run(path, { dir })).toEqual(rows);
    expect(filesIn(dir)).toEqual(clean.files());
    expect(readdirSync(join(dir, ".backtrawl/download/waiting"))).toEqual([]);
  }
});

test("a folder that is in use, or is a newer release's, is refused", async () => {
  const path = warcOf([{ url: LOST, body: "Home" }]);
  const { run, dir } = target();
  const running = download(path, { dir });
  await running.next();
  await expect(run(path)).rejects.toThrow("Another download is running");
  await running.return();
  new Database(join(dir, ".backtrawl/download/state.db"), "PRAGMA user_version = 2").close();
  await expect(run(path)).rejects.toThrow("newer backtrawl");
});
