import { LimitError, messageOf, UsageError } from "../../model/errors.js";
import { peek } from "../peek.js";
import { isComment } from "./layout.js";
import {
  cellText,
  doubledColumn,
  emptyCells,
  foldName,
  lineError,
  ROW_LIMIT,
  type TableContent,
  type TableReadOptions,
  type TableRow,
} from "./table.js";

/** Every row has a cell for every key, so keys that are data would make reading quadratic. */
const COLUMN_LIMIT = 2000;

type JsonRow = { line: number; value: unknown };

/** One object a line. The columns are the keys of the first lines, and grow with later ones. */
export async function readJsonLines(lines: AsyncIterable<string[]>, options: TableReadOptions): Promise<TableContent> {
  let clean = true;
  async function* items(): AsyncGenerator<JsonRow[]> {
    let line = 0;
    for await (const batch of lines) {
      const parsed: JsonRow[] = [];
      for (const text of batch) {
        line++;
        if (!text.trim()) continue;
        if (isComment(text)) {
          clean = false;
          continue;
        }
        try {
          parsed.push({ line, value: parseJson(text.trim()) });
        } catch (error) {
          if (parsed.length > 0) yield parsed;
          const remedy = "Write one whole object a line, as jq -c does.";
          throw lineError(options.name, line, `this is not valid JSON (${complaintOf(error)}). ${remedy}`);
        }
      }
      if (parsed.length > 0) yield parsed;
    }
  }
  const content = await objectTable(items(), options);
  return { ...content, plain: clean ? { format: "jsonl" } : undefined };
}

/** One array of objects or addresses, read whole. A row's `line` is its place in the array. */
export async function readJsonArray(lines: AsyncIterable<string[]>, options: TableReadOptions): Promise<TableContent> {
  let text = "";
  for await (const batch of lines) {
    text += batch.join("");
    if (text.length > ROW_LIMIT) {
      const limit = `${ROW_LIMIT / 2 ** 20} MB`;
      throw new LimitError(`${options.name} is a JSON array over the limit of ${limit}. Convert it with jq -c '.[]'.`);
    }
  }
  let values: unknown[];
  try {
    values = parseJson(text) as unknown[];
  } catch (error) {
    throw new UsageError(`${options.name} is not valid JSON (${complaintOf(error)}). Mend it, or save it as CSV.`);
  }
  const headerless = values.length > 0 && values.every((value) => typeof value === "string");
  const items = values.map((value, index) => ({ line: index + 1, value: headerless ? { url: value } : value }));
  return { ...(await objectTable([items], options)), headerless };
}

/** Without the text that the parser quotes, which may hold a password. */
function complaintOf(error: unknown): string {
  return messageOf(error).replace(/, (\.{3})?".*/s, "");
}

/** Whole numbers past 2^53, such as the IDs of posts, keep their digits. Python's NaN is an empty cell. */
function parseJson(text: string): unknown {
  if (!/":\s*(-?\d{16}|NaN|-?Infinity)/.test(text)) return JSON.parse(text);
  let inString = false;
  const mended = text.replace(/\\.|"|NaN|-?Infinity|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    if (inString) return token;
    if (token === "NaN") return "null";
    return /^-?(\d{16,}|Infinity)$/.test(token) ? `"${token}"` : token;
  });
  return JSON.parse(mended);
}

async function objectTable(
  items: AsyncIterable<JsonRow[]> | JsonRow[][],
  { name, knownColumns, usedColumns }: TableReadOptions,
): Promise<TableContent> {
  const known = new Set(knownColumns.map(foldName));
  const columns: string[] = [];
  const byKey = new Map<string, string>();
  const byName = new Map<string, string>();
  let empty = emptyCells(columns);
  let stale = false;
  const columnOf = (key: string): string => {
    const seen = byKey.get(key);
    if (seen !== undefined) return seen;
    // "URL" in one line and "url" in the next are one column.
    const id = known.has(foldName(key)) ? foldName(key) : key.trim();
    const column = byName.get(id) ?? key.trim();
    if (!byName.has(id)) columns.push(column);
    byName.set(id, column);
    byKey.set(key, column);
    stale = true;
    return column;
  };
  const objectOf = ({ line, value }: JsonRow): Record<string, unknown> => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      throw lineError(name, line, 'a row must be an object, such as {"url": "https://example.org/"}.');
    }
    const keys = Object.keys(value);
    for (const key of keys) columnOf(key);
    const doubled = byKey.size > columns.length && doubledColumn(keys, { knownColumns, usedColumns });
    if (doubled) throw lineError(name, line, doubled);
    if (columns.length > COLUMN_LIMIT) {
      throw new LimitError(`${name}, line ${line}: over ${COLUMN_LIMIT} different keys. Keep only those you need.`);
    }
    return value as Record<string, unknown>;
  };
  const { start, whole } = await peek(items);
  for (const item of start.flat()) objectOf(item);
  async function* rows(): AsyncGenerator<TableRow> {
    for await (const batch of whole) {
      for (const item of batch) {
        const object = objectOf(item);
        if (stale) empty = emptyCells(columns);
        stale = false;
        const cells = { ...empty };
        for (const key in object) cells[columnOf(key)] = cellText(object[key]);
        if (Object.values(cells).some(Boolean)) yield { line: item.line, cells };
      }
    }
  }
  return { columns, headerless: false, rows: rows() };
}
