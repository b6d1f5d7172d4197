import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { isRemoteFile } from "../collection/files.js";
import { parseMementoAddress } from "../model/archive.js";
import { withoutCredentials } from "../model/urls.js";
import { isRemote } from "../storage/paths.js";
import { isPiped } from "../storage/piped.js";
import { stagedAddress } from "../storage/stage.js";

/** What stands before the timestamp in the addresses of the Wayback Machine's mementos. */
export const WAYBACK = "https://web.archive.org/web";

/** The same for Common Crawl, whose index lies there too. */
export const commonCrawlAddress = (): string =>
  withoutCredentials(process.env.BACKTRAWL_COMMONCRAWL_INDEX || "https://index.commoncrawl.org").replace(/\/+$/, "");

export const isCommonCrawl = (address: string): boolean => address === commonCrawlAddress();

/** Whether the address is that of a file or folder. */
export const isLocal = (address: string): boolean => address.startsWith("file:");

/** Whether the address is that of files, here or on a server, and not of an archive that replays. */
export const isFiled = (address: string): boolean => isLocal(address) || isRemoteFile(address);

/** A capture in a file has an address that nobody typed and no browser opens, so it is named by its page and day. */
export function inputName(input: string): string {
  const memento = parseMementoAddress(input);
  if (!memento || !isFiled(memento.archive) || !input.endsWith(memento.url)) return input;
  return `${memento.url} (${memento.timestamp.slice(0, 8).replace(/(?<=^\d{4}|^\d{6})\B/g, "-")})`;
}

/** The address that a file or folder has as an archive. */
export const addressOfFile = (path: string): string => (isRemote(path) ? path : pathToFileURL(path).href);

/** The last part of the address that stands for the archive files right in a folder, without those in folders below. */
export const FILES_IN_FOLDER = "*";

/** Where the links of a page from this archive are looked for first: in it, and in the files beside a file. */
export function placesOfLinks(archive: string): string[] {
  if (!isLocal(archive)) return [archive];
  const stats = statSync(new URL(stagedAddress(archive)), { throwIfNoEntry: false });
  // What lies beside a piped file has nothing to do with it.
  return stats?.isFile() && !isPiped(archive)
    ? [archive, new URL(FILES_IN_FOLDER, archive).href]
    : stats
      ? [archive]
      : [];
}
