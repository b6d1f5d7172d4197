const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\-]*`;
const TOKEN = new RegExp(
  String.raw`\s*("[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|${NAME}(?::${NAME})*(?::\*)?|::|\/\/|\.\.|[!<>]=|\S)`,
  "guy",
);

export const isLiteral = (token: string): boolean => /^["']./s.test(token);
export const isName = (token: string): boolean => /^[\p{L}_]/u.test(token);
export const isNumber = (token: string): boolean => /^\.?\d/.test(token);

const LATER_SYNTAX = /^(?:\$|,|\?|!|if|for|let|some|every|eq|ne|lt|le|gt|ge|is|to|idiv|union|intersect|except|cast)$/;

/** The tokens of an XPath expression, and a place among them. Past the end, a token is "". */
export class Tokens {
  private readonly tokens: string[];
  private index = 0;

  constructor(source: string) {
    this.tokens = [...source.matchAll(TOKEN)].map((match) => match[1] ?? "");
  }

  peek(ahead = 0): string {
    return this.tokens[this.index + ahead] ?? "";
  }

  next(): string {
    return this.tokens[this.index++] ?? "";
  }

  /** Takes the next token if it is one of these. */
  take(...wanted: string[]): string | undefined {
    return wanted.includes(this.peek()) ? this.next() : undefined;
  }

  expect(token: string): void {
    if (this.take(token) === undefined) throw this.unexpected(token ? `"${token}"` : "the end");
  }

  unexpected(expected: string): Error {
    const token = this.peek();
    if (token === "") return new Error(`it ends where ${expected} is expected`);
    if (token === '"' || token === "'") return new Error("a quotation mark is not closed");
    const later = [token, this.peek(-1)].some((word) => LATER_SYNTAX.test(word)) || token === "(";
    return new Error(`it has "${token}" where ${expected} is expected${later ? " (only XPath 1.0 is read)" : ""}`);
  }
}
