import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { BacktrawlError } from "../model/errors.js";
import { textOf } from "../model/json.js";

const FORMAT_VERSION = 1;
export const MANIFEST = "manifest.json";
export const MAX_MANIFEST_BYTES = 256 * 1024 * 1024;

/** One sealed file. The first five keys are arccap's. */
export interface ManifestEntry {
  /** Null, like `fetched_utc`, for a file that is no download. */
  url: string | null;
  /** Relative to the folder, with `/` between the parts. */
  file: string;
  sha256: string;
  bytes: number;
  fetched_utc: string | null;
  mime?: string;
  /** Where redirects led. */
  final_url?: string;
  /** Set if it was downloaded with `--insecure`, so that nothing proves which server sent it. */
  insecure?: true;
  warc?: string;
  reason?: string;
  /** Set if it was captured as private or read with credentials, so that no later upload makes it public unasked. */
  visibility?: "private";
  /** For a page's rendered HTML and its screenshot: the file that holds the page as it was served, and when it was drawn. */
  rendered_from?: string;
  rendered_utc?: string;
  /** What such a file lacks. */
  flaw?: string;
  /** `capture` found it in the folder. Nobody chose to seal it, so it isn't published unasked. */
  incidental?: true;
}

export type DownloadEntry = ManifestEntry & { url: string; fetched_utc: string };

export const isDownload = (entry: ManifestEntry): entry is DownloadEntry => Boolean(entry.url && entry.fetched_utc);

export interface Manifest {
  /** Absent in arccap's. */
  format_version?: number;
  software?: string;
  created_utc: string;
  item: string | null;
  files: ManifestEntry[];
}

/** `manifest.tsr` for the first stamp, then `manifest.2.tsr` and so on. */
export const stampName = (index: number): string => (index === 0 ? "manifest.tsr" : `manifest.${index + 1}.tsr`);

export const isStampName = (file: string): boolean => /^manifest(\.\d+)?\.tsr$/.test(file);

/** Whether this is the newest manifest or one of its stamps, which the manifest can't list. */
export const isOwnProof = (file: string): boolean => file === MANIFEST || isStampName(file);

/** A manifest or stamp that a newer one has replaced. */
export const isEarlierProof = (file: string): boolean =>
  isOwnProof(/^proofs\/\d{8}T\d{6}Z(?:-\d+)?\/(.*)$/.exec(file)?.[1] ?? "");

export const isEarlierManifest = (file: string): boolean => isEarlierProof(file) && file.endsWith(MANIFEST);

/** Whether the path stays inside its folder on any system, links aside. */
export function isInnerPath(file: string): boolean {
  return !/^[a-z]:|[\\\0]/i.test(file) && file.split("/").every((part) => !["", ".", ".."].includes(part));
}

export function manifestBytes(manifest: Omit<Manifest, "format_version">): Buffer {
  return Buffer.from(`${JSON.stringify({ format_version: FORMAT_VERSION, ...manifest }, null, 2)}\n`);
}

/** Reads ours and arccap's. `name` is for messages. */
export function parseManifest(bytes: Buffer, name: string): Manifest {
  const unreadable = (why: string): Error => new BacktrawlError(`${name} is not a manifest of sealed files: ${why}.`);
  let json: Partial<Record<keyof Manifest, unknown>>;
  try {
    json = Object(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw unreadable("it is not valid JSON");
  }
  const version = json.format_version === undefined ? undefined : Number(json.format_version);
  if (version !== undefined && !(version <= FORMAT_VERSION)) {
    throw new BacktrawlError(
      `${name} was written by a newer backtrawl (format ${version}; this one reads ${FORMAT_VERSION}). Upgrade backtrawl.`,
    );
  }
  if (!Array.isArray(json.files)) throw unreadable("it has no list of files");
  const files = json.files.map((given, index): ManifestEntry => {
    const { url, file, sha256, bytes, fetched_utc, mime, final_url, insecure, warc, reason, visibility, incidental } =
      Object(given);
    if (!textOf(file) || !/^[0-9a-f]{64}$/i.test(textOf(sha256) ?? "") || !Number.isSafeInteger(bytes)) {
      throw unreadable(`entry ${index + 1} lacks its file, sha256 or bytes`);
    }
    return {
      url: textOf(url) ?? null,
      file,
      sha256: sha256.toLowerCase(),
      bytes,
      fetched_utc: textOf(fetched_utc) ?? null,
      mime: textOf(mime),
      final_url: textOf(final_url),
      insecure: insecure === true || undefined,
      warc: textOf(warc),
      reason: textOf(reason),
      visibility: visibility === "private" ? visibility : undefined,
      rendered_from: textOf(given.rendered_from),
      rendered_utc: textOf(given.rendered_utc),
      flaw: textOf(given.flaw),
      incidental: incidental === true || undefined,
    };
  });
  return {
    format_version: version,
    created_utc: textOf(json.created_utc) ?? "",
    item: textOf(json.item) ?? null,
    files,
  };
}

/** The size of the folder's manifest.json, if it has one that isn't over the limit. */
function manifestSize(folder: string): number | undefined {
  try {
    const stats = statSync(join(folder, MANIFEST), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_MANIFEST_BYTES ? stats.size : undefined;
  } catch {
    return undefined;
  }
}

export function manifestIn(folder: string): Manifest | undefined {
  if (manifestSize(folder) === undefined) return undefined;
  try {
    return parseManifest(readFileSync(join(folder, MANIFEST)), MANIFEST);
  } catch {
    // Other tools call their files manifest.json too.
    return undefined;
  }
}

/** The folder, and each one above it. */
const foldersUpFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];

/** Whether the file is a manifest, a stamp, or listed by a manifest in a folder above it. Nothing may change it then. */
export function isSealed(path: string): boolean {
  if (!existsSync(path)) return false;
  // A link may be listed under its own name, and its target under another.
  const names = new Set([realpathSync.native(path), join(realpathSync.native(dirname(path)), basename(path))]);
  return [...names].some((real) =>
    foldersUpFrom(dirname(real)).some((folder) => {
      const file = relative(folder, real).replaceAll(sep, "/");
      const files = manifestIn(folder)?.files;
      return files && (isOwnProof(file) || files.some((entry) => entry.file === file));
    }),
  );
}

/** The files that the folder's own manifest lists as private. */
export function privateFilesIn(folder: string): string[] {
  // Most manifests have none, and a large one is slow to parse.
  const mayHaveSome = manifestSize(folder) !== undefined && isWorthParsing(join(folder, MANIFEST));
  const files = (mayHaveSome && manifestIn(folder)?.files) || [];
  return files.flatMap(({ file, visibility }) => (visibility === "private" ? join(folder, file) : []));
}

function isWorthParsing(manifest: string): boolean {
  try {
    return readFileSync(manifest).includes('"private"');
  } catch {
    return false;
  }
}

/** A manifest.json of more bytes is taken for a seal's, so that opening a large folder needn't parse it. */
const PARSED_BYTES = 1024 * 1024;

/** The folders from this path upward that have a manifest of sealed files, the innermost first. */
export function sealsOver(path: string): string[] {
  if (!existsSync(path)) return [];
  return foldersUpFrom(realpathSync.native(path)).filter(
    (above) => (manifestSize(above) ?? 0) > PARSED_BYTES || manifestIn(above),
  );
}

export const isUnderSeal = (folder: string): boolean => sealsOver(folder).length > 0;
