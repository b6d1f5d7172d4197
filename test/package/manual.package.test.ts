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
import { PACKAGE, rowsNotWritten, runBlocks, runExamples } from "./examples.js";

const pages = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(PACKAGE, "docs"), { recursive: true }).map((name) => join("docs", name)),
]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(join(PACKAGE, path), "utf8") }));

/** Blocks marked `run` work offline, one after another. */
const runnable = pages.filter(({ text }) => runBlocks(text).length > 0 || text.includes("<!-- rows of"));

test.each(runnable)("the examples in $path run, and give what the page shows", ({ text }) => {
  const folder = scratchFolder();
  const { status, stderr, problems } = runExamples(runBlocks(text), folder);
  expect(status, stderr).toBe(0);
  expect([...problems, ...rowsNotWritten(text, folder)].join("\n\n")).toBe("");
});

test("a page that shows other output than its examples give is found out", () => {
  const page =
    "```console run\n$ echo a,b > t.csv; echo 1,23 >> t.csv; cat t.csv\na,…\n1,2\n```\n" +
    "<!-- rows of t.csv -->\n\n| b |\n| --- |\n| 2… |\n| 24 |\n";
  const folder = scratchFolder();
  expect(runExamples(runBlocks(page), folder).problems).toEqual([expect.stringContaining("doesn't print: 1,2\n")]);
  expect(rowsNotWritten(page, folder)).toEqual(["t.csv has no row 24"]);
  expect(runExamples(runBlocks("```console run exit=3\n$ true\n```\n")).status).toBe(1);
});

test("the demo runs", () => {
  const { status, stdout, stderr } = spawnSync("node", ["--require", GUARD, "examples/demo.js"], { encoding: "utf8" });
  expect([status, stdout], stderr).toEqual([0, expect.stringMatching(/made up.*Captures a day.*City desk/s)]);
});

/** The anchors that GitHub gives a page's headings. */
const anchorsIn = (text) =>
  [...text.replace(/^```.*?^```/gms, "").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file, and to a heading there", () => {
  const links = pages.flatMap(({ path, text }) =>
    [...text.replace(/^```.*?^```/gms, "").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(
      ([, file, anchor]) => ({
        path,
        target: file ? join(dirname(path), file) : path,
        anchor,
      }),
    ),
  );
  const leads = ({ target, anchor }) =>
    existsSync(target) && (!anchor || anchorsIn(readFileSync(target, "utf8")).includes(anchor));
  expect(links.length).toBeGreaterThan(10);
  expect(
    links.filter((link) => !leads(link)).map(({ path, target, anchor }) => `${path}: ${target}#${anchor ?? ""}`),
  ).toEqual([]);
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
  for (const name of ["src", "scripts", "package.json", "tsconfig.json"])
    cpSync(name, join(folder, name), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  mkdirSync(join(folder, "src/jobs/sizes"));
  writeFileSync(join(folder, "src/jobs/sizes/work.ts"), work);
  writeFileSync(join(folder, "src/jobs/sizes/index.ts"), entry);
  appendFileSync(join(folder, "src/jobs/index.ts"), line);
  writeFileSync(join(folder, "a.warc"), warc([{ url: "http://a.example/", body: "<p>12" }]));
  const run = (command, ...args) => spawnSync(command, args, { cwd: folder, encoding: "utf8" });
  expect(run("node_modules/.bin/tsc")).toMatchObject({ status: 0, stdout: "" });
  expect(run("node", "scripts/build-wasm.js")).toMatchObject({ status: 0 });
  const { stdout, stderr } = run("node", "--require", GUARD, "dist/cli/main.js", "sizes", "a.warc");
  expect(stdout, stderr).toBe("url,bytes\nhttp://a.example/,5\n");
});
