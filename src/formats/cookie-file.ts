// Cookie files: Netscape's format, as curl, wget and browser extensions write it, and the extensions' JSON.
import { UsageError } from "../model/errors.js";
import { decodeText } from "./text.js";

export const MAX_COOKIE_FILE_BYTES = 16 * 1024 * 1024;

export interface SavedCookie {
  /** As a URL's `hostname` spells it, with no leading dot. */
  domain: string;
  includesSubdomains: boolean;
  path: string;
  secure: boolean;
  httpOnly: boolean;
  /** In milliseconds. Undefined for a session cookie. */
  expires: number | undefined;
  name: string;
  value: string;
}

const HEADING = "# Netscape HTTP Cookie File";
const HTTP_ONLY = "#HttpOnly_";
/** Domain, subdomains, path, secure, expiry, name and value. Python leaves a session cookie's expiry empty. */
const WITH_TABS = /^(\S+)\t+(true|false)\t([^\t]*)\t(true|false)\t(-?[\d.e+]*)\t([^\t]*)(?:\t([^\t]*))?(?:\t\s*)?$/i;
/** An editor or a mail has turned the tabs into spaces. */
const WITH_SPACES = /^(\S+)\s+(true|false)\s+(\/\S*)\s+(true|false)\s+(?:(-?\d[\d.e+]*)\s+)?(\S+)(?:\s+([^\t]*))?$/i;
/** Chrome counts microseconds from 1601, and some exports pass that on. */
const MS_FROM_1601 = 11_644_473_600_000;

/** Exports give seconds, milliseconds or a date. */
function expiryOf(given: unknown): number | undefined {
  const number = Number(given ?? 0);
  if (Number.isNaN(number)) return Date.parse(String(given)) || undefined;
  if (number <= 0) return undefined;
  return number > 1e16 ? number / 1000 - MS_FROM_1601 : number > 1e12 ? number : number * 1000;
}

/** wget adds the port, and Python `.local` to `localhost`. Empty if it is no host. */
function domainOf(given: string): string {
  const host = given.replace(/^\w+:\/\//, "").replace(/^\./, "");
  const isBareIpv6 = /^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(host);
  const hostname = URL.parse(`http://${isBareIpv6 ? `[${host}]` : host}`)?.hostname ?? "";
  return hostname === "localhost.local" ? "localhost" : hostname;
}

const isSound = ({ domain, name, value }: SavedCookie): boolean => domain !== "" && !/\p{Cc}/u.test(name + value);

function cookieInLine(line: string): SavedCookie | undefined {
  const httpOnly = line.startsWith(HTTP_ONLY);
  const fields = httpOnly ? line.slice(HTTP_ONLY.length) : line;
  const [, domain, subdomains = "", path, secure = "", expires, name = "", value = ""] =
    WITH_TABS.exec(fields) ?? (fields.split("\t").length < 7 ? WITH_SPACES.exec(fields.trimEnd()) : null) ?? [];
  if (domain === undefined) return undefined;
  return {
    domain: domainOf(domain),
    includesSubdomains: /true/i.test(subdomains),
    path: path || "/",
    secure: /true/i.test(secure),
    httpOnly,
    expires: expiryOf(expires),
    name: name.trim(),
    value: value.trim(),
  };
}

/** A cookie as an extension, Playwright, Selenium or the DevTools protocol describes it. */
export function cookieInObject(given: unknown): SavedCookie | undefined {
  const { domain, host = domain, hostOnly, path, secure, httpOnly, session, name, value, ...times } = Object(given);
  if (typeof host !== "string" || typeof name !== "string" || !/^(string|number)$/.test(typeof value)) return undefined;
  return {
    domain: domainOf(host),
    includesSubdomains: typeof hostOnly === "boolean" ? !hostOnly : host.startsWith("."),
    path: typeof path === "string" && path ? path : "/",
    secure: secure === true,
    httpOnly: httpOnly === true,
    expires: session === true ? undefined : expiryOf(times.expirationDate ?? times.expires ?? times.expiry),
    name,
    value: String(value),
  };
}

function listInJson(text: string): unknown[] | undefined {
  try {
    const json = JSON.parse(text);
    return [json, json.cookies].find(Array.isArray);
  } catch {
    // The parser's message would quote the text.
    return undefined;
  }
}

/** All of a file's cookies, expired ones too. No message quotes the file, since any part of it may be a secret. */
export function parseCookieFile(bytes: Uint8Array, file: string): SavedCookie[] {
  const refuse = (problem: string): never => {
    throw new UsageError(
      `${file} can't be read as cookies: ${problem}. Export them again in Netscape format, or make a file with backtrawl login.`,
    );
  };
  const sound = (cookie: SavedCookie | undefined, problem: string): SavedCookie =>
    cookie && isSound(cookie) ? cookie : refuse(problem);
  const text = decodeText(bytes);
  if (/^\s*(\{|\[\s*[{\]])/.test(text)) {
    const list = listInJson(text) ?? refuse("it is not a JSON list of cookies");
    return list.map((item, at) => sound(cookieInObject(item), `entry ${at + 1} lacks its domain, name or value`));
  }
  return text.split(/\r\n|[\r\n]/).flatMap((written, at) => {
    const line = written.replace(/^\s+/, "");
    if (!line || (line.startsWith("#") && !line.startsWith(HTTP_ONLY))) return [];
    const problem = `line ${at + 1} lacks the seven fields domain, subdomains, path, secure, expiry, name and value`;
    return sound(cookieInLine(line), problem);
  });
}

/** Whether these are a cookie file's bytes. It may hold no cookie, if its heading says what it is. */
export function isCookieFile(bytes: Uint8Array): boolean {
  try {
    return parseCookieFile(bytes, "").length > 0 || /^# (Netscape )?HTTP Cookie File/i.test(decodeText(bytes));
  } catch {
    return false;
  }
}

/** The cookies in Netscape's format. Those that it can't hold are left out. */
export function cookieFileText(cookies: readonly SavedCookie[]): string {
  const flag = (isSet: boolean): string => (isSet ? "TRUE" : "FALSE");
  const lines = cookies.flatMap(({ domain, includesSubdomains, path, secure, httpOnly, expires = 0, name, value }) => {
    const host = `${httpOnly ? HTTP_ONLY : ""}${includesSubdomains ? "." : ""}${domain}`;
    const fields = [host, flag(includesSubdomains), path, flag(secure), Math.floor(expires / 1000), name, value];
    return /\p{Cc}/u.test(fields.join("")) ? [] : `${fields.join("\t")}\n`;
  });
  return `${HEADING}\n# Whoever has this file is logged in as you. Don't share it.\n\n${lines.join("")}`;
}
