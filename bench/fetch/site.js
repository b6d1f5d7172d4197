// A healthy site, and an archive that only counts what it is asked. Prints both ports.
import { once } from "node:events";
import { createServer } from "node:http";

const PAGE = Buffer.from(`<p>${"word ".repeat(400)}</p>`);
let asked = 0;

const site = createServer(({ url }, response) => {
  if (url === "/asked") return response.end(`${asked}`);
  response.writeHead(200, { "content-type": "text/html", "content-length": PAGE.length + url.length });
  response.end(Buffer.concat([PAGE, Buffer.from(url)]));
});
const archive = createServer((_, response) => {
  asked++;
  response.writeHead(404).end();
});
await Promise.all([site, archive].map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
console.log(site.address().port, archive.address().port);
