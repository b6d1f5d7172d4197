// An address that nobody named as an archive's is asked like a live site, and its response may turn out to be a memento.
// `Memento-Datetime` decides that, since many live pages have addresses like `/2012/example.org/review`.
import { isIP } from "node:net";
import { archiveAddress } from "../archives/list.js";
import { ORIGINAL_HEADERS, shortOf, statedLength, upToCut } from "../formats/http/cuts.js";
import {
  capturedUrl,
  isPlainMementoAddress,
  type MementoAddress,
  mayBeMemento,
  mementoDate,
  parseMementoAddress,
} from "../model/archive.js";
import { type Capture, isSuccess } from "../model/capture.js";
import { distance, fromTimestamp, parsePeriod } from "../model/dates.js";
import { BacktrawlError, NotArchivedError, NotKeptError, RefusedError } from "../model/errors.js";
import { pageKey, webUrl, withoutCredentials, withoutFragment } from "../model/urls.js";
import { isLocalName, isPublicHost } from "../net/addresses.js";
import type { FetchRequest } from "../net/fetcher.js";
import { isKeepable } from "../net/keeping.js";
import type { Archives } from "./archives.js";

export interface SiteReading {
  request: FetchRequest & { within?: number };
  archives: Archives;
  live(request: FetchRequest): Promise<Capture>;
  /** False for a request that no archive may be sent, such as one with credentials. */
  mayReplay: boolean;
}

/** The memento that a plain memento address names, if that lies in an archive which was met before. This spares a request. */
export async function fromMetArchive(reading: SiteReading): Promise<Capture | undefined> {
  const { request, archives, mayReplay } = reading;
  // A link has to pass the address guard each time.
  const isTyped = mayReplay && request.linkedFrom === undefined;
  const memento = isTyped ? shapeOf(request.url) : undefined;
  // Offline, the run that is repeated may have met it at any time.
  if (!memento || !(archives.hasMet(memento.archive) || archives.options.offline)) return undefined;
  return replayed(memento, reading).catch((error: unknown) => {
    // It then fails in the same words as it would have before the archive was met.
    if (!(error instanceof BacktrawlError) || (error.passing && !(error instanceof NotKeptError))) throw error;
    return undefined;
  });
}

export const needsDating = (response: Capture): boolean =>
  mayBeMemento(response) || shapeOf(response.url) !== undefined;

/** The live response, or else the memento that it turns out to be, with its own URL and date. */
export async function withOwnDate(response: Capture, reading: SiteReading): Promise<Capture> {
  const { request, archives } = reading;
  try {
    const capture = await mementoBehind(response, reading);
    const { collection, offline } = archives.options;
    if (capture.archive) response.discard?.();
    // The live fetcher kept nothing whose date was in doubt.
    else if (collection !== undefined && !offline && mayBeMemento(response) && isKeepable(request, response)) {
      return await (await archives.store()).keep(capture).finally(response.discard);
    }
    return capture;
  } catch (error) {
    response.discard?.();
    throw error;
  }
}

/** Replay adds banners and rewrites links, so a memento is read again in its original form where the archive has one. */
async function mementoBehind(response: Capture, reading: SiteReading): Promise<Capture> {
  const { request, archives, mayReplay } = reading;
  const found = shapeOf(response.url);
  if (!found || !(await isReplay(response, found, reading)))
    return (await asStated(response, response.url, archives)) ?? response;

  // Replay redirects to the nearest capture however far away, so the date that was asked for has yet to be met.
  const asked = shapeOf(request.url);
  const memento =
    asked && pageKey(asked.archive) === pageKey(found.archive) ? { ...asked, archive: found.archive } : found;
  try {
    if (!mayReplay)
      throw new NotArchivedError("An archive is asked only with GET or HEAD, and never with credentials.");
    archives.meet(memento.archive, await isPublic(new URL(response.url).hostname, archives));
    return await replayed(memento, reading);
  } catch (error) {
    const stated = error instanceof NotArchivedError ? await asStated(response, found.url, archives) : undefined;
    if (stated && distance(stated.date, parsePeriod(memento.timestamp)) <= (request.within ?? Infinity)) return stated;
    throw error;
  }
}

/** Whether a response whose address has a memento's shape came from an archive's replay. */
async function isReplay(response: Capture, memento: MementoAddress, reading: SiteReading): Promise<boolean> {
  const { archive, timestamp, url } = memento;
  const { url: address, headers, status } = response;
  if (reading.archives.isNamed(archive)) return true;
  const isPlain = isPlainMementoAddress(address);
  const isLikely = isPlain || /\/\d{4,14}\/https?:\//i.test(address);
  // A wiki may date its old versions too.
  if (mementoDate(headers)) return isLikely || pageKey(capturedUrl(headers, address)) === pageKey(url);
  if (!isLikely || !isSuccess(status)) return false;

  // Many archives show a memento inside a frame page that has no date. Its original form has one.
  const { signal, maxBytes } = reading.request;
  const original = `${archive}/${timestamp}id_/${url}`;
  const probe =
    original === address ? response : await reading.live({ url: original, linkedFrom: address, signal, maxBytes });
  if (probe !== response) probe.discard?.();
  if (mementoDate(probe.headers)) return true;
  if (!isPlain || !isSuccess(probe.status)) return false;
  throw new BacktrawlError(
    `It is a memento's address, but ${archive} sends no Memento-Datetime, so the page's date is unknown. Ask another archive for ${url} with --at.`,
  );
}

/** The memento that an address would name if it were an archive's. */
function shapeOf(address: string): MementoAddress | undefined {
  const memento = parseMementoAddress(withoutCredentials(withoutFragment(address)));
  const url = memento && fromTimestamp(memento.timestamp) && webUrl(memento.url);
  return url ? { ...memento, archive: archiveAddress(memento.archive), url: url.href } : undefined;
}

async function replayed({ url, ...memento }: MementoAddress, { request, archives }: SiteReading): Promise<Capture> {
  const { within, signal, asker } = request;
  return vouchedFor(await archives.find({ url, memento, within, signal, asker }), memento.archive, archives);
}

/** The response as it was sent, under the URL and date that its headers state. Undefined if they state no date. */
async function asStated(response: Capture, url: string, archives: Archives): Promise<Capture | undefined> {
  const { status, headers, url: readFrom, flaws } = response;
  const date = mementoDate(headers);
  if (!date) return undefined;
  const length = statedLength(status, headers, ORIGINAL_HEADERS);
  const shortfall = (size: number): string | undefined => shortOf(length)(Number(headers["content-length"]), size);
  const body = flaws && length > 0 ? () => upToCut(response.body(), headers, flaws, shortfall) : response.body;
  return vouchedFor({ ...response, url: capturedUrl(headers, url), date, readFrom, body }, readFrom, archives);
}

/** Offline, a name that was never looked up is taken as one that doesn't resolve. */
const isPublic = (host: string, archives: Archives): Promise<boolean> =>
  archives.answers.fact(["is public", host], async () =>
    archives.options.offline && !isIP(host.replace(/^\[|\]$/g, "")) ? !isLocalName(host) : isPublicHost(host),
  );

/** The address guard trusts the links of a private page, so a public server may not speak for one. */
async function vouchedFor(capture: Capture, server: string, archives: Archives): Promise<Capture> {
  const [host, claimed] = [new URL(server).hostname, new URL(capture.url).hostname];
  if (!(await isPublic(host, archives)) || (await isPublic(claimed, archives))) return capture;
  capture.discard?.();
  throw new RefusedError(`${host} calls its page a memento of the private address ${claimed}.`);
}
