// A study from a stranger is data.
import { hash } from "node:crypto";
import { existsSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { links, rerun, scrape } from "../../../dist/index.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";
import { desk, editStep, HOME, harvest, snapshot, stepAt, textOf, verdicts, write } from "../../support/study.js";

/** A study of one sound step, beside a WARC file that is none of its business. */
async function stranger() {
  const made = await desk();
  write("private/a.warc.gz", harvest("secret"));
  await scrape(HOME, { ...made.kept, at: "2020-10", fields: { t: "h1" } }).writeTo("study/t.csv");
  return made;
}

/** Puts these variants of the sound step in its place, and gives the verdicts. */
function verdictsOn(changes) {
  const step = stepAt(1);
  for (const [n, change] of changes.entries()) {
    write(
      `study/steps/${String(n + 1).padStart(3, "0")}.json`,
      typeof change === "string" ? change : JSON.stringify({ ...step, ...change }),
    );
  }
  return verdicts();
}

const digestOf = (path) => ({ sha256: hash("sha256", readFileSync(path)), bytes: readFileSync(path).length });

test("only reading jobs with known options run, and nothing is written outside", async () => {
  const { folder } = await stranger();
  const { options, wrote } = stepAt(1);
  const refusals = [
    [{ job: "publish" }, '"publish" is not a command'],
    [{ job: "rerun" }, '"rerun" is not a command'],
    ...["queue", "collection", "recipe", "cookies", "scratch", "dir", "__proto__"].map((name) => [
      { options: { ...options, [name]: "x" } },
      `"${name}" is not an option`,
    ]),
    [{ output: "../out.csv" }, '"output" must be a path inside the study'],
    [{ wrote: [{ ...wrote[0], file: `${folder}/out.csv` }] }, '"wrote" must be'],
    [{ options: { at: [[{ toString: 1 }]] } }, '"options" must be'],
    [{ inputs: [{ row: `${folder}/private/a.warc.gz`, rows: "a" }] }, '"inputs" must be'],
    [{ empty_folders: ["http:"] }, "none of the files that it recorded"],
    [{ wrote: [] }, "names no output"],
    [{ job: "download", dir: "../out" }, '"dir" must be'],
    [{ job: "download", options: { wacz: `${folder}/out.wacz` } }, "not a path inside the study"],
    [{ job: "graph", options: { nodes: "../../../../out.csv" } }, "not a path inside the study"],
    [{ read: [{ path: `${"../".repeat(99)}${folder}/out.csv`, ...wrote[0] }] }, "none of the files that it recorded"],
    [{ read: [{ path: "a/.backtrawl/format.json", ...wrote[0] }] }, "none of the files that it recorded"],
    [{ read: [{ path: "a", ...wrote[0], file: "../private/a.warc.gz" }] }, '"read" must be'],
    ['{"format_version": 2}', "written by a newer backtrawl (format 2"],
    ['{"format_version": 1, "job"', "is not valid JSON"],
    ["null", "has no format_version"],
  ];
  const found = await verdictsOn([...refusals.map(([change]) => change), {}]);
  expect(found).toEqual([...refusals.map(([, why]) => expect.stringContaining(why as string)), "same"]);
  expect(found.filter((verdict) => verdict.startsWith("failed: "))).toHaveLength(refusals.length);
  expect(snapshot(".").filter(([name]) => String(name).startsWith("out"))).toEqual([]);
});

test("nothing outside is read, by an input, an option, a cell or a link, and no server is asked", async () => {
  const { folder } = await stranger();
  const live = await site({ "/": "<h1>secret</h1>" });
  const [file, page] = [`${folder}/private/a.warc.gz`, "http://secret.example/"];
  const [address, climbing] = [pathToFileURL(file).href, "../".repeat(12) + file];
  const cells = [
    `${file},,,`,
    `${climbing},,,`,
    `,${address}/2016/${page},,`,
    `,file://${"/..".repeat(12)}${file}/2016/${page},,`,
    `,,${page},${file}`,
  ];
  write(
    "study/cells.csv",
    `warc,memento,url,read_from,date\n${cells.map((row) => `${row},2016-09-06T09:24:50Z\n`).join("")}`,
  );
  symlinkSync(file, "study/link.warc.gz");
  const fields = { t: "h1" };
  const found = await verdictsOn([
    { inputs: [file], options: { fields } },
    { inputs: [climbing], options: { fields } },
    { inputs: [{ rows: file }] },
    {
      inputs: ["a.warc.gz"],
      options: { fields },
      read: [{ path: "a.warc.gz", file: "link.warc.gz", ...digestOf(file) }],
    },
    {
      inputs: ["cells.csv", live.url],
      options: { fields },
      read: [{ path: "cells.csv", file: "cells.csv", ...digestOf("study/cells.csv") }],
    },
    { id: "other", inputs: [page], options: { fields, from: "2016", archive: [file, address, climbing] } },
    {
      id: "other",
      inputs: [page],
      options: { fields, from: "2016" },
      environment: { BACKTRAWL_ARCHIVE: file, NODE_OPTIONS: "--bad" },
    },
    { options: { fields, originals: file } },
  ]);
  expect(found.map((verdict) => verdict.split(":")[0])).toEqual([
    "failed",
    "failed",
    "failed",
    "failed",
    "differs",
    "differs",
    "differs",
    "failed",
  ]);
  expect(found.join()).not.toMatch(/,secret/);
  expect(live.requests).toEqual([]);
});

test("an output, a step or the kept pages that are links out of the study count as missing", async () => {
  await stranger();
  for (const [name, verdict] of [
    ["t.csv", "t.csv is missing"],
    ["archive", "lacks a response"],
    ["steps/001.json", "link out of the folder"],
  ]) {
    const outside = `${process.cwd()}/${name.replace("/", "-")}`;
    renameSync(`study/${name}`, outside);
    symlinkSync(outside, `study/${name}`);
    expect(await verdicts()).toEqual([expect.stringContaining(verdict)]);
  }
});

test("a stranger's text stays text in the rows, the messages and the report", async () => {
  const { kept } = await desk();
  const evil = "<script>alert(1)</script>\x1b[2J\nStep 9: forged\u202E";
  await links(HOME, { ...kept, at: "2020-10" }).writeTo("study/links.csv");
  editStep(1, () => ({
    software: evil,
    inputs: [evil],
    options: { [evil]: evil },
    counts: { skipped: { [evil]: 1 } },
  }));
  const said = [];
  const rows = await all(
    rerun("study", { report: "methods.html", onFailure: ({ error }) => said.push(error.message) }),
  );
  expect(rows[0].command + said.join().replaceAll("\n  ", "")).not.toMatch(/[\p{Cc}\u202E]/u);
  expect(existsSync("methods.html")).toBe(true);
  expect(textOf("methods.html")).toContain("&lt;script&gt;");
  expect(textOf("methods.html")).not.toMatch(/<script|[^\P{Cc}\n]|\u202E/u);
});
