// The kinds of archive that backtrawl reads.

import { existsSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isRemoteFile, remoteName } from "../collection/files.js";
import type { Archive } from "../model/archive.js";
import { UsageError } from "../model/errors.js";
import { webUrl, withoutCredentials } from "../model/urls.js";
import type { ArchiveNetOptions } from "../net/stack.js";
import { isStaged, stagedAddress, stagedPath } from "../storage/stage.js";
import { commonCrawlAddress, FILES_IN_FOLDER, isCommonCrawl, isLocal, WAYBACK } from "./addresses.js";
import type { LocalArchiveOptions } from "./local.js";
import { PUBLIC_ARCHIVES } from "./public.js";
import type { Dialect } from "./server.js";

export type OpenArchiveOptions = ArchiveNetOptions & LocalArchiveOptions;

interface ArchiveKind {
  /** The addresses that short names stand for. */
  names?: Record<string, () => string>;
  /** Whether the archive at this address is of this kind. */
  serves(address: string, options: OpenArchiveOptions): boolean;
  open(address: string, options: OpenArchiveOptions): Promise<Archive>;
}

/** The ways in which a server lists its captures. The usual one for its address is tried first, and then each in turn. */
const DIALECTS: Dialect[] = [
  { name: "pywb", load: async (server) => (await import("./pywb.js")).pywbDialect(server) },
  { name: "openwayback", load: async (server) => (await import("./openwayback.js")).openWaybackDialect(server) },
  {
    name: "wayback",
    usualAt: /\/web$/,
    load: async (server) => (await import("./wayback/archive.js")).waybackDialect(server),
  },
  { name: "memento", load: async (server) => (await import("./memento.js")).mementoDialect(server) },
];

/** An address is of the first kind that serves it. A kind's code loads when it is first used. */
const KINDS: ArchiveKind[] = [
  {
    serves: (at) => isLocal(at) && at.endsWith(`/${FILES_IN_FOLDER}`),
    open: async (at, options) => (await import("./local.js")).filesInFolder(at, options),
  },
  {
    serves: isLocal,
    open: async (at, options) => (await import("./local.js")).localArchive(fileURLToPath(at), options),
  },
  {
    serves: (at, { pathsOf }) => pathsOf !== undefined && isRemoteFile(at),
    open: async (at, options) => (await import("./local.js")).remoteArchive(at, options),
  },
  {
    names: { commoncrawl: commonCrawlAddress },
    serves: isCommonCrawl,
    open: async (_, options) => (await import("./commoncrawl/archive.js")).commonCrawlArchive(options),
  },
  {
    names: Object.fromEntries(PUBLIC_ARCHIVES.map(({ name, address }) => [name, () => address])),
    serves: () => true,
    open: async (at, options) => (await import("./server.js")).serverArchive(at, options, DIALECTS),
  },
];

const NAMES = new Map(KINDS.flatMap(({ names = {} }) => Object.entries(names)));

export const openArchive = (address: string, options: OpenArchiveOptions): Promise<Archive> =>
  (KINDS.find(({ serves }) => serves(address, options)) as ArchiveKind).open(stagedAddress(address), options);

/** What stands before the timestamp in the addresses of the named archive's mementos. */
export function archiveAddress(name: string): string {
  const [, short = "", collection] = /^(.*?)(?:(?<=^archive-it)[:/](\d+))?$/s.exec(name.toLowerCase()) ?? [];
  const named = NAMES.get(short)?.();
  // A folder may be named after the archive that it was filled from, or after a country.
  if (named && named !== WAYBACK && !isCommonCrawl(named) && existsSync(name)) {
    throw new UsageError(`--archive "${name}" is both a folder and a public archive. Write ./${name} or ${named}.`);
  }
  if (named) return collection ? named.replace(/all$/, collection) : named;
  if (/^(https?:\/\/)?(web|wayback)\.archive\.org(\/web)?\/?$/i.test(name)) return WAYBACK;
  const url = webUrl(name);
  if (url && withoutCredentials(url.href) !== url.href) {
    throw new UsageError("--archive can't hold a password, since its address is written into every row.");
  }
  if (url?.search && isRemoteFile(name)) {
    throw new UsageError(`This command takes no signed address with --archive. Download ${remoteName(name)} first.`);
  }
  if (url) return url.href.replace(/\/+$/, "");
  const path = stagedPath(name.startsWith("file:") ? fileURLToPath(name) : name);
  // A stage has no archive whose answers the study keeps.
  if (isStaged || existsSync(path)) return pathToFileURL(path).href.replace(/\/+$/, "");
  throw new UsageError(
    `--archive "${name}" is not a file or folder. Give one, an http(s) address, or one of ${[...NAMES.keys()].join(", ")}.`,
  );
}
