import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { escaped } from "../formats/markup.js";
import { openCapture } from "../jobs/browse/captures.js";
import { notePage, replayEmbed, replayPage, type Serve } from "../jobs/browse/replay.js";
import { BacktrawlError, NotArchivedError } from "../model/errors.js";
import { ANSWERS, TABLES } from "./api.js";
import { Unfinished } from "./background.js";
import { APP_POLICY, archivedPolicy } from "./guard.js";
import { type Asked, refOf } from "./request.js";

type Route = (asked: Asked, response: ServerResponse) => Promise<void>;

const HTML = "text/html; charset=utf-8";

/** The app's views. All get the same page, which goes by its address. */
export const SCREENS = ["/", "/pages", "/page", "/selectors", "/links"];

const BUNDLE = {
  "main.js": "text/javascript; charset=utf-8",
  "layout-worker.js": "text/javascript; charset=utf-8",
  "main.css": "text/css; charset=utf-8",
  "licences.txt": "text/plain; charset=utf-8",
};

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { "content-type": "application/json; charset=utf-8" }).end(JSON.stringify(value));
}

const bundled =
  (name: string, type: string): Route =>
  async (_, response) => {
    const bytes = await readFile(new URL(`bundle/${name}`, import.meta.url));
    response.writeHead(200, { "content-type": type, "content-security-policy": APP_POLICY }).end(bytes);
  };

const serve: Serve = (as, { url, at }) => `/archived/${as}?${new URLSearchParams({ at, url })}`;

const archivedPage: Route = async ({ holdings, query }, response) => {
  const page = await replayPage(holdings, refOf(query), serve).catch((error) => {
    if (!(error instanceof BacktrawlError)) throw error;
    response.statusCode = error instanceof NotArchivedError ? 404 : 422;
    return notePage(escaped(error.message));
  });
  response.setHeader("content-security-policy", archivedPolicy(response.req.headers.host ?? ""));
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

const archivedEmbed: Route = async ({ holdings, query }, response) => {
  const { type, body } = await replayEmbed(holdings, refOf(query), serve);
  await sendAttached(response, type, "embed", body);
};

const archivedBody: Route = async ({ holdings, query }, response) => {
  const capture = await openCapture(holdings, refOf(query));
  const name = /([\w-][\w.-]{0,99})$/.exec(URL.parse(capture.url)?.pathname.slice(-200) ?? "")?.[1] ?? "capture";
  await sendAttached(response, "application/octet-stream", name, capture.body());
};

const answering =
  (answer: (asked: Asked) => unknown): Route =>
  async (asked, response) => {
    const value = await answer(asked);
    sendJson(response, value instanceof Unfinished ? 202 : 200, value);
  };

const downloading =
  (name: string, table: (typeof TABLES)[keyof typeof TABLES]): Route =>
  async (asked, response) => {
    const rows = await table(asked);
    response.setHeader("content-type", "text/csv; charset=utf-8");
    response.setHeader("content-disposition", `attachment; filename="${name}.csv"`);
    await rows.writeTo(response);
    response.end();
  };

/** Every path that is answered. No part of a request ever becomes part of a file's name. */
const ROUTES = new Map<string, Route>([
  ...SCREENS.map((path) => [path, bundled("index.html", HTML)] as const),
  ...Object.entries(BUNDLE).map(([name, type]) => [`/app/${name}`, bundled(name, type)] as const),
  ...Object.entries(ANSWERS).map(([name, answer]) => [`/api/${name}`, answering(answer)] as const),
  ...Object.entries(TABLES).map(([name, table]) => [`/tables/${name}.csv`, downloading(name, table)] as const),
  ["/archived/page", archivedPage],
  ["/archived/embed", archivedEmbed],
  ["/archived/body", archivedBody],
]);

export const routeOf = (path: string): Route | undefined => ROUTES.get(path);
