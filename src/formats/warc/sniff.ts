import { afterLineEnds, type Bytes, memoryBytes, textAt, WINDOW } from "../../storage/bytes.js";
import { isGzip } from "../compression/gzip.js";
import { type Format, opensRecord } from "./header.js";
import { findMember } from "./member-search.js";
import { type Outcome, streamMember } from "./members.js";
import type { Volume } from "./record.js";
import { findRecord } from "./record-search.js";

type Kind = Pick<Volume, "format" | "gzipped">;

const FORMATS: Format[] = ["warc", "arc"];

/** The format that a file's name promises. */
export function formatByName(name: string): Format | undefined {
  return /\.(w?arc)(?:\.gz)?(?:\.open|\.invalid)?$/i.exec(name)?.[1]?.toLowerCase() as Format | undefined;
}

/** About the first `count` bytes that the file inflates to, and whether a member failed on the way. */
function inflatedStart(file: Bytes, count: number): { content: Bytes; corrupt: boolean } {
  const pieces: Buffer[] = [];
  let size = 0;
  let at: Outcome = 0;
  while (typeof at === "number" && at < Math.min(file.size, WINDOW) && size < count) {
    const member = streamMember(file, at);
    let step = member.next();
    for (; !step.done && size < count; step = member.next()) {
      pieces.push(step.value);
      size += step.value.length;
    }
    at = step.done ? step.value : file.size;
    member.return(0);
  }
  return { content: memoryBytes(Buffer.concat(pieces)), corrupt: at === "corrupt" || at === "checksum" };
}

function openingFormat(bytes: Bytes, named: boolean): Format | undefined {
  const at = afterLineEnds(bytes, 0);
  if (opensRecord(bytes, at, "warc")) return "warc";
  if (!opensRecord(bytes, at, "arc")) return undefined;
  // A line of an index or a log can look like an ARC record's.
  return named || /^filedesc:|^.*\r?\nHTTP\//.test(textAt(bytes, at, 4096)) ? "arc" : undefined;
}

/** Whether bytes that open with no record look like what is left of one, rather than like another kind of file. */
function looksDamaged(bytes: Bytes): boolean {
  const opening = textAt(bytes, 0, 2048);
  return /^\0{4}|^filedesc:|^(?:.+\r?\n){1,8}WARC-[\w-]+: |\nURL IP-address Archive-date/.test(opening);
}

/** The kind of the first record before `limit`. Each kind may turn up inside another, so a hint outweighs order. */
function firstKind(file: Bytes, limit: number, gzipHint?: boolean): Kind | undefined {
  for (let from = 0; from < Math.min(limit, file.size); from += WINDOW) {
    const kinds = FORMATS.flatMap((format) => [
      { format, gzipped: true, at: findMember(file, from, from + WINDOW, format) },
      { format, gzipped: false, at: findRecord(file, from, from + WINDOW, format) },
    ]);
    const found = kinds.filter(({ at }) => at >= 0).sort((a, b) => a.at - b.at);
    const first = found.find(({ gzipped }) => gzipped === gzipHint) ?? found[0];
    if (first) return { format: first.format, gzipped: first.gzipped };
  }
  return undefined;
}

/** What kind of archive the bytes are, if any. The name only decides how hard to look past a damaged start. */
export function sniff(file: Bytes, name: string): Kind | undefined {
  const named = formatByName(name);
  const gzipped = isGzip(file.read(0, 3));
  const { content, corrupt } = gzipped ? inflatedStart(file, 4096) : { content: file, corrupt: false };
  const format = openingFormat(content, named !== undefined);
  if (format) return { format, gzipped };
  if (!gzipped) {
    if (named) return firstKind(file, Infinity, /\.gz(?:\.\w+)?$/i.test(name));
    if (looksDamaged(file)) return firstKind(file, 16 * WINDOW);
    // A member whose header was overwritten is followed by others, and so is nothing in text or in a tar file.
    const opening = textAt(file, 0, 512);
    if (!/[^\t-~\x80-\xff]/.test(opening) || opening.slice(257, 262) === "ustar") return undefined;
    const found = FORMATS.find((each) => findMember(file, 0, WINDOW, each) >= 0);
    return found && { format: found, gzipped: true };
  }
  if (!named && !corrupt && !looksDamaged(content)) return undefined;
  const inner = firstKind(inflatedStart(file, 8 * WINDOW).content, Infinity);
  const later = inner?.gzipped === false ? inner : firstKind(file, named ? Infinity : 16 * WINDOW, true);
  const likely = later?.format ?? (corrupt || !content.size ? named : undefined);
  return likely && { format: likely, gzipped };
}
