// The answer to a HEAD, OPTIONS or POST request looks like a page, and only its request record tells that it is none.
// Crawlers write that record close to the response, some before it and some after.
import { isSuccess, type RequestKeys } from "../../model/capture.js";
import { type ByteSource, openSource, textAt } from "../../storage/bytes.js";
import { statedLength } from "../http/cuts.js";
import { headerEnd, headerText, parseFields } from "../http/fields.js";
import { requestKeys } from "../http/request-keys.js";
import { nextOpening } from "./header.js";
import { type RecordRange, readRecords } from "./read.js";
import type { ArchiveRecord, Damage, End, RecordPosition, Volume } from "./record.js";
import { findMember } from "./recovery.js";
import { codecOf, volumeReader } from "./volumes.js";

/** How far from its response a request may start: in bytes, or in records where they share a member. */
const NEAR = { bytes: 16 * 1024, records: 8 };

const METHOD = /^(?:HEAD|OPTIONS|POST|PUT|PATCH|DELETE)(?= )/;

/** The method of a request record, if it is one that asks for no page. */
function pagelessMethod({ held }: ArchiveRecord): string | undefined {
  // Nearly every request is a GET, which its first letter tells.
  return held?.[0] === 0x47 ? undefined : METHOD.exec(held?.toString("latin1", 0, 8) ?? "")?.[0];
}

function keysOf({ url, held = Buffer.alloc(0), date }: ArchiveRecord, method: string, answered?: Date): RequestKeys {
  const found = headerEnd(held);
  const end = found < 0 ? held.length : found;
  const headers = parseFields(headerText(held, 0, end));
  // Some crawlers end the block with a line end that the body didn't have.
  const body = held.subarray(end, end + (Number(headers["content-length"]) || Infinity));
  return requestKeys({ url, method, headers, body }, Number(answered ?? date));
}

/** A redirect or an error in answer to HEAD or OPTIONS tells of the URL what a GET would. */
const mayHidePage = ({ type, http }: ArchiveRecord): boolean => (http ? isSuccess(http.status) : type === "revisit");

/** Whether `later` starts no farther than near after `earlier`, which takes `length` bytes. */
function isNear(earlier: RecordPosition, later: RecordPosition, length = 0): boolean {
  if (earlier.offset === later.offset) return later.skip - earlier.skip <= NEAR.records;
  return later.offset - earlier.offset - length <= NEAR.bytes;
}

function names({ fields }: ArchiveRecord, other: ArchiveRecord): boolean {
  const [named, id] = [fields["warc-concurrent-to"], other.fields["warc-record-id"]];
  if (!named || !id) return false;
  return named === id || named.split(/[\s<>,]+/).includes(id.replace(/^<|>$/g, ""));
}

const areLinked = (response: ArchiveRecord, request: ArchiveRecord): boolean =>
  response.url === request.url && (names(request, response) || names(response, request));

const isEmpty = ({ type, held }: ArchiveRecord): boolean => type === "response" && held?.length === 0;

/** Records that don't name each other are paired by their URL, but only where that can't cost a page its body. */
function answers(response: ArchiveRecord, request: ArchiveRecord): boolean {
  if (areLinked(response, request)) return true;
  return response.url === request.url && isEmpty(response) && !request.fields["warc-concurrent-to"];
}

/** A length with no body at all, and no word of a cut. Unless its request says otherwise, it answers a HEAD request. */
function looksLikeHead(record: ArchiveRecord): boolean {
  const { http, fields } = record;
  if (!http || !isEmpty(record) || fields["warc-truncated"] !== undefined || fields["backtrawl-cut"]) return false;
  return statedLength(http.status, http.headers) > 0;
}

/** The requests that start in [from, before). Of other records, only the opening is read. */
async function requestsIn(volume: Volume, source: ByteSource, from: number, before: number): Promise<ArchiveRecord[]> {
  const file = volumeReader(source, volume);
  const codec = await codecOf(volume, source);
  const found: ArchiveRecord[] = [];
  const next = (at: number): Promise<number> =>
    codec ? findMember(file, codec, at, before, "warc") : nextOpening(file, at, before, "warc");
  for (let at = await next(Math.max(from, 0)); at >= 0; at = await next(at + 1)) {
    const opening = codec ? (await codec.opening(file, at)).toString("latin1") : await textAt(file, at, 2048);
    // The opening may end before the type.
    const type = /^WARC-Type:\W*(\w*)/im.exec(opening)?.[1] ?? "";
    if (!"request".startsWith(type.toLowerCase())) continue;
    for await (const item of readRecords(volume, { from: { offset: at, skip: 0 }, end: at + 1 }, source, file)) {
      if (item.kind === "record" && item.type === "request") found.push(item);
    }
  }
  return found;
}

/** A record or damage that waits to be given out. `isOpen` marks a response whose request has not turned up. */
interface Waiting {
  item: ArchiveRecord | Damage;
  isOpen: boolean;
}

function noteMethod(response: ArchiveRecord, requests: ArchiveRecord[]): void {
  const own = requests.filter(
    (request) =>
      answers(response, request) &&
      isNear(request.place, response.place, request.length) &&
      isNear(response.place, request.place, response.length),
  );
  const linked = own.filter((request) => areLinked(response, request));
  const request = (linked.length > 0 ? linked : own).find(pagelessMethod);
  const method = request ? pagelessMethod(request) : own.length === 0 && looksLikeHead(response) ? "HEAD" : undefined;
  if (request && method && !/^(HEAD|OPTIONS)$/.test(method))
    Object.assign(response, { method, keys: keysOf(request, method, response.date) });
  else if (mayHidePage(response)) response.method = method;
}

/** What `readRecords` gives, with `method` set on the answers to other requests than GET, wherever the range is cut. */
export async function* readWithMethods(
  volume: Volume,
  range: RecordRange,
  opened?: ByteSource,
): AsyncGenerator<ArchiveRecord | Damage | End> {
  const { from = { offset: 0, skip: 0 } } = range;
  const source = opened ?? (await openSource(volume.path));
  const waiting: Waiting[] = [];
  /** Those that ask for no page, and the others that stand beside a response that `looksLikeHead`. */
  let requests: ArchiveRecord[] = [];
  let lastRequest: ArchiveRecord | undefined;
  /** Where the range's first record lies, until the bytes before it have been searched. */
  let start: RecordPosition | undefined;
  let isFirst = true;
  const search = async (offset: number, before: number): Promise<void> => {
    if (volume.format !== "warc" || before === 0 || offset >= volume.size) return;
    requests.push(...(await requestsIn(volume, source, offset, before)));
  };

  const earlier = from.skip > 0 ? { ...from, skip: Math.max(from.skip - NEAR.records, 0) } : from;
  for await (const item of readRecords(volume, { ...range, from: earlier }, source)) {
    const { place } = item;
    if (isFirst) [start, isFirst] = [place, false];
    let mayLieAhead = item.kind === "end";
    // Nearly every response stands right beside a request that it is linked to, so few wait or cause a search.
    for (let next = waiting[0]; next; next = waiting[0]) {
      const response = next.isOpen && next.item.kind === "record" ? next.item : undefined;
      const isInReach = response && isNear(response.place, place, response.length);
      if (isInReach && item.kind !== "end") break;
      if (isInReach && mayLieAhead) {
        await search(place.offset, place.offset + NEAR.bytes + 1);
        mayLieAhead = false;
      }
      if (response && start && response.place.offset - start.offset < NEAR.bytes) {
        await search(start.offset - NEAR.bytes, start.offset);
        start = undefined;
      }
      if (response) noteMethod(response, requests);
      waiting.shift();
      yield next.item;
    }
    if (item.kind === "end") return yield place === earlier ? { kind: "end", place: from } : item;

    const oldest = waiting[0]?.item.place ?? place;
    if (requests.length > 0) requests = requests.filter((request) => isNear(request.place, oldest, request.length));
    let isOpen = false;
    if (item.kind === "record" && item.type === "request") {
      const isPageless = pagelessMethod(item) !== undefined;
      const isAwaited = waiting.some((each) => each.item.kind === "record" && looksLikeHead(each.item));
      if (isPageless || isAwaited) requests.push(item);
      lastRequest = isPageless ? undefined : item;
      const before = waiting.at(-1);
      if (!isPageless && before?.isOpen && before.item.kind === "record") before.isOpen = !areLinked(before.item, item);
    } else if (item.kind === "record" && (item.http || item.type === "revisit")) {
      item.method = item.fields["backtrawl-method"];
      isOpen = !item.method && !(lastRequest && areLinked(item, lastRequest));
      if (isOpen && lastRequest && looksLikeHead(item)) requests.push(lastRequest);
    }
    if (place.offset === from.offset && place.skip < from.skip) continue;
    if (isOpen || waiting.length > 0) waiting.push({ item, isOpen });
    else yield item;
  }
}
