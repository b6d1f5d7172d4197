// Writes XPath's names, paths and calls anew, so that on a page's XML copy they mean what they do in HTML.
import { lowerCase } from "../tree.js";

/** Stands for the colon, which XML keeps for namespaces. Capitals are free for such uses, as names have none. */
export const COLON = "C";

/** A name that XML accepts, and reads no namespace into, for any name that HTML accepts. No two share one. */
export function xmlName(name: string): string {
  if (/^[a-z][a-z\d_-]*$/.test(name)) return name === "xmlns" ? "Xxmlns" : name;
  return lowerCase(name).replace(/^[^a-z_]|[^a-z\d_.-]/g, (unit) => (unit === ":" ? COLON : `U${unit.charCodeAt(0)}U`));
}

/** One step of a path, with names already spelled for XML. */
export interface PathStep {
  /** What stands before it: "" at the start of a relative path. */
  slash: "" | "/" | "//";
  axis: string;
  test: string;
  predicates: string;
}

/** Where a path that starts with a slash starts: at the page, in a container, or there with the container itself. */
export type PathRoot = "page" | "container" | "widened";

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

export function stepsCode(steps: PathStep[], from = 0): string {
  return steps.map((step, index) => (index < from ? "" : step.slash + stepCode(step, steps[index - 1]))).join("");
}

function selectsElements({ axis, test }: PathStep): boolean {
  return axis !== "attribute" && !test.endsWith(")");
}

/** A location path's code. Inside a container, `//h2` becomes `.//h2`, and `//article/h2` may start at the container. */
export function pathCode(steps: PathStep[], root: PathRoot): string {
  const [first, ...rest] = steps;
  if (!first) return root === "page" ? "(/)" : "self::node()";
  // The context of a page is its root element, as in R and Scrapy, but browsers' tools write `html/body`.
  if (first.slash === "" && first.axis === "child" && first.test === "html") return `/${stepsCode(steps)}`;
  if (first.slash === "" || root === "page") return stepsCode(steps);
  const fromContainer = root === "widened" || rest.some(selectsElements);
  if (!fromContainer || first.axis !== "child" || !selectsElements(first)) return `.${stepsCode(steps)}`;
  return `(self::${first.test}${first.predicates} | .${stepsCode([first])})${stepsCode(steps, 1)}`;
}

export const isLiteral = (token: string): boolean => /^["']./s.test(token);

/** A checked piece of XPath, as libxml2 is to read it. */
export interface Expression {
  code: string;
  /** `nodes` may hold anything; `attributes` holds nothing else. */
  type: "nodes" | "attributes" | "scalar";
  /** What a scalar is, unless it is text. */
  computes?: Computed;
}

export type Computed = "integer" | "number" | "boolean";

function computedBy(name: string): Computed | undefined {
  if (/^(count|last|position|string-length)$/.test(name)) return "integer";
  if (/^(number|sum|floor|ceiling|round)$/.test(name)) return "number";
  return /^(boolean|not|true|false|contains|starts-with)$/.test(name) ? "boolean" : undefined;
}

/** The least and most arguments, and whether they are read as text or must be nodes. */
type Signature = [least: number, most: number, reads?: "text" | "nodes"];

const FUNCTIONS = new Map<string, Signature>(
  Object.entries<Signature>({
    last: [0, 0],
    position: [0, 0],
    count: [1, 1, "nodes"],
    id: [1, 1],
    "local-name": [0, 1, "nodes"],
    "namespace-uri": [0, 1, "nodes"],
    name: [0, 1, "nodes"],
    string: [0, 1, "text"],
    concat: [2, Infinity, "text"],
    "starts-with": [2, 2, "text"],
    contains: [2, 2, "text"],
    "substring-before": [2, 2, "text"],
    "substring-after": [2, 2, "text"],
    substring: [2, 3, "text"],
    "string-length": [0, 1, "text"],
    "normalize-space": [0, 1, "text"],
    translate: [3, 3, "text"],
    boolean: [1, 1],
    not: [1, 1],
    true: [0, 0],
    false: [0, 0],
    lang: [1, 1, "text"],
    number: [0, 1, "text"],
    sum: [1, 1, "text"],
    floor: [1, 1, "text"],
    ceiling: [1, 1, "text"],
    round: [1, 1, "text"],
  }),
);

const lowered = (code: string): string => {
  return `translate(${code}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')`;
};

export function signatureOf(name: string): Signature {
  const signature = FUNCTIONS.get(name);
  if (!signature) throw new Error(`${name}() is not a function of XPath 1.0`);
  return signature;
}

/** Checks a call, which libxml2 does only once a page reaches it. `all` is the path to every element in reach. */
export function call(name: string, values: Expression[], all: string): Expression {
  const [least, most, reads] = signatureOf(name);
  if (values.length < least || values.length > most) {
    const count = least === most ? least : most === Infinity ? `${least} or more` : `${least} or ${most}`;
    throw new Error(`${name}() takes ${count} argument${count === 1 ? "" : "s"}, not ${values.length}`);
  }
  if ((reads === "nodes" || name === "sum") && values[0]?.type === "scalar") throw new Error(`${name}() takes a path`);
  const list = values.map(({ code }) => code).join(", ");
  // libxml2 takes ids from a DTD and languages from xml:lang, where HTML has plain attributes.
  if (name === "id") {
    if (!isLiteral(list)) throw new Error("id() takes a quoted id");
    return { code: `(${all}[@id != ''][contains(concat(' ', ${list}, ' '), concat(' ', @id, ' '))])`, type: "nodes" };
  }
  if (name === "lang") {
    const nearest = `(ancestor-or-self::*/@lang | ancestor-or-self::*/@xml${COLON}lang)[last()]`;
    const code = `starts-with(concat(${lowered(nearest)}, '-'), concat(${lowered(list)}, '-'))`;
    return { code, type: "scalar", computes: "boolean" };
  }
  const code = `${name}(${list})`;
  const named = /^(local-)?name$/.test(name) ? `translate(${code}, '${COLON}', ':')` : code;
  return { code: named, type: "scalar", computes: computedBy(name) };
}
