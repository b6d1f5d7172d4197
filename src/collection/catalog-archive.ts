import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { surtKey } from "../formats/cdxj.js";
import { isSharedData } from "../formats/http/sharing.js";
import { captureOf, revisitCapture } from "../formats/warc/capture.js";
import { type Memento, type MementoQuery, mementoUri, type NeededQuery, type Scope } from "../model/archive.js";
import { type Capture, isSuccess } from "../model/capture.js";
import { fromTimestamp, instantOf, isoDate, parsePeriod, toTimestamp } from "../model/dates.js";
import { DamagedFileError, NotArchivedError } from "../model/errors.js";
import { differInCase, webUrl, withoutFragment } from "../model/urls.js";
import { shownAddress, shownName } from "../storage/piped.js";
import type { Catalog, FiledEntry } from "./catalog.js";
import { payloadDigest } from "./entry.js";
import { ARCHIVE_FIELD, LISTED_DIGEST_FIELD } from "./kept-record.js";
import { isOwnWarc } from "./layout.js";
import { nearAnswers, ownAnswer } from "./needed.js";
import { originalOf } from "./originals.js";

/** An entry, with the record that holds its body and the status that it stands for. */
export interface ResolvedEntry {
  entry: FiledEntry;
  original: FiledEntry | undefined;
  /** The catalog that lists `original`. */
  holder: Catalog;
  status: number | undefined;
}

/** What `Archive.open` gives, from a catalog. `name` says in errors what was searched. With no `archive`, each file is one. */
export async function captureIn(
  catalog: Catalog,
  archive: string | undefined,
  name: string,
  url: string,
  timestamp: string,
  others?: Catalog,
  spellsAsCopied = false,
): Promise<Capture> {
  await catalog.giveWay();
  const found = nearest(catalog, url, timestamp, others);
  if (found?.original) {
    const address = archive ?? pathToFileURL(catalog.pathOf(found.entry.name)).href;
    return captureAt(catalog, { ...found, original: found.original }, address, spellsAsCopied);
  }
  if (!found) throw new NotArchivedError(`${name} holds no capture of ${url}. Try another archive.`);
  throw new NotArchivedError(`${name} holds only revisits of ${url}. Name their originals with --originals.`);
}

/** What `Archive.needed` gives, from a catalog. */
export async function neededIn(
  catalog: Catalog,
  archive: string | undefined,
  query: NeededQuery,
  which: "own" | "near",
  others?: Catalog,
): Promise<Capture | undefined> {
  await catalog.giveWay();
  async function firstOf(entries: FiledEntry[]): Promise<Capture | undefined> {
    for (const entry of entries) {
      const found = resolvedEntry(catalog, entry, others);
      if (!found.original) continue;
      const address = archive ?? pathToFileURL(catalog.pathOf(found.entry.name)).href;
      const capture = await captureAt(catalog, { ...found, original: found.original }, address);
      return found.entry.method ? { ...capture, request: query.keys } : capture;
    }
    return undefined;
  }
  if (which === "near") return firstOf(nearAnswers(catalog, query));
  const own = ownAnswer(catalog, query);
  if (own) return firstOf([own.entry]);
  // The page's own request may have failed, and what a live site gave to another page is no answer to it.
  const [near] = query.neededBy.isData ? nearAnswers(catalog, query) : [];
  const another = near?.needer && near.needer !== query.neededBy.url && !near.source && (await firstOf([near]));
  if (!another) return undefined;
  another.discard?.();
  if (!another.request && isSharedData(another)) return undefined;
  throw new NotArchivedError("Its answer was kept only for other pages, which the site may have answered differently.");
}

/** What `Archive.list` gives, from a catalog. `others` may hold the originals of its revisits. */
export async function* mementosIn(
  catalog: Catalog,
  archive: string,
  query: MementoQuery,
  others?: Catalog,
  spellsAsCopied = false,
): AsyncGenerator<Memento> {
  const { url, scope = "exact", from = "", to = "~", newestFirst = false, signal } = query;
  const shown = shownAddress(archive);
  const runs =
    scope === "exact"
      ? [catalog.history(surtKey(url), from, to, newestFirst)]
      : keyRanges(url, scope).map(([low, high]) => catalog.range(low, high, from, to));
  signal?.throwIfAborted();
  for (const run of runs) {
    for (const second of bySecond(catalog, run, others)) {
      await catalog.giveWay();
      await others?.giveWay();
      signal?.throwIfAborted();
      for (const { entry, original, status } of distinct(second)) {
        const { key, url, timestamp } = entry;
        // A crawler's `dns:` lookups and logs have no memento address.
        if (!/^https?:/.test(url)) continue;
        const source = spellsAsCopied ? sourceOf(entry) : undefined;
        const digest = source && query.showsDigests ? await listedDigestOf(catalog, entry) : (original ?? entry).digest;
        const uri = source ?? mementoUri(shown, timestamp, url);
        yield { key, url, timestamp, status, mime: original?.mime ?? "", digest, archive, uri };
      }
    }
  }
}

/** The address of the memento that backtrawl copied from a server, if the entry is such a copy. */
const sourceOf = ({ source, name }: FiledEntry): string | undefined =>
  source && /^https?:/.test(source) && isOwnWarc(basename(name)) ? source : undefined;

/** Where no listing led to the copy, it is the SHA-1 of its body, as indexes list it for a page that came uncompressed. */
async function listedDigestOf(catalog: Catalog, entry: FiledEntry): Promise<string> {
  const record = await catalog.read(entry);
  return record.fields[LISTED_DIGEST_FIELD.toLowerCase()]?.replace(/^-$/, "") ?? payloadDigest(record);
}

/** The entries of one second, without those that only repeat another. */
function distinct(second: ResolvedEntry[]): ResolvedEntry[] {
  if (second.length === 1) return second;
  const seen = new Set<string>();
  return second.filter(({ entry, original, status }) => {
    const identity = `${entry.url} ${status} ${(original ?? entry).digest}`;
    return !seen.has(identity) && seen.add(identity);
  });
}

/** One listed capture and no other: the `nth` of the URL in that second, or the first of another spelling if it has none. */
export async function exactCaptureIn(
  catalog: Catalog,
  name: string,
  { url, timestamp, nth = 0 }: { url: string; timestamp: string; nth?: number },
  others?: Catalog,
): Promise<Capture> {
  await catalog.giveWay();
  const [second = []] = bySecond(catalog, catalog.history(surtKey(url), timestamp, timestamp, false), others);
  const own = distinct(second).filter(({ entry }) => entry.url === url);
  const found = (own.length > 0 ? own : second.filter(({ entry }) => !differInCase(entry.url, url)).slice(0, 1))[nth];
  const date = isoDate(instantOf(timestamp));
  if (!found) throw new NotArchivedError(`${name} holds no such capture of ${url} from ${date}. Choose another.`);
  if (found.original) return captureAt(catalog, { ...found, original: found.original }, "");
  throw new NotArchivedError(
    `The capture of ${date} is a revisit, which only refers to an earlier record, and that record is not here. ` +
      "Name the folder or file that holds it with --originals.",
  );
}

export function resolvedEntry(catalog: Catalog, entry: FiledEntry, others?: Catalog): ResolvedEntry {
  const near = entry.refers ? originalOf(catalog, entry) : entry;
  const holder = near || !others ? catalog : others;
  const original = near ?? (others && originalOf(others, entry));
  const own = entry.refers && entry.status === 304 ? null : entry.status;
  return { entry, original, holder, status: original && (own ?? original.status ?? undefined) };
}

/** The entries of each key and second, pages first, and otherwise as they lie in the files. */
function* bySecond(
  catalog: Catalog,
  entries: Iterable<FiledEntry>,
  others: Catalog | undefined,
): Generator<ResolvedEntry[]> {
  let second: ResolvedEntry[] = [];
  for (const entry of entries) {
    if (entry.method) continue;
    const first = second[0]?.entry;
    if (first && (first.key !== entry.key || first.timestamp !== entry.timestamp)) {
      yield second.sort(pagesFirst);
      second = [];
    }
    second.push(resolvedEntry(catalog, entry, others));
  }
  if (second.length > 0) yield second.sort(pagesFirst);
}

function pagesFirst({ entry: a, status: first }: ResolvedEntry, { entry: b, status: second }: ResolvedEntry): number {
  const byName = Number(a.name > b.name) - Number(a.name < b.name);
  const byPlace = byName || a.volume - b.volume || a.offset - b.offset || a.skip - b.skip;
  return Number(isSuccess(second)) - Number(isSuccess(first)) || Number(!!a.needer) - Number(!!b.needer) || byPlace;
}

function nearest(
  catalog: Catalog,
  url: string,
  timestamp: string,
  others: Catalog | undefined,
): ResolvedEntry | undefined {
  const instant = parsePeriod(timestamp, "The memento's timestamp").start;
  const at = toTimestamp(instant);
  const exact = withoutFragment(webUrl(url)?.href ?? url);
  const usable = ({ entry, original }: ResolvedEntry): boolean => !!original && entry.location !== exact;
  const apart = ({ entry }: ResolvedEntry): number => Math.abs(Number(fromTimestamp(entry.timestamp)) - instant);
  const exactFirst = (a: ResolvedEntry, b: ResolvedEntry): number =>
    Number(b.entry.url === exact) - Number(a.entry.url === exact);
  const key = surtKey(url);
  const found: ResolvedEntry[] = [];
  // A redirect to the requested URL itself, or a revisit without its original, is used only if there is nothing else.
  let lastResort: ResolvedEntry | undefined;
  for (const side of [catalog.history(key, "", at, true), catalog.history(key, at, "~", false)]) {
    for (const second of bySecond(catalog, side, others)) {
      const best = second.sort(exactFirst).find(usable);
      if (best) {
        found.push(best);
        break;
      }
      if (!lastResort?.original) lastResort = second.find(({ original }) => original) ?? second[0];
    }
    if (found[0]?.entry.timestamp === at) break;
  }
  return found.sort((a, b) => apart(a) - apart(b) || exactFirst(a, b))[0] ?? lastResort;
}

async function captureAt(
  catalog: Catalog,
  { entry, original, holder }: ResolvedEntry & { original: FiledEntry },
  address: string,
  spellsAsCopied = false,
): Promise<Capture> {
  // Damage in a body names the file that holds it.
  const file = shownName(holder.pathOf(original.name));
  const record = await catalog.read(entry);
  const capture = entry.refers ? revisitCapture(record, await holder.read(original), file) : captureOf(record, file);
  if (!capture) throw new DamagedFileError(file, entry.offset, "has changed since it was indexed");
  const source = spellsAsCopied ? sourceOf(entry) : undefined;
  const readFrom = source ?? mementoUri(shownAddress(address), entry.timestamp, entry.url);
  const copiedFrom = source && record.fields[ARCHIVE_FIELD.toLowerCase()];
  const archive = copiedFrom && webUrl(copiedFrom) ? copiedFrom : address;
  const location = capture.headers.location && URL.parse(capture.headers.location, capture.url)?.href;
  return { ...capture, headers: location ? { ...capture.headers, location } : capture.headers, readFrom, archive };
}

/** The keys that a scope takes in, in order, as ranges that exclude their end. The empty prefix takes in all. */
export function keyRanges(url: string, scope: Scope): [low: string, high: string][] {
  const key = surtKey(url);
  const startingWith = (prefix: string): [string, string] => [prefix, `${prefix}\x7f`];
  if (scope === "exact") return [[key, `${key}!`]];
  if (scope === "prefix") {
    if (url === "") return [startingWith("")];
    if (url.endsWith("?") && !key.includes("?")) return [startingWith(`${key}?`)];
    if (!url.endsWith("/") || key.endsWith("/")) return [startingWith(key)];
    // A key has no closing slash, so the folder's own page lies outside `folder/`.
    return [[key, `${key}!`], startingWith(`${key}/`), startingWith(`${key}?`)];
  }
  const host = key.slice(0, key.indexOf(")"));
  return (scope === "host" ? [")"] : [")", ",", ":"]).map((after) => startingWith(host + after));
}
