// XPath's functions of text and numbers, and its operators. XPath counts code points, not UTF-16 units.
import type { Evaluate } from "./steps.js";

/** A call's arguments, each as the type that is asked for. One that is left out is the context node. */
interface Arguments {
  count: number;
  text(place: number): Evaluate<string>;
  number(place: number): Evaluate<number>;
  boolean(place: number): Evaluate<boolean>;
}

export type Scalar = string | number | boolean;

export function of<A, Value>(a: Evaluate<A>, compute: (a: A) => Value): Evaluate<Value> {
  return (part, position, size) => compute(a(part, position, size));
}

export function ofBoth<A, B, Value>(a: Evaluate<A>, b: Evaluate<B>, compute: (a: A, b: B) => Value): Evaluate<Value> {
  return (part, position, size) => compute(a(part, position, size), b(part, position, size));
}

const pair = <A, B>(a: A, b: B): [A, B] => [a, b];

const PAIRED = /[\ud800-\udbff]/g;

function substring(text: string, [start, length]: [number, number | undefined]): string {
  const first = Math.round(start);
  const end = length === undefined ? Infinity : first + Math.round(length);
  if (!(first < end && end > 1)) return "";
  return [...text].slice(Math.max(first, 1) - 1, end - 1).join("");
}

/** The table is kept from call to call, since it is nearly always made of two literals. */
function translator(): (text: string, lists: [string, string]) => string {
  let known = "";
  let table = new Map<string, string>();
  return (text, [from, to]) => {
    const key = `${from}\0${to}`;
    if (key !== known) {
      const replacements = [...to];
      known = key;
      table = new Map([...from].map((character, at) => pair(character, replacements[at] ?? "")).reverse());
    }
    let translated = "";
    for (const character of text) translated += table.get(character) ?? character;
    return translated;
  };
}

const normalizeSpace = (text: string): string => text.replace(/[ \t\r\n]{2,}|[\t\r\n]/g, " ").replace(/^ | $/g, "");

function before(text: string, mark: string): string {
  return text.slice(0, Math.max(text.indexOf(mark), 0));
}

function after(text: string, mark: string): string {
  const at = text.indexOf(mark);
  return at < 0 ? "" : text.slice(at + mark.length);
}

export const FUNCTIONS: Record<string, (values: Arguments) => Evaluate<Scalar>> = {
  true: () => () => true,
  false: () => () => false,
  boolean: ({ boolean }) => boolean(0),
  not: ({ boolean }) => of(boolean(0), (value) => !value),
  number: ({ number }) => number(0),
  floor: ({ number }) => of(number(0), Math.floor),
  ceiling: ({ number }) => of(number(0), Math.ceil),
  round: ({ number }) => of(number(0), Math.round),
  string: ({ text }) => text(0),
  concat: ({ text, count }) =>
    Array.from({ length: count }, (_, place) => text(place)).reduce((a, b) => ofBoth(a, b, (x, y) => x + y)),
  contains: ({ text }) => ofBoth(text(0), text(1), (whole, piece) => whole.includes(piece)),
  "starts-with": ({ text }) => ofBoth(text(0), text(1), (whole, piece) => whole.startsWith(piece)),
  "substring-before": ({ text }) => ofBoth(text(0), text(1), before),
  "substring-after": ({ text }) => ofBoth(text(0), text(1), after),
  substring: ({ text, number, count }) =>
    ofBoth(text(0), ofBoth(number(1), count > 2 ? number(2) : () => undefined, pair), substring),
  "string-length": ({ text }) => of(text(0), (value) => value.replace(PAIRED, "").length),
  "normalize-space": ({ text }) => of(text(0), normalizeSpace),
  translate: ({ text }) => ofBoth(text(0), ofBoth(text(1), text(2), pair), translator()),
};

export const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  div: (a, b) => a / b,
  mod: (a, b) => a % b,
};

export type Comparison = <Value extends Scalar>(a: Value, b: Value) => boolean;

export const COMPARISONS: Record<string, Comparison> = {
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
