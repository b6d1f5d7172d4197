// Judges the files of a folder that its manifest doesn't list. One may stay only if no command reads anything from it
// that the seal doesn't cover.

import { createHash } from "node:crypto";
import { relative } from "node:path";
import { isOwnProof, type Manifest, manifestIn } from "../../formats/manifest.js";
import { namedLikeSavedPage } from "../../formats/saved-files.js";
import { readRecords } from "../../formats/warc/read.js";
import type { ArchiveRecord } from "../../formats/warc/record.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { DAY } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import { contentsOf, locate } from "../evidence/contents.js";
import { commandLine } from "../evidence/messages.js";

/** arccap writes these after its manifest. */
const ARCCAP_EXTRA = /^(archive\/\d{14}-[0-9a-f]{8}\.warc(\.gz)?|push\.json|manifest\.tsr\.rejected)$/;
/** The seals of earlier releases left out all of `indexes/`. */
const IN_INDEXES = /(^|\/)indexes\//;
const HOLDS_NO_CAPTURE = new Set(["warcinfo", "request", "metadata"]);

/** Whether the record is a download that the manifest lists: its URL, its bytes, and its time to within a day. */
async function isListedDownload(record: ArchiveRecord, { files }: Manifest): Promise<boolean> {
  if (record.type === "revisit" || (record.http?.status ?? 200) !== 200) return false;
  const hash = createHash("sha256");
  for await (const chunk of record.payload()) hash.update(chunk);
  const digest = hash.digest("hex");
  return files.some(
    ({ url, sha256, fetched_utc }) =>
      sha256 === digest &&
      webUrl(url ?? "")?.href === record.url &&
      Math.abs(Date.parse(fetched_utc ?? "") - Number(record.date)) <= DAY,
  );
}

/** Whether it is a plain file that is no archive, or with `manifest`, one that only repeats its downloads. */
async function addsNoCapture(folder: string, file: string, manifest?: Manifest): Promise<boolean> {
  try {
    for (const volume of (await volumesOf(locate(folder, file).path)) ?? []) {
      if (!manifest) return false;
      for await (const item of readRecords(volume)) {
        if (item.kind !== "record" || HOLDS_NO_CAPTURE.has(item.type)) continue;
        if (!(await isListedDownload(item, manifest))) return false;
      }
    }
    return true;
  } catch (error) {
    if (error instanceof BacktrawlError || (error instanceof Error && "syscall" in error)) return false;
    throw error;
  }
}

export async function judgeUnlisted(
  folder: string,
  contents: string[],
  manifest: Manifest,
): Promise<{ problems: string[]; notes: string[] }> {
  const listed = new Set(manifest.files.map(({ file }) => file));
  const [problems, notes]: [string[], string[]] = [[], []];
  for (const file of contents.filter((file) => !listed.has(file) && !isOwnProof(file))) {
    const isArccaps = manifest.format_version === undefined && ARCCAP_EXTRA.test(file);
    if (isArccaps && (await addsNoCapture(folder, file, manifest))) {
      notes.push(`${file} is not covered, since arccap's manifests don't list it. It holds no other download.`);
    } else if (IN_INDEXES.test(file) && !namedLikeSavedPage(file) && (await addsNoCapture(folder, file))) {
      notes.push(`${file} is not covered. It holds no capture.`);
    } else problems.push(`${file} is unlisted: no seal covers it.`);
  }
  return { problems, notes };
}

/** For a folder that a command has written in: what to tell the user, if its seal no longer covers all of it. */
export async function sealAgainNotice(folder: string): Promise<string | undefined> {
  const manifest = manifestIn(folder);
  if (!manifest || (await judgeUnlisted(folder, contentsOf(folder), manifest)).problems.length === 0) return undefined;
  const name = relative("", folder) || ".";
  return `${name} now holds files that its seal doesn't cover, so it must be sealed again: ${commandLine("seal", name, {})}`;
}
