import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { escaped } from "../formats/markup.js";
import { type BrowseOptions, browse } from "../jobs/browse/browse.js";
import { type CaptureAddress, notePage, replayEmbed, replayPage } from "../jobs/browse/captures.js";
import { tableRunOf } from "../jobs/browse/table-run.js";
import { problemOf } from "../jobs/browse/work-status.js";
import { bodyOrFlaw } from "../model/capture.js";
import { BacktrawlError, codeOf, NotArchivedError, UsageError } from "../model/errors.js";
import { listOf, wholeNumber } from "../run/settings.js";
import { spool } from "../storage/spool.js";
import { ACTIONS, ENDPOINTS, TABLES } from "./api.js";
import { background, Unfinished } from "./background.js";
import { APP_POLICY, archivedPolicy, pathUnder, type RouteKind, refusalOf, SAFE_HEADERS, secretBase } from "./guard.js";
import { type AppRequest, refOf, siteIn, wantedOf } from "./request.js";

/** A view's address holds all of its state, and so a whole recipe. */
const MAX_HEADER_BYTES = 128 * 1024;

export interface ViewOptions extends BrowseOptions {
  /** Default: any that is free. */
  port?: number;
  /** Files of certificates to trust for a seal, as `verify` takes them. */
  ca?: string | readonly string[];
}

export interface ViewServer {
  /** Where the app is, on 127.0.0.1. Its path is a secret: whoever has it can read the inputs. */
  url: string;
  /** Stops the server and whatever it is working on. So does the signal. */
  close(): Promise<void>;
}

type Route = (request: AppRequest, response: ServerResponse) => Promise<void>;

const HTML = "text/html; charset=utf-8";

/** The app's views. All get the same page, which picks the view by its address. */
const SCREENS = ["/", "/pages", "/page", "/selectors", "/links", "/text"];

const BUNDLE = {
  "main.js": "text/javascript; charset=utf-8",
  "layout-worker.js": "text/javascript; charset=utf-8",
  "main.css": "text/css; charset=utf-8",
  "licences.txt": "text/plain; charset=utf-8",
};

function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { "content-type": "application/json; charset=utf-8" }).end(JSON.stringify(value ?? null));
}

const bundled =
  (name: string, type: string): Route =>
  async (_, response) => {
    const bytes = await readFile(new URL(`bundle/${name}`, import.meta.url));
    response.setHeader("content-type", type).setHeader("content-security-policy", APP_POLICY).end(bytes);
  };

const captureAddress =
  (base: string): CaptureAddress =>
  (as, wanted) => {
    const pairs = Object.entries(wanted).flatMap(([name, value]): [string, string][] =>
      value ? [[name, String(value)]] : [],
    );
    return `${base}/archived/${as}?${new URLSearchParams(pairs)}`;
  };

const archivedPage: Route = async ({ source, query, base, signal }, response) => {
  const page = await replayPage(source, wantedOf(query), captureAddress(base), { signal }).catch((error) => {
    if (!(error instanceof BacktrawlError)) throw error;
    response.statusCode = error instanceof NotArchivedError ? 404 : 422;
    return notePage(escaped(error.message));
  });
  response.setHeader("content-security-policy", archivedPolicy(response.req.headers.host ?? "", base));
  response.setHeader("content-type", HTML).end(page);
};

/** As an attachment, a body serves as an image or a style sheet, but is never opened as a document. */
async function sendAttached(
  response: ServerResponse,
  type: string,
  name: string,
  body: string | AsyncIterable<Uint8Array>,
): Promise<void> {
  response.setHeader("content-type", type).setHeader("content-disposition", `attachment; filename="${name}"`);
  await pipeline(typeof body === "string" ? [body] : body, response);
}

/** A download is made whole before its first byte is sent, so that a failure reaches the user as a message. */
async function sendDownload(
  response: ServerResponse,
  type: string,
  name: string,
  body: AsyncIterable<Uint8Array>,
): Promise<void> {
  const whole = await spool(body);
  await sendAttached(response.setHeader("content-length", whole.length), type, name, whole.read()).finally(
    whole.release,
  );
}

const archivedEmbed: Route = async ({ source, query, base, signal }, response) => {
  const { type, body } = await replayEmbed(source, wantedOf(query), captureAddress(base), { signal });
  await sendAttached(response, type, "embed", body);
};

const archivedBody: Route = async ({ source, query, signal }, response) => {
  const capture = await source.open(refOf(query), { signal });
  const name = /([\w-][\w.-]{0,99})$/.exec(URL.parse(capture.url)?.pathname.slice(-200) ?? "")?.[1] ?? "capture";
  await sendDownload(response, "application/octet-stream", name, bodyOrFlaw(capture));
};

const scrapedTable: Route = ({ source, query }, response) =>
  sendAttached(response, "text/csv; charset=utf-8", "scraped.csv", tableRunOf(source).bytes(query.get("version")));

const endpointRoute =
  (endpoint: (request: AppRequest) => unknown): Route =>
  async (request, response) => {
    const value = await endpoint(request);
    if (!(value instanceof Unfinished)) return sendJson(response, 200, value);
    // A pause is announced only once, and perhaps to other work.
    sendJson(response, 202, new Unfinished(value.progress, request.source.pause() ?? value.notice));
  };

const tableRoute =
  (name: string, table: (typeof TABLES)[keyof typeof TABLES]): Route =>
  async (request, response) => {
    const rows = await table(request);
    const bytes = new PassThrough();
    const writing = rows.writeTo(bytes).then(
      () => bytes.end(),
      (error) => bytes.destroy(error),
    );
    await sendDownload(response, "text/csv; charset=utf-8", `${name}.csv`, bytes).finally(() => writing);
  };

const screen = bundled("index.html", HTML);

/** The app's files, which anyone may have. */
const FILES = new Map(Object.entries(BUNDLE).map(([name, type]) => [`/app/${name}`, bundled(name, type)]));

/** Every path that is served under the secret one. No part of a request ever becomes part of a file's name. */
const ROUTES = new Map<string, Route>([
  ...Object.entries(ENDPOINTS).map(([name, endpoint]) => [`/api/${name}`, endpointRoute(endpoint)] as const),
  ...Object.entries(ACTIONS).map(([name, action]) => [`/actions/${name}`, endpointRoute(action)] as const),
  ...Object.entries(TABLES).map(([name, table]) => [`/tables/${name}.csv`, tableRoute(name, table)] as const),
  ["/tables/scraped.csv", scrapedTable],
  ["/archived/page", archivedPage],
  ["/archived/embed", archivedEmbed],
  ["/archived/body", archivedBody],
]);

/** For any other address, a browser's tab gets the app, which says what is wrong and where to go. */
function routeOf(base: string, fullPath: string, { headers }: IncomingMessage): [Route, RouteKind] {
  const path = pathUnder(base, fullPath);
  const file = FILES.get(fullPath) ?? (path && SCREENS.includes(path) ? screen : undefined);
  if (file) return [file, "file"];
  const route = path && ROUTES.get(path);
  if (route) return [route, path.startsWith("/actions/") ? "action" : "data"];
  const [status, error] = path
    ? [404, "There is nothing at this address."]
    : [403, "This address is incomplete or out of date. Open the one that backtrawl view printed in the terminal."];
  const isTab = headers["sec-fetch-dest"] === "document";
  return [
    async (request, response) =>
      isTab ? screen(request, Object.assign(response, { statusCode: status })) : sendJson(response, status, { error }),
    "file",
  ];
}

function sendError(response: ServerResponse, error: unknown): void {
  // Only a broken connection tells the browser that a download is not whole.
  if (response.headersSent) return void response.destroy();
  const status = error instanceof NotArchivedError ? 404 : error instanceof UsageError ? 400 : 500;
  for (const name of ["content-disposition", "content-length"]) response.removeHeader(name);
  sendJson(response, status, { error: problemOf(error) });
}

async function respond(
  request: IncomingMessage,
  response: ServerResponse,
  shared: Pick<AppRequest, "browsing" | "base" | "ca" | "inBackground" | "stopInBackground">,
): Promise<void> {
  response.setHeaders(new Map(Object.entries(SAFE_HEADERS)));
  const [, path = "", search = ""] = /^([^?]*)(.*)$/s.exec(request.url ?? "") ?? [];
  const [route, kind] = routeOf(shared.base, path, request);
  const refusal = refusalOf(request, kind);
  if (refusal) return sendJson(response, refusal[0], { error: refusal[1] });
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const query = new URLSearchParams(search);
  const source = shared.browsing.sourceOf(kind === "file" ? undefined : siteIn(query));
  const appRequest: AppRequest = {
    ...shared,
    source,
    query,
    signal: gone.signal,
    // Each site of an archive has its own results.
    inBackground: (key, ...work) => shared.inBackground(`${source.key} ${key}`, ...work),
    stopInBackground: (key) => shared.stopInBackground(`${source.key} ${key}`),
  };
  await route(appRequest, response);
}

/** Starts the server, once the inputs are indexed. With an address or no input, it reads from an archive. */
export async function view(inputs: string | readonly string[] = [], options: ViewOptions = {}): Promise<ViewServer> {
  const port = wholeNumber("--port", options.port ?? 0, 0, 65535);
  const browsing = await browse(listOf(inputs), options);
  const base = secretBase();
  const { close: stop, ...tasks } = background();
  const responding = new Set<Promise<void>>();
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (request, response) => {
    const done = respond(request, response, { browsing, base, ...tasks, ca: listOf(options.ca) }).catch((error) =>
      sendError(response, error),
    );
    responding.add(done);
    done.then(() => responding.delete(done));
  });
  let closing: Promise<void> | undefined;
  async function shutDown(): Promise<void> {
    server.close();
    server.closeAllConnections();
    await Promise.all([stop(), ...responding]);
    await browsing.close();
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
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${base}/`, close };
}
