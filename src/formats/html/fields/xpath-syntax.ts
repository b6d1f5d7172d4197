import {
  COLON,
  call,
  type Expression,
  isLiteral,
  type PathRoot,
  type PathStep,
  pathCode,
  signatureOf,
  stepsCode,
  xmlName,
} from "./xpath-code.js";

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\-]*`;
const TOKEN = new RegExp(
  String.raw`\s*("[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|${NAME}(?::${NAME})*(?::\*)?|::|\/\/|\.\.|[!<>]=|\S)`,
  "guy",
);

const isName = (token: string): boolean => /^[\p{L}_]/u.test(token);
const isNumber = (token: string): boolean => /^\.?\d/.test(token);

const LATER_SYNTAX = /^(?:\$|,|\?|!|if|for|let|some|every|eq|ne|lt|le|gt|ge|is|to|idiv|union|intersect|except|cast)$/;

/** The tokens of an XPath expression, and a place among them. Past the end, a token is "". */
class Tokens {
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

/** What an expression looks at besides the shape of the tree. The rest of a page need not be copied for it. */
export interface XPathReads {
  text: boolean;
  /** XML names, or `*` for all. */
  attributes: Set<string>;
}

export interface Translation extends Expression {
  reads: XPathReads;
  /** The paths to the elements whose text it selects: `//div` for `//div//text()`. */
  textStarts: string[];
}

const AXES =
  /^(?:(?:ancestor|descendant)(?:-or-self)?|(?:following|preceding)(?:-sibling)?|attribute|child|parent|self)$/;
const NODE_TYPES = ["node", "text", "comment", "processing-instruction"];
const ARITHMETIC = ["+", "-", "*", "div", "mod"];
const OPERATORS = ["or", "and", "=", "!=", "<", "<=", ">", ">=", ...ARITHMETIC];

/** Reads XPath 1.0's grammar and writes it out again. Operators keep their order, so precedence is left to libxml2. */
class Translator {
  readonly reads: XPathReads = { text: false, attributes: new Set() };
  readonly textStarts: string[] = [];
  private predicateDepth = 0;

  constructor(
    private readonly tokens: Tokens,
    private readonly root: PathRoot,
  ) {}

  expression(): Expression {
    let last = this.operand();
    let whole = last;
    let isCondition = false;
    for (let operator = this.tokens.take(...OPERATORS); operator; operator = this.tokens.take(...OPERATORS)) {
      const next = this.operand();
      if (operator !== "or" && operator !== "and") this.readAsText([last, next]);
      // Arithmetic binds tightest, so any other operator decides what the whole is.
      isCondition ||= !ARITHMETIC.includes(operator);
      whole = {
        code: `${whole.code} ${operator} ${next.code}`,
        type: "scalar",
        computes: isCondition ? "boolean" : "number",
      };
      last = next;
    }
    return whole;
  }

  private readAsText(values: Expression[]): void {
    if (values.length === 0 || values.some(({ type }) => type === "nodes")) this.reads.text = true;
  }

  private operand(): Expression {
    if (this.tokens.take("-")) {
      const value = this.operand();
      this.readAsText([value]);
      return { code: `- ${value.code}`, type: "scalar", computes: "number" };
    }
    let union = this.path();
    while (this.tokens.take("|")) {
      const next = this.path();
      if (union.type === "scalar" || next.type === "scalar") throw new Error('"|" joins paths only');
      union = { code: `${union.code} | ${next.code}`, type: union.type === next.type ? next.type : "nodes" };
    }
    return union;
  }

  /** In a predicate the container is out of reach, so a leading slash means the page. */
  private get currentRoot(): PathRoot {
    return this.predicateDepth > 0 ? "page" : this.root;
  }

  private path(): Expression {
    const primary = this.primary();
    const filter = primary ? this.predicates() : "";
    const steps: PathStep[] = [];
    if (!primary && this.tokens.peek() === "/" && /^[)\]|,=]?$/.test(this.tokens.peek(1))) this.tokens.next();
    else if (!primary && !this.tokens.peek().startsWith("/")) steps.push(this.step(""));
    while (this.tokens.peek().startsWith("/")) steps.push(this.step(this.tokens.next() as PathStep["slash"]));
    const type = steps.at(-1)?.axis === "attribute" ? "attributes" : "nodes";
    if (primary?.type === "scalar" && (filter || steps.length > 0))
      throw new Error("only a path can go on with / or [");
    const codeOf = (part: PathStep[]): string => {
      return primary ? primary.code + filter + stepsCode(part) : pathCode(part, this.currentRoot);
    };
    if (this.predicateDepth === 0 && /^(text|node)\(/.test(steps.at(-1)?.test ?? "")) {
      this.textStarts.push(codeOf(steps.slice(0, -1)));
    }
    return { ...(primary && steps.length === 0 ? primary : { type }), code: codeOf(steps) };
  }

  private primary(): Expression | undefined {
    const token = this.tokens.peek();
    if (isLiteral(token)) return { code: this.tokens.next(), type: "scalar" };
    if (isNumber(token)) return { code: this.tokens.next(), type: "scalar", computes: "number" };
    if (this.tokens.take("(")) {
      const inner = this.expression();
      this.tokens.expect(")");
      return { ...inner, code: `(${inner.code})` };
    }
    if (!isName(token) || this.tokens.peek(1) !== "(" || NODE_TYPES.includes(token)) return undefined;
    const [, , takes] = signatureOf(this.tokens.next());
    this.tokens.expect("(");
    const values = this.tokens.peek() === ")" ? [] : [this.expression()];
    while (this.tokens.take(",")) values.push(this.expression());
    this.tokens.expect(")");
    if (takes === "text") this.readAsText(values);
    if (token === "id" || token === "lang") this.reads.attributes.add(token).add(`xml${COLON}${token}`);
    return call(token, values, this.currentRoot === "page" ? "//*" : "descendant-or-self::*");
  }

  private step(slash: PathStep["slash"]): PathStep {
    const dots = this.tokens.take(".", "..");
    if (dots) return { slash, axis: dots === "." ? "self" : "parent", test: "node()", predicates: this.predicates() };
    const axis = this.axis();
    const test = this.nodeTest();
    if (axis === "attribute") this.reads.attributes.add(/[*(]/.test(test) ? "*" : test);
    return { slash, axis, test, predicates: this.predicates() };
  }

  private axis(): string {
    if (this.tokens.take("@")) return "attribute";
    if (this.tokens.peek(1) !== "::") return "child";
    const axis = this.tokens.next();
    if (!AXES.test(axis)) throw new Error(`"${axis}::" is not an axis that HTML has`);
    this.tokens.next();
    return axis;
  }

  private nodeTest(): string {
    if (this.tokens.take("*")) return "*";
    if (!isName(this.tokens.peek())) throw this.tokens.unexpected("a name");
    const name = this.tokens.next();
    if (name.endsWith(":*")) return `*[starts-with(name(), '${xmlName(name.slice(0, -1))}')]`;
    if (!this.tokens.take("(")) return xmlName(name);
    if (!NODE_TYPES.includes(name)) {
      signatureOf(name);
      throw new Error(`in XPath 1.0 a function can't be a step: put the path inside ${name}(…)`);
    }
    if (name === "processing-instruction" && isLiteral(this.tokens.peek())) this.tokens.next();
    this.tokens.expect(")");
    return `${name}()`;
  }

  private predicates(): string {
    let code = "";
    this.predicateDepth++;
    while (this.tokens.take("[")) {
      code += `[${this.expression().code}]`;
      this.tokens.expect("]");
    }
    this.predicateDepth--;
    return code;
  }
}

/** Checks an XPath 1.0 expression and rewrites it for a page's XML copy. Throws an `Error` whose message is the cause. */
export function translateXPath(source: string, root: PathRoot): Translation {
  const tokens = new Tokens(source);
  const translator = new Translator(tokens, root);
  const expression = translator.expression();
  tokens.expect("");
  return { ...expression, reads: translator.reads, textStarts: translator.textStarts };
}
