// One table of awkward pages goes through every reading command, from every source, and all must agree.

import { buffer } from "node:stream/consumers";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { get, waybackFetch } from "../../dist/index.js";
import { zstd } from "../../fuzz/records/zstd.js";
import { sha256 } from "../support/bytes.js";
import { csv, pick, shell } from "../support/command.js";
import { serve } from "../support/server.js";
import { record, warcGz } from "../support/warc.js";
import { wayback } from "../support/wayback.js";

const TIMESTAMP = "20160906092450";
const HTML = { "content-type": "text/html" };
const html = (name, text = name) =>
  `<!doctype html><h1>${text}</h1><a href="http://to.example/${name}">${text}<noscript>!</noscript><b hidden>?</b></a>`;
const TABLE = gzipSync("a,b\n1,2\n".repeat(50));

/** `title` is what a reader sees, for those that are pages. `file` is what a download holds, if not the body as sent. */
const RESPONSES: Record<string, { headers: object; body: string | Buffer; title?: string; file?: string }> = {
  plain: { headers: HTML, body: html("plain"), title: "plain" },
  untyped: { headers: {}, body: html("untyped"), title: "untyped" },
  "untyped-marked": { headers: {}, body: `\ufeff\n ${html("untyped-marked")}`, title: "untyped-marked" },
  shouted: { headers: { "content-type": "TEXT/HTML ; Charset=UTF-8" }, body: html("shouted", "é"), title: "é" },
  xhtml: { headers: { "content-type": "application/xhtml+xml" }, body: html("xhtml"), title: "xhtml" },
  latin: {
    headers: { "content-type": "text/html; charset=iso-8859-1" },
    body: Buffer.from(html("latin", "caf\xe9 \x93"), "latin1"),
    title: "café “",
  },
  gzipped: {
    headers: { ...HTML, "content-encoding": "gzip" },
    body: gzipSync(html("gzipped")),
    title: "gzipped",
    file: html("gzipped"),
  },
  zstd: {
    headers: { ...HTML, "content-encoding": "zstd" },
    body: await zstd(html("zstd")),
    title: "zstd",
    file: html("zstd"),
  },
  misnamed: {
    headers: { ...HTML, "content-encoding": "gzip" },
    body: brotliCompressSync(html("misnamed") + " ".repeat(500) + html("", "").slice(0, 15)),
    title: "misnamed",
    file: html("misnamed") + " ".repeat(500) + html("", "").slice(0, 15),
  },
  "untyped-gzipped": {
    headers: { "content-encoding": "gzip" },
    body: gzipSync(html("untyped-gzipped")),
    title: "untyped-gzipped",
    file: html("untyped-gzipped"),
  },
  "packed.html.gz": { headers: HTML, body: gzipSync(html("packed.html.gz")), title: "packed.html.gz" },
  large: { headers: HTML, body: `${html("large")}<!--${"x".repeat(5_000_000)}-->`, title: "large" },
  "untyped-text": { headers: {}, body: `Not a page. ${html("untyped-text")}` },
  text: { headers: { "content-type": "text/plain" }, body: html("text") },
  "untyped-table": { headers: {}, body: TABLE },
};
/** Compressed files that are served as HTML. They are downloaded only, since to a page reader they are text. */
const FILES = {
  "table.csv.gz": { headers: HTML, body: TABLE },
  export: { headers: HTML, body: TABLE },
  feed: { headers: HTML, body: gzipSync('<?xml version="1.0"?><rows/>') },
};

const NAMES = Object.keys(RESPONSES);
const PAGES = NAMES.filter((name) => RESPONSES[name].title);
const ALL = { ...RESPONSES, ...FILES };
const nameOf = (url) => url.split("/").at(-1);

/** The responses on a live site, in an archive and in a WARC file. */
async function everywhere() {
  const front = { headers: HTML, body: NAMES.map((name) => `<a href="${name}"></a>`).join("") };
  const responseTo = (name) => (name === "" ? front : ALL[name]);
  const live = await serve(({ url }, response) => {
    const found = responseTo(nameOf(url));
    response.writeHead(found ? 200 : 404, found?.headers).end(found?.body);
  });
  const urlOf = (name) => `${live.url}/${name}`;
  const names = ["", ...Object.keys(ALL)];
  const archive = await wayback(
    names.map((name) => ({ url: urlOf(name), timestamp: TIMESTAMP, body: name })),
    {
      intercept({ url }, response) {
        const found = url.startsWith("/web/") && responseTo(nameOf(url));
        const date = { "memento-datetime": "Tue, 06 Sep 2016 09:24:50 GMT" };
        return found && response.writeHead(200, { ...found.headers, ...date }).end(found.body);
      },
    },
  );
  const recordOf = (name) => {
    const { headers, body } = responseTo(name);
    const head = Object.entries(headers).map(([field, value]) => `${field}: ${value}\r\n`);
    const fields = {
      "WARC-Type": "response",
      "WARC-Target-URI": urlOf(name),
      "Content-Type": "application/http; msgtype=response",
    };
    return record(fields, Buffer.concat([Buffer.from(`HTTP/1.1 200 OK\r\n${head.join("")}\r\n`), Buffer.from(body)]));
  };
  const sh = shell(archive.env);
  sh.write("all.warc.gz", warcGz(names.map(recordOf)));
  sh.write("pages.warc.gz", warcGz(NAMES.map(recordOf)));
  return { ...sh, archive, urlOf };
}

const SOURCES = {
  live: ["--mode", "live-only"],
  archived: ["--at", "2016-09-06"],
  "from a file as the archive": ["--at", "2016-09-06", "--archive", "all.warc.gz"],
};
const TITLES = PAGES.map((name) => [name, RESPONSES[name].title]);
const byName = (rows, url, value) => pick(rows, url, value).map(([address, cell]) => [nameOf(address), cell]);

test.each(Object.entries(SOURCES))(
  "scrape, links and crawl agree on what is a page and what it says: %s",
  async (_, flags) => {
    const { rows, run, table, urlOf } = await everywhere();
    const urls = NAMES.map(urlOf);
    const fields = ["-f", "title=h1", "-f", "link=a"];
    const [scraped, linked, crawled] = await Promise.all([
      rows(["scrape", ...urls, ...flags, ...fields, "--collection", "kept"], { code: 3 }),
      rows(["links", ...urls, ...flags, "--text"]),
      run(["crawl", urlOf(""), ...flags, "-d", "crawled", "--skip-ext", "none", "-f", "title=h1"]),
    ]);
    const read = scraped.filter(({ error }) => !error);
    expect(byName(read, "url", "title")).toEqual(TITLES);
    expect(byName(read, "url", "link")).toEqual(TITLES);
    expect(
      byName(
        scraped.filter(({ error }) => error),
        "url",
        "error",
      ),
    ).toEqual(
      NAMES.filter((name) => !PAGES.includes(name)).map((name) => [name, expect.stringContaining("not an HTML page")]),
    );
    expect(byName(linked, "source", "text")).toEqual(TITLES);
    expect(crawled.code, crawled.stderr).toBe(0);
    expect(byName(table("crawled/extracted.csv"), "url", "title")).toEqual(TITLES);

    for (const folder of ["kept", "crawled"]) {
      const again = await rows(["scrape", folder, "-f", "title=h1", "--keep-going"]);
      expect(
        byName(again, "url", "title")
          .filter(([name]) => name)
          .sort(),
        folder,
      ).toEqual(TITLES.toSorted());
    }
  },
);

test("they agree on a file that is read whole, and on its rows when those are read again", async () => {
  const { rows, run } = await everywhere();
  const { stdout } = await run(["scrape", "pages.warc.gz", "-f", "title=h1"]);
  expect(byName(csv(stdout), "url", "title")).toEqual(TITLES);
  expect(byName(await rows(["scrape", "-", "-f", "link=a"], { input: stdout }), "url", "link")).toEqual(TITLES);
  expect(byName(await rows(["links", "pages.warc.gz", "--text"]), "source", "text")).toEqual(TITLES);
});

test("get, capture and waybackFetch give the same bytes from every source", async () => {
  const { rows, path, urlOf, archive } = await everywhere();
  const names = Object.keys(ALL);
  const digests = names.map((name) => [name, sha256(ALL[name].file ?? ALL[name].body)]);
  const captured = await rows(["capture", ...names.map(urlOf), "-d", "evidence", "--tsa", "none", "--allow-html"]);
  expect(byName(captured, "url", "sha256")).toEqual(digests);

  const digestsBy = (read) => Promise.all(names.map(async (name) => [name, sha256(await read(urlOf(name)))]));
  const archived = (address) => ({ at: "2016", within: "any", archive: address });
  const places = {
    live: { mode: "live-only" },
    "live, and kept": { mode: "live-only", collection: path("kept") },
    "what was kept": { mode: "archive-only", archive: path("kept") },
    "what capture kept": { mode: "archive-only", archive: path("evidence") },
    archived: archived(archive.address),
    cached: archived(archive.address),
    "from a file": archived(path("all.warc.gz")),
  };
  for (const [place, options] of Object.entries(places)) {
    expect(await digestsBy((url) => buffer(get(url, options))), `get, ${place}`).toEqual(digests);
    if (options.mode === "live-only") continue;
    const fetched = async (url) => Buffer.from(await (await waybackFetch(url, options)).arrayBuffer());
    expect(await digestsBy(fetched), `waybackFetch, ${place}`).toEqual(digests);
  }
});
