// The URLs and DOIs in running text, where nothing but punctuation and line ends says where they stop.

import { parse as parseHost } from "tldts";
import { webUrl, withoutFragment } from "../../model/urls.js";
import { doiUrl } from "../doi.js";

export interface Citation {
  url: string;
  /** The URL without the hyphens at which its lines end. Only its site can tell whether they belong to it. */
  unhyphenated?: string;
  /** The URL with the word that begins the next line, which may be its rest. */
  runOn?: string;
}

interface TextCitation extends Citation {
  /** Where it stands in the text. */
  start: number;
  end: number;
}

const START =
  /https?:\/\/|(?<![\w@./-])www\d?\.(?=[\p{L}\d\n])|(?<![\w./-])10\.\d{4,9}\/|(?<=doi[./]?)10\.\d{4,9}\//giu;
/** Signs that no writer leaves in a URL. Chinese and Japanese put no space after their punctuation. */
const STOP = /[\s"`\\^“”„‘«»‹›—…†\u3000-\u303f\uff01-\uff0f\uff1a-\uff20\ufffd\p{Cc}]/u;
const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}", "<": ">" };
const PUNCTUATION = ".,;:!?'’*|–";
/** What stands before an address whose end is marked too: `<`, a Markdown link, a LaTeX command or a BibTeX field. */
const OPENING = /(?:(<)(?:URL:)?|\](\()|\\(?:url|href|doi|path)(\{)|\b(?:url|doi)\s*=\s*([{"]))\s*$/i;
const MAX_LENGTH = 8192;
const MAX_DEPTH = 8;

const FILE_ENDING =
  /\.(s?html?|pdf|php|aspx?|jsp|cfm|cgi|txt|xml|json|csv|docx?|xlsx?|pptx?|zip|tar|[gx]z|dmg|ps|png|jpe?g)$/i;
/** What has a slash in ordinary prose: "and/or", "TCP/IP", "12/2015". */
const PROSE_SLASH = /^(and\/or|[ws]\/\w{1,3}|n\/a|(he|his|him)\/\w+|\p{Lu}\p{L}*\/\p{L}+|\d{1,4}(\/\d{1,4}){1,2})$/u;
const isHost = (name: string): boolean =>
  !FILE_ENDING.test(name) && /^[\w-]+(\.[\w-]+)+$/.test(name) && Boolean(parseHost(name).isIcann);

function withoutPunctuation(text: string, signs = PUNCTUATION): string {
  let end = text.length;
  while (end > 0 && signs.includes(text[end - 1] as string)) end--;
  return text.slice(0, end);
}

/** Whether a line's first word is the rest of the URL that the line before ends with, and not the text's next word. */
function continues(head: string, word: string, isEnclosed: boolean): boolean {
  const tail = withoutPunctuation(word.replace(/[)\]}>"”].*|(?<=.)#.*/, ""));
  if (!/[\p{L}\d]/u.test(tail) || /^([([{<*"“]|https?:|ftp:|doi:|\/\/$|\.\.?\/|10\.\d{4,9}\/)/i.test(word)) {
    // A DOI, or the URL in a memento's address, goes on from a slash.
    return /doi\.org\/$/i.test(head) ? word.startsWith("10.") : /\/\d{14}(\w\w_)?\/$/.test(head) && /^http/.test(word);
  }
  if (/(:\/\/|(^|\/)www\.|(^|\.org\/)10\.(\d{4,9}\/)?)$/i.test(head)) return true;
  if (/^www\./i.test(word)) return false;
  const host = /^(?:https?:\/\/)?([^/]*)$/i.exec(head)?.[1];
  if (host?.endsWith(".")) {
    const [rest = ""] = tail.split(/[/:]/, 1);
    return /^[a-z\d]/.test(tail) && isHost(host + rest) && (tail.includes("/") || !isHost(host.slice(0, -1)));
  }
  if (/([-_=&%+#\u00ad]|\/~)$/.test(head)) return true;
  const closes = head.endsWith("/") && /^[^(]*\)/.test(word);
  if (closes && (isEnclosed || /\p{Ll}\p{Lu}/u.test(tail))) return true;
  if (/[,;:!)]$/.test(head) || PROSE_SLASH.test(tail) || tail.includes("@")) return false;
  if (host === undefined && isHost(tail.split("/", 1)[0] as string)) return false;
  if (/^([/?&_%~]|[.#-][a-z])/.test(tail)) return true;
  const isPath = /[/=]|%[\dA-F]{2}/.test(tail) || FILE_ENDING.test(tail);
  if (head.endsWith("/")) return isPath || /_|^[a-z\d]+(-[a-z\d]+){2}|^[a-z]+\d|^\d{5}/.test(tail);
  // A full stop may end the sentence, and the next may begin with a file's name or a note's number.
  if (FILE_ENDING.test(withoutPunctuation(head)) && !head.endsWith("?")) return false;
  if (!head.endsWith(".")) return isPath && !/^\p{Lu}\p{Ll}/u.test(tail);
  const isDoiPart = /10\.\d{4,9}\//.test(head) && /^[a-z\d]+[.-][a-z]?\d|^\d{5}/.test(tail);
  const isVersionPart = /\d\.$/.test(head) && /^\d+[-.]\S*[a-z]/i.test(tail);
  return (
    isDoiPart ||
    isVersionPart ||
    FILE_ENDING.test(`.${tail}`.replace(/^\..*\..*/, "")) ||
    (isPath && !/^\p{Lu}/u.test(tail))
  );
}

/** The address that begins at `start`, with a line feed wherever it was split, and the place where it ends. */
function addressAt(text: string, start: number, before: string): { written: string; end: number } {
  const open: { closer: string; at: number; place: number }[] = [];
  let written = "";
  let at = start;
  for (; at < text.length && at - start < MAX_LENGTH && open.length < MAX_DEPTH; at++) {
    const sign = text[at] as string;
    const next = /\s/.test(sign) && /^([ \t]*\n[ \t>]*)(\S+)/.exec(text.slice(at, at + 400));
    if (next && continues(written.replaceAll("\n", ""), next[2] as string, before.trimEnd().endsWith("("))) {
      written += "\n";
      at += (next[1] as string).length - 1;
      continue;
    }
    if (STOP.test(sign)) break;
    // Only the DOIs of the 1990s have angle brackets.
    if (sign === "<" && !(/10\.\d{4,9}\//.test(written) && /^<[\w]*:/.test(text.slice(at, at + 20)))) break;
    if (/[,;|(]/.test(sign) && /^.(https?:\/\/|www\.)/i.test(text.slice(at, at + 9)) && !written.includes("?")) break;
    if (sign === "|" && before.trimEnd().endsWith("|")) break;
    if (sign in CLOSERS) open.push({ closer: CLOSERS[sign] as string, at: written.length, place: at });
    else if (")]}>".includes(sign)) {
      if (open.at(-1)?.closer !== sign) break;
      open.pop();
    }
    written += sign;
  }
  return { written: written.slice(0, open[0]?.at), end: open[0]?.place ?? at };
}

/** The address between marks such as `\url{` and `}`, in which all punctuation counts and lines may break anywhere. */
function markedAt(text: string, start: number, before: string): { written: string; end: number } | undefined {
  const opener = OPENING.exec(before)?.slice(1).find(Boolean);
  if (!opener) return undefined;
  const closer = CLOSERS[opener] ?? opener;
  for (let at = start, depth = 1; at < text.length && at - start < MAX_LENGTH && depth < MAX_DEPTH; at++) {
    const sign = text[at];
    if (sign === closer && --depth === 0) {
      const written = text
        .slice(start, at)
        .replace(/%\n|\s*\n\s*|[{}]/g, "")
        .trim();
      return /\s/.test(written) ? undefined : { written, end: at };
    }
    if (sign === opener && opener !== closer) depth++;
    if (sign === " " && /^\S \S/.test(text.slice(at - 1, at + 2))) return undefined;
  }
  return undefined;
}

function withoutTrailingMarks(written: string, before: string): string {
  const openEmphasis = /(?:^|[\s(])([_~]{1,2})[^_~]*$/.exec(before)?.[1] ?? "";
  const bare = withoutPunctuation(written, PUNCTUATION + openEmphasis);
  // The number of a note may follow without a space.
  const noted = /(?=\[\d{1,3}\]$)(?<=^[^?]*|[.,;]).*|(?<=[.,;])[\u00b2\u00b3\u00b9\u2070-\u2079]{1,3}$/;
  return withoutPunctuation(bare.replace(noted, "")).replace(/['’]s$/, (ending) => (bare.includes("_") ? ending : ""));
}

function urlOf(written: string): string | undefined {
  // Some typesetters mark each break with a hyphen, even after a slash.
  const address = written.replace(/(?<=[/.])-\n(?!\/)|[\n\u00ad]/g, "");
  const url = webUrl(doiUrl(address) ?? (/^www/i.test(address) ? `http://${address}` : address));
  // Manuals write `http://host/path` and `http://$SERVER`.
  const isNamed = url && /^([\w-]+(\.[\w-]+)+\.?|localhost|\[.*\])$/.test(url.hostname);
  return isNamed && !/^www\d?\.[^.]*$/.test(url.hostname) ? withoutFragment(url.href) : undefined;
}

/** Each URL and DOI in the order of the text, however often it comes. Lines end with a line feed. */
export function citationsInText(text: string): TextCitation[] {
  const found: TextCitation[] = [];
  const starts = new RegExp(START);
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const start = match.index;
    const before = text.slice(Math.max(start - 40, 0), start);
    const marked = markedAt(text, start, before);
    const { written, end } = marked ?? addressAt(text, start, before);
    starts.lastIndex = Math.max(end, starts.lastIndex);
    // A link's label is often its address cut short.
    const isLabel =
      /^[^[\]\n]*\]\(<?http/.test(text.slice(end, end + 40)) ||
      (before.endsWith("}{") && found.at(-1)?.end === start - 2);
    const address = marked ? written : withoutTrailingMarks(written, before);
    const url = isLabel ? undefined : urlOf(address);
    const unhyphenated = urlOf(address.replace(/(?<=\p{L})-\n(?=\p{Ll})/gu, ""));
    if (url) found.push({ url, ...(unhyphenated !== url && { unhyphenated }), start, end });
  }
  return found;
}

/** Typesetters break an address anywhere, and then its rest looks like the text's next word. A number may be a note's. */
export function withNextWord(text: string, { url, end }: TextCitation): Pick<Citation, "runOn"> {
  const word = /^[ \t]*\n[ \t]*(?!www\.)(\p{Ll}[\p{L}\d_~.%/-]*)(?![^\s,;)\]>])/u.exec(text.slice(end, end + 400))?.[1];
  const isWhole = !/[\p{L}\d/]/u.test(text[end - 1] ?? "") || FILE_ENDING.test(url) || /\?|\/\/[^/]*\/$/.test(url);
  return word && !isWhole ? { runOn: urlOf(url + withoutPunctuation(word)) } : {};
}
