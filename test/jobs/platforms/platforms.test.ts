import { expect, test } from "vitest";
import { platforms } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { csvOf, lines, link, saved, writeSampleLibrary, xml } from "../../support/links.js";
import { all } from "../../support/lists.js";

const counted = async (inputs, options = {}) => lines(await all(platforms(inputs, options)));
const to = (...targets) => targets.map((target) => link("http://a.nl/", target));

test("links, pages and sites are counted by period, as a share of the sites that have any link", async () => {
  const rows = [
    ...to("http://jan.hyves.nl/", "http://www.hyves.nl/"),
    link("http://a.nl/#top", "http://hyves.nl/"),
    link("http://www.a.nl/2", "http://hyves.nl/", { kind: "embed" }),
    link("http://b.nl/", "http://b.nl/own"),
    link("http://a.nl/", "https://t.co/x", { date: "2016-01-01T00:00:00Z" }),
  ];
  const expected = ["2010 Hyves 4 2 1 0.5", "2010 Twitter 0 0 0 0", "2016 Twitter 1 1 1 1", "2016 Hyves 0 0 0 0"];
  expect(await counted(rows, { by: "year" })).toEqual(expected);
  expect(await counted(saved(csvOf(rows)), { by: "year" })).toEqual(expected);
  expect(await counted(rows, { kind: "embed" })).toEqual(["all Hyves 1 1 1 0.5"]);
});

test("a platform is told by its host alone", async () => {
  const found = to(
    "http://www.orkut.com.br/",
    "https://PLUS.google.com.:443/1",
    "http://pinterest.co.uk/",
    "http://myspace.com/",
  );
  const others = to(
    "http://google.com/",
    "http://notfacebook.com/",
    "http://facebook.com.c.nl/",
    "http://facebook.com@c.nl/",
    "http://c.nl/t.co/",
  );
  expect(pick(await all(platforms([...found, ...others])), "platform")).toEqual([
    "Google+",
    "MySpace",
    "Orkut",
    "Pinterest",
  ]);
});

test("accounts are counted apart from share buttons and widgets", async () => {
  const rows = [
    ...to("https://twitter.com/Jan", "http://twitter.com/#!/jan", "https://twitter.com/share?url=x"),
    link("http://a.nl/", "https://twitter.com/jan", { kind: "embed" }),
  ];
  expect(await counted(rows, { accounts: true })).toEqual([
    "all Twitter jan profile 2 1 1 1",
    "all Twitter  share 1 1 1 1",
    "all Twitter  widget 1 1 1 1",
  ]);
});

const LISTED = to("http://www.forum.nl/", "http://fok.example/", "http://sub.forum.nl/", "http://facebook.com/");

test.each([
  ["plain", "platform,host\nForum,forum.nl\nForum,fok.example\nSub,sub.forum.nl\n"],
  [
    "from a spreadsheet",
    "\ufeffOur list\r\n\r\nDomain;Name\r\n https://www.Forum.nl/ ;Forum\r\n;\r\n*.fok.example;FORUM\r\nsub.forum.nl;Sub\r\n",
  ],
  ["with several hosts in a cell", 'platform,hosts,note\nForum,"forum.nl, fok.example",old\nSub,sub.forum.nl,\n'],
  ["with a second column of hosts", "Platform Name,host,Host 2\nForum,forum.nl,fok.example\nSub,sub.forum.nl,\n"],
  [
    "with a page about each",
    "platform,hosts,url\nForum,forum.nl fok.example,https://facebook.com/\nSub,sub.forum.nl,\n",
  ],
  ["with short links apart", "platform,url,short\nForum,forum.nl,fok.example\nSub,sub.forum.nl,\n"],
  ["with rows of any length", "Sub,sub.forum.nl\nForum,forum.nl,fok.example\n"],
  ["with colons", "Forum: forum.nl, fok.example\nSub: sub.forum.nl, sub.example\n"],
  ["with a name that looks like a host", "Last.fm,last.fm\nForum,forum.nl\nForum,fok.example\nSub,sub.forum.nl\n"],
  ["without a header", "Forum,forum.nl\nForum,fok.example\nSub,sub.forum.nl\n"],
  [
    "in JSON",
    '[{"platform": "Forum", "hosts": ["forum.nl", "fok.example"]},\n{"platform": "Sub", "hosts": ["sub.forum.nl"]}]',
  ],
])("a list %s replaces the built-in one", async (_, text) => {
  expect(await counted(LISTED, { list: saved(text) })).toEqual(["all Forum 2 1 1 1", "all Sub 1 1 1 1"]);
});

test("in a list of hosts alone, each is a platform", async () => {
  expect(await counted(LISTED, { list: saved("# ours\nforum.nl\n") })).toEqual(["all forum.nl 2 1 1 1"]);
});

test.each([
  ["platform,host\nA,a.nl\nB,a.nl\n", "line 3: a.nl is listed for A too"],
  ["platform,host\nA,a.nl/groups\n", "has a path"],
  ["platform,host\nA,\n", "line 2: the row has no host"],
  ["platform,host\nA,facebook\n", "is not a host"],
  ["platform,host\n", "lists no platform"],
  ["a.nl, b.nl, c.nl\n", "one platform or several"],
  ["a.nl\nhyves\nb.nl\n", 'line 2: "hyves" is not a host'],
  ["naam,adres\nA,a.nl\n", "needs a header"],
])("the list %j is refused", async (text, message) => {
  await expect(counted(LISTED, { list: saved(text) })).rejects.toThrow(message);
});

test("the chart has a bar for each platform and period, as high as its share", async () => {
  const { run, read, folder, write } = shell();
  writeSampleLibrary(folder);
  write("list.csv", "platform,host\n<Hyves> & co,hyves.nl\n");
  expect((await run(["platforms", "harvests.csv", "--by", "year", "--list", "list.csv", "-o", "chart.svg"])).code).toBe(
    0,
  );
  const find = xml(read("chart.svg"), "http://www.w3.org/2000/svg");
  const bars = ["2010: 58% (7 sites)", "2013: 17% (2 sites)", "2016: 0% (0 sites)", "2019: 0% (0 sites)"];
  expect(find("//g:rect/g:title")).toEqual(bars.map((bar) => `<Hyves> & co, ${bar}`));
  const [first, second, third] = find("//g:rect[g:title]/@height").map(Number);
  expect(first / second).toBeCloseTo(3.5, 1);
  expect(third).toBe(0);
});
