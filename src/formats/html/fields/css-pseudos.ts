import { type Selector, SelectorType } from "css-what";
import nthCheck from "nth-check";
import { type Place, placeOf } from "./css-adapter.js";
import type { Element } from "./tree.js";

type Test = (element: Element) => boolean;

/** css-select counts the siblings anew for each element, which takes minutes on a table of 100,000 rows. */
const POSITIONS = new Map<string, (place: Place) => number>([
  ["nth-child", (place) => place.index],
  ["nth-last-child", (place) => place.siblings.length - 1 - place.index],
  ["nth-of-type", (place) => place.namesakeIndex],
  ["nth-last-of-type", (place) => place.namesakes.length - 1 - place.namesakeIndex],
]);

interface Rewritten {
  selector: Selector[];
  pseudos: Record<string, Test>;
  /** Whether the selector names `:scope`. */
  scoped: boolean;
}

/** A copy of a selector in which `:scope` and the `:nth-…` family are tests of ours. */
export function withOwnPseudos(tokens: Selector[], isScope: Test): Rewritten {
  const pseudos: Record<string, Test> = {};
  let scoped = false;
  const own = (test: Test): Selector => {
    const name = `own ${Object.keys(pseudos).length}`;
    pseudos[name] = test;
    return { type: SelectorType.Pseudo, name, data: null };
  };
  const rewrite = (token: Selector): Selector => {
    if (token.type !== SelectorType.Pseudo) return { ...token };
    const { name, data } = token;
    if (Array.isArray(data)) return { ...token, data: data.map((inner) => inner.map(rewrite)) };
    if (name === "scope") {
      scoped = true;
      return own(isScope);
    }
    const position = POSITIONS.get(name);
    if (position && !data) throw new Error(`:${name} needs a position, as in :${name}(2)`);
    if (!position || !data || /\sof\s/i.test(data)) return { ...token };
    const fits = nthCheck(data);
    return own((element) => fits(position(placeOf(element))));
  };
  const selector = tokens.map(rewrite);
  return { selector, pseudos, scoped };
}
