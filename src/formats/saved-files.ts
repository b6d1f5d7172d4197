// How saved pages are named and recognised, and the folders in which browsers put a page's images, scripts and frames.

import { createReadStream } from "node:fs";
import { basename, dirname } from "node:path";
import { unescape as decoded } from "node:querystring";
import { buffer } from "node:stream/consumers";
import { TELLING_BYTES } from "./document-kind.js";

const PAGE_ENDING = /\.html?$/i;
/** What follows the page's name in its folder's, in the language of the browser. */
const FOLDER_ENDING =
  /(\.files|[_-](files?|Dateien|fichiers|archivos|arquivos|ficheiros|bestanden|filer|tiedostot|pliki|soubory|elemei|dosyalar|fitxers|datoteke|failai|fails))$/;

/** macOS puts `._NAME` beside each file that it copies. */
export const namedLikeSavedPage = (path: string): boolean =>
  /\.(html?|pdf)$/i.test(path) && !basename(path).startsWith("._");

export const MARKUP: RegExp = /^<(!doctype|!--|[?a-z][\w-]*[\s>])/i;
const XML = /^<(\?xml|urlset|sitemapindex|rss|feed)\b(?!.*<(!doctype )?html)/is;
/** Chrome's .mhtml and Safari's .webarchive. */
const SINGLE_FILE_PAGE = /^From: <Saved by |^bplist00.*WebMainResource/s;

/**
 * What to say after the name of a file that begins so, if it is a saved page or a PDF and no command reads it where it
 * was given. `wanted` is what belongs there, such as "a table".
 */
export function savedPageProblem(start: Uint8Array, wanted: string): string | undefined {
  // Without its mark and its zero bytes, the markup of UTF-16 is ASCII.
  const text = Buffer.from(start.subarray(0, TELLING_BYTES))
    .toString("latin1")
    .replace(/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)|\0/g, "")
    .trimStart();
  const readBy = (commands: string, ending: string): string =>
    `The commands ${commands} read it from a file whose name ends in ${ending}`;
  if (text.startsWith("%PDF-"))
    return `is a PDF file, not ${wanted}. ${readBy("scrape --article, search and check", ".pdf")}`;
  if (SINGLE_FILE_PAGE.test(text)) {
    return `is a web page in a browser's own format, not ${wanted}. Save it again as .html, which the commands scrape, search, links and check read`;
  }
  if (!MARKUP.test(text) || XML.test(text)) return undefined;
  return `is a saved web page, not ${wanted}. ${readBy("scrape, search, links and check", ".html")}`;
}

/** The same for a file that was given as an archive. Undefined for a folder, and for a file that can't be read. */
export async function whySavedPageIsNoArchive(path: string): Promise<string | undefined> {
  const start = await buffer(createReadStream(path, { end: TELLING_BYTES })).catch(() => undefined);
  return start && savedPageProblem(start, "a WARC, ARC or WACZ file");
}

/** The files that are no part of another of them. */
export function withoutPageParts(files: string[]): string[] {
  const owners = new Map<string, boolean>();
  function* possibleOwners(file: string): Generator<string> {
    for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
      if (FOLDER_ENDING.test(folder)) yield folder.replace(FOLDER_ENDING, "");
    }
  }
  for (const file of files) for (const owner of possibleOwners(file)) owners.set(owner, false);
  if (owners.size === 0) return files;
  for (const file of files) {
    const name = file.replace(PAGE_ENDING, "");
    if (name !== file && owners.has(name)) owners.set(name, true);
  }
  return files.filter((file) => ![...possibleOwners(file)].some((owner) => owners.get(owner)));
}

/** Tells the links that a browser pointed into this page's folder. As addresses on the web, they never existed. */
export function leadsToPagePart(path: string): (target: string) => boolean {
  const name = basename(path).replace(PAGE_ENDING, "");
  return (target) =>
    decoded(target)
      .split("/")
      .slice(3, -1)
      .some((folder) => FOLDER_ENDING.test(folder) && folder.replace(FOLDER_ENDING, "") === name);
}
