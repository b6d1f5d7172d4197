// Writes an expression anew, so that on a page seen as XML it means what it does in HTML.
import { type Expression, type Path, type Step, signatureOf } from "./syntax.js";
import { COLON, xmlName } from "./xml-view.js";

/** One step of a path, with names already spelled for XML. */
type PathStep = Omit<Step, "predicates"> & { predicates: string };

/** Where a path that starts with a slash starts: at the page, in a container, or there with the container itself. */
type PathRoot = "page" | "container" | "widened";

/**
 * From a table or one of its sections to the sections that hold its rows. XPath 1.0 has no union of steps, and a
 * union of whole paths would double in length at every nested table.
 */
const TO_SECTIONS = "*[self::tr or self::tbody]/descendant-or-self::tr[1]/../";

/** R and Scrapy add no `tbody`, so their paths step straight between a table and its rows. */
function stepCode({ slash, axis, test, predicates }: PathStep, previous: PathStep | undefined): string {
  if (axis === "parent" && test === "table" && previous?.test === "tr") return `ancestor::table[1]${predicates}`;
  const code = `${axis === "child" ? "" : `${axis}::`}${test}${predicates}`;
  if (axis !== "child" || test !== "tr" || slash === "//") return code;
  if (previous?.test === "table") return `tbody/${code}`;
  return /^t(body|head|foot)$/.test(previous?.test ?? "") ? code : TO_SECTIONS + code;
}

function stepsCode(steps: PathStep[], from = 0): string {
  return steps.map((step, index) => (index < from ? "" : step.slash + stepCode(step, steps[index - 1]))).join("");
}

function selectsElements({ axis, test }: PathStep): boolean {
  return axis !== "attribute" && !test.endsWith(")");
}

/** A location path's code. Inside a container, `//h2` becomes `.//h2`, and `//article/h2` may start at the container. */
function pathCode(steps: PathStep[], root: PathRoot): string {
  const [first, ...rest] = steps;
  if (!first) return root === "page" ? "(/)" : "self::node()";
  // The context of a page is its root element, as in R and Scrapy, but browsers' tools write `html/body`.
  if (first.slash === "" && first.axis === "child" && first.test === "html") return `/${stepsCode(steps)}`;
  if (first.slash === "" || root === "page") return stepsCode(steps);
  const fromContainer = root === "widened" || rest.some(selectsElements);
  if (!fromContainer || first.axis !== "child" || !selectsElements(first)) return `.${stepsCode(steps)}`;
  return `(self::${first.test}${first.predicates} | .${stepsCode([first])})${stepsCode(steps, 1)}`;
}

const lowered = (code: string): string => {
  return `translate(${code}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')`;
};

/** What an expression looks at besides the shape of the tree. The rest of a page need not be copied for it. */
export interface XPathReads {
  text: boolean;
  /** XML names, or `*` for all. */
  attributes: Set<string>;
}

export interface Translation {
  /** Plain XPath 1.0, which both engines read. */
  code: string;
  reads: XPathReads;
  /** The paths to the elements whose text it selects: `//div` for `//div//text()`. */
  textStarts: string[];
}

class Translator {
  readonly reads: XPathReads = { text: false, attributes: new Set() };
  readonly textStarts: string[] = [];
  private predicateDepth = 0;

  constructor(private readonly root: PathRoot) {}

  code(expression: Expression): string {
    switch (expression.kind) {
      case "literal":
      case "number":
        return expression.token;
      case "group":
        return `(${this.code(expression.inner)})`;
      case "negation":
        this.readAsText([expression.inner]);
        return `- ${this.code(expression.inner)}`;
      case "operation": {
        const { left, operator, right } = expression;
        if (!["or", "and", "|"].includes(operator)) this.readAsText([left, right]);
        return `${this.code(left)} ${operator} ${this.code(right)}`;
      }
      case "call":
        return this.call(expression.name, expression.values);
      case "path":
        return this.path(expression);
    }
  }

  private readAsText(values: Expression[]): void {
    if (values.length === 0 || values.some(({ type }) => type === "nodes")) this.reads.text = true;
  }

  /** In a predicate the container is out of reach, so a leading slash means the page. */
  private get currentRoot(): PathRoot {
    return this.predicateDepth > 0 ? "page" : this.root;
  }

  private call(name: string, values: Expression[]): string {
    const [, , , takes] = signatureOf(name);
    if (takes === "text") this.readAsText(values);
    const list = values.map((value) => this.code(value)).join(", ");
    // XML takes ids from a DTD and languages from xml:lang, where HTML has plain attributes.
    if (name === "id" || name === "lang") this.reads.attributes.add(name).add(`xml${COLON}${name}`);
    if (name === "id") {
      const all = this.currentRoot === "page" ? "//*" : "descendant-or-self::*";
      return `(${all}[@id != ''][contains(concat(' ', ${list}, ' '), concat(' ', @id, ' '))])`;
    }
    if (name === "lang") {
      const nearest = `(ancestor-or-self::*/@lang | ancestor-or-self::*/@xml${COLON}lang)[last()]`;
      return `starts-with(concat(${lowered(nearest)}, '-'), concat(${lowered(list)}, '-'))`;
    }
    return /^(local-)?name$/.test(name) ? `translate(${name}(${list}), '${COLON}', ':')` : `${name}(${list})`;
  }

  private path(path: Path): string {
    const start = path.start && this.code(path.start) + this.predicates(path.filters);
    const steps = path.steps.map((step) => this.step(step));
    const codeOf = (part: PathStep[]): string => (start ? start + stepsCode(part) : pathCode(part, this.currentRoot));
    if (this.predicateDepth === 0 && /^(text|node)\(/.test(steps.at(-1)?.test ?? "")) {
      this.textStarts.push(codeOf(steps.slice(0, -1)));
    }
    return codeOf(steps);
  }

  private step(step: Step): PathStep {
    let { test } = step;
    if (test.endsWith(":*")) test = `*[starts-with(name(), '${xmlName(test.slice(0, -1))}')]`;
    else if (!/[*(]/.test(test)) test = xmlName(test);
    if (step.axis === "attribute") this.reads.attributes.add(/[*(]/.test(test) ? "*" : test);
    return { ...step, test, predicates: this.predicates(step.predicates) };
  }

  private predicates(predicates: Expression[]): string {
    this.predicateDepth++;
    const code = predicates.map((predicate) => `[${this.code(predicate)}]`).join("");
    this.predicateDepth--;
    return code;
  }
}

export function translateXPath(expression: Expression, root: PathRoot): Translation {
  const translator = new Translator(root);
  return { code: translator.code(expression), reads: translator.reads, textStarts: translator.textStarts };
}
