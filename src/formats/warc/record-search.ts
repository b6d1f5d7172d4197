import { afterLineEnds, type Bytes, textAt } from "../../storage/bytes.js";
import { type Broken, closesAt, frameAt, replyEnd } from "./framing.js";
import { type Format, headerAt, opensRecord } from "./header.js";
import { nextOpening, opensBody } from "./openings.js";

/** The first record in [from, before) whose length holds, or -1. It may lie inside another. */
export function findRecord(bytes: Bytes, from: number, before: number, format: Format): number {
  for (let at = nextOpening(bytes, from, before, format); at >= 0; ) {
    const frame = frameAt(bytes, at, format);
    if ("next" in frame) return at;
    at = nextOpening(bytes, frame.header?.blockStart ?? at + 1, before, format);
  }
  return -1;
}

/** How many records are followed to learn whether they lie inside another. */
const MAX_FOLLOWED = 100_000;

/** If the records from `start` on are an archive inside the damaged record, the position to search on from. */
function innerArchiveEnd(
  bytes: Bytes,
  damaged: number,
  { header }: Broken,
  start: number,
  format: Format,
): number | undefined {
  const trailer = format === "warc" ? "\r\n\r\n" : "\n";
  const isBody = start === header?.blockStart || opensBody(bytes, damaged, start);
  if (!isBody && (!header || textAt(bytes, start - trailer.length, trailer.length) === trailer)) return undefined;
  const claimedEnd = header?.blockEnd ?? 0;
  for (let at = start, count = 0; count < (isBody ? MAX_FOLLOWED : 100); count++) {
    const inner = headerAt(bytes, at, format);
    // They break off where the outer record was cut.
    const brokenOff = isBody && at < claimedEnd ? at + 1 : undefined;
    if (typeof inner === "string" || inner.blockEnd > bytes.size) return brokenOff;
    const next = afterLineEnds(bytes, inner.blockEnd);
    // Or the last is closed twice: for itself, and for the outer record.
    if (isBody && next - inner.blockEnd >= 2 * trailer.length && inner.fields["warc-type"] !== "warcinfo") return next;
    if (next === bytes.size) return claimedEnd > bytes.size ? brokenOff : undefined;
    // Or the outer block goes on, as where a page quotes a record.
    if (!opensRecord(bytes, next, format))
      return next > inner.blockEnd && textAt(bytes, next, 1) === "<" ? next : brokenOff;
    at = next;
  }
  return undefined;
}

/** Where reading goes on after the damaged record at `damaged`: at the next record that isn't inside it. */
export function recordAfterDamage(bytes: Bytes, damaged: number, broken: Broken, format: Format): number {
  const stated = broken.header && replyEnd(broken.header, broken.response);
  // Where both lengths agree, the block was torn, and neither says where it ends.
  if (stated !== undefined && stated !== broken.header?.blockEnd && closesAt(bytes, stated, format)) {
    const first = nextOpening(bytes, broken.header?.blockStart ?? stated, stated, format);
    if (first < 0 || opensBody(bytes, damaged, first)) return afterLineEnds(bytes, stated);
  }
  for (let from = broken.header?.blockStart ?? damaged + 1; ; ) {
    const at = nextOpening(bytes, from, bytes.size, format);
    if (at < 0) return bytes.size;
    const frame = frameAt(bytes, at, format);
    const end = frame.header && innerArchiveEnd(bytes, damaged, broken, at, format);
    // A second damaged record is named too, where it starts as records do.
    const named = frame.header && textAt(bytes, at - 1, 1) === "\n" && !opensBody(bytes, damaged, at);
    if (end === undefined && ("next" in frame || named)) return at;
    from = end ?? frame.header?.blockStart ?? at + 1;
  }
}
