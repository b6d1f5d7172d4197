import type { IncomingMessage, ServerResponse } from "node:http";
import { dateOf, growingIndex, type Held, type Indexed, inRange, matching, nearest } from "./archive-index.js";
import { type Logged, serve } from "./server.js";

export interface StandInOptions {
  /** Sees each request first, and returns true when it has answered. */
  intercept?: (request: IncomingMessage, response: ServerResponse, logged: Logged) => unknown;
  /** Hosts that the archive withholds. */
  blocked?: string[];
  /** The most index lines in one reply. */
  pageSize?: number;
}

const fieldsOf = (row: Indexed) => ({
  urlkey: row.key,
  timestamp: row.timestamp,
  original: row.url,
  mimetype: row.mime,
  statuscode: row.revisit ? "-" : `${row.status}`,
  digest: row.digest,
  length: `${row.body.length}`,
});

function listing(rows: Indexed[], query: URLSearchParams, pageSize: number) {
  let lines = matching(rows, query)
    .filter((row) => inRange(row, query))
    .map(fieldsOf);
  for (const filter of query.getAll("filter")) {
    const [, negated, field, pattern] = /^(!?)([a-z]+):(.*)/.exec(filter);
    const whole = new RegExp(`^(${pattern})$`);
    lines = lines.filter((line) => whole.test(line[field]) === !negated);
  }
  const collapse = query.get("collapse");
  if (collapse) lines = lines.filter((line, n, before) => line[collapse] !== before[n - 1]?.[collapse]);
  const limit = Number(query.get("limit") ?? Infinity);
  if (limit < 0) lines = lines.slice(limit);
  const skipped = Number(decodeURIComponent(query.get("resumeKey") ?? "").slice(4));
  const page = lines.slice(skipped, skipped + Math.min(Math.abs(limit), pageSize));
  const served = skipped + page.length;
  const more = served < lines.length && query.has("showResumeKey") ? `\n${encodeURIComponent(`row)${served}`)}\n` : "";
  return page.map((line) => `${Object.values(line).join(" ")}\n`).join("") + more;
}

function replay(row: Indexed | undefined, timestamp: string, mode: string, response: ServerResponse) {
  if (!row) return response.writeHead(404).end("<p>The Wayback Machine has not archived that URL.</p>");
  const path = (url) => `/web/${row.timestamp}${mode}/${url}`;
  if (row.timestamp !== timestamp) return response.writeHead(302, { location: path(row.url) }).end();
  response.writeHead(row.status, {
    "content-type": row.type,
    "memento-datetime": dateOf(timestamp).toUTCString(),
    link: `<${row.url}>; rel="original", <${path(row.url)}>; rel="memento"`,
    ...(row.location && { location: path(new URL(row.location, row.url).href) }),
    ...row.headers,
  });
  response.end(mode === "id_" ? row.body : "<h1>Toolbar</h1>");
}

/** A stand-in for the Wayback Machine's index and replay. Captures may be added to the list while it runs. */
export async function wayback(captures: Held[], { intercept, blocked = [], pageSize = Infinity }: StandInOptions = {}) {
  const rows = growingIndex(captures);
  const { url, requests } = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const { pathname, searchParams } = new URL(logged.path, "http://archive");
    const [, timestamp, mode = "", original] = /^\/web\/(\d+)(id_)?\/(.+)/.exec(logged.path) ?? [];
    if (blocked.some((host) => logged.path.includes(host))) {
      if (original) return response.end("<p>This URL has been excluded from the Wayback Machine.</p>");
      return response.writeHead(403).end("AdministrativeAccessControlException: Blocked Site Error\n");
    }
    if (original) return replay(nearest(rows(), original, timestamp), timestamp, mode, response);
    if (pathname !== "/cdx/search/cdx") return response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/plain" }).end(listing(rows(), searchParams, pageSize));
  });
  const address = `${url}/web`;
  return {
    url,
    address,
    requests,
    env: { BACKTRAWL_ARCHIVE: address },
    memento: (timestamp: string, original: string) => `${address}/${timestamp}/${original}`,
    replays: () => requests.filter(({ path }) => path.startsWith("/web/")),
    queries: () => requests.filter(({ path }) => path.startsWith("/cdx/")),
  };
}
