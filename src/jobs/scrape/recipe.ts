import { readFileSync } from "node:fs";
import { decodeText } from "../../formats/text.js";
import { messageOf, UsageError } from "../../model/errors.js";
import { listOf } from "../../run/settings.js";
import { type FieldOptions, parseFields } from "./plan.js";

const RECIPE_VERSION = 1;

const isText = (value: unknown): boolean => typeof value === "string";
const isTexts = (value: unknown): boolean => isText(value) || (Array.isArray(value) && value.every(isText));
const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const KINDS: [description: string, test: (value: unknown) => boolean, options: string][] = [
  [
    "true or false",
    (value) => typeof value === "boolean",
    "split html article panel changes diff unique keepGoing render assets",
  ],
  ["a number", (value) => typeof value === "number", "version maxEmpty rate timeout connections delay threads scroll"],
  ["text", isText, "each table join encoding column atColumn within per pick scope mode collection userAgent waitFor"],
  ["a date", (value) => isText(value) || typeof value === "number", "from to at"],
  ["text or a list of texts", isTexts, "drop optional containing carry via archive originals"],
  [
    'like {"title": "h1", "author": [".by", "//address"]}',
    (value) => (isObject(value) ? Object.values(value).every(isTexts) : Array.isArray(value) && isTexts(value)),
    "fields",
  ],
];
const OPTIONS = KINDS.flatMap(([description, test, names]) =>
  names.split(" ").map((name) => ({ name, description, test })),
);

function readRecipe(path: string): Record<string, unknown> {
  let json: unknown;
  try {
    json = JSON.parse(decodeText(readFileSync(path)));
  } catch (error) {
    throw new UsageError(`The recipe ${path} can't be read as JSON: ${messageOf(error)}.`);
  }
  if (!isObject(json))
    throw new UsageError(`The recipe ${path} must be one JSON object, such as {"fields": {"title": "h1"}}.`);
  if ("version" in json && Number(json.version) > RECIPE_VERSION) {
    throw new UsageError(`The recipe ${path} is for a newer backtrawl (version ${json.version}). Upgrade to use it.`);
  }
  const entries = Object.entries(json).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([key, value]) => {
      const option = OPTIONS.find(({ name }) => name.toLowerCase() === key.toLowerCase().replace(/[-_ ]/g, ""));
      if (!option) {
        throw new UsageError(
          `${path}: "${key}" is no option. Choose from ${OPTIONS.map(({ name }) => name).join(", ")}.`,
        );
      }
      if (!option.test(value)) throw new UsageError(`${path}: "${key}" must be ${option.description}.`);
      return [option.name, option.name === "fields" && Array.isArray(value) ? parseFields(value) : value];
    }),
  );
}

/** The options, with their recipe's where they give none, field by field. `drop` and `optional` add to the recipe's. */
export function withRecipe<Options extends FieldOptions & { recipe?: string }>(options: Options): Options {
  if (options.recipe === undefined) return options;
  const recipe: FieldOptions = readRecipe(options.recipe);
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options;
  const both = (name: "drop" | "optional"): string[] => [...listOf(recipe[name]), ...listOf(options[name])];
  const fields = { ...recipe.fields, ...options.fields };
  return { ...recipe, ...given, fields, drop: both("drop"), optional: both("optional") };
}
