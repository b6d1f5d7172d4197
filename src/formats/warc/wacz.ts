import { promisify } from "node:util";
import type { Entry, Options, ZipFile } from "yauzl";
import { codeOf, DamagedFileError, messageOf } from "../../model/errors.js";
import { type Bytes, textAt } from "../../storage/bytes.js";
import type { Volume } from "./record.js";
import { formatByName, sniff } from "./sniff.js";
import { volumeBytes } from "./volume-bytes.js";

export const isZip = (file: Bytes): boolean => textAt(file, 0, 4) === "PK\x03\x04";

/** A zip file's list of names is at its end, so its start can only be judged by the names met there. */
export function opensLikeWacz(file: Bytes): boolean {
  const name = textAt(file, 30, 256);
  return (
    isZip(file) && /^(?:archive\/|indexes\/|pages\/|logs\/|datapackage|webarchive\.yaml|[ -~]*?\.w?arc)/i.test(name)
  );
}

async function volumeOf(path: string, zip: ZipFile, entry: Entry, member: string): Promise<Volume | undefined> {
  const { fileDataStart: start } = await new Promise<{ fileDataStart: number }>((resolve, reject) =>
    zip.readLocalFileHeader(entry, { minimal: true }, (error, header) => (error ? reject(error) : resolve(header))),
  );
  const deflated = entry.compressionMethod === 8;
  if (entry.isEncrypted() || (!deflated && entry.compressionMethod !== 0)) {
    throw new Error(`${member} is encrypted, or neither stored nor deflated`);
  }
  const packing = deflated && { deflated, packed: { size: entry.compressedSize, crc: entry.crc32 } };
  const stored = { path, member, start, size: entry.uncompressedSize, ...packing };
  const format = formatByName(member);
  // One that holds nothing readable is still a volume, so that reading it names the damage.
  const kind = sniff(volumeBytes(stored), member) ?? (format && { format, gzipped: /\.gz$/i.test(member) });
  return kind && { ...stored, ...kind };
}

async function listVolumes(path: string): Promise<{ volumes: Volume[]; isPackage: boolean }> {
  const { default: yauzl } = await import("yauzl");
  const open = promisify<string, Options, ZipFile>(yauzl.open);
  const zip = await open(path, { autoClose: false, decodeStrings: false });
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
      const volume = await volumeOf(path, zip, entry, name);
      if (volume) volumes.push(volume);
    }
    return { volumes, isPackage: entries.some(({ fileName }) => String(fileName) === "datapackage.json") };
  } finally {
    zip.close();
  }
}

/** The WARC files in a zip file, in its order. Undefined if it is another kind of zip file. */
export async function waczVolumes(path: string, file: Bytes): Promise<Volume[] | undefined> {
  const named = /\.wacz$/i.test(path);
  try {
    const { volumes, isPackage } = await listVolumes(path);
    return volumes.length || (isPackage && named) ? volumes : undefined;
  } catch (error) {
    if (codeOf(error)) throw error;
    if (!named && !opensLikeWacz(file)) return undefined;
    throw new DamagedFileError(path, 0, `is in a WACZ that is cut short or can't be opened (${messageOf(error)})`);
  }
}
