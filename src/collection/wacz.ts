// Writes a package by the WACZ specification, version 1.1.1.
import { createHash } from "node:crypto";
import { basename, dirname } from "node:path";
import { type PassThrough, Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { gzipSync } from "node:zlib";
import { ZipFile } from "yazl";
import { EncodedPage } from "../formats/html/links/markup.js";
import { SoughtTags, TagReader } from "../formats/html/links/tags.js";
import { type Capture, isHtml, isSuccess } from "../model/capture.js";
import { isoDate, knownDate } from "../model/dates.js";
import { UsageError } from "../model/errors.js";
import { VERSION } from "../model/settings.js";
import { writeAtomically } from "../storage/atomic.js";
import { type MeasuredBody, spool } from "../storage/spool.js";
import { TemporaryDatabase } from "../storage/sqlite.js";
import { cdxjLineOf } from "./cdxj-index.js";
import { entryOf } from "./entry.js";
import { responseDraft, warcinfoRecord } from "./kept-record.js";
import { responseMember } from "./writer.js";

export interface PackagedCapture extends Capture {
  /** An asset is indexed, but is not in the list of pages. Neither is a capture whose status isn't 2xx. */
  isAsset?: boolean;
}

interface WaczOptions {
  /** Default: the file's name. */
  title?: string;
  signal?: AbortSignal;
}

interface WaczContents {
  captures: number;
  pages: number;
}

interface Resource {
  name: string;
  path: string;
  hash: string;
  bytes: number;
}

type EntryContent = AsyncIterable<Uint8Array | string> | Iterable<string>;

const WARC = "data.warc.gz";
const SCHEMA = `PRAGMA cache_size = -16000;
  CREATE TABLE lines (line TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE pages (id TEXT PRIMARY KEY, line TEXT);
  CREATE TABLE written (id TEXT PRIMARY KEY) WITHOUT ROWID`;
/** A longer index is compressed in blocks of so many lines, of which a viewer loads only those that it needs. */
const LINES_PER_BLOCK = 3000;
const TITLE = { withinBytes: 64 * 1024, characters: 500, tags: new SoughtTags(["title"]) };

const sha256 = (bytes: Uint8Array | string): string => createHash("sha256").update(bytes).digest("hex");

/**
 * Writes the captures, in constant memory, to a WACZ file that appears whole or not at all, in place of any file of that
 * name. Each body is read before the next capture is asked for. One that is given twice is written once.
 */
export async function writeWacz(
  path: string,
  captures: AsyncIterable<PackagedCapture> | Iterable<PackagedCapture>,
  { title = basename(path).replace(/\.wacz$/i, ""), signal }: WaczOptions = {},
): Promise<WaczContents> {
  const lists = new TemporaryDatabase(SCHEMA);
  const zip = new PackageZip(signal);
  const contents: WaczContents = { captures: 0, pages: 0 };

  async function* warc(): AsyncGenerator<Uint8Array> {
    const info = warcinfoRecord(WARC);
    let end = info.length;
    yield info;
    for await (const capture of captures) {
      if (!knownDate(capture.date)) {
        throw new UsageError(`${capture.readFrom} is a saved page with no date, which a WACZ needs. Leave it out.`);
      }
      const body = await spool(capture.body(), dirname(path));
      try {
        const draft = responseDraft(capture, body);
        const entry = entryOf(draft.record);
        const id = sha256(`${entry.timestamp} ${entry.status} ${entry.digest} ${entry.url}`).slice(0, 32);
        if (!capture.isAsset && isSuccess(capture.status)) {
          const page = { id, url: entry.url, ts: isoDate(capture.date), title: await titleOf(capture, body) };
          contents.pages += lists.run("INSERT OR IGNORE INTO pages VALUES (?, ?)", id, JSON.stringify(page));
        }
        if (lists.run("INSERT OR IGNORE INTO written VALUES (?)", id) === 0) continue;
        const offset = end;
        for await (const chunk of responseMember(draft, body)) {
          end += chunk.length;
          yield chunk;
        }
        lists.run("INSERT INTO lines VALUES (?)", cdxjLineOf({ ...entry, offset, length: end - offset }, WARC, 0));
        contents.captures++;
      } finally {
        body.release();
      }
    }
  }

  async function fill(): Promise<void> {
    const resources = [await zip.add(`archive/${WARC}`, warc())];
    if (contents.captures <= LINES_PER_BLOCK) resources.push(await zip.add("indexes/index.cdxj", indexBlocks(lists)));
    else resources.push(...(await addCompressedIndex(zip, lists)));
    resources.push(await zip.add("pages/pages.jsonl", pageList(lists)));
    const [created, software] = [isoDate(Date.now()), `backtrawl/${VERSION}`];
    const manifest = { profile: "data-package", wacz_version: "1.1.1", title, created, software, resources };
    const { hash } = await zip.add("datapackage.json", [JSON.stringify(manifest, null, 2)]);
    await zip.add("datapackage-digest.json", [JSON.stringify({ path: "datapackage.json", hash }, null, 2)]);
    zip.end();
  }

  async function* bytes(): AsyncGenerator<Uint8Array> {
    const filled = fill().catch((error) => zip.output.destroy(error));
    try {
      yield* zip.output;
    } finally {
      zip.abandon();
      await filled;
    }
  }

  try {
    await writeAtomically(path, bytes(), { flush: true });
    return contents;
  } finally {
    lists.close();
  }
}

/** A ZIP file that is filled one entry after another. It turns to ZIP64 where a size or an offset needs that. */
class PackageZip {
  readonly #zip = new ZipFile();
  readonly output: PassThrough = this.#zip.outputStream as PassThrough;
  #current: Readable | undefined;

  constructor(private readonly signal: AbortSignal | undefined) {
    this.#zip.on("error", (error) => this.output.destroy(error));
  }

  /** What is compressed already is stored as it is, so that a viewer can read ranges of it. */
  async add(path: string, chunks: EntryContent): Promise<Resource> {
    const { signal } = this;
    const hash = createHash("sha256");
    let bytes = 0;
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const given of chunks) {
        signal?.throwIfAborted();
        const chunk = typeof given === "string" ? Buffer.from(given) : given;
        hash.update(chunk);
        bytes += chunk.length;
        yield chunk;
      }
    }
    this.#current = Readable.from(measured(), { objectMode: false });
    this.#zip.addReadStream(this.#current, path, { compress: !path.endsWith(".gz") });
    await finished(this.#current);
    return { name: basename(path), path, hash: `sha256:${hash.digest("hex")}`, bytes };
  }

  end(): void {
    this.#zip.end();
  }

  /** Makes a waiting `add` throw. */
  abandon(): void {
    this.#current?.destroy();
  }
}

/** The sorted index, a block at a time. */
async function* indexBlocks(lists: TemporaryDatabase): AsyncGenerator<string> {
  const query = `SELECT line FROM lines WHERE line > ? ORDER BY line LIMIT ${LINES_PER_BLOCK}`;
  for (let after: string | undefined = ""; after !== undefined; await lists.giveWay()) {
    const rows: { line: string }[] = lists.all(query, after);
    if (rows.length > 0) yield rows.map(({ line }) => `${line}\n`).join("");
    after = rows.at(-1)?.line;
  }
}

/** Adds the index as a gzip member for each block, and the table of those blocks, as py-wacz and ReplayWeb.page have it. */
async function addCompressedIndex(zip: PackageZip, lists: TemporaryDatabase): Promise<Resource[]> {
  const filename = "index.cdx.gz";
  const table = [`!meta 0 ${JSON.stringify({ format: "cdxj-gzip-1.0", filename })}\n`];
  async function* members(): AsyncGenerator<Uint8Array> {
    let offset = 0;
    for await (const block of indexBlocks(lists)) {
      const member = gzipSync(block);
      const place = { offset, length: member.length, digest: `sha256:${sha256(member)}` };
      table.push(`${block.split(" ", 2).join(" ")} ${JSON.stringify(place)}\n`);
      offset += member.length;
      yield member;
    }
  }
  return [await zip.add(`indexes/${filename}`, members()), await zip.add("indexes/index.idx", table)];
}

async function* pageList(lists: TemporaryDatabase): AsyncGenerator<string> {
  yield `${JSON.stringify({ format: "json-pages-1.0", id: "pages", title: "All Pages" })}\n`;
  const query = "SELECT rowid AS row, line FROM pages WHERE rowid > ? ORDER BY rowid LIMIT 1000";
  for (let after: number | undefined = 0; after !== undefined; await lists.giveWay()) {
    const rows: { row: number; line: string }[] = lists.all(query, after);
    if (rows.length > 0) yield rows.map(({ line }) => `${line}\n`).join("");
    after = rows.at(-1)?.row;
  }
}

async function titleOf({ url, headers }: Capture, body: MeasuredBody): Promise<string | undefined> {
  const contentType = headers["content-type"];
  if (!isHtml(contentType)) return undefined;
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body.read()) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= TITLE.withinBytes) break;
  }
  const page = new EncodedPage(Buffer.concat(chunks, Math.min(length, TITLE.withinBytes)), { url, contentType });
  const reader = new TagReader(page.markup);
  while (reader.nextOf(TITLE.tags)) {
    if (reader.inSvg) continue;
    const text = page.text(page.markup.slice(reader.contentStart, reader.end));
    return text.replace(/\s+/g, " ").trim().slice(0, TITLE.characters) || undefined;
  }
  return undefined;
}
