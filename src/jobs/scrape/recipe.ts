import { existsSync, readFileSync } from "node:fs";
import { decodeText } from "../../formats/text.js";
import { messageOf, UsageError } from "../../model/errors.js";
import { isObject } from "../../model/json.js";
import type { Inputs } from "../../run/inputs/inputs.js";
import { listOf } from "../../run/settings.js";
import { type FieldOptions, parseFields } from "./plan.js";

const RECIPE_VERSION = 1;

const isText = (value: unknown): boolean => typeof value === "string";
const isTexts = (value: unknown): boolean => isText(value) || (Array.isArray(value) && value.every(isText));

const KINDS: [description: string, test: (value: unknown) => boolean, options: string][] = [
  [
    "true or false",
    (value) => typeof value === "boolean",
    "split html article panel changes diff unique keepGoing offline render assets",
  ],
  ["a number", (value) => typeof value === "number", "version maxEmpty rate timeout connections delay threads scroll"],
  ["text", isText, "each table join encoding column atColumn within per pick scope mode collection userAgent waitFor"],
  // As a number, 2020.10 would be January.
  [
    'a date, such as 2020 or "2020-10"',
    (value) => isText(value) || (typeof value === "number" && !/\.1$/.test(`${value}`)),
    "from to at",
  ],
  ["text or a list of texts", isTexts, "drop optional containing carry via archive originals mime"],
  [
    'like {"title": "h1", "author": [".by", "//address"]}',
    (value) => (isObject(value) ? Object.values(value).every(isTexts) : Array.isArray(value) && isTexts(value)),
    "fields",
  ],
  [
    'like {"inputs": ["example.org"], "from": 2020}',
    (value) => isObject(value) && "inputs" in value && isTexts(value.inputs),
    "pages",
  ],
];
const OPTIONS = KINDS.flatMap(([description, test, names]) =>
  names.split(" ").map((name) => ({ name, description, test })),
);

/** The inputs that a recipe was made for, and the options that choose their pages. */
export type RecipePages = { inputs: string | readonly string[] } & Record<string, unknown>;

const optionKey = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");

/** A key that one object of this valid JSON has twice. `JSON.parse` would keep the last. */
function doubledKey(json: string): string | undefined {
  const open: Set<string>[] = [];
  for (const [token, key, colon] of json.matchAll(/("(?:[^"\\]|\\.)*")(\s*:)?|[{}]/g)) {
    if (token === "{") open.push(new Set());
    if (token === "}") open.pop();
    if (!key || !colon) continue;
    if (open.at(-1)?.has(key)) return key;
    open.at(-1)?.add(key);
  }
  return undefined;
}

function readRecipe(path: string): Record<string, unknown> & { pages?: RecipePages } {
  if (!existsSync(path)) throw new UsageError(`--recipe ${path}: there is no such file.`);
  let text: string;
  let json: unknown;
  try {
    text = decodeText(readFileSync(path));
    json = JSON.parse(text);
  } catch (error) {
    const problem = messageOf(error).replace(/\s+/g, " ");
    throw new UsageError(`The recipe ${path} can't be read as JSON: ${problem}. Mend it in a text editor.`);
  }
  const doubled = doubledKey(text);
  if (doubled)
    throw new UsageError(`${path}: ${doubled} is there twice. Keep one, or list both values, as in ["a", "b"].`);
  if (!isObject(json))
    throw new UsageError(`The recipe ${path} must be one JSON object, such as {"fields": {"title": "h1"}}.`);
  const version = Object.entries(json).find(([key]) => optionKey(key) === "version")?.[1];
  if (Number(version) > RECIPE_VERSION) {
    throw new UsageError(`The recipe ${path} is for a newer backtrawl (version ${version}). Upgrade to use it.`);
  }
  const { pages, ...options } = optionsIn(json, path);
  if (!pages) return options;
  const { inputs, ...choice } = pages as RecipePages;
  return { ...options, pages: { ...optionsIn(choice, path), inputs } };
}

function optionsIn(json: object, path: string): Record<string, unknown> {
  const entries = Object.entries(json).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([key, value]) => {
      const twin = entries.find(([other]) => other !== key && optionKey(other) === optionKey(key));
      if (twin) throw new UsageError(`${path}: "${key}" and "${twin[0]}" are the same option. Keep one.`);
      const option = OPTIONS.find(({ name }) => optionKey(name) === optionKey(key));
      if (!option) {
        throw new UsageError(
          `${path}: "${key}" is not an option. Choose from ${OPTIONS.map(({ name }) => name).join(", ")}.`,
        );
      }
      if (!option.test(value)) throw new UsageError(`${path}: "${key}" must be ${option.description}.`);
      return [option.name, option.name === "fields" && Array.isArray(value) ? parseFields(value) : value];
    }),
  );
}

type WithRecipe = FieldOptions & { recipe?: string };

function merged<Options extends WithRecipe>(recipe: FieldOptions, options: Options): Options {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
  const both = (name: "drop" | "optional"): string[] => [...listOf(recipe[name]), ...listOf(options[name])];
  const fields = { ...recipe.fields, ...options.fields };
  return { ...recipe, ...given, fields, drop: both("drop"), optional: both("optional") };
}

/** The options, with their recipe's where they give none, field by field. `drop` and `optional` add to the recipe's. */
export function withRecipe<Options extends WithRecipe>(options: Options): Options {
  if (options.recipe === undefined) return options;
  const { pages: _, ...recipe } = readRecipe(options.recipe);
  return merged(recipe, options);
}

/** The same, and the recipe's `pages` too, unless other inputs are named. */
export function withRecipePages<Options extends WithRecipe>(named: Inputs, options: Options): [Inputs, Options] {
  if (options.recipe === undefined) return [named, options];
  const { pages, ...recipe } = readRecipe(options.recipe);
  const list: unknown[] = [named].flat();
  if (!pages && list.length === 0) {
    throw new UsageError(`The recipe ${options.recipe} names no pages. Give URLs, files, folders or tables before it.`);
  }
  const { inputs = [], ...choice } = pages ?? {};
  const own = listOf(inputs);
  const isOwn = list.length === 0 || (list.length === own.length && own.every((input, at) => input === list[at]));
  return isOwn ? [own, merged({ ...recipe, ...choice }, options)] : [named, merged(recipe, options)];
}
