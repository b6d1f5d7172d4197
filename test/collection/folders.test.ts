import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BIN, csv, pick, shell } from "../support/command.js";
import { folderWith } from "../support/evidence.js";
import { scratchFolder } from "../support/folder.js";
import { revisit, warc, warcGz } from "../support/warc.js";

const digest = { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` };
const page = (name) => ({ url: `http://site.example/${name}`, body: "<a href=/next>", fields: digest });
const readings = [
  ["an input", (folder) => ["links", folder]],
  ["an archive", (folder) => ["mementos", page("a").url, "--archive", folder]],
];

const folderOf = (files) => folderWith({ "a.warc.gz": warcGz([page("a")]), ...files });

test.each(readings)("in %s, the files that macOS puts beside others are strays", async (_, command) => {
  const { code, stdout } = await shell().run(command(folderOf({ "._a.warc.gz": "\0\x05\x16\x07\0\x02\0\0Mac OS X" })));
  expect(code).toBe(0);
  expect(csv(stdout)).toHaveLength(1);
});

test.each(readings)("in %s, a WARC in a compression that isn't read is named", async (_, command) => {
  const folder = folderOf({ "b.warc.lz4": Buffer.from("04224d1801020304", "hex") });
  const { code, stdout, stderr } = await shell().run(command(folder));
  expect(code).toBe(3);
  expect(csv(stdout)).toHaveLength(1);
  expect(stderr).toContain("b.warc.lz4");
});

test.skipIf(process.platform === "win32")("a folder below that can't be opened is named, and the rest is read", () => {
  const folder = folderOf({ "lost+found/b.warc.gz": warcGz([page("b")]), "z.warc.gz": warcGz([revisit(page("z"))]) });
  chmodSync(folder, 0o755);
  chmodSync(process.env.BACKTRAWL_CACHE, 0o777);
  chmodSync(join(folder, "lost+found"), 0);
  onTestFinished(() => chmodSync(join(folder, "lost+found"), 0o700));
  const module = (name) => `await import(${JSON.stringify(new URL(`../../dist/${name}.js`, import.meta.url))})`;
  // Root may read anything, so the process gives that up once it has loaded what it needs.
  const script = `
    const [{ inputsAt }, { localArchive }, { openOriginals }] =
      [${["run/inputs/files", "archives/local", "collection/originals"].map(module)}];
    await import("libsql");
    if (process.getuid() === 0) process.setuid(65534);
    const folder = ${JSON.stringify(folder)};
    console.log("found");
    for await (const { name, failures } of inputsAt(folder, { settings: {} }, { isNew: () => true })) console.log(name ?? failures[0].input);
    const archive = await localArchive(folder, { onFailure: ({ input }) => console.log(input) });
    console.log((await archive.open("http://site.example/z", "2016")).url);
    await openOriginals([folder]);`;
  const { stdout, stderr } = spawnSync(process.execPath, [...process.execArgv, "--input-type=module", "-e", script]);
  expect(String(stderr)).toBe("");
  expect(pick(csv(stdout), "found")).toEqual([
    ...["a.warc.gz", "lost+found", "z.warc.gz", "lost+found"].map((name) => join(folder, name)),
    page("z").url,
  ]);
});

test.skipIf(process.platform === "win32")("a piped archive that the disk can't take is refused with a remedy", () => {
  const temporary = scratchFolder();
  const limited = ["-c", 'ulimit -f 64 && exec "$@"', "sh", process.execPath, ...process.execArgv];
  const { status, stderr } = spawnSync("sh", [...limited, BIN, "links", "-"], {
    input: warc([{ ...page("a"), body: "x".repeat(200_000) }]),
    env: { ...process.env, TMPDIR: temporary },
  });
  expect(status).toBe(1);
  expect(String(stderr)).toContain("set TMPDIR");
  expect(readdirSync(temporary)).toEqual([]);
});

test.skipIf(process.platform === "win32")("Ctrl-C ends a run that is indexing the originals of revisits", async () => {
  const hundred = warcGz(Array(100).fill(page("b")));
  const folder = folderOf({
    "0.warc.gz": warcGz([revisit(page("0"))]),
    "b.warc.gz": Buffer.concat(Array(2000).fill(hundred)),
  });
  const catalogs = join(process.env.BACKTRAWL_CACHE, "catalogs");
  const { code, stdout } = await shell()
    .start(["links", folder])
    .stopWhen(() => existsSync(catalogs), "SIGINT");
  expect(code).toBe(130);
  expect(csv(stdout)).toEqual([]);
  const [catalog] = readdirSync(catalogs);
  const built = statSync(join(catalogs, catalog, "catalog-1.db"), { throwIfNoEntry: false });
  expect(built?.size ?? 0).toBeLessThan(10_000_000);
});
