import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { links, rerun, scrape, seal, VERSION } from "../../../dist/index.js";
import { authority } from "../../support/authority.js";
import { all } from "../../support/lists.js";
import { desk, HOME, textOf, write } from "../../support/study.js";

async function reportText(options) {
  await all(rerun("study", { report: "methods.html", threads: 1, ...options }));
  expect(textOf("methods.html")).not.toMatch(/\b(src|href)=|url\(|@import/);
  return textOf("methods.html")
    .replace(/<\/t[dh]>/g, " | ")
    .replace(/<[^>]+>/g, "");
}

test("the report gives each step's command, sources, dates, counts, failures and gaps, the seal, and how to cite it", async () => {
  const { kept, archive } = await desk();
  await links(HOME, { ...kept, from: "2020-08", to: "2020", per: "month", sameSite: true }).writeTo("study/links.csv");
  await scrape("study/links.csv", { ...kept, fields: { t: "h1" } }).writeTo("study/t.csv");
  write("study/by-hand.csv", "a\n");
  expect(await reportText({})).toContain("The study is not sealed");
  await expect(reportText({})).rejects.toThrow("methods.html exists");

  const tsa = await authority();
  await seal("study", { tsa: tsa.url, ca: tsa.ca });
  const text = await reportText({ force: true, ca: tsa.ca });
  for (const expected of [
    "2 of 2 gave the same output. Its seal holds.",
    "backtrawl links http://news.example/ --same-site --from 2020-08 --to 2020 --per month -o links.csv",
    "backtrawl scrape links.csv -f t=h1 -o t.csv",
    `${archive.env.BACKTRAWL_ARCHIVE} | 2020-10-01 to 2020-12-01 | 4 |`,
    "2 pages, 2 of them from an archive; 4 rows; no failures.",
    `${HOME} | 2020-10-01 to 2020-12-01 | 2 of 5 months | 2020-08 to 2020-09, 2020-11 |`,
    `${HOME}lost | `,
    "by-hand.csv |",
    "manifest.tsr: stamped at",
    `Manifest SHA-256 ${hash("sha256", textOf("study/manifest.json"))}. Time-stamped`,
    `backtrawl (version ${VERSION})`,
  ]) {
    expect(text).toContain(expected);
  }
});
