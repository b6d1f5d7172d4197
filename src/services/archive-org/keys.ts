import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { codeOf, UsageError } from "../../model/errors.js";

/** A key of this length would match inside ordinary words. */
const SHORT = 3;

/** A service's keys, in a form that can't be printed by mistake. */
export interface Keys {
  authorization(): string;
  /** Whether the bytes hold the secret, which is the last key. */
  areIn(bytes: Buffer): boolean;
  /** A server's words, fit for a message: short, on one line, and without the keys, which it may have repeated. */
  quote(text: unknown): string;
}

/** The key in the variable, or in the file that its `_FILE` twin names. `source` says where to get one. */
export function keyFrom(variable: string, source: string): string {
  const file = process.env[`${variable}_FILE`]?.replace(/^~(?=\/)/, homedir);
  let key = process.env[variable]?.trim();
  try {
    key ||= file && readFileSync(file, "utf8").trim();
  } catch (error) {
    // The name stays out, since it may be the key itself, set in the wrong variable.
    throw new UsageError(`The file that ${variable}_FILE names can't be read (${codeOf(error)}).`);
  }
  if (!key) throw new UsageError(`A key is missing. Set ${variable}, or ${variable}_FILE, to ${source}.`);
  if (!/^[!-~]+$/.test(key)) throw new UsageError(`${variable} must hold the key alone, in ASCII and without spaces.`);
  return key;
}

export function keysOf(scheme: string, ...keys: string[]): Keys {
  const hide = (text: string, key: string): string => (key.length > SHORT ? text.replaceAll(key, "[key]") : text);
  return {
    authorization: () => `${scheme} ${keys.join(":")}`,
    areIn: (bytes) => keys.slice(-1).some((secret) => secret.length > SHORT && bytes.includes(secret)),
    quote: (text) =>
      keys
        .reduce(hide, String(text ?? ""))
        .replace(/\s+/g, " ")
        .trim()
        .slice(0, 300),
  };
}

/** For items and for Save Page Now. */
export function archiveOrgKeys(): Keys {
  const source = "yours from https://archive.org/account/s3.php";
  return keysOf("LOW", keyFrom("IA_S3_ACCESS_KEY", source), keyFrom("IA_S3_SECRET_KEY", source));
}
