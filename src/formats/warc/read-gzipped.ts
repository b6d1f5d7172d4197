import { afterLineEnds, type Bytes, firstBytes, memoryBytes } from "../../storage/bytes.js";
import { failsDigest } from "./digest.js";
import { type Frame, frameAt } from "./framing.js";
import { type Format, opensRecord } from "./header.js";
import { damage, itemOf } from "./items.js";
import { memberAfterDamage, memberOpensRecord } from "./member-search.js";
import { type Fault, inflateMember, memberOpening, type Slab } from "./members.js";
import type { ArchiveRecord, Damage, RecordPosition, Volume } from "./record.js";
import { recordAfterDamage } from "./record-search.js";
import { type Run, readRun } from "./runs.js";

const PROBLEMS: Record<Fault, string> = {
  cut: "is cut short",
  corrupt: "has corrupt compressed data",
  checksum: "fails its checksum",
};

/** The usual case, a member that holds one whole record: that record, and where the member ends. */
export function loneRecord(
  volume: Volume,
  file: Bytes,
  at: number,
  slab?: Slab,
): [ArchiveRecord | Damage, number] | undefined {
  const member = inflateMember(file, at, slab);
  if (!member) return undefined;
  const content = memoryBytes(member.content);
  const frame = frameAt(content, afterLineEnds(content, 0), volume.format);
  if (!("next" in frame) || frame.next < content.size || frame.header.blockEnd === content.size) return undefined;
  return [itemOf(volume, { offset: at, skip: 0 }, content, frame, member.end - at), member.end];
}

/**
 * Where the records of a run stop being believed. In a corrupt member, that is at the first record that fails its
 * digest or leads to no other, since wrong data nearly always inflates to a wrong length. If there is none, the fault
 * may be anywhere in the member.
 */
function believedEnd({ content, checked, fault }: Run, start: number, format: Format): number {
  if (!fault || fault === "cut") return content.size;
  for (let at = start, unchecked = 0; at < content.size; ) {
    const frame = frameAt(content, at, format);
    // One record and then garbage is most likely a member of one record, with the fault in it.
    if (!("next" in frame) || (frame.next > checked && failsDigest(content, frame)))
      return unchecked > 1 ? at : checked;
    if (frame.next > checked) unchecked++;
    at = frame.next;
  }
  return fault === "checksum" ? checked : content.size;
}

/** Numbers the items that can only be reached from one offset. */
export function placesFrom(offset: number): () => RecordPosition {
  let skip = 0;
  return () => ({ offset, skip: skip++ });
}

/** Gives the run's records and damage. `resumed` says that it may open with the rest of a record already named. */
export function* runItems(
  volume: Volume,
  run: Run,
  start: number,
  nextPlace: () => RecordPosition,
  resumed = false,
): Generator<ArchiveRecord | Damage> {
  const { content, checked, fault } = run;
  const { format } = volume;
  const first = afterLineEnds(content, 0);
  const sound = firstBytes(content, checked);
  const believed = believedEnd(run, first, format);
  const where = (at: number): string => (at > first ? ` (${at} bytes in, once inflated)` : "");
  let at = first;
  let unchecked = 0;
  const isBelieved = ({ header, next }: Frame): boolean =>
    header.blockEnd <= checked ||
    (next <= believed && next < content.size && (unchecked > 0 || opensRecord(content, next, format)));
  while (at < content.size) {
    // A record that is whole in the sound members doesn't depend on what the faulty one inflates to.
    const early = fault && at < checked ? frameAt(sound, at, format) : undefined;
    const frame = early && "next" in early ? early : frameAt(content, at, format);
    if ("next" in frame) {
      if (!isBelieved(frame)) break;
      if (frame.header.blockEnd > checked) unchecked++;
      const alone = at === first && frame.next === checked && !resumed;
      const item = itemOf(volume, nextPlace(), content, frame, alone ? run.end - start : undefined);
      if (item.kind === "record" && !alone) item.within = { content, at };
      yield item;
      at = frame.next;
      continue;
    }
    const next = recordAfterDamage(content, at, frame, format);
    if (fault && (next === content.size || (next > checked && fault !== "cut"))) break;
    if (!resumed || at > first) yield damage(volume, nextPlace(), frame.problem + where(at), start);
    at = next;
  }
  if (!fault) return;
  const doubt = unchecked && fault !== "cut" ? `; the ${unchecked} before it share its checksum and may be wrong` : "";
  const [offset, inside] = at < checked || unchecked ? [start, where(at)] : [run.end, ""];
  yield damage(volume, nextPlace(), PROBLEMS[fault] + inside + doubt, offset);
}

/** The items from the member at `start` up to the next member where reading can begin, whose position it returns. */
export async function* itemsFrom(
  volume: Volume,
  file: Bytes,
  start: number,
  signal?: AbortSignal,
): AsyncGenerator<ArchiveRecord | Damage, number> {
  const nextPlace = placesFrom(start);
  for (let at = start; ; ) {
    const run = await readRun(file, at, volume.format, signal);
    yield* runItems(volume, run, at, nextPlace, at > start);
    if (!run.fault) return run.end;
    at = memberAfterDamage(file, run.end, volume.format);
    if (!memberOpening(file, at).length || memberOpensRecord(file, at, volume.format)) return at;
  }
}
