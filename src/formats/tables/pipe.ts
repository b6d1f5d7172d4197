// What a pipe shows of a writer that stopped early: it is empty, or one of backtrawl's tables ends inside a row.
import { codeOf } from "../../model/errors.js";
import { peek } from "../peek.js";
import { ROW_LIMIT } from "./table.js";

/** How the headers of backtrawl's tables begin. Their writer ends every row with a line feed. */
const OWN_HEADERS = [
  "read_from,date,source,target,kind",
  "url,date,read_from",
  "url,date,status,mime,digest,memento",
  "url,day,captures",
  "url,period,captures",
  "period,term,hits,pages,all_pages,all_words",
  "url,verdict,status,final_url,memento",
  "url,status,memento,refused,error",
  "url,read_from,date,source,target,error",
  "url,source,target,error",
  "url,depth,status,content_type",
  "url,reason,linked_from,detail",
  "wct_target_id,wct_instance_id,harvest_start",
  "url,file,sha256,bytes,fetched_utc",
];

const REMEDY = "See why the command before this one stopped. For a long run, write a file with -o and give that.";
const EMPTY_PIPE = `The pipe is empty, so it counts as unfinished. ${REMEDY}`;
export const CUT_PIPE = `The pipe stops inside a row, so it is unfinished. Only its whole rows are read. ${REMEDY}`;
export const CUT_PARQUET = `The pipe stops before the end of its Parquet table, so no row can be read. ${REMEDY}`;

const LINE_FEED = 10;
const LONGEST_HEADER = 64 * 1024;

/** The names in the first line of CSV, TSV or JSONL, with commas between them. */
function namesIn(line: string): string {
  if (!line.startsWith('{"')) return line.replaceAll("\t", ",");
  return Array.from(line.matchAll(/[{,]"(\w+)":/g), ([, name]) => name).join(",");
}

/** Whether the text begins with the first line of one of backtrawl's tables, as backtrawl writes it. */
export function isOwnHeader(text: string): boolean {
  const [line = ""] = text.split("\n", 1);
  const names = `${namesIn(line)},`;
  return !line.endsWith("\r") && OWN_HEADERS.some((header) => names.startsWith(`${header},`));
}

/** Whether a pipe that holds no more than this stopped in its first line. `url` or `url,date` may be a user's header. */
function isCutHeader(text: string): boolean {
  if (text.startsWith("{")) return !text.trimEnd().endsWith("}") && !text.includes("\n");
  const names = namesIn(text);
  return !/^url(,date|,status|,source)?$/.test(names) && OWN_HEADERS.some((header) => header.startsWith(names));
}

const isCutCompression = (error: unknown): boolean => error instanceof Error && codeOf(error.cause) === "Z_BUF_ERROR";

/** Gives only lines that have their end. This works on bytes, since a cut may fall inside a character. */
async function* endedLines(pieces: AsyncIterable<Uint8Array>, onCut: () => void): AsyncGenerator<Uint8Array> {
  const held: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const piece of pieces) {
      // A row that is over the limit is passed on, to be refused.
      const end = size > ROW_LIMIT ? piece.length : piece.lastIndexOf(LINE_FEED) + 1;
      if (end > 0) yield Buffer.concat([...held.splice(0), piece.subarray(0, end)]);
      held.push(piece.subarray(end));
      size = (end > 0 ? 0 : size) + piece.length - end;
    }
    if (size > 0) onCut();
  } catch (error) {
    if (!isCutCompression(error)) throw error;
    onCut();
  }
}

/** A pipe's text, without the torn last row of one of backtrawl's tables. `isOwn` says whether it is one. */
export async function withoutTornRow(
  pieces: AsyncIterable<Uint8Array>,
  onCut: (problem: string) => void,
): Promise<{ pieces: AsyncIterable<Uint8Array>; isOwn: boolean }> {
  const sizeOf = (start: Uint8Array[]): number => start.reduce((sum, { length }) => sum + length, 0);
  const { start, whole } = await peek(
    pieces,
    (start) => Boolean(start.at(-1)?.includes(LINE_FEED)) || sizeOf(start) >= LONGEST_HEADER,
  );
  const text = Buffer.concat(start).toString("latin1", 0, LONGEST_HEADER);
  if (text === "") onCut(EMPTY_PIPE);
  const isOwn = text !== "" && (isOwnHeader(text) || (text.length < LONGEST_HEADER && isCutHeader(text)));
  return { pieces: isOwn ? endedLines(whole, () => onCut(CUT_PIPE)) : whole, isOwn };
}
