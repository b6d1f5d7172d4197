import { readFileSync } from "node:fs";
import { register } from "node:module";
import { expect, test } from "vitest";
import { keyring } from "../../support/authority.js";

const moduleOf = (source: string): string => `data:text/javascript,${encodeURIComponent(source)}`;

/** Node's list of roots can't be changed, so the code under test is given another `node:tls`. */
function replaceNodeRoots(roots: string[]): void {
  const tls = moduleOf(`export const rootCertificates = ${JSON.stringify(roots)}`);
  register(
    moduleOf(`export const resolve = (name, context, next) =>
      next(name === "node:tls" && context.parentURL.endsWith("/trust.js") ? ${JSON.stringify(tls)} : name, context)`),
  );
}

test("Node's roots are trusted unasked, and a root that only has the same name is not", async () => {
  const [known, namesake] = [keyring(), keyring()];
  replaceNodeRoots([readFileSync(known.path("root.pem"), "utf8")]);
  const { checkStamp } = await import("../../../dist/formats/rfc3161/stamp.js");
  const data = Buffer.from("manifest");
  expect(checkStamp(known.sign(data, "tsa"), data, [])).toMatchObject({ trusted: true });
  expect(checkStamp(namesake.sign(data, "tsa"), data, [])).toMatchObject({ trusted: false });
});
