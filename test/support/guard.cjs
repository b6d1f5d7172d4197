// Preloaded into every process that a test or benchmark starts: names other than localhost don't resolve,
// and sockets open to loopback only, so a default that names a public service can't reach it.
const dns = require("node:dns");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");

const onThisMachine = (host) => /^(localhost|::1|127(\.\d{1,3}){3})$/.test(host);
const resolvable = (host) => onThisMachine(host) || net.isIP(host) !== 0;
const unknown = (hostname) =>
  Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname} (tests stay on loopback)`), {
    code: "ENOTFOUND",
    hostname,
  });

function guard(owner, name, apply) {
  owner[name] = new Proxy(owner[name], { apply });
}

guard(dns, "lookup", (lookup, self, args) =>
  resolvable(args[0]) ? lookup.apply(self, args) : process.nextTick(args.at(-1), unknown(args[0])),
);
guard(dns.promises, "lookup", (lookup, self, args) =>
  resolvable(args[0]) ? lookup.apply(self, args) : Promise.reject(unknown(args[0])),
);
guard(net.Socket.prototype, "connect", (connect, socket, args) => {
  const [target, named] = args.flat();
  const host = target?.host ?? (typeof named === "string" ? named : "localhost");
  if (target?.path || onThisMachine(host)) return connect.apply(socket, args);
  socket.connecting = true;
  process.nextTick(() => socket.destroy(unknown(host)));
  return socket;
});
syncBuiltinESMExports();
