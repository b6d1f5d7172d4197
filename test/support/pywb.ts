import type { ServerResponse } from "node:http";
import { domainToUnicode } from "node:url";
import { dateOf, growingIndex, type Held, type Indexed, inRange, matching, nearest } from "./archive-index.js";
import { serve } from "./server.js";
import type { StandInOptions } from "./wayback.js";

/** Settings of a pywb server. Each oddity is one that a running pywb 2.10 showed, or that its source has. */
export interface PywbOptions extends StandInOptions {
  /** The collection's name. Default: `library`. */
  name?: string;
  /** Takes the place of every query's `limit`, within each page too, and nothing marks the cut. */
  queryLimit?: number;
  /** An XML back end gives the first `limit` lines before any filter or sorting, and nothing for a host or domain. */
  xml?: boolean;
  /** With `false`, pages come without `Memento-Datetime` and `Link`. */
  enableMemento?: boolean;
  /** Sends a 307 to the nearest capture's own date. Otherwise that capture comes at once. */
  redirectToExact?: boolean;
  /** The index is there, and the WARC files are not. */
  lostFiles?: boolean;
}

/** A page holds two blocks, so it can be halved. */
const BLOCKS_A_PAGE = 2;

function passes(row: Indexed, filter: string) {
  const [, kind, field, pattern] = /^([=~])(\w+):(.*)$/.exec(filter);
  const value = field === "urlkey" ? row.key : row[field];
  return kind === "=" ? value === pattern : new RegExp(`^${pattern}`).test(value);
}

/** A pywb index's answer as objects. With `pageSize` it is a large index, which filters and sorts within a page. */
export function cdxjAnswer(rows: Indexed[], query: URLSearchParams, pageSize?: number, placeOf = (_row) => ({})) {
  const counting = query.has("showNumPages");
  let found = matching(rows, query);
  if (pageSize) {
    const blocks = Number(query.get("pageSize") ?? BLOCKS_A_PAGE);
    const lines = blocks * Math.ceil(pageSize / BLOCKS_A_PAGE);
    if (counting) return [{ pages: Math.ceil(found.length / lines), pageSize: blocks }];
    const start = Number(query.get("page")) * lines;
    found = found.slice(start, start + lines);
  }
  // Asked to count, a small index lists everything, whatever else the query says.
  if (!counting) {
    found = found.filter(inRange(query)).filter((row) => query.getAll("filter").every((each) => passes(row, each)));
    if (query.get("sort") === "reverse") found.reverse();
    found = found.slice(0, Number(query.get("limit") ?? 100_000));
  }
  return found.map((row) => {
    const { key: urlkey, timestamp, url, mime, status, digest, revisit } = row;
    return { urlkey, timestamp, url, mime, status: revisit ? undefined : `${status}`, digest, ...placeOf(row) };
  });
}

export const jsonLines = (objects: object[]) => objects.map((object) => `${JSON.stringify(object)}\n`).join("");

function listing(rows: Indexed[], query: URLSearchParams, { queryLimit, xml, pageSize, blocked = [] }: PywbOptions) {
  if (queryLimit) query.set("limit", `${queryLimit}`);
  if (xml && /host|domain/.test(query.get("matchType"))) return "";
  const known = xml ? matching(rows, query).slice(0, Number(query.get("limit") ?? Infinity)) : rows;
  const access = (row) => (blocked.some((host) => row.url.includes(host)) ? { access: "block" } : {});
  return jsonLines(cdxjAnswer(known, query, pageSize, access));
}

/** The site's own header lines go out as they were captured, however wrong. */
function sendPage(response: ServerResponse, row: Indexed, added: Record<string, string>) {
  const headers = {
    "content-type": row.type,
    ...(row.location && { location: row.location }),
    ...added,
    ...row.headers,
  };
  if (!row.headerLines) return response.writeHead(row.status, headers).end(row.body);
  const lines = [...Object.entries(headers).map((field) => field.join(": ")), ...row.headerLines];
  const { socket } = response;
  response.detachSocket(socket);
  socket.write(`HTTP/1.1 ${row.status} Status\r\n${lines.join("\r\n")}\r\n\r\n`);
  // pywb keeps the connection open, so nothing but these lines says where the body ends.
  socket.write(row.body);
}

/** A stand-in for a pywb server with one collection. */
export async function pywb(captures: Held[], options: PywbOptions = {}) {
  const { intercept, name = "library", blocked = [], enableMemento = true, redirectToExact, lostFiles } = options;
  const rows = growingIndex(captures);
  const { url, requests } = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const html = (status: number, text: string) =>
      response.writeHead(status, { "content-type": "text/html" }).end(text);
    const [, collection, rest = ""] = /^\/([^/]*)\/?(.*)/.exec(logged.path);
    if (rest.startsWith("cdx?")) {
      // A collection that doesn't exist has an index all the same, which is empty.
      const text = collection === name ? listing(rows(), new URLSearchParams(rest.slice(4)), options) : "";
      return response.writeHead(200, { "content-type": "text/x-ndjson" }).end(text);
    }
    if (collection !== name) return html(404, "<p>There is no such collection.</p>");
    if (!rest) return html(200, "<h1>Search this collection</h1>");
    if (rest.startsWith("timemap/link/")) {
      // No limit holds for a TimeMap.
      const links = matching(rows(), new URLSearchParams({ url: rest.slice(13) })).map(
        (row) =>
          `<${url}/${name}/${row.timestamp}mp_/${row.url}>; rel="memento"; datetime="${dateOf(row.timestamp).toUTCString()}"`,
      );
      return response
        .writeHead(links.length ? 200 : 404, { "content-type": "application/link-format" })
        .end(links.join(",\n"));
    }
    const [, timestamp, original] = /^(\d+)id_\/(.+)/.exec(rest) ?? [];
    const row = original && nearest(rows(), original, timestamp);
    if (!row) return html(404, "<h1>Not Found</h1>");
    if (blocked.some((host) => original.includes(host))) return html(451, "<h1>Access Blocked</h1>");
    if (lostFiles) return html(503, "<h1>Error</h1><p>1.warc.gz: No such file or directory</p>");
    const at = (date: string, page: string) => `${url}/${name}/${date}id_/${page}`;
    const redirect = (location: string) => response.writeHead(307, { location }).end();
    if (row.url === `${original}/`) return redirect(at(timestamp, row.url));
    if (redirectToExact && row.timestamp !== timestamp) return redirect(at(row.timestamp, row.url));
    const date = dateOf(row.timestamp).toUTCString();
    // It writes an international host name with percent-escapes.
    const spelled = row.url.replace(/xn--[^/]+/, (host) => encodeURI(domainToUnicode(host)));
    const link = `<${spelled}>; rel="original", <${at(row.timestamp, spelled)}>; rel="memento"; datetime="${date}"; collection="${name}"`;
    sendPage(response, row, enableMemento ? { "memento-datetime": date, link } : {});
  });
  const address = `${url}/${name}`;
  return {
    url,
    address,
    requests,
    env: { BACKTRAWL_ARCHIVE: address },
    memento: (timestamp: string, original: string) => `${address}/${timestamp}/${original}`,
  };
}
