// `node delay.js PORT MS` stands before a server on loopback, and prints its own address. Each request is held back for a
// whole round trip, and a connection's first for one more, as its handshake would be.
import { connect, createServer } from "node:net";

const [port, ms] = process.argv.slice(2).map(Number);

const proxy = createServer({ noDelay: true }, (client) => {
  const server = connect({ port, host: "127.0.0.1", noDelay: true });
  const connected = performance.now() + ms;
  client.on("data", (bytes) => setTimeout(() => server.write(bytes), Math.max(connected - performance.now(), 0) + ms));
  server.pipe(client);
  client.on("error", () => {}).on("close", () => server.destroy());
  server.on("error", () => client.destroy());
}).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${proxy.address().port}`));
