// A site with one large file, and services that take uploads, digest them and keep none.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { pipeline } from "node:stream/promises";

const BLOCK = randomBytes(1_000_000);

export async function servers(megabytes) {
  function* file() {
    for (let sent = 0; sent < megabytes; sent++) yield BLOCK;
  }
  const hash = createHash("sha256");
  for (const block of file()) hash.update(block);
  /** The SHA-256 of what was PUT at each path, and of all blobs one after another. */
  const received = new Map();
  const blobs = createHash("sha256");

  const server = createServer(async (request, response) => {
    const { method, url } = request;
    if (url === "/table.zip") {
      return pipeline(file, response.writeHead(200, { "content-length": megabytes * BLOCK.length }));
    }
    const own = createHash("sha256");
    for await (const chunk of request) {
      own.update(chunk);
      if (method === "PUT" && url.startsWith("/v1/blob/")) blobs.update(chunk);
    }
    if (method === "PUT") received.set(url, own.digest("hex"));
    response.writeHead(method === "GET" ? 404 : 201).end('{"capture_id":"1","capture":"https://archive.example/1"}');
  });
  server.requestTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    sha256: hash.digest("hex"),
    received,
    blobsDigest: () => blobs.digest("hex"),
    close: () => server.close().closeAllConnections(),
  };
}
