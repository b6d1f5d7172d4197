import { constants, createHash, randomBytes, verify, X509Certificate } from "node:crypto";
import { type AsnType, Constructed, fromBER, Integer, Null, ObjectIdentifier, OctetString } from "asn1js";
import {
  AlgorithmIdentifier,
  Certificate,
  ContentInfo,
  id_eContentType_TSTInfo,
  id_sha256,
  MessageImprint,
  PKIStatusInfo,
  SignedData,
  type SignerInfo,
  TimeStampReq,
  TimeStampResp,
  TSTInfo,
} from "pkijs";
import { isoDate } from "../../model/dates.js";
import { BacktrawlError } from "../../model/errors.js";
import { mayStamp, nameOf, rootOf, validAt } from "./trust.js";

export const MAX_STAMP_BYTES = 1024 * 1024;
const MAX_CERTIFICATES = 32;

const HASHES: Record<string, string | undefined> = {
  "2.16.840.1.101.3.4.2.1": "sha256",
  "2.16.840.1.101.3.4.2.2": "sha384",
  "2.16.840.1.101.3.4.2.3": "sha512",
};
const ATTRIBUTES = {
  contentType: "1.2.840.113549.1.9.3",
  messageDigest: "1.2.840.113549.1.9.4",
  signingCertificate: "1.2.840.113549.1.9.16.2.12",
  signingCertificateV2: "1.2.840.113549.1.9.16.2.47",
};
const RSA_PSS = "1.2.840.113549.1.1.10";

/** A request to stamp the data's SHA-256, and the nonce that the response must repeat. */
export function stampQuery(data: Uint8Array): { der: Buffer; nonce: bigint } {
  const nonce = randomBytes(8).readBigUInt64BE();
  const messageImprint = new MessageImprint({
    hashAlgorithm: new AlgorithmIdentifier({ algorithmId: id_sha256, algorithmParams: new Null() }),
    hashedMessage: new OctetString({ valueHex: createHash("sha256").update(data).digest() }),
  });
  const query = new TimeStampReq({ version: 1, messageImprint, nonce: Integer.fromBigInt(nonce), certReq: true });
  return { der: Buffer.from(query.toSchema().toBER()), nonce };
}

/** The bytes, or for a file too large to hold, its digest by the hash that `hashOfStamp` names. */
type StampedData = Uint8Array | { digest: Uint8Array };

/** What an authority's response claims. None of it counts before `signedBy` holds. */
interface StampToken {
  time: Date;
  hash: string;
  nonce: bigint | undefined;
  certificates: X509Certificate[];
  covers(data: StampedData): boolean;
  /** Whether this is the certificate that the signed attributes name. */
  names(certificate: X509Certificate): boolean;
  signedBy(certificate: X509Certificate): boolean;
}

function hashOf(id: string): string {
  const hash = HASHES[id];
  if (!hash) throw new BacktrawlError(`it uses a hash (${id}) that is weak or unknown`);
  return hash;
}

const partsOf = (value: AsnType | undefined): AsnType[] => (value instanceof Constructed ? value.valueBlock.value : []);

function isDigest(value: AsnType | undefined, hash: string, data: StampedData): boolean {
  const digest = "digest" in data ? data.digest : createHash(hash).update(data).digest();
  return value instanceof OctetString && Buffer.compare(digest, value.valueBlock.valueHexView) === 0;
}

const attributeOf = (signer: SignerInfo, id: string): AsnType | undefined =>
  signer.signedAttrs?.attributes.find(({ type }) => type === id)?.values[0];

function namedBy(signer: SignerInfo): StampToken["names"] {
  const second = attributeOf(signer, ATTRIBUTES.signingCertificateV2);
  const [list] = partsOf(second ?? attributeOf(signer, ATTRIBUTES.signingCertificate));
  const id = partsOf(partsOf(list)[0]);
  const [algorithm] = partsOf(id[0]);
  const stated = algorithm instanceof ObjectIdentifier;
  const hash = stated ? hashOf(algorithm.getValue()) : second ? "sha256" : "sha1";
  if (id.length === 0) throw new BacktrawlError("it doesn't name its signer's certificate");
  return ({ raw }) => isDigest(id[stated ? 1 : 0], hash, raw);
}

function signatureOf(signer: SignerInfo, content: Uint8Array): StampToken["signedBy"] {
  const hash = hashOf(signer.digestAlgorithm.algorithmId);
  const type = attributeOf(signer, ATTRIBUTES.contentType);
  const bound =
    type instanceof ObjectIdentifier &&
    type.getValue() === id_eContentType_TSTInfo &&
    isDigest(attributeOf(signer, ATTRIBUTES.messageDigest), hash, content);
  const signed = new Uint8Array(signer.signedAttrs?.encodedValue ?? new ArrayBuffer(0));
  const padding = signer.signatureAlgorithm.algorithmId === RSA_PSS ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  return ({ publicKey: key }) => {
    const digest = key.asymmetricKeyType?.startsWith("ed") ? null : hash;
    return bound && verify(digest, signed, { key, padding }, signer.signature.valueBlock.valueHexView);
  };
}

/** Takes a response apart. A `BacktrawlError` holds a clause on what is wrong; any other error means that it is no time-stamp response. */
function readToken(der: Uint8Array): StampToken {
  const { offset, result } = fromBER(der);
  if (offset !== der.length) throw new TypeError("It is no single DER value.");
  // Some tools save the token alone, without the response's status around it.
  const isBare = partsOf(result)[0] instanceof ObjectIdentifier;
  const { status, timeStampToken } = new TimeStampResp(
    isBare
      ? { status: new PKIStatusInfo({ status: 0 }), timeStampToken: new ContentInfo({ schema: result }) }
      : { schema: result },
  );
  if (status.status > 1 || !timeStampToken) {
    const said = status.statusStrings?.map((text) => text.getValue()).join(" ") || `status ${status.status}`;
    throw new BacktrawlError(`it is a refusal (${said.slice(0, 200)})`);
  }
  const { encapContentInfo, signerInfos, certificates = [] } = new SignedData({ schema: timeStampToken.content });
  const [signer, another] = signerInfos;
  const { eContent, eContentType } = encapContentInfo;
  if (!signer || another || !eContent || eContentType !== id_eContentType_TSTInfo)
    throw new TypeError("It is no token.");
  if (certificates.length > MAX_CERTIFICATES)
    throw new BacktrawlError(`it holds over ${MAX_CERTIFICATES} certificates`);
  const content = new Uint8Array(eContent.getValue());
  const { genTime, nonce, messageImprint } = TSTInfo.fromBER(content);
  const hash = hashOf(messageImprint.hashAlgorithm.algorithmId);
  return {
    time: genTime,
    hash,
    nonce: nonce?.toBigInt(),
    certificates: certificates
      .filter((certificate) => certificate instanceof Certificate)
      .map((certificate) => new X509Certificate(Buffer.from(certificate.toSchema().toBER()))),
    covers: (data) => isDigest(messageImprint.hashedMessage, hash, data),
    names: namedBy(signer),
    signedBy: signatureOf(signer, content),
  };
}

/** A stamp for this data. If it isn't `trusted`, anyone may have made it. */
export interface SoundStamp {
  authority: string;
  time: string;
  trusted: boolean;
  /** The trusted certificate that vouches for the authority. */
  root?: string;
}

/** A stamp that is invalid whatever roots are trusted. `fault` is a clause that says why. */
interface BrokenStamp {
  fault: string;
}

function judge(der: Uint8Array, data: StampedData, roots: X509Certificate[], nonce?: bigint): SoundStamp | BrokenStamp {
  const token = readToken(der);
  const time = isoDate(token.time);
  if (!token.covers(data)) return { fault: "it is a timestamp for other data" };
  if (nonce !== undefined && token.nonce !== nonce) return { fault: "it answers another request (its nonce differs)" };
  const signer = [...token.certificates, ...roots].find(token.names);
  if (!signer) return { authority: "an authority whose certificate the timestamp doesn't hold", time, trusted: false };
  const authority = nameOf(signer);
  if (!token.signedBy(signer)) return { fault: "its signature doesn't hold" };
  if (!mayStamp(signer))
    return { fault: `the certificate of ${authority} is not meant for timestamps (it lacks that key usage)` };
  if (!validAt(signer, token.time)) return { fault: `the certificate of ${authority} was not valid at ${time}` };
  const root = rootOf(signer, token.certificates, roots, token.time);
  return { authority, time, trusted: Boolean(root), root: root && nameOf(root) };
}

/** The hash by which a stamp names its data. For one that can't be read, any will do: `checkStamp` says what is wrong. */
export function hashOfStamp(der: Uint8Array): string {
  try {
    return readToken(der).hash;
  } catch {
    return "sha256";
  }
}

/** Checks an RFC 3161 response against the data, offline. `roots` are trusted beside FreeTSA's and Node's. */
export function checkStamp(
  der: Uint8Array,
  data: StampedData,
  roots: X509Certificate[],
  nonce?: bigint,
): SoundStamp | BrokenStamp {
  try {
    return judge(der, data, roots, nonce);
  } catch (error) {
    return { fault: error instanceof BacktrawlError ? error.message : "it is damaged, or is not an RFC 3161 response" };
  }
}
