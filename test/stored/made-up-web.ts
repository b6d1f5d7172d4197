import { shell } from "../support/command.js";
import { serve } from "../support/server.js";
import { outage } from "../support/stories.js";

export const SITE = "http://site.example/";
export const PAGES = ["0", "1", "2", "3", "4", "5"];
export const memento = (page) => `http://archive.example/web/20201001120000/${SITE}${page}`;

/** A site and an archive behind a proxy on loopback, so that what is stored names no port that changes. */
export async function madeUpWeb() {
  const trouble = { down: new Set(), silent: new Set() };
  const { url, requests } = await serve((request, response) => {
    if (request.url.includes("/cdx/"))
      return response.end(`example,site)/ 20201001120000 ${SITE} text/html 200 AAAA 50\n`);
    const page = request.url.split("/").at(-1) || "0";
    if (trouble.down.has(page)) return outage(response);
    if (trouble.silent.has(page)) return;
    if (!PAGES.includes(page)) return response.writeHead(404).end();
    if (request.url.includes("/web/")) response.setHeader("memento-datetime", "Thu, 01 Oct 2020 12:00:00 GMT");
    const next = PAGES[PAGES.indexOf(page) + 1] ?? "";
    response.setHeader("content-type", "text/html").end(`<h1>Page ${page}</h1><a href="/${next}">next</a>`);
  });
  const env = { HTTP_PROXY: url, NO_PROXY: "127.0.0.1", BACKTRAWL_ARCHIVE: "http://archive.example/web" };
  return { ...shell(env), requests, trouble };
}

export const crawl = ["crawl", SITE, "-d", "crawl", "-f", "title=h1", "--near-duplicates", "--delay", "0"];
export const scrape = (output, pages = PAGES) => [
  ...["scrape", ...pages.map(memento), "--recipe", "recipe.json"],
  ...["--collection", "collection", "-o", `tables/${output}`, "--resume"],
];
export const download = (pages = PAGES) => ["download", ...pages.map(memento), "-d", "download", "--local-links"];
export const step = (output, ...inputs) => [
  ...["scrape", ...inputs, "--recipe", "recipe.json"],
  ...["--collection", "study", "-o", `study/${output}`, "--resume"],
];
export const OUTPUTS = ["out.csv", "out.jsonl.gz", "out.parquet"];
