// The digests that a record states of itself, which stand in where no checksum of gzip or zstd covers it.
import { createHash } from "node:crypto";
import type { HeaderFields } from "../../model/capture.js";
import { fromBase32 } from "../base32.js";
import { decodeBody } from "../http/body.js";
import { EncodingError } from "../http/encodings.js";

type DigestedBytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

interface DigestedRecord {
  fields: HeaderFields;
  /** Of the HTTP response, if the block opens with one. */
  headers: HeaderFields | undefined;
  block(): DigestedBytes;
  payload(): AsyncIterable<Uint8Array>;
}

const DIGEST_BYTES: Record<string, number> = { md5: 16, sha1: 20, sha256: 32, sha512: 64 };

interface Digest {
  algorithm: string;
  value: Buffer;
}

/** A digest in hex, base 32 or base 64, which its length tells apart. Undefined for any other, and for another algorithm. */
function parseDigest(field: string | undefined): Digest | undefined {
  const [, name = "", text = ""] = /^([\w-]+):([\w+/-]+)=*$/.exec(field ?? "") ?? [];
  const algorithm = name.toLowerCase().replace("-", "");
  const size = Object.hasOwn(DIGEST_BYTES, algorithm) ? DIGEST_BYTES[algorithm] : undefined;
  if (!size) return undefined;
  const fits = (bits: number): boolean => text.length === Math.ceil((size * 8) / bits);
  if (fits(4) && /^[\da-f]+$/i.test(text)) return { algorithm, value: Buffer.from(text, "hex") };
  if (fits(5) && /^[a-z2-7]+$/i.test(text)) return { algorithm, value: fromBase32(text) };
  return fits(6) ? { algorithm, value: Buffer.from(text, "base64") } : undefined;
}

async function holds({ algorithm, value }: Digest, chunks: DigestedBytes): Promise<boolean> {
  const hash = createHash(algorithm);
  try {
    for await (const chunk of chunks) hash.update(chunk);
  } catch (error) {
    // A body that stops early was digested as far as it goes.
    if (!(error instanceof EncodingError)) throw error;
  }
  return hash.digest().equals(value);
}

/** Crawlers digest a body as it was sent, with its chunks joined, or inflated too. */
async function payloadHolds(digest: Digest, { headers, payload }: DigestedRecord): Promise<boolean> {
  if (await holds(digest, payload())) return true;
  if (!headers) return false;
  const { "content-encoding": encoding, ...joined } = headers;
  if (await holds(digest, decodeBody(payload(), joined))) return true;
  return Boolean(encoding) && holds(digest, decodeBody(payload(), headers));
}

/**
 * Whether a record states digests of its block or payload, and its bytes have none of them. One is enough, since tools
 * that rewrite a record's head leave its block digest as it was.
 */
export async function failsDigest(record: DigestedRecord): Promise<boolean> {
  const { fields, block } = record;
  const ofBlock = parseDigest(fields["warc-block-digest"]);
  if (ofBlock && (await holds(ofBlock, block()))) return false;
  // The payload digest of a revisit is its original's, and that of a segment is the whole record's.
  const isOwn = /^(response|resource)$/i.test(fields["warc-type"] ?? "") && !fields["warc-segment-number"];
  const ofPayload = isOwn ? parseDigest(fields["warc-payload-digest"]) : undefined;
  return ofPayload ? !(await payloadHolds(ofPayload, record)) : ofBlock !== undefined;
}
