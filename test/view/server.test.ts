import { createHash } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { seal, UsageError, verify, view } from "../../dist/index.js";
import { csv, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { until } from "../support/time.js";
import { scratchFile, warcGz } from "../support/warc.js";
import { fileOf, sample, served } from "./served.js";

const PAGE = { url: "https://a.example/", body: "<h1>Secret</h1>" };
const AT = { url: PAGE.url, at: "2016" };
const DATA = [
  "/api/overview",
  "/tables/urls.csv",
  ...["page", "embed", "body"].map((as) => `/archived/${as}?${new URLSearchParams(AT)}`),
];

function contents(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
  return files.sort().map((name) => [
    name,
    createHash("sha1")
      .update(readFileSync(join(folder, name)))
      .digest("hex"),
  ]);
}

describe("the server", () => {
  test("listens on 127.0.0.1 alone", async () => {
    const { hostname, port } = new URL((await served(fileOf([PAGE]))).url);
    expect(hostname).toBe("127.0.0.1");
    await expect(once(connect(Number(port), "127.0.0.2"), "connect")).rejects.toThrow();
  });

  test("answers only under loopback's names, on any port that a tunnel gives it", async () => {
    const { send } = await served(fileOf([PAGE]));
    for (const path of ["/", ...DATA]) {
      for (const host of ["other.example", "127.0.0.1.other.example", "localhost.other.example:80", "localhost;x"]) {
        expect((await send(path, { headers: { host } })).status, `${host} ${path}`).toBe(403);
      }
      expect((await send(path, { headers: { host: "localhost:9000" } })).status).toBe(200);
    }
  });

  test("gives another site no data, though a link from there may open the app", async () => {
    const { send } = await served(fileOf([PAGE]));
    const foreign = [{ origin: "https://other.example" }, { origin: "null" }, { origin: "http://127.0.0.1:1" }];
    for (const headers of [...foreign, { "sec-fetch-site": "cross-site" }, { "sec-fetch-site": "same-site" }]) {
      for (const path of DATA) expect((await send(path, { headers })).status).toBe(403);
      expect((await send("/", { headers, method: "POST" })).status).toBe(403);
      const screen = await send("/pages", { headers });
      expect(screen.status).toBe(200);
      expect(screen.headers["content-security-policy"]).toContain("frame-ancestors 'none'");
    }
  });

  test("gives nothing to another user of the machine, who lacks the secret in its address", async () => {
    const [{ url, send }, other] = [await served(fileOf([PAGE])), await served(fileOf([PAGE]))];
    const secret = new URL(url).pathname.slice(0, -1);
    expect(secret).toMatch(/^\/[0-9a-f]{32}$/);
    for (const base of ["", secret.slice(0, -1), new URL(other.url).pathname.slice(0, -1), "/app/.."]) {
      for (const path of ["/", ...DATA]) {
        for (const headers of [{}, { "sec-fetch-dest": "document" }]) {
          const answer = await send(path, { base, headers });
          expect(answer.status, base + path).toBe(403);
          expect(JSON.stringify(answer)).not.toMatch(new RegExp(`Secret|a\\.example|${secret.slice(1)}`));
        }
      }
    }
  });

  test("starts and stops work only for the app's own script", async () => {
    const { send } = await served(sample());
    const status = async (how) => (await send("/actions/checkSealAgain?source=0", how)).status;
    const own = { method: "POST", headers: { "x-backtrawl": "1" } };
    expect(await status(own)).toBe(200);
    expect(await status({ ...own, method: "GET" })).toBe(405);
    expect(await status({ ...own, headers: {} })).toBe(405);
    expect(await status({ ...own, headers: { ...own.headers, origin: "http://127.0.0.1:1" } })).toBe(403);
    expect(await status({ ...own, base: "" })).toBe(405);
  });

  test("answers while a selector takes for ever, and stops all the same", async () => {
    const { api, get, close } = await served(fileOf([{ url: PAGE.url, body: "<p>a</p>".repeat(2000) }]));
    const slow = "//p[count(following::p[count(following::p[count(following::p) > position()]) > 1]) > 1]";
    const values = (selector) => api("values", { ...AT, field: `text=${selector}` });
    const waiting = [values(slow), get("/api/matches", { ...AT, selector: slow })].map((one) => one.catch(() => "cut"));
    expect(await values("//p[1]")).toMatchObject([{ name: "text", value: "a" }]);
    await close();
    expect(await Promise.all(waiting)).toEqual(["cut", "cut"]);
  });

  test("takes no writes", async () => {
    const { send } = await served(fileOf([PAGE]));
    for (const method of ["POST", "PUT", "DELETE", "OPTIONS"])
      expect((await send("/api/overview", { method })).status).toBe(405);
  });

  test("serves no file by its name, inside the folder or outside", async () => {
    const folder = sample();
    const outside = scratchFile("private.warc.gz", warcGz([PAGE]));
    const { send, get } = await served(folder);
    const paths = [
      "/app/../server.js",
      "/app/%2e%2e/server.js",
      "/app/..%2fserver.js",
      "/archive/gazette.warc.gz",
      outside,
      "/api/constructor",
    ];
    for (const path of paths) {
      expect((await send(path)).status, path).toBe(404);
      expect((await send(path, { base: "" })).status, path).toBe(403);
    }
    for (const url of [outside, `file://${outside}`, `file://${outside}/2016/${PAGE.url}`, PAGE.url]) {
      expect((await get("/archived/body", { url, at: "2016" })).status, url).toBe(404);
    }
    expect((await get("/api/seal", { source: scratchFolder() })).status).toBe(400);
  });

  test("never lets a captured body be opened as a document of the app's", async () => {
    const types = ["text/html", "image/svg+xml", "application/xml", "text/javascript"];
    const pages = types.map((type) => ({
      url: `https://a.example/${type}`,
      headers: { "Content-Type": type, "Set-Cookie": "a=b", Refresh: "0" },
      body: "<script>1</script>",
    }));
    const { get } = await served(fileOf(pages));
    for (const { url } of pages) {
      for (const as of ["embed", "body"]) {
        const { headers } = await get(`/archived/${as}`, { url, at: "2016" });
        expect(headers["content-disposition"]).toMatch(/^attachment/);
        expect(headers["content-type"]).toMatch(/^(image\/|application\/octet-stream)/);
        expect(headers["content-security-policy"]).toMatch(/^sandbox;/);
      }
      const { headers, body } = await get("/archived/page", { url, at: "2016" });
      expect(headers["content-security-policy"]).toMatch(/^sandbox allow-same-origin; default-src 'none'/);
      expect(headers["set-cookie"]).toBeUndefined();
      expect(headers.refresh).toBeUndefined();
      expect(body).not.toContain("<script");
    }
  });

  test("ships the licences of the libraries in the app", async () => {
    const { body } = await (await served(fileOf([PAGE]))).send("/app/licences.txt", { base: "" });
    for (const name of ["preact", "diff", "graphology"]) expect(body).toMatch(new RegExp(`^${name} \\d`, "m"));
  });

  test("says that a port is taken", async () => {
    const { url } = await served(fileOf([PAGE]));
    await expect(view(fileOf([PAGE]), { port: Number(new URL(url).port) })).rejects.toThrow(/is in use.*--port/);
  });
});

describe("the inputs", () => {
  test("a folder that is no collection stays as it was, whatever is looked at", async () => {
    const folder = sample();
    const before = contents(folder);
    const { api, get, close } = await served(folder);
    expect((await api("graph")).domains.flat()).toContain("twitter.com");
    expect((await api("platforms")).rows).toContainEqual(expect.objectContaining({ platform: "YouTube" }));
    expect(csv((await get("/tables/graph.csv", { by: "year" })).body)).toContainEqual({
      ...{ period: "2020", source: "gazette.example", target: "harbour.example", kind: "anchor", weight: "13" },
    });
    await close();
    expect(contents(folder)).toEqual(before);
  });

  test("a seal outlasts a look, even over a file that its writer left unfinished", async () => {
    const folder = scratchFolder();
    const name = "backtrawl-20200101000000000-0123abcd.warc.gz";
    for (const part of ["archive", ".backtrawl/open"]) mkdirSync(join(folder, part), { recursive: true });
    writeFileSync(join(folder, ".backtrawl/format.json"), '{"version":1}');
    writeFileSync(join(folder, "archive", name), Buffer.concat([warcGz([PAGE]), Buffer.from("torn")]));
    await seal(folder, { tsa: "none" });
    writeFileSync(join(folder, ".backtrawl/open", `${name}.size`), String(warcGz([PAGE]).length));
    const { api } = await served(folder);
    expect((await api("overview")).captures).toBe(1);
    await api("graph");
    expect((await verify(folder, { digestsOnly: true })).problems).toEqual([]);
  });

  test("a sealed file that changed is named", async () => {
    const folder = sample();
    writeFileSync(join(folder, "table.csv"), "a\n");
    await seal(folder, { tsa: "none" });
    appendFileSync(join(folder, "table.csv"), "b\n");
    const { ok, problems } = await (await served(folder)).api("seal", { source: 0 });
    expect(ok).toBe(false);
    expect(problems[0]).toContain("table.csv");
  });

  test("damage is reported, and the rest is shown", async () => {
    const file = scratchFile("cut.warc.gz", warcGz([PAGE, { url: "https://b.example/" }]).subarray(0, -40));
    const failures = [];
    const { api } = await served(file, { onFailure: (failure) => failures.push(failure) });
    expect(await api("overview")).toMatchObject({
      captures: 1,
      damaged: 1,
      damage: [expect.stringContaining("cut.warc.gz")],
    });
    expect(failures).toHaveLength(1);
  });

  test("one that is missing or no archive is refused, also among good ones", async () => {
    for (const input of ["missing.warc.gz", scratchFolder(), scratchFile("a.csv", "url\n")]) {
      for (const inputs of [[input], [fileOf([PAGE]), input]]) {
        const error = await view(inputs).catch((error) => error);
        expect(error).toBeInstanceOf(UsageError);
        expect(error.message).toContain(input);
      }
    }
  });
});

test("the command prints its address, and ends quietly at Ctrl-C", async () => {
  const running = shell().start(["view", fileOf([PAGE]), "--no-open"]);
  const url = String((await once(running.child.stdout, "data"))[0]).trim();
  expect(await (await fetch(`${url}api/overview`)).json()).toMatchObject({ captures: 1 });
  const { code, stderr } = await running.stopWhen(() => true, "SIGINT");
  expect(code).toBe(130);
  expect(stderr).not.toMatch(/error/i);
});

test.runIf(process.platform === "linux")(
  "the browser is started with a private file, so that no command line holds the secret",
  async () => {
    const home = scratchFolder();
    writeFileSync(join(home, "xdg-open"), '#!/bin/sh\necho "$@" > "$HOME/part" && mv "$HOME/part" "$HOME/arguments"', {
      mode: 0o755,
    });
    const running = shell({ HOME: home, DISPLAY: ":0", PATH: `${home}:${process.env.PATH}` }).start([
      "view",
      fileOf([PAGE]),
    ]);
    const url = String((await once(running.child.stdout, "data"))[0]).trim();
    await until(() => existsSync(join(home, "arguments")));
    const path = readFileSync(join(home, "arguments"), "utf8").trim();
    expect(path).not.toContain(new URL(url).pathname.slice(1, -1));
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(readFileSync(path, "utf8")).toContain(url);
    await running.stopWhen(() => true, "SIGINT");
    expect(existsSync(path)).toBe(false);
  },
);
