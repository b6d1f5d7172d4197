// What a file holds once it is unpacked, and ways to search and change that without holding it in memory.

import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { openTable } from "../../formats/tables/read.js";
import { captureOf } from "../../formats/warc/capture.js";
import { readRecords } from "../../formats/warc/read.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { isoDate } from "../../model/dates.js";
import { digestOfChunks } from "../../storage/digest.js";

export type Chunks = AsyncIterable<Uint8Array>;

/** A text, and what takes its place. */
export type Replacement = [from: string, to: string];

const CHUNK = 1024 * 1024;

/** The file's bytes, or its first `bytes`. */
export async function* bytesOf(path: string, signal?: AbortSignal, bytes = Infinity): AsyncGenerator<Uint8Array> {
  if (bytes > 0) yield* createReadStream(path, { signal, end: bytes - 1, highWaterMark: CHUNK });
}

/** The header, and then each row, as a line of JSON. */
async function* parquetLines(path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const table = await openTable(path, { name: path, knownColumns: [] });
  try {
    let text = `${JSON.stringify(table.columns)}\n`;
    for await (const { cells } of table.rows) {
      signal?.throwIfAborted();
      text += `${JSON.stringify(Object.values(cells))}\n`;
      if (text.length < CHUNK) continue;
      yield Buffer.from(text);
      text = "";
    }
    yield Buffer.from(text);
  } finally {
    await table.close();
  }
}

/** A line for each capture, since a package also holds the time at which it was made. */
async function* captureLines(path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  for (const volume of (await volumesOf(path)) ?? []) {
    for await (const item of readRecords(volume)) {
      signal?.throwIfAborted();
      if (item.kind === "damage") throw item.error;
      const capture = item.kind === "record" ? captureOf(item, path) : undefined;
      if (!capture) continue;
      const { sha256 } = await digestOfChunks(capture.body());
      yield Buffer.from(`${capture.url} ${isoDate(capture.date)} ${capture.status} ${sha256}\n`);
    }
  }
}

/** How a file is packed, if the same content can have other bytes in it. */
export async function packingOf(path: string): Promise<"gzip" | "parquet" | "wacz" | undefined> {
  let start = "";
  for await (const chunk of bytesOf(path, undefined, 4)) start += Buffer.from(chunk).toString("latin1");
  if (start.startsWith("\x1f\x8b")) return "gzip";
  if (start === "PAR1") return "parquet";
  return start === "PK\x03\x04" && (await volumesOf(path).catch(() => undefined)) ? "wacz" : undefined;
}

export async function* contentOf(path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const packing = await packingOf(path);
  // The last stream of a pipeline passes on the errors of all.
  if (packing === "gzip") yield* pipeline(bytesOf(path, signal), createGunzip(), () => {});
  else yield* (packing === "parquet" ? parquetLines : packing === "wacz" ? captureLines : bytesOf)(path, signal);
}

/** The longest path or address that is found when it lies across two chunks. */
const OVERLAP = 8192;

/** The bytes as text of a character each, in pieces that overlap. */
export async function* overlapping(chunks: Chunks): AsyncGenerator<string> {
  let tail = "";
  for await (const chunk of chunks) {
    const text = tail + Buffer.from(chunk).toString("latin1");
    yield text;
    tail = text.slice(-OVERLAP);
  }
}

/** A text as `overlapping` gives it. */
export const asLatin1 = (text: string): string => Buffer.from(text).toString("latin1");

async function* replacingOne(chunks: Chunks, [from, to]: Replacement): AsyncGenerator<Uint8Array> {
  const [sought, put] = [Buffer.from(from), Buffer.from(to)];
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([held, chunk]);
    const pieces: Buffer[] = [];
    let start = 0;
    for (let at = bytes.indexOf(sought); at >= 0; at = bytes.indexOf(sought, start)) {
      pieces.push(bytes.subarray(start, at), put);
      start = at + sought.length;
    }
    const end = Math.max(start, bytes.length - sought.length + 1);
    yield Buffer.concat([...pieces, bytes.subarray(start, end)]);
    held = bytes.subarray(end);
  }
  yield held;
}

/** The bytes, with each replacement made in turn. */
export const replacing = (chunks: Chunks, replacements: Replacement[]): Chunks =>
  replacements.reduce(replacingOne, chunks);
