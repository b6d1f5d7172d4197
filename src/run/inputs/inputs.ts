import { existsSync } from "node:fs";
import { unsigned } from "../../collection/files.js";
import { UsageError } from "../../model/errors.js";
import type { Cell, Column } from "../../model/rows.js";
import { withoutCredentials } from "../../model/urls.js";
import type { Credentials } from "../../net/credentials.js";
import { abortable } from "../../net/waiting.js";
import { isRemote } from "../../storage/paths.js";
import { PANEL_COLUMNS } from "../panel.js";
import { namesIn } from "../settings.js";
import type { ParsedInput } from "../unit.js";
import { urlIn } from "./address.js";
import { type FileHooks, firstTimes, inputsAt } from "./files.js";
import { columnKey, type Input, type OpenArgument, type OpenOptions, openInput } from "./open-input.js";
import { asTyped, unusable } from "./parse-input.js";
import { type InputOrPath, type InputRow, parseRow, type RowOptions, remoteFileOf, typedIn } from "./parse-row.js";

export type { Input };
export type Inputs = Input | Iterable<Input> | AsyncIterable<Input>;

/** A harvest's rows take these along unasked. */
const HARVEST_COLUMNS = ["wct_target_id", "wct_instance_id", "harvest_start"];

export interface InputOptions extends OpenOptions, FileHooks, Pick<RowOptions, "trustsCells"> {
  /** Leaves out the rows of tables that fail this test. */
  where?: (row: InputRow) => boolean;
  /** Whether every input is one URL, which carries the panel's own columns. */
  isPanel?: boolean;
  /** Told which URLs the user named, before the first source where the inputs can be read twice. */
  credentials?: Credentials;
}

export interface OpenInputs {
  /** The columns whose cells the sources carry. */
  carried: Column[];
  /** The tables and files that were named, which no output may replace. */
  paths: string[];
  sources(): AsyncGenerator<ParsedInput>;
  /** A second reading that counts nothing. Undefined when an input can be read once only. */
  again: (() => AsyncGenerator<ParsedInput>) | undefined;
  /** Whether a table or pipe lacks rows, since its writer stopped early. A pipe tells only once it has been read. */
  someUnfinished(): boolean;
  close(): Promise<void>;
}

function carriedColumns(opened: OpenArgument[], { carry, want }: InputOptions): Column[] {
  const present = new Set(opened.flatMap(({ columns = [] }) => columns.map(columnKey)));
  const asked = namesIn(carry);
  const missing = asked.find((name) => !present.has(columnKey(name)));
  if (missing) {
    const hint =
      present.size > 0 ? `They have: ${[...present].join(", ")}.` : "It copies columns from a table of inputs.";
    throw new UsageError(`--carry ${missing}: no input has that column. ${hint}`);
  }
  const names = [...HARVEST_COLUMNS.filter((name) => want === "pages" && present.has(name)), ...asked];
  return names.filter((name, at) => names.map(columnKey).indexOf(columnKey(name)) === at).map((name) => ({ name }));
}

function requireAtColumn(opened: OpenArgument[], { atColumn }: InputOptions): void {
  for (const { columns, path = "An input" } of atColumn === undefined ? [] : opened) {
    if (!columns) throw new UsageError("--at-column takes its dates from a table. For a URL or a file, use --at.");
    if (columns.length > 0 && !columns.map(columnKey).includes(columnKey(atColumn ?? ""))) {
      throw new UsageError(`--at-column ${atColumn}: ${path} has no such column. It has: ${columns.join(", ")}.`);
    }
  }
}

function oneUrl(input: InputOrPath, typed: string, isRow: boolean): ParsedInput {
  if (input.kind === "path") {
    const problem = `--panel takes URLs. To read them from ${typed}, give it with --archive.`;
    if (isRow) return unusable(typed, problem);
    throw new UsageError(problem);
  }
  const isWide = input.kind === "listing" && input.scope !== "exact";
  return isWide ? unusable(typed, "It stands for many URLs, and a panel's input is one. Take out the *.") : input;
}

/** A link's row may repeat it under `url`, as in a list of failures and in a crawl's `skipped.csv`. */
function namedIn(row: InputRow): URL | undefined {
  const isLink = row.cell("url") === row.cell("target") || row.cell("linked_from") !== "";
  return isLink ? undefined : urlIn(row.cell("url"));
}

/** Tells the credentials of one item of an input. */
function introduce(item: InputRow | InputOrPath, input: Input, options: InputOptions): void {
  const { credentials } = options;
  if (!credentials?.areGiven) return;
  const named = "cell" in item ? namedIn(item) : item.kind === "live" && urlIn(String(input).trim());
  if (named) credentials.addInput(unsigned(named.href), true);
  const parsed = "cell" in item ? parseRow(item, { ...options, onMemento: undefined }) : item;
  if (parsed.kind === "live" && !(named && named.href === parsed.url)) credentials.addInput(parsed.url, false);
  if (parsed.kind === "path" && isRemote(parsed.path)) credentials.addInput(unsigned(parsed.path), true);
}

/** A list may name thousands of files, and each takes a round trip to open. */
const FILES_AHEAD = 4;

/** The argument's items, with the remote files of the next few rows being opened meanwhile. */
async function* itemsOf(input: OpenArgument, options: InputOptions): AsyncGenerator<InputRow | InputOrPath> {
  const held: (InputRow | InputOrPath)[] = [];
  // A pipe's next row may be long in coming.
  const mayLookAhead = !input.once && !options.isPanel && !options.where && !options.settings.at;
  for await (const item of input.items()) {
    const address = mayLookAhead && "cell" in item && remoteFileOf(item, options);
    if (address) options.remoteFiles?.openAhead(address);
    held.push(item);
    while (held.length > (address ? FILES_AHEAD : 0)) yield held.shift() as InputRow | InputOrPath;
  }
  yield* held;
}

/** Looks at every input, so that a missing file or column is refused before any work. */
export async function openInputs(inputs: Inputs, given: InputOptions): Promise<OpenInputs> {
  const { isPanel } = given;
  let someUnfinished = false;
  const options: InputOptions = {
    ...given,
    want: isPanel ? "listings" : given.want,
    onUnfinished(failure) {
      someUnfinished = true;
      given.onUnfinished(failure);
    },
  };
  const list: Input[] = Array.isArray(inputs) ? inputs : [inputs];
  const opened: (OpenArgument & { given: Input })[] = [];
  const isFirstName = firstTimes();
  const close = async (): Promise<void> =>
    void (await Promise.all([...opened, options.citing].map((one) => one?.close?.())));
  let carried: Column[];
  try {
    if (list.indexOf("-") !== list.lastIndexOf("-"))
      throw new UsageError("The input - stands for a pipe, which can be read only once. Give it once.");
    for (const [index, input] of list.entries()) {
      const isRepeat = typeof input === "string" && input !== "-" && existsSync(input) && !isFirstName(input);
      if (isRepeat) options.onRepeat?.();
      else opened.push({ ...(await abortable(openInput(input, index, options), options.signal)), given: input });
    }
    if (opened[0] && opened.every(({ refusal }) => refusal)) throw opened[0].refusal;
    for (const { path, refusal } of opened) if (path && refusal) given.watcher?.read?.(path, { isRefused: true });
    carried = carriedColumns(opened, options);
    requireAtColumn(opened, options);
    for (const input of options.credentials?.areGiven ? opened.filter(({ once }) => !once) : []) {
      for await (const item of input.items()) {
        options.signal?.throwIfAborted();
        introduce(item, input.given, options);
      }
    }
  } catch (error) {
    await close();
    throw error;
  }

  async function* sources(hooks: InputOptions): AsyncGenerator<ParsedInput> {
    const { watcher } = hooks;
    const isFirst = firstTimes();
    const cited = new Set<string>();
    for (const input of opened) {
      for await (const item of itemsOf(input, options)) {
        if (input.once) introduce(item, input.given, options);
        const row = "cell" in item ? item : undefined;
        if (row && options.where?.(row) === false) continue;
        const parsed: InputOrPath & { name?: string } = "cell" in item ? parseRow(item, hooks) : item;
        const shown = parsed.kind === "path" ? unsigned : String;
        const cells: Cell[] = carried.map(({ name }) => withoutCredentials(shown(row?.cell(name) ?? "")) || null);
        if (isPanel) {
          const typed = asTyped(row ? typedIn(row, options) : String(input.given));
          yield { ...oneUrl(parsed, typed, Boolean(row)), carried: [typed || null, null, ...cells] };
          continue;
        }
        if (options.citing && parsed.kind === "path") {
          for await (const source of options.citing.inputsAt(parsed.path, parsed.name ?? parsed.path, hooks)) {
            const key = source.kind === "live" && JSON.stringify([options.citing.keyOf(source.url), cells]);
            if (!key || cited.size < cited.add(key).size)
              yield cells.length > 0 ? { ...source, carried: cells } : source;
          }
          continue;
        }
        const isNew = (path: string): boolean => isFirst(path, cells);
        const found =
          parsed.kind === "path" ? inputsAt(parsed.path, options, { ...hooks, isNew }, parsed.name) : [parsed];
        for await (const source of found) {
          if (source.kind === "saved") watcher?.read?.(source.path);
          if (source.kind === "file") watcher?.read?.(source.volume.path, { bytes: source.volume.size });
          yield cells.length > 0 ? { ...source, carried: cells } : source;
        }
      }
    }
  }

  return {
    carried: isPanel ? [...PANEL_COLUMNS, ...carried] : carried,
    paths: opened.flatMap(({ path }) => path ?? []),
    sources: () => sources(options),
    again: opened.some(({ once }) => once)
      ? undefined
      : () =>
          sources({
            ...options,
            onStray() {},
            onRepeat: undefined,
            onMemento: undefined,
            onNoCitations: undefined,
            watcher: undefined,
          }),
    someUnfinished: () => someUnfinished,
    close,
  };
}
