// What a page shows, reduced to hashes, by which the trap rules tell whether it brings anything new. It is read from
// the bytes in one pass, since a crawl without fields builds no DOM. Stored crawls depend on every step here.
import { EncodedPage, type PageInfo } from "../../formats/html/links/markup.js";
import { TagReader } from "../../formats/html/links/tags.js";

export interface PageContents {
  /** Each run of text between two tags, without its figures. So no script needs to be cut into words. */
  phrases: number[];
  /**
   * For each run that repeats words of the page's URL: its own hash, that of its rest, and those of the words. So
   * "Nothing found for red, large" is not new with each combination.
   */
  echoes: number[][];
  /** Each image, linked file and amount of money. */
  items: number[];
  /** The other figures, and the words that stand beside a year. The lowest bit is set for a number in the page's URL. */
  figures: number[];
  /** A hash of the links as they are written. */
  links: number;
}

/** The most of each list, so that one huge page doesn't push out all that is remembered. */
const MOST = 5000;

const SOUGHT: ReadonlyMap<string, string> = new Map([
  ...["a", "area"].map((tag) => [tag, "href"] as const),
  ...["img", "source", "video", "audio", "embed", "iframe", "frame"].map((tag) => [tag, "src"] as const),
]);
const MEDIA_FILE = /^[^?#]*\.(?:jpe?g|png|gif|webp|avif|svg|tiff?|mp[34]|pdf|docx?|xlsx?|zip)(?=$|[?#])/i;
/** A query that is new on every page: it holds a time or a random number, or the page's address for a counter. */
const ALWAYS_NEW = /^[^?]*\?(?:.*(?:\d{9}|[\da-f]{16}|=\/|%2F|https?:)|(?:[tvr_]|ts|cb|rand\w*|nocache)=)/i;
const SCALED_IMAGE = /=[^&=]*\.(?:jpe?g|png|gif|webp|avif)(?:&|$)/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
const UUID_LENGTH = 36;
/** A longer run with a year in it is a sentence. */
const MOST_DATE_WORDS = 6;
const AMOUNT = /^\d[\d,.]*[.,]\d\d$|^[$£€¥]\d|^\xc2[\xa3\xa5]\d|^\xe2\x82\xac\d|\xe2\x82\xac$/;
const YEAR = /(?:^|\D)(?:1[89]|2[01])\d\d(?:[01]\d[0-3]\d)?(?:\D|$)/;

const [LETTER, DIGIT, POINT] = [1, 2, 3];
/** Every byte past ASCII counts as a letter. */
const KINDS = Uint8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (code > 127 || /[a-z$]/i.test(character)) return LETTER;
  return /\d/.test(character) ? DIGIT : /[.,]/.test(character) ? POINT : 0;
});

const SEED = 0x811c9dc5 | 0;
const step = (hash: number, value: number): number => Math.imul(hash ^ value, 0x01000193);
/** Thirty bits, which V8 holds without a box. The lowest is left free. */
const short = (hash: number): number => ((hash ^ (hash >>> 15)) << 3) >> 2;

/** Takes a character for each byte, and no notice of letter case in ASCII. */
function hashOf(text: string): number {
  let hash = SEED;
  for (let at = 0; at < text.length; at++) hash = step(hash, text.charCodeAt(at) | 0x20);
  return hash;
}

const DATE_WORDS = new Set(
  `january february march april may june july august september october november december monday tuesday wednesday
   thursday friday saturday sunday`
    .split(/\s+/)
    .flatMap((word) => [hashOf(word), hashOf(word.slice(0, 3))]),
);

export function contentsOf(body: Buffer, page: PageInfo): PageContents {
  const { markup } = new EncodedPage(body, page);
  const { bytes } = markup;
  const contents: PageContents = { phrases: [], echoes: [], items: [], figures: [], links: SEED };
  const address = page.url
    .slice(page.url.indexOf("/", 8))
    .replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  const echoed = new Set(address.match(/[a-z\x80-\xff]+/gi)?.map(hashOf));
  const numbers = address.match(/\d+/g) ?? [];
  // The numbers in `/2024/3/15` are a date.
  const ownNumbers = new Set(numbers.length > 1 && YEAR.test(address) ? [] : numbers);
  // The words of the run of text at hand, how many they are, and whether a year stands among them.
  const words: number[] = [];
  let count = 0;
  let hasYear = false;
  const add = (list: number[], hash: number, mark = 0): unknown => list.length < MOST && list.push(short(hash) | mark);

  /** Returns whether it holds a year. */
  function addFigure(figure: string): boolean {
    // A code such as `12b7` is more than the page's number.
    const isOwn = ownNumbers.has(/\d+/.exec(figure)?.[0] ?? "") && !/\d[a-z]+\d/i.test(figure);
    if (AMOUNT.test(figure) && !/\d{4}\.\d\d\./.test(figure)) add(contents.items, hashOf(figure));
    else if (YEAR.test(figure) && !(isOwn && figure.length < 6)) return true;
    else add(contents.figures, hashOf(figure), Number(isOwn));
    return false;
  }

  /** Adds a token that holds a digit. Where no space parts a figure from the words around it, they are still words. */
  function addToken(start: number, end: number, hash: number): void {
    const token = markup.slice(start, end);
    // A character reference is no figure.
    if (bytes[start - 1] === 0x23 && bytes[start - 2] === 0x26) words[count++] = hash;
    else if (AMOUNT.test(token) || !/[\x80-\xff]/.test(token)) hasYear = addFigure(token) || hasYear;
    else {
      for (const [index, piece] of token.split(/(\d[\d.,]*)/).entries()) {
        if (index % 2 === 1) hasYear = addFigure(piece) || hasYear;
        else if (piece) words[count++] = hashOf(piece);
      }
    }
  }

  function addUuid(start: number): boolean {
    const text = markup.slice(start, start + UUID_LENGTH);
    if (!UUID.test(text)) return false;
    add(contents.figures, hashOf(text));
    return true;
  }

  function addText(from: number, to: number): void {
    count = 0;
    hasYear = false;
    for (let at = from; at < to; at++) {
      let kind = KINDS[bytes[at] as number];
      if (kind !== LETTER && kind !== DIGIT) continue;
      const start = at;
      let hash = SEED;
      let isFigure = false;
      do {
        isFigure ||= kind === DIGIT;
        hash = step(hash, (bytes[at] as number) | 0x20);
        kind = ++at < to ? KINDS[bytes[at] as number] : 0;
      } while (kind === POINT ? isFigure && KINDS[bytes[at + 1] as number] === DIGIT : kind !== 0);
      const afterUuid = start + UUID_LENGTH;
      if (at - start === 8 && bytes[at] === 0x2d && addUuid(start)) at = afterUuid;
      else if (isFigure) addToken(start, at, hash);
      else if (!DATE_WORDS.has(hash)) words[count++] = hash;
    }
    // A date's words come in many combinations, so each counts alone.
    if (hasYear && count <= MOST_DATE_WORDS) for (const word of words.slice(0, count)) add(contents.figures, word);
    else if (count > 0) addPhrase();
  }

  function addPhrase(): void {
    let whole = SEED;
    let rest = SEED;
    let repeated: number[] | undefined;
    for (let index = 0; index < count; index++) {
      const word = words[index] as number;
      whole = step(whole, word) ^ (whole >>> 13);
      if (!echoed.has(word)) rest = step(rest, word) ^ (rest >>> 13);
      else if (!repeated?.includes(word)) repeated = [...(repeated ?? []), word];
    }
    if (!repeated) add(contents.phrases, whole);
    else if (contents.echoes.length < MOST) contents.echoes.push([whole, rest, ...repeated].map(short));
  }

  function addAddress({ name, valueStart, valueEnd }: TagReader): void {
    const isLink = name === "a" || name === "area";
    if (isLink || name.endsWith("frame")) {
      for (let at = valueStart; at <= valueEnd; at++) contents.links = step(contents.links, bytes[at] as number);
    }
    // Most links have no ending, and need no string.
    if (isLink && bytes[valueEnd - 4] !== 0x2e && bytes[valueEnd - 5] !== 0x2e) return;
    const lazy = name === "img" ? (reader.attribute("data-src") ?? reader.attribute("srcset")) : undefined;
    const written = lazy ?? (valueStart < 0 ? "" : markup.slice(valueStart, valueEnd));
    const file = MEDIA_FILE.exec(written)?.[0];
    const lasting = isLink || (ALWAYS_NEW.test(written) && !SCALED_IMAGE.test(written)) ? file : written;
    if (lasting) add(contents.items, hashOf(lasting));
  }

  const reader = new TagReader(markup, SOUGHT);
  for (let from = 0, more = true; more; from = reader.end) {
    more = reader.next();
    if (reader.start > from) addText(from, reader.start);
    if (!more) break;
    if (reader.valueStart >= 0 || reader.name === "img") addAddress(reader);
    else if (reader.name === "title" && !reader.closing) addText(reader.contentStart, reader.end);
  }
  return contents;
}
