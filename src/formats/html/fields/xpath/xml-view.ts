// The names, texts and numbers that XPath sees in a page. They are XML's, whichever engine runs it.
import { isElement, isText, lowerCase, type Parent } from "../../tree.js";
import { isAttribute, type PagePart } from "../matches.js";

/** Stands for the colon, which XML keeps for namespaces. Capitals are free for such uses, as names have none. */
export const COLON = "C";

/** A name that XML accepts, and reads no namespace into, for any name that HTML accepts. No two share one. */
export function xmlName(name: string): string {
  if (/^[a-z][a-z\d_-]*$/.test(name)) return name === "xmlns" ? "Xxmlns" : name;
  return lowerCase(name).replace(/^[^a-z_]|[^a-z\d_.-]/g, (unit) => (unit === ":" ? COLON : `U${unit.charCodeAt(0)}U`));
}

/** The name, in lower case, that `xmlName` spells so. */
export function htmlName(name: string): string {
  if (name === "Xxmlns") return "xmlns";
  return name.replaceAll(COLON, ":").replace(/U(\d+)U/g, (_, unit: string) => String.fromCharCode(Number(unit)));
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that XML forbids
const FORBIDDEN = /[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

/** The text with a space for each character that XML forbids. */
export const xmlText = (text: string): string => text.replace(FORBIDDEN, " ");

/** An XML comment can't hold `--`, nor end in `-`. */
export const xmlComment = (data: string): string => xmlText(data).replace(/-(?=-|$)/g, "- ");

function withTextUnder(parent: Parent, before: string, enough: number): string {
  let text = before;
  for (const child of parent.childNodes) {
    if (isText(child)) text += child.value;
    else if (isElement(child)) text = withTextUnder(child, text, enough);
    if (text.length > enough) break;
  }
  return text;
}

/** XPath's string-value. It may be cut short once it is longer than `enough`. */
export function stringValue(part: PagePart, enough = Infinity): string {
  if (isAttribute(part)) return xmlText(part.attribute.value);
  if (isText(part)) return xmlText(part.value);
  if ("childNodes" in part) return xmlText(withTextUnder(part, "", enough));
  return "data" in part ? xmlComment(part.data) : "";
}

const NUMBER = /^[ \t\r\n]*(-?)(?=\.?\d)(\d*)(?:\.(0*)(?!0)(\d*))?(?:[eE]([+-]?)(\d*))?[ \t\r\n]*$/;
/** libxml2 reads no more of a fraction than this, after its leading zeros. */
const FRACTION_DIGITS = 20;

const digitByDigit = (digits: string): number => [...digits].reduce((sum, digit) => sum * 10 + Number(digit), 0);

/** The `pow` under libxml2 gives the next number up for these three. */
const ROUNDED_UP = [23, 126, 210];
const powerOfTen = (exponent: number): number =>
  Number(`${ROUNDED_UP.includes(exponent) ? "1.0000000000000001" : "1"}e${exponent}`);

/** Reads a number by libxml2's steps, which allow an exponent and round otherwise than `Number` does. */
export function numberIn(text: string): number {
  const match = NUMBER.exec(text);
  if (!match) return Number.NaN;
  const [, sign, whole = "", zeros = "", rest = "", exponentSign = "", exponent = ""] = match;
  const digits = rest.slice(0, FRACTION_DIGITS);
  const size = digitByDigit(whole) + digitByDigit(digits) / powerOfTen(zeros.length + digits.length);
  return (sign ? -size : size) * powerOfTen(Math.min(Number(exponent), 1000) * (exponentSign === "-" ? -1 : 1));
}
