import { setImmediate } from "node:timers/promises";
import { afterLineEnds, type Bytes, WINDOW } from "../../storage/bytes.js";
import { frameAt } from "./framing.js";
import { damage, itemOf } from "./items.js";
import { findMember } from "./member-search.js";
import { itemsFrom, loneRecord, placesFrom, runItems } from "./read-gzipped.js";
import type { ArchiveRecord, Damage, End, RecordPosition, Stretch, Volume } from "./record.js";
import { findRecord, recordAfterDamage } from "./record-search.js";
import { faultyPacking, volumeBytes } from "./volume-bytes.js";

function plainRecord(volume: Volume, file: Bytes, at: number): [ArchiveRecord | Damage, number] {
  const place = { offset: at, skip: 0 };
  const frame = frameAt(file, at, volume.format);
  if ("next" in frame) return [itemOf(volume, place, file, frame, frame.next - at), frame.next];
  return [damage(volume, place, frame.problem), recordAfterDamage(file, at, frame, volume.format)];
}

/**
 * The records of a volume in order, with a `Damage` in place of each that can't be read, and then one `End`.
 * What is read from a place depends on nothing before it, so reading can be shared out and resumed.
 */
export async function* readRecords(
  volume: Volume,
  stretch: Stretch = {},
  file: Bytes = volumeBytes(volume),
): AsyncGenerator<ArchiveRecord | Damage | End> {
  const { from = { offset: 0, skip: 0 }, seek = false, signal } = stretch;
  const end = Math.min(stretch.end ?? Infinity, volume.size);
  const slab = stretch.fleeting ? { room: Buffer.alloc(0), reused: true } : undefined;
  let at = from.offset;
  if (seek && at > 0 && at < end) {
    const found = (volume.gzipped ? findMember : findRecord)(file, at, end, volume.format);
    at = found < 0 ? end : found;
  }
  const isNew = ({ place }: { place: RecordPosition }): boolean =>
    place.offset !== from.offset || place.skip >= from.skip;
  const faulty = at === 0 ? await faultyPacking(volume, signal) : undefined;
  if (faulty) {
    for (const item of runItems(volume, faulty, 0, placesFrom(0))) if (isNew(item)) yield item;
    at = volume.size;
  }
  for (let pause = at + WINDOW; at < end; ) {
    // Line ends may stand between gzip members too.
    at = afterLineEnds(file, at);
    if (at >= end) break;
    const lone = volume.gzipped ? loneRecord(volume, file, at, slab) : plainRecord(volume, file, at);
    if (lone) {
      if (isNew(lone[0])) yield lone[0];
      at = lone[1];
    } else {
      const items = itemsFrom(volume, file, at, signal);
      let step = await items.next();
      for (let count = 1; !step.done; step = await items.next()) {
        if (isNew(step.value)) yield step.value;
        if (count++ % 256 === 0) await setImmediate();
      }
      at = step.value;
    }
    // Nothing here waits, so signals and timers need a turn now and then.
    if (at >= pause) {
      pause = at + WINDOW;
      await setImmediate();
    }
  }
  yield { kind: "end", place: at === from.offset ? from : { offset: at, skip: 0 } };
}
