// `node peer.js WARC CSV`: the script that a user of warcio.js and htmlparser2 would write for the same table.
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { Parser } from "htmlparser2";
import { WARCParser } from "warcio";

const [input, output] = process.argv.slice(2);
const ATTRIBUTES = new Map([
  ...["a", "link", "area", "base"].map((tag) => [tag, "href"]),
  ...["img", "script", "embed", "source", "frame", "iframe", "track"].map((tag) => [tag, "src"]),
]);

const cell = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

function linksIn(html, url) {
  const links = [];
  let base;
  const onopentag = (tag, attributes) => {
    const attribute = ATTRIBUTES.get(tag);
    const value = attribute && attributes[attribute]?.trim();
    if (!value) return;
    if (tag === "base") base ??= URL.parse(value, url)?.href;
    else links.push({ tag, value, kind: attribute === "href" ? "anchor" : "embed" });
  };
  new Parser({ onopentag }).end(html);
  return { links, base: base ?? url };
}

async function* table() {
  yield "read_from,date,source,target,kind,tag,memento\n";
  for await (const record of new WARCParser(createReadStream(input, { highWaterMark: 1024 * 1024 }))) {
    const http = record.warcType === "response" && record.httpHeaders;
    if (!http || http.statusCode < 200 || http.statusCode > 299) continue;
    if (!http.headers.get("content-type")?.includes("html")) continue;
    const body = await record.readFully(true);
    const html = Buffer.from(body.buffer, body.byteOffset, body.length).toString();
    const { links, base } = linksIn(html, record.warcTargetURI);
    const page = [input, record.warcDate, record.warcTargetURI].map(cell).join();
    let lines = "";
    for (const { tag, value, kind } of links) {
      const target = URL.parse(value, base)?.href;
      if (target && /^https?:/.test(target)) lines += `${page},${cell(target)},${kind},${tag},\n`;
    }
    yield lines;
  }
}

await pipeline(table, createWriteStream(output, { highWaterMark: 1024 * 1024 }));
