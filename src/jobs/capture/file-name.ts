import { unescape as percentDecode } from "node:querystring";
import { endingOfType, isReservedName, ownEnding, urlMark } from "../../formats/file-names.js";

export const FILES_FOLDER = "files";

const LONGEST_STEM = 100;

/**
 * A name from the URL's last part that means the same file on every system and in an item: plain ASCII, not hidden,
 * no option and no device. A query may hold a secret, so it counts by its digest.
 */
function nameOf(url: URL, contentType: string | undefined): [stem: string, extension: string] {
  const last = url.pathname.split("/").findLast(Boolean)?.split(";")[0] ?? url.hostname.replaceAll(".", "-");
  const plain = percentDecode(last)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^\w.-]+/g, "_");
  const own = ownEnding(plain);
  const stem =
    plain
      .slice(0, Math.min(plain.length - own.length, LONGEST_STEM))
      .replace(/\.{2,}/g, ".")
      .replace(/^[._-]+|[._]+$/g, "") || "file";
  const query = url.search && urlMark(url.href);
  const extension = own || endingOfType(contentType);
  const reserved = isReservedName(stem + extension);
  return [`${reserved ? "_" : ""}${stem}${query}`, extension];
}

/** The path of a file that belongs with another. `ending` takes the place of that one's own. */
export const fileBeside = (file: string, ending: string): string =>
  file.slice(0, file.length - ownEnding(file).length) + ending;

/**
 * Gives paths under `files/` that differ from each other and from `taken`, on a disk that ignores case too. So do the
 * paths beside them with the other `endings`.
 */
export function fileNamer(
  taken: string[],
): (url: string, contentType: string | undefined, endings?: string[]) => string {
  // A folder's name is taken as well.
  const used = new Set(taken.map((file) => file.toLowerCase().split("/", 2).join("/")));
  const counts = new Map<string, number>();
  return (url, contentType, endings = []) => {
    const [stem, own] = nameOf(new URL(url), contentType);
    // A page may be served at an address that ends in `.png`.
    const extension = endings.includes(own.toLowerCase()) ? `${own}.html` : own;
    const family = (stem + extension).toLowerCase();
    for (let count = counts.get(family) ?? 1; ; count++) {
      const file = `${FILES_FOLDER}/${stem}${count > 1 ? `-${count}` : ""}${extension}`;
      const names = [file, ...endings.map((ending) => fileBeside(file, ending))].map((name) => name.toLowerCase());
      if (names.some((name) => used.has(name))) continue;
      for (const name of names) used.add(name);
      counts.set(family, count + 1);
      return file;
    }
  };
}
