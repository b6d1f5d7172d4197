// Generated XPath expressions, and small pages on which they find something.
import fc from "fast-check";

const oneOf = (...values) => fc.constantFrom(...values);
const written = (strings, ...parts) => fc.tuple(...parts).map((values) => String.raw({ raw: strings }, ...values));
const weighted = (depthIdentifier, ...choices) =>
  fc.oneof({ depthIdentifier, maxDepth: 6 }, ...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })));

const AXES = `ancestor ancestor-or-self child descendant descendant-or-self following following-sibling parent preceding
  preceding-sibling self`.split(/\s+/);

/** Expressions of every type, over the given names of tags and attributes, and texts. */
export function expressions({ tags, attributes, texts }) {
  const depth = fc.createDepthIdentifier();
  const choice = (...choices) => weighted(depth, ...choices);
  const test = fc.oneof(oneOf(...tags), oneOf(...tags), oneOf("*", "*", "text()", "node()", "comment()"));
  const attribute = written`@${oneOf(...attributes, "*")}`;
  const literal = oneOf(...texts).map((text) => `'${text}'`);
  const constant = oneOf("1", "1", "2", "3", "0", "1.5", ".1", "4.50", "100");
  const comparison = oneOf("=", "=", "!=", "<", "<=", ">", ">=");
  const slash = oneOf("/", "/", "//");
  return fc.letrec((tie) => {
    const [nodes, text, number, boolean, any, step, predicate] = "nodes text number boolean any step predicate"
      .split(" ")
      .map(tie);
    const bareStep = fc.oneof(test, test, written`${oneOf(...AXES)}::${test}`, fc.oneof(attribute, oneOf(".", "..")));
    return {
      predicate: choice(
        [4, oneOf("1", "1", "2", "last()", "last() - 1", "position() > 1", "position() mod 2 = 0")],
        [4, boolean],
        [1, any],
      ),
      step: choice([6, bareStep], [4, written`${bareStep}[${predicate}]`], [1, written`${step}[${predicate}]`]),
      nodes: choice(
        [4, fc.oneof(bareStep, attribute, oneOf("."), written`//${test}`)],
        [3, written`${oneOf("", "", "//", "//", ".//", "/")}${step}`],
        [4, written`${nodes}${slash}${step}`],
        [1, written`${nodes} | ${nodes}`],
        [1, written`(${nodes})[${predicate}]`],
        [1, written`(${nodes} | ${nodes})${oneOf("", "[1]", "[2]", "[last()]")}`],
      ),
      text: choice(
        [4, literal],
        [5, nodes],
        [1, written`${oneOf("string", "normalize-space", "name", "local-name", "namespace-uri")}()`],
        [1, written`${oneOf("name", "local-name")}(${nodes})`],
        [2, written`${oneOf("string", "normalize-space")}(${any})`],
        [2, written`${oneOf("concat", "substring-before", "substring-after")}(${text}, ${text})`],
        [1, written`${oneOf("concat", "translate")}(${text}, ${text}, ${text})`],
        [1, written`substring(${text}, ${number}${fc.oneof(oneOf(""), written`, ${number}`)})`],
      ),
      number: choice(
        [4, constant],
        [1, oneOf("position()", "last()", "string-length()", "number()", "0 div 0", "1 div 0")],
        [2, written`${oneOf("count", "count", "sum")}(${nodes})`],
        [2, written`${oneOf("number", "string-length", "floor", "ceiling", "round", "-")}(${any})`],
        [2, written`${any} ${oneOf("+", "-", "*", "div", "mod")} ${number}`],
      ),
      boolean: choice(
        [3, fc.oneof(attribute, test, written`${attribute} = ${literal}`, written`. = ${literal}`)],
        [3, written`${oneOf("contains", "starts-with")}(${text}, ${text})`],
        [4, written`${any} ${comparison} ${any}`],
        [2, written`${boolean} ${oneOf("and", "or")} ${any}`],
        [2, written`${oneOf("not", "boolean", "")}(${any})`],
        [1, oneOf("true()", "false()", "lang('en')", "id('a')")],
      ),
      any: choice([2, literal], [3, nodes], [1, text], [3, number], [1, boolean]),
      selector: fc.oneof(
        written`//${step}`,
        written`//${step}${slash}${step}`,
        written`//${step}/${step}${slash}${step}`,
        written`//*[${boolean}]`,
        nodes,
        fc.oneof(text, number, boolean),
      ),
    };
  }).selector;
}

const TAGS = "p p div div b a li table tr td tbody html body script svg linearGradient x:y é".split(" ");
const TEXTS = ["a", "b", "a b", "", " ", "1", "2", "4.50", "-.1", " 1e2 ", "-", "é😀", "en", "a\u0001", "\udc00"];

export const smallVocabulary = {
  tags: [...TAGS, "x:*"],
  attributes: ["id", "class", "class", "lang", "viewBox", "xlink:href", "xmlns"],
  texts: TEXTS,
};

const attributeList = fc
  .array(written` ${oneOf(...smallVocabulary.attributes)}="${oneOf(...TEXTS)}"`, { maxLength: 3 })
  .map((list) => list.join(""));

const piece = fc.oneof(
  { weight: 6, arbitrary: written`<${oneOf(...TAGS)}${attributeList}>` },
  { weight: 3, arbitrary: written`</${oneOf(...TAGS)}>` },
  { weight: 5, arbitrary: oneOf(...TEXTS, "\t\n", "&#13;", "\f", "\u00a0") },
  { weight: 1, arbitrary: oneOf("<!--a-->", "<!-- -- --->", "<template>a</template>", "<i>b</i> ".repeat(20)) },
);

export const smallPages = written`${oneOf("", "<!doctype html>", "<!--1--><!doctype html>")}${fc
  .array(
    piece.filter((text) => !text.startsWith("<script")),
    { minLength: 20, maxLength: 80, size: "max" },
  )
  .map((pieces) => pieces.join(""))}${oneOf("", "<script>a</script>", "</html><!--b-->")}`;
