import { DamagedFileError } from "../../model/errors.js";
import { RecentMap } from "../../model/recent.js";
import { type ByteReader, type ByteSource, openSource } from "../../storage/bytes.js";
import { frameAt, uncheckedFrame } from "./framing.js";
import { headerAt } from "./header.js";
import { type RecordRange, readRecords } from "./read.js";
import { type ArchiveRecord, itemOf, type RecordPosition, type Volume, volumeName } from "./record.js";
import { volumeReader } from "./volumes.js";

/** The record at a place that `readRecords` or an index gave. Throws a `DamagedFileError` if there is none. */
export async function readRecordAt(volume: Volume, place: RecordPosition, source?: ByteSource): Promise<ArchiveRecord> {
  source ??= await openSource(volume.path);
  const cached = place.skip > 0 || volume.packed ? cachedVolume(volume, source) : undefined;
  const record = cached && place.skip > 0 && (await recordInGroup(volume, place, cached));
  if (record) return record;
  for await (const item of readRecords(volume, rangeAt(place), source, cached?.reader)) {
    if (item.kind === "damage") throw item.error;
    if (item.kind === "record") return item;
  }
  throw new DamagedFileError(volumeName(volume), place.offset, "is missing");
}

/** The items from a place on that share its offset, which may point at line ends before the record. */
const rangeAt = (from: RecordPosition): RecordRange => ({ from, end: from.offset + 8 });

/** What is kept of a volume that can't be entered at a record, so that each look-up doesn't inflate all of it. */
interface CachedVolume {
  source: ByteSource;
  reader: ByteReader;
  /** Where the records lie that are reached from the offset last asked for, by `skip`. */
  last?: { offset: number; positions: Promise<ArchiveRecord["within"][]> };
}

/** Each holds a few windows of inflated bytes. */
const MAX_CACHED = 4;
const cache = new RecentMap<string, CachedVolume>(MAX_CACHED);

function cachedVolume(volume: Volume, source: ByteSource): CachedVolume {
  const key = JSON.stringify([volume, source.version]);
  return cache.use(key, () => ({ source, reader: volumeReader(source, volume) }));
}

async function recordInGroup(
  volume: Volume,
  place: RecordPosition,
  cached: CachedVolume,
): Promise<ArchiveRecord | undefined> {
  const { offset, skip } = place;
  if (cached.last?.offset !== offset) {
    const positions = positionsFrom(volume, offset, cached);
    cached.last = { offset, positions };
    positions.catch(() => {
      cached.last = undefined;
    });
  }
  const within = (await cached.last.positions)[skip];
  if (!within) return undefined;
  const header = await headerAt(within.content, within.at, volume.format);
  if (typeof header === "string") return undefined;
  const frame = await (within.isMended
    ? frameAt(within.content, within.at, volume.format)
    : uncheckedFrame(within.content, header));
  if (!("next" in frame)) return undefined;
  const item = itemOf(volume, place, frame, undefined, within.isChecked);
  return item.kind === "record" ? item : undefined;
}

async function positionsFrom(
  volume: Volume,
  offset: number,
  { source, reader }: CachedVolume,
): Promise<ArchiveRecord["within"][]> {
  const positions: ArchiveRecord["within"][] = [];
  for await (const item of readRecords(volume, rangeAt({ offset, skip: 0 }), source, reader)) {
    positions.push(item.kind === "record" ? item.within : undefined);
  }
  return positions;
}
