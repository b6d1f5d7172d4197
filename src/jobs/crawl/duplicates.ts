import { bitsApart, differLittle, type Fingerprint } from "../../formats/simhash.js";
import type { SiteState } from "./site-state.js";

/** In a site that is mostly template, every page shares a band with every other. These keep a look-up short. */
const NEWEST_IN_BAND = 64;
const MOST_COMPARED = 8;
const MOST_BITS_APART = 28;

/** Sixteen choices of 16 bits, one of which nearly always survives a small edit, and one that finds an exact copy. */
function bandsOf(simhash: Uint32Array): number[] {
  const pieces = [...simhash].flatMap((word) =>
    [0x0000ffff, 0xffff0000, 0x55555555, 0xaaaaaaaa].map((mask) => (word & mask) >>> 0),
  );
  const whole = simhash.reduce((all, word) => all ^ word) >>> 0;
  return [...pieces, whole].map((piece, band) => band * 2 ** 32 + piece);
}

const packed = ({ buffer, byteOffset, byteLength }: Uint32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");
const unpacked = (text: string): Uint32Array => new Uint32Array(Uint8Array.from(Buffer.from(text, "base64")).buffer);

function candidates(state: SiteState, simhash: Uint32Array): number[] {
  const apart = new Map<number, number>();
  for (const band of bandsOf(simhash)) {
    const found = state.one<{ list: string | null }>(
      `SELECT group_concat('[' || number || ',' || simhash || ']') AS list
       FROM (SELECT * FROM bands WHERE band = ? ORDER BY number DESC LIMIT ${NEWEST_IN_BAND})`,
      band,
    );
    for (const [number, ...other] of JSON.parse(`[${found?.list ?? ""}]`)) apart.set(number, bitsApart(simhash, other));
  }
  const near = [...apart].filter(([, bits]) => bits <= MOST_BITS_APART);
  return near.sort(([a, aBits], [b, bBits]) => aBits - bBits || a - b).map(([number]) => number);
}

/** The URL of an earlier page with nearly this text. If there is none, the page is entered as an original. */
export function originalOf(state: SiteState, url: string, own: Fingerprint): string | undefined {
  const { simhash, shingles, headline } = own;
  for (const number of candidates(state, simhash).slice(0, MOST_COMPARED)) {
    const other = state.one<Record<"url" | "shingles" | "headline", string>>(
      "SELECT * FROM texts WHERE number = ?",
      number,
    );
    if (other && differLittle(own, { shingles: unpacked(other.shingles), headline: unpacked(other.headline) }))
      return other.url;
  }
  state.run("INSERT INTO texts VALUES (NULL, ?, ?, ?)", url, packed(shingles), packed(headline));
  state.run(
    "INSERT INTO bands SELECT value, (SELECT max(number) FROM texts), ? FROM json_each(?)",
    simhash.join(),
    JSON.stringify(bandsOf(simhash)),
  );
  return undefined;
}
