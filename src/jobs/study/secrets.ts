// Keeps passwords and tokens out of a step's file, and out of the copies of its inputs.

import { hash } from "node:crypto";
import { remoteName } from "../../collection/files.js";
import { openTable } from "../../formats/tables/read.js";
import { BacktrawlError } from "../../model/errors.js";
import { withSecretParameters } from "../../net/privacy.js";
import { urlIn } from "../../run/inputs/address.js";
import { INPUT_COLUMNS } from "../../run/inputs/parse-row.js";
import { asLatin1, bytesOf, contentOf, overlapping, type Replacement } from "./content.js";

/** A URL with a login is never sent to an archive, so the step must still show that it had one. */
const HIDDEN_LOGIN = "://hidden:hidden@";
const LOGIN = /:\/\/[^/?#\s]*@/g;
/** In a file's bytes, where the `@` may belong to the next cell. */
const LOGIN_IN_FILE = /:\/\/[^/?#\s,;|"'<>\x80-\xff]{1,500}@/g;
/** A row that names no scheme fails, but its password is one all the same. */
const BARE_LOGIN = /^(?!mailto:|hidden:)[^\s/:]+:[^\s/]*@(?=[\w-]+\.)/i;

const MARK = /\bhidden-[0-9a-f]{12}\b/g;
const markOf = (token: string): string => `hidden-${hash("sha256", token).slice(0, 12)}`;

export const withLoginHidden = (text: string): string => text.replace(LOGIN, HIDDEN_LOGIN);

/** A token in the query is part of the page's address, so it leaves a mark by which the kept page is found again. */
export const withSecretsHidden = (url: string): string =>
  withSecretParameters(withLoginHidden(url), (token) => (marksIn(token)[0] === token ? token : markOf(token)));

export const marksIn = (text: string): string[] => text.match(MARK) ?? [];

/** The tokens that these marks stand for, from the addresses in the files. Some may be missing. */
export async function tokensOf(marks: string[], paths: string[], signal?: AbortSignal): Promise<Map<string, string>> {
  const tokens = new Map<string, string>();
  const wanted = new Set(marks);
  for (const path of paths) {
    try {
      for await (const text of wanted.size > 0 ? overlapping(contentOf(path, signal)) : []) {
        for (const [, value = ""] of text.matchAll(/[?&;][\w.[\]-]{1,64}=([^?&;#\s"<>]{1,4000})/g)) {
          for (const token of [value, value.split(",")[0] ?? ""]) {
            if (wanted.delete(markOf(token))) tokens.set(markOf(token), token);
          }
        }
        if (wanted.size === 0) break;
      }
    } catch {
      // What a damaged file gave before its damage counts.
      signal?.throwIfAborted();
    }
  }
  return tokens;
}

async function eachCell(
  path: string,
  signal: AbortSignal | undefined,
  see: (cell: string, column: string) => void,
): Promise<void> {
  try {
    for await (const { cells } of (await openTable(path, { name: path, knownColumns: INPUT_COLUMNS })).rows) {
      signal?.throwIfAborted();
      for (const [column, cell] of Object.entries(cells)) see(cell, column);
    }
  } catch (error) {
    // It is no table.
    if (!(error instanceof BacktrawlError)) throw error;
  }
}

/** What has to be replaced in a table or text, for it to hold no login. */
export async function loginsIn(path: string, signal?: AbortSignal): Promise<Replacement[]> {
  const logins = new Map<string, string>();
  for await (const text of overlapping(bytesOf(path, signal))) {
    for (const login of text.match(LOGIN_IN_FILE) ?? []) logins.set(login, HIDDEN_LOGIN);
  }
  await eachCell(path, signal, (cell, column) => {
    for (const login of cell.match(LOGIN) ?? []) logins.set(login, HIDDEN_LOGIN);
    const [bare] = (INPUT_COLUMNS.includes(column.toLowerCase()) && BARE_LOGIN.exec(cell)) || [];
    if (bare) logins.set(bare, "hidden:hidden@");
  });
  logins.delete(HIDDEN_LOGIN);
  return [...logins];
}

/** A signature is known by so much of what stands before it too, since another address may have the same query. */
const ENDING = ".arc".length;

/** The queries with which a table names these remote files, each with the ending before it. */
export async function signaturesIn(path: string, names: Set<string>, signal?: AbortSignal): Promise<Set<string>> {
  const signatures = new Set<string>();
  if (names.size === 0) return signatures;
  await eachCell(path, signal, (cell) => {
    const url = cell.includes("?") && urlIn(cell.trim());
    if (url && names.has(remoteName(url.href))) signatures.add(asLatin1(cell.slice(cell.indexOf("?") - ENDING).trim()));
  });
  return signatures;
}

/** A list may have thousands of signatures, so they all go in one pass. */
export async function* withoutSignatures(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  signatures: Set<string>,
): AsyncGenerator<Uint8Array> {
  const lengths = [...new Set(Array.from(signatures, ({ length }) => length))].sort((a, b) => b - a);
  function unsignedLine(line: string): string {
    let text = line;
    for (let at = text.indexOf("?", ENDING); at >= 0; at = text.indexOf("?", at + 1)) {
      const length = lengths.find((one) => signatures.has(text.slice(at - ENDING, at - ENDING + one)));
      if (length) text = text.slice(0, at) + text.slice(at - ENDING + length);
    }
    return text;
  }
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + Buffer.from(chunk).toString("latin1")).split("\n");
    rest = lines.pop() ?? "";
    yield Buffer.from(lines.map((line) => `${unsignedLine(line)}\n`).join(""), "latin1");
  }
  yield Buffer.from(unsignedLine(rest), "latin1");
}
