import { readdirSync, utimesSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { releaseRecord } from "../../../dist/formats/warc/record.js";
import { readRecordAt } from "../../../dist/formats/warc/record-at.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { StorageError } from "../../../dist/model/errors.js";
import { scratchFolder } from "../../support/folder.js";
import { all, times } from "../../support/lists.js";
import { response, scratchFile, wacz, warc, warcGz } from "../../support/warc.js";

const page = (n, fields = {}) => ({ url: `http://site.example/${n}`, body: `${n} `.padEnd(100_000, "text "), fields });
const open = async (bytes) => (await volumesOf(scratchFile("a.warc.gz", bytes)))[0];
const gzipped = (bytes) => gzipSync(bytes, { level: 1 });
const packings = [
  ["gzipped whole", gzipped],
  ["deflated in a WACZ", (bytes) => wacz({ "a.warc": bytes }, { deflate: true })],
];
const tooLong = warc(times(200, (n) => page(n, n % 2 ? { "Content-Length": "9000000" } : {})));

/** Counts the bytes that are inflated, which tell quadratic work without a clock. Runs before the reader is loaded. */
const counter = await vi.hoisted(async () => {
  const [{ default: zlib }, { syncBuiltinESMExports }] = [await import("node:zlib"), await import("node:module")];
  const counter = { bytes: 0 };
  const { inflateRawSync } = zlib;
  zlib.inflateRawSync = (input, options) => {
    try {
      const result = inflateRawSync(input, options);
      counter.bytes += result.buffer.length;
      return result;
    } catch (error) {
      counter.bytes += error instanceof RangeError ? options.maxOutputLength : input.length;
      throw error;
    }
  };
  const { push } = zlib.InflateRaw.prototype;
  zlib.InflateRaw.prototype.push = function (piece) {
    counter.bytes += piece?.length ?? 0;
    return push.call(this, piece);
  };
  const { Instance } = WebAssembly;
  WebAssembly.Instance = class {
    constructor(...given) {
      const { exports } = new Instance(...given);
      const inflate = (input, inputEnd, start, end) => {
        counter.bytes += end - start;
        return exports.inflate(input, inputEnd, start, end);
      };
      this.exports = exports.inflate ? { inflate } : exports;
    }
  };
  syncBuiltinESMExports();
  return counter;
});

const countInflated = () => Object.assign(counter, { bytes: 0 });

test.each([
  ["gzipped whole", gzipped(warc(times(200, (n) => page(n)))), 2],
  ["gzipped per record", warcGz(times(200, (n) => page(n))), 1],
])("a sound file %s is inflated no more often than it must be", async (_, bytes, passes) => {
  const volume = await open(bytes);
  const inflated = countInflated();
  await all(readRecords(volume));
  expect(inflated.bytes / 20e6).toBeGreaterThan(passes - 0.1);
  expect(inflated.bytes / 20e6).toBeLessThan(passes + 0.5);
});

test.each(packings)("far too long lengths in a file %s cost a few passes, and leave no file", async (_, pack) => {
  const [volume, folder] = [await open(pack(tooLong)), scratchFolder()];
  vi.stubEnv("TMPDIR", folder);
  const inflated = countInflated();
  const items = (await all(readRecords(volume))).slice(0, -1);
  expect(items.map(({ url }) => url)).toEqual(times(200, (n) => (n % 2 ? undefined : page(n).url)));
  expect(inflated.bytes / tooLong.length).toBeLessThan(16);
  expect(readdirSync(folder)).toEqual([]);
});

test.skipIf(process.platform === "win32")("a temporary folder that can't take the copy is named", async () => {
  const volume = await open(gzipped(tooLong));
  vi.stubEnv("TMPDIR", volume.path);
  const reading = all(readRecords(volume));
  await expect(reading).rejects.toThrow(StorageError);
  await expect(reading).rejects.toThrow(/set TMPDIR/);
});

test.each(packings)("looking up every record of a file %s, out of order, costs a few passes", async (_, pack) => {
  const plain = warc(times(200, (n) => page(n)));
  const volume = await open(pack(plain));
  const items = await all(readRecords(volume));
  const inflated = countInflated();
  for (const n of times(200, (turn) => (turn * 79) % 200)) {
    const record = await readRecordAt(volume, items[n].place);
    expect(String(Buffer.concat(await all(record.payload())))).toBe(page(n).body);
  }
  expect(inflated.bytes / plain.length).toBeLessThan(15);
});

test.each(packings)("look-ups at the same time in a file %s each get their own record", async (_, pack) => {
  const volume = await open(pack(warc(times(200, (n) => page(n)))));
  const items = await all(readRecords(volume));
  const numbers = times(40, (turn) => (turn * 79) % 200);
  const records = await Promise.all(numbers.map((n) => readRecordAt(volume, items[n].place)));
  expect(records.map(({ url, held }) => [url, String(held)])).toEqual(numbers.map((n) => [page(n).url, page(n).body]));
});

test("members whose ends can't be guessed are not inflated again and again", async () => {
  const stored = (n) => gzipSync(response({ url: page(n).url, body: gzipSync("inner") }), { level: 0 });
  const bytes = Buffer.concat(times(2000, stored));
  const volume = await open(bytes);
  const inflated = countInflated();
  expect((await all(readRecords(volume))).filter(({ kind }) => kind === "record")).toHaveLength(2000);
  expect(inflated.bytes / bytes.length).toBeLessThan(4);
});

test("a look-up sees that a file gzipped whole has changed", async () => {
  const stored = (...numbers) => gzipSync(warc(numbers.map((n) => page(n))), { level: 0 });
  const volume = await open(stored(1, 2));
  expect((await readRecordAt(volume, { offset: 0, skip: 1 })).url).toBe(page(2).url);
  writeFileSync(volume.path, stored(1, 3));
  utimesSync(volume.path, 1, 1);
  expect((await readRecordAt(volume, { offset: 0, skip: 1 })).url).toBe(page(3).url);
});

test("a chain of stored blocks that each open a member is not tried from every block", async () => {
  const header = gzipSync("").subarray(0, 10);
  const content = Buffer.concat([response(page(0)).subarray(0, 1000), header]);
  const lengths = Buffer.from(new Uint16Array([content.length, ~content.length]).buffer);
  const bytes = Buffer.concat([header, ...times(1000, () => Buffer.concat([Buffer.alloc(1), lengths, content]))]);
  const volume = await open(bytes);
  const inflated = countInflated();
  expect((await all(readRecords(volume))).map(({ kind }) => kind)).toEqual(["damage", "end"]);
  expect(inflated.bytes / bytes.length).toBeLessThan(20);
});

test.each(packings)("the check of a file %s ends when it is aborted", async (_, pack) => {
  const volume = await open(pack(tooLong));
  const inflated = countInflated();
  await expect(readRecords(volume, { signal: AbortSignal.abort() }).next()).rejects.toThrow(/aborted/);
  expect(inflated.bytes).toBeLessThan(tooLong.length);
});

test("a released record's memory serves a later one, and every other record stays as it was", async () => {
  const volume = await open(warcGz(times(60, (n) => page(n))));
  const [records, memories] = [[], new Set()];
  for await (const item of readRecords(volume)) {
    if (item.kind !== "record") continue;
    expect(String(item.held)).toBe(page(records.length).body);
    memories.add(item.held.buffer);
    if (records.push(item) % 4 > 0) for (const _ of times(2, String)) releaseRecord(item);
  }
  expect(memories.size).toBeLessThan(30);
  for (const [n, record] of records.entries()) {
    if (n % 4 === 3) expect(String(Buffer.concat(await all(record.payload())))).toBe(page(n).body);
    else expect(record.payload).toThrow(/released/);
  }
});
