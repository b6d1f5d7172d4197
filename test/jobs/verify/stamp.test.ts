import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { seal, verify } from "../../../dist/index.js";
import { keyring } from "../../support/authority.js";
import { shell } from "../../support/command.js";
import { site } from "../../support/server.js";
import { warc } from "../../support/warc.js";

describe("a lone file", () => {
  function stamped(hash = "sha256") {
    const ring = keyring();
    const [file, stamp, ca] = ["data.csv", "data.csv.tsr", "root.pem"].map(ring.path);
    writeFileSync(
      ring.path("config"),
      readFileSync(ring.path("config"), "utf8").replace("digests = sha256", `digests = ${hash}`),
    );
    writeFileSync(file, "a,b\n".repeat(600_000));
    writeFileSync(
      stamp,
      ring.reply(execFileSync("openssl", ["ts", "-query", "-data", file, `-${hash}`, "-cert"], { stdio: "pipe" })),
    );
    return { file, stamp, ca };
  }

  test.each(["sha256", "sha512"])("verifies against its %s stamp, until it changes", async (hash) => {
    const { file, ...options } = stamped(hash);
    expect(await verify(file, options)).toMatchObject({ ok: true, bytes: 2_400_000, stamps: [{ trusted: true }] });
    appendFileSync(file, "\n");
    expect(await verify(file, options)).toMatchObject({
      ok: false,
      problems: [expect.stringContaining("for other data")],
    });
  });

  test("verifies against the token alone", async () => {
    const { file, stamp, ca } = stamped();
    execFileSync("openssl", ["ts", "-reply", "-in", stamp, "-token_out", "-out", `${file}.tst`], { stdio: "pipe" });
    expect((await verify(file, { stamp: `${file}.tst`, ca })).problems).toEqual([]);
  });

  test("gives exit code 0 only with a sound stamp of a trusted authority", async () => {
    const { file, stamp, ca } = stamped();
    const { run, folder } = shell();
    const said = async (...args) =>
      run(["verify", ...args]).then(({ code, stdout, stderr }) => `${code} ${stdout}${stderr}`);
    expect(await said(file, "--stamp", stamp, "--ca", ca)).toMatch(/^0 .*verifies.*stamped at/s);
    expect(await said(file, "--stamp", stamp)).toMatch(/^1 .*NOT verify.*--ca/s);
    expect(await said(stamp, "--stamp", ca, "--ca", ca)).toMatch(/^1 .*is not an RFC 3161 response/s);
    expect(await said(file)).toMatch(/^2 .*--stamp/);
    expect(await said(folder, "--stamp", stamp)).toMatch(/^2 .*is not a file/);
    expect(await said(file, "--stamp", stamp, "--digests-only")).toMatch(/^2 /);
  });
});

test("a command says that a folder must be sealed again when it has added to it, and only then", async () => {
  const live = await site({ "/": "<a href=/b>b</a>" });
  const { run, path, write } = shell();
  mkdirSync(path("my study"));
  write("my study/a.warc", warc([{ url: "http://a.example/", body: "<a href=/b>b</a>" }]));
  const NOTICE = "must be sealed again: backtrawl seal 'my study'";
  const adding = [
    ["links", "my study/a.warc", "-o", "my study/links.csv"],
    ["links", live.url, "--collection", "my study"],
    ["download", live.url, "-d", "my study/files"],
  ];
  for (const args of adding) {
    await seal(path("my study"), { tsa: "none" });
    expect((await run([...args, "--quiet"])).stderr, args[0]).toContain(NOTICE);
  }
  expect((await run(["links", "my study/a.warc", "-o", "outside.csv"])).stderr).not.toContain(NOTICE);
  await seal(path("my study"), { tsa: "none" });
  expect((await run(["links", "my study/a.warc", "--collection", "my study"])).stderr).not.toContain(NOTICE);
});
