import { COLON } from "./xml-names.js";
import { isLiteral } from "./xpath-tokens.js";

/** A checked piece of XPath, as libxml2 is to read it. */
export interface Expression {
  code: string;
  /** `nodes` may hold anything; `attributes` holds nothing else. */
  type: "nodes" | "attributes" | "scalar";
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
    return { code, type: "scalar" };
  }
  const code = `${name}(${list})`;
  return { code: /^(local-)?name$/.test(name) ? `translate(${code}, '${COLON}', ':')` : code, type: "scalar" };
}
