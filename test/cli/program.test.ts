import { expect, test } from "vitest";
import { pick, shell } from "../support/command.js";
import { site } from "../support/server.js";
import { warc } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

test.each([
  ["scrape a.example --at 2012 --at 2014 -f t=h1", /--at is given twice.*--from and --to/],
  ["links a.warc -o a.csv --output=b.csv", /--output \(-o\) is given twice.*Keep one/],
  ["links a.warc -oa.csv -qo b.csv", /--output \(-o\) is given twice/],
  ["links a.warc --threads=1 --threads 2", /--threads is given twice/],
  ["graph a.warc --kind anchor --kind embed", /--kind is given twice.*leave it out/],
  ["crawl a.example -d one -d two", /--dir \(-d\) is given twice/],
  ["worker --queue redis://:secret@127.0.0.1:1 --queue redis://:secret@127.0.0.1:2", /--queue is given twice/],
])("%s is wrong usage", async (line, message) => {
  const { code, stderr } = await shell().run(line.split(" "));
  expect(stderr).toMatch(message);
  expect(stderr).not.toContain("secret");
  expect(code).toBe(2);
});

test("expressions add up, and a switch or a value that is given again changes nothing", async () => {
  const { rows, write } = shell();
  write("a.warc", warc([{ url: "http://x.example/", body: "<a href=one></a><a href=two></a><a href=three></a>" }]));
  const line =
    "links a.warc --match ONE --match=TWO -i --ignore-case --kind anchor --kind=anchor --threads 1 --threads 01";
  expect(pick(await rows(line.split(" ")), "target")).toEqual(["http://x.example/one", "http://x.example/two"]);
});

test.each(["links", "mementos", "crawl", "scrape"])("%s takes a regular expression, and so -i", async (command) => {
  const { stdout } = await shell().run([command, "--help"]);
  expect(stdout).toContain("<regex>");
  expect(stdout).toContain("-i, --ignore-case");
});

test("a run that gives no row still ends with its summary", async () => {
  const { run, write } = shell();
  write("links.csv", "source,target,kind,date\nhttp://a.example/,http://a.example/b,anchor,2020-01-01\n");
  expect((await run(["graph", "links.csv"])).stderr).toMatch(/^0 edges/);
});

test.each([
  ["crawl", "-d", "out"],
  ["download", "-d", "out"],
  ["capture", "-d", "out", "--tsa", "none"],
])("%s takes --resume from the first run on, and tries a temporary failure again with it", async (...command) => {
  const pages = { "/": '<a href="/b">b</a>', "/b": { status: 500, headers: { "retry-after": "0" } } };
  const { url } = await site(pages);
  const { run } = shell({ BACKTRAWL_ARCHIVE: (await wayback([])).address });
  const args = [...command, `${url}/`, `${url}/b`, "--resume"];
  expect((await run(args)).code).toBe(3);
  pages["/b"] = "<h1>b</h1>";
  expect(await run(args)).toMatchObject({ code: 0 });
});

test("a flag that a command can make nothing of says what to give instead", async () => {
  const { run, write } = shell();
  write("a.warc", warc([{ url: "http://x.example/", body: "<a href=one></a>" }]));
  expect((await run(["links", "a.warc", "--assets"])).stderr).toMatch(/Without --render.*crawl or download/);
  expect((await run(["download", "a.warc", "--assets", "-d", "out"])).stderr).not.toContain("--render");
  expect(await run(["crawl", "x.example", "--scope", "exact", "-d", "site"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--depth 0"),
  });
});
