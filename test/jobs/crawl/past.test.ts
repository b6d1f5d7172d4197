import { expect, test } from "vitest";
import { scrape } from "../../../dist/index.js";
import { pick } from "../../support/command.js";
import { site } from "../../support/server.js";
import { wayback } from "../../support/wayback.js";
import { asked, crawled, page } from "./sites.js";

const title = { fields: { title: "h1" } };
const held = (url, body, timestamp = "20050601000000") => ({ url, timestamp, body });
const heldRedirect = (url, location) => ({ url, timestamp: "20050601000000", status: 301, location });
const at = (archive) => ({ ...title, at: "2005-06-01", archive: archive.address });
const titles = ({ table }) => pick(table("extracted.csv"), "title");

test("each page is the one nearest the date, and no other capture reaches the collection", async () => {
  const archive = await wayback([
    held("http://old.example/", page("Home", "/a", "/late", "/never", "/moved", "/away", "https://www.old.example/a")),
    held("http://www.old.example/a", page("A", "/b"), "20050625000000"),
    held("http://old.example/b", page("B May"), "20050520000000"),
    held("http://old.example/b", page("B June"), "20050626000000"),
    held("http://old.example/late", page("Late"), "20120101000000"),
    heldRedirect("http://old.example/moved", "/b"),
    heldRedirect("http://old.example/away", "http://other.example/page"),
    held("http://other.example/page", page("Other")),
  ]);
  const result = await crawled("old.example", at(archive));
  expect(titles(result)).toEqual(["Home", "A", "B May"]);
  expect(result.byPath["/b"]).toMatchObject({ depth: 1, links_in: 2, date: "2005-05-20T00:00:00Z" });
  expect(result.byPath["/late"].error).toMatch(/2012-01-01.*--within/);
  expect(result.skipped).toEqual({ "/moved": "redirect", "/away": "redirect", "/page": "out of scope" });
  expect(asked(archive).filter((path) => /other\.example|robots/.test(path))).toEqual([]);
  const kept = [];
  for await (const row of scrape(result.dir, title)) kept.push(row.title);
  expect(kept.sort()).toEqual(["A", "B May", "Home"]);
});

test("skipped.csv spells a page as pages.csv does, so that the two join", async () => {
  const archive = await wayback([
    held("https://www.old.example/", page("Home", "/moved", "http://other.example/")),
    heldRedirect("https://www.old.example/moved", "/a"),
    held("https://www.old.example/a", page("A")),
  ]);
  const { table } = await crawled("old.example", at(archive));
  const [home, a] = pick(table("pages.csv"), "url");
  expect(home).toBe("https://www.old.example/");
  expect(pick(table("skipped.csv"), "linked_from", "detail")).toEqual([
    [home, a],
    [home, ""],
  ]);
});

test("a memento's address is a start at its date, and an archive's spelling doesn't widen the scope", async () => {
  const archive = await wayback([
    held("http://old.example/Blog", page("Blog", "/blog/", "/blog/a", "/shop")),
    held("http://old.example/Blog/A", page("A")),
    held("http://old.example/shop", page("Shop")),
  ]);
  const start = archive.memento("20050601000000", "http://old.example/blog/");
  expect(titles(await crawled(start, { ...title, archive: archive.address }))).toEqual(["Blog", "A"]);
});

const SITES = ["a", "b", "c"].flatMap((name) => [
  held(`http://${name}.example/`, page(name, "/more", `http://news.${name}.example/`, "http://a.example/")),
  held(`http://${name}.example/more`, page(`${name} more`)),
  held(`http://news.${name}.example/`, page(`${name} news`)),
]);

test("--scope domain takes in subdomains, and a second name of a site adds no page", async () => {
  const archive = await wayback([...SITES, heldRedirect("http://alias.example/", "http://a.example/")]);
  const result = await crawled(["alias.example", "a.example"], { ...at(archive), scope: "domain" });
  expect(titles(result)).toEqual(["a", "a more", "a news"]);
});

test("shards are together exactly the whole, whatever the order of the starts", async () => {
  const archive = await wayback(SITES);
  const starts = ["c.example", "a.example", "b.example"];
  const whole = titles(await crawled(starts, at(archive)));
  expect(whole).toEqual(["c", "c more", "a", "a more", "b", "b more"]);
  const first = titles(await crawled(starts, { ...at(archive), shard: "1/2" }));
  const second = titles(await crawled(starts.toReversed(), { ...at(archive), shard: "2/2" }));
  expect([first, second]).toEqual([whole.slice(0, 4), whole.slice(4)]);
  expect((await crawled(starts, { ...at(archive), shard: "4/4" })).rows).toEqual([]);
});

test("the archive stands in for a dead page only when asked to, and never for robots.txt", async () => {
  const live = await site({ "/": page("Home", "/gone") });
  const archive = await wayback([
    held(`${live.url}/gone`, page("Gone")),
    { ...held(`${live.url}/robots.txt`, "User-agent: *\nDisallow: /"), type: "text/plain" },
  ]);
  const options = { ...title, archive: archive.address };
  expect([titles(await crawled(live.url, options)), archive.requests]).toEqual([["Home"], []]);
  const result = await crawled(live.url, { ...options, mode: "fallback" });
  expect(titles(result)).toEqual(["Home", "Gone"]);
  expect(pick(result.rows, "read_from")).toEqual(["live", archive.memento("20050601000000", `${live.url}/gone`)]);
});

test("a page that the archive holds only with its session is found, and once", async () => {
  const archive = await wayback([
    held("http://old.example/", page("Home", "/a?CFID=1", "/a?CFID=2", "/b?CFID=1")),
    held("http://old.example/a?CFID=1", page("A")),
    held("http://old.example/b", page("B")),
  ]);
  expect(titles(await crawled("old.example", at(archive)))).toEqual(["Home", "A", "B"]);
});
