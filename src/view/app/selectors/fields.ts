import { amend, currentParams, type Params } from "../address.js";

/** A field as it is being edited. The address holds them all, so a reload loses nothing. */
export interface Field {
  name: string;
  selectors: string[];
  optional?: boolean;
}

/** Enough to tell fields apart in the page and in the list. */
const COLOURS = ["#1f6fb5", "#7a45b0", "#1b7f5c", "#b4531a", "#b0306f", "#7d6a00"];
export const colourOf = (index: number): string => COLOURS[index % COLOURS.length] ?? "";

export const currentFields = (): Field[] => JSON.parse(currentParams().fields ?? "[]");

export function setFields(fields: Field[]): void {
  amend({ fields: fields.length > 0 ? JSON.stringify(fields) : undefined });
}

export function editField(index: number, change: (field: Field) => Partial<Field>): void {
  setFields(currentFields().map((field, at) => (at === index ? { ...field, ...change(field) } : field)));
}

export const filled = ({ selectors }: Field): string[] => selectors.filter((selector) => selector.trim());

/** What `scrape` would be told. Null while there is nothing to try. */
export function draftOf(fields: Field[], pages: Params): Params | null {
  const ready = fields.filter((field) => filled(field).length > 0);
  if (ready.length === 0) return null;
  return {
    ...pages,
    field: ready.flatMap((field) => filled(field).map((selector) => `${field.name.trim()}=${selector}`)),
    optional: ready.filter(({ optional }) => optional).map(({ name }) => name.trim()),
  };
}

const GUESSES: [RegExp, string][] = [
  [/\(href\)/, "link"],
  [/\(src\)|^img/, "image"],
  [/^h[1-3]|title|headline/, "title"],
  [/^address|author|byline/, "author"],
  [/^time|date|published/, "published"],
  [/^p\b|^$/, "text"],
];

/** A first name for a field, from its selector, that no other field or built-in column has. */
export function nameFor(selector: string, fields: Field[]): string {
  const last = selector.toLowerCase().split(" ").at(-1) ?? "";
  const word = /[.#"]([a-z][\w-]*)/.exec(last)?.[1]?.replaceAll("-", "_");
  const stem = GUESSES.find(([pattern]) => pattern.test(last))?.[1] ?? word ?? "field";
  const taken = new Set(["url", "read_from", "status", "error", "memento", "warc", ...fields.map(({ name }) => name)]);
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}_${number}`;
  return name;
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
