import { createHash, randomBytes } from "node:crypto";
import { Integer, Null, OctetString } from "asn1js";
import { AlgorithmIdentifier, id_sha256, MessageImprint, TimeStampReq } from "pkijs";

/** A request to stamp the data's SHA-256, and the nonce that the reply must repeat. */
export function stampQuery(data: Uint8Array): { der: Buffer; nonce: bigint } {
  const nonce = randomBytes(8).readBigUInt64BE();
  const messageImprint = new MessageImprint({
    hashAlgorithm: new AlgorithmIdentifier({ algorithmId: id_sha256, algorithmParams: new Null() }),
    hashedMessage: new OctetString({ valueHex: createHash("sha256").update(data).digest() }),
  });
  const query = new TimeStampReq({ version: 1, messageImprint, nonce: Integer.fromBigInt(nonce), certReq: true });
  return { der: Buffer.from(query.toSchema().toBER()), nonce };
}
