// What tells one request of a drawn page from another, so that its answer can be found again.
import { createHash } from "node:crypto";
import { mediaType, type RequestKeys } from "../../model/capture.js";
import { webUrl, withoutCredentials, withoutFragment } from "../../model/urls.js";

export interface KeyedRequest {
  url: string;
  /** Default: `GET`. */
  method?: string;
  headers?: Readonly<Record<string, string | undefined>>;
  /** A body that is sent as a stream counts as none. */
  body?: unknown;
}

/** A time this near the request's own says "now". */
const NOW_SPAN = 15 * 60_000;
/** A recent time or a long fraction under one of these names chooses the data. */
const CHOOSES =
  /before|after|since|until|from|^to$|start|end|cursor|max|min|offset|last|next|prev|newer|older|id$|lat|lo?ng?|^[xyz]$/i;
const GUARD = /[cx]srf|authenticity_token|^_token$|requestverificationtoken/i;
const BUSTER =
  /^_*(?:|cb|dc|rnd|rand(?:om)?|nonce|no[-_]?cache|(?:cache[-_]?)?bust(?:er)?|prevent[-_]?cache|(?:request|req|trace|correlation)[-_]?id)$/i;
const JSON_FIELD = /"([^"\\]{0,64})"\s*:\s*(?:"([^"\\]{0,512})"|([\d.]+|null))\s*,?\s*/g;

function instantIn(value: string): number {
  if (/^\d{13}$/.test(value)) return Number(value);
  if (/^\d{10}(?:\.\d+)?$/.test(value)) return Number(value) * 1000;
  return /^\d{4}-\d\d-\d\dT[\d:.]{8,12}Z$/.test(value) ? Date.parse(value) : Number.NaN;
}

/** Whether a field is new with each request, and has no bearing on the answer. */
function isVolatile(name: string, value: string, now: number): boolean {
  if (GUARD.test(name)) return true;
  const looksRandom = /^0\.\d{12,}$/.test(value);
  if (looksRandom || Math.abs(instantIn(value) - now) < NOW_SPAN) return !CHOOSES.test(name);
  // A number under a name such as `request_id` may be that of a record.
  const isLong = /id$/i.test(name) ? /^[\da-f]{8}-?[\da-f-]{24,27}$/i.test(value) : /^(?=.*\d).{6}/.test(value);
  return isLong && name !== "" && BUSTER.test(name);
}

function steadyQuery(query: string, now: number): string {
  const isSteady = (field: string): boolean => {
    const [, name = "", value = field] = /^([^=]*)=(.*)$/s.exec(field) ?? [];
    return !isVolatile(name, value.replace(/%3A/gi, ":"), now);
  };
  return query.split("&").filter(isSteady).join("&");
}

function steadyUrl(url: string, now: number): string {
  const mark = url.indexOf("?");
  if (mark < 0) return url;
  const query = steadyQuery(url.slice(mark + 1), now);
  return query === url.slice(mark + 1) ? url : url.slice(0, query ? mark + 1 : mark) + query;
}

/** JSON is not parsed, since that would round long numbers, and two ids would become one. */
function steadyJson(text: string, now: number): string {
  const rest = text.replace(JSON_FIELD, (field, name, quoted, bare) =>
    isVolatile(name, quoted ?? bare, now) ? "" : field,
  );
  return rest === text ? text : rest.replace(/,\s*}/g, "}");
}

/** The body with a character for each byte, as it is and without its volatile fields. */
function bodyTexts({ body, headers = {} }: KeyedRequest, now: number): [exact: string, steady: string] {
  const text = typeof body === "string" || body instanceof Uint8Array ? Buffer.from(body).toString("latin1") : "";
  const type = Object.entries(headers).find(([name]) => name.toLowerCase() === "content-type")?.[1];
  const boundary = /^multipart\/.*boundary="?([^";]+)/i.exec(type ?? "")?.[1];
  if (boundary) {
    // A browser makes up a new boundary each time.
    const parts = text.split(`--${boundary}`);
    const isSteady = (part: string): boolean => {
      const [, name, value = ""] = /^\r\n[^\r]*; name="([^"]*)"\r\n\r\n(.{0,512})\r\n$/.exec(part) ?? [];
      return name === undefined || !isVolatile(name, value, now);
    };
    return [JSON.stringify(parts), JSON.stringify(parts.filter(isSteady))];
  }
  if (/^\s*[[{]/.test(text)) return [text, steadyJson(text, now)];
  return [
    text,
    /^(application\/x-www-form-urlencoded|text\/plain)$/.test(mediaType(type)) ? steadyQuery(text, now) : text,
  ];
}

/**
 * pywb's key for a request with a body is its URL with `__wb_method` and the body's fields. That would store any secret
 * in the body, and is the same for bodies that differ in their nesting or after 4 KB. So a digest stands for the fields.
 */
function keyWithBody(method: string, url: string, body: string): string {
  // Indexes fold a URL's letter case, so the digest covers that too.
  const digest = createHash("sha256")
    .update(`${url.slice(url.indexOf("/", 8))}\n`)
    .update(body, "latin1");
  return `${url}${url.includes("?") ? "&" : "?"}__wb_method=${method}&__wb_post_digest=${digest.digest("hex")}`;
}

/** The URL without its cache-busting fields, if it has any. `now` is when it was asked for. */
export function looseUrl(url: string, now: number): string | undefined {
  const steady = steadyUrl(url, now);
  return steady === url ? undefined : steady;
}

/** `now` is the time on the clock of the page that made the request, in milliseconds. */
export function requestKeys(request: KeyedRequest, now: number): RequestKeys {
  const method = request.method?.toUpperCase() ?? "GET";
  const url = withoutFragment(withoutCredentials(webUrl(request.url)?.href ?? request.url));
  if (method === "GET") return { method, key: url, looseKey: looseUrl(url, now) };
  const [exact, steady] = bodyTexts(request, now);
  const [key, looseKey] = [keyWithBody(method, url, exact), keyWithBody(method, steadyUrl(url, now), steady)];
  return { method, key, looseKey: looseKey === key ? undefined : looseKey };
}
