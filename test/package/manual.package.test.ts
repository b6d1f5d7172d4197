import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { GUARD, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { warc } from "../support/warc.js";
import { runBlocks, runExamples } from "./examples.js";

const pages = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs", { recursive: true }).map((name) => join("docs", name)),
]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(path, "utf8") }));

/** Blocks marked `run` work offline, one after another, beside the sample collection. */
const runnable = pages
  .map(({ path, text }) => ({ path, blocks: runBlocks(text) }))
  .filter(({ blocks }) => blocks.length > 0);

test.each(runnable)("the examples in $path run", ({ blocks }) => {
  const { status, stderr } = runExamples(blocks);
  expect(status, stderr).toBe(0);
});

test("the demo runs", () => {
  const { status, stdout, stderr } = spawnSync("node", ["--require", GUARD, "examples/demo.js"], { encoding: "utf8" });
  expect([status, stdout], stderr).toEqual([0, expect.stringMatching(/made up.*Captures a day.*City desk/s)]);
});

test("every link in the manual leads to a file", () => {
  const targets = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(dirname(path), target)),
  );
  expect(targets.length).toBeGreaterThan(10);
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});

test("the reference names every command and flag, and the examples use no others", async () => {
  const { run } = shell();
  const reference = readFileSync("docs/commands.md", "utf8");
  const commands = [...(await run(["--help"])).stdout.matchAll(/^ {2}([a-z]+) {2,}\S/gm)].map(([, name]) => name);
  const problems = [];
  for (const command of commands) {
    const help = (await run([command, "--help"])).stdout;
    const flags = [...help.matchAll(/^ {2}(?:-\w, )?(--[a-z0-9-]+)/gm)].map(([, flag]) => flag);
    const names = [`## ${command}`, ...flags];
    problems.push(
      ...names
        .filter((name) => !new RegExp(`${name}\\b`).test(reference))
        .map((name) => `${command}: ${name} is missing`),
    );
    for (const { path, text } of [...pages, { path: "--help", text: help }]) {
      const uses = text.replaceAll("\\\n", " ").match(new RegExp(`backtrawl ${command} [^|\`#\n]*`, "g")) ?? [];
      const unknown = (uses.join(" ").match(/(?<= )--[a-z0-9-]+/g) ?? []).filter((flag) => !flags.includes(flag));
      problems.push(...unknown.map((flag) => `${path}: ${command} has no ${flag}`));
    }
  }
  expect(problems).toEqual([]);
});

test("the job that the architecture page adds, as one folder and one line, compiles and runs", () => {
  const blocks = [...readFileSync("docs/architecture.md", "utf8").matchAll(/^```ts\n(.*?)^```/gms)];
  const [work, entry, line] = blocks.map(([, code]) => code);
  const folder = scratchFolder();
  for (const name of ["src", "package.json", "tsconfig.json"]) cpSync(name, join(folder, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  mkdirSync(join(folder, "src/jobs/sizes"));
  writeFileSync(join(folder, "src/jobs/sizes/work.ts"), work);
  writeFileSync(join(folder, "src/jobs/sizes/index.ts"), entry);
  appendFileSync(join(folder, "src/jobs/index.ts"), line);
  writeFileSync(join(folder, "a.warc"), warc([{ url: "http://a.example/", body: "<p>12" }]));
  const run = (command, ...args) => spawnSync(command, args, { cwd: folder, encoding: "utf8" });
  expect(run("node_modules/.bin/tsc")).toMatchObject({ status: 0, stdout: "" });
  const { stdout, stderr } = run("node", "--require", GUARD, "dist/cli/main.js", "sizes", "a.warc");
  expect(stdout, stderr).toBe("url,bytes\nhttp://a.example/,5\n");
});
