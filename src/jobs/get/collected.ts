import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { filesUnder } from "../../collection/files.js";
import { watchCatalog } from "../../collection/watch-catalog.js";
import { surtKey } from "../../formats/cdxj.js";
import { captureOf } from "../../formats/warc/capture.js";
import { mementoAddress } from "../../model/archive.js";
import type { Capture } from "../../model/capture.js";
import { BacktrawlError, messageOf, NotArchivedError, UsageError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";

interface Manifest {
  files?: { url: string; file: string; sha256: string; fetched_utc: string }[];
}

export const isSealed = (folder: string): boolean => existsSync(join(folder, "manifest.json"));

function listedIn(folder: string): NonNullable<Manifest["files"]> {
  const path = join(folder, "manifest.json");
  try {
    return [...((JSON.parse(readFileSync(path, "utf8")) as Manifest).files ?? [])];
  } catch (error) {
    throw new BacktrawlError(`${path} can't be read: ${messageOf(error)}.`);
  }
}

/** The plain files that a folder's manifest lists under this digest. */
export async function* listedFiles(folder: string, url: string, sha256: string): AsyncGenerator<Capture> {
  for (const listed of isSealed(folder) ? listedIn(folder) : []) {
    if (listed?.sha256 !== sha256) continue;
    const path = join(folder, String(listed.file));
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || relative(folder, path).split(sep)[0] === "..") continue;
    const date = new Date(Date.parse(listed.fetched_utc) || stats.mtimeMs);
    const head = { url: withoutCredentials(listed.url ?? url), date, status: 200, headers: {}, readFrom: path };
    yield { ...head, body: () => createReadStream(path) };
  }
}

/** A folder's records that name this digest, then those of the URLs: a compressed body's record names another. */
export async function* records(folder: string, urls: string[], sha256: string): AsyncGenerator<Capture> {
  const lacking = new NotArchivedError("It holds no such file.");
  if (!existsSync(folder) || (await filesUnder(resolve(folder))).length === 0) throw lacking;
  const current = await watchCatalog(folder, () => {}).catch((error: unknown) => {
    throw error instanceof UsageError ? lacking : error;
  });
  const catalog = await current();
  const archive = pathToFileURL(resolve(folder)).href;
  const good = "refers IS NULL AND coalesce(status, 200) BETWEEN 200 AND 299";
  const digest = `sha256:${sha256}`;
  const entries = [
    ...catalog.entries(`digest = ? AND ${good} ORDER BY timestamp DESC`, digest),
    ...urls.flatMap((url) =>
      catalog.entries(`key = ? AND digest <> ? AND ${good} ORDER BY timestamp DESC`, surtKey(url), digest),
    ),
  ];
  if (entries.length === 0) throw lacking;
  for (const entry of entries) {
    const capture = captureOf(await catalog.read(entry), catalog.pathOf(entry.name));
    if (capture) yield { ...capture, archive, readFrom: mementoAddress(archive, entry.timestamp, entry.url) };
  }
}
