import { crc32 } from "node:zlib";
import { serve } from "./server.js";

/** What the server is about to answer. A quirk may change any of it. */
export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  body: Buffer;
  /** Where the body starts in the file. */
  from: number;
  /** The connection breaks after so many bytes of the body. */
  cutAt?: number;
}

/** `number` counts the requests, from 0. */
export type Quirk = (reply: Reply, asked: { number: number; url: URL; headers; file: Buffer }) => unknown;

/** Serves files by ranges, as an object store does: to GET only. A file is found with its query, or else without. */
export async function fileServer(files: Record<string, Buffer>, quirk?: Quirk) {
  const state = { files, quirk, sent: 0 };
  let count = 0;
  const server = await serve(async (request, response) => {
    const url = new URL(request.url, "http://files");
    const file = files[request.url] ?? files[url.pathname];
    if (!file || request.method !== "GET") return response.writeHead(file ? 403 : 404).end();
    const [range, first = 0, last] = /^bytes=(\d+)-(\d*)$/.exec(request.headers.range ?? "") ?? [];
    const [from, etag] = [Number(first), `"${crc32(file)}"`];
    const body = file.subarray(from, last ? Number(last) + 1 : undefined);
    const status = range ? (body.length > 0 ? 206 : 416) : 200;
    const reply: Reply = { status, headers: { etag }, body, from };
    await state.quirk?.(reply, { number: count++, url, headers: request.headers, file });
    const { length } = reply.body;
    const usual = reply.status === 206 && { "content-range": `bytes ${from}-${from + length - 1}/${file.length}` };
    const headers = Object.entries({ "content-length": length, ...usual, ...reply.headers });
    response.writeHead(reply.status, Object.fromEntries(headers.filter(([, value]) => value !== undefined)));
    state.sent += reply.cutAt ?? length;
    if (reply.cutAt === undefined) response.end(reply.body);
    else response.write(reply.body.subarray(0, reply.cutAt), () => response.destroy());
  });
  return Object.assign(state, server);
}

export const withoutRanges: Quirk = (reply, { file }) => Object.assign(reply, { status: 200, body: file, from: 0 });

export const answering = (reply: Reply, status: number, headers = {}, body = "") =>
  Object.assign(reply, { status, headers, body: Buffer.from(body) });
