// What comes along when people paste an address into a cell. `URL` would take all of it for part of the address.

/** Zero-width spaces and direction marks come along with text that is copied from a page. */
const INVISIBLE_EDGES = /^\p{Cf}{1,9}|\p{Cf}{1,9}$/gu;

export const withoutInvisibleEdges = (cell: string): string => cell.replace(INVISIBLE_EDGES, "").trim();

/** Whether another URL follows after a space, or anything on a further line. */
export const hasSecondUrl = (cell: string): boolean => /[\r\n]|\s(?:https?:\/\/|www\.)/i.test(cell);

/** A query may hold a list of URLs, but a host or a path doesn't. */
const JOINED_URL = /^[^?#]*[,;|](?:https?:\/\/|www\.)|^(?:https?:\/\/)?[^/?#@,;|]*[,;|][^/?#@]+(?:[/?#]|$)/i;
/** Links to files are often written with the spaces of their names, as in `/Annual report.pdf`. */
const SPACED_FILE =
  /^[^\t?#]*\.(?:pdf|[a-z]?html?|php|aspx?|docx?|xlsx?|pptx?|txt|csv|rtf|zip|jpe?g|png|gif|mp[34])(?:[?#]\S*)?$/i;

/** What to say after a typed URL's cell if it may hold more than the URL. */
export function surplusInUrl(cell: string): string | undefined {
  if (hasSecondUrl(cell) || JOINED_URL.test(cell)) return "holds several URLs. Give each a row";
  if (/\s/.test(cell) && !SPACED_FILE.test(cell)) {
    return "has text after a space. Take that out, or write the space as %20 if it is part of the URL";
  }
  const last = /[,;]$/.exec(cell)?.[0];
  // An escape would make another URL of it, but an empty fragment doesn't.
  return last && `ends with "${last}". Take that out, or put # after it if it is part of the URL`;
}
