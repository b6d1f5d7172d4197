import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { links, mementos, scrape } from "../../dist/index.js";
import { pick } from "../support/command.js";
import { all, times } from "../support/lists.js";
import { NOON, stories, storyUrl } from "../support/stories.js";
import { until } from "../support/time.js";
import { scratchFile, warc } from "../support/warc.js";

const TARGETS = [
  "https://www.a.co.uk/1#top",
  "http://a.co.uk/1",
  "http://blog.a.co.uk/2020/",
  "http://b.co.uk/2020/",
  "http://a.co.uk/logo.png",
];
const body = `${TARGETS.slice(0, 4).map((href, n) => `<a href="${href}">L${n}</a>`)}<img src=/logo.png alt=Logo>`;

test.each([
  [{ kind: "embed" }, [4]],
  [{ sameSite: true }, [0, 1, 2, 4]],
  [{ match: /\/2020\//g }, [2, 3]],
  [{ match: ["BLOG", /\.PNG$/], ignoreCase: true }, [2, 4]],
  [{ match: ["(?i)BLOG", "PNG"] }, [2]],
  [{ match: [] }, [0, 1, 2, 3, 4]],
  [{ matchText: ["^l1$", "logo"], ignoreCase: true }, [1, 4]],
  [{ element: "IMG,iframe" }, [4]],
  [{ in: ["//a[2]", "img"] }, [1, 4]],
  [{ in: "body", element: ["a"], matchText: /[03]/ }, [0, 3]],
  [{ match: "\\.png$", kind: "anchor" }, []],
])("%j keeps the links %j", async (options, indexes) => {
  const file = scratchFile("a.warc", warc([{ url: "http://a.co.uk/", body }]));
  expect(pick(await all(links(file, options)), "target")).toEqual(indexes.map((index) => TARGETS[index]));
});

test("a journal holds one expression as the first release wrote it, and resumes with the same expressions only", async () => {
  const file = scratchFile("a.warc", warc([{ url: "http://a.co.uk/", body }]));
  const output = join(dirname(file), "out.csv");
  await links(file, { match: ["/2020/"] }).writeTo(output);
  const [header] = readFileSync(join(dirname(file), ".backtrawl/out.csv.journal"), "utf8").split("\n");
  expect(JSON.parse(header).fixed.match).toEqual({ source: "\\/2020\\/", flags: "" });
  await links(file, { match: "/2020/" }).writeTo(output, { resume: true });
  for (const other of [{ match: ["/2020/", "png"] }, { match: "/2020/", ignoreCase: true }]) {
    await expect(links(file, other).writeTo(output, { resume: true })).rejects.toThrow("can't be resumed: for match");
  }
});

test("unique gives a target once in the run, whatever its fragment, scheme or www.", async () => {
  const file = scratchFile("a.warc", warc(times(2, () => ({ url: "http://a.co.uk/", body }))));
  expect(pick(await all(links(file, { unique: true, text: true })), "target", "text")).toEqual([
    ["https://www.a.co.uk/1", "L0"],
    [TARGETS[2], "L2"],
    [TARGETS[3], "L3"],
    [TARGETS[4], "Logo"],
  ]);
});

test("jobs chain, and a link leads to its target at the page's date", async () => {
  const { archive } = await stories(["<a href=1>next</a>", { timestamp: "20201003000000", body: "<h1>Then</h1>" }]);
  const options = { archive: archive.address };
  const [link] = await all(links(mementos(storyUrl(0), options), options));
  expect(link.memento).toBe(archive.memento(NOON, storyUrl(1)));
  const rows = await all(scrape(links(mementos(storyUrl(0), options), options), { fields: { title: "h1" } }));
  expect(pick(rows, "title", "date", "status")).toEqual([["Then", "2020-10-03T00:00:00Z", 200]]);
});

test("requests overlap and answer out of order, while rows keep the inputs' order", async () => {
  let [open, most] = [0, 0];
  const intercept = async (request) => {
    most = Math.max(most, ++open);
    await until(() => most >= 5 && (!request.url.endsWith("/0") || archive.replays().length > 10));
    open--;
  };
  const { archive, addresses } = await stories(
    times(20, () => "<a href=x></a>"),
    { intercept },
  );
  const rows = await all(links(addresses, { archive: archive.address, connections: 5 }));
  expect([pick(rows, "source"), most]).toEqual([times(20, storyUrl), 5]);
});

test("a job does nothing until it is read, and little more than is read", async () => {
  const { archive, addresses } = await stories(times(300, () => "<a href=x></a>"));
  const rows = links(addresses, { archive: archive.address, connections: 2 });
  // A job that worked unread would get at least as far as one that is read to its end meanwhile.
  const other = await stories(times(20, () => "<a href=x></a>"));
  const runOther = () => all(links(other.addresses, { archive: other.archive.address, connections: 1 }));
  await runOther();
  expect(archive.requests).toEqual([]);
  await rows.next();
  await runOther();
  await rows.return();
  expect(archive.requests.length).toBeLessThanOrEqual(8);
});

test("an abort ends a job that is waiting for a server", async () => {
  const stop = new AbortController();
  const intercept = () => !stop.abort(new Error("enough"));
  const { archive, addresses } = await stories(["<p>"], { intercept });
  await expect(all(links(addresses, { archive: archive.address, signal: stop.signal }))).rejects.toThrow("enough");
});
