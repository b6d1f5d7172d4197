// Reads and checks XPath 1.0.
import type { Computed } from "../matches.js";
import { isLiteral, isName, isNumber, Tokens } from "./tokens.js";

/** `nodes` may hold anything; `attributes` holds nothing else. */
type ValueType = "nodes" | "attributes" | "text" | Computed;

const AXES = [
  "ancestor",
  "ancestor-or-self",
  "attribute",
  "child",
  "descendant",
  "descendant-or-self",
  "following",
  "following-sibling",
  "parent",
  "preceding",
  "preceding-sibling",
  "self",
] as const;

export type Axis = (typeof AXES)[number];

export interface Step {
  /** What stands before it: "" at the start of a relative path. */
  slash: "" | "/" | "//";
  axis: Axis;
  /** A name as it is written, `*`, `prefix:*`, or a type such as `text()`. */
  test: string;
  predicates: Expression[];
}

/** With neither a start nor steps, it is `/`. */
export interface Path {
  kind: "path";
  start?: Expression;
  /** The predicates of `start`. */
  filters: Expression[];
  steps: Step[];
}

export type Expression = { type: ValueType } & (
  | Path
  | { kind: "literal" | "number"; token: string }
  | { kind: "group" | "negation"; inner: Expression }
  | { kind: "call"; name: string; values: Expression[] }
  | { kind: "operation"; operator: string; left: Expression; right: Expression }
);

export const selectsNodes = ({ type }: Expression): boolean => type === "nodes" || type === "attributes";

export const isNumeric = ({ type }: Expression): boolean => type === "integer" || type === "number";

/** The least and most arguments, the result, and whether the arguments are read as text or must be nodes. */
type Signature = [least: number, most: number, gives: ValueType, reads?: "text" | "nodes"];

const FUNCTIONS = new Map<string, Signature>(
  Object.entries<Signature>({
    last: [0, 0, "integer"],
    position: [0, 0, "integer"],
    count: [1, 1, "integer", "nodes"],
    id: [1, 1, "nodes"],
    "local-name": [0, 1, "text", "nodes"],
    "namespace-uri": [0, 1, "text", "nodes"],
    name: [0, 1, "text", "nodes"],
    string: [0, 1, "text", "text"],
    concat: [2, Infinity, "text", "text"],
    "starts-with": [2, 2, "boolean", "text"],
    contains: [2, 2, "boolean", "text"],
    "substring-before": [2, 2, "text", "text"],
    "substring-after": [2, 2, "text", "text"],
    substring: [2, 3, "text", "text"],
    "string-length": [0, 1, "integer", "text"],
    "normalize-space": [0, 1, "text", "text"],
    translate: [3, 3, "text", "text"],
    boolean: [1, 1, "boolean"],
    not: [1, 1, "boolean"],
    true: [0, 0, "boolean"],
    false: [0, 0, "boolean"],
    lang: [1, 1, "boolean", "text"],
    number: [0, 1, "number", "text"],
    sum: [1, 1, "number", "text"],
    floor: [1, 1, "number", "text"],
    ceiling: [1, 1, "number", "text"],
    round: [1, 1, "number", "text"],
  }),
);

export function signatureOf(name: string): Signature {
  const signature = FUNCTIONS.get(name);
  if (!signature) throw new Error(`${name}() is not a function of XPath 1.0`);
  return signature;
}

/** Checks a call, which libxml2 does only once a page reaches it. */
function call(name: string, values: Expression[]): Expression {
  const [least, most, type, reads] = signatureOf(name);
  if (values.length < least || values.length > most) {
    const count = least === most ? least : most === Infinity ? `${least} or more` : `${least} or ${most}`;
    throw new Error(`${name}() takes ${count} argument${count === 1 ? "" : "s"}, not ${values.length}`);
  }
  if ((reads === "nodes" || name === "sum") && !values.every(selectsNodes)) throw new Error(`${name}() takes a path`);
  return { kind: "call", name, values, type };
}

const NODE_TYPES = ["node", "text", "comment", "processing-instruction"];

/** From the loosest to the tightest. */
const OPERATORS: [operators: string[], gives: ValueType][] = [
  [["or"], "boolean"],
  [["and"], "boolean"],
  [["=", "!="], "boolean"],
  [["<", "<=", ">", ">="], "boolean"],
  [["+", "-"], "number"],
  [["*", "div", "mod"], "number"],
];

class Parser {
  constructor(private readonly tokens: Tokens) {}

  expression(level = 0): Expression {
    const [operators, type] = OPERATORS[level] ?? [];
    if (!operators || !type) return this.operand();
    let left = this.expression(level + 1);
    for (let operator = this.tokens.take(...operators); operator; operator = this.tokens.take(...operators)) {
      left = { kind: "operation", operator, left, right: this.expression(level + 1), type };
    }
    return left;
  }

  private operand(): Expression {
    if (this.tokens.take("-")) return { kind: "negation", inner: this.operand(), type: "number" };
    let left = this.path();
    while (this.tokens.take("|")) {
      const right = this.path();
      if (!selectsNodes(left) || !selectsNodes(right)) throw new Error('"|" joins paths only');
      left = { kind: "operation", operator: "|", left, right, type: left.type === right.type ? left.type : "nodes" };
    }
    return left;
  }

  private path(): Expression {
    const start = this.primary();
    const filters = start ? this.predicates() : [];
    const steps: Step[] = [];
    if (!start && this.tokens.peek() === "/" && /^[)\]|,=]?$/.test(this.tokens.peek(1))) this.tokens.next();
    else if (!start && !this.tokens.peek().startsWith("/")) steps.push(this.step(""));
    while (this.tokens.peek().startsWith("/")) steps.push(this.step(this.tokens.next() as Step["slash"]));
    if (start && filters.length + steps.length === 0) return start;
    if (start && !selectsNodes(start)) throw new Error("only a path can go on with / or [");
    const type = start && steps.length === 0 ? start.type : steps.at(-1)?.axis === "attribute" ? "attributes" : "nodes";
    return { kind: "path", start, filters, steps, type };
  }

  private primary(): Expression | undefined {
    const token = this.tokens.peek();
    if (isLiteral(token)) return { kind: "literal", token: this.tokens.next(), type: "text" };
    if (isNumber(token)) return { kind: "number", token: this.tokens.next(), type: "number" };
    if (this.tokens.take("(")) {
      const inner = this.expression();
      this.tokens.expect(")");
      return { kind: "group", inner, type: inner.type };
    }
    if (!isName(token) || this.tokens.peek(1) !== "(" || NODE_TYPES.includes(token)) return undefined;
    signatureOf(this.tokens.next());
    this.tokens.expect("(");
    const isQuoted = isLiteral(this.tokens.peek());
    const values = this.tokens.peek() === ")" ? [] : [this.expression()];
    while (this.tokens.take(",")) values.push(this.expression());
    this.tokens.expect(")");
    const checked = call(token, values);
    if (token === "id" && !isQuoted) throw new Error("id() takes a quoted id");
    return checked;
  }

  private step(slash: Step["slash"]): Step {
    const dots = this.tokens.take(".", "..");
    if (dots) return { slash, axis: dots === "." ? "self" : "parent", test: "node()", predicates: this.predicates() };
    return { slash, axis: this.axis(), test: this.nodeTest(), predicates: this.predicates() };
  }

  private axis(): Axis {
    if (this.tokens.take("@")) return "attribute";
    if (this.tokens.peek(1) !== "::") return "child";
    const name = this.tokens.next();
    const axis = AXES.find((known) => known === name);
    if (!axis) throw new Error(`"${name}::" is not an axis that HTML has`);
    this.tokens.next();
    return axis;
  }

  private nodeTest(): string {
    if (this.tokens.take("*")) return "*";
    if (!isName(this.tokens.peek())) throw this.tokens.unexpected("a name");
    const name = this.tokens.next();
    if (name.endsWith(":*") || !this.tokens.take("(")) return name;
    if (!NODE_TYPES.includes(name)) {
      signatureOf(name);
      throw new Error(`in XPath 1.0 a function can't be a step: put the path inside ${name}(…)`);
    }
    if (name === "processing-instruction" && isLiteral(this.tokens.peek())) this.tokens.next();
    this.tokens.expect(")");
    return `${name}()`;
  }

  private predicates(): Expression[] {
    const predicates: Expression[] = [];
    while (this.tokens.take("[")) {
      predicates.push(this.expression());
      this.tokens.expect("]");
    }
    return predicates;
  }
}

/** Throws an `Error` whose message is the cause. */
export function parseXPath(source: string): Expression {
  const tokens = new Tokens(source);
  const expression = new Parser(tokens).expression();
  tokens.expect("");
  return expression;
}
