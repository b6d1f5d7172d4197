// Checks `--header` and `--cookies`. No message here repeats a value, since a slip can put a secret anywhere in one.
import { readFileSync, statSync } from "node:fs";
import { MAX_COOKIE_FILE_BYTES, parseCookieFile, type SavedCookie } from "../formats/cookie-file.js";
import { codeOf, messageOf, UsageError } from "../model/errors.js";
import { Credentials } from "../net/credentials.js";
import type { CredentialOptions, JobOptions, ReadOptions } from "./options.js";
import { listOf } from "./settings.js";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** These say how a request travels, and would break it or change what it asks for. */
const OF_TRANSPORT = /^(content-length|transfer-encoding|keep-alive|upgrade|expect|te|range)$/;
/** A browser's "Copy as cURL" brings these along, and they would be wrong for other requests. */
const IGNORED = /^(connection|accept-encoding|if-none-match|if-modified-since)$/;

/** A header carries bytes, so other letters go as UTF-8. */
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

function headersOf({ header = [] }: CredentialOptions): Record<string, string> {
  const isList = typeof header === "string" || Array.isArray(header);
  const lines = isList
    ? listOf(header as string[])
    : Object.entries(header).map(([name, value]) => `${name}:${value ?? ""}`);
  const headers = new Map<string, string>();
  for (const [index, line] of lines.entries()) {
    const which = lines.length > 1 ? `--header number ${index + 1}` : "--header";
    const [, written = "", rest = ""] = /^([^:]*):(.*)$/s.exec(String(line)) ?? [];
    const [name, value] = [written.trim().toLowerCase(), rest.trim()];
    if (!HEADER_NAME.test(name) || !value) {
      throw new UsageError(`${which} must have a name, a colon and a value, all in quotes: --header 'Name: value'.`);
    }
    if (/[^\P{Cc}\t]/u.test(value)) throw new UsageError(`${which} must be one line. Give --header once for each.`);
    if (OF_TRANSPORT.test(name))
      throw new UsageError(`${which} can't set ${name}, which backtrawl sets. Leave it out.`);
    if (IGNORED.test(name)) continue;
    const values = [headers.get(name), asBytes(value)].filter(Boolean);
    headers.set(name, values.join(name === "cookie" ? "; " : ", "));
  }
  return Object.fromEntries(headers);
}

/** The bytes of a cookie file, which may be a pipe. */
export function readCookieFile(file: string): Buffer {
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (stats.size > MAX_COOKIE_FILE_BYTES) throw new Error("it is larger than the limit of 16 MB");
    return readFileSync(file);
  } catch (error) {
    // curl takes the cookies themselves in this place.
    if (/[=\n\t]/.test(file)) {
      throw new UsageError("--cookies takes a file. For the cookies themselves, pass --header 'Cookie: name=value'.");
    }
    const problem = codeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new UsageError(`--cookies ${file}: ${problem}. Name a cookie file, or make one with backtrawl login.`);
  }
}

function cookiesOf({ cookies: file }: CredentialOptions): SavedCookie[] {
  if (file === undefined) return [];
  if (typeof file !== "string") throw new UsageError("--cookies takes the path of one file.");
  const cookies = parseCookieFile(readCookieFile(file), file);
  if (!cookies.some(({ expires = Infinity }) => expires > Date.now())) {
    const problem = cookies.length > 0 ? `All cookies in ${file} have expired.` : `${file} holds no cookies.`;
    throw new UsageError(`${problem} Log in again with backtrawl login, or export them again from your browser.`);
  }
  return cookies.map((cookie) => ({ ...cookie, name: asBytes(cookie.name), value: asBytes(cookie.value) }));
}

export const hasCredentialOptions = (options: CredentialOptions): boolean =>
  options.cookies !== undefined || Object.keys(headersOf(options)).length > 0;

/** A run's credentials. They stay in this process, and are no part of its settings. */
export function credentialsOf(
  options: CredentialOptions & Pick<JobOptions, "onNotice"> & Pick<ReadOptions, "queue">,
  archives: readonly string[],
): Credentials {
  const { queue, onNotice } = options;
  const credentials = new Credentials({ headers: headersOf(options), cookies: cookiesOf(options), archives, onNotice });
  if (credentials.areGiven && queue !== undefined) {
    throw new UsageError(
      "--header and --cookies never go into a queue. Leave out --queue, or divide the work with --shard, " +
        "and give each machine the credentials itself.",
    );
  }
  return credentials;
}

/** For an output that is resumed with credentials though it was begun without them, or the other way round. */
export function mixedRowsError(output: string, hadThem: boolean, otherwise: string): UsageError {
  const [begun, remedy] = hadThem
    ? ["with --header or --cookies, and this run has neither", "Give them again (fresh ones will do)"]
    : ["without --header or --cookies, and this run has them", "Leave them out"];
  return new UsageError(
    `${output} was begun ${begun}, which would mix what members and strangers see. ${remedy}, or ${otherwise}.`,
  );
}
