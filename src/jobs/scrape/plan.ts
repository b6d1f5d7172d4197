import type { FieldPlan } from "../../formats/html/fields/extract.js";
import type { Term } from "../../formats/terms/matcher.js";
import { UsageError } from "../../model/errors.js";
import type { Column } from "../../model/rows.js";
import { PANEL_COLUMNS } from "../../run/panel.js";
import { listOf, namesIn } from "../../run/settings.js";
import { LEADING, RESERVED } from "./columns.js";

/** A selector for each field's name, or several that are tried in order. */
export type Fields = Record<string, string | readonly string[]>;

/** What to take from each page. */
export interface FieldOptions<F extends Fields = Fields, Article extends boolean = boolean> {
  /** XPath 1.0, or CSS with `::text`, `::link` and `::attr(NAME)`. `xpath:` or `css:` in front settles doubt. */
  fields?: F;
  /** Gives a row per match of this selector, with every field looked up inside it. */
  each?: string;
  /** Gives a row per match of the fields, whose counts must agree. */
  split?: boolean;
  /** What goes between a field's matches. Default: a space. */
  join?: string;
  /** Elements to take out of the page first. */
  drop?: string | readonly string[];
  /** Gives the matches' HTML instead of their text. */
  html?: boolean;
  /** Adds `title`, `author`, `published`, `text` and `language`, and reads PDF and plain text too. A field of the same name goes first. */
  article?: Article;
  /** Fields that a page may lack. */
  optional?: string | readonly string[];
  /** Reads every page in this encoding, whatever it declares. */
  encoding?: string;
}

export const ARTICLE_FIELDS = ["title", "author", "published", "text", "language"] as const;

/** What adds columns of its own. */
interface Additions {
  isPanel?: boolean;
  diff?: boolean;
  table?: string;
}

export interface ScrapePlan extends FieldPlan, Additions {
  article: boolean;
  /** Whether the article has a `language`, and may be a PDF or a plain text. */
  readsDocuments?: true;
  encoding: string | undefined;
  /** Only a page that shows one of these gives rows. */
  containing?: Term[];
  /** The columns between `status` and `error`. */
  names: string[];
  /** The fields without which a page is not as expected. */
  required: string[];
}

/** How a page met the selectors. */
export interface FieldMatches {
  /** The required fields that matched nothing. */
  missing: string[];
  /** Says how the counts of a split differ, when they do. */
  uneven?: string;
  /** Those of its table, whose columns follow the fields in its rows. */
  headers?: string[];
  hasBodyRows?: boolean;
  /** Says how its headers differ from the run's, or among its tables, when they do. */
  otherHeaders?: string;
}

/** The name under which the table counts as a field: in `required`, and for `--optional`. */
export const TABLE = "table";

export const DIFF_COLUMNS: Column[] = [{ name: "added" }, { name: "removed" }, { name: "similarity", type: "number" }];

/** The fields that compute a number or a truth value. One that the article may fill instead is text. */
export async function computedTypes({ fields, article }: ScrapePlan): Promise<Map<string, Column["type"]>> {
  const { computedType } = await import("../../formats/html/fields/extract.js");
  const types = new Map<string, Column["type"]>();
  for (const [name, alternatives] of Object.entries(fields)) {
    const type = await computedType(alternatives);
    if (type && !(article && ARTICLE_FIELDS.some((own) => own === name))) types.set(name, type);
  }
  return types;
}

export const columnsOf = ({ names, diff }: ScrapePlan, types?: Map<string, Column["type"]>): Column[] => [
  ...LEADING,
  ...names.map((name) => ({ name, type: types?.get(name) })),
  ...(diff ? DIFF_COLUMNS : []),
  { name: "error" },
];

export const errorColumnOf = (plan: ScrapePlan): number => columnsOf(plan).length - 1;

export const quoted = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");

export const builtInNames = ({ isPanel, diff }: Additions): string[] => [
  ...RESERVED,
  ...[...(isPanel ? PANEL_COLUMNS : []), ...(diff ? DIFF_COLUMNS : [])].map(({ name }) => name),
];

/** Fields from lines such as `title=h1`. The same name again is an alternative. */
export function parseFields(lines: readonly string[]): Record<string, string[]> {
  const fields = new Map<string, string[]>();
  for (const line of lines) {
    const [, name, selector] = /^\s*([^=[\]()/]*[^=[\]()/\s])\s*=\s*(\S.*)$/s.exec(line) ?? [];
    if (!name || !selector) throw new UsageError(`The field "${line}" must read NAME=SELECTOR, as in title=h1.`);
    fields.set(name, [...(fields.get(name) ?? []), selector]);
  }
  return Object.fromEntries(fields);
}

function checkNames(names: string[], additions: Additions): void {
  const builtIn = [...builtInNames(additions), ...(additions.table === undefined ? [] : [TABLE])];
  for (const [index, name] of names.entries()) {
    const lower = name.trim().toLowerCase();
    if (builtIn.includes(lower)) {
      throw new UsageError(`"${name}" is a built-in column. Give the field another name, such as "page_${lower}".`);
    }
    const twin = names.slice(0, index).find((other) => other.trim().toLowerCase() === lower);
    if (twin) throw new UsageError(`The fields "${twin}" and "${name}" differ only in letter case. Rename one.`);
  }
}

/** Checks the options, the selectors too. A run that an earlier release began goes on with HTML alone, and no `language`. */
export async function planOf(
  options: FieldOptions,
  additions: Additions = {},
  isEarlierRun = false,
): Promise<ScrapePlan> {
  const { each, join, split = false, html = false, article = false } = options;
  const fields = Object.fromEntries(Object.entries(options.fields ?? {}).map(([name, list]) => [name, listOf(list)]));
  const own = Object.keys(fields);
  const readsDocuments = (article && !isEarlierRun) || undefined;
  const found: string[] = article ? ARTICLE_FIELDS.filter((name) => readsDocuments || name !== "language") : [];
  const names = [...new Set([...found, ...own])];
  const table = additions.table === undefined ? [] : [TABLE];
  const sought = [...names, ...table];
  if (sought.length === 0)
    throw new UsageError("Say what to scrape: a field such as -f title=h1, --table or --article.");
  if (table.length > 0 && (each !== undefined || split))
    throw new UsageError(`--table and ${split ? "--split" : "--each"} both make several rows. Use one of them.`);
  if (own.length === 0 && (each !== undefined || split))
    throw new UsageError("--each and --split need a field: add -f.");
  if (join !== undefined && own.length === 0)
    throw new UsageError("--join needs a field whose matches it can join. Add one with -f.");
  if (join !== undefined && split)
    throw new UsageError("--split gives each match a row, so --join has nothing to join. Leave one out.");
  checkNames(names, additions);
  const optional = namesIn(options.optional);
  const unknown = optional.find((name) => !sought.includes(name));
  if (unknown) throw new UsageError(`--optional ${unknown} names no field. The fields are: ${sought.join(", ")}.`);

  const encoding = options.encoding && (await import("../../formats/html/encoding.js")).encodingNamed(options.encoding);
  const required = [...own, ...table].filter((name) => !optional.includes(name) && !found.includes(name));
  const plan = {
    fields,
    each,
    split,
    html,
    join,
    drop: listOf(options.drop),
    article,
    readsDocuments,
    encoding,
    names,
    required,
    ...additions,
  };
  await (await import("../../formats/html/fields/extract.js")).compileFields(plan);
  return plan;
}
