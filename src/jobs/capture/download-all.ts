import { createReadStream, mkdirSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { ownWarcs, stateFolder } from "../../collection/layout.js";
import { openOwnCatalog } from "../../collection/open-catalog.js";
import { type Collection, openCollection } from "../../collection/store.js";
import { surtKey } from "../../formats/cdxj.js";
import { type DownloadEntry, isDownload, type ManifestEntry } from "../../formats/manifest.js";
import { mediaType } from "../../model/capture.js";
import { isoDate, toTimestamp } from "../../model/dates.js";
import { type BacktrawlError, FlawedPageError, LoginNeededError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { withoutCredentials, withoutFragment } from "../../model/urls.js";
import { withoutSecrets } from "../../net/credentials.js";
import { UnderWay } from "../../net/waiting.js";
import { WALLS_IN_A_ROW } from "../../read/outages.js";
import { mayBePage } from "../../read/page.js";
import type { Reader } from "../../read/reader.js";
import { lookAhead } from "../../run/look-ahead.js";
import { storing } from "../../storage/errors.js";
import { contentsOf } from "../evidence/contents.js";
import type { CaptureNote, Sealable } from "../evidence/sealing.js";
import { type DownloadedFile, fetchLiveFile, type LiveFileOptions } from "./download.js";
import type { DrawnFile } from "./drawing.js";
import { FILES_FOLDER, fileBeside, fileNamer } from "./file-name.js";
import type { UrlToCapture } from "./inputs.js";

const AT_ONCE = 4;

interface DownloadAllOptions extends LiveFileOptions, Pick<DownloadEntry, "reason" | "visibility"> {
  warc: boolean;
  /** With `--render`, the Reader that draws pages. */
  drawer: Reader | undefined;
}

type DownloadNote = CaptureNote & DownloadEntry;

/** What became of a URL. A page that was drawn has its rendered HTML and then its screenshot in `drawn`. */
export interface CapturedUrl {
  entry: DownloadEntry;
  drawn: ManifestEntry[];
  /** Why it couldn't be drawn, or what it lacks. */
  error?: BacktrawlError;
}

type FetchedUrl = DownloadedFile & { drawn?: DrawnFile[] | BacktrawlError };

function capturedUrl(entry: DownloadEntry, drawn: ManifestEntry[] | BacktrawlError): CapturedUrl {
  if (drawn instanceof Error) return { entry, drawn: [], error: drawn };
  const flaw = drawn.at(-1)?.flaw;
  return { entry, drawn, error: flaw === undefined ? undefined : new FlawedPageError(flaw, ["incomplete"], false) };
}

/** The WARC that a killed run had already written the download to. */
async function warcHolding(folder: string, { url, fetched_utc, sha256 }: DownloadEntry): Promise<string | undefined> {
  if (ownWarcs(folder).length === 0) return undefined;
  const catalog = await openOwnCatalog(resolve(folder));
  try {
    const values = [
      surtKey(url),
      toTimestamp(new Date(fetched_utc)),
      `sha256:${sha256}`,
      withoutFragment(URL.parse(url)?.href ?? url),
    ];
    return catalog.entries("key = ? AND timestamp = ? AND digest = ? AND url = ? LIMIT 1", ...values)[0]?.name;
  } finally {
    catalog.close();
  }
}

async function addToWarc(
  collection: Collection,
  { url, file, sha256, bytes: length, fetched_utc, final_url, reason, response }: DownloadNote,
  { folder, signal }: DownloadAllOptions,
): Promise<string> {
  const head = {
    url: withoutFragment(url),
    date: new Date(fetched_utc),
    status: 200,
    headers: {},
    readFrom: "live",
    ...response,
  };
  const fields = {
    ...(reason && { "Backtrawl-Reason": reason.replace(/\s+/g, " ") }),
    ...(final_url && { "Backtrawl-Final-URI": final_url }),
  };
  const read = (): AsyncIterable<Uint8Array> => createReadStream(join(folder, file), { signal });
  return `archive/${basename(await collection.add(head, { length, sha256, read }, { fields }))}`;
}

/** An interrupted capture's downloads by URL, if they are intact and were made with options that suit this run. */
function resumable(
  { unfinished, known, proof }: Sealable,
  { warc, visibility, reader, drawer }: DownloadAllOptions,
  withPasswords: ReadonlySet<string>,
): Map<string, { note: DownloadNote; drawn: ManifestEntry[] }> {
  const sealed = new Set(proof?.manifest.files.map(({ file }) => file));
  const usable = new Map<string, { note: DownloadNote; drawn: ManifestEntry[] }>();
  const drawnFrom = new Map<string | undefined, ManifestEntry[]>();
  for (const entry of known.values()) {
    if (entry.rendered_from) drawnFrom.set(entry.rendered_from, [...(drawnFrom.get(entry.rendered_from) ?? []), entry]);
  }
  for (const { file, url, sha256, response } of unfinished.earlier) {
    // Of a sealed file, only what the manifest says counts: the log may have come with the folder.
    const entry = known.get(file);
    if (!entry || !isDownload(entry) || entry.url !== url || entry.sha256 !== sha256) continue;
    const drawn = drawnFrom.get(file) ?? [];
    if (drawer && mayBePage(entry.mime) && drawn.length < 2) continue;
    const canHaveRecord = entry.warc || (response && !sealed.has(file));
    const isPrivate = reader.credentials.isFor(entry.url) || withPasswords.has(entry.url);
    if (entry.visibility === (isPrivate ? "private" : visibility) && (canHaveRecord || !warc))
      usable.set(entry.url, { note: { ...entry, response }, drawn });
  }
  return usable;
}

/**
 * Downloads each URL once, a few at a time, and adds it to `sealable.known`. Files get their names in the
 * order of the inputs. Each failure is reported.
 */
export async function downloadAll(
  urls: UrlToCapture[],
  sealable: Sealable,
  options: DownloadAllOptions,
): Promise<Map<string, CapturedUrl | BacktrawlError>> {
  const { folder, report, reason, reader, drawer } = options;
  const results = new Map<string, CapturedUrl | BacktrawlError>();
  const earlier = resumable(
    sealable,
    options,
    new Set(urls.flatMap(({ url }) => (url === withoutCredentials(url) ? [] : withoutCredentials(url)))),
  );
  const incoming = join(stateFolder(folder), "incoming");
  const nameFor = fileNamer(contentsOf(folder));
  const collection = options.warc ? await openCollection(folder) : undefined;
  const ending = new AbortController();
  const signal = AbortSignal.any([ending.signal, ...(options.signal ? [options.signal] : [])]);
  const underWay = new UnderWay();
  const draw = drawer && (await import("./drawing.js")).downloadDrawer(drawer, collection, { folder, signal });
  const logins = await reader.logins();
  const judging = { isLenient: earlier.size > 0, signal };
  const walls: LoginNeededError[] = [];

  const unique = new Map<string, UrlToCapture>();
  for (const input of urls) if (!input.error && !unique.has(input.url)) unique.set(input.url, input);
  const isResumed = ({ url }: UrlToCapture): boolean => earlier.has(withoutCredentials(url));
  const missing = [...unique.values()].filter((input) => !isResumed(input));
  const resumed = [...unique.values()].filter(isResumed);
  if (resumed.length > 0)
    options.onNotice?.(`Going on with the files that an interrupted run fetched (${resumed.length}).`);

  async function* started(): AsyncGenerator<{ url: string; fetching: Promise<FetchedUrl> }> {
    for (const [index, input] of missing.entries()) {
      const path = join(incoming, String(index));
      const fetching = fetchLiveFile(input, path, { ...options, signal }).then(async (download) => ({
        ...download,
        drawn: await draw?.(download, input.url),
      }));
      underWay.add(fetching.catch(() => rm(path, { force: true })));
      yield { url: input.url, fetching };
    }
  }

  /** Gives a download that has its file a WARC record, unless it has one. */
  async function record(note: DownloadNote, isResumed = false): Promise<DownloadEntry> {
    const { response: _, ...entry }: DownloadNote = note;
    if (collection && !entry.warc) {
      entry.warc = (isResumed && (await warcHolding(folder, entry))) || (await addToWarc(collection, note, options));
      sealable.unfinished.add(entry);
    }
    sealable.known.set(entry.file, entry);
    return entry;
  }

  function name(path: string, note: CaptureNote): void {
    sealable.unfinished.add(note);
    storing(join(folder, note.file), () => {
      mkdirSync(join(folder, FILES_FOLDER), { recursive: true });
      renameSync(path, join(folder, note.file));
    });
  }

  function settle(url: string, result: CapturedUrl | BacktrawlError): void {
    results.set(url, result);
    const error = result instanceof Error ? result : result.error;
    if (error) report.fail({ input: withoutCredentials(url), error }, true);
  }

  /** First the log, then the file, then the record: after a kill at any step, the next run knows what is left to do. */
  async function keep({
    path,
    head,
    sha256,
    bytes,
    finalUrl: final_url,
    drawn = [],
  }: FetchedUrl): Promise<CapturedUrl> {
    const type = head.headers["content-type"];
    const beside = drawn instanceof Error ? [] : drawn;
    const file = nameFor(
      head.url,
      type,
      beside.map(({ ending }) => ending),
    );
    const insecure = options.reader.options.insecure === true || undefined;
    const visibility = head.isPrivate ? "private" : options.visibility;
    const about = { mime: mediaType(type) || undefined, final_url, insecure, warc: undefined, reason, visibility };
    const response = { status: head.status, headers: withoutSecrets(head.headers), isPrivate: head.isPrivate };
    const note = { url: head.url, file, sha256, bytes, fetched_utc: isoDate(head.date), ...about, response };
    name(path, note);
    const entries = beside.map(({ path, ending, entry: { url, ...own } }) => {
      const shared = { insecure, reason, visibility: own.visibility ?? visibility, rendered_from: file };
      const entry = { url, file: fileBeside(file, ending), ...own, ...shared };
      name(path, entry);
      return entry;
    });
    const entry = await record(note);
    for (const each of entries) sealable.known.set(each.file, each);
    return capturedUrl(entry, drawn instanceof Error ? drawn : entries);
  }

  storing(folder, () => {
    rmSync(incoming, { recursive: true, force: true });
    mkdirSync(incoming);
  });
  try {
    for (const { url } of resumed) {
      const kept = earlier.get(withoutCredentials(url));
      if (kept) settle(url, capturedUrl(await record(kept.note, true), kept.drawn));
    }
    for await (const { url, fetching } of lookAhead(started(), () => 1 / AT_ONCE, signal)) {
      try {
        settle(url, await keep(await fetching));
      } catch (error) {
        signal.throwIfAborted();
        if (!costsOneInput(error)) throw error;
        settle(url, error);
      }
      report.count({ inputs: 1 });
      const result = results.get(url);
      if (!(result instanceof LoginNeededError) || walls.push(result) >= WALLS_IN_A_ROW) {
        await logins?.judge(walls.splice(0), judging);
      }
    }
    await logins?.judge(walls, { ...judging, isLast: true });
  } finally {
    ending.abort();
    await underWay.ended();
    await drawer?.close();
    rmSync(incoming, { recursive: true, force: true });
    await collection?.close();
  }
  return results;
}
