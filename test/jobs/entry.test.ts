import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as library from "../../dist/index.js";
import { JOBS, jobNamed } from "../../dist/jobs/descriptions.js";
import * as list from "../../dist/jobs/index.js";
import { shell } from "../support/command.js";
import { scratchFile, warc } from "../support/warc.js";

const PAGES = warc([{ url: "http://a.example/", body: "<h1>Title</h1><a href=1></a><a href=2></a><a href=3></a>" }]);

test("each job in the list has one description, an export of the same name, and a command", async () => {
  const names = JOBS.map(({ name }) => name);
  expect(names.toSorted()).toEqual(Object.keys(list).toSorted());
  expect(Object.keys(library)).toEqual(expect.arrayContaining(names));
  const { stdout } = await shell().run(["--help"]);
  expect([...stdout.matchAll(/^ {2}([a-z]+) {2,}\S/gm)].map(([, name]) => name)).toEqual([...names, "view", "worker"]);
});

test.each([
  ["links", undefined],
  ["search", "bytes"],
  ["scrape", "trees"],
])("a worker finds the work of %s, and its tuning, by name", (name, tuning) => {
  expect(jobNamed(name)?.tuning).toBe(tuning);
  expect(readFileSync(jobNamed(name).work, "utf8")).toContain("function pageWork");
});

test("rows that are asked for before their job has loaded come in order, and the job can be left", async () => {
  const rows = library.links(scratchFile("a.warc", PAGES));
  const first = await Promise.all([rows.next(), rows.next()]);
  expect(first.map(({ value }) => value.target)).toEqual(["http://a.example/1", "http://a.example/2"]);
  await rows.return();
  expect(await rows.next()).toEqual({ done: true, value: undefined });
});

test.each(["links a.warc", "scrape a.warc -f title=h1", "scrape a.warc --recipe recipe.json"])(
  "%s takes --delay",
  async (line) => {
    const { run, write } = shell();
    write("a.warc", PAGES);
    write("recipe.json", JSON.stringify({ fields: { title: "h1" }, delay: 0.5 }));
    expect(await run([...line.split(" "), "--delay", "0.1", "--quiet"])).toMatchObject({ code: 0, stderr: "" });
  },
);
