// Runs XPath on the page's own tree, which saves copying it for libxml2. It takes an expression only if it gives just
// what libxml2 gives, and a seeded test holds the two together.
import { attributeOf, type Element, isElement, nameOf, type Parent } from "../../tree.js";
import { isAttribute } from "../matches.js";
import { type PageIndex, pageOf } from "../page-index.js";
import { nameIn } from "./axes.js";
import { needsLibxml2, readsPosition } from "./fallback.js";
import { ARITHMETIC, COMPARISONS, type Comparison, FUNCTIONS, of, ofBoth, type Scalar } from "./functions.js";
import { compileStep, type Evaluate, filtered, type NodeSet, type Predicate, union } from "./steps.js";
import { type Expression, isNumeric, type Path, parseXPath, selectsNodes } from "./syntax.js";
import { numberIn, stringValue, xmlName, xmlText } from "./xml-view.js";

export type XPathResult = NodeSet | Scalar;
export type XPathSearch = (scope: Parent) => XPathResult;

const CONTEXT_NODE = parseXPath(".");

function xmlNameOf([first]: NodeSet): string {
  if (!first) return "";
  return isAttribute(first) ? xmlName(nameOf(first.attribute)) : isElement(first) ? xmlName(first.tagName) : "";
}

/** For `@name`, reads the value without making a list of nodes. Most predicates ask for nothing else. */
function attributeReader(expression: Expression): Evaluate<string | undefined> | undefined {
  const [step, second] = expression.kind === "path" && !expression.start ? expression.steps : [];
  const name = step?.slash === "" && step.axis === "attribute" && step.predicates.length === 0 && nameIn(step);
  if (!name || second) return undefined;
  return (part) => {
    const attribute = "attrs" in part ? attributeOf(part, name) : undefined;
    return attribute && xmlText(attribute.value);
  };
}

/** Turns expressions into functions, each of the type that its place asks for. */
class Compiler {
  constructor(private readonly index: PageIndex) {}

  value(expression: Expression): Evaluate<XPathResult> {
    switch (expression.kind) {
      case "literal":
      case "number": {
        const { kind, token } = expression;
        const constant = kind === "literal" ? token.slice(1, -1) : numberIn(token);
        return () => constant;
      }
      case "group":
        return this.value(expression.inner);
      case "negation":
        return of(this.number(expression.inner), (value) => -value);
      case "operation":
        return this.operation(expression.operator, expression.left, expression.right);
      case "call":
        return this.call(expression.name, expression.values);
      case "path":
        return this.path(expression, false);
    }
  }

  private nodes(expression: Expression): Evaluate<NodeSet> {
    return this.value(expression) as Evaluate<NodeSet>;
  }

  private text(expression: Expression): Evaluate<string> {
    const attribute = attributeReader(expression);
    if (attribute) return (part, position, size) => attribute(part, position, size) ?? "";
    if (selectsNodes(expression)) return of(this.nodes(expression), (nodes) => (nodes[0] ? stringValue(nodes[0]) : ""));
    const value = this.value(expression);
    return expression.type === "text" ? (value as Evaluate<string>) : of(value, String);
  }

  private number(expression: Expression): Evaluate<number> {
    if (isNumeric(expression)) return this.value(expression) as Evaluate<number>;
    return expression.type === "boolean" ? of(this.value(expression), Number) : of(this.text(expression), numberIn);
  }

  private boolean(expression: Expression): Evaluate<boolean> {
    if (expression.kind === "group") return this.boolean(expression.inner);
    if (expression.type === "boolean") return this.value(expression) as Evaluate<boolean>;
    if (!selectsNodes(expression)) return of(this.value(expression), Boolean);
    const attribute = attributeReader(expression);
    if (attribute) return (part, position, size) => attribute(part, position, size) !== undefined;
    const nodes = expression.kind === "path" ? this.path(expression, true) : this.nodes(expression);
    return (part, position, size) => nodes(part, position, size).length > 0;
  }

  private operation(operator: string, left: Expression, right: Expression): Evaluate<XPathResult> {
    if (operator === "|") return ofBoth(this.nodes(left), this.nodes(right), (a, b) => union(a, b, this.index));
    const arithmetic = ARITHMETIC[operator];
    if (arithmetic) return ofBoth(this.number(left), this.number(right), arithmetic);
    const compare = COMPARISONS[operator];
    if (compare) return this.comparison(compare, operator === "=" || operator === "!=", left, right);
    const [a, b] = [this.boolean(left), this.boolean(right)];
    if (operator === "or") return (part, position, size) => a(part, position, size) || b(part, position, size);
    return (part, position, size) => a(part, position, size) && b(part, position, size);
  }

  private comparison(compare: Comparison, isEquality: boolean, left: Expression, right: Expression): Evaluate<boolean> {
    const sides = [left, right];
    if (isEquality && sides.some(({ type }) => type === "boolean")) {
      return ofBoth(this.boolean(left), this.boolean(right), compare);
    }
    const asText = isEquality && !sides.some(isNumeric);
    if (!selectsNodes(left)) {
      if (selectsNodes(right)) return this.comparison((a, b) => compare(b, a), isEquality, right, left);
      if (asText) return ofBoth(this.text(left), this.text(right), compare);
      return ofBoth(this.number(left), this.number(right), compare);
    }
    const nodes = this.nodes(left);
    if (selectsNodes(right)) {
      return ofBoth(nodes, this.nodes(right), (ones, others) => {
        const texts = new Set(others.map((other) => stringValue(other)));
        return ones.some((one) => texts.has(stringValue(one)));
      });
    }
    if (asText) {
      const attribute = attributeReader(left);
      if (attribute)
        return ofBoth(attribute, this.text(right), (value, text) => value !== undefined && compare(value, text));
      return ofBoth(nodes, this.text(right), (all, text) =>
        all.some((one) => compare(stringValue(one, text.length), text)),
      );
    }
    return ofBoth(nodes, this.number(right), (all, number) =>
      all.some((one) => compare(numberIn(stringValue(one)), number)),
    );
  }

  private call(name: string, values: Expression[]): Evaluate<Scalar> {
    const at = (place: number): Expression => values[place] ?? CONTEXT_NODE;
    if (name === "position") return (_, position) => position;
    if (name === "last") return (_, __, size) => size;
    if (name === "count") return of(this.nodes(at(0)), ({ length }) => length);
    if (name === "name" || name === "local-name") return of(this.nodes(at(0)), xmlNameOf);
    if (name === "namespace-uri") return () => "";
    if (name === "sum") {
      return of(this.nodes(at(0)), (nodes) => nodes.reduce((sum, node) => sum + numberIn(stringValue(node)), 0));
    }
    return (FUNCTIONS[name] as (typeof FUNCTIONS)[string])({
      count: values.length,
      text: (place) => this.text(at(place)),
      number: (place) => this.number(at(place)),
      boolean: (place) => this.boolean(at(place)),
    });
  }

  private predicate(expression: Expression): Predicate {
    if (expression.kind === "group") return this.predicate(expression.inner);
    if (!isNumeric(expression)) return { holds: this.boolean(expression), counts: readsPosition(expression) };
    const wanted = this.number(expression);
    return {
      holds: (part, position, size) => wanted(part, position, size) === position,
      counts: true,
      only: expression.kind === "number" ? numberIn(expression.token) : undefined,
    };
  }

  private start({ start, filters, steps }: Path): Evaluate<NodeSet> {
    if (start) {
      const predicates = filters.map((filter) => this.predicate(filter));
      return of(this.nodes(start), (nodes) => filtered(nodes, predicates));
    }
    if (steps[0]?.slash === "") return (part) => [part];
    return (part) => [pageOf(isAttribute(part) ? part.owner : part)];
  }

  private path(path: Path, anyOne: boolean): Evaluate<NodeSet> {
    let nodes = this.start(path);
    for (const step of path.steps) {
      const predicates = step.predicates.map((predicate) => this.predicate(predicate));
      const take = compileStep(step, predicates, this.index);
      const from = nodes;
      const mayStop = anyOne && step === path.steps.at(-1);
      nodes = (part, position, size) => take(from(part, position, size), mayStop);
    }
    if (path.start || path.steps[0]?.slash === "") return nodes;
    // In a predicate, a path from the top would be searched anew for every node.
    return (part) => this.index.once(nodes, () => nodes(part, 0, 0));
  }
}

/** Takes the code of a `Translation`. Undefined if that is for libxml2. */
export function compileDirect(code: string, index: PageIndex): XPathSearch | undefined {
  const expression = parseXPath(code);
  if (needsLibxml2(expression)) return undefined;
  const evaluate = new Compiler(index).value(expression);
  return (scope) => evaluate(isElement(scope) ? scope : (scope.childNodes.find(isElement) as Element), 1, 1);
}
