import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { site } from "../support/server.js";

/** What a process of its own prints for each URL: the status or the error. It must end by itself. */
async function statuses(urls, env) {
  const module = JSON.stringify(new URL("../../dist/net/stack.js", import.meta.url));
  const source = `const fetch = (await import(${module})).liveFetcher({ timeout: 600, delay: 0 });
    for (const url of process.argv.slice(1)) console.log(await fetch({ url }).then((reply) => reply.status, String));`;
  const args = ["--input-type=module", "-e", source, ...urls];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });
  return stdout.trim().split("\n");
}

test("an idle connection doesn't keep the process alive", async () => {
  const { url } = await site({
    "/": (request, response) => {
      request.socket.server.keepAliveTimeout = 600_000;
      response.writeHead(200, { connection: "keep-alive", "keep-alive": "timeout=600" }).end("ok");
    },
  });
  expect(await statuses([url])).toEqual(["200"]);
});

test("a proxy is used, with or without a scheme, except for NO_PROXY's hosts", async () => {
  const proxy = await site({ "http://news.example/a": "proxied" });
  const direct = await site({ "/": "direct" });
  const env = { HTTP_PROXY: proxy.url.replace("http://", ""), NO_PROXY: "127.0.0.1" };
  expect(await statuses(["http://news.example/a", direct.url], env)).toEqual(["200", "200"]);
  expect(proxy.requests).toHaveLength(1);
});

test("a proxy setting that is no address is named, without its password", async () => {
  const [error] = await statuses(["https://news.example/"], { HTTPS_PROXY: "http://me:hush@:x" });
  expect(error).toMatch(/UsageError: HTTPS_PROXY/);
  expect(error).not.toContain("hush");
});
