import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { captureOf } from "../../../dist/formats/warc/capture.js";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { readRecordAt } from "../../../dist/formats/warc/record-at.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { readBody } from "../../../dist/model/capture.js";
import { memorySource } from "../../../dist/storage/bytes.js";
import { DICTIONARY, dictionaryFrame, skippable, zstd } from "../../../fuzz/records/zstd.js";
import { expectSameBytes, noise } from "../../support/bytes.js";
import { csv, pick, shell } from "../../support/command.js";
import { all, times } from "../../support/lists.js";
import { arcRecords, response, revisit, scratchFile, wacz, warc } from "../../support/warc.js";

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
function page(n, padding = "") {
  const body = `<p>page ${n}</p>${padding}<a href="/to/${n}">x</a>`;
  const digest = createHash("sha256").update(body).digest("hex");
  return { url: `http://site.example/${n}`, body, fields: { "WARC-Payload-Digest": `sha256:${digest}` } };
}
const pages = times(3, (n) => page(n));
const records = pages.map(response);
const framesOf = (parts, options?) => Promise.all(parts.map((part) => zstd(part, options)));
const frames = await framesOf(records);
const needing = await framesOf(records, { dictionary: DICTIONARY });
const [rawStart, packedStart] = [DICTIONARY, await zstd(DICTIONARY)].map(dictionaryFrame);
const flipped = (bytes, at) =>
  join(bytes).fill(bytes.at(at) ^ 0x55, (at + bytes.length) % bytes.length, ((at + bytes.length) % bytes.length) + 1);

const open = async (bytes, name = "a.warc.zst") => (await volumesOf(scratchFile(name, bytes)))[0];
const read = async (bytes, name?) => (await all(readRecords(await open(bytes, name)))).slice(0, -1);
const bodyOf = async (item) => String(await readBody(captureOf(item, "file")));

/** The last part of each page's URL, and `!offset` for damage. */
const outline = (items) =>
  items.map(({ url, error }) => (error ? `!${error.offset}` : url.replace("http://site.example/", ""))).join(" ");

test.each([
  [
    "the zstd command's frames and dictionary",
    readFileSync(new URL("../../fixtures/zstd/pages.warc.zst", import.meta.url)),
  ],
  ["a frame per record", join(...frames)],
  ["a file compressed whole", await zstd(warc(pages))],
  ["frames with no size or checksum", join(...(await framesOf(records, { streamed: true, checksum: false })))],
  [
    "records over several frames",
    join(...(await framesOf(records.flatMap((one) => [one.subarray(0, 99), one.subarray(99)])))),
  ],
  [
    "skippable and empty frames",
    join(
      skippable("a"),
      frames[0],
      await zstd(""),
      skippable(frames[0], 14),
      frames[1],
      "\r\n",
      frames[2],
      skippable(""),
    ),
  ],
  ["a dictionary", join(rawStart, ...needing)],
  ["a compressed dictionary", join(packedStart, ...needing)],
  [
    "a dictionary of plain content",
    join(dictionaryFrame(records[0]), ...(await framesOf(records, { dictionary: records[0] }))),
  ],
  ["joined files with one dictionary or none", join(packedStart, needing[0], rawStart, needing[1], frames[2])],
  ["an ARC file", join(...(await framesOf(arcRecords(pages))))],
  ["a stored WACZ", wacz({ "a.warc.zst": join(packedStart, ...needing) })],
  ["a deflated WACZ", wacz({ "A.WARC.ZSTD": join(packedStart, ...needing) }, { deflate: true })],
])("zstd with %s gives each record, in order and by its place, whatever its name", async (_, bytes) => {
  const volume = await open(bytes, "a.warc.gz");
  const items = (await all(readRecords(volume))).filter(({ kind, type }) => kind !== "end" && type !== "warcinfo");
  expect(outline(items)).toBe("0 1 2");
  const again = await Promise.all(items.map(({ place }) => readRecordAt(volume, place)));
  for (const some of [items, again]) expect(await Promise.all(some.map(bodyOf))).toEqual(pages.map(({ body }) => body));
});

test("a record's offset and length are those of its own frame", async () => {
  const [first, second] = await read(join(rawStart, needing[0], skippable("abc"), needing[1]));
  expect([first.place.offset, first.length]).toEqual([rawStart.length, needing[0].length]);
  expect([second.place.offset, second.length]).toEqual([rawStart.length + needing[0].length + 11, needing[1].length]);
});

test("a record larger than its window streams, with a dictionary too", async () => {
  const video = join(...times(90, (n) => noise(n % 7, 100_000)));
  const large = await zstd(response({ ...page(1), body: video }), { level: 1, dictionary: DICTIONARY });
  const items = await read(join(rawStart, needing[0], large, needing[2]));
  expect(outline(items)).toBe("0 1 2");
  expect(items[1].held).toBeUndefined();
  expectSameBytes(join(...(await all(items[1].payload()))), video);
});

test("the dictionary is read once, however many records are looked up", async () => {
  const bytes = join(rawStart, ...needing);
  const offsets = [];
  const source = { size: bytes.length, read: (at, length) => offsets.push(at) && memorySource(bytes).read(at, length) };
  const [volume] = await volumesOf("counted.warc.zst", source);
  offsets.length = 0;
  for (let n = 0; n < 5; n++) await readRecordAt(volume, { offset: rawStart.length, skip: 0 }, source);
  expect(offsets.filter((at) => at === 0)).toHaveLength(1);
});

describe("damage", async () => {
  const second = frames[0].length;
  const inner = join(
    ...(await framesOf(times(3, (n) => response({ url: `http://inner.example/${n}`, body: noise(n, 9000) })))),
  );
  const holder = await zstd(response({ ...page(1), body: inner }));
  const hugeWindow = (await zstd(records[1], { streamed: true })).fill(21 << 3, 5, 6);
  test.each([
    ["a flipped byte", flipped(frames[1], 60), /corrupt|checksum/],
    ["a flipped magic", flipped(frames[1], 0), /corrupt/],
    ["a bad checksum", flipped(frames[1], -1), /fails its checksum/],
    ["a torn frame", frames[1].subarray(0, 50), /corrupt|checksum/],
    ["junk", "not a frame at all", /corrupt/],
    ["a skippable frame that claims too much", skippable(noise(0, 40)).subarray(0, 8), /corrupt/],
    ["a window of 2 GB", hugeWindow, /window of over 128 MB/],
    ["a frame of another file's dictionary", needing[1], /needs a zstd dictionary/],
    ["a bad checksum around another archive", flipped(holder, -1), /fails its checksum/],
  ])("%s costs one record", async (_, middle, problem) => {
    const items = await read(join(frames[0], middle, frames[2]));
    expect(outline(items)).toBe(`0 !${second} 2`);
    expect(items[1].error.message).toMatch(problem);
  });

  test("each record is named where the dictionary is missing or damaged", async () => {
    for (const start of [join(), flipped(packedStart, 99), flipped(rawStart, 12), join(rawStart).fill(0, 0, 20)]) {
      const items = (await read(join(start, ...needing))).filter(({ error }) => error?.offset !== 0 || !start.length);
      expect(outline(items)).toBe(times(3, (n) => `!${join(start, ...needing.slice(0, n)).length}`).join(" "));
      for (const { error } of items) expect(error.message).toMatch(/needs a zstd dictionary/);
    }
  });

  test("a flipped byte in the header of the dictionary's frame costs no record", async () => {
    for (const start of [flipped(rawStart, 1), flipped(packedStart, 1), flipped(packedStart, 5)])
      expect(outline(await read(join(start, ...needing)))).toBe("!0 0 1 2");
  });

  test("the dictionary of a joined file is not read as records after damage", async () => {
    const items = await read(join(frames[0], flipped(frames[1], -1), packedStart, frames[2]));
    expect(outline(items)).toBe(`0 !${second} 2`);
  });

  test("a record with no checksum is held to its digest", async () => {
    const changed = join(String(records[1]).replace("page 1", "page 7"));
    const options = { checksum: false };
    for (const bytes of [await zstd(changed, options), await zstd(join(records[0], changed), options)]) {
      const capture = captureOf((await read(bytes)).at(-1), "file");
      await readBody(capture);
      expect(capture.flaws).toMatchObject([{ kind: "altered" }]);
    }
  });

  test("a file compressed whole gives the records before a cut, or before a corrupt block", async () => {
    const whole = await zstd(warc(times(100, (n) => page(n, noise(n, 5000).toString("hex")))));
    const half = whole.length >> 1;
    for (const bytes of [whole.subarray(0, half), join(whole).fill(0xff, half)]) {
      const items = await read(bytes);
      expect(items.length).toBeGreaterThan(35);
      expect(outline(items)).toBe([...times(items.length - 1, String), "!0"].join(" "));
    }
  });
});

describe("the command", () => {
  const numbers = (rows) => pick(rows, "target").map((target) => Number(target.split("/").at(-1)));

  test("any number of threads gives the same rows and names the same damage", async () => {
    const sh = shell();
    const large = times(40, (n) => response(page(n, noise(n, 300_000).toString("base64"))));
    const parts = await framesOf(large, { level: 1, dictionary: DICTIONARY });
    parts[20] = flipped(parts[20], 1000);
    sh.write("a.warc.zst", join(packedStart, ...parts));
    const [one, three] = await Promise.all(
      ["1", "3"].map((threads) => sh.run(["links", "a.warc.zst", "--threads", threads])),
    );
    expectSameBytes(three.bytes, one.bytes);
    expect(numbers(csv(three.stdout))).toEqual(times(40, Number).toSpliced(20, 1));
    const offset = join(packedStart, ...parts.slice(0, 20)).length;
    for (const { code, stderr } of [one, three])
      expect([code, stderr]).toEqual([3, expect.stringContaining(`byte ${offset} `)]);
  });

  test("a pipe is read, though its dictionary or first block is long", async () => {
    const dictionary = noise(0, 300_000);
    const long = warc([page(0, noise(0, 200_000).toString("base64")), page(1), page(2)]);
    const inputs = [join(dictionaryFrame(dictionary), ...(await framesOf(records, { dictionary }))), await zstd(long)];
    for (const input of inputs) expect(numbers(await shell().rows(["links", "-"], { input }))).toEqual([0, 1, 2]);
  });

  test("a folder serves as an archive, whose revisits find their originals, and a table may be zstd too", async () => {
    const sh = shell();
    mkdirSync(sh.path("harvest"));
    sh.write("harvest/A.WARC.ZSTD", join(packedStart, ...needing));
    sh.write("harvest/b.warc.zst", await zstd(revisit({ ...page(9), fields: pages[1].fields })));
    sh.write("urls.csv.zst", await zstd("url\nhttp://site.example/2\nhttp://site.example/9\n"));
    const rows = await sh.rows(["links", "urls.csv.zst", "--at", "2016", "--archive", "harvest"]);
    expect(numbers(rows)).toEqual([2, 1]);
  });

  test("a zstd table that is cut short is refused", async () => {
    const sh = shell();
    sh.write("urls.csv.zst", (await zstd("url\nhttp://site.example/2\n")).subarray(0, -9));
    expect(await sh.run(["links", "urls.csv.zst"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("cut short"),
    });
  });
});
