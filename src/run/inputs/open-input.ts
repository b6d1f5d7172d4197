import { createReadStream, createWriteStream, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { namedLikeArchive, unsigned } from "../../collection/files.js";
import { unpackedName } from "../../formats/compression/endings.js";
import { isZstd, MAX_BLOCK_BYTES } from "../../formats/compression/zstd.js";
import { peek, rejoined } from "../../formats/peek.js";
import { namedLikeSavedPage, whySavedPageIsNoArchive } from "../../formats/saved-files.js";
import type { InputTable } from "../../formats/tables/read.js";
import { isArchiveHead, volumesOf, whyNoArchive } from "../../formats/warc/volumes.js";
import { type Failure, StorageError, UsageError } from "../../model/errors.js";
import { withoutCredentials } from "../../model/urls.js";
import { pathForPipe } from "../../storage/piped.js";
import type { TableOptions } from "../options.js";
import { listOf, namesIn } from "../settings.js";
import { wildcardProblem } from "./address.js";
import { addressInput, asTyped, type ParseOptions, remoteFileIn, unusable } from "./parse-input.js";
import { CITED_COLUMNS, INPUT_COLUMNS, type InputOrPath, type InputRow } from "./parse-row.js";

/** A URL, a memento's address, a path, `-` for stdin, or a row such as another job gives. */
export type Input = string | URL | object;

/** These endings are countries' too, but an argument that may be a file's name is never taken for a host. */
const FILE_OR_HOST = /^[^./]+\.(md|sh|py)$/i;

const TABLE_NAME = /\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx)$/i;

/** A table is sound, but has no column of inputs. */
class NoColumnError extends UsageError {}

export interface OpenOptions extends ParseOptions, TableOptions {
  atColumn?: string;
  signal?: AbortSignal;
  /** Told of each table or pipe whose writer stopped early. Its whole rows are read all the same. */
  onUnfinished(failure: Failure): void;
}

type ArgumentItem = InputRow | (InputOrPath & { name?: string });

/** One argument, looked at but not yet read. */
export interface OpenArgument {
  columns?: string[];
  path?: string;
  once?: boolean;
  /** Why it is a file that can't be read. It fails alone, unless no argument is better. */
  refusal?: UsageError;
  items(): AsyncIterable<ArgumentItem> | Iterable<ArgumentItem>;
  close?(): unknown;
}

/** What two spellings of one column have in common. */
export const columnKey = (column: string): string => column.trim().toLowerCase().replace(/[ -]/g, "_");

function textOf(cell: unknown): string {
  return cell instanceof Date ? cell.toISOString() : String(cell ?? "").trim();
}

function inputRow(cells: object, where: string, folder?: string): InputRow {
  const entries = Object.entries(cells);
  // Of `id` and `ID`, the one that is spelled as asked is meant.
  const byName = new Map([...entries.map(([name, cell]) => [columnKey(name), cell] as const), ...entries]);
  const cell = (column: string): string => textOf(byName.get(byName.has(column) ? column : columnKey(column)));
  return { cell, has: (column) => byName.has(column), where, folder };
}

const objectRow = (item: Input, index: number): InputRow =>
  inputRow(typeof item === "string" || item instanceof URL ? { url: item } : item, `Input ${index + 1}`);

/** The columns that the options name. An empty input has no row that could lack one, so it counts as having them all. */
const usedColumns = ({ carry, atColumn }: OpenOptions): string[] => [...namesIn(carry), ...listOf(atColumn)];

async function openTableInput(
  bytes: string | AsyncIterable<Uint8Array>,
  name: string,
  options: OpenOptions,
): Promise<OpenArgument> {
  const { column, citing, onUnfinished, watcher } = options;
  const open = await (await import("./open-table.js")).tableOpener(bytes, name, onUnfinished, watcher);
  const knownColumns = column ? [column] : citing ? CITED_COLUMNS : INPUT_COLUMNS;
  const used = usedColumns(options);
  const first = await open(knownColumns, used);
  const { columns } = first;
  const holdsInputs = columns.some((own) => knownColumns.map(columnKey).includes(columnKey(own)));
  const isEmptyList = columns.length === 0 && !namedLikeArchive(name);
  if (!holdsInputs && !isEmptyList) {
    await first.close();
    const found = withoutCredentials(columns.map(unsigned).join(", ")).slice(0, 300);
    throw new NoColumnError(
      `${name} is no archive, and has no column ${knownColumns.join(" or ")}. Name one of these with --column: ${found}`,
    );
  }
  const path = typeof bytes === "string" ? bytes : undefined;
  let unread: InputTable | undefined = first;
  // A run that is refused drops its readings where they stand.
  const unclosed = new Set([first]);
  return {
    columns: columns.length > 0 ? columns : used,
    path,
    once: !path,
    async *items() {
      const reading = unread ?? open(knownColumns, used);
      unread = undefined;
      const table = await reading;
      unclosed.add(table);
      try {
        for await (const { line, cells } of table.rows)
          yield inputRow(cells, `${name}, line ${line}`, path && dirname(path));
      } finally {
        unclosed.delete(table);
        await table.close();
      }
    },
    close: async () => void (await Promise.all([...unclosed].map((table) => table.close()))),
  };
}

/** Whether a job takes this for a document. One that is told of columns expects a table. */
function isDocument(name: string, start: Buffer, { citing, column, carry }: OpenOptions): boolean {
  const expectsTable = column !== undefined || namesIn(carry).length > 0;
  return Boolean(citing?.isDocument(name, expectsTable ? Buffer.alloc(0) : start));
}

async function openStream(
  stream: AsyncIterable<Uint8Array>,
  name: string,
  options: OpenOptions,
): Promise<OpenArgument> {
  const watched = options.watcher?.piped?.(name, stream) ?? stream;
  const piped = await lookInto(
    watched,
    name,
    options.signal,
    options.citing && ((start) => isDocument(name, start, options)),
  );
  if ("bytes" in piped) return openTableInput(piped.bytes, name === "-" ? "stdin" : name, options);
  return { items: () => [{ kind: "path", path: piped.path, name }], close: piped.remove };
}

async function openText(text: string, options: OpenOptions): Promise<OpenArgument> {
  if (text === "-") return openStream(process.stdin, text, options);
  const stats = !text.includes("://") && existsSync(text) ? statSync(text) : undefined;
  if (!stats) {
    const remote = remoteFileIn(text.trim(), options);
    if (remote) return { items: () => [{ kind: "path", path: remote }] };
    const wildcard = wildcardProblem(text.trim(), options.settings.archives);
    if (wildcard) throw new UsageError(`${withoutCredentials(text)}: ${wildcard}`);
    const source = FILE_OR_HOST.test(text) ? undefined : addressInput(text.trim(), options);
    if (source) return { items: () => [source] };
    const remedy = text.includes("://")
      ? "Only http(s) URLs can be read."
      : "If it is a site, write https:// before it.";
    throw new UsageError(`${asTyped(text)}: there is no such file or folder. ${remedy}`);
  }
  const isPipe = (!stats.isFile() && !stats.isDirectory()) || options.watcher?.wasPipe?.(text);
  if (isPipe) return openStream(createReadStream(text), text, options);
  // An archive that is too damaged to open is named as such when its turn comes.
  const isArchive = stats.isDirectory() || (await volumesOf(text).catch(() => true));
  const isSaved = options.want !== "urls" && namedLikeSavedPage(text);
  const start = !isArchive && options.citing && (await buffer(createReadStream(text, { end: ENOUGH })));
  if (isArchive || isSaved || (start && isDocument(text, start, options)))
    return { path: text, items: () => [{ kind: "path", path: text }] };
  return openTableInput(text, text, options).catch(async (error: unknown) => {
    // A table that only needs --column is wrong usage, unlike a log that a wildcard took along.
    if (!(error instanceof UsageError) || (error instanceof NoColumnError && TABLE_NAME.test(unpackedName(text))))
      throw error;
    const refusal = namedLikeArchive(text) ? new UsageError(`${text} ${await whyNoArchive(text)}.`) : error;
    const problem = refusal.message.startsWith(`${text} `)
      ? `It${refusal.message.slice(text.length)}`
      : refusal.message;
    // `problem` stays as it is, since `rerun` compares a list of failures with the one that was stored.
    const savedPage = namedLikeArchive(text) && (await whySavedPageIsNoArchive(text));
    if (savedPage) refusal.message = `${text} ${savedPage}.`;
    return { path: text, columns: [], refusal, items: () => [unusable(text, problem)] };
  });
}

async function openRows(rows: AsyncIterable<Input> | Iterable<Input>, options: OpenOptions): Promise<OpenArgument> {
  const { start, rest, whole } = await peek(rows);
  const [first] = start;
  return {
    columns: first === undefined ? usedColumns(options) : typeof first === "object" ? Object.keys(first) : [],
    once: true,
    async *items() {
      let index = 0;
      for await (const item of whole) yield objectRow(item, index++);
    },
    // The job upstream may be waiting for a server, so its end isn't waited for.
    close: () => void Promise.resolve(rest.return?.()).catch(() => {}),
  };
}

/** Tells what kind of input this is. A table is read as far as its header. */
export async function openInput(input: Input, index: number, options: OpenOptions): Promise<OpenArgument> {
  if (typeof input === "string" || input instanceof URL) return openText(String(input), options);
  if (typeof input !== "object" || input === null)
    throw new UsageError(`Input ${index + 1} is not a URL, a path or a row.`);
  if (Symbol.asyncIterator in input || Symbol.iterator in input) return openRows(input as Iterable<Input>, options);
  return { columns: Object.keys(input), items: () => [objectRow(input, index)] };
}

/** A stream that was looked into: an archive, now in a file, or a table that is still to be read. */
type Piped = { path: string; remove(): void } | { bytes: AsyncIterable<Uint8Array> };

const ENOUGH = 64 * 1024;
/** zstd gives nothing before its first block is whole. */
const ENOUGH_ZSTD = 2 * MAX_BLOCK_BYTES;

const opensWithLines = (head: Buffer): boolean =>
  !isZstd(head) && /^[ -~\t\r\x80-\xff]*\n[^\0]*\n/.test(head.toString("latin1", 0, 4096));

/** Threads, revisits and recovery from damage all read a file more than once, so a piped archive is stored first. So is a document. */
export async function lookInto(
  stream: AsyncIterable<Uint8Array>,
  name: string,
  signal?: AbortSignal,
  isFile?: (start: Buffer) => boolean,
): Promise<Piped> {
  const chunks = stream[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  // Two lines of text tell a table from an archive, and waiting for more would hold up a pipeline.
  while (head.length < (isZstd(head) ? ENOUGH_ZSTD : ENOUGH) && !opensWithLines(head)) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const bytes = rejoined([head], chunks);
  if (!(await isArchiveHead(head)) && !isFile?.(head)) return { bytes };
  const file = pathForPipe(name);
  await pipeline(bytes, createWriteStream(file.path, { mode: 0o600 }), { signal }).catch((cause: unknown) => {
    file.remove();
    if (!(cause instanceof Error && "syscall" in cause) || cause.syscall === "read") throw cause;
    throw new StorageError(
      `Can't store the piped archive in ${dirname(file.path)}: ${cause.message}. ` +
        "Name the file itself, free some space, or set TMPDIR to another folder.",
      { cause },
    );
  });
  return file;
}
