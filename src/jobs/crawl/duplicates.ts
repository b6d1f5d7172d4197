import { bitsApart, differLittle } from "../../formats/simhash.js";
import type { PageFingerprint } from "./fingerprint.js";
import type { SiteState } from "./site-state.js";

/** In a site that is mostly template, every page shares a band with every other. These keep a look-up short. */
const NEWEST_IN_BAND = 64;
const MOST_COMPARED = 8;
const MOST_BITS_APART = 28;

/**
 * Sixteen choices of 16 bits, one of which nearly always survives a small edit, and one that finds an exact copy.
 * The identity is mixed in, so that pages with other headings don't crowd an original out.
 */
function bandsOf({ simhash, identity }: PageFingerprint): number[] {
  const salt = Number.parseInt(identity.slice(0, 8), 16);
  const pieces = [...simhash].flatMap((word) =>
    [0x0000ffff, 0xffff0000, 0x55555555, 0xaaaaaaaa].map((mask) => (word & mask) >>> 0),
  );
  const whole = simhash.reduce((all, word) => all ^ word) >>> 0;
  return [...pieces, whole].map((piece, band) => band * 2 ** 32 + ((piece ^ salt) >>> 0));
}

const packed = ({ buffer, byteOffset, byteLength }: Uint32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");
const unpacked = (text: string): Uint32Array => new Uint32Array(Uint8Array.from(Buffer.from(text, "base64")).buffer);

function candidates(state: SiteState, page: PageFingerprint): number[] {
  const apart = new Map<number, number>();
  for (const band of bandsOf(page)) {
    const found = state.one<{ list: string | null }>(
      `SELECT group_concat('[' || number || ',' || simhash || ']') AS list
       FROM (SELECT * FROM bands WHERE band = ? ORDER BY number DESC LIMIT ${NEWEST_IN_BAND})`,
      band,
    );
    for (const [number, ...other] of JSON.parse(`[${found?.list ?? ""}]`))
      apart.set(number, bitsApart(page.simhash, other));
  }
  const near = [...apart].filter(([, bits]) => bits <= MOST_BITS_APART);
  return near.sort(([a, aBits], [b, bBits]) => aBits - bBits || a - b).map(([number]) => number);
}

/** What other pages have too is template. The site's first page and a candidate's neighbours stand for them. */
function templateAround(state: SiteState, candidate: number, margins: Uint32Array): Set<number> {
  const template = new Set(margins);
  for (const number of new Set([1, candidate - 1, candidate + 1])) {
    if (number === candidate) continue;
    const other = state.one<{ shingles: string }>("SELECT shingles FROM texts WHERE number = ?", number);
    for (const shingle of unpacked(other?.shingles ?? "")) template.add(shingle);
  }
  return template;
}

/** The URL of an earlier page with nearly this text. If there is none, the page is entered as an original. */
export function originalOf(state: SiteState, url: string, page: PageFingerprint): string | undefined {
  const { simhash, shingles, identity, margins } = page;
  for (const number of candidates(state, page).slice(0, MOST_COMPARED)) {
    const other = state.one<{ url: string; shingles: string }>(
      "SELECT url, shingles FROM texts WHERE number = ? AND identity = ?",
      number,
      identity,
    );
    if (!other) continue;
    if (differLittle(shingles, unpacked(other.shingles), templateAround(state, number, margins))) return other.url;
  }
  state.run("INSERT INTO texts VALUES (NULL, ?, ?, ?)", url, packed(shingles), identity);
  state.run(
    "INSERT INTO bands SELECT value, (SELECT max(number) FROM texts), ? FROM json_each(?)",
    simhash.join(),
    JSON.stringify(bandsOf(page)),
  );
  return undefined;
}
