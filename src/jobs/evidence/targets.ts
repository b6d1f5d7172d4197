// The services to which files are uploaded, what that makes public, and what it must not.

import { namedLikeArchive } from "../../collection/files.js";
import type { DownloadEntry, ManifestEntry } from "../../formats/manifest.js";
import { isPrivateRecord } from "../../formats/warc/capture.js";
import { readRecords } from "../../formats/warc/read.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { UsageError } from "../../model/errors.js";
import { figure } from "../../model/figures.js";
import { webUrl } from "../../model/urls.js";
import { checkOptions } from "../../net/fetcher.js";
import { isPublicAddress, whyPrivate } from "../../net/privacy.js";
import type { JobOptions } from "../../run/options.js";
import { listOf, namesIn, oneOf, settingsOf } from "../../run/settings.js";
import { type ArchiveOrgItem, openItem } from "../../services/archive-org.js";
import { openRmorie, type Rmorie, type Visibility } from "../../services/rmorie.js";
import { type SavePageNow, savePageNow } from "../../services/save-page-now/client.js";
import { bytesIn, locate } from "./contents.js";
import { commandLine } from "./messages.js";
import { recordedUrls } from "./recorded-urls.js";

export const TRANSFER_SECONDS = 600;
const NAMES_SHOWN = 10;

export interface UploadOptions extends JobOptions {
  /** The archive.org item that gets the files, WARCs, manifest and stamps. It is public. */
  item?: string;
  /** Metadata for a new item, as `key=value` or by key. A key may have several values. */
  meta?: string | readonly string[] | Readonly<Record<string, string | readonly string[]>>;
  /** `wayback` asks Save Page Now for each URL, and `rmorie` sends each download to archive.rmorie.com. */
  upload?: string | readonly string[];
  /** Why the files are kept. rmorie needs 20 characters. */
  reason?: string;
  /** Who may see the files at rmorie. Default: `public`. Private files, such as pages read with credentials, go nowhere without it. */
  visibility?: Visibility;
  /** Where Save Page Now is asked. Default: `BACKTRAWL_ARCHIVE`, else `wayback`. */
  archive?: string;
  /** Captures a minute to ask of Save Page Now. Default: 6. */
  rate?: number;
  /** Seconds that one download or upload may take. Default: 600. */
  timeout?: number;
  userAgent?: string;
  /** Told what will become public, before any of it is sent. Default: `onNotice`. */
  onPublic?: (text: string) => void;
}

/** Where files are to go. */
export interface UploadTargets {
  item?: ArchiveOrgItem;
  rmorie?: Rmorie;
  wayback?: SavePageNow;
  /** Undefined unless the user gave it. */
  visibility?: Visibility;
  onPublic?: (text: string) => void;
}

export const hasTargets = ({ item, rmorie, wayback }: UploadTargets): boolean => Boolean(item ?? rmorie ?? wayback);

function metadataOf({ meta = [] }: UploadOptions): [string, string][] {
  if (typeof meta !== "string" && !Array.isArray(meta)) {
    return Object.entries(meta).flatMap(([key, values]) =>
      listOf(values).map((value): [string, string] => [key, `${value}`]),
    );
  }
  return listOf<string>(meta).map((pair) => {
    const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new UsageError(`--meta "${pair}" must read KEY=VALUE, as in title="Custody tables".`);
    return [key, value];
  });
}

/** The `publish` command with these options. */
export function publishCommand(folder: string, options: UploadOptions): string {
  const { item, upload, reason, visibility, archive, rate, timeout } = options;
  const meta = metadataOf(options).map((pair) => pair.join("="));
  return commandLine("publish", folder, { item, meta, upload, reason, visibility, archive, rate, timeout });
}

/** Refuses all that can be known to fail, such as a missing key, before anything is fetched or sent. */
export async function openTargets(options: UploadOptions): Promise<UploadTargets> {
  const { item, reason = "", archive, rate, timeout = TRANSFER_SECONDS, userAgent, signal, onNotice } = options;
  checkOptions(options);
  const uploads = namesIn(options.upload).map((name) => oneOf("--upload", name, ["wayback", "rmorie"]));
  const visibility =
    options.visibility === undefined ? undefined : oneOf("--visibility", options.visibility, ["public", "private"]);
  if (visibility === "private" && (item !== undefined || uploads.includes("wayback"))) {
    throw new UsageError("Items and the Wayback Machine are public, so --visibility private can't go with them.");
  }
  const metadata = metadataOf(options);
  if (metadata.length > 0 && item === undefined)
    throw new UsageError("--meta describes an item. Name one with --item.");
  const net = { timeout, userAgent, onNotice };
  return {
    visibility,
    onPublic: options.onPublic ?? onNotice,
    item: item === undefined ? undefined : openItem(item, metadata, net, signal),
    rmorie: uploads.includes("rmorie") ? openRmorie(reason.trim(), visibility ?? "public", net, signal) : undefined,
    wayback: uploads.includes("wayback")
      ? await savePageNow(settingsOf({ archive }).archives[0], { ...net, rate, signal })
      : undefined,
  };
}

/** The URLs that an item would name: in the manifest, and in the WARCs that were not made with it. */
export async function* urlsNamedIn(folder: string, entries: ManifestEntry[]): AsyncGenerator<string> {
  const described = new Set(entries.map(({ warc }) => warc));
  for (const { url, final_url, file, incidental } of entries) {
    yield* [url, final_url].filter((named) => typeof named === "string");
    if (url || incidental || described.has(file) || !namedLikeArchive(file)) continue;
    for (const volume of (await volumesOf(locate(folder, file).path)) ?? []) {
      for await (const item of recordedUrls(volume, {}, { parts: true })) if (item.kind === "url") yield item.url;
    }
  }
}

/** An item gets the manifest with all URLs, so one private URL rules it out. Other services skip just that URL. */
export async function refusePrivateUrls(
  { item }: UploadTargets,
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

export const privateUploadError = (cause: string): UsageError =>
  new UsageError(`${cause}, and this upload is public. Say which you mean with --visibility.`);

async function hasPrivateRecord(path: string): Promise<boolean> {
  for (const volume of (await volumesOf(path)) ?? []) {
    for await (const item of readRecords(volume)) if (item.kind === "record" && isPrivateRecord(item)) return true;
  }
  return false;
}

/** `all` are the folder's files, which an item gets, and `downloads` those that the other services get. */
export async function refusePrivateFiles(
  { item, rmorie, wayback, visibility }: UploadTargets,
  folder: string,
  all: ManifestEntry[],
  downloads: ManifestEntry[],
): Promise<void> {
  if (visibility) return;
  const sent = item ? all.filter(({ incidental }) => !incidental) : rmorie || wayback ? downloads : [];
  const kept = sent.find((entry) => entry.visibility === "private");
  if (kept) {
    const cause = kept.url ? "was captured as private, or with credentials" : "holds what was read with credentials";
    throw privateUploadError(`${kept.file} ${cause}`);
  }
  for (const { file, url } of sent) {
    if (url || !namedLikeArchive(file) || !(await hasPrivateRecord(locate(folder, file).path))) continue;
    throw privateUploadError(`${file} holds pages that were read with credentials`);
  }
}

function nameList(names: string[]): string {
  const more = names.length > NAMES_SHOWN ? [`and ${names.length - NAMES_SHOWN} more`] : [];
  return [...names.slice(0, NAMES_SHOWN), ...more].map((name) => `\n  ${name}`).join("");
}

/** A notice for each service, which lists what will become public there. */
export function publicNotices(
  { item, rmorie, wayback }: UploadTargets,
  files: ManifestEntry[],
  downloads: DownloadEntry[],
): string[] {
  const urls = nameList([...new Set(downloads.map(({ url }) => url))]);
  const bytes = figure(bytesIn(files));
  const names = nameList(files.map(({ file }) => file));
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
