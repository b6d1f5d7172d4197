import { createHash } from "node:crypto";
import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decodeBody, inflateUndeclared } from "../../../dist/formats/http/body.js";
import { decodeUpToCut } from "../../../dist/formats/http/cuts.js";
import { readBody } from "../../../dist/model/capture.js";
import { BacktrawlError, LimitError } from "../../../dist/model/errors.js";
import { DICTIONARY, skippable, zstd } from "../../../fuzz/records/zstd.js";
import { all, times } from "../../support/lists.js";

const page = Buffer.from(times(3000, (n) => `<a href="/${n}">é</a>`).join("\n"));
const noise = createHash("shake128", { outputLength: 2000 }).digest();
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const slices = (bytes, size) => times(Math.ceil(bytes.length / size), (n) => bytes.subarray(n * size, (n + 1) * size));
const chunked = (bytes, note = "") =>
  join(...slices(bytes, 700).flatMap((part) => [`${part.length.toString(16)}${note}\r\n`, part, "\r\n"]), "0\r\n\r\n");
const coded = (name) => ({ "content-encoding": name });
const inZstd = await zstd(page);
/** The frame of a streamed body, which states that it needs a window of this many bits. */
const withWindow = async (bits) => (await zstd(page, { streamed: true })).fill((bits - 10) << 3, 5, 6);
const inChunks = { "transfer-encoding": "chunked" };

async function* stream(parts) {
  yield* parts;
}

const decode = async (bytes, headers, size = 1e9) =>
  Buffer.concat(
    await all(inflateUndeclared(decodeBody(stream(slices(bytes, size)), { "content-type": "text/html", ...headers }))),
  );

test.each([
  ["chunks", chunked(page), inChunks],
  ["chunks with extensions and a trailer", join(chunked(page, ";a=b").subarray(0, -2), "A: b\r\n\r\n"), inChunks],
  [
    "gzip in chunks without the closing one",
    chunked(gzipSync(page)).subarray(0, -5),
    { ...inChunks, ...coded("gzip") },
  ],
  ["chunks with no header", chunked(page), {}],
  ["gzip in chunks", chunked(gzipSync(page)), { ...inChunks, ...coded("X-GZIP") }],
  ["gzip of several members", join(...slices(page, 9000).map((part) => gzipSync(part))), coded("gzip")],
  ["gzip with a comment after it", join(gzipSync(page), "<!-- cached -->"), coded("gzip")],
  ["gzip with no header", gzipSync(page), {}],
  ["brotli with no header", brotliCompressSync(page), {}],
  ["zlib with no header", deflateSync(page), {}],
  ["raw deflate with no header", deflateRawSync(page), {}],
  ["brotli called gzip", brotliCompressSync(page), coded("gzip")],
  ["gzip twice, declared once", gzipSync(gzipSync(page)), coded("gzip")],
  ["gzip called deflate", gzipSync(page), coded("deflate")],
  ["zlib", deflateSync(page), coded("deflate")],
  ["raw deflate", deflateRawSync(page), coded("deflate")],
  ["zstd", inZstd, coded("zstd")],
  ["zstd in chunks", chunked(inZstd), { ...inChunks, ...coded("ZSTD") }],
  [
    "zstd of several frames",
    join(skippable("x"), ...(await Promise.all(slices(page, 9000).map((part) => zstd(part)))), "\n"),
    coded("zstd"),
  ],
  ["zstd with no size or checksum", await zstd(page, { streamed: true, checksum: false }), coded("zstd")],
  ["zstd with a larger window than it needs", await withWindow(27), coded("zstd")],
  ["zstd with no header", inZstd, {}],
  ["zstd called br", inZstd, coded("br")],
  ["gzip called zstd", gzipSync(page), coded("zstd")],
  ["brotli called zstd", brotliCompressSync(page), coded("zstd")],
  ["gzip over zstd", gzipSync(inZstd), coded("zstd, gzip")],
  ["zstd over gzip", await zstd(gzipSync(page)), coded("gzip, zstd")],
  ["brotli over gzip", brotliCompressSync(gzipSync(page)), coded("gzip, br")],
  ...["gzip", "deflate", "br", "zstd", "UTF-8"].map((name) => [
    `a stale ${name} header`,
    page,
    { ...inChunks, ...coded(name) },
  ]),
])("a page comes out of %s, however it is sliced", async (_, bytes, headers) => {
  for (const size of [7, 1000, 1e9])
    expect(String(await decode(bytes, headers, size)), `slices of ${size}`).toBe(String(page));
});

test("short bodies are told from their compressed forms", async () => {
  for (const body of times(120, (n) => page.subarray(n, 2 * n))) {
    for (const [name, encode] of [
      ["br", brotliCompressSync],
      ["deflate", deflateRawSync],
    ]) {
      expect(await decode(encode(body), coded(name))).toEqual(body);
      if (body.length > 3) expect(await decode(body, coded(name))).toEqual(body);
    }
  }
});

test("a page that opens with a number is not chunked", async () => {
  const body = join("12\r\n", page);
  expect(String(await decode(body, inChunks))).toBe(String(body));
});

test("other bytes that are called HTML stay as they are", async () => {
  for (const bytes of times(300, (n) => noise.subarray(n)))
    expect((await decode(bytes, {})).toString("hex")).toBe(bytes.toString("hex"));
});

test("a compressed file stays as it is under the header of another encoding, which was undone", async () => {
  for (const [bytes, name] of [
    [inZstd, "gzip"],
    [gzipSync(page), "zstd"],
  ]) {
    const headers = { "content-type": "application/octet-stream", ...coded(name) };
    expect(join(...(await all(decodeBody(stream([bytes]), headers))))).toEqual(bytes);
  }
});

test("a zstd body that is cut gives its whole blocks, and is flawed", async () => {
  const long = join(...times(5, () => page));
  const flaws = [];
  const cut = (await zstd(long)).subarray(0, -8);
  const given = join(...(await all(decodeUpToCut(stream([cut]), coded("zstd"), flaws))));
  expect(given.length).toBeGreaterThanOrEqual(long.length - 128 * 1024);
  expect(given.equals(long.subarray(0, given.length))).toBe(true);
  expect(flaws).toMatchObject([{ kind: "cut" }]);
});

test("a zstd body in cut chunks gives its whole blocks too", async () => {
  const long = join(...times(5, () => page));
  const flaws = [];
  const cut = chunked(await zstd(long)).subarray(0, -15);
  const given = join(...(await all(decodeUpToCut(stream([cut]), { ...inChunks, ...coded("zstd") }, flaws))));
  expect(given.length).toBeGreaterThanOrEqual(long.length - 128 * 1024);
  expect(given.equals(long.subarray(0, given.length))).toBe(true);
  expect(flaws).toMatchObject([{ kind: "cut", message: expect.stringContaining("chunked encoding stops") }]);
});

test("a zstd body of megabytes that all fit into its window is read, also under gzip", async () => {
  const long = createHash("shake128", { outputLength: 5 << 20 }).digest();
  const frame = (await zstd(long, { level: 1, streamed: true })).fill((23 - 10) << 3, 5, 6);
  const pieces = await all(decodeBody(stream([frame]), coded("zstd")));
  expect(Buffer.concat(pieces).equals(long)).toBe(true);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(1 << 20);
  expect((await decode(gzipSync(frame, { level: 0 }), coded("zstd, gzip"))).equals(long)).toBe(true);
});

test("a gzip download stays as it is", async () => {
  for (const type of ["application/gzip", "text/html"]) {
    expect(await all(decodeBody(stream([gzipSync("a,b")]), { "content-type": type }))).toEqual([gzipSync("a,b")]);
  }
});

test.each([
  [/gzip encoding is corrupt/, gzipSync(page).fill(0x55, 500, 510), coded("gzip")],
  [/gzip encoding is corrupt/, noise, coded("gzip")],
  [/gzip encoding is cut short/, gzipSync(page).subarray(0, 500), coded("gzip")],
  [/br encoding is cut short/, brotliCompressSync(page).subarray(0, 500), coded("br")],
  [/deflate encoding is corrupt/, join(deflateSync(page).subarray(0, -1), "?"), coded("deflate")],
  [/chunked encoding is cut short/, chunked(page).subarray(0, 1000), inChunks],
  [/chunked encoding is cut short/, chunked(page).subarray(0, -5), inChunks],
  [/chunked encoding is corrupt/, chunked(page).fill("?", 1410, 1420), inChunks],
  [/zstd encoding is corrupt/, noise, coded("zstd")],
  [/zstd encoding is corrupt/, join(inZstd.subarray(0, -4), "????"), coded("zstd")],
  [/zstd encoding is corrupt/, join(inZstd.subarray(0, 9), Buffer.alloc(5000)), coded("zstd")],
  [/zstd encoding is cut short/, inZstd.subarray(0, 500), coded("zstd")],
  [/zstd encoding is cut short/, inZstd.subarray(0, -1), coded("zstd")],
  [/zstd encoding is not supported/, await withWindow(28), coded("zstd")],
  [/zstd encoding is not supported/, await zstd(page, { dictionary: DICTIONARY }), coded("zstd")],
  [/xz encoding is not supported/, noise, coded("xz")],
])("refuses with %s", async (message, bytes, headers) => {
  const error = await decode(bytes, headers).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(BacktrawlError);
  expect(error.message).toMatch(message);
});

test("a consumer that stops a bomb stops its source", async () => {
  const member = gzipSync(Buffer.alloc(1 << 20, " "));
  let [sent, closed] = [0, false];
  async function* endless() {
    try {
      for (; ; sent++) yield member;
    } finally {
      closed = true;
    }
  }
  await expect(readBody({ body: () => decodeBody(endless(), coded("gzip")) }, 4 << 20)).rejects.toThrow(LimitError);
  expect({ sent, closed }).toEqual({ sent: 4, closed: true });
});

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["zstd", zstd],
  ["br", (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } })],
])("a %s bomb in one slice comes out in small pieces", async (name, encode) => {
  const sizes = [];
  for await (const { length } of decodeBody(stream([await encode(Buffer.alloc(40 << 20, " "))]), coded(name)))
    sizes.push(length);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(40 << 20);
  expect(Math.max(...sizes)).toBeLessThan(1 << 20);
});

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
])("what a %s body in cut chunks holds is given before the error", async (name, encode) => {
  const pieces = [];
  const read = async () => {
    const cut = chunked(encode(page)).subarray(0, 5000);
    for await (const piece of decodeBody(stream([cut]), { ...inChunks, ...coded(name) })) pieces.push(piece);
  };
  await expect(read()).rejects.toThrow(/chunked encoding is cut short/);
  const given = join(...pieces);
  expect(given.length).toBeGreaterThan(page.length / 2);
  expect(given.toString("latin1")).toBe(page.toString("latin1", 0, given.length));
});

test("a bomb between two layers is refused", async () => {
  const bomb = gzipSync(join(gzipSync("<p>"), Buffer.alloc(20 << 20)));
  await expect(decode(bomb, coded("gzip, gzip"))).rejects.toThrow(BacktrawlError);
});

test("an error of the source passes through, also after the last compressed byte", async () => {
  const error = new Error("reset");
  async function* failing() {
    yield gzipSync(page);
    throw error;
  }
  await expect(all(decodeBody(failing(), coded("gzip")))).rejects.toBe(error);
});
