import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { progressLine } from "../../dist/cli/progress-text.js";
import { noProgress } from "../../dist/run/progress.js";
import { BIN, GUARD, shell } from "../support/command.js";
import { times } from "../support/lists.js";
import { readTable } from "../support/stories.js";
import { warc } from "../support/warc.js";

function withLinks() {
  const sh = shell();
  sh.write(
    "a.warc",
    warc(times(300, (n) => ({ url: `http://a.example/${n}`, body: times(300, (i) => `<a href=${n}-${i}>`).join("") }))),
  );
  return sh;
}

test("a closed pipe ends a command quietly", async () => {
  const running = withLinks().start(["links", "a.warc"]);
  await once(running.child.stdout, "data");
  running.child.stdout.destroy();
  expect(await running).toMatchObject({ code: 0, stderr: "" });
});

test.each(["out.csv", "out.parquet"])(
  "when %s outgrows the disk, that is said plainly, and it can be resumed",
  async (output) => {
    const { run, folder, path } = withLinks();
    const args = ["links", "a.warc", "-o", output, "--resume"];
    const capped = ["-c", 'ulimit -f 600; exec "$@"', "sh", process.execPath, "--require", GUARD, BIN, ...args];
    const { status, stderr } = spawnSync("sh", capped, { cwd: folder, encoding: "utf8" });
    expect(status, stderr).toBe(1);
    expect(stderr).toMatch(/Can't write to .*disk is full[^\n]*\n$/);
    expect(await run(args)).toMatchObject({ code: 0 });
    expect(new Set((await readTable(path(output))).map(({ target }) => target)).size).toBe(90_000);
  },
);

test("Ctrl-C ends a command that is waiting for stdin", async () => {
  const running = shell().start(["links", "-"], { input: null });
  await new Promise((resolve) =>
    running.child.stdin.write(Buffer.concat([warc([{ url: "http://a.example/" }]), Buffer.alloc(1e6)]), resolve),
  );
  running.child.kill("SIGINT");
  expect(await running).toMatchObject({ code: 130 });
});

test("a file's text can't steer the terminal", async () => {
  const { stderr } = await shell().run(["links", "-"], { input: "url\nno\x1b[2Jurl\n" });
  expect(stderr).toContain("no\uFFFD[2Jurl");
});

test("every command's help ends with examples, and an unknown flag is wrong usage", async () => {
  const { run } = shell();
  const { stdout } = await run(["--help"]);
  const commands = [...stdout.matchAll(/^ {2}([a-z]+) {2,}\S/gm)].map(([, name]) => name);
  expect(commands).toContain("scrape");
  for (const name of commands) {
    expect((await run([name, "--help"])).stdout).toMatch(/\nExamples:\n( {2}.*backtrawl .*\n)+$/);
  }
  expect(await run(["links", "a.example", "--uniq"])).toMatchObject({ code: 2 });
});

test("progress shows the rate and the time left, by bytes where files are read", () => {
  expect(progressLine({ ...noProgress(), inputs: 480, totalInputs: 9600, rows: 480 }, 60)).toMatch(
    /480 of 9,600 · 480\/min · 19 min left/,
  );
  expect(progressLine({ ...noProgress(), bytes: 5e9, totalBytes: 2e12 }, 50)).toMatch(
    /5\.0 GB of 2\.0 TB · 100\.0 MB\/s · 5 h 33 min left/,
  );
});

test("a calendar that finds no room says so", () => {
  const { folder } = withLinks();
  const args = ["-c", 'exec "$@" > /dev/full', "sh", process.execPath, "--require", GUARD, BIN, "calendar", "a.warc"];
  const { status, stderr } = spawnSync("sh", args, { cwd: folder, encoding: "utf8" });
  expect(status, stderr).toBe(1);
  expect(stderr).toMatch(/disk is full/);
});

test("a download's summary counts captures, since its files may be of any type", async () => {
  const { run, write } = shell();
  write(
    "a.warc",
    warc([{ url: "http://a.example/a.pdf", headers: { "Content-Type": "application/pdf" }, body: "%PDF-1" }]),
  );
  expect((await run(["download", "a.warc", "-d", "out"])).stderr).toMatch(/\b1 capture, 1 row/);
});
