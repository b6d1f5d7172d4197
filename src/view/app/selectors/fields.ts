import { RESERVED } from "../../../jobs/scrape/columns.js";
import { currentParams, type Params } from "../address.js";
import type { ApiResponses } from "../server-types.js";
import { editDraft } from "./draft.js";

export type Suggested = ApiResponses["suggest"][number];

/** Where a selector was picked, so that it can be made again for other rows. */
export interface FieldOrigin {
  url: string;
  at: string;
  nth?: string;
  element: number;
  exact?: "yes";
  means: Suggested["means"];
  /** The rows that it was made for. */
  each?: string;
}

/** A field as it is being edited. */
export interface Field {
  name: string;
  selectors: string[];
  optional?: boolean;
  /** By selector, so one that is edited by hand has none. */
  origins?: Record<string, FieldOrigin>;
}

/** The variable with a field's colour, in the page and in the list. */
export const colourVariable = (index: number): string => `--field-${index % 6}`;
export const colourOf = (index: number): string => `var(${colourVariable(index)})`;

export const currentFields = (): Field[] => JSON.parse(currentParams().fields ?? "[]");

export function setFields(fields: Field[]): void {
  const tidy = fields.map(({ origins = {}, ...field }) => {
    const used = Object.entries(origins).filter(([selector]) => field.selectors.includes(selector));
    return used.length > 0 ? { ...field, origins: Object.fromEntries(used) } : field;
  });
  editDraft({ fields: fields.length > 0 ? JSON.stringify(tidy) : undefined });
}

export function editField(index: number, change: (field: Field) => Partial<Field>): void {
  setFields(currentFields().map((field, at) => (at === index ? { ...field, ...change(field) } : field)));
}

export const filled = ({ selectors }: Field): string[] => selectors.filter((selector) => selector.trim());

/** The field with `selector` in place of `old`, or else as its last alternative. */
export function withSelector(field: Field, selector: string, origin?: FieldOrigin, old?: string): Field {
  const own = filled(field);
  const selectors = old && own.includes(old) ? own.map((one) => (one === old ? selector : one)) : [...own, selector];
  return {
    ...field,
    selectors: [...new Set(selectors)],
    origins: { ...field.origins, ...(origin && { [selector]: origin }) },
  };
}

/** The first of `stem`, `stem_2` and so on that isn't taken, in any letter case. */
function freeName(stem: string, taken: string[]): string {
  const isTaken = (name: string): boolean => taken.some((other) => other.toLowerCase() === name.toLowerCase());
  let name = stem;
  for (let number = 2; isTaken(name); number++) name = `${stem}_${number}`;
  return name;
}

/** Each field's column. `scrape` would take a name that comes twice for one field, and refuses some others. */
export function columnsOf(fields: Field[]): string[] {
  const names = fields.map(({ name }) => {
    const plain = name.trim().replace(/[=,[\]()/]/g, "_") || "field";
    return RESERVED.includes(plain.toLowerCase()) ? `page_${plain}` : plain;
  });
  const columns: string[] = [];
  for (const name of names) {
    const later = names.slice(columns.length + 1).filter((other) => other.toLowerCase() !== name.toLowerCase());
    columns.push(freeName(name, [...columns, ...later]));
  }
  return columns;
}

/** What `scrape` would be told. Null while there is nothing to try. */
export function draftOf(fields: Field[], pages: Params): Params | null {
  const columns = columnsOf(fields);
  const ready = fields.map((field, at) => ({ ...field, name: columns[at] ?? "" })).filter((field) => filled(field)[0]);
  if (ready.length === 0) return null;
  return {
    ...pages,
    field: ready.flatMap((field) => filled(field).map((selector) => `${field.name}=${selector}`)),
    optional: ready.filter(({ optional }) => optional).map(({ name }) => name),
  };
}

const NAMES: Partial<Record<Suggested["means"], string>> = {
  text: "text",
  authors: "author",
  link: "link",
  image: "image",
  date: "published",
};

const GUESSES: [RegExp, string][] = [
  [/(title|headline)\S*( > | )?a?$/, "title"],
  [/(address|author|byline)\S*( > | )?a?$/, "author"],
  [/(time|date|published)\S*$/, "published"],
  [/(^| )p(:\S*)?$/, "text"],
];

/** A first name for a field, that no other field or built-in column has. */
export function nameFor({ selector = "", means, isHeading }: Partial<Suggested>, fields: Field[]): string {
  const lower = selector.toLowerCase().replace(/:not\(.*\)$/, "");
  const word = [...lower.matchAll(/[.#"]([a-z][\w-]*)/g)].at(-1)?.[1]?.replaceAll("-", "_");
  const guess = isHeading ? "title" : GUESSES.find(([pattern]) => pattern.test(lower))?.[1];
  const stem = (means && NAMES[means]) ?? guess ?? word ?? "field";
  return freeName(stem, [...RESERVED, ...fields.map(({ name }) => name)]);
}

/** The folder that a page's siblings are in, above any date or number in its path. */
export function siblingsOf(url: string): string {
  const [, origin = url, path = ""] = /^(\w+:\/\/[^/]+\/)([^?#]*)/.exec(url) ?? [];
  const folders = path.replace(/\/$/, "").split("/").slice(0, -1);
  const numbered = folders.findIndex((folder, index) => index > 0 && /^\d/.test(folder));
  return (
    origin +
    folders
      .slice(0, numbered < 0 ? undefined : numbered)
      .map((folder) => `${folder}/`)
      .join("")
  );
}
