import type { HeaderFields } from "../../model/capture.js";
import { headerEnd, headerText, MAX_HEADER_BYTES, parseFields } from "./fields.js";

export interface ReplyHead {
  status: number;
  headers: HeaderFields;
  /** Where the body begins. */
  length: number;
}

const STATUS_LINE = /^HTTP(?:\/[\d.]*)?[ \t]+(\d{3})(?!\d)/i;

/** The index of `HTTP`, which some servers send after a stray line end, or -1. */
function statusLineAt(block: Buffer, from: number): number {
  let at = from;
  while (at < from + 8 && (block[at] === 13 || block[at] === 10 || block[at] === 32)) at++;
  const word = at + 5 <= block.length && (block.readUInt32BE(at) | 0x20202020) === 0x68747470;
  return word && (block[at + 4] === 47 || block[at + 4] === 32) ? at : -1;
}

/**
 * The head of the final reply in a stored block, past any `100 Continue`. Undefined if the block opens with none.
 * `block` is all of the block, or more than `MAX_HEADER_BYTES` of it.
 */
export function parseReplyHead(block: Buffer): ReplyHead | "unreadable" | "too large" | undefined {
  let head: ReplyHead | undefined;
  for (let start = statusLineAt(block, 0); start >= 0; start = statusLineAt(block, head.length)) {
    const end = headerEnd(block, start);
    // Some crawlers leave the empty line out where no body follows.
    const length = end < 0 ? block.length : end;
    if (length > MAX_HEADER_BYTES) return "too large";
    const text = headerText(block, start, length);
    const status = STATUS_LINE.exec(text)?.[1];
    if (!status || (end < 0 && text.includes("\n<"))) return "unreadable";
    head = { status: Number(status), headers: parseFields(end < 0 ? `${text}\n` : text), length };
    if (head.status >= 200 || head.status === 101) break;
  }
  return head;
}
