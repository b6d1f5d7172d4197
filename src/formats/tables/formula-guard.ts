// Apostrophes in front count too, so that text which only looks guarded comes back as it was. A dash alone is text.
const FORMULA = /^'*(?!-$)[=+\-@\t\r]/;
const NUMBER = /^[+-](\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Puts `'` before text that a spreadsheet would run. */
export function guard(text: string): string {
  // Every character that starts a formula sorts before the letters.
  if (text.charCodeAt(0) > 0x40) return text;
  return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
}

export function unguard(text: string): string {
  return text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}
