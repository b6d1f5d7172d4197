import { UsageError } from "../../model/errors.js";
import { checkOptions } from "../../net/fetcher.js";
import type { JobOptions } from "../../run/options.js";
import { listOf, namesIn, oneOf, settingsOf } from "../../run/settings.js";
import { type Item, openItem } from "../../services/archive-org/item.js";
import { openRmorie, type Rmorie, type Visibility } from "../../services/rmorie/archive.js";
import { type SavePageNow, savePageNow } from "../../services/save-page-now/client.js";

export const TRANSFER_SECONDS = 600;

export interface UploadOptions extends JobOptions {
  /** The archive.org item that gets the files, WARCs, manifest and stamps. It is public. */
  item?: string;
  /** Metadata for a new item, as `key=value` or by key. A key may have several values. */
  meta?: string | readonly string[] | Readonly<Record<string, string | readonly string[]>>;
  /** `wayback` asks Save Page Now for each URL, and `rmorie` sends each download to archive.rmorie.com. */
  upload?: string | readonly string[];
  /** Why the files are kept. rmorie needs 20 characters. */
  reason?: string;
  /** Who may see the files at rmorie. Default: `public`. */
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
export interface Targets {
  item?: Item;
  rmorie?: Rmorie;
  wayback?: SavePageNow;
  /** Undefined unless the user said it. */
  visibility?: Visibility;
  onPublic?: (text: string) => void;
}

export function metadataOf({ meta = [] }: UploadOptions): [string, string][] {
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

/** Refuses all that can be known to fail, such as a missing key, before anything is fetched or sent. */
export async function targetsOf(options: UploadOptions): Promise<Targets> {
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
