import { chmodSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scrape } from "../../../dist/index.js";
import { findBrowser } from "../../../dist/read/render/installed.js";
import { GUARD, shell } from "../../support/command.js";
import { scratchFolder } from "../../support/folder.js";
import { all } from "../../support/lists.js";
import { site } from "../../support/server.js";

function program(name: string, code = "exit 1") {
  const folder = scratchFolder();
  writeFileSync(join(folder, name), `#!/bin/sh\n${code}`);
  chmodSync(join(folder, name), 0o755);
  return { folder, path: join(folder, name) };
}

test("the browser is the one that is named, by path or command, or else one on PATH", () => {
  const [edge, own] = [program("microsoft-edge"), program("own")];
  vi.stubEnv("PATH", `${own.folder}:${edge.folder}`);
  expect(findBrowser()).toBe(edge.path);
  for (const name of ["own", own.path]) {
    vi.stubEnv("BACKTRAWL_BROWSER", name);
    expect(findBrowser()).toBe(own.path);
  }
});

test.each([
  ["is missing", () => "absent", /not a program.*apt install chromium/s],
  [
    "doesn't start",
    () => program("broken", "echo 'No usable sandbox!' >&2; exit 1").path,
    /didn't start.*No usable sandbox/s,
  ],
])("a browser that %s stops the run before it touches its output", async (_, browser, message) => {
  const temporary = scratchFolder();
  const sh = shell({ BACKTRAWL_BROWSER: browser(), TMPDIR: temporary });
  sh.write("out.csv", "earlier");
  const { code, stderr } = await sh.run(["links", (await site({})).url, "--render", "-o", "out.csv", "--force"]);
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
  expect(sh.read("out.csv").toString()).toBe("earlier");
  expect(readdirSync(sh.folder)).toEqual(["out.csv"]);
  expect(readdirSync(temporary)).toEqual([]);
});

test.each([
  [{ waitFor: "h1" }, /--wait-for .* Add --render/],
  [{ scroll: 2 }, /--scroll .* Add --render/],
  [{ render: true, scroll: -1 }, /--scroll must be a whole number/],
  [{ render: true, waitFor: "p:frist-child" }, /--wait-for has the selector/],
])("%j is refused", async (options, message) => {
  await expect(all(scrape("http://a.example/", { fields: { t: "h1" }, ...options }))).rejects.toThrow(message);
});

test("without --render, an empty shell names the flag, and nothing of the browser is loaded", async () => {
  const { url } = await site({ "/": '<div id="root"></div><script src="/app.js"></script>' });
  const sh = shell();
  sh.write("watch.cjs", 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")))');
  const env = { NODE_OPTIONS: `--require "${GUARD}" --require "${sh.path("watch.cjs")}"` };
  const { stdout, stderr } = await sh.run(["scrape", url, "-f", "t=h1"], { env });
  expect(stdout).toContain("Pass --render");
  expect(stderr).toContain("undici");
  expect(stderr).not.toContain("playwright");
});
