// What a line or cell looks like, which tells rows from headers, titles and notes.

const HOST = String.raw`(?:\*\.)?[\p{L}\d_.-]+\.\p{L}[\p{L}\d-]+\.?|\d+(?:\.\d+){3}|localhost`;
const URL_OR_HOST = new RegExp(String.raw`^(?:[a-z]+://[^\s/?#,;|]*|(?:${HOST})(?::\d+)?)(?:[/?#]\S*)?$`, "iu");
const PATH = /^(?:\.{0,2}[/\\]|~\/|[a-z]:[/\\])|\.(?:w?arc|wacz)(?:\.gz)?$/i;
const RELATIVE_PATH = /^[\w.-]+[/\\][\w./\\-]*$/;
/** The patterns see no more than this, so that a long cell costs no more than a short one. */
const LOOKED_AT = 300;

/** Whether a cell could be an input. */
export function isAddress(text: string): boolean {
  const cell = text.trim();
  return /^(https?|file):\/\//i.test(cell) || PATH.test(cell) || URL_OR_HOST.test(cell.slice(0, LOOKED_AT));
}

/** Whether a whole line, with any delimiters in it, could be a single input. */
export function isOneAddress(text: string): boolean {
  const line = text.trim();
  if (!/\s/.test(line) && (URL_OR_HOST.test(line.slice(0, LOOKED_AT)) || RELATIVE_PATH.test(line))) return true;
  return PATH.test(line) && !line.includes("://");
}

/** A code fence counts too, since it comes along with a table that is copied from a chat or a page. */
export function isComment(line: string): boolean {
  return /^\s*(#|\/\/\s|```\w*\s*$)/.test(line);
}

/** Whether the line is blank, or an empty row of a spreadsheet. */
export function isEmpty(line: string): boolean {
  return !/[^\s,;|"]/.test(line);
}
