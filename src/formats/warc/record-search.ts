import { MAX_HEADER_BYTES } from "../http/fields.js";
import { afterLineEnds, type Bytes, textAt } from "./bytes.js";
import { type Broken, closesAt, frameAt, replyEnd } from "./framing.js";
import { type Format, headerAt, nextOpening, opensRecord, TOO_LARGE } from "./header.js";

/** The first record in [from, before) whose length holds, or -1. It may lie inside another. */
export function findRecord(bytes: Bytes, from: number, before: number, format: Format): number {
  for (let at = nextOpening(bytes, from, before, format); at >= 0; ) {
    const frame = frameAt(bytes, at, format);
    if ("next" in frame) return at;
    at = nextOpening(bytes, pastHeader(frame, at), before, format);
  }
  return -1;
}

/** Searching on from inside an endless header would read it again for every line. */
function pastHeader({ problem, header }: Broken, at: number): number {
  return header?.blockStart ?? at + (problem.endsWith(TOO_LARGE) ? MAX_HEADER_BYTES / 2 : 1);
}

/** Whether a position is where a body begins: right after a header's one empty line, where records have two. */
function opensBody(bytes: Bytes, damaged: number, at: number): boolean {
  const from = Math.max(damaged, at - 2048);
  const before = textAt(bytes, from, at - from);
  const lines = before.split(/\r?\n/).reverse();
  if (lines[0] !== "" || lines[1] !== "") return false;
  const end = lines.indexOf("", 2);
  const header = lines.slice(2, end < 0 ? undefined : end);
  return /^[\w-]+:/.test(header[0] ?? "") && header.some((line) => /^content-(?:length|type):/i.test(line));
}

/** How many records are followed to learn whether they lie inside another. */
const MAX_FOLLOWED = 100_000;

/** If the records from `start` on are an archive inside the damaged record, the position where that archive ends. */
function innerArchiveEnd(
  bytes: Bytes,
  damaged: number,
  broken: Broken,
  start: number,
  format: Format,
): number | undefined {
  const { header } = broken;
  const isBody = start === header?.blockStart || opensBody(bytes, damaged, start);
  const trailer = format === "warc" ? "\r\n\r\n" : "\n";
  if (!isBody && (!header || textAt(bytes, start - trailer.length, trailer.length) === trailer)) return undefined;
  for (let at = start, count = 0; count < (isBody ? MAX_FOLLOWED : 100); count++) {
    const inner = headerAt(bytes, at, format);
    const next = typeof inner === "string" ? Infinity : afterLineEnds(bytes, inner.blockEnd);
    // The file was cut inside the outer record.
    const cut = isBody && header && header.blockEnd > bytes.size;
    if (typeof inner === "string" || next > bytes.size) return cut && at > start ? at + 1 : undefined;
    // Its last record is closed twice: for itself, and for the outer record.
    const closedTwice = next - inner.blockEnd >= 2 * trailer.length && inner.fields["warc-type"] !== "warcinfo";
    if (isBody && closedTwice) return next;
    if (next === bytes.size) return cut ? next : undefined;
    // Or the outer block goes on, as where a page quotes a record.
    if (!opensRecord(bytes, next, format)) {
      return isBody || (next > inner.blockEnd && textAt(bytes, next, 1) === "<") ? next : undefined;
    }
    at = next;
  }
  return undefined;
}

/** Where reading goes on after the damaged record at `damaged`: at the next record that isn't inside it. */
export function recordAfterDamage(bytes: Bytes, damaged: number, broken: Broken, format: Format): number {
  const stated = broken.header && replyEnd(broken.header, broken.reply);
  // Where both lengths agree, the block was torn, and neither says where it ends.
  if (stated !== undefined && stated !== broken.header?.blockEnd && closesAt(bytes, stated, format)) {
    const first = nextOpening(bytes, broken.header?.blockStart ?? stated, stated, format);
    if (first < 0 || opensBody(bytes, damaged, first)) return afterLineEnds(bytes, stated);
  }
  for (let from = pastHeader(broken, damaged); ; ) {
    const at = nextOpening(bytes, from, bytes.size, format);
    if (at < 0) return bytes.size;
    const frame = frameAt(bytes, at, format);
    const end = innerArchiveEnd(bytes, damaged, broken, at, format);
    // A second damaged record is named too, where it starts as records do.
    const named = frame.header && textAt(bytes, at - 1, 1) === "\n" && !opensBody(bytes, damaged, at);
    if (end === undefined && ("next" in frame || named)) return at;
    from = end ?? ("next" in frame ? frame.next : pastHeader(frame, at));
  }
}
