import { constants } from "node:crypto";
import type { Socket } from "node:net";
import type { buildConnector, Client, Dispatcher } from "undici";
import { MAX_HEADER_BYTES } from "../formats/http/fields.js";
import { codeOf, UsageError } from "../model/errors.js";
import { socketLookup } from "./addresses.js";
import { LenientSocket } from "./lenient-socket.js";

/** curl takes a proxy without a scheme, so people set it that way. */
function proxyAddress(setting: string | undefined): string {
  return !setting || setting.includes("://") ? (setting ?? "") : `http://${setting}`;
}

function proxies(): { httpProxy: string; httpsProxy: string } {
  const { env } = process;
  return {
    httpProxy: proxyAddress(env.http_proxy || env.HTTP_PROXY),
    httpsProxy: proxyAddress(env.https_proxy || env.HTTPS_PROXY),
  };
}

/** Browsers talk to servers that lack secure renegotiation. */
const TLS = { secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT };
const INSECURE_TLS = {
  rejectUnauthorized: false,
  minVersion: "TLSv1",
  ciphers: `${constants.defaultCipherList}:@SECLEVEL=0`,
} as const;

/** Makes connections that undici reads leniently. `given` is a proxy's connector, or the settings for a direct one. */
function connector(build: typeof buildConnector, given: Client.Options["connect"]): buildConnector.connector {
  const usual = typeof given === "function" ? given : build({ ...given });
  return (target, callback) => {
    const done: buildConnector.Callback = (error, socket) =>
      error ? callback(error, null) : callback(null, new LenientSocket(socket as Socket) as unknown as Socket);
    usual(target, (...result) => {
      if (codeOf(result[0]) !== "ERR_SSL_DH_KEY_TOO_SMALL" || typeof given === "function") return done(...result);
      // Browsers offer no Diffie-Hellman ciphers, and so never meet a server's weak key for them.
      build({ ...given, ciphers: `${constants.defaultCipherList}:!kDHE` })(target, done);
    });
  };
}

interface AgentSettings {
  publicOnly: boolean;
  insecure?: boolean;
  /** Makes what serves one origin. Default: a pool of connections. */
  factory?: (origin: string | URL, options: Client.Options) => Dispatcher;
}

async function openAgent({ publicOnly, insecure, factory }: AgentSettings): Promise<Dispatcher> {
  const { buildConnector, EnvHttpProxyAgent, Pool } = await import("undici");
  function lenient(origin: string | URL, { connect, ...others }: Client.Options): Dispatcher {
    const options = {
      ...others,
      connect: connector(buildConnector, connect),
      // The socket holds the limit, and mending may lengthen a head.
      maxHeaderSize: 2 * MAX_HEADER_BYTES,
      // The timeout policy covers both.
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    return factory ? factory(origin, options) : new Pool(origin, options);
  }
  try {
    return new EnvHttpProxyAgent({
      ...proxies(),
      // Most proxies allow tunnels to port 443 only.
      proxyTunnel: false,
      // Node's 250 ms for each of a host's addresses is too little from another continent.
      connect: {
        lookup: socketLookup(publicOnly),
        autoSelectFamilyAttemptTimeout: 1500,
        ...TLS,
        ...(insecure && INSECURE_TLS),
      },
      factory: lenient,
    });
  } catch {
    // The cause would show the proxy's password.
    throw new UsageError("HTTPS_PROXY or HTTP_PROXY is not a proxy's address. Write it as http://HOST:PORT.");
  }
}

/** The same for requests that may share a connection. A program may set a proxy after its first request. */
export const routeKey = (publicOnly = false): string => JSON.stringify([publicOnly, proxies()]);

const agents = new Map<string, Promise<Dispatcher>>();

/**
 * The process's pool of connections, which honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
 * Guarded requests have their own, so that they never reuse a connection to a private address. So have
 * insecure ones. A response's header names must go through `nameAsSent`.
 */
export function agentFor(publicOnly = false, insecure = false): Promise<Dispatcher> {
  const key = `${routeKey(publicOnly)} ${insecure}`;
  const agent = agents.get(key) ?? openAgent({ publicOnly, insecure });
  agents.set(key, agent);
  return agent;
}

/** One connection of its own, which is made by the first request that is sent over it. */
export interface Connection {
  dispatcher: Dispatcher;
  isOpen(): boolean;
}

/** Longer than the pause that an archive may ask for. A server's own `Keep-Alive` header counts instead. */
const KEEP_ALIVE = 70_000;

export async function openConnection(publicOnly = false): Promise<Connection> {
  const { Client } = await import("undici");
  let client: Client | undefined;
  function factory(origin: string | URL, options: object): Client {
    client = new Client(origin, { ...options, keepAliveTimeout: KEEP_ALIVE });
    return client;
  }
  return { dispatcher: await openAgent({ publicOnly, factory }), isOpen: () => Boolean(client?.stats.connected) };
}
