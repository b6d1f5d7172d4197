import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { certificatesIn } from "../../../dist/formats/rfc3161/trust.js";
import { keyring } from "../../support/authority.js";

test("a certificate reads the same as DER, and as PEM in any encoding and with any line ends", () => {
  const pem = readFileSync(keyring().path("root.pem"), "utf8");
  const { raw, fingerprint256 } = new X509Certificate(pem);
  const texts = ["\r\n", "\r"].map((end) => Buffer.from(pem.replaceAll("\n", end)));
  for (const bytes of [raw, ...texts, Buffer.from(`\ufeff${pem}`, "utf16le")]) {
    expect(certificatesIn(bytes)).toMatchObject([{ fingerprint256 }]);
  }
});
