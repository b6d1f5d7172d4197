import type { ReplyHead } from "../http/reply.js";
import { afterLineEnds, type Bytes, textAt } from "./bytes.js";
import { type Format, type Header, headerAt, nextOpening, opensRecord, replyOf } from "./header.js";

/** A record whose length holds. `next` is where the one after it starts. */
export interface Frame {
  header: Header;
  reply: ReturnType<typeof replyOf>;
  next: number;
}

export interface Broken {
  problem: string;
  header?: Header;
  reply?: ReturnType<typeof replyOf>;
}

export const WRONG_LENGTH = "is not as long as its header says";

/** Where the block ends by the HTTP head's own `Content-Length`: a second witness, though often a stale one. */
export function replyEnd(header: Header, reply: ReplyHead | string | undefined): number | undefined {
  if (typeof reply !== "object" || !/^\d+$/.test(reply.headers["content-length"] ?? "")) return undefined;
  return header.blockStart + reply.length + Number(reply.headers["content-length"]);
}

/** Whether the line ends that close a record stand at `at`, and then a record or nothing. */
export function closesAt(bytes: Bytes, at: number, format: Format): boolean {
  if (at >= bytes.size) return false;
  const next = afterLineEnds(bytes, at);
  return next - at >= (format === "warc" ? 4 : 1) && (next === bytes.size || opensRecord(bytes, next, format));
}

/** No record follows the block. Either its length is wrong, or it is sound and the next header is damaged. */
function isSoundAlone(bytes: Bytes, { header, reply, next }: Frame, format: Format): boolean {
  const { blockStart, blockEnd } = header;
  const stated = replyEnd(header, reply);
  if (stated === blockEnd) return next > blockEnd && nextOpening(bytes, blockStart, blockEnd, format) < 0;
  if (!textAt(bytes, blockEnd, 4).startsWith(format === "warc" ? "\r\n\r\n" : "\n")) return false;
  if (stated !== undefined && stated > blockEnd && closesAt(bytes, stated, format)) return false;
  if (nextOpening(bytes, blockStart, blockEnd, format) >= 0) return false;
  // Text has line ends of its own, so what follows must look like the remains of a header, or like no text at all.
  const after = textAt(bytes, next, 1024);
  if (/^[^\n]*\0/.test(after) || !/^[\t -~]*(?:\r?\n|$)|^[^\n]*</.test(after)) return true;
  if (format === "arc") return /^[^\n<]*(?: \d{14} |\nHTTP\/1)|^https?:[^\n<]*$/.test(after);
  return /^WARC|^(?:[^\n<]*\n|[^\n]*<urn[^\n]*\n)*?(?:WARC-|Content-Length:)/.test(after) || "WARC/".startsWith(after);
}

/** The record at a position, if its header can be read and its length leads to the next. */
export function frameAt(bytes: Bytes, at: number, format: Format): Frame | Broken {
  const header = headerAt(bytes, at, format);
  if (typeof header === "string") return { problem: header };
  const reply = replyOf(bytes, header);
  if (header.blockEnd > bytes.size) return { problem: `is cut short, or ${WRONG_LENGTH.slice(3)}`, header, reply };
  const stated = replyEnd(header, reply) ?? header.blockEnd;
  // A length that is too long by whole records leads to a record too, and would swallow those between.
  const swallows =
    stated < header.blockEnd - 4 && closesAt(bytes, stated, format) && afterLineEnds(bytes, stated) < header.blockEnd;
  const frame = { header, reply, next: afterLineEnds(bytes, header.blockEnd) };
  if (swallows) return { problem: WRONG_LENGTH, header, reply };
  if (frame.next === bytes.size) return frame;
  if (opensRecord(bytes, frame.next, format)) {
    // A length that is too short can lead to a record of an archive inside the block.
    const early = stated > frame.next && holdsArchive(bytes, frame, format) && closesAt(bytes, stated, format);
    if (!early) return frame;
  } else if (isSoundAlone(bytes, frame, format)) return frame;
  return { problem: WRONG_LENGTH, header, reply };
}

function holdsArchive(bytes: Bytes, { header, reply }: Frame, format: Format): boolean {
  return opensRecord(bytes, header.blockStart + (typeof reply === "object" ? reply.length : 0), format);
}
