import { expect, test } from "vitest";
import { graph } from "../../../dist/index.js";
import { pick, shell } from "../../support/command.js";
import { csvOf, lines, link, saved, xml } from "../../support/links.js";
import { all } from "../../support/lists.js";

const PREFIXES = `name,url
Home,home.example
Org,https://www.example.org/
Org news,example.org/news/*
Acme,facebook.com/acme
Acme,twitter.com/#!/acme
Acme,facebook.com/profile.php?id=12
State,*.gov.example
Health,health.gov.example
Bücher,bücher.example/ä
`;

test.each([
  ["http://example.org", "Org"],
  ["https://user@WWW.Example.org.:443/a#b", "Org"],
  ["http://example.org/newsletter", "Org"],
  ["http://www.example.org/news", "Org news"],
  ["http://example.org/%6Eews/2020?a", "Org news"],
  ["http://example.org.evil.test/", undefined],
  ["http://example.organic/", undefined],
  ["http://blog.example.org/", undefined],
  ["http://example.org:8080/", undefined],
  ["https://www.facebook.com/Acme/photos", "Acme"],
  ["https://facebook.com/acme?ref=1", "Acme"],
  ["https://facebook.com/acme2", undefined],
  ["https://facebook.com/profile.php?id=12&ref=1", "Acme"],
  ["https://facebook.com/profile.php?id=123", undefined],
  ["https://twitter.com/acme", "Acme"],
  ["https://twitter.com/#!/acme/status/1", "Acme"],
  ["https://twitter.com/#!/other", undefined],
  ["http://gov.example/", "State"],
  ["http://a.b.gov.example/x", "State"],
  ["http://www.health.gov.example/x", "Health"],
  ["http://notgov.example/", undefined],
  ["http://bücher.example/ä/1", "Bücher"],
])("%s belongs to %s", async (target, actor) => {
  const rows = [link("http://home.example/", target)];
  for (const input of [rows, saved(csvOf(rows))]) {
    expect(pick(await all(graph(input, { actors: saved(PREFIXES) })), "target")).toEqual(actor ? [actor] : []);
  }
});

const ACTORS = `Name;URL;sector;staff;zip;id
A & Co;a.example;"food <""raw"">";12;0123;x
A & Co;social.example/a;trade;;;
B's;b.example;;3;4567;y
Quiet;quiet.example;state;;;z
`;
const LINKS = [
  link("http://a.example/", "http://b.example/1"),
  link("http://social.example/a/1", "http://b.example/2"),
  link("http://a.example/", "http://social.example/a"),
  link("http://a.example/", "http://other.example/"),
  link("http://a.example/", "http://social.example/b"),
  link("http://other.example/", "http://b.example/", { date: "2011-01-01T00:00:00Z" }),
];

function study() {
  const sh = shell();
  sh.write("links.csv", csvOf(LINKS));
  sh.write("actors.csv", `\uFEFF${ACTORS.replaceAll("\n", "\r\n")}`);
  return { ...sh, graph: (...args) => sh.run(["graph", "links.csv", "--actors", "actors.csv", ...args]) };
}

test("every actor is a node in every period, with its attributes, and other links are counted", async () => {
  const { graph, table } = study();
  const { stderr } = await graph("--by", "year", "-o", "edges.csv", "--nodes", "nodes.csv");
  expect(stderr).toContain("links to no actor: 2; links from no actor: 1");
  expect(lines(table("edges.csv"))).toEqual(["2010 A & Co B's anchor 2"]);
  const nodes = table("nodes.csv");
  expect(pick(nodes.slice(0, 3), "id", "in_weight", "out_degree", "sector", "staff", "zip", "actor_id")).toEqual([
    ["A & Co", "0", "1", 'food <"raw">; trade', "12", "0123", "x"],
    ["B's", "2", "0", "", "3", "4567", "y"],
    ["Quiet", "0", "0", "state", "", "", "z"],
  ]);
  expect(pick(nodes.slice(3), "period", "pagerank")).toEqual(Array(3).fill(["2011", "0.333333333"]));
});

test.each([[[]], [["--by", "year"]]])("with %j, GEXF and GraphML hold the attributes", async (by) => {
  const { graph, read } = study();
  await Promise.all([graph(...by, "-o", "a.gexf"), graph(...by, "-o", "a.graphml")]);
  const values = ['food <"raw">; trade', "12", "0123", "x"];
  const gexf = xml(read("a.gexf"), "http://gexf.net/1.3");
  expect(gexf("//g:node/@label")).toEqual(["A & Co", "B's", "Quiet"]);
  expect(gexf("//g:attributes[@mode='static']/g:attribute[@type='string']/@title")).toEqual([
    "sector",
    "zip",
    "actor_id",
  ]);
  expect(gexf("//g:node[1]//g:attvalue[@for=//g:attribute[@id!=@title]/@id]/@value")).toEqual(values);
  const graphml = xml(read("a.graphml"), "http://graphml.graphdrawing.org/xmlns");
  expect(graphml("//g:key[@attr.name='staff']/@attr.type")).toEqual(["long"]);
  expect(graphml("//g:node[1]/g:data[@key=//g:key[@id!=@attr.name]/@id]")).toEqual(values);
});

test("in a list of URLs alone each is an actor, and self-links stay inside actors", async () => {
  const actors = saved("https://www.a.example/\nsocial.example/a\n", "actors.txt");
  const own = link("http://a.example/", "http://a.example/1");
  const outside = link("http://other.example/", "http://other.example/1");
  expect(lines(await all(graph([...LINKS, own, outside], { actors, selfLinks: true })))).toEqual([
    "all a.example a.example anchor 1",
    "all a.example social.example/a anchor 1",
  ]);
});

test.each([
  ["name,url\n", "lists no actor"],
  ["org,url\nA,a.example\n", "needs a header with the columns name and url. It has: org, url"],
  ["name,url,x,X\nA,a.example,1,2\n", "two columns are named"],
  ["name,url\n,a.example\n", "line 2: the row has no name"],
  ["name,url\nA,\n", "line 2: the row has no url"],
  ["name,url\nA,unknown\n", 'line 2: "unknown" is not a URL'],
  ["name,url\nA,a.example/x; b.example\n", "holds several URLs"],
  ["name,url\nA,a.example/*/x\n", "can't have a * there"],
  ["name,url\nA,a.example\nB,https://www.a.example/\n", "line 3: a.example is listed for A too"],
])("the table %j is refused", async (content, message) => {
  await expect(all(graph(LINKS, { actors: saved(content) }))).rejects.toThrow(message);
});

test("actors don't go with a level, and their table is never written over", async () => {
  const { graph } = study();
  expect(await graph("--level", "host")).toMatchObject({ code: 2, stderr: expect.stringContaining("--level") });
  for (const flag of ["-o", "--nodes"]) expect(await graph(flag, "actors.csv", "--force")).toMatchObject({ code: 2 });
});

test.each([
  ["a.example/news (old)", "has text after a space"],
  ["a.example/news b.example", "holds several URLs"],
  ["a.example,b.example", "holds several URLs"],
  ["https://a.example,", 'ends with ","'],
])("an actor at %s, which no link could match, is refused", async (url, problem) => {
  const actors = saved(`name,url\nA,"${url}"\n`);
  await expect(all(graph([], { actors }))).rejects.toThrow(`line 2: "${url}" ${problem}`);
});

test("invisible marks around an actor's URL are no part of it", async () => {
  const actors = saved("name,url\nA,\u200bhttps://a.example\nB,b.example/news\u200e\n");
  const rows = await all(graph([link("http://a.example/", "http://b.example/news/1")], { actors }));
  expect(pick(rows, "target")).toEqual(["B"]);
});

test("commas in an actor's path don't make it several URLs", async () => {
  const page = "http://b.example/0,156046,tag.do";
  const actors = saved(`name,url\nA,a.example\nB,"${page}"\n`);
  expect(pick(await all(graph([link("http://a.example/", page)], { actors })), "target")).toEqual(["B"]);
});
