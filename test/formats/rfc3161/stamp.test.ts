import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkStamp, stampQuery } from "../../../dist/formats/rfc3161/stamp.js";
import { certificatesIn } from "../../../dist/formats/rfc3161/trust.js";
import { ISSUER, keyring, STAMPER } from "../../support/authority.js";

const DATA = Buffer.from("manifest");
const fault = (pattern) => ({ fault: expect.stringMatching(pattern) });

function setUp() {
  const ring = keyring();
  const roots = certificatesIn(readFileSync(ring.path("root.pem")));
  const judge = (signer, options = {}) => checkStamp(ring.sign(DATA, signer, options), DATA, roots);
  return { ...ring, roots, judge };
}

test("openssl's reply holds for its own data and nonce, and only under a root that was named", () => {
  const { reply, roots } = setUp();
  const { der, nonce } = stampQuery(DATA);
  const stamp = reply(der);
  expect(checkStamp(stamp, DATA, roots, nonce)).toMatchObject({ authority: "tsa", trusted: true, root: "root" });
  expect(checkStamp(stamp, DATA, [])).toMatchObject({ authority: "tsa", trusted: false });
  expect(checkStamp(stamp, DATA, setUp().roots)).toMatchObject({ trusted: false });
  expect(checkStamp(stamp, Buffer.from("other"), roots)).toEqual(fault(/other data/));
  expect(checkStamp(stamp, DATA, roots, nonce + 1n)).toEqual(fault(/nonce/));
  expect(checkStamp(reply("no query"), DATA, roots)).toEqual(fault(/refusal/));
});

test("no changed byte moves a trusted stamp's time, and junk is a fault", () => {
  const { reply, roots } = setUp();
  const stamp = reply(stampQuery(DATA).der);
  const whole = checkStamp(stamp, DATA, roots);
  const year = stamp.indexOf(whole.time.replace(/\D/g, ""));
  expect(checkStamp(Buffer.from(stamp).fill("1", year + 2, year + 3), DATA, roots)).toEqual(fault(/signature/));
  for (let at = 0; at < stamp.length; at += 13) {
    const changed = checkStamp(Buffer.from(stamp).fill(stamp[at] ^ 1, at, at + 1), DATA, roots);
    if (changed.trusted) expect(changed).toEqual(whole);
  }
  const junk = [
    "",
    "<html>",
    stamp.subarray(0, -1),
    Buffer.concat([stamp, DATA]),
    Buffer.alloc(200_000, "3080", "hex"),
  ];
  for (const bytes of junk) expect(checkStamp(Buffer.from(bytes), DATA, roots)).toEqual(fault(/damaged/));
});

test("a signer needs the time-stamping usage, critical and alone", () => {
  const { issue, judge } = setUp();
  const usages = ["critical,serverAuth", "timeStamping", "critical,timeStamping,serverAuth"];
  for (const [index, extensions] of [[], ...usages.map((usage) => [`extendedKeyUsage=${usage}`])].entries()) {
    issue(`signer${index}`, "root", extensions);
    expect(judge(`signer${index}`)).toEqual(fault(/not meant for timestamps/));
  }
  expect(judge("tsa")).toMatchObject({ trusted: true });
});

test("the chain counts at the stamped time, so a stamp outlives its certificates", () => {
  const { issue, judge } = setUp();
  issue("middle", "root", ISSUER, { from: 2010, to: 2012 });
  issue("old", "middle", STAMPER, { from: 2010, to: 2015 });
  const at = (time) => judge("old", { time: new Date(time), chain: ["middle"] });
  expect(at("2011-06-01")).toMatchObject({ trusted: true, time: "2011-06-01T00:00:00Z" });
  expect(at("2013-06-01")).toMatchObject({ trusted: false });
  for (const time of ["2009-06-01", "2016-06-01"]) expect(at(time)).toEqual(fault(/not valid at/));
});

test("a chain doesn't lead through a certificate that may not issue it", () => {
  const { issue, judge } = setUp();
  issue("site", "root", ["basicConstraints=CA:FALSE"]);
  issue("web", "root", [...ISSUER, "extendedKeyUsage=serverAuth"]);
  issue("last", "root", ["basicConstraints=critical,CA:TRUE,pathlen:0"]);
  issue("extra", "last", ISSUER);
  const trusted = ["site", "web", "extra", "last"].filter((issuer) => {
    issue(`by-${issuer}`, issuer, STAMPER);
    return judge(`by-${issuer}`, { chain: ["site", "web", "last", "extra", "root"] }).trusted;
  });
  expect(trusted).toEqual(["last"]);
});

test("RSA signs with either padding, SHA-1 is refused, and a missing certificate may be named", () => {
  const { issue, judge, sign, path } = setUp();
  issue("rsa", "root", STAMPER, { key: "rsa:2048" });
  for (const flags of ["", " -keyopt rsa_padding_mode:pss"]) expect(judge("rsa", { flags }).trusted).toBe(true);
  expect(judge("rsa", { flags: " -md sha1" })).toEqual(fault(/weak/));
  const bare = sign(DATA, "rsa", { flags: " -nocerts" });
  expect(checkStamp(bare, DATA, []).trusted).toBe(false);
  expect(checkStamp(bare, DATA, certificatesIn(readFileSync(path("rsa.pem")))).trusted).toBe(true);
});
