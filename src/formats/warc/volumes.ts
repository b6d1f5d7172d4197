import { Readable } from "node:stream";
import { promisify } from "node:util";
import type { Entry, Options, RandomAccessReader, ZipFile } from "yauzl";
import { codeOf, DamagedFileError, messageOf } from "../../model/errors.js";
import { RecentMap } from "../../model/recent.js";
import {
  type ByteReader,
  type ByteSource,
  bytesAt,
  chunksOf,
  memoryReader,
  openSource,
  sourceReader,
  textAt,
} from "../../storage/bytes.js";
import type { Codec } from "../compression/codec.js";
import { GZIP, inflateFrom } from "../compression/gzip-members.js";
import { streamReader } from "../compression/stream-reader.js";
import { compressionProblem, unsupportedCompression } from "../compression/unsupported.js";
import { zstdCodec } from "../compression/zstd-members.js";
import type { Volume } from "./record.js";
import { formatByName, packingByName, sniff } from "./sniff.js";

export { volumeName } from "./record.js";

/** What there is to read in a file, told by its bytes. Undefined if it is no archive. */
export async function volumesOf(path: string, source?: ByteSource): Promise<Volume[] | undefined> {
  source ??= await openSource(path);
  const { size } = source;
  const file = sourceReader(source);
  if (await isZip(file)) return waczVolumes(path, source);
  const kind = await sniff(file, path);
  // A zip file is read from its end, so one whose start is damaged may still open.
  if (
    isWaczName(path) &&
    size > 0 &&
    (!kind || (await textAt(file, Math.max(size - 22, 0), 22)).includes("PK\x05\x06"))
  )
    return waczVolumes(path, source);
  return kind && [{ path, start: 0, size, ...kind }];
}

/** What to say after the name of a file in which `volumesOf` found no archive. */
export async function whyNoArchive(path: string): Promise<string> {
  const opening = await textAt(sourceReader(await openSource(path)), 0, 8);
  if (!opening) return "is empty (0 bytes). Get another copy, or leave it out";
  // Brotli has no signature.
  const compression = unsupportedCompression(opening) ?? (/\.br$/i.test(path) ? "brotli" : undefined);
  return compression ? compressionProblem(compression) : "is no WARC, ARC or WACZ file, plain, gzipped or zstd";
}

/** Whether the first bytes of a stream, 64 KB (256 KB of zstd) or all of it, are those of a WARC, ARC or WACZ file. */
export async function isArchiveHead(head: Uint8Array): Promise<boolean> {
  const bytes = memoryReader(Buffer.from(head.buffer, head.byteOffset, head.length));
  return (await isZip(bytes)) ? opensLikeWacz(bytes) : (await sniff(bytes, "")) !== undefined;
}

/** A volume's bytes, with the compression of a WACZ undone. */
export function volumeReader(
  source: ByteSource,
  { start, size, packed }: Pick<Volume, "start" | "size" | "packed">,
): ByteReader {
  if (!packed) return sourceReader(source, start, size);
  return streamReader(() => inflateFrom(sourceReader(source, start, packed.size), 0), size);
}

const MAX_ZSTD_CODECS = 16;
/** The codecs of the zstd volumes last read. Each holds its file's dictionary. */
const zstdCodecs = new RecentMap<string, Codec>(MAX_ZSTD_CODECS);

/** How a volume's members are read. Undefined if it is not compressed. */
export async function codecOf(volume: Volume, source: ByteSource): Promise<Codec | undefined> {
  if (!volume.zstd) return volume.gzipped ? GZIP : undefined;
  const key = JSON.stringify([volume, source.version]);
  const codec = zstdCodecs.get(key) ?? (await zstdCodec(volumeReader(source, volume)));
  zstdCodecs.set(key, codec);
  return codec;
}

const isWaczName = (path: string): boolean => /\.wacz$/i.test(path);
const isZip = async (file: ByteReader): Promise<boolean> => (await textAt(file, 0, 4)) === "PK\x03\x04";

/** A zip file's directory is at its end, so its start can only be judged by the first file's name. */
async function opensLikeWacz(file: ByteReader): Promise<boolean> {
  const name = await textAt(file, 30, 256);
  return (
    /^(?:archive\/|indexes\/|pages\/|logs\/|datapackage|webarchive\.yaml|[ -~]*?\.w?arc)/i.test(name) && isZip(file)
  );
}

/** The WARC files in a zip file, in its order. Undefined if it is another kind of zip file. */
async function waczVolumes(path: string, source: ByteSource): Promise<Volume[] | undefined> {
  // An error of the source says nothing about the file, so it must not be reported as damage.
  const failures: unknown[] = [];
  const watched: ByteSource = {
    size: source.size,
    read: (...range) =>
      source.read(...range).catch((error: unknown) => {
        failures.push(error);
        throw error;
      }),
  };
  try {
    const { volumes, isPackage } = await listVolumes(path, watched);
    return volumes.length || (isPackage && isWaczName(path)) ? volumes : undefined;
  } catch (error) {
    if (failures.length || codeOf(error)) throw error;
    if (!isWaczName(path) && !(await opensLikeWacz(sourceReader(source)))) return undefined;
    throw new DamagedFileError(path, 0, `is in a WACZ that is cut short or can't be opened (${messageOf(error)})`);
  }
}

async function listVolumes(path: string, source: ByteSource): Promise<{ volumes: Volume[]; isPackage: boolean }> {
  const zip = await openZip(sourceReader(source));
  try {
    const entries: Entry[] = [];
    await new Promise((resolve, reject) => {
      zip.on("entry", (entry: Entry) => entries.push(entry));
      zip.on("end", resolve).on("error", reject);
    });
    const volumes: Volume[] = [];
    for (const entry of entries) {
      const name = String(entry.fileName);
      if (name.startsWith("__MACOSX/") || !(formatByName(name) || /^archive\/.*[^/]$/.test(name))) continue;
      const volume = await volumeOf(path, source, zip, entry, name);
      if (volume) volumes.push(volume);
    }
    return { volumes, isPackage: entries.some(({ fileName }) => String(fileName) === "datapackage.json") };
  } finally {
    zip.close();
  }
}

async function volumeOf(
  path: string,
  source: ByteSource,
  zip: ZipFile,
  entry: Entry,
  member: string,
): Promise<Volume | undefined> {
  const { fileDataStart: start } = await new Promise<{ fileDataStart: number }>((resolve, reject) =>
    zip.readLocalFileHeader(entry, { minimal: true }, (error, header) => (error ? reject(error) : resolve(header))),
  );
  const deflated = entry.compressionMethod === 8;
  if (entry.isEncrypted() || (!deflated && entry.compressionMethod !== 0)) {
    throw new Error(`${member} is encrypted, or neither stored nor deflated`);
  }
  const packing = deflated && { deflated, packed: { size: entry.compressedSize, crc: entry.crc32 } };
  const stored = { path, member, start, size: entry.uncompressedSize, ...packing };
  const compression = unsupportedCompression(await textAt(volumeReader(source, stored), 0, 8));
  if (compression) throw new Error(`${member} ${compressionProblem(compression)}`);
  const format = formatByName(member);
  // One that holds nothing readable is still a volume, so that reading it reports the damage.
  const kind = (await sniff(volumeReader(source, stored), member)) ?? (format && { format, ...packingByName(member) });
  return kind && { ...stored, ...kind };
}

async function openZip(file: ByteReader): Promise<ZipFile> {
  const { default: yauzl } = await import("yauzl");
  // yauzl's documented way to read from anything but a file.
  class ZipReader extends yauzl.RandomAccessReader {
    override _readStreamForRange(start: number, end: number): Readable {
      return Readable.from(chunksOf(file, start, Math.min(end, file.size)));
    }

    override read(
      into: Buffer,
      offset: number,
      length: number,
      at: number,
      done: (error: Error | null, count?: number) => void,
    ): void {
      bytesAt(file, at, length).then((bytes) => done(null, bytes.copy(into, offset)), done);
    }
  }
  const open = promisify<RandomAccessReader, number, Options, ZipFile>(yauzl.fromRandomAccessReader);
  return open(new ZipReader(), file.size, { autoClose: false, decodeStrings: false });
}
