import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBER, Integer, OctetString, Sequence } from "asn1js";
import { AlgorithmIdentifier, id_sha256, MessageImprint, TSTInfo } from "pkijs";
import { scratchFolder } from "./folder.js";
import { serve } from "./server.js";

const CONFIG = `[tsa]
default_tsa = stamping
[stamping]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
certs = root.pem
signer_digest = sha512
default_policy = 1.2.3.4.1
digests = sha256
[ca]
default_ca = issuing
[issuing]
database = issued
new_certs_dir = .
serial = serial
default_md = sha256
policy = anyone
copy_extensions = copy
[anyone]
commonName = supplied
`;

export const ISSUER = ["basicConstraints=critical,CA:TRUE"];
export const STAMPER = ["extendedKeyUsage=critical,timeStamping"];

/** Certificates and stamps made by openssl. It starts with `root` and, issued by that, `tsa`. */
export function keyring() {
  const folder = scratchFolder();
  const path = (name) => join(folder, name);
  const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd: folder, stdio: "pipe" });
  for (const [name, text] of Object.entries({ config: CONFIG, serial: "01\n", issued: "" })) {
    writeFileSync(path(name), text);
  }

  function issue(name, by, extensions, { from = 2000, to = 2100, key = "ec -pkeyopt ec_paramgen_curve:P-384" } = {}) {
    const added = extensions.map((extension) => ` -addext ${extension}`).join("");
    openssl(`req -new -newkey ${key} -nodes -subj /CN=${name} -keyout ${name}.key -out request${added}`);
    const signer = `${by === name ? "-selfsign" : `-cert ${by}.pem`} -keyfile ${by}.key`;
    const dates = `-startdate ${from}0101000000Z -enddate ${to}0101000000Z`;
    openssl(`ca -batch -notext -config config ${signer} ${dates} -in request -out ${name}.pem`);
  }
  issue("root", "root", ISSUER);
  issue("tsa", "root", STAMPER);

  return {
    path,
    issue,
    reply(query) {
      writeFileSync(path("query"), query);
      return openssl("ts -reply -config config -queryfile query");
    },
    /** A stamp that `openssl ts` would not make: by any signer, at any time. */
    sign(data, signer, { time = new Date(), chain = ["root"], flags = "" } = {}) {
      const messageImprint = new MessageImprint({
        hashAlgorithm: new AlgorithmIdentifier({ algorithmId: id_sha256 }),
        hashedMessage: new OctetString({ valueHex: createHash("sha256").update(data).digest() }),
      });
      const serialNumber = new Integer({ value: 1 });
      const info = new TSTInfo({ version: 1, policy: "1.2.3", messageImprint, serialNumber, genTime: time });
      writeFileSync(path("info"), Buffer.from(info.toSchema().toBER()));
      writeFileSync(path("chain"), chain.map((name) => readFileSync(path(`${name}.pem`))).join(""));
      const token = openssl(
        "cms -sign -cades -binary -nodetach -outform DER -econtent_type 1.2.840.113549.1.9.16.1.4 -in info " +
          `-certfile chain -signer ${signer}.pem -inkey ${signer}.key${flags}`,
      );
      const granted = new Sequence({ value: [new Integer({ value: 0 })] });
      return Buffer.from(new Sequence({ value: [granted, fromBER(token).result] }).toBER());
    },
  };
}

/** A real RFC 3161 authority on loopback. `flags` make a command use and trust it. */
export async function authority() {
  const ring = keyring();
  const server = await serve((_, response, { body }) => response.end(ring.reply(body)));
  const ca = ring.path("root.pem");
  return { ...server, ring, ca, options: { tsa: server.url, ca }, flags: ["--tsa", server.url, "--ca", ca] };
}

/** Throws unless openssl accepts the stamp. */
export const opensslVerify = (data, stamp, ca) =>
  execFileSync("openssl", ["ts", "-verify", "-data", data, "-in", stamp, "-CAfile", ca], { stdio: "pipe" }).toString();
