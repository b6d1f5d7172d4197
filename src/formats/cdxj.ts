import { webUrl } from "../model/urls.js";

/** A line of a CDXJ index. pywb reads `url`, `mime`, `status`, `digest`, `length`, `offset` and `filename`. */
interface CdxjLine {
  key: string;
  timestamp: string;
  fields: Record<string, string | undefined>;
}

export const formatCdxj = ({ key, timestamp, fields }: CdxjLine): string =>
  `${key} ${timestamp} ${JSON.stringify(fields)}`;

const PATH_SESSION = /\/\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)\/(?=[^?]{1,1000}\.aspx)/;
const QUERY_SESSIONS = [
  /jsessionid=[0-9a-z]{32}(?:&|$)/,
  /phpsessid=[0-9a-z]{32}(?:&|$)/,
  /sid=[0-9a-z]{32}(?:&|$)/,
  /aspsessionid[a-z]{8}=[a-z]{24}(?:&|$)/,
  /cfid=[^&]{1,200}&cftoken=[^&]+(?:&|$)/,
];

/**
 * The key that pywb and the Wayback Machine sort a URL under: `org,example)/a?b=1` for
 * `https://www.example.org/A/?b=1`. It is ASCII, without spaces.
 */
export function surtKey(url: string): string {
  const text = url.trim();
  const parsed = webUrl(/^[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))/i.test(text) ? text : `http://${text}`);
  if (!parsed) return escapedOnce(Buffer.from(text).toString("latin1")) || "-";
  const host = parsed.hostname.replace(/[[\]]/g, "").split(".").filter(Boolean);
  if (host.length > 1 && /^www\d*$/.test(host[0] ?? "")) host.shift();
  const port = parsed.port ? `:${parsed.port}` : "";
  return `${host.reverse().join(",")}${port})${pathKey(parsed.pathname)}${queryKey(parsed.search.slice(1))}`;
}

function pathKey(path: string): string {
  const kept: string[] = [];
  for (const segment of escapedOnce(path).split("/")) {
    if (segment === "..") kept.pop();
    else if (segment && segment !== ".") kept.push(segment);
  }
  return `/${kept.join("/")}`.replace(PATH_SESSION, "/");
}

function queryKey(query: string): string {
  const rest = query && QUERY_SESSIONS.reduce((text, session) => text.replace(session, ""), escapedOnce(query));
  if (!rest) return "";
  // By name and then by value, so `a=2` comes before `a-b=1`.
  const parameters = rest.split("&").map((parameter) => parameter.replace("=", "\0"));
  return `?${parameters.sort().join("&").replaceAll("\0", "=")}`;
}

/** Undoes every layer of percent-encoding, and then escapes only what can't stand in a key. One character a byte. */
function escapedOnce(bytes: string): string {
  return (bytes.includes("%") ? unescaped(bytes) : bytes)
    .replace(/[^!"$&-~]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, "0")}`)
    .toLowerCase();
}

function unescaped(bytes: string): string {
  const done: string[] = [];
  for (const byte of bytes) {
    done.push(byte);
    while (done.at(-3) === "%" && /^[0-9a-f]{2}$/i.test(`${done.at(-2)}${done.at(-1)}`)) {
      const [, high, low] = done.splice(-3);
      done.push(String.fromCharCode(Number.parseInt(`${high}${low}`, 16)));
    }
  }
  return done.join("");
}
