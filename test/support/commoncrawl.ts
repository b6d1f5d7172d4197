import { gzipSync } from "node:zlib";
import { dateOf, type Held, type Indexed, indexed } from "./archive-index.js";
import { cdxjAnswer, jsonLines } from "./pywb.js";
import { serve } from "./server.js";
import type { StandInOptions } from "./wayback.js";

/** A capture as one gzip member of a WARC or ARC file. */
export function member(row: Indexed, format: "warc" | "arc" = "warc") {
  const lines = (fields) => Object.entries(fields).flatMap(([name, value]) => (value ? `${name}: ${value}\r\n` : []));
  const headers = lines({ "Content-Type": row.type, Location: row.location, ...row.headers }).join("");
  const head = Buffer.from(`HTTP/1.1 ${row.status} Status\r\n${headers}\r\n`);
  const block = Buffer.concat([head, Buffer.from(row.revisit ? "" : row.body)]);
  const fields = lines({
    "WARC-Type": row.revisit ? "revisit" : "response",
    "WARC-Target-URI": row.url,
    "WARC-Date": dateOf(row.timestamp).toISOString().replace(".000", ""),
    "WARC-Payload-Digest": `sha1:${row.digest}`,
    "WARC-Truncated": row.truncated,
    "Content-Type": "application/http; msgtype=response",
    "Content-Length": block.length,
  });
  const [start, end] =
    format === "arc"
      ? [`${row.url} 192.0.2.1 ${row.timestamp} ${row.mime} ${block.length}\n`, "\n"]
      : [`WARC/1.0\r\n${fields.join("")}\r\n`, "\r\n\r\n"];
  return gzipSync(Buffer.concat([Buffer.from(start), block, Buffer.from(end)]));
}

/** A stand-in for Common Crawl, with a crawl from February to November of each year. Those before 2012 are ARC. */
export async function commonCrawl(captures: Held[], { intercept, pageSize = 1000 }: StandInOptions = {}) {
  const crawls = new Map<string, { rows: Indexed[]; places: Map<Indexed, object>; file: Buffer }>();
  for (const year of new Set(captures.map(({ timestamp }) => timestamp.slice(0, 4)).sort())) {
    const rows = indexed(captures.filter(({ timestamp }) => timestamp.startsWith(year)));
    const format = year < "2012" ? "arc" : "warc";
    const crawl = { rows, places: new Map(), file: Buffer.alloc(0) };
    for (const row of rows) {
      const bytes = member(row, format);
      const filename = `crawl-data/${year}.${format}.gz`;
      crawl.places.set(row, { filename, offset: `${crawl.file.length}`, length: `${bytes.length}` });
      crawl.file = Buffer.concat([crawl.file, bytes]);
    }
    crawls.set(year, crawl);
  }
  const { url, requests } = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const { pathname, searchParams } = new URL(logged.path, "http://archive");
    if (pathname === "/collinfo.json") {
      const listed = [...crawls.keys()].reverse().map((year) => ({
        id: `CC-MAIN-${year}`,
        "cdx-api": `${url}/CC-MAIN-${year}-index`,
        from: `${year}-02-01T00:00:00`,
        to: `${year}-11-30T23:59:59`,
      }));
      return response.end(JSON.stringify(listed));
    }
    const crawl = crawls.get(/\d{4}/.exec(pathname)?.[0]);
    if (pathname.endsWith("-index")) {
      const answer = cdxjAnswer(crawl.rows, searchParams, pageSize, (row) => crawl.places.get(row));
      return response.writeHead(answer.length ? 200 : 404).end(jsonLines(answer) || '{"message": "No Captures found"}');
    }
    const [first, last] = request.headers.range.match(/\d+/g).map(Number);
    response.writeHead(206, { "content-range": `bytes ${first}-${last}/${crawl.file.length}` });
    response.end(crawl.file.subarray(first, last + 1));
  });
  return {
    url,
    address: url,
    requests,
    env: { BACKTRAWL_ARCHIVE: "commoncrawl", BACKTRAWL_COMMONCRAWL_INDEX: url, BACKTRAWL_COMMONCRAWL_DATA: url },
    memento: (timestamp: string, original: string) => `${url}/${timestamp}/${original}`,
  };
}
