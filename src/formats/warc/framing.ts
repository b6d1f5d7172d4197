import { afterLineEnds, type Bytes, textAt, WINDOW } from "../../storage/bytes.js";
import type { ReplyHead } from "../http/reply.js";
import { type Format, type Header, headerAt, opensRecord, replyOf } from "./header.js";
import { ARC_URL, nextOpening, opensStoredBlock, WARC_MAGIC } from "./openings.js";

/** A record whose length holds. `next` is where the one after it starts. */
export interface Frame {
  header: Header;
  response: ReturnType<typeof replyOf>;
  next: number;
}

export interface Broken {
  problem: string;
  header?: Header;
  response?: ReturnType<typeof replyOf>;
}

/** Where the block ends by the HTTP head's own `Content-Length`: a second witness, though often a stale one. */
export function replyEnd(header: Header, response: ReplyHead | string | undefined): number | undefined {
  if (typeof response !== "object" || !/^\d+$/.test(response.headers["content-length"] ?? "")) return undefined;
  return header.blockStart + response.length + Number(response.headers["content-length"]);
}

/** Whether the line ends that close a record stand at `at`, and then a record or nothing. */
export function closesAt(bytes: Bytes, at: number, format: Format): boolean {
  if (at >= bytes.size) return false;
  const next = afterLineEnds(bytes, at);
  return next - at >= (format === "warc" ? 4 : 1) && (next === bytes.size || opensRecord(bytes, next, format));
}

function holdsArchive(bytes: Bytes, { header, response }: Frame, format: Format): boolean {
  return opensRecord(bytes, header.blockStart + (typeof response === "object" ? response.length : 0), format);
}

/** No record follows the block. Either its length is wrong, or it is sound and the next header is damaged. */
function isSoundAlone(bytes: Bytes, frame: Frame, format: Format): boolean {
  const { header, response, next } = frame;
  const { blockStart, blockEnd } = header;
  if (!textAt(bytes, blockEnd, 4).startsWith(format === "warc" ? "\r\n\r\n" : "\n")) return false;
  // Those line ends may be the ones that close the HTTP head.
  const endsInHead = typeof response === "object" && blockStart + response.length === blockEnd;
  if (endsInHead && bytes.read(blockEnd - 1, 1)[0] !== 10) return false;
  const stated = replyEnd(header, response);
  if (stated !== undefined && stated > blockEnd && closesAt(bytes, stated, format)) return false;
  if (holdsArchive(bytes, frame, format)) {
    if (bytes.read(blockEnd - 1, 1)[0] !== 10) return false;
  } else if (nextOpening(bytes, blockStart, blockEnd, format) >= 0) return false;
  if (stated === blockEnd) return true;
  // Text has line ends of its own, so what follows must look like the remains of a header, or like no text at all.
  const after = textAt(bytes, next, 1024);
  if (/^[^\n]*\0/.test(after) || !/^[\t -~]*(?:\r?\n|$)|^[^\n]*</.test(after)) return true;
  if (format === "arc")
    return /^[^\n<]*(?: \d{14} |\nHTTP\/1)|^https?:[^\n<]*$/.test(after) || "https".startsWith(after);
  return /^WARC|^(?:[^\n<]*(?:<urn[^\n]*)?\n)*?(?:WARC-|Content-Length:)/.test(after) || "WARC/".startsWith(after);
}

/** Whether the block's end is the end of a later record too. An archive inside the block would be closed twice. */
function endsWithLaterRecord(bytes: Bytes, { header, next }: Frame, format: Format): boolean {
  const length = header.blockEnd - header.blockStart;
  if (length > WINDOW) return false;
  const block = bytes.read(header.blockStart, length).subarray(0, length);
  // An ARC line has no fixed text to search for, but the reply below it has.
  const needle = format === "warc" ? WARC_MAGIC : "HTTP/1.";
  if (!block.includes(needle, 1)) return false;
  const index = block.lastIndexOf(needle);
  const lineStart = header.blockStart + block.lastIndexOf(10, Math.max(index - 2, 0)) + 1;
  const at = nextOpening(bytes, lineStart, header.blockStart + index + 1, format);
  const last = at < 0 ? "" : headerAt(bytes, at, format);
  return typeof last !== "string" && last.blockEnd <= next && next - last.blockEnd < (format === "warc" ? 8 : 4);
}

/** A wrong length can lead to a record by chance: to a later one, or to one of an archive inside the block. */
function leadsAstray(bytes: Bytes, at: number, frame: Frame, format: Format): boolean {
  const { header, response, next } = frame;
  if (next === header.blockEnd && next < bytes.size) {
    // With no line end before it, an ARC line may be the tail of one.
    if (opensStoredBlock(bytes, next) || (format === "arc" && textAt(bytes, next, 12).search(ARC_URL) !== 0))
      return true;
  }
  const stated = replyEnd(header, response) ?? header.blockEnd;
  if (stated > next && next < bytes.size && holdsArchive(bytes, frame, format)) return closesAt(bytes, stated, format);
  const excess = header.blockEnd - stated;
  if (excess > 4 && excess < 4 * WINDOW && closesAt(bytes, stated, format)) {
    return afterLineEnds(bytes, stated) < header.blockEnd;
  }
  const fillsMember = at === 0 && next === bytes.size;
  return !fillsMember && endsWithLaterRecord(bytes, frame, format) && !holdsArchive(bytes, frame, format);
}

/** The record at a position, if its header can be read and its length leads to the next. */
export function frameAt(bytes: Bytes, at: number, format: Format): Frame | Broken {
  const header = headerAt(bytes, at, format);
  if (typeof header === "string") return { problem: header };
  const response = replyOf(bytes, header);
  if (header.blockEnd > bytes.size) return { problem: "is cut short, or its length is wrong", header, response };
  // Taking a small block and what follows in one read keeps the window from moving back and forth.
  if (header.blockEnd - at <= WINDOW) bytes.read(header.blockStart, header.blockEnd - header.blockStart + 32);
  const frame = { header, response, next: afterLineEnds(bytes, header.blockEnd) };
  const isFollowed = frame.next === bytes.size || opensRecord(bytes, frame.next, format);
  const holds = isFollowed ? !leadsAstray(bytes, at, frame, format) : isSoundAlone(bytes, frame, format);
  return holds ? frame : { problem: "is not as long as its header says", header, response };
}
