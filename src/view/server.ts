import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { openHoldings } from "../jobs/browse/holdings.js";
import { BacktrawlError, codeOf, messageOf, NotArchivedError, UsageError } from "../model/errors.js";
import type { JobOptions } from "../run/options.js";
import { listOf, wholeNumber } from "../run/settings.js";
import { background } from "./background.js";
import { refusalOf, SAFE_HEADERS } from "./guard.js";
import { isAnotherUser } from "./peer.js";
import type { Asked } from "./request.js";
import { routeOf, SCREENS, sendJson } from "./routes.js";

/** A view's address holds all of its state, and so a whole recipe. */
const MAX_HEADER_BYTES = 128 * 1024;

export interface ViewOptions extends Pick<JobOptions, "signal" | "onFailure" | "onNotice"> {
  /** Default: any that is free. */
  port?: number;
  /** Files of certificates to trust for a seal, as `verify` takes them. */
  ca?: string | readonly string[];
}

export interface ViewServer {
  /** Where the app is, on 127.0.0.1. */
  url: string;
  /** Stops the server and whatever it is working on. So does the signal. */
  close(): Promise<void>;
}

function sendError(response: ServerResponse, error: unknown): void {
  // Only a broken connection tells the browser that a download is not whole.
  if (response.headersSent) return void response.destroy();
  const status = error instanceof NotArchivedError ? 404 : error instanceof UsageError ? 400 : 500;
  response.removeHeader("content-disposition");
  sendJson(response, status, {
    error: error instanceof BacktrawlError ? error.message : `Unexpected error: ${messageOf(error)}.`,
  });
}

async function answer(
  request: IncomingMessage,
  response: ServerResponse,
  shared: Pick<Asked, "holdings" | "later" | "ca">,
): Promise<void> {
  response.setHeaders(new Map(Object.entries(SAFE_HEADERS)));
  const [, path = "", search = ""] = /^([^?]*)(.*)$/s.exec(request.url ?? "") ?? [];
  const refusal = refusalOf(request, SCREENS.includes(path));
  if (refusal) return sendJson(response, refusal[0], { error: refusal[1] });
  const route = routeOf(path);
  if (!route) return sendJson(response, 404, { error: "There is nothing at this address." });
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  if (await isAnotherUser(request.socket)) {
    return sendJson(response, 403, { error: "backtrawl view answers only the user who started it." });
  }
  await route({ ...shared, query: new URLSearchParams(search), signal: gone.signal }, response);
}

/** Indexes the inputs and starts the server. */
export async function view(inputs: string | readonly string[], options: ViewOptions = {}): Promise<ViewServer> {
  const port = wholeNumber("--port", options.port ?? 0, 0, 65535);
  const holdings = await openHoldings(listOf(inputs), options);
  const { later, stop } = background();
  const answering = new Set<Promise<void>>();
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (request, response) => {
    const done = answer(request, response, { holdings, later, ca: listOf(options.ca) }).catch((error) =>
      sendError(response, error),
    );
    answering.add(done);
    done.then(() => answering.delete(done));
  });
  let closing: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    server.close();
    server.closeAllConnections();
    await Promise.all([stop(), ...answering]);
    holdings.close();
  }
  const close = (): Promise<void> => (closing ??= shutDown());
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    options.signal?.throwIfAborted();
  } catch (error) {
    await close();
    const problem = { EADDRINUSE: "is in use", EACCES: "is not open to this user" }[codeOf(error) ?? ""];
    throw problem ? new UsageError(`Port ${port} ${problem}. Choose another with --port, or leave that out.`) : error;
  }
  options.signal?.addEventListener("abort", close, { once: true });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, close };
}
