import { statSync } from "node:fs";
import { DamagedFileError } from "../../model/errors.js";
import type { Bytes } from "../../storage/bytes.js";
import { headerAt, replyOf } from "./header.js";
import { itemOf, volumeName } from "./items.js";
import { readRecords } from "./read.js";
import type { ArchiveRecord, Damage, End, RecordPosition, Volume } from "./record.js";
import { volumeBytes } from "./volume-bytes.js";

/** What is remembered of a volume that can't be entered at a record, so that a look-up doesn't inflate all of it. */
interface Visited {
  file: Bytes;
  /** The records that are reached from the offset last asked for, by `skip`. */
  last?: { offset: number; records: Promise<ArchiveRecord["within"][]> };
}

/** Each holds a few windows of inflated bytes. */
const MAX_VISITED = 4;
/** The longest idle first. */
const visited = new Map<string, Visited>();

function visit(volume: Volume): Visited {
  const key = JSON.stringify([volume, statSync(volume.path).mtimeMs]);
  const known = visited.get(key) ?? { file: volumeBytes(volume) };
  visited.delete(key);
  visited.set(key, known);
  if (visited.size > MAX_VISITED) visited.delete(visited.keys().next().value ?? "");
  return known;
}

/** The items from a place on that share its offset, which may point at line ends before the record. */
const itemsAt = (volume: Volume, from: RecordPosition, file?: Bytes): AsyncGenerator<ArchiveRecord | Damage | End> =>
  readRecords(volume, { from, end: from.offset + 8 }, file);

async function positionsFrom(volume: Volume, offset: number, file: Bytes): Promise<ArchiveRecord["within"][]> {
  const positions: ArchiveRecord["within"][] = [];
  for await (const item of itemsAt(volume, { offset, skip: 0 }, file)) {
    positions.push(item.kind === "record" ? item.within : undefined);
  }
  return positions;
}

async function recordWithin(volume: Volume, place: RecordPosition, known: Visited): Promise<ArchiveRecord | undefined> {
  const { offset, skip } = place;
  if (known.last?.offset !== offset) {
    const records = positionsFrom(volume, offset, known.file);
    known.last = { offset, records };
    records.catch(() => {
      known.last = undefined;
    });
  }
  const within = (await known.last.records)[skip];
  if (!within) return undefined;
  const header = headerAt(within.content, within.at, volume.format);
  if (typeof header === "string") return undefined;
  const frame = { header, response: replyOf(within.content, header), next: header.blockEnd };
  const item = itemOf(volume, place, within.content, frame);
  return item.kind === "record" ? item : undefined;
}

/** The record at a place that `readRecords` or an index gave. Throws a `DamagedFileError` if there is none. */
export async function readRecordAt(volume: Volume, place: RecordPosition): Promise<ArchiveRecord> {
  const known = place.skip > 0 || volume.packed ? visit(volume) : undefined;
  const remembered = known && place.skip > 0 && (await recordWithin(volume, place, known));
  if (remembered) return remembered;
  for await (const item of itemsAt(volume, place, known?.file)) {
    if (item.kind === "damage") throw item.error;
    if (item.kind === "record") return item;
  }
  throw new DamagedFileError(volumeName(volume), place.offset, "is missing");
}
