import { createReadStream, mkdirSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { stateFolder } from "../../collection/layout.js";
import { type Collection, openCollection } from "../../collection/store.js";
import type { DownloadEntry } from "../../formats/manifest.js";
import { mediaType } from "../../model/capture.js";
import { isoDate } from "../../model/dates.js";
import type { BacktrawlError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { withoutCredentials } from "../../model/urls.js";
import { lookAhead } from "../../run/look-ahead.js";
import { storing } from "../../storage/errors.js";
import { contentsOf } from "../evidence/contents.js";
import type { Sealable } from "../evidence/sealing.js";
import { type DownloadedFile, type DownloadOptions, download } from "./download.js";
import { FILES_FOLDER, fileNamer } from "./file-name.js";
import type { UrlToCapture } from "./inputs.js";

const AT_ONCE = 4;

interface DownloadAllOptions extends DownloadOptions, Pick<DownloadEntry, "reason" | "visibility"> {
  warc: boolean;
}

async function addToWarc(
  collection: Collection,
  fetched: DownloadedFile,
  { reason, signal }: DownloadAllOptions,
): Promise<string> {
  const { path, head, bytes: length, sha256, finalUrl } = fetched;
  const fields = {
    ...(reason && { "Backtrawl-Reason": reason.replace(/\s+/g, " ") }),
    ...(finalUrl && { "Backtrawl-Final-URI": finalUrl }),
  };
  const read = (): AsyncIterable<Uint8Array> => createReadStream(path, { signal });
  return `archive/${basename(await collection.add(head, { length, sha256, read }, { fields }))}`;
}

/** An interrupted capture's downloads by URL, if they are intact and were made with options that suit this run. */
function resumable(
  { unfinished, known }: Sealable,
  { warc, visibility }: DownloadAllOptions,
): Map<string, DownloadEntry> {
  const usable = unfinished.earlier.filter(
    (note) => known.get(note.file)?.sha256 === note.sha256 && (note.warc || !warc) && note.visibility === visibility,
  );
  return new Map(usable.map((note) => [note.url, note]));
}

/**
 * Downloads each URL once, a few at a time, and adds it to `sealable.known`. Files get their names in the
 * order of the inputs. Each failure is reported.
 */
export async function downloadAll(
  urls: UrlToCapture[],
  sealable: Sealable,
  options: DownloadAllOptions,
): Promise<Map<string, DownloadEntry | BacktrawlError>> {
  const { folder, report, reason, visibility } = options;
  const results = new Map<string, DownloadEntry | BacktrawlError>();
  const earlier = resumable(sealable, options);
  const incoming = join(stateFolder(folder), "incoming");
  const nameFor = fileNamer(contentsOf(folder));
  const collection = options.warc ? await openCollection(folder) : undefined;
  const ending = new AbortController();
  const signal = AbortSignal.any([ending.signal, ...(options.signal ? [options.signal] : [])]);
  const underWay = new Set<Promise<unknown>>();

  const unique = new Map<string, UrlToCapture>();
  for (const input of urls) if (!input.error && !unique.has(input.url)) unique.set(input.url, input);
  for (const url of unique.keys()) {
    const kept = earlier.get(withoutCredentials(url));
    if (kept) results.set(url, kept);
  }
  if (results.size > 0)
    options.onNotice?.(`Going on with the files that an interrupted run fetched (${results.size}).`);
  const missing = [...unique.values()].filter(({ url }) => !results.has(url));

  async function* started(): AsyncGenerator<{ url: string; fetching: Promise<DownloadedFile> }> {
    for (const [index, input] of missing.entries()) {
      const path = join(incoming, String(index));
      const fetching = download(input, path, { ...options, signal });
      const settled: Promise<unknown> = fetching
        .catch(() => rm(path, { force: true }))
        .then(() => underWay.delete(settled));
      underWay.add(settled);
      yield { url: input.url, fetching };
    }
  }

  async function keep(fetched: DownloadedFile): Promise<DownloadEntry> {
    const { path, head, sha256, bytes, finalUrl: final_url } = fetched;
    const warc = collection && (await addToWarc(collection, fetched, options));
    const type = head.headers["content-type"];
    const file = nameFor(head.url, type);
    const about = { mime: mediaType(type) || undefined, final_url, warc, reason, visibility };
    const entry = { url: head.url, file, sha256, bytes, fetched_utc: isoDate(head.date), ...about };
    // Logged before the file gets its name, so that no kill leaves a file whose URL is unknown.
    sealable.unfinished.add(entry);
    storing(join(folder, file), () => {
      mkdirSync(join(folder, FILES_FOLDER), { recursive: true });
      renameSync(path, join(folder, file));
    });
    sealable.known.set(file, entry);
    return entry;
  }

  storing(folder, () => {
    rmSync(incoming, { recursive: true, force: true });
    mkdirSync(incoming);
  });
  try {
    for await (const { url, fetching } of lookAhead(started(), () => 1 / AT_ONCE, signal)) {
      try {
        results.set(url, await keep(await fetching));
      } catch (error) {
        signal.throwIfAborted();
        if (!costsOneInput(error)) throw error;
        results.set(url, error);
        report.fail({ input: withoutCredentials(url), error }, true);
      }
      report.count({ inputs: 1 });
    }
  } finally {
    ending.abort();
    await Promise.all(underWay);
    rmSync(incoming, { recursive: true, force: true });
    await collection?.close();
  }
  return results;
}
