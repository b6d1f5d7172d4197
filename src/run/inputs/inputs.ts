import { createReadStream, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Table } from "../../formats/tables/read.js";
import { volumesOf } from "../../formats/warc/volumes.js";
import { UsageError } from "../../model/errors.js";
import type { Cell, Column } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import type { TableOptions } from "../options.js";
import { namesIn } from "../settings.js";
import type { Source } from "../unit.js";
import { type FileHooks, isNamedAsArchive, pathSources } from "./file-source.js";
import { lookInto, rejoined } from "./piped.js";
import { addressSource, INPUT_COLUMNS, type InputRow, type Meaning, rowMeaning } from "./row-source.js";
import type { Understanding } from "./url-source.js";

/** A URL, a memento's address, a path, `-` for stdin, or a row such as another job gives. */
export type Input = string | URL | object;
export type Inputs = Input | Iterable<Input> | AsyncIterable<Input>;

/** A harvest's rows take these along unasked. */
const HARVEST_COLUMNS = ["wct_target_id", "wct_instance_id", "harvest_start"];

/** These endings are countries' too, but an argument that may be a file's name is never taken for a host. */
const FILE_OR_HOST = /^[^./]+\.(md|sh|py)$/i;

export interface InputOptions extends Understanding, TableOptions, FileHooks {
  /** Leaves out the rows of tables that fail this test. */
  where?: (row: InputRow) => boolean;
  signal?: AbortSignal;
}

export interface OpenInputs {
  /** The columns whose cells the sources carry. */
  carried: Column[];
  /** The tables and files that were named, which no output may replace. */
  paths: string[];
  sources(): AsyncGenerator<Source>;
  /** A second reading that counts nothing. Undefined when an input can be read once only. */
  again: (() => AsyncGenerator<Source>) | undefined;
  close(): Promise<void>;
}

type Item = InputRow | (Meaning & { name?: string });

/** One argument, looked at but not yet read. */
interface Opened {
  columns?: string[];
  path?: string;
  once?: boolean;
  items(): AsyncIterable<Item> | Iterable<Item>;
  close?(): unknown;
}

const normal = (column: string): string => column.trim().toLowerCase().replace(/[ -]/g, "_");

function textOf(cell: unknown): string {
  return cell instanceof Date ? cell.toISOString() : String(cell ?? "").trim();
}

function inputRow(cells: object, where: string, folder?: string): InputRow {
  const byName = new Map(Object.entries(cells).map(([name, cell]) => [normal(name), cell]));
  return { cell: (column) => textOf(byName.get(normal(column))), where, folder };
}

const objectRow = (item: Input, index: number): InputRow =>
  inputRow(typeof item === "string" || item instanceof URL ? { url: item } : item, `Input ${index + 1}`);

async function openTableInput(
  bytes: string | AsyncIterable<Uint8Array>,
  name: string,
  { column, carry }: InputOptions,
): Promise<Opened> {
  const { openTable } = await import("../../formats/tables/read.js");
  const knownColumns = column ? [column] : INPUT_COLUMNS;
  const first = await openTable(bytes, { name, knownColumns });
  const { columns } = first;
  if (
    columns.length > 0 ? !columns.some((own) => knownColumns.map(normal).includes(normal(own))) : isNamedAsArchive(name)
  ) {
    await first.close();
    if (isNamedAsArchive(name)) throw new UsageError(`${name} is no WARC, ARC or WACZ file, and no list of URLs.`);
    const found = withoutCredentials(columns.join(", ")).slice(0, 300);
    throw new UsageError(
      `${name} is no archive, and has no column ${knownColumns.join(" or ")}. Name one of these with --column: ${found}`,
    );
  }
  const path = typeof bytes === "string" ? bytes : undefined;
  let unread: Table | undefined = first;
  return {
    columns: columns.length > 0 ? columns : namesIn(carry),
    path,
    once: !path,
    async *items() {
      const reading = unread ?? openTable(bytes, { name, knownColumns });
      unread = undefined;
      const table = await reading;
      try {
        for await (const { line, cells } of table.rows)
          yield inputRow(cells, `${name}, line ${line}`, path && dirname(path));
      } finally {
        await table.close();
      }
    },
    close: () => unread?.close(),
  };
}

async function openStream(stream: AsyncIterable<Uint8Array>, name: string, options: InputOptions): Promise<Opened> {
  const piped = await lookInto(stream, options.signal);
  if ("bytes" in piped) return openTableInput(piped.bytes, name === "-" ? "stdin" : name, options);
  return { items: () => [{ kind: "path", path: piped.path, name }], close: piped.remove };
}

async function openText(text: string, options: InputOptions): Promise<Opened> {
  if (text === "-") return openStream(process.stdin, text, options);
  const stats = text.includes("://") || text.length > 4096 ? undefined : statSync(text, { throwIfNoEntry: false });
  if (!stats) {
    const source = FILE_OR_HOST.test(text) ? undefined : addressSource(text.trim(), options);
    if (source) return { items: () => [source] };
    const remedy = text.includes("://")
      ? "Only http(s) URLs can be read."
      : "If it is a site, write https:// before it.";
    throw new UsageError(`${withoutCredentials(text)}: there is no such file or folder. ${remedy}`);
  }
  if (!stats.isFile() && !stats.isDirectory()) return openStream(createReadStream(text), text, options);
  // An archive that is too damaged to open is named as such when its turn comes.
  const isArchive = stats.isDirectory() || (await volumesOf(text).catch(() => true));
  return isArchive ? { path: text, items: () => [{ kind: "path", path: text }] } : openTableInput(text, text, options);
}

async function openRows(rows: AsyncIterable<Input>, { carry }: InputOptions): Promise<Opened> {
  const rest = rows[Symbol.asyncIterator]();
  const first = await rest.next();
  return {
    columns: first.done ? namesIn(carry) : typeof first.value === "object" ? Object.keys(first.value) : [],
    once: true,
    async *items() {
      let index = 0;
      for await (const item of rejoined(first.done ? [] : [first.value], rest)) yield objectRow(item, index++);
    },
    // The job upstream may be waiting for a server, so its end isn't waited for.
    close: () => void rest.return?.().catch(() => {}),
  };
}

async function* eachOf(items: Iterable<Input>): AsyncGenerator<Input> {
  yield* items;
}

function openInput(input: Input, index: number, options: InputOptions): Promise<Opened> | Opened {
  if (typeof input === "string" || input instanceof URL) return openText(String(input), options);
  if (typeof input !== "object" || input === null) throw new UsageError(`Input ${index + 1} is no URL, path or row.`);
  if (Symbol.asyncIterator in input) return openRows(input as AsyncIterable<Input>, options);
  if (Symbol.iterator in input) return openRows(eachOf(input as Iterable<Input>), options);
  return { columns: Object.keys(input), items: () => [objectRow(input, index)] };
}

function carriedColumns(opened: Opened[], { carry, want }: InputOptions): Column[] {
  const present = new Set(opened.flatMap(({ columns = [] }) => columns.map(normal)));
  const asked = namesIn(carry);
  const missing = asked.find((name) => !present.has(normal(name)));
  if (missing) {
    const hint =
      present.size > 0 ? `They have: ${[...present].join(", ")}.` : "It copies columns from a table of inputs.";
    throw new UsageError(`--carry ${missing}: no input has that column. ${hint}`);
  }
  const names = [...HARVEST_COLUMNS.filter((name) => want === "pages" && present.has(name)), ...asked];
  return names.filter((name, at) => names.map(normal).indexOf(normal(name)) === at).map((name) => ({ name }));
}

/** Looks at every input, so that a missing file or column is refused before any work. */
export async function openInputs(inputs: Inputs, options: InputOptions): Promise<OpenInputs> {
  const opened: Opened[] = [];
  const close = async (): Promise<void> => void (await Promise.all(opened.map((one) => one.close?.())));
  let carried: Column[];
  try {
    const list: Input[] = Array.isArray(inputs) ? inputs : [inputs];
    if (list.indexOf("-") !== list.lastIndexOf("-")) throw new UsageError("stdin can be read once. Give - only once.");
    for (const [index, input] of list.entries()) opened.push(await openInput(input, index, options));
    carried = carriedColumns(opened, options);
  } catch (error) {
    await close();
    throw error;
  }

  async function* sources(hooks: FileHooks): AsyncGenerator<Source> {
    for (const input of opened) {
      for await (const item of input.items()) {
        const row = "cell" in item ? item : undefined;
        if (row && options.where?.(row) === false) continue;
        const cells: Cell[] = carried.map(({ name }) => row?.cell(name) || null);
        const meaning: Meaning & { name?: string } = "cell" in item ? rowMeaning(item, options.column, options) : item;
        const found = meaning.kind === "path" ? pathSources(meaning.path, options, hooks, meaning.name) : [meaning];
        for await (const source of found) yield cells.length > 0 ? { ...source, carried: cells } : source;
      }
    }
  }

  return {
    carried,
    paths: opened.flatMap(({ path }) => path ?? []),
    sources: () => sources(options),
    again: opened.some(({ once }) => once) ? undefined : () => sources({ onStray() {} }),
    close,
  };
}
