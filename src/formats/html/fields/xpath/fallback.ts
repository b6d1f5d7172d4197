// Which expressions are left to libxml2: those where it goes its own way, or takes a shortcut that the tree lacks.
import { type Expression, type Path, type Step, selectsNodes } from "./syntax.js";
import { xmlText } from "./xml-view.js";

/** The parts of an expression that have the same context node as the whole. */
function operandsOf(expression: Expression): Expression[] {
  if ("inner" in expression) return [expression.inner];
  if (expression.kind === "operation") return [expression.left, expression.right];
  if (expression.kind === "call") return expression.values;
  return expression.kind === "path" && expression.start ? [expression.start] : [];
}

export function readsPosition(expression: Expression): boolean {
  if (expression.kind === "call" && (expression.name === "position" || expression.name === "last")) return true;
  return operandsOf(expression).some(readsPosition);
}

const keepsAttributes = (from: boolean, { axis, test }: Step): boolean =>
  axis === "attribute" || (from && axis === "self" && test === "node()");

/** Whether it may select attributes, given whether the context node may be one. */
function mayBeAttributes(expression: Expression, context: boolean): boolean {
  const operands = operandsOf(expression).some((operand) => mayBeAttributes(operand, context));
  if (expression.kind !== "path") return operands;
  const { start, steps } = expression;
  return steps.reduce(keepsAttributes, start ? operands : context && steps[0]?.slash === "");
}

function pathNeedsLibxml2(path: Path, context: boolean): boolean {
  let attributes = path.start ? mayBeAttributes(path.start, context) : context && path.steps[0]?.slash === "";
  if (path.filters.some((filter) => isOdd(filter, attributes))) return true;
  for (const step of path.steps) {
    if (attributes && (step.slash === "//" || !["self", "parent", "ancestor"].includes(step.axis))) return true;
    attributes = keepsAttributes(attributes, step);
    if (step.predicates.some((predicate) => isOdd(predicate, attributes))) return true;
  }
  return false;
}

/** The arguments that a function takes as numbers or truth values are not written out. */
function writesNumber(name: string, values: Expression[]): boolean {
  const texts =
    name === "substring" ? values.slice(0, 1) : /^(number|floor|ceiling|round|boolean|not)$/.test(name) ? [] : values;
  return texts.some(({ type }) => type === "number");
}

function isOddComparison(operator: string, sides: Expression[]): boolean {
  if (!/[=<>]/.test(operator)) return false;
  if (sides.every(selectsNodes)) return operator !== "=" || sides.some(({ type }) => type === "nodes");
  return /[<>]/.test(operator) && sides.some(selectsNodes) && sides.some(({ type }) => type === "boolean");
}

/** `context` says whether the context node may be an attribute. */
function isOdd(expression: Expression, context: boolean): boolean {
  const operands = operandsOf(expression);
  if (operands.some((operand) => isOdd(operand, context))) return true;
  switch (expression.kind) {
    case "literal":
      // libxml2 refuses these.
      return xmlText(expression.token) !== expression.token || /\p{Surrogate}/u.test(expression.token);
    case "call":
      return writesNumber(expression.name, operands);
    case "operation":
      return isOddComparison(expression.operator, operands);
    case "path":
      return pathNeedsLibxml2(expression, context);
    default:
      return false;
  }
}

export const needsLibxml2 = (expression: Expression): boolean => readsPosition(expression) || isOdd(expression, false);
