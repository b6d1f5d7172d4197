import { constants, createHash, verify, X509Certificate } from "node:crypto";
import { type AsnType, Constructed, fromBER, ObjectIdentifier, OctetString } from "asn1js";
import { Certificate, id_eContentType_TSTInfo, SignedData, type SignerInfo, TimeStampResp, TSTInfo } from "pkijs";
import { BacktrawlError } from "../../model/errors.js";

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

/** What an authority's reply claims. None of it counts before `signedBy` holds. */
export interface Token {
  time: Date;
  nonce: bigint | undefined;
  certificates: X509Certificate[];
  covers(data: Uint8Array): boolean;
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

const isDigest = (value: AsnType | undefined, hash: string, data: Uint8Array): boolean =>
  value instanceof OctetString && createHash(hash).update(data).digest().equals(value.valueBlock.valueHexView);

const attributeOf = (signer: SignerInfo, id: string): AsnType | undefined =>
  signer.signedAttrs?.attributes.find(({ type }) => type === id)?.values[0];

function namedBy(signer: SignerInfo): Token["names"] {
  const second = attributeOf(signer, ATTRIBUTES.signingCertificateV2);
  const [list] = partsOf(second ?? attributeOf(signer, ATTRIBUTES.signingCertificate));
  const id = partsOf(partsOf(list)[0]);
  const [algorithm] = partsOf(id[0]);
  const stated = algorithm instanceof ObjectIdentifier;
  const hash = stated ? hashOf(algorithm.getValue()) : second ? "sha256" : "sha1";
  if (id.length === 0) throw new BacktrawlError("it doesn't name its signer's certificate");
  return ({ raw }) => isDigest(id[stated ? 1 : 0], hash, raw);
}

function signatureOf(signer: SignerInfo, content: Uint8Array): Token["signedBy"] {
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

/** Takes a reply apart. A `BacktrawlError` holds a clause on what is wrong; any other error means that it is no reply. */
export function readToken(der: Uint8Array): Token {
  const { offset, result } = fromBER(der);
  if (offset !== der.length) throw new TypeError("It is no single DER value.");
  const { status, timeStampToken } = new TimeStampResp({ schema: result });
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
    nonce: nonce?.toBigInt(),
    certificates: certificates
      .filter((certificate) => certificate instanceof Certificate)
      .map((certificate) => new X509Certificate(Buffer.from(certificate.toSchema().toBER()))),
    covers: (data) => isDigest(messageImprint.hashedMessage, hash, data),
    names: namedBy(signer),
    signedBy: signatureOf(signer, content),
  };
}
