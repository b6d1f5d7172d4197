import { createHash } from "node:crypto";
import type { Bytes } from "../../storage/bytes.js";
import type { Frame } from "./framing.js";

function base32(digest: Buffer): string {
  const bits = [...digest].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{1,5}/g, (five) =>
    "abcdefghijklmnopqrstuvwxyz234567".charAt(Number(`0b${five.padEnd(5, "0")}`)),
  );
}

/** Whether a record states a digest of its block or payload that its bytes don't have. */
export function failsDigest(bytes: Bytes, { header, response }: Frame): boolean {
  const { fields, blockStart, blockEnd } = header;
  // The payload digest of a revisit is its original's.
  const ofPayload = fields["warc-type"] === "response" ? fields["warc-payload-digest"] : undefined;
  const ofBlock = fields["warc-block-digest"];
  const [, algorithm, stated] =
    /^(sha-?1|sha-?256|md5):([a-z\d]+)=*$/.exec((ofBlock ?? ofPayload ?? "").toLowerCase()) ?? [];
  if (!algorithm) return false;
  const hash = createHash(algorithm.replace("-", ""));
  for (let at = blockStart + (!ofBlock && typeof response === "object" ? response.length : 0); at < blockEnd; ) {
    const piece = bytes.read(at, 1).subarray(0, blockEnd - at);
    hash.update(piece);
    at += piece.length;
  }
  const digest = hash.digest();
  return stated !== digest.toString("hex") && stated !== base32(digest);
}
