import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer as createPlainServer, type RequestListener } from "node:http";
import { createServer, type ServerOptions } from "node:https";
import { createServer as createDoor, type Socket } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder } from "./folder.js";
import { listen } from "./server.js";

const NEW = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem -out cert.pem";

function certificate() {
  const cwd = scratchFolder();
  execFileSync("openssl", NEW.split(" "), { cwd, stdio: "ignore" });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(cwd, name)));
  return { key, cert };
}

/** One host and port that speaks both http and https, with a certificate that nobody vouches for. */
export async function withBothSchemes(handler: (scheme: string) => RequestListener) {
  const [plain, secure] = [createPlainServer(handler("http")), createServer(certificate(), handler("https"))];
  const TLS_HANDSHAKE = 22;
  const door = createDoor((socket) => {
    sockets.push(socket);
    socket.once("readable", () => {
      const first = socket.read(1);
      if (!first) return;
      socket.unshift(first);
      (first[0] === TLS_HANDSHAKE ? secure : plain).emit("connection", socket);
    });
  });
  const sockets: Socket[] = [];
  const port = await listen(door);
  onTestFinished(() => {
    door.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${port}`;
}

/** A site with a certificate that nobody vouches for, which gives `page` at every path. */
export async function selfSigned(page: string, options: ServerOptions = {}) {
  const paths: unknown[] = [];
  const server = createServer({ ...certificate(), ...options }, (request, response) => {
    paths.push(request.url);
    response.writeHead(200, { "content-type": "text/html" }).end(page);
  });
  const port = await listen(server);
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `https://127.0.0.1:${port}`, paths };
}
