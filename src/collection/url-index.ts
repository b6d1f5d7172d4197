import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { domainToUnicode } from "node:url";
import type { Memento } from "../model/archive.js";
import { differInCase } from "../model/urls.js";
import { openDraft, removeDrafts } from "../storage/atomic.js";
import { lock } from "../storage/lock.js";
import type { Catalog } from "./catalog.js";
import { mementosIn } from "./catalog-archive.js";

// A catalog can't count its captures or find a word in their URLs without reading every row, which takes seconds for
// a million. This file beside it holds the totals, and the URLs in blocks that a search can run through at the speed
// of memory. It is the blocks, then `UrlIndexContents` as JSON, then that JSON's length in 4 bytes.
//
// SQLite's FTS5 with trigrams costs more. For a million URLs it adds 10 s of CPU time to indexing and takes 330 MB,
// where this file adds 2 s and takes 220 MB. FTS5 finds a rare word sooner (15 ms against 105), but for a word that is
// in every URL it needs 235 to 345 ms before any ranking, against 175 ms at most with ranking.

const FILE_NAME = "urls-1.bin";
/** Part of the file's state, so that a release with another layout builds it again. */
const LAYOUT = 2;
const URLS_PER_BLOCK = 4096;

/**
 * Kept of each capture: its URL's line in the block, `YYYYMMDD`, `hhmmss`, status, index in `types`, and its variant,
 * which is the index of its URL's spelling times `PER_SECOND`, plus how many of that spelling and second precede it.
 */
export const NUMBERS_PER_CAPTURE = 6;
export const PER_SECOND = 1024;

/** A line stands for one page: the URLs of one key, apart from those that differ in letter case. */
export type UrlLine = [key: string, ...spellings: string[]];

type ByteSpan = [start: number, length: number];

export interface UrlBlock {
  firstKey: string;
  lastKey: string;
  urls: number;
  /** For each line, the text in which words are looked for. */
  text: ByteSpan;
  /** Where each line ends in the text. */
  ends: ByteSpan;
  facts: ByteSpan;
  /** The `UrlLine`s, as JSON. */
  names: ByteSpan;
}

interface UrlIndexContents {
  /** Changes with the catalog's records. */
  state: string;
  totals: CaptureTotals;
  types: string[];
  blocks: UrlBlock[];
}

export interface UrlIndex extends UrlIndexContents {
  /** The bytes are valid until the next call, since fresh memory for each block would double the time of a search. */
  read(span: ByteSpan): Buffer;
  close(): void;
}

/** A crawl can meet millions of hosts, so only the largest are named. */
const HOSTS_NAMED = 1000;

type ValueCounts = [value: string, captures: number][];

export interface CaptureTotals {
  captures: number;
  urls: number;
  hosts: number;
  /** `day` is in order of time, the others have the largest first. An unknown type or status is empty. */
  by: Record<"day" | "host" | "type" | "status", ValueCounts>;
}

/** Old sites escape the bytes of Latin-1. */
function unescapedRun(run: string): string {
  const bytes = Buffer.from(run.replaceAll("%", ""), "hex");
  return bytes.toString(isUtf8(bytes) ? "utf8" : "latin1");
}

/** A URL, or a piece of one, as it is compared: without scheme, `www.`, usual port, letter case or percent-encoding. */
export function searchable(url: string): string {
  const text = url.replace(/^(https?:\/\/)?(www\d*\.)?/i, "").replace(/^([^/]*):(?:80|443)(?=\/|$)/, "$1");
  if (/^[ -$&-~]*$/.test(text)) return text.toLowerCase();
  return text
    .replace(/(%[0-9a-f]{2})+/gi, unescapedRun)
    .replaceAll("\n", " ")
    .normalize()
    .toLowerCase();
}

/** The ways in which a user may write a URL: with a closing slash, and with its host in its own script. */
function searchableForms(url: string): string {
  const text = searchable(url) + (url.endsWith("/") || url.includes("?") ? "" : "/");
  return text.includes("xn--") ? `${text} ${text.replace(/^[^/:]*/, domainToUnicode)}` : text;
}

const lineText = (line: UrlLine): string =>
  line.length === 2 ? searchableForms(line[1] as string) : [...new Set(line.slice(1).map(searchableForms))].join(" ");

/** The index of some mementos that come in the order of their keys, held in memory. */
export async function urlIndexOf(mementos: AsyncIterable<Memento> | Iterable<Memento>): Promise<UrlIndex> {
  const parts: Uint8Array[] = [];
  const contents = await write((bytes) => parts.push(bytes), mementos, "");
  const whole = Buffer.concat(parts);
  // Numbers are read from the start of a buffer of their own.
  const read = ([start, length]: ByteSpan): Buffer =>
    Buffer.from(new Uint8Array(whole.subarray(start, start + length)).buffer);
  return { ...contents, read, close() {} };
}

/**
 * The index of the catalog as it is now, which is built first if it is missing, damaged or out of date. `others` may
 * hold the originals of its revisits.
 */
export async function openUrlIndex(
  catalog: Catalog,
  signal?: AbortSignal,
  onBuild?: () => void,
  others?: Catalog,
): Promise<UrlIndex> {
  const path = join(dirname(catalog.path), FILE_NAME);
  const files = [catalog, others].flatMap(
    (each) => each?.all("SELECT * FROM files WHERE volumes <> '[]' ORDER BY file") ?? [],
  );
  const state = createHash("sha256")
    .update(JSON.stringify([LAYOUT, files]))
    .digest("hex");
  const release = await lock(`${path}.lock`, signal);
  try {
    const known = openIfCurrent(path, state);
    if (known) return known;
    onBuild?.();
    removeDrafts(dirname(path), [basename(path)]);
    const draft = openDraft(path, { flush: true });
    try {
      const contents = await write(
        (bytes) => draft.write(bytes),
        mementosIn(catalog, "", { url: "", scope: "prefix", signal }, others),
        state,
      );
      draft.commit();
      return indexIn(openSync(path, "r"), contents);
    } finally {
      draft.close();
    }
  } finally {
    release();
  }
}

function bytesAt(file: number, [start, length]: ByteSpan, bytes = Buffer.alloc(length)): Buffer {
  return bytes.subarray(0, readSync(file, bytes, 0, length, start));
}

function indexIn(file: number, contents: UrlIndexContents): UrlIndex {
  let room = Buffer.alloc(0);
  function read(span: ByteSpan): Buffer {
    if (room.length < span[1]) room = Buffer.alloc(span[1]);
    return bytesAt(file, span, room);
  }
  return { ...contents, read, close: () => closeSync(file) };
}

function openIfCurrent(path: string, state: string): UrlIndex | undefined {
  const file = openSync(path, "a+");
  const end = fstatSync(file).size - 4;
  const length = end < 0 ? Infinity : bytesAt(file, [end, 4]).readUInt32LE();
  const json = length > end ? "" : bytesAt(file, [end - length, length]).toString();
  if (json.startsWith(`{"state":"${state}"`)) return indexIn(file, JSON.parse(json));
  closeSync(file);
  return undefined;
}

/** Gives each memento its line and variant, and adds the lines and spellings that are new. */
function lineFinder(lines: UrlLine[]): (memento: Memento) => { line: number; variant: number } {
  type Spelling = { url: string; line: number; variant: number; timestamp: string };
  /** The present key's first spelling, and its others, which few keys have. */
  let first: Spelling | undefined;
  let others: Map<string, Spelling> | undefined;
  return ({ key, url, timestamp }) => {
    if (!first || key !== lines.at(-1)?.[0]) {
      first = { url, line: lines.push([key, url]) - 1, variant: 0, timestamp };
      others = undefined;
      return first;
    }
    const known = url === first.url ? first : others?.get(url);
    if (known) {
      const nth = known.variant % PER_SECOND;
      known.variant += known.timestamp === timestamp ? Number(nth < PER_SECOND - 1) : -nth;
      return Object.assign(known, { timestamp });
    }
    let { line } = first;
    while (line < lines.length && differInCase(lines[line]?.[1] ?? "", url)) line++;
    if (line === lines.length) lines.push([key]);
    const place = { url, line, variant: ((lines[line] as UrlLine).push(url) - 2) * PER_SECOND, timestamp };
    others = (others ?? new Map()).set(url, place);
    return place;
  };
}

async function write(
  put: (bytes: Uint8Array) => unknown,
  mementos: AsyncIterable<Memento> | Iterable<Memento>,
  state: string,
): Promise<UrlIndexContents> {
  const blocks: UrlBlock[] = [];
  const types = new Map<string, number>();
  const totals = captureCounter();
  const [names, facts]: [UrlLine[], number[]] = [[], []];
  let size = 0;

  function append(bytes: Buffer | Int32Array): ByteSpan {
    put(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength));
    size += bytes.byteLength;
    return [size - bytes.byteLength, bytes.byteLength];
  }

  function endBlock(): void {
    const own = names.splice(0);
    const lines = own.map((line) => `${lineText(line)}\n`);
    const ends = new Int32Array(lines.length);
    for (const [at, line] of lines.entries()) ends[at] = (ends[at - 1] ?? 0) + Buffer.byteLength(line);
    blocks.push({
      firstKey: own[0]?.[0] ?? "",
      lastKey: own.at(-1)?.[0] ?? "",
      urls: own.length,
      text: append(Buffer.from(lines.join(""))),
      ends: append(ends),
      facts: append(new Int32Array(facts.splice(0))),
      names: append(Buffer.from(JSON.stringify(own))),
    });
  }

  const placeOf = lineFinder(names);
  for await (const memento of mementos) {
    const { key, timestamp, status = 0, mime } = memento;
    if (names.length >= URLS_PER_BLOCK && key !== names.at(-1)?.[0]) endBlock();
    const { line, variant } = placeOf(memento);
    const type = types.get(mime) ?? types.size;
    types.set(mime, type);
    facts.push(line, Number(timestamp.slice(0, 8)), Number(timestamp.slice(8)), status, type, variant);
    totals.add(memento);
  }
  if (names.length > 0) endBlock();
  const urls = blocks.reduce((sum, block) => sum + block.urls, 0);
  const contents = { state, totals: { ...totals.end(), urls }, types: [...types.keys()], blocks };
  const length = Buffer.alloc(4);
  length.writeUInt32LE(append(Buffer.from(JSON.stringify(contents)))[1]);
  append(length);
  return contents;
}

const largestFirst = (counts: Iterable<ValueCounts[number]>): ValueCounts => [...counts].sort((a, b) => b[1] - a[1]);

/** Sums up mementos that come in the order of their keys, and so host by host. */
function captureCounter(): { add(memento: Memento): void; end(): Omit<CaptureTotals, "urls"> } {
  const [days, types, statuses] = [new Map<string, number>(), new Map<string, number>(), new Map<string, number>()];
  const count = (counts: Map<string, number>, value: string): unknown =>
    counts.set(value, (counts.get(value) ?? 0) + 1);
  const sums = { captures: 0, hosts: 0 };
  let hosts: ValueCounts = [];
  let host: ValueCounts[number] = ["", 0];
  let hostKey = " ";
  return {
    add({ key, url, timestamp, mime, status }) {
      if (!key.startsWith(hostKey)) {
        if (hosts.length >= 2 * HOSTS_NAMED) hosts = largestFirst(hosts).slice(0, HOSTS_NAMED);
        hostKey = key.slice(0, key.indexOf(")") + 1) || key;
        host = [URL.parse(url)?.host.replace(/^www\d*\.(?=.)/, "") ?? url, 0];
        hosts.push(host);
        sums.hosts++;
      }
      sums.captures++;
      host[1]++;
      count(days, timestamp.slice(0, 8));
      count(types, mime);
      count(statuses, String(status ?? ""));
    },
    end: () => ({
      ...sums,
      by: {
        day: [...days].sort().map(([day, captures]) => [day.replace(/(....)(..)/, "$1-$2-"), captures]),
        host: largestFirst(hosts).slice(0, HOSTS_NAMED),
        type: largestFirst(types),
        status: largestFirst(statuses),
      },
    }),
  };
}
