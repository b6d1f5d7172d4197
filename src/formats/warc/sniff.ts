import { afterLineEnds, type ByteReader, memoryReader, textAt, WINDOW } from "../../storage/bytes.js";
import { type Codec, eachPiece, type InflateResult, type MemberFault } from "../compression/codec.js";
import { unpackedName } from "../compression/endings.js";
import { GZIP } from "../compression/gzip-members.js";
import { unsupportedCompression } from "../compression/unsupported.js";
import { isZstd } from "../compression/zstd.js";
import { isDictionaryFrame, zstdCodec } from "../compression/zstd-members.js";
import { opensRecord, type RecordFormat } from "./header.js";
import type { Volume } from "./record.js";
import { findMember, findRecord } from "./recovery.js";

type Packing = Pick<Volume, "gzipped" | "zstd">;
type VolumeKind = Pick<Volume, "format"> & Packing;

const FORMATS: RecordFormat[] = ["warc", "arc"];
const PLAIN: Packing = { gzipped: false };
const GZIPPED: Packing = { gzipped: true };
const ZSTD: Packing = { gzipped: false, zstd: true };

/** The format that a file's name promises. */
export function formatByName(name: string): RecordFormat | undefined {
  const format = /\.(w?arc)$/i.exec(unpackedName(name.replace(/\.(open|invalid)$/i, "")))?.[1];
  return format?.toLowerCase() as RecordFormat | undefined;
}

/** The compression that a file's name promises. */
export function packingByName(name: string): Packing {
  if (/\.gz(?:\.\w+)?$/i.test(name)) return GZIPPED;
  return /\.zstd?(?:\.\w+)?$/i.test(name) ? ZSTD : PLAIN;
}

/** About the first `count` bytes that the file inflates to, and the fault of a member that failed on the way. */
async function inflatedStart(
  file: ByteReader,
  codec: Codec,
  count: number,
): Promise<{ content: ByteReader; fault: MemberFault | undefined }> {
  const pieces: Buffer[] = [];
  let size = 0;
  const start = await codec.skip(file, 0);
  let last: InflateResult = { end: start };
  while (!last.fault && last.end < Math.min(file.size, start + WINDOW) && size < count) {
    const member = codec.pieces(file, last.end, count);
    let step = await member.next();
    for (; !step.done && size < count; step = await member.next()) {
      pieces.push(step.value);
      size += step.value.length;
    }
    last = step.done ? step.value : { end: file.size };
    await member.return(last);
  }
  return { content: memoryReader(Buffer.concat(pieces)), fault: last.fault };
}

async function openingFormat(bytes: ByteReader, named: boolean): Promise<RecordFormat | undefined> {
  const at = await afterLineEnds(bytes, 0);
  if (await opensRecord(bytes, at, "warc")) return "warc";
  if (!(await opensRecord(bytes, at, "arc"))) return undefined;
  // A line of an index or a log can look like an ARC record's.
  return named || /^filedesc:|^.*\r?\nHTTP\//.test(await textAt(bytes, at, 4096)) ? "arc" : undefined;
}

/** Whether bytes that open with no record look like what is left of one, rather than like another kind of file. */
async function looksDamaged(bytes: ByteReader): Promise<boolean> {
  const opening = await textAt(bytes, 0, 2048);
  return /^\0{4}|^filedesc:|^(?:.+\r?\n){1,8}WARC-[\w-]+: |\nURL IP-address Archive-date/.test(opening);
}

/** The kind of the first record before `limit`. Each kind may turn up inside another, so a hint outweighs order. */
async function firstKind(
  file: ByteReader,
  limit: number,
  packings: Packing[],
  hint?: Packing,
): Promise<{ format: RecordFormat; packing: Packing } | undefined> {
  const zstd = packings.includes(ZSTD) ? await zstdCodec(file) : undefined;
  for (let from = 0; from < Math.min(limit, file.size); from += WINDOW) {
    const kinds: { format: RecordFormat; packing: Packing; at: number }[] = [];
    for (const format of FORMATS) {
      for (const packing of packings) {
        const [codec, before] = [packing === GZIPPED ? GZIP : packing === ZSTD && zstd, from + WINDOW];
        const at = await (codec
          ? findMember(file, codec, from, before, format)
          : findRecord(file, from, before, format));
        if (at >= 0) kinds.push({ format, packing, at });
      }
    }
    kinds.sort((a, b) => a.at - b.at);
    const first = kinds.find(({ packing }) => packing === hint) ?? kinds[0];
    if (first) return first;
  }
  return undefined;
}

/** What kind of archive the bytes are, if any. The name only decides how hard to look past a damaged start. */
export async function sniff(file: ByteReader, name: string): Promise<VolumeKind | undefined> {
  // Such a file may show some of its records as they are.
  if (unsupportedCompression(await textAt(file, 0, 8))) return undefined;
  const named = formatByName(name);
  const head = await file.read(0, 4);
  if (GZIP.opens(head) || isZstd(head)) {
    const [packing, codec] = isZstd(head) ? [ZSTD, await zstdCodec(file)] : [GZIPPED, GZIP];
    const format = await compressedFormat(
      file,
      packing,
      codec,
      named ?? (isDictionaryFrame(head) ? "warc" : undefined),
    );
    return format && { format, ...packing };
  }
  const format = await openingFormat(file, named !== undefined);
  if (format) return { format, ...PLAIN };
  const kind = await kindPastDamage(file, name);
  return kind && { format: kind.format, ...kind.packing };
}

/** Such a file has no record to find, but what is left of its dictionary may show parts of some. */
async function hasLostDictionary(file: ByteReader): Promise<boolean> {
  const codec = await zstdCodec(file);
  const at = await codec.next(file, 0, 16 * WINDOW);
  return at >= 0 && (await eachPiece(codec.pieces(file, at, WINDOW), () => {})).fault === "dictionary";
}

/** The kind of a file that opens with neither a member nor a record. */
async function kindPastDamage(file: ByteReader, name: string): ReturnType<typeof firstKind> {
  const all = [GZIPPED, ZSTD, PLAIN];
  const format = formatByName(name);
  if (format && packingByName(name) === ZSTD && (await hasLostDictionary(file))) return { format, packing: ZSTD };
  if (format) return firstKind(file, Infinity, all, packingByName(name));
  if (await looksDamaged(file)) return firstKind(file, 16 * WINDOW, all);
  // It may be a compressed file whose first header was overwritten, so look for later members, but not in text or a tar.
  const opening = await textAt(file, 0, 512);
  if (!/[^\t-~\x80-\xff]/.test(opening) || opening.slice(257, 262) === "ustar") return undefined;
  return firstKind(file, WINDOW, [GZIPPED, ZSTD]);
}

async function compressedFormat(
  file: ByteReader,
  packing: Packing,
  codec: Codec,
  named: RecordFormat | undefined,
): Promise<RecordFormat | undefined> {
  const { content, fault } = await inflatedStart(file, codec, 4096);
  const format = await openingFormat(content, named !== undefined);
  if (format) return format;
  // No later member is likely to do better, so the search would read all of the file for nothing.
  if (named && (fault === "dictionary" || fault === "window")) return named;
  const isCorrupt = fault !== undefined && fault !== "cut";
  if (!named && !isCorrupt && !(await looksDamaged(content))) return undefined;
  const inner = await firstKind((await inflatedStart(file, codec, 8 * WINDOW)).content, Infinity, [packing, PLAIN]);
  const later =
    inner?.packing === PLAIN ? inner : await firstKind(file, named ? Infinity : 16 * WINDOW, [packing, PLAIN], packing);
  return later?.format ?? (isCorrupt || !content.size ? named : undefined);
}
