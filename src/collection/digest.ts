const BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const ALGORITHMS: Record<number, string | undefined> = { 16: "md5", 20: "sha1", 32: "sha256", 64: "sha512" };

/**
 * One spelling for a digest, whether it came in base32, hex or base64, with a prefix or without.
 * SHA-1 is bare base32, as the Wayback Machine lists it. Any other reads like `sha256:<hex>`.
 */
export function canonicalDigest(spelled: string | undefined): string {
  const [, prefix, value = ""] = /^(?:(?:urn:)?([\w-]+):)?(.*)$/is.exec(spelled?.trim() ?? "") ?? [];
  const named = prefix?.toLowerCase().replace("-", "");
  if (/^[A-Z2-7]{32}$/.test(value) && named !== "md5") return value;
  const readings = [
    /^([0-9a-f]{2})+$/i.test(value) && Buffer.from(value, "hex"),
    /^[a-z2-7]+=*$/i.test(value) && fromBase32(value),
    Buffer.from(value, "base64"),
  ];
  for (const bytes of readings) {
    const algorithm = bytes && ALGORITHMS[bytes.length];
    if (!algorithm || (named && named !== algorithm)) continue;
    return algorithm === "sha1" ? toBase32(bytes) : `${algorithm}:${bytes.toString("hex")}`;
  }
  return value === "-" || !value ? "" : [named, value].filter(Boolean).join(":");
}

function fromBase32(text: string): Buffer {
  const digits = [...text.replaceAll("=", "").toUpperCase()].map((letter) => BASE32.indexOf(letter));
  return Buffer.from(regroup(digits, 5, 8));
}

const toBase32 = (bytes: Buffer): string =>
  regroup(bytes, 8, 5)
    .map((digit) => BASE32[digit])
    .join("");

/** The same bits in groups of another size. Bits that fill no group are dropped. */
function regroup(groups: Iterable<number>, from: number, to: number): number[] {
  const regrouped: number[] = [];
  let [held, bits] = [0, 0];
  for (const group of groups) {
    held = ((held << from) | group) & 0xffff;
    for (bits += from; bits >= to; bits -= to) regrouped.push((held >> (bits - to)) & ((1 << to) - 1));
  }
  return regrouped;
}
