// What an upload makes public, and what it must not.
import { namedLikeArchive } from "../../collection/files.js";
import type { DownloadEntry, ManifestEntry } from "../../formats/manifest.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import { isPublicAddress, whyPrivate } from "../../net/privacy.js";
import { locate } from "./contents.js";
import { recordedUrls } from "./recorded-urls.js";
import type { Targets } from "./targets.js";

const NAMES_SHOWN = 10;

/** The URLs that an item would name: in the manifest, and in the WARCs that were not made with it. */
export async function* urlsNamedIn(folder: string, entries: ManifestEntry[]): AsyncGenerator<string> {
  const described = new Set(entries.map(({ warc }) => warc));
  for (const { url, final_url, file, incidental } of entries) {
    yield* [url, final_url].filter((named) => typeof named === "string");
    if (url || incidental || described.has(file) || !namedLikeArchive(file)) continue;
    for (const volume of (await volumesOf(locate(folder, file).path)) ?? []) {
      for await (const item of recordedUrls(volume)) if (item.kind === "url") yield item.url;
    }
  }
}

/** An item gets the manifest, which can't leave a URL out. The other services are refused URL by URL. */
export async function refusePrivateUrls(
  { item }: Targets,
  urls: Iterable<string> | AsyncIterable<string>,
): Promise<void> {
  if (!item || !(await isPublicAddress(item.endpoint))) return;
  for await (const url of urls) {
    const reason = await whyPrivate(url);
    if (!reason) continue;
    throw new UsageError(
      `The public item would name a private URL at ${webUrl(url)?.host}: ${reason}. Keep that URL in a folder of its own.`,
    );
  }
}

/** `all` are the folder's files, which an item gets, and `downloads` those that the other services get. */
export function refusePrivateFiles(
  { item, rmorie, wayback, visibility }: Targets,
  all: ManifestEntry[],
  downloads: ManifestEntry[],
): void {
  const sent = item ? all : rmorie || wayback ? downloads : [];
  const kept = !visibility && sent.find((entry) => entry.visibility === "private");
  if (!kept) return;
  throw new UsageError(
    `${kept.file} was captured as private, and this upload is public. Say which you mean with --visibility.`,
  );
}

function listed(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? [`and ${names.length - NAMES_SHOWN} more`] : [];
  return [...names.slice(0, NAMES_SHOWN), ...more].map((name) => `\n  ${name}`).join("");
}

export function publicNotices(
  { item, rmorie, wayback }: Targets,
  files: ManifestEntry[],
  downloads: DownloadEntry[],
): string[] {
  const urls = listed([...new Set(downloads.map(({ url }) => url))]);
  const bytes = files.reduce((sum, entry) => sum + entry.bytes, 0).toLocaleString("en");
  const names = listed(files.map(({ file }) => file));
  return [
    item &&
      `These files (${bytes} bytes) will become public at https://archive.org/details/${item.id}, with the URLs, file names and reason in the manifest:${names}`,
    urls &&
      rmorie?.visibility === "public" &&
      `These URLs, their files and the reason will become public at ${rmorie.endpoint}:${urls}`,
    urls &&
      wayback &&
      `These URLs, and what the archive gets from them, will become public at ${wayback.address}:${urls}`,
  ].filter((notice): notice is string => Boolean(notice));
}
