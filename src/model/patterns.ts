// The regular expressions that users give, for every flag that takes one.
import { messageOf, UsageError } from "./errors.js";

/** A regular expression, or several of which one must match. Text that begins with `(?i)` matches in any letter case. */
export type Patterns = string | RegExp | readonly (string | RegExp)[];

export interface PatternOptions {
  /** Lets every regular expression match in any letter case. */
  ignoreCase?: boolean;
}

/** A checked expression as plain data, which can go to a thread or into a file. */
export type Pattern = [source: string, flags: string];

// Paths look like this too, so only the usual flags count: `/news/`, `/en/us` and `/static/img` are ordinary expressions.
const WITH_SLASHES = /^\/(.+)\/(g|i|gi|ig|gm|iu|gim|gmi|giu)$/s;

const quoted = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

function refuseSlashes(flag: string, text: string): void {
  const [, inner, flags] = WITH_SLASHES.exec(text) ?? [];
  if (!inner || !flags) return;
  throw new UsageError(
    `${flag} ${quoted(text)} would look for the slashes and the "${flags}" too. ` +
      `Write ${flag} ${quoted(inner)}${flags.includes("i") ? " -i" : ""}, or ${quoted(`\\${text}`)} if they are part of a path.`,
  );
}

function patternOf(flag: string, given: string | RegExp, ignoreCase: boolean): Pattern {
  const text = given instanceof RegExp ? given.source : String(given);
  refuseSlashes(flag, text);
  const source = text.replace(/^\(\?i\)/, "");
  // A global or sticky expression remembers where it stopped, and would miss every other match.
  const own = given instanceof RegExp ? given.flags.replace(/[gy]/g, "") : "";
  const flags = (ignoreCase || source !== text) && !own.includes("i") ? `${own}i` : own;
  try {
    const compiled = new RegExp(source, flags);
    return [compiled.source, compiled.flags];
  } catch (cause) {
    const hint = source.startsWith("*") ? " For any text, write .* instead of *." : "";
    throw new UsageError(`${flag} is not a regular expression. ${messageOf(cause)}.${hint}`, { cause });
  }
}

/** Checks the expressions that were given for `flag`. */
export function patternsOf(
  flag: string,
  given: Patterns | undefined,
  { ignoreCase = false }: PatternOptions,
): Pattern[] {
  return [given ?? []].flat().map((one) => patternOf(flag, one, ignoreCase));
}

/** Tests whether any of the patterns is found in a text. With no patterns, the answer is `ifNone`. */
export function matchesAny(patterns: readonly Pattern[], ifNone = true): (text: string) => boolean {
  const compiled = patterns.map(([source, flags]) => new RegExp(source, flags));
  return compiled.length === 0 ? () => ifNone : (text) => compiled.some((pattern) => pattern.test(text));
}
