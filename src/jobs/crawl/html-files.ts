import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesIn } from "../../collection/layout.js";
import { isArchiveHead } from "../../formats/warc/volumes.js";
import { storing } from "../../storage/errors.js";

/**
 * The page's file, from the crawl's folder. The name has lower-case letters, digits and dashes only, so it is no path
 * and no device. The digest keeps apart pages whose URLs differ in case, in punctuation or past the cut.
 */
function htmlFileOf(key: string): string {
  const words = key.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const digest = hash("sha256", key).slice(0, 16);
  return `html/${["page", ...words].join("-").slice(0, 80)}-${digest}.html`;
}

/** The files that a crawl has saved, from its folder. */
export const savedHtml = (folder: string): string[] =>
  namesIn(join(folder, "html")).flatMap((name) => (name.startsWith("page-") ? `html/${name}` : []));

export async function saveHtml(folder: string, key: string, body: Uint8Array): Promise<string | undefined> {
  // A WARC that a site serves as a page would be read as captures of this folder.
  if (await isArchiveHead(body.subarray(0, 65_536))) return undefined;
  const file = htmlFileOf(key);
  const path = join(folder, file);
  storing(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, body);
  });
  return file;
}
