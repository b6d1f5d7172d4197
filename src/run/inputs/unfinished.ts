// Tells whether a file is the table of a run that didn't come to its end, and how much of it is whole rows.

import { closeSync, existsSync, fstatSync, openSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { stateFolder } from "../../collection/layout.js";
import { checkGzip } from "../../formats/compression/whole-gzip.js";
import { isSealed } from "../../formats/manifest.js";
import type { Encoding } from "../../formats/tables/codec.js";
import { openCodec } from "../../formats/tables/encoding.js";
import { isOwnHeader } from "../../formats/tables/pipe.js";
import type { UnfinishedTable, WholePart } from "../../formats/tables/table.js";
import { readRange } from "../../storage/bytes.js";
import { filesOf, type JournalEnd, journalHeader, journalLines } from "../output/journal.js";

interface NotedBlock {
  offset: number;
  size: number;
  rows: number;
  crc: number | undefined;
  meta: unknown;
}

const RESUME = "Only its whole rows are read. Finish that run with --resume, and then run this again.";
const STOPPED = `It is unfinished: the run that wrote it was interrupted or broke off. ${RESUME}`;
const KILLED = `It is unfinished: the run that wrote it was killed, or is still going. ${RESUME}`;
const CRAWL = "It is unfinished: its crawl was stopped, or is still going. Finish the crawl, and then run this again.";
const CRAWL_TABLES = ["pages.csv", "skipped.csv", "extracted.csv"];

/** The blocks in this many first bytes are checked, and the last one, which any change of length moves. */
const CHECKED_BYTES = 8 * 2 ** 20;
/** A write that is cut off by a kill ends at a multiple of this. */
const DISK_PAGE = 4096;
const [LINE_FEED, QUOTE] = [10, 34];

/** A file as large as it was when it was opened. */
interface OpenFile {
  path: string;
  size: number;
  read(offset: number, length: number): Buffer;
}

/** Undefined for a file that can't be opened. */
async function withFile<T>(path: string, use: (file: OpenFile) => T | Promise<T>): Promise<T | undefined> {
  let descriptor: number;
  try {
    descriptor = openSync(path, "r");
  } catch {
    return undefined;
  }
  try {
    const { size } = fstatSync(descriptor);
    const read = (offset: number, length: number): Buffer =>
      readRange(descriptor, offset, Math.max(0, Math.min(length, size - offset)));
    return await use({ path, size, read });
  } finally {
    closeSync(descriptor);
  }
}

function parsed<T>(json: string): T | undefined {
  try {
    return JSON.parse(json) ?? undefined;
  } catch {
    return undefined;
  }
}

const lastLineOf = ({ size, read }: OpenFile): Partial<JournalEnd> =>
  parsed(
    String(read(Math.max(0, size - DISK_PAGE), DISK_PAGE))
      .trimEnd()
      .split("\n")
      .at(-1) ?? "",
  ) ?? {};

/** Where the last whole row of plain text ends. A row starts at `from`. */
function endOfRows(file: OpenFile, from: number, { format }: Encoding): number {
  let [end, inQuotes] = [from, false];
  for (let offset = from; offset < file.size; offset += CHECKED_BYTES) {
    const bytes = file.read(offset, CHECKED_BYTES);
    for (let at = 0; at < bytes.length; at++) {
      if (bytes[at] === QUOTE && format !== "jsonl") inQuotes = !inQuotes;
      else if (bytes[at] === LINE_FEED && !inQuotes) end = offset + at + 1;
    }
  }
  return end;
}

/** Whether the bytes after `from`, where a block starts, end as a table of this kind does. */
async function endsWell(file: OpenFile, from: number, encoding: Encoding): Promise<boolean> {
  if (encoding.format === "parquet") return String(file.read(file.size - 4, 4)) === "PAR1";
  if (!encoding.gzip) return endOfRows(file, from, encoding) === file.size;
  return checkGzip(file.path, { start: from }).then(
    () => true,
    () => false,
  );
}

/** Undefined if the file is no longer what the journal describes. */
async function wholePartOf(file: OpenFile, journal: string): Promise<WholePart | undefined> {
  // Workers write their blocks in any order, and the journal gets each once all before it are there.
  const hasGaps = existsSync(filesOf(file.path).reserved);
  const header = await journalHeader(journal);
  if (!header?.encoding) return undefined;
  const { format, encoding } = header;
  const codec = await openCodec(encoding);
  const head = codec.head();
  const blocks: NotedBlock[] = [];
  let noted = head.length;
  for await (const { line } of journalLines(journal)) {
    if (!("size" in line)) continue;
    const { size, rows, crc, meta } = line;
    if (size > 0 && noted + size <= file.size) blocks.push({ offset: noted, size, rows, crc, meta });
    noted += size;
  }
  if (!file.read(0, head.length).equals(head.subarray(0, file.size))) return undefined;
  if (file.size < head.length) return { size: 0, rest: Buffer.concat([head, codec.foot([])]) };

  const isIntact = ({ offset, size, crc }: NotedBlock): boolean =>
    crc === undefined || crc32(file.read(offset, size)) === crc;
  // A power cut leaves zeros where the last blocks should be.
  const isLost = (block: NotedBlock): boolean => !isIntact(block) && !file.read(block.offset + block.size - 1, 1)[0];
  while (blocks.length > 0 && isLost(blocks.at(-1) as NotedBlock)) blocks.pop();
  const last = blocks.at(-1);
  if (blocks.some((block) => (block === last || block.offset < CHECKED_BYTES) && !isIntact(block))) return undefined;

  const end = last ? last.offset + last.size : head.length;
  const rest = codec.foot(blocks.filter(({ meta }) => meta !== undefined));
  if (hasGaps) return { size: end, rest };
  const hasOtherBytes = file.size > end && !file.read(end, rest.length + 1).equals(rest);
  // Since format 2, a block's line is written before the block, so the run wrote no rows past those noted.
  const isLonger = file.size > noted && format > 1;
  const isUnknown = file.size < noted && !last && file.size % DISK_PAGE !== 0;
  if (hasOtherBytes && (isLonger || isUnknown) && (await endsWell(file, end, encoding))) return undefined;
  return { size: codec.gathers ? end : endOfRows(file, end, encoding), rest };
}

async function ofRun(file: OpenFile): Promise<UnfinishedTable | undefined> {
  const { journal: usual, next, readyJournal } = filesOf(file.path);
  // A kill may have come after a copy took the output's place, and before its journal did.
  const journal = existsSync(readyJournal) && !existsSync(next) ? readyJournal : usual;
  const last = await withFile(journal, lastLineOf);
  if (!last || (last.closed !== undefined && last.finished !== false)) return undefined;
  const whole = await wholePartOf(file, journal);
  if (!whole) return undefined;
  // No seal covers a journal, so it takes no rows from a sealed table that can be read to its end.
  const encoding = (await journalHeader(journal))?.encoding;
  if (encoding && isSealed(file.path) && (await endsWell(file, 0, encoding))) {
    return { problem: last.closed === undefined ? KILLED : STOPPED };
  }
  if (last.closed === undefined) return { problem: KILLED, whole };
  const isAsClosed = file.size === last.closed && whole.size + whole.rest.length === file.size;
  if (isAsClosed) return { problem: STOPPED };
  return file.size > last.closed && whole.size === file.size ? undefined : { problem: STOPPED, whole };
}

/** A crawl replaces its tables whole whenever it stops, and notes its totals once it is finished. */
async function ofCrawl({ path, read }: OpenFile): Promise<UnfinishedTable | undefined> {
  if (!CRAWL_TABLES.includes(basename(path)) || !isOwnHeader(String(read(0, DISK_PAGE)))) return undefined;
  const record = await withFile(join(stateFolder(dirname(path)), "crawl", "crawl.json"), (file) =>
    parsed<{ totals?: unknown }>(readFileSync(file.path, "utf8")),
  );
  return record && !record.totals ? { problem: CRAWL } : undefined;
}

/** Undefined for a finished table, and for a file that no run wrote or that has been changed since. */
export async function unfinishedTable(path: string): Promise<UnfinishedTable | undefined> {
  // The file's size is taken before its journal is read, so that a run that is still going is never ahead of it.
  return withFile(realpathSync(path), async (file) => (await ofRun(file)) ?? ofCrawl(file));
}
