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

export interface WaybackOptions extends StandInOptions {
  /** The index is at `/web/timemap/cdx`, with eleven fields a line. `basic` knows no resume keys or negative limits. */
  openWayback?: "full" | "basic";
  /** The index wants a login, and replay still lists: with a TimeMap, or only by each memento's links. */
  needsLogin?: "timemap" | "links";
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

function listing(rows: Indexed[], query: URLSearchParams, pageSize: number, isLong = false) {
  let lines = matching(rows, query).filter(inRange(query)).map(fieldsOf);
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
  const long = ({ length, ...line }) => ({
    ...line,
    to: "http://a.example/1",
    robots: "-",
    length,
    at: 0,
    in: "1.warc.gz",
  });
  return page.map((line) => `${Object.values(isLong ? long(line) : line).join(" ")}\n`).join("") + more;
}

const linkTo = (row: Indexed, rel: string) =>
  `</web/${row.timestamp}/${row.url}>; rel="${rel}"; datetime="${dateOf(row.timestamp).toUTCString()}"`;

function neighbourLinks(history: Indexed[], row: Indexed) {
  const place = history.indexOf(row);
  const related = { first: history[0], prev: history[place - 1], next: history[place + 1], last: history.at(-1) };
  return Object.entries(related).flatMap(([rel, other]) => (other ? `, ${linkTo(other, `${rel} memento`)}` : []));
}

function replay(row: Indexed | undefined, timestamp: string, mode: string, response: ServerResponse, links = "") {
  if (!row) return response.writeHead(404).end("<p>The Wayback Machine has not archived that URL.</p>");
  const path = (url) => `/web/${row.timestamp}${mode}/${url}`;
  if (row.timestamp !== timestamp) return response.writeHead(302, { location: path(row.url) }).end();
  response.writeHead(row.status, {
    "content-type": row.type,
    "memento-datetime": dateOf(timestamp).toUTCString(),
    link: `<${row.url}>; rel="original", <${path(row.url)}>; rel="memento"${links}`,
    ...(row.location && { location: path(new URL(row.location, row.url).href) }),
    ...row.headers,
  });
  response.end(mode === "id_" ? row.body : "<h1>Toolbar</h1>");
}

/** A stand-in for the Wayback Machine's index and replay. Captures may be added to the list while it runs. */
export async function wayback(captures: Held[], options: WaybackOptions = {}) {
  const { intercept, blocked = [], pageSize = Infinity, openWayback, needsLogin } = options;
  const rows = growingIndex(captures);
  const { url, requests } = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const { pathname, searchParams } = new URL(logged.path, "http://archive");
    const [, timestamp, mode = "", original] = /^\/web\/(\d+)(id_)?\/(.+)/.exec(logged.path) ?? [];
    if (blocked.some((host) => logged.path.includes(host))) {
      if (original) return response.end("<p>This URL has been excluded from the Wayback Machine.</p>");
      return response.writeHead(403).end("AdministrativeAccessControlException: Blocked Site Error\n");
    }
    const historyOf = (url: string) => matching(rows(), new URLSearchParams({ url }));
    if (original) {
      const row = nearest(rows(), original, timestamp);
      const links = row && needsLogin ? neighbourLinks(historyOf(original), row).join("") : "";
      return replay(row, timestamp, mode, response, links);
    }
    const [, listed] = /^\/web\/timemap\/link\/(.+)/.exec(logged.path) ?? [];
    if (listed && needsLogin === "timemap")
      return response.end(
        historyOf(listed)
          .map((row) => `${linkTo(row, "memento")},\n`)
          .join(""),
      );
    if (pathname !== (openWayback ? "/web/timemap/cdx" : "/cdx/search/cdx")) return response.writeHead(404).end();
    if (needsLogin) return response.writeHead(403).end("<p>This type of CDX query requires authorization.</p>");
    if (openWayback === "basic") {
      searchParams.delete("showResumeKey");
      if (Number(searchParams.get("limit")) < 0) return response.writeHead(400).end();
    }
    const text = listing(rows(), searchParams, pageSize, Boolean(openWayback));
    response.writeHead(200, { "content-type": "text/plain" }).end(text);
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
