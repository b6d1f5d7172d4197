// Stand-ins for the services that take files and URLs.
import { createHash } from "node:crypto";
import type { Held } from "./archive-index.js";
import { sha256 } from "./bytes.js";
import { type Handler, serve } from "./server.js";
import { wayback } from "./wayback.js";

export const KEYS = {
  IA_S3_ACCESS_KEY: "open1access",
  IA_S3_SECRET_KEY: "hush2secret",
  MORIE_ARCHIVE_KEY: "hush3morie",
};
export const REASON = "Custody table cited in chapter 3";

const json = (response, value, status = 200) => response.writeHead(status).end(JSON.stringify(value));

/** archive.org's items. `intercept` returns true when it has answered. */
export async function items(intercept?: Handler) {
  const stored = new Map<string, Buffer>();
  const server = await serve(async (request, response, logged) => {
    if (await intercept?.(request, response, logged)) return;
    const { path, headers, body } = logged;
    if (headers.authorization !== `LOW ${KEYS.IA_S3_ACCESS_KEY}:${KEYS.IA_S3_SECRET_KEY}`) {
      return response.writeHead(403).end(`<Error><Message>Unknown: ${headers.authorization}</Message></Error>`);
    }
    if (headers["content-md5"] !== createHash("md5").update(body).digest("hex")) return response.writeHead(400).end();
    if (stored.size === 0 && !headers["x-archive-auto-make-bucket"]) return response.writeHead(404).end();
    stored.set(decodeURIComponent(path).split("/").slice(2).join("/"), body);
    response.end();
  });
  return { ...server, stored, env: { BACKTRAWL_IA_S3_URL: server.url } };
}

export async function rmorie() {
  const blobs = new Map<string, Buffer>();
  const records = [];
  const server = await serve((_, response, { method, path, headers, body }) => {
    const digest = path.split("/")[3];
    if (headers.authorization !== `Bearer ${KEYS.MORIE_ARCHIVE_KEY}`) return json(response, { error: "bad key" }, 401);
    if (method === "GET") return json(response, {}, blobs.has(digest) ? 200 : 404);
    if (path === "/v1/captures") {
      const record = JSON.parse(`${body}`);
      if (blobs.get(record.sha256)?.length !== record.length) return json(response, { error: "no such blob" }, 400);
      const id = `id${records.push(record)}`;
      return json(response, { capture_id: id, capture: `https://archive.example/capture/${id}` }, 201);
    }
    if (body.length > 90_000_000) return json(response, { error: "too large" }, 413);
    const blob = method === "PUT" ? body : Buffer.concat(JSON.parse(`${body}`).parts.map((part) => blobs.get(part)));
    if (sha256(blob) !== digest) return json(response, { error: "wrong digest" }, 400);
    blobs.set(digest, blob);
    json(response, {}, 201);
  });
  return { ...server, blobs, records, env: { MORIE_ARCHIVE_URL: server.url } };
}

/** What a start or a poll answers in place of the usual. `http` and `headers` are the reply's own. */
export interface Script {
  start?: object[];
  poll?: object[];
}

export const SAVED_AT = "20260101120000";

/** Save Page Now beside an index. Each URL's scripted answers come first, once each, and then it is saved. */
export async function savePageNow(scripts: Record<string, Script> = {}, captures: Held[] = []) {
  const jobs: string[] = [];
  const starts: { url: string; form: URLSearchParams; at: number }[] = [];
  const flight = { now: 0, most: 0 };
  const archive = await wayback(captures, {
    intercept(_, response, { path, body, at }) {
      const [, job] = /\/save\/status\/(\d+)$/.exec(path) ?? [];
      if (!job && !path.endsWith("/save")) return false;
      const form = new URLSearchParams(`${body}`);
      const url = job ? jobs[job] : form.get("url");
      if (!job) starts.push({ url, form, at });
      const { http, headers, ...answer } = job
        ? (scripts[url]?.poll?.shift() ?? { status: "success", timestamp: SAVED_AT, original_url: url })
        : (scripts[url]?.start?.shift() ?? { url, job_id: String(jobs.push(url) - 1) });
      flight.now += answer.job_id ? 1 : job && answer.status !== "pending" ? -1 : 0;
      flight.most = Math.max(flight.most, flight.now);
      return response.writeHead(http ?? 200, headers).end(JSON.stringify(answer));
    },
  });
  return { ...archive, starts, flight };
}
