// Apostrophes in front count too, so that text which only looks guarded comes back as it was.
const FORMULA = /^'*[=+\-@\t\r]/;
const NUMBER = /^[+-](\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Puts `'` before text that a spreadsheet would run. */
export function guard(text: string): string {
  return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
}

export function unguard(text: string): string {
  return text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}
