import { dateOf, growingIndex, type Held, type Indexed, inRange, matching, nearest } from "./archive-index.js";
import { serve } from "./server.js";
import type { StandInOptions } from "./wayback.js";

/** A pywb index's answer as objects. With `pageSize` it is a large index, which filters and sorts within a page. */
export function cdxjAnswer(rows: Indexed[], query: URLSearchParams, pageSize?: number, placeOf = (_row) => ({})) {
  const counting = query.has("showNumPages");
  let found = matching(rows, query);
  if (pageSize && counting) return [{ pages: Math.ceil(found.length / pageSize), pageSize }];
  const start = Number(query.get("page")) * pageSize;
  if (pageSize) found = found.slice(start, start + pageSize);
  // Asked to count, a small index lists everything, whatever else the query says.
  if (!counting) {
    const [, pattern = ""] = query.get("filter")?.split("~digest:") ?? [];
    found = found.filter((row) => inRange(row, query) && new RegExp(`^${pattern}`).test(row.digest));
    if (query.get("sort") === "reverse") found.reverse();
    found = found.slice(0, Number(query.get("limit") ?? 100_000));
  }
  return found.map((row) => {
    const { key: urlkey, timestamp, url, mime, status, digest, revisit } = row;
    return { urlkey, timestamp, url, mime, status: revisit ? undefined : `${status}`, digest, ...placeOf(row) };
  });
}

export const jsonLines = (objects: object[]) => objects.map((object) => `${JSON.stringify(object)}\n`).join("");

/** A stand-in for a pywb collection. `queryLimit` is the server's setting that cuts every listing short. */
export async function pywb(captures: Held[], options: StandInOptions & { queryLimit?: number } = {}) {
  const { intercept, blocked = [], pageSize, queryLimit } = options;
  const rows = growingIndex(captures);
  const { url, requests } = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const { pathname, searchParams } = new URL(logged.path, "http://archive");
    if (pathname === "/library/cdx") {
      if (queryLimit) searchParams.set("limit", `${queryLimit}`);
      return response.end(jsonLines(cdxjAnswer(rows(), searchParams, pageSize)));
    }
    const [, timestamp, original] = /^\/library\/(\d+)id_\/(.+)/.exec(logged.path) ?? [];
    const row = original && nearest(rows(), original, timestamp);
    if (!row) return response.writeHead(404).end("<h1>Not Found</h1>");
    if (blocked.some((host) => original.includes(host))) return response.writeHead(451).end("<h1>Access Blocked</h1>");
    response.writeHead(row.status, {
      "content-type": row.type,
      "memento-datetime": dateOf(row.timestamp).toUTCString(),
      link: `<${row.url}>; rel="original"`,
      ...(row.location && { location: row.location }),
      ...row.headers,
    });
    response.end(row.body);
  });
  const address = `${url}/library`;
  return {
    url,
    address,
    requests,
    env: { BACKTRAWL_ARCHIVE: address },
    memento: (timestamp: string, original: string) => `${address}/${timestamp}/${original}`,
  };
}
