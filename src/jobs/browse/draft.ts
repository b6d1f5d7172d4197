import { UsageError } from "../../model/errors.js";
import { webUrl } from "../../model/urls.js";
import { oneOf } from "../../run/settings.js";
import { type FieldOptions, parseFields } from "../scrape/plan.js";
import type { Holdings } from "./holdings.js";

/** A scrape in the making. */
export interface Draft {
  /** As `-f` takes them: `title=h1`. */
  fields: string[];
  optional: string[];
  each?: string;
  /** The pages to read: those of `url`, those that start with it, or all. */
  scope: "exact" | "prefix" | "all";
  url: string;
}

export function scopeOf(text: string): Draft["scope"] {
  return oneOf("The scope", text, ["exact", "prefix", "all"]);
}

/** What `scrape --recipe` reads. It names no input, so it serves for other collections and for live pages too. */
export function recipeOf({ fields, each, optional }: Draft): FieldOptions & { version: 1 } {
  return {
    version: 1,
    fields: parseFields(fields),
    each: each || undefined,
    optional: optional[0] ? optional : undefined,
  };
}

/** One word for a POSIX shell. zsh gives a meaning to a word that starts with `=`. */
const quoted = (word: string): string =>
  /^[\w/.-][\w/.:=,+@%-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandLine(words: string[]): string {
  // A terminal acts on these while the command is pasted, whatever the quotes.
  if (words.some((word) => /\p{Cc}/u.test(word)))
    throw new UsageError("A field or path holds a control character. Take it out.");
  return ["backtrawl", ...words].map(quoted).join(" ");
}

function listingOf({ sources, urls }: Holdings, { scope, url }: Draft): string[] {
  const address = webUrl(url)?.href;
  if (!address) throw new UsageError(`"${url}" is no URL. Write it with https:// in front.`);
  // A date is what makes `scrape` list a URL's captures, and not fetch today's page.
  const from = urls.totals.by.day[0]?.[0].slice(0, 4) ?? "1990";
  const archives = sources.flatMap(({ path }) => ["--archive", path]);
  return [address, ...(scope === "prefix" ? ["--scope", scope] : []), "--from", from, "--per", "all", ...archives];
}

/** The command that scrapes all pages in scope. `otherTypes` are those in scope besides HTML; one may be empty. */
export function commandOf(holdings: Holdings, draft: Draft, otherTypes: string[]): string {
  const scrape = (inputs: string[]): string =>
    commandLine([
      ...["scrape", ...inputs],
      ...(draft.each ? ["--each", draft.each] : []),
      ...draft.fields.flatMap((field) => ["-f", field]),
      ...draft.optional.flatMap((name) => ["--optional", name]),
      ...["-o", "scraped.csv"],
    ]);
  if (draft.scope === "all") return scrape(holdings.sources.map(({ path }) => path));
  if (!otherTypes.some(Boolean)) return scrape(listingOf(holdings, draft));
  // From a listing, `scrape` would count each image as a page that failed.
  const types = `text/html,application/xhtml+xml${otherTypes.includes("") ? ",unk" : ""}`;
  const pages = commandLine(["mementos", ...listingOf(holdings, draft), "--mime", types]);
  return `${pages} | ${scrape(["-"])}`;
}
