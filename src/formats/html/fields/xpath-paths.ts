/** One step of a path, with names already spelled for XML. */
export interface Step {
  /** What stands before it: "" at the start of a relative path. */
  slash: "" | "/" | "//";
  axis: string;
  test: string;
  predicates: string;
}

/** Where a path that starts with a slash starts: at the page, in a container, or there with the container itself. */
export type Root = "page" | "container" | "widened";

/**
 * From a table or one of its sections to the sections that hold its rows. XPath 1.0 has no union of steps, and a
 * union of whole paths would double in length at every nested table.
 */
const TO_SECTIONS = "*[self::tr or self::tbody]/descendant-or-self::tr[1]/../";

/** R and Scrapy add no `tbody`, so their paths step straight between a table and its rows. */
function stepCode({ slash, axis, test, predicates }: Step, previous: Step | undefined): string {
  if (axis === "parent" && test === "table" && previous?.test === "tr") return `ancestor::table[1]${predicates}`;
  const code = `${axis === "child" ? "" : `${axis}::`}${test}${predicates}`;
  if (axis !== "child" || test !== "tr" || slash === "//") return code;
  if (previous?.test === "table") return `tbody/${code}`;
  return /^t(body|head|foot)$/.test(previous?.test ?? "") ? code : TO_SECTIONS + code;
}

export function stepsCode(steps: Step[], from = 0): string {
  return steps.map((step, index) => (index < from ? "" : step.slash + stepCode(step, steps[index - 1]))).join("");
}

function selectsElements({ axis, test }: Step): boolean {
  return axis !== "attribute" && !test.endsWith(")");
}

/** A location path's code. Inside a container, `//h2` becomes `.//h2`, and `//article/h2` may start at the container. */
export function pathCode(steps: Step[], root: Root): string {
  const [first, ...rest] = steps;
  if (!first) return root === "page" ? "(/)" : "self::node()";
  // The context of a page is its root element, as in R and Scrapy, but browsers' tools write `html/body`.
  if (first.slash === "" && first.axis === "child" && first.test === "html") return `/${stepsCode(steps)}`;
  if (first.slash === "" || root === "page") return stepsCode(steps);
  const fromContainer = root === "widened" || rest.some(selectsElements);
  if (!fromContainer || first.axis !== "child" || !selectsElements(first)) return `.${stepsCode(steps)}`;
  return `(self::${first.test}${first.predicates} | .${stepsCode([first])})${stepsCode(steps, 1)}`;
}
