import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Server } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Logged {
  method: string;
  /** The path and query, as they came. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** When it came, in milliseconds. */
  at: number;
}

/** The request's body has been read by then: it is in `logged`. */
export type Handler = (request: IncomingMessage, response: ServerResponse, logged: Logged) => unknown;

const usedPorts = new Set<number>();

/** Listens on loopback, at a port that is new to this process: backtrawl remembers how each host has answered. */
export async function listen(server: Server): Promise<number> {
  for (;;) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const { port } = server.address() as AddressInfo;
    if (!usedPorts.has(port)) {
      usedPorts.add(port);
      return port;
    }
    await once(server.close(), "close");
  }
}

/** A loopback server that lasts until the test ends. `url` has no closing slash. */
export async function serve(handler: Handler): Promise<{ url: string; requests: Logged[] }> {
  const requests: Logged[] = [];
  const server = createServer(async (request, response) => {
    const { method = "GET", url: path = "/", headers } = request;
    const logged = { method, path, headers, body: Buffer.alloc(0), at: Date.now() };
    requests.push(logged);
    logged.body = await buffer(request).catch(() => logged.body);
    await handler(request, response, logged);
  });
  const port = await listen(server);
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${port}`, requests };
}

export type Page =
  string | { status?: number; headers?: Record<string, string | string[]>; body?: string | Uint8Array } | Handler;

/** Serves pages by path and query. A string is HTML, and any other path is a 404. `pages` may change meanwhile. */
export function site(pages: Record<string, Page>) {
  return serve((request, response, logged) => {
    const page = pages[logged.path] ?? { status: 404, body: "Not found" };
    if (typeof page === "function") return page(request, response, logged);
    const { status = 200, headers = {}, body = "" } = typeof page === "string" ? { body: page } : page;
    response.setHeader("content-type", "text/html; charset=utf-8");
    response.writeHead(status, headers).end(body);
  });
}

export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

/** A loopback address where nothing listens. */
export const deadAddress = async (): Promise<string> => `http://127.0.0.1:${await freePort()}`;
