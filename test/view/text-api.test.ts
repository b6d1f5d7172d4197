import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { csv, pick, shell } from "../support/command.js";
import { lines, pdf } from "../support/pdf.js";
import { scratchFile, warcGz } from "../support/warc.js";
import { wayback } from "../support/wayback.js";
import { fileOf, served } from "./served.js";

async function searched({ api, act }, params) {
  await act("startSearch", params);
  for (;;) {
    const found = await api("textSearch", params);
    if (found.state !== "running") return found;
  }
}

test("over a harvests table, both tables are the command's for every period, and the trend adds the harvests up", async () => {
  const files = ["2020-12-31", "2021-01-03", "2021-01-04"].map((day) =>
    fileOf([
      { url: "https://a.example/", date: `${day}T23:59:59Z`, body: "<p>=A flood, a FLOOD\0 and rain" },
      { url: "https://a.example/dry", date: `${day}T00:00:00Z`, body: "<p>Dry" },
      {
        url: "https://a.example/a.pdf",
        date: `${day}T00:00:00Z`,
        body: pdf([lines(["Rain"])]),
        headers: { "Content-Type": "application/pdf" },
      },
    ]),
  );
  const table = scratchFile(
    "harvests.csv",
    `wct_instance_id,warc\n${files.map((file, n) => `${n},${file}\n`).join("")}`,
  );
  const server = await served(table);
  const params = { terms: "flood\nrain", by: "week" };
  const command = (...args) => shell().rows(["search", table, "-e", "flood", "-e", "rain", ...args]);
  expect(pick((await searched(server, params)).trend, "period", "term", "hits", "pages", "all_pages")).toEqual([
    ["2020-W53", "flood", 4, 2, 6],
    ["2020-W53", "rain", 4, 4, 6],
    ["2021-W01", "flood", 2, 1, 3],
    ["2021-W01", "rain", 2, 2, 3],
  ]);
  expect(csv((await server.get("/tables/passages.csv", params)).body)).toEqual(await command());
  expect(csv((await server.get("/tables/frequencies.csv", params)).body)).toEqual(await command("--by", "week"));
  const { passages } = await server.api("textSearch", { ...params, period: "2020-W53", term: "flood" });
  expect(pick(passages.rows, "date")).toEqual(
    ["2020-12-31", "2020-12-31", "2021-01-03", "2021-01-03"].map((day) => `${day}T23:59:59Z`),
  );
});

test("of several captures in one second, a passage leads to the one that holds it", async () => {
  const url = "https://a.example/";
  const server = await served(
    fileOf([
      { url, status: 503, body: "A flood here" },
      { url, body: "A flood here" },
      { url, body: "A flood there" },
    ]),
  );
  for (const { capture, after } of (await searched(server, { terms: "flood" })).passages.rows) {
    expect((await server.get("/archived/body", { ...capture, nth: capture.nth ?? 0 })).body).toBe(`A flood${after}`);
  }
  expect.assertions(2);
});

test("only an action starts a search, a new one stops the last, and an unfinished one is no table", async () => {
  const archive = await wayback([{ url: "http://a.example/", timestamp: "20200601000000" }], {
    intercept: (request) => request.url.includes("id_"),
  });
  const { api, act, get } = await served("a.example", { archive: archive.address, from: "2020" });
  await expect(api("textSearch", { terms: "a" })).rejects.toThrow("Search again");
  expect(archive.requests).toEqual([]);
  await act("startSearch", { terms: "a" });
  expect((await get("/tables/passages.csv", { terms: "a", partial: 1 })).body).toContain("has not read all pages");
  await act("startSearch", { terms: "b" });
  expect((await api("textSearch", { terms: "a" })).state).toBe("stopped");
  expect((await get("/tables/frequencies.csv", { terms: "a" })).status).toBe(400);
});

test("a file that was cut between two records since the start is a failure", async () => {
  const pages = ["a", "b"].map((name) => ({ url: `https://${name}.example/`, body: "A flood" }));
  const file = fileOf(pages);
  const server = await served(file);
  truncateSync(file, warcGz(pages.slice(0, 1)).length);
  expect((await searched(server, { terms: "flood" })).failures).toEqual({
    count: 1,
    messages: [expect.stringContaining("pages.warc.gz: It has been cut")],
  });
});
