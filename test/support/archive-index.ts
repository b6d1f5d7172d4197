import { hash } from "node:crypto";

/** A capture that a stand-in archive holds. A revisit has its original's body. */
export interface Held {
  url: string;
  timestamp: string;
  body?: string | Uint8Array;
  status?: number;
  type?: string;
  location?: string;
  /** Why the crawler kept only the start. */
  truncated?: string;
  revisit?: boolean;
  headers?: Record<string, string>;
  /** Header lines that need not be valid, such as a wrong or doubled length. Only pywb passes them on. */
  headerLines?: string[];
}

export type Indexed = ReturnType<typeof indexed>[number];

function keyOf(address: string) {
  const url = new URL(address.includes("://") ? address : `http://${address}`);
  url.searchParams.sort();
  const labels = url.hostname.replace(/^www\d*\./, "").split(".");
  const port = url.port ? `:${url.port}` : "";
  return `${labels.reverse().join(",")}${port})${url.pathname.replace(/(?<=.)\/$/, "")}${url.search}`.toLowerCase();
}

/** SHA-1 in base 32, as public archives write it. */
function digestOf(body: string | Uint8Array) {
  const bytes = hash("sha1", body, "buffer");
  let digest = "";
  for (let bit = 0; bit < 160; bit += 5) {
    const pair = (bytes[bit >> 3] << 8) | (bytes[(bit >> 3) + 1] ?? 0);
    digest += "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[(pair >> (11 - (bit % 8))) & 31];
  }
  return digest;
}

/** The captures with their defaults, key and digest, in index order. */
export function indexed(captures: Held[]) {
  const keys = new Map([...new Set(captures.map(({ url }) => url))].map((url) => [url, keyOf(url)]));
  const rows = captures.map((held) => {
    const { url, revisit, body = "", status = 200, type = "text/html; charset=utf-8" } = held;
    const mime = revisit ? "warc/revisit" : type.split(";")[0];
    return Object.assign({}, held, { body, status, type, mime, key: keys.get(url), digest: digestOf(body) });
  });
  const order = (a, b) => Number(a > b) - Number(a < b);
  return rows.sort((a, b) => order(a.key, b.key) || order(a.timestamp, b.timestamp));
}

/** The index of a list that may grow. */
export function growingIndex(captures: Held[]) {
  let rows: Indexed[] = [];
  return () => {
    if (rows.length !== captures.length) rows = indexed(captures);
    return rows;
  };
}

/** The rows that an index query's `url` and `matchType` select. */
export function matching(rows: Indexed[], query: URLSearchParams) {
  const key = keyOf(query.get("url"));
  const host = key.slice(0, key.indexOf(")"));
  const starts = { prefix: [key], host: [`${host})`], domain: [`${host})`, `${host},`] }[query.get("matchType")];
  return rows.filter((row) => (starts ? starts.some((start) => row.key.startsWith(start)) : row.key === key));
}

export function inRange(query: URLSearchParams) {
  const [from, to] = [query.get("from") ?? "", (query.get("to") ?? "").padEnd(14, "9")];
  return ({ timestamp }: Indexed) => timestamp >= from && timestamp <= to;
}

export function dateOf(timestamp: string) {
  const [year, month = 1, day = 1, ...time] = timestamp.match(/^\d{4}|\d\d/g).map(Number);
  return new Date(Date.UTC(year, month - 1, day, ...time));
}

/** Of two that are equally near, the one with the very URL wins. */
export function nearest(rows: Indexed[], url: string, timestamp: string) {
  const key = keyOf(url);
  const wanted = +dateOf(timestamp);
  const apart = (row) => Math.abs(+dateOf(row.timestamp) - wanted) + (row.url === url ? 0 : 1);
  const own = rows.filter((row) => row.key === key);
  const distances = own.map(apart);
  return own[distances.indexOf(distances.reduce((a, b) => Math.min(a, b), Infinity))];
}
