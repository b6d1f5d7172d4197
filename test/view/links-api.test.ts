import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { graph, view } from "../../dist/index.js";
import { csv } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { scratchFile } from "../support/warc.js";
import { fileOf, sample, served } from "./served.js";

const linksTo = (hosts) => hosts.map((host) => `<a href="https://${host}/">x</a>`).join("");

test("past the limit of edges, a period has its own heaviest, and all time has whole weights", async () => {
  const hosts = Array.from({ length: 449 }, (_, n) => `s${n}.example`);
  const pages = hosts.map((host) => ({ url: `https://${host}/`, date: "2019-01-01T00:00:00Z", body: linksTo(hosts) }));
  const late = { url: "https://s448.example/", date: "2020-01-01T00:00:00Z", body: linksTo(["s447.example"]) };
  const { api } = await served(fileOf([...pages, late]));
  const all = await api("graph", { by: "year" });
  expect(all.totals).toEqual({ domains: 449, edges: 449 * 448, links: 449 * 448 + 1 });
  expect(all.edges).toHaveLength(200_000);
  const [source, target, links] = all.edges[0];
  expect([all.domains[source], all.domains[target][0], links]).toEqual([
    ["s448.example", "s448.example", 448, 449],
    "s447.example",
    2,
  ]);
  expect((await api("graph", { by: "year", period: "2020" })).edges).toHaveLength(1);
});

test("what is typed selects a domain, or lists the edges of all that hold it", async () => {
  const body = linksTo(["münchen.de", "stadt-münchen.example", "a.blogspot.com", "site12.example", "o'neil.example"]);
  const { api } = await served(fileOf([{ url: "https://www.a.example/", body }]));
  const found = async (domain) => {
    const { label, matching } = await api("edges", { domain, period: "all" });
    return label ?? matching.rows.map(([, target]) => target);
  };
  expect(await found(" WWW.München.DE. ")).toBe("münchen.de");
  expect(await found("xn--mnchen-3ya.de")).toBe("münchen.de");
  expect(await found("mu\u0308nchen")).toEqual(["münchen.de", "stadt-münchen.example"]);
  expect(await found("user@a.blogspot.com:8080/post?a=1")).toBe("a.blogspot.com");
  expect(await found("*.site12.example")).toBe("site12.example");
  expect(await found("https://www.stadt-mü")).toBe("stadt-münchen.example");
  expect(await found("12")).toBe("site12.example");
  expect(await found("o'neil")).toBe("o'neil.example");
  for (const nothing of ["%", "\0", "http://", "b.example"]) expect(await found(nothing)).toEqual([]);
});

test("the domains' measures are those of graph --nodes", async () => {
  const folder = sample();
  const nodes = join(scratchFolder(), "nodes.csv");
  await graph(folder, { by: "month", nodes }).writeTo(`${nodes}.edges.csv`);
  const expected = csv(readFileSync(nodes)).filter(({ period }) => period === "2020-11");
  const { api, get } = await served(folder);
  const choices = { by: "month", period: "2020-11" };
  expect(csv((await get("/tables/domains.csv", choices)).body)).toEqual(expected);
  const value = Number(expected.find(({ id }) => id === "youtube.com").pagerank);
  expect(await api("pageRank", { ...choices, domain: "youtube.com" })).toEqual({ value, higher: 1 });
});

test("pages without any link give empty tables", async () => {
  const { api, get } = await served(fileOf([{ url: "https://a.example/", body: "Alone" }]));
  expect((await api("linkPeriods")).periods).toEqual([]);
  expect((await api("platforms")).rows).toEqual([]);
  expect((await get("/tables/graph.csv")).body.trim()).toBe("period,source,target,kind,weight");
});

test("no temporary table outlasts the server", async () => {
  const [file, temporary] = [fileOf([{ url: "https://a.example/", body: linksTo(["b.example"]) }]), scratchFolder()];
  vi.stubEnv("TMPDIR", temporary);
  const { api, act, close } = await served(file);
  await api("graph");
  await act("forgetLinks");
  await api("graph");
  expect(readdirSync(temporary)).toHaveLength(1);
  for (const terms of "abcdefg") await act("startSearch", { terms });
  await close();
  expect(readdirSync(temporary)).toEqual([]);
});

test("a harvests table without files says how to get them", async () => {
  const table = scratchFile(
    "harvests.csv",
    "wct_target_id,wct_instance_id,harvest_start,name,warc\n1,1,2010-09-01,A,\n",
  );
  await expect(view(table)).rejects.toThrow(/names no archive file.*--store/);
  writeFileSync(table, "url,warc\nhttps://a.example/,\n");
  await expect(view(table)).rejects.toThrow(/rows that name no archive file/);
});
