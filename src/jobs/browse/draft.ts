// The scrape that the user is building, as one job. The table, the command and the recipe are all made from that job.
import { posixQuoted } from "../../formats/shell.js";
import { UsageError } from "../../model/errors.js";
import { flagOf, listOf } from "../../run/settings.js";
import { type FieldOptions, parseFields } from "../scrape/plan.js";
import type { RecipePages } from "../scrape/recipe.js";
import type { CaptureSource, JobReading, PageSample, PageScope } from "./source.js";

export interface ScrapeDraft extends PageScope {
  /** As `-f` takes them: `title=h1`. */
  fields: string[];
  optional: string[];
  each?: string;
  keepGoing?: boolean;
}

/** What to take from each page. */
type DraftFields = FieldOptions<Record<string, string[]>> & { keepGoing?: true };

export interface DraftJob {
  inputs: string[];
  /** The options that choose the pages. */
  pages: JobReading["options"] & { mime?: string };
  fields: DraftFields;
}

/** Whether the pages come from a listing, and not from files that are read whole. */
export const isListed = ({ collections }: CaptureSource, { scope }: PageScope): boolean =>
  scope !== "all" || !collections;

export const fieldOptionsOf = ({ fields, each, optional, keepGoing }: ScrapeDraft): DraftFields => ({
  each: each || undefined,
  fields: parseFields(fields),
  optional: optional[0] ? optional : undefined,
  keepGoing: keepGoing || undefined,
});

/** What else than pages lies in scope. */
type OtherCaptures = Pick<PageSample, "otherTypes" | "hasMore">;

export function jobOf(source: CaptureSource, draft: ScrapeDraft, { otherTypes, hasMore }: OtherCaptures): DraftJob {
  const { inputs, options } = source.reading(draft);
  // From a listing, `scrape` would count each image as a page that failed.
  const mime =
    isListed(source, draft) && (hasMore || otherTypes.some(Boolean)) ? "text/html,application/xhtml+xml" : undefined;
  return { inputs, pages: { ...options, mime }, fields: fieldOptionsOf(draft) };
}

/** What `scrape --recipe` reads. Its pages count only where the command names no others. */
export const recipeOf = ({ inputs, pages, fields }: DraftJob): DraftFields & { version: 1; pages: RecipePages } => ({
  version: 1,
  ...fields,
  pages: { inputs, ...pages },
});

const flagsOf = (options: object): string[] =>
  Object.entries(options).flatMap(([name, value]) =>
    listOf(value).flatMap((one) => (one === true ? [flagOf(name)] : [flagOf(name), String(one)])),
  );

export function commandOf({ inputs, pages, fields: { each, fields = {}, ...rest } }: DraftJob): string {
  const named = Object.entries(fields).flatMap(([name, list]) => list.flatMap((one) => ["-f", `${name}=${one}`]));
  const words = ["scrape", ...inputs, ...flagsOf({ ...pages, each }), ...named, ...flagsOf(rest), "-o", "scraped.csv"];
  // A terminal acts on these while the command is pasted, whatever the quotes.
  if (words.some((word) => /\p{Cc}/u.test(word)))
    throw new UsageError("A field or path holds a control character. Take it out.");
  return ["backtrawl", ...words].map(posixQuoted).join(" ");
}
