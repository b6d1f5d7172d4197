import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { checkStamp } from "../../../dist/formats/rfc3161/stamp.js";
import { keyring } from "../../support/authority.js";

const { rootCertificates } = vi.hoisted(() => ({ rootCertificates: [] }));
vi.mock("node:tls", () => ({ rootCertificates }));

test("Node's roots are trusted unasked, and a root that only has the same name is not", () => {
  const [known, namesake] = [keyring(), keyring()];
  rootCertificates.push(readFileSync(known.path("root.pem"), "utf8"));
  const data = Buffer.from("manifest");
  expect([known, namesake].map(({ sign }) => checkStamp(sign(data, "tsa"), data, []).trusted)).toEqual([true, false]);
});
