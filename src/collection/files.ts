import { type Dirent, readdirSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import { isOwnProof } from "../formats/manifest.js";
import { isPlainMementoAddress } from "../model/archive.js";
import { webUrl } from "../model/urls.js";
import { isRemote } from "../storage/paths.js";

/** The folder inside a collection that holds working state, and no captures. */
export const STATE_FOLDER = ".backtrawl";

const INDEX_NAME = /\.(cdxj?|idx)(\.gz)?$/;

/**
 * The one rule for what belongs to a folder: a seal lists nothing else, and no reader looks at anything else.
 * What is left out changes when a folder is only looked at or indexed. The rule goes by the entry and the name of its
 * `parent` alone, so it is the same from whichever folder a walk starts.
 */
export function belongsToFolder(entry: Pick<Dirent, "name" | "isFile">, parent: string): boolean {
  const { name } = entry;
  if (name === STATE_FOLDER || name === ".git") return false;
  const isAside = name === ".DS_Store" || name === "Thumbs.db" || (parent === "indexes" && INDEX_NAME.test(name));
  return !(isAside && entry.isFile());
}

const byBytes = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

/**
 * Every file that belongs to the folder, once, in byte order, as paths that start with `folder` as given.
 * Links are followed. A broken one is listed if it is named like an archive file, so that its loss is reported.
 * A folder below that can't be read is an error, or with `listClosed` is listed in the same way.
 */
export async function filesUnder(folder: string, { listClosed = false } = {}): Promise<string[]> {
  const files: string[] = [];
  const links: string[] = [];
  const seen = new Set<string>();

  async function visit(path: string, real: string, kind: Pick<Dirent, "isFile" | "isDirectory">): Promise<void> {
    if (seen.has(real)) return;
    seen.add(real);
    if (kind.isFile()) files.push(path);
    if (!kind.isDirectory()) return;
    const entries = await readdir(path, { withFileTypes: true }).catch((error: unknown) => {
      if (!listClosed || path === folder) throw error;
      files.push(path);
      return [];
    });
    for (const entry of entries.sort((a, b) => byBytes(a.name, b.name))) {
      // A manifest can't list itself or its stamps, and a stamp has room for any bytes.
      if (!belongsToFolder(entry, basename(real)) || (isOwnProof(entry.name) && !entry.isDirectory())) continue;
      const below = path.endsWith(sep) || path.endsWith("/") ? path + entry.name : path + sep + entry.name;
      if (entry.isSymbolicLink()) links.push(below);
      else await visit(below, join(real, entry.name), entry);
    }
  }

  await visit(folder, await realpath(folder), await stat(folder));
  // Links come last, so that a file goes by its own name where it has one. Visiting them can add more.
  for (const link of links) {
    const target = await stat(link).catch(() => undefined);
    if (target) await visit(link, await realpath(link), target);
    else if (namedLikeArchive(link)) files.push(link);
  }
  return files.sort(byBytes);
}

export const namedLikeArchive = (path: string): boolean =>
  /\.(w?arc|wacz)(\.(gz|zstd?|xz|bz2|lz4|lz|lzma|lzo|br|sz|snappy|z|7z|rar))?(\.open)?$/i.test(path);

/** Whether the text is the address of a WARC, ARC or WACZ file on a server, and no memento of one. */
export const isRemoteFile = (text: string): boolean =>
  isRemote(text) && namedLikeArchive(webUrl(text)?.pathname ?? "") && !isPlainMementoAddress(text);

/** What rows and messages call a remote file. Any part of a query may be a signature, so none of it is shown. */
export function remoteName(address: string): string {
  const { origin, pathname } = new URL(address);
  return origin + pathname;
}

/** The text, without its secrets if it is a remote file's address. That may have been typed with no scheme, or a wrong one. */
export function unsigned(given: string): string {
  const text = given.trim();
  if (isRemote(text)) return isRemoteFile(text) ? remoteName(text) : given;
  const [start = ""] = text.split("?", 1);
  return namedLikeArchive(start) && isRemoteFile(`http://${text.replace(/^(?!file:)\S*?:\/\//i, "")}`) ? start : given;
}

/** Whether to report this file if it holds no archive data. macOS puts `._NAME` beside each file it copies. */
export const shouldBeArchive = (path: string): boolean => namedLikeArchive(path) && !basename(path).startsWith("._");

/** What lies right in the folder and is named like an archive file. */
export const archiveFilesIn = (folder: string): string[] =>
  readdirSync(folder)
    .filter(shouldBeArchive)
    .sort(byBytes)
    .map((name) => join(folder, name));
