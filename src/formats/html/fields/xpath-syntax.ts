import { COLON, xmlName } from "./xml-names.js";
import { call, type Expression, signatureOf } from "./xpath-functions.js";
import { pathCode, type Root, type Step, stepsCode } from "./xpath-paths.js";
import { isLiteral, isName, isNumber, Tokens } from "./xpath-tokens.js";

/** What an expression looks at besides the shape of the tree. The rest of a page need not be copied for it. */
export interface Needs {
  text: boolean;
  /** XML names, or `*` for all. */
  attributes: Set<string>;
}

export interface Translation extends Expression {
  needs: Needs;
  /** The paths to the elements whose text it selects: `//div` for `//div//text()`. */
  textStarts: string[];
}

const AXES =
  /^(?:(?:ancestor|descendant)(?:-or-self)?|(?:following|preceding)(?:-sibling)?|attribute|child|parent|self)$/;
const NODE_TYPES = ["node", "text", "comment", "processing-instruction"];
const OPERATORS = ["or", "and", "=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "div", "mod"];

/** Reads XPath 1.0's grammar and writes it out again. Operators keep their order, so precedence is left to libxml2. */
class Translator {
  readonly needs: Needs = { text: false, attributes: new Set() };
  readonly textStarts: string[] = [];
  private predicateDepth = 0;

  constructor(
    private readonly tokens: Tokens,
    private readonly root: Root,
  ) {}

  expression(): Expression {
    let last = this.operand();
    let whole = last;
    for (let operator = this.tokens.take(...OPERATORS); operator; operator = this.tokens.take(...OPERATORS)) {
      const next = this.operand();
      if (operator !== "or" && operator !== "and") this.readAsText([last, next]);
      whole = { code: `${whole.code} ${operator} ${next.code}`, type: "scalar" };
      last = next;
    }
    return whole;
  }

  private readAsText(values: Expression[]): void {
    if (values.length === 0 || values.some(({ type }) => type === "nodes")) this.needs.text = true;
  }

  private operand(): Expression {
    if (this.tokens.take("-")) {
      const value = this.operand();
      this.readAsText([value]);
      return { code: `- ${value.code}`, type: "scalar" };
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
  private get currentRoot(): Root {
    return this.predicateDepth > 0 ? "page" : this.root;
  }

  private path(): Expression {
    const primary = this.primary();
    const filter = primary ? this.predicates() : "";
    const steps: Step[] = [];
    if (!primary && this.tokens.peek() === "/" && /^[)\]|,=]?$/.test(this.tokens.peek(1))) this.tokens.next();
    else if (!primary && !this.tokens.peek().startsWith("/")) steps.push(this.step(""));
    while (this.tokens.peek().startsWith("/")) steps.push(this.step(this.tokens.next() as Step["slash"]));
    const type = steps.at(-1)?.axis === "attribute" ? "attributes" : "nodes";
    if (primary?.type === "scalar" && (filter || steps.length > 0))
      throw new Error("only a path can go on with / or [");
    const codeOf = (part: Step[]): string => {
      return primary ? primary.code + filter + stepsCode(part) : pathCode(part, this.currentRoot);
    };
    if (this.predicateDepth === 0 && /^(text|node)\(/.test(steps.at(-1)?.test ?? "")) {
      this.textStarts.push(codeOf(steps.slice(0, -1)));
    }
    return { code: codeOf(steps), type: primary && steps.length === 0 ? primary.type : type };
  }

  private primary(): Expression | undefined {
    const token = this.tokens.peek();
    if (isLiteral(token) || isNumber(token)) return { code: this.tokens.next(), type: "scalar" };
    if (this.tokens.take("(")) {
      const { code, type } = this.expression();
      this.tokens.expect(")");
      return { code: `(${code})`, type };
    }
    if (!isName(token) || this.tokens.peek(1) !== "(" || NODE_TYPES.includes(token)) return undefined;
    const [, , reads] = signatureOf(this.tokens.next());
    this.tokens.expect("(");
    const values = this.tokens.peek() === ")" ? [] : [this.expression()];
    while (this.tokens.take(",")) values.push(this.expression());
    this.tokens.expect(")");
    if (reads === "text") this.readAsText(values);
    if (token === "id" || token === "lang") this.needs.attributes.add(token).add(`xml${COLON}${token}`);
    return call(token, values, this.currentRoot === "page" ? "//*" : "descendant-or-self::*");
  }

  private step(slash: Step["slash"]): Step {
    const dots = this.tokens.take(".", "..");
    if (dots) return { slash, axis: dots === "." ? "self" : "parent", test: "node()", predicates: this.predicates() };
    const axis = this.axis();
    const test = this.nodeTest();
    if (axis === "attribute") this.needs.attributes.add(/[*(]/.test(test) ? "*" : test);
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
export function translateXPath(source: string, root: Root): Translation {
  const tokens = new Tokens(source);
  const translator = new Translator(tokens, root);
  const expression = translator.expression();
  tokens.expect("");
  return { ...expression, needs: translator.needs, textStarts: translator.textStarts };
}
