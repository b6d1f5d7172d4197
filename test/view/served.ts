import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { view } from "../../dist/index.js";
import { writeFiles } from "../../dist/jobs/sample/files.js";
import { gazetteFiles } from "../../dist/jobs/sample/gazette.js";
import { scratchFolder } from "../support/folder.js";
import { scratchFile, warcGz } from "../support/warc.js";

/** The made-up newspaper, in a folder with this name. */
export function sample(name = "sample") {
  const folder = join(scratchFolder(), name);
  writeFiles(folder, gazetteFiles());
  return folder;
}

export const fileOf = (pages) => scratchFile("pages.warc.gz", warcGz(pages));

/** The app over some inputs, until the test ends. */
export async function served(inputs, options = {}) {
  const { url, close } = await view(inputs, options);
  onTestFinished(close);

  /** Sends the path and headers exactly as given, which `fetch` would not. */
  const send = (path, { headers = {}, method = "GET", base = new URL(url).pathname.slice(0, -1) } = {}) =>
    new Promise((resolve, reject) => {
      request(url, { path: base + path, headers, method, agent: false }, async (response) => {
        resolve({ status: response.statusCode, headers: response.headers, body: await text(response).catch(reject) });
      })
        .on("error", reject)
        .end();
    });
  const get = (path, params = {}, how = {}) => {
    const pairs = Object.entries(params).flatMap(([name, value]) => [value].flat().map((one) => [name, String(one)]));
    return send(`${path}?${new URLSearchParams(pairs)}`, how);
  };

  async function api(name, params = {}) {
    const { status, body } = await get(`/api/${name}`, params);
    if (status >= 400) throw new Error(JSON.parse(body).error);
    return status === 202 ? api(name, params) : JSON.parse(body);
  }
  async function act(name, params = {}) {
    const { status, body } = await get(`/actions/${name}`, params, { method: "POST", headers: { "x-backtrawl": "1" } });
    if (status >= 400) throw new Error(JSON.parse(body).error);
    return JSON.parse(body);
  }
  return { url, close, send, get, api, act };
}

/** The lines of a capture that a comparison shows. */
export async function textOf(api, { url, at }) {
  return (await api("compare", { "before-url": url, "before-at": at, "after-url": url, "after-at": at })).after;
}
