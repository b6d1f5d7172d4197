// Turns a unit into a body that waits in the download's folder, unless an earlier run has settled it.

import { createHash, hash } from "node:crypto";
import pLimit from "p-limit";
import { isFiled } from "../../archives/addresses.js";
import { type Capture, type CaptureHead, isSuccess, mediaType } from "../../model/capture.js";
import { distance, isoDate, type Period, parsePeriod, toTimestamp } from "../../model/dates.js";
import { BacktrawlError, NotArchivedError } from "../../model/errors.js";
import { costsOneInput } from "../../model/failures.js";
import { flawError } from "../../model/flaws.js";
import type { Pattern } from "../../model/patterns.js";
import { pageKey, withoutCredentials } from "../../model/urls.js";
import { withoutSecrets } from "../../net/credentials.js";
import { keyedSemaphore, UnderWay } from "../../net/waiting.js";
import { type FileRequest, readFile } from "../../read/file.js";
import { SwapError } from "../../read/periods.js";
import { indexOriginals } from "../../read/records.js";
import type { JobContext } from "../../run/job.js";
import { pageEngine } from "../../run/page-engine.js";
import { begun, type Engine, type Part, settledPart } from "../../run/part.js";
import { pageFailure, requireInDates } from "../../run/read-page.js";
import { connectionsOf } from "../../run/settings.js";
import { ONLY_REDIRECTS, requestOf } from "../../run/unit.js";
import { fileAddressOf, linkRequest, NoLinkError } from "../../run/via.js";
import { absolutePath, versionIn } from "../../storage/paths.js";
import { type AssetNeed, type DownloadUnit, inArchive } from "./assets.js";
import { contentOf, refuseSubstitute, TELLING_START, uncompressed } from "./content.js";
import type { GivenCaptures } from "./given.js";
import { WORK } from "./parser.js";
import type { Fetched } from "./state.js";
import type { LastHop } from "./work.js";

/** Which inputs are downloaded. It has no say on assets. */
export interface DownloadFilter {
  hasType(mime: string): boolean;
  matches(url: string): boolean;
  via: Pattern[] | undefined;
  /** The same as plain data. */
  stored: unknown;
}

/** What may be done and waiting behind a slow unit, for each connection. */
const UNITS_AHEAD = 16;
const [OTHER_TYPES, OTHER_URLS] = ["other types", "URLs that don't match"];

const digestOf = (value: unknown): string => hash("sha256", withoutCredentials(JSON.stringify(value))).slice(0, 32);
const skipped = (reason: string, count = 1): Part<Fetched> => ({
  batches: [],
  failures: [],
  stats: { inputs: 1, skipped: { [reason]: count } },
});

/** What a unit asks for, in words that stay the same from run to run. Folders hold digests of it. */
function wishOf(unit: DownloadUnit, { archives: [archive], mode }: JobContext["settings"]): unknown {
  if (unit.asset) return ["asset", unit.url, unit.asset.slot];
  switch (unit.kind) {
    case "memento":
      // An archive that has gained a nearer capture meanwhile doesn't change a copy that was begun.
      if (unit.nearest) return ["nearest", unit.listed?.key, unit.nearest.at, archive];
      return ["memento", unit.url, unit.archive, unit.timestamp, unit.isLink, unit.period, unit.listed?.digest];
    case "record": {
      const { place } = unit;
      const where = place && [place.volume.member, place.volume.size, place.offset, place.skip];
      // Remote files may share their name.
      const version = place && versionIn(place.volume.path);
      return ["record", unit.url, unit.date, absolutePath(unit.path), version ? [version, where] : where];
    }
    case "near":
      return ["near", unit.url, unit.at, archive];
    default:
      return ["live", unit.url, mode];
  }
}

/** The date from which `within` is measured, if the unit has one. */
function dateAskedFor(unit: DownloadUnit): Period | undefined {
  if (unit.kind !== "memento") return unit.kind === "near" ? unit.at : undefined;
  return unit.nearest?.at ?? (unit.period ? undefined : parsePeriod(unit.timestamp));
}

export async function downloadEngine(
  context: JobContext,
  given: GivenCaptures,
  filter: DownloadFilter,
): Promise<Engine> {
  const { settings, reader, signal, inputFiles, sharesItsPeriod } = context;
  const { folder } = given;
  const { via } = filter;
  const withConnection = pLimit(connectionsOf(settings));
  const turnFor = keyedSemaphore();
  const underWay = new UnderWay();
  const pages = via && (await pageEngine(WORK, via.at(-1), { via: via.slice(0, -1) })({ ...context, reads: "html" }));
  const { archives, within, mode, range, insecure, userAgent } = settings;
  /** With other settings, what was not found may be. */
  const circumstances = [archives, String(within), mode, range, insecure, userAgent, filter.stored];
  let indexing: Promise<string> | undefined;

  function originals(): Promise<string> {
    indexing ??= inputFiles()
      .then((files) => reader.archives.remoteFiles.pathsOf([...files, ...settings.originals]))
      .then((paths) => indexOriginals(paths, signal));
    return indexing;
  }

  const isDated = (unit: DownloadUnit): boolean =>
    unit.asset?.page.isDated ??
    Boolean(range || unit.kind === "record" || (unit.kind === "memento" && unit.listed && !unit.nearest));

  const hasWantedType = ({ asset }: DownloadUnit, { headers }: Pick<CaptureHead, "headers">): boolean =>
    asset !== undefined || filter.hasType(mediaType(headers["content-type"]));

  /** Throws unless the capture may stand for the unit. */
  async function requireFit(unit: DownloadUnit, capture: CaptureHead): Promise<void> {
    requireInDates(unit, capture, settings);
    if (unit.kind !== "memento" || !unit.period || unit.listed || unit.isLink) return;
    if (toTimestamp(capture.date) !== unit.timestamp && (await sharesItsPeriod(unit))) {
      throw new SwapError(parsePeriod(unit.timestamp).start, `the one of ${isoDate(capture.date)}`);
    }
  }

  async function keep(
    unit: DownloadUnit,
    names: Pick<Fetched, "key" | "asked">,
    capture: Capture,
    body: AsyncIterable<Uint8Array>,
  ): Promise<Fetched> {
    const { url, date, readFrom, status, headers } = capture;
    const instant = Math.floor(Number(date) / 1000) * 1000;
    const had = unit.asset && capture.archive && isSuccess(status) ? given.find(url, instant) : undefined;
    const wanted = dateAskedFor(unit);
    const away = wanted ? Math.min(distance(instant, wanted), within) : 0;
    if (had) return folder.share({ ...had.fetched, ...names, away }, had.file);
    const digest = createHash("sha256");
    const held: Uint8Array[] = [];
    let bytes = 0;
    let content: Pick<Fetched, "format" | "ending"> = {};
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of uncompressed(capture, body)) {
        signal.throwIfAborted();
        if (bytes < TELLING_START) held.push(chunk);
        bytes += chunk.length;
        digest.update(chunk);
        yield chunk;
      }
      const start = Buffer.concat(held);
      refuseSubstitute(capture, start, unit.url, unit.asset?.kind);
      content = contentOf(capture, start, unit.asset?.kind);
    }
    const head = {
      url,
      instant,
      readFrom,
      archive: capture.archive ?? fileAddressOf(unit),
      status,
      headers: withoutSecrets(headers),
      isPrivate: capture.isPrivate,
    };
    return folder.keep(names.key, measured(), () => ({
      ...names,
      ...head,
      ...content,
      sha256: digest.digest("hex"),
      bytes,
      away,
      isDated: isDated(unit),
    }));
  }

  /** `check` throws for a capture that won't do. */
  async function fetchFile(
    unit: DownloadUnit,
    key: string,
    request: FileRequest,
    check: (capture: CaptureHead) => void | Promise<void>,
  ): Promise<Part<Fetched>> {
    let part = skipped(OTHER_TYPES);
    // A live page's asset is today's, or missing.
    const sides = unit.asset && unit.kind === "live" ? ["site" as const] : undefined;
    const places = { sides, archives: unit.asset?.staysLocal ? [] : undefined };
    async function take(capture: Capture, body: AsyncIterable<Uint8Array>): Promise<void> {
      if (isSuccess(capture.status)) {
        await check(capture);
        if (!hasWantedType(unit, capture)) return;
      }
      const asked = withoutCredentials(request.url);
      const note = await keep(unit, { key, asked: asked === capture.url ? undefined : asked }, capture, body);
      part = { batches: [], failures: [], note, stats: { inputs: 1, pages: 1, fromArchive: capture.archive ? 1 : 0 } };
    }
    await withConnection(() => {
      signal.throwIfAborted();
      const sink = { take, isCommitted: () => false };
      return readFile(
        reader,
        { ...request, ...places, asker: unit.asker, refusesStandIn: true, originals, signal },
        sink,
      );
    });
    return part;
  }

  /** The pages on the way are read as any job reads them, and only the last link as a file. */
  async function fetchLinked(unit: DownloadUnit, key: string, engine: Engine): Promise<Part<Fetched>> {
    let found: Part | undefined;
    for await (const part of engine.start(unit)) found = part;
    const { note, failures = [], stats = {} } = found ?? {};
    if (!note || failures.length > 0) return { batches: [], failures, stats };
    const { page, link } = note as LastHop;
    if (!link) {
      const message = `It has no link within its site whose text or address matches "${via?.at(-1)?.[0]}".`;
      throw flawError(page.flaws) ?? new NoLinkError(message);
    }
    if (!filter.matches(link)) return skipped(OTHER_URLS);
    return fetchFile(unit, key, linkRequest(link, page, unit, settings), ({ url }) => {
      if (pageKey(url) === pageKey(page.url)) throw new NoLinkError(`That only redirects back to ${page.url}.`);
    }).catch((error: unknown) => {
      if (costsOneInput(error)) error.message = `It links to ${withoutCredentials(link)}. ${error.message}`;
      throw error;
    });
  }

  async function fetchUnit(unit: DownloadUnit, key: string): Promise<Part<Fetched>> {
    try {
      if (pages && !unit.asset) return await fetchLinked(unit, key, pages);
      if (unit.kind === "saved") throw new BacktrawlError("It is a saved page, and so a file already. Give its URL.");
      return await fetchFile(unit, key, requestOf(unit), (capture) =>
        unit.asset ? undefined : requireFit(unit, capture),
      );
    } catch (error) {
      if (!costsOneInput(error)) throw error;
      const failure = pageFailure(unit, settings, error);
      const { outcome } = failure.error;
      if (outcome?.startsWith("redirects")) return skipped(ONLY_REDIRECTS, outcome === "redirects away" ? 1 : 0);
      if (unit.asset) failure.error.message = `It is an asset of ${unit.asset.linkedFrom}. ${failure.error.message}`;
      return { batches: [], failures: [failure], stats: { inputs: 1 } };
    }
  }

  /** Whether asking again would give the same. A site that refuses may relent, and a file on the disk costs no request. */
  function isFinal(unit: DownloadUnit, { failures: [failure] }: Part): boolean {
    if (unit.kind === "record" || unit.kind === "saved" || failure?.error.passing) return false;
    if (unit.kind === "live") return !failure || failure.error.status === 404 || failure.error.status === 410;
    return !isFiled(unit.archive);
  }

  async function settle(unit: DownloadUnit, key: string): Promise<Part<Fetched>> {
    const { state } = folder;
    // With other types asked for, a listing may choose another capture of the URL.
    const isChosen = unit.kind === "memento" && unit.nearest && !via;
    const had = folder.recall(key, (old) => old.away <= within && (!isChosen || hasWantedType(unit, old)));
    if (had && !hasWantedType(unit, had)) return skipped(OTHER_TYPES);
    if (had) {
      // A piped file lies somewhere else each time, and its pages' assets are looked for there.
      const note = { ...had, archive: (via ? undefined : fileAddressOf(unit)) ?? had.archive };
      return { ...skipped("downloaded before", state.isResumed && !unit.asset ? 1 : 0), note };
    }
    const missKey = digestOf([key, circumstances]);
    const missed = state.one<{ outcome: string }>("SELECT outcome FROM misses WHERE key = ?", missKey);
    const part: Part<Fetched> = missed ? JSON.parse(missed.outcome) : await fetchUnit(unit, key);
    if (!missed && !part.note && isFinal(unit, part)) {
      state.run("INSERT INTO misses VALUES (?, ?)", missKey, JSON.stringify(part));
    }
    return part;
  }

  async function work(unit: DownloadUnit): Promise<Part<Fetched>> {
    const isInput = !unit.asset;
    if (isInput && !via && !filter.matches(withoutCredentials(unit.url))) return skipped(OTHER_URLS);
    const wish = [wishOf(unit, settings), isDated(unit), isInput && via && [via, settings.sample]];
    // What a stranger was given is no answer for a member.
    const key = digestOf(unit.kind === "live" && reader.credentials.isFor(unit.url) ? [...wish, "signed in"] : wish);
    const release = await turnFor(key, 1, signal);
    const part = await settle(unit, key).finally(release);
    if (part.note && isInput && via && !filter.matches(part.note.asked ?? part.note.url)) return skipped(OTHER_URLS);
    return { ...part, failures: part.failures.map((failure) => ({ ...failure, carried: unit.carried })) };
  }

  /** An asset of a page from a file is looked for on the disk first. */
  async function workOnAsset(unit: DownloadUnit, asset: AssetNeed): Promise<Part<Fetched>> {
    if (!isFiled(asset.page.archive ?? "")) return work(unit);
    const near = await work({ ...unit, asset: { ...asset, staysLocal: true } });
    if (near.note) return near;
    const far = await work(inArchive(asset, archives[0]));
    const saysMore =
      far.note || far.failures[0]?.error.passing || near.failures[0]?.error.name === NotArchivedError.name;
    return saysMore ? far : near;
  }

  return {
    start(unit) {
      if (unit.kind === "settled") return begun(settledPart(unit));
      if (unit.kind === "range") throw new TypeError("A download takes a file's records one by one.");
      const { asset } = unit as DownloadUnit;
      const part = asset ? workOnAsset(unit, asset) : work(unit);
      underWay.add(part);
      return begun(part);
    },
    weight: () => 1 / (connectionsOf(settings) * UNITS_AHEAD),
    async close() {
      await pages?.close();
      await underWay.ended();
    },
  };
}
