// A site of numbered pages on loopback, in a process of its own: `node site.js real|small COUNT`. Prints its address.
import { createServer } from "node:http";
import { realPages } from "../measure.js";

const CHILDREN = 10;
const [kind, count] = process.argv.slice(2);
const bodies = kind === "real" ? realPages() : [Buffer.from(`<p>${"A few words of text. ".repeat(40)}</p>`)];

const server = createServer((request, response) => {
  const number = Number(/^\/(\d+)$/.exec(request.url)?.[1] ?? Infinity);
  if (number >= count) return response.writeHead(404).end();
  const children = Array.from({ length: CHILDREN }, (_, child) => number * CHILDREN + child + 1);
  const linked = [0, number >> 1, ...children].filter((page) => page < count);
  const links = linked.map((page) => `<a href="http://${request.headers.host}/${page}">${page}</a>`).join("");
  // The base sends a real page's own links off the site, so that every crawler meets the same pages.
  const top = Buffer.from(`<base href="http://elsewhere.example/"><h1 id="number">Page ${number}</h1>${links}`);
  const body = Buffer.concat([top, bodies[number % bodies.length]]);
  response.writeHead(200, { "content-type": "text/html; charset=utf-8", "content-length": body.length }).end(body);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
