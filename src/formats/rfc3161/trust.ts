import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { BasicConstraints, Certificate, id_BasicConstraints, id_ExtKeyUsage } from "pkijs";
import { decodeServed } from "../text.js";

/** FreeTSA's root is in no system's store. Its responses hold it, and this is its SHA-256. */
const FREETSA_ROOT = "A6379E7CECC05FAA3CBF076013D745E327BBBAA38C0B9AF22469D4701D18AABC";
const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";
const ANY_USAGE = "2.5.29.37.0";

/** The certificates in a PEM or DER file. Throws if it holds none. */
export function certificatesIn(bytes: Buffer): X509Certificate[] {
  const text = decodeServed(bytes).replace(/\r\n?/g, "\n");
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  return (blocks ?? [bytes]).map((block) => new X509Certificate(block));
}

export function nameOf({ subject = "" }: X509Certificate): string {
  const [name, organization] = [/^CN=(.*)/m, /^O=(.*)/m].map((part) => part.exec(subject)?.[1]);
  return name && organization ? `${name} (${organization})` : (name ?? subject.replaceAll("\n", ", "));
}

const extensionOf = (certificate: X509Certificate, id: string): NonNullable<Certificate["extensions"]>[0] | undefined =>
  Certificate.fromBER(new Uint8Array(certificate.raw)).extensions?.find(({ extnID }) => extnID === id);

/** RFC 3161 wants a key that is kept for stamps alone. Without this test, any web server could stamp. */
export function mayStamp(signer: X509Certificate): boolean {
  return signer.keyUsage?.join() === TIME_STAMPING && extensionOf(signer, id_ExtKeyUsage)?.critical === true;
}

export const validAt = ({ validFrom, validTo }: X509Certificate, time: Date): boolean =>
  Date.parse(validFrom) <= Number(time) && Number(time) < Date.parse(validTo) + 1000;

/** `between` is the number of authorities that stand between the issuer and the signer. */
function issued(issuer: X509Certificate, subject: X509Certificate, between: number): boolean {
  if (!issuer.ca || !subject.checkIssued(issuer) || !subject.verify(issuer.publicKey)) return false;
  const constraints = extensionOf(issuer, id_BasicConstraints)?.parsedValue;
  const most = constraints instanceof BasicConstraints ? constraints.pathLenConstraint : undefined;
  const usable = issuer.keyUsage?.some((usage) => usage === TIME_STAMPING || usage === ANY_USAGE) ?? true;
  return usable && !(typeof most === "number" && between > most);
}

let nodeRoots: X509Certificate[] | undefined;

/**
 * The trusted certificate that vouches for the signer at that time, so that a stamp outlives its certificates.
 * `offered` are links only: a root is never trusted because a response holds it.
 */
export function rootOf(
  signer: X509Certificate,
  offered: X509Certificate[],
  named: X509Certificate[],
  time: Date,
): X509Certificate | undefined {
  function search(roots: X509Certificate[]): X509Certificate | undefined {
    const trusted = new Set([FREETSA_ROOT, ...roots.map(fingerprintOf)]);
    let unused = [...roots, ...offered].filter((certificate) => validAt(certificate, time));
    for (let level = [signer], between = 0; level.length > 0; between++) {
      const root = level.find((certificate) => trusted.has(fingerprintOf(certificate)));
      if (root) return root;
      const issuers = unused.filter((issuer) => level.some((subject) => issued(issuer, subject, between)));
      unused = unused.filter((certificate) => !issuers.includes(certificate));
      level = issuers;
    }
    return undefined;
  }
  const root = search(named);
  if (root) return root;
  nodeRoots ??= rootCertificates.map((pem) => new X509Certificate(pem));
  return search(nodeRoots);
}

const fingerprintOf = (certificate: X509Certificate): string => certificate.fingerprint256.replaceAll(":", "");
