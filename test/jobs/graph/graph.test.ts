import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { graph } from "../../../dist/index.js";
import { isoDate } from "../../../dist/model/dates.js";
import { BY_CHOICES, periodOf } from "../../../dist/model/periods.js";
import { pick, shell } from "../../support/command.js";
import { csvOf, lines, link, saved, xml } from "../../support/links.js";
import { all, times } from "../../support/lists.js";

const edges = async (inputs, options = {}) => lines(await all(graph(inputs, options)));
const LINKS = [
  link("http://www.a.co.uk/", "http://b.co.uk/1#top"),
  link("http://www.a.co.uk/", "http://user:secret@b.co.uk/1"),
  link("http://www.a.co.uk/", "https://img.b.co.uk:8443/i.png", { kind: "embed" }),
  link("http://www.a.co.uk/", "http://a.co.uk/own"),
  link("http://x.blogspot.com/", "http://y.blogspot.com/"),
];
const LATER = { date: "2016-02-03T10:00:00Z" };

test("nodes are registrable domains, hosts or pages", async () => {
  expect(await edges(LINKS)).toEqual([
    "all a.co.uk b.co.uk anchor 2",
    "all a.co.uk b.co.uk embed 1",
    "all x.blogspot.com y.blogspot.com anchor 1",
  ]);
  expect(pick(await all(graph(LINKS, { level: "host" })), "target")).toEqual([
    "a.co.uk",
    "b.co.uk",
    "img.b.co.uk",
    "y.blogspot.com",
  ]);
  expect(await edges(LINKS, { level: "page", minWeight: 2 })).toEqual([
    "all http://www.a.co.uk/ http://b.co.uk/1 anchor 2",
  ]);
});

test("kind and self-links choose the edges", async () => {
  expect(await edges(LINKS, { kind: "embed" })).toEqual(["all a.co.uk b.co.uk embed 1"]);
  expect(await edges(LINKS, { selfLinks: true })).toContain("all a.co.uk a.co.uk anchor 1");
});

test("the period is that of the harvest's wall clock, else of the record", async () => {
  const late = { ...LINKS[0], date: "2010-10-02T00:00:00Z" };
  const rows = [late, { ...late, harvest_start: "2010-09-01T00:30:00+02:00" }];
  const periods = async (by) => pick(await all(graph(rows, { by })), "period");
  expect(await periods("year")).toEqual(["2010"]);
  expect(await periods("month")).toEqual(["2010-09", "2010-10"]);
  expect(await periods("day")).toEqual(["2010-09-01", "2010-10-02"]);
});

test.each(BY_CHOICES)("a link's %s is the calendar's, by its date or its harvest, around each new year", async (by) => {
  const dates = times(12 * 14, (n) => isoDate(Date.UTC(2009 + (n % 12), 11, 25 + Math.floor(n / 12), 23, 59, 59)));
  const labels = [...new Set(dates.map((date) => periodOf(new Date(date), by).label))].sort();
  for (const column of ["date", "harvest_start"]) {
    const rows = dates.map((date) => ({ ...LINKS[0], [column]: date }));
    expect(pick(await all(graph(rows, { by })), "period")).toEqual(labels);
  }
});

test.each([
  ["week", "2020-12-28", "2021-01-03"],
  ["quarter", "2021-01-01", "2021-03-31"],
])("in GEXF, a %s lasts from %s to %s", async (by, start, end) => {
  const path = saved("", "web.gexf");
  await graph([{ ...LINKS[0], date: "2021-01-02T00:00:00Z" }], { by }).writeTo(path, { force: true });
  const find = xml(readFileSync(path), "http://gexf.net/1.3");
  expect(find("//g:edge//g:spell/@*")).toEqual([start, end]);
});

test("nodes have degrees and a PageRank by weight, in each period", async () => {
  const { run, write, table } = shell();
  const to = (from, target, more = {}) => link(`http://${from}.nl/`, `http://${target}.nl/`, more);
  write(
    "links.csv",
    csvOf([
      to("a", "b"),
      to("a", "b"),
      to("a", "b", { kind: "embed" }),
      to("a", "c"),
      to("b", "a", LATER),
      to("a", "b", LATER),
    ]),
  );
  expect((await run(["graph", "links.csv", "--by", "year", "--nodes", "nodes.csv"])).code).toBe(0);
  const nodes = table("nodes.csv");
  expect(lines(pick(nodes, "period", "id", "in_degree", "out_degree", "in_weight", "out_weight"))).toEqual([
    "2010 a.nl 0 2 0 4",
    "2010 b.nl 1 0 3 0",
    "2010 c.nl 1 0 1 0",
    "2016 a.nl 1 1 1 1",
    "2016 b.nl 1 1 1 1",
  ]);
  // All three get the same by chance, and a passes 0.85 of its own on, three parts to one.
  const ranks = [1 / 3.85, (1 + 0.85 * 0.75) / 3.85, (1 + 0.85 * 0.25) / 3.85, 0.5, 0.5];
  expect(pick(nodes, "pagerank").map(Number)).toEqual(ranks.map((rank) => expect.closeTo(rank, 8)));
});

test("dynamic GEXF has one edge per source, target and kind, with a spell and a weight for each period", async () => {
  const { path, read } = shell();
  await graph([...LINKS, { ...LINKS[0], ...LATER }], { by: "month" }).writeTo(path("web.gexf"));
  const find = xml(read("web.gexf"), "http://gexf.net/1.3");
  expect(find("/g:gexf[@version='1.3']/g:graph[@timeformat='date']/@mode")).toEqual(["dynamic"]);
  expect(find("//g:edge/@kind")).toEqual(["anchor", "embed", "anchor"]);
  expect(find("//g:edge[1]//g:spell/@*")).toEqual(["2010-09-01", "2010-09-30", "2016-02-01", "2016-02-29"]);
  expect(find("//g:edge[1]//g:attvalue[@for='weight']/@value")).toEqual(["2", "1"]);
  expect(find("//g:node[@id='x.blogspot.com']//g:spell/@start")).toEqual(["2010-09-01"]);
  expect(find("//g:attvalue[not(@for = //g:attributes[@mode='dynamic']/g:attribute/@id)]")).toEqual([]);
});

test("an edge stays whole in a large GEXF file", async () => {
  const { path, read } = shell();
  const rows = times(3000, (n) =>
    link("http://a.nl/", `http://b${n % 1000}.nl/`, { date: String(2010 + Math.floor(n / 1000)) }),
  );
  await graph(rows, { by: "year" }).writeTo(path("web.gexf"));
  const find = xml(read("web.gexf"), "http://gexf.net/1.3");
  expect(find("//g:edge/@weight")).toEqual(times(1000, () => "3"));
  expect(find("//g:node/@id")).toHaveLength(1001);
});

test("URLs stay text in GEXF and GraphML", async () => {
  const { run, write } = shell();
  const target = "http://b.nl/it's?a=1&amp;b=]]&c=%3C";
  write("links.csv", csvOf([link("http://a.nl/", target)]));
  const printed = async (format) => (await run(["graph", "links.csv", "--level", "page", "--format", format])).bytes;
  const gexf = xml(await printed("gexf"), "http://gexf.net/1.3");
  expect(gexf("//g:graph[@mode='static']//g:node/@label")).toEqual(["http://a.nl/", target]);
  expect(gexf("//g:edge[@weight=1]/@target")).toEqual([target]);
  const graphml = xml(await printed("graphml"), "http://graphml.graphdrawing.org/xmlns");
  expect(graphml("//g:node[@id = //g:edge/@target]/g:data[@key='label']")).toEqual([target]);
  expect(graphml("//g:edge/g:data")).toEqual(["all", "anchor", "1"]);
  expect(graphml("//g:data[not(@key = //g:key/@id)]")).toEqual([]);
});

test("no links give an empty graph", async () => {
  const { path, read } = shell();
  await graph([], { by: "year", nodes: path("nodes.csv") }).writeTo(path("web.graphml"));
  expect(
    xml(read("web.graphml"), "http://graphml.graphdrawing.org/xmlns")("//g:graph/@edgedefault | //g:node"),
  ).toEqual(["directed"]);
  expect(read("nodes.csv").toString()).toBe("period,id,label,in_degree,out_degree,in_weight,out_weight,pagerank\n");
});

test.each([
  [["-o", "old.gexf", "--nodes", "new.csv"], "--force"],
  [["-o", "new.csv", "--nodes", "old.csv"], "--force"],
  [["-o", "links.csv", "--force"], "is an input"],
  [["-o", "new.csv", "--nodes", "./new.csv"], "same file"],
  [["-o", "web.dot"], ".gexf"],
  [["--level", "site"], "Choose from"],
])("%j is wrong usage, and nothing is written", async (args, message) => {
  const { run, write, path } = shell();
  for (const name of ["links.csv", "old.gexf", "old.csv"]) write(name, csvOf(LINKS));
  const { code, stderr } = await run(["graph", "links.csv", ...args]);
  expect(stderr).toContain(message);
  expect(code).toBe(2);
  expect(existsSync(path("new.csv")), "new.csv exists").toBe(false);
});
