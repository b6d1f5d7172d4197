import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { readRecordAt } from "../../../dist/formats/warc/record-at.js";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { DamagedFileError } from "../../../dist/model/errors.js";
import fuzzCase from "../../../fuzz/records.js";
import { noise } from "../../support/bytes.js";
import { all, times } from "../../support/lists.js";
import { arc, arcRecords, record, response, scratchFile, wacz, warc, warcGz } from "../../support/warc.js";

const page = (n, more = {}) => ({ url: `http://site.example/${n}`, body: `<p>page ${n}</p>`, ...more });
const pages = times(3, page);
// Fixed bytes, because random ones now and then read as the length of a stored block.
const inner = times(3, (n) => ({ url: `http://inner.example/${n}`, body: noise(n, 20_000) }));
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const open = async (bytes, name = "a.warc") => (await volumesOf(scratchFile(name, bytes)))[0];
const read = async (bytes, name) => (await all(readRecords(await open(bytes, name)))).slice(0, -1);
const payload = async (item) => Buffer.concat(await all(item.payload()));
const fingerprint = (bytes) => `${bytes.length} bytes, SHA-1 ${createHash("sha1").update(bytes).digest("hex")}`;

/** The last part of each page's URL, and `!offset` for damage. */
const outline = (items) =>
  items
    .filter(({ type }) => type !== "warcinfo")
    .map(({ url, error }) => (error ? `!${error.offset}` : url.replace("http://site.example/", "")))
    .join(" ");

describe("sound files", () => {
  const bytewise = (bytes) => warcGz(times(bytes.length, (n) => bytes.subarray(n, n + 1)));
  test.each([
    ["a plain WARC", warc(pages)],
    ["a member per record", warcGz(pages)],
    ["a file gzipped whole", gzipSync(warc(pages))],
    ["a member per byte", bytewise(warc(pages))],
    ["extra line ends", join("\n", ...pages.map((one) => join(response(one), "\r\n\n")))],
    ["line ends between members", join(...pages.map((one) => join(warcGz([one]), "\r\n")))],
    ["ARC version 1", arc(pages)],
    ["ARC version 2, gzipped", warcGz(arcRecords(pages, 2))],
    ["a stored WACZ", wacz({ "a.warc.gz": warcGz(pages) })],
    ["a deflated WACZ", wacz({ "a.warc": warc(pages) }, { deflate: true })],
    ["a deflated WACZ of a gzipped file", wacz({ "a.warc.gz": warcGz(pages) }, { deflate: true })],
  ])("%s gives each record, with a payload that outlasts the reading", async (_, bytes) => {
    const items = (await read(bytes, "unnamed")).filter(({ type }) => type !== "warcinfo");
    expect(outline(items)).toBe("0 1 2");
    expect((await Promise.all(items.map(payload))).map(String)).toEqual(pages.map(({ body }) => body));
    expect(items[2]).toMatchObject({ date: new Date("2016-09-06T09:24:50Z"), http: { status: 200 } });
  });

  const video = noise("video", 13 << 20);
  const large = [page(0), page(1, { body: video }), page(2)].map(response);
  test.each([
    ["plain", () => warc(large)],
    ["per record", () => join(...large.map((one) => gzipSync(one, { level: 0 })))],
    ["whole", () => gzipSync(warc([...large, ...large]), { level: 0 })],
  ])("a record too large to hold is read when it is wanted: %s", async (_, make) => {
    const items = await read(make());
    expect(outline(items.slice(0, 3))).toBe("0 1 2");
    expect(items[1].held).toBeUndefined();
    expect(fingerprint(await payload(items.at(-2)))).toBe(fingerprint(video));
  });

  test.each([
    ["the end of a member", gzipSync("x")],
    ["a member's end that states no bytes", Buffer.alloc(30)],
  ])("a stored body with %s and then gzip's magic is not taken for two members", async (_, before) => {
    const members = [page(0), page(1, { body: join(before, gzipSync("y".repeat(99))) }), page(2)].map((one) =>
      gzipSync(response(one), { level: 0 }),
    );
    const items = await read(join(...members));
    expect(outline(items)).toBe("0 1 2");
    expect(items.map(({ length }) => length)).toEqual(members.map(({ length }) => length));
  });

  test("a body in a member of its own is not taken for records", async () => {
    const outer = response(page(1, { body: warc(inner) }));
    const at = outer.indexOf("WARC/", 1);
    expect(outline(await read(warcGz([page(0), outer.subarray(0, at), outer.subarray(at), page(2)])))).toBe("0 1 2");
  });

  test("a file split into two members reads the same wherever the split falls", async () => {
    const bytes = warc([page(0), page(1, { body: "" }), page(2)]);
    for (let at = 1; at < bytes.length; at++) {
      expect(outline(await read(warcGz([bytes.subarray(0, at), bytes.subarray(at)]))), `at ${at}`).toBe("0 1 2");
    }
  });

  test("a record's place and length find it again", async () => {
    const bytes = warcGz(pages);
    const volume = await open(bytes);
    const { place, length } = (await all(readRecords(volume)))[1];
    expect(gunzipSync(bytes.subarray(place.offset, place.offset + length))).toEqual(response(page(1)));
    expect((await readRecordAt(volume, place)).url).toBe(page(1).url);
    await expect(readRecordAt(volume, { offset: place.offset + 1, skip: 0 })).rejects.toThrow(DamagedFileError);
    await expect(readRecordAt(volume, { offset: bytes.length, skip: 0 })).rejects.toThrow(/is missing/);
  });

  test.each([warc, warcGz, arc])("a seek finds the first record of a range, or none", async (make) => {
    const volume = await open(make(pages));
    const [second, third] = (await all(readRecords(volume))).slice(-3).map(({ place }) => place.offset);
    const seek = async (offset, end) => all(readRecords(volume, { from: { offset, skip: 0 }, seek: true, end }));
    expect((await seek(second - 9, second + 1)).map(({ place }) => place.offset)).toEqual([second, third]);
    expect((await seek(second + 1, third)).map(({ kind }) => kind)).toEqual(["end"]);
  });
});

describe.each([
  ["plain", warc],
  ["gzipped", warcGz],
])("damage in a %s file", (_, make) => {
  const second = make([page(0)]).length;
  const withLength = (one, error) => {
    const length = Number(/Content-Length: (\d+)/.exec(response(one))[1]) + error;
    return { ...one, fields: { "Content-Length": String(length) } };
  };

  test.each([-9, -17, 9, 200, response(page(2)).length, 1e12])("a length off by %d costs one record", async (error) => {
    const items = await read(make([page(0), withLength(page(1), error), page(2), page(3)]));
    expect(outline(items)).toBe(`0 !${second} 2 3`);
    expect(items[1].error.message).toContain(`a.warc: the record at byte ${second} `);
  });

  test.each([warc, warcGz])("an archive inside the damaged record stays inside", async (makeInner) => {
    const outer = page(1, { body: makeInner(inner) });
    const hurt = make([outer]).fill(0x55, 20, 60).fill(0, 0, 4);
    const around = async (bytes) => outline(await read(join(make([page(0)]), bytes, make([page(2)]))));
    expect(await around(make([withLength(outer, -30_000)]))).toBe(`0 !${second} 2`);
    expect(await around(make([withLength(outer, 50)]))).toBe(`0 !${second} 2`);
    expect(await around(hurt)).toBe(`0 !${second} 2`);
    expect(outline(await read(make([page(0), outer]).subarray(0, -9000)))).toBe(`0 !${second}`);
  });

  test("a header past the limit is named", async () => {
    const long = "x".repeat(300_000);
    const items = await read(
      make([page(0, { fields: { Note: long } }), page(1, { headers: { Note: long } }), page(2)]),
    );
    expect(items.map(({ url, error }) => url ?? /\w+ \w+ larger.*KB/.exec(error.message)[0])).toEqual([
      "a header larger than the limit of 256 KB",
      "HTTP head larger than the limit of 256 KB",
      page(2).url,
    ]);
  });

  test.each([
    [/no readable date/, response(page(1, { date: "yesterday" }))],
    [/no readable date/, response(page(1, { date: "2016-02-30T00:00:00Z" }))],
    [/no target URL/, response(page(1, { url: "" }))],
    [/no readable HTTP head/, response(page(1, { status: "OK" }))],
    [/no readable Content-Length/, record({ "WARC-Type": "response", "Content-Length": "-1" })],
  ])("a response with %s is damage", async (problem, odd) => {
    const items = await read(make([page(0), odd, page(2)]));
    expect(outline(items)).toBe(`0 !${second} 2`);
    expect(items[1].error.message).toMatch(problem);
  });
});

describe("checksums", () => {
  const stored = (items) => gzipSync(warc(items), { level: 0 });
  const changed = (bytes) => Buffer.from(bytes.toString("latin1").replace("page 1", "page 7"), "latin1");

  test("neighbouring members that inflate to other bytes are each named", async () => {
    const [first, bad] = [stored([page(0)]), changed(stored([page(1)]))];
    const items = await read(join(first, bad, bad, stored([page(2)])));
    expect(outline(items)).toBe(`0 !${first.length} !${first.length + bad.length} 2`);
  });

  test("a file gzipped whole gives nothing if its fault can't be placed", async () => {
    expect(outline(await read(changed(stored(pages))))).toBe("!0");
  });

  test("digests place the fault in a file gzipped whole", async () => {
    const digest = (body) => `sha256:${createHash("sha256").update(body).digest("hex")}`;
    const empty = page("empty", {
      body: "",
      fields: { "WARC-Payload-Digest": "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ" },
    });
    const signed = pages.map((one) => ({ ...one, fields: { "WARC-Payload-Digest": digest(one.body) } }));
    expect(outline(await read(changed(stored([empty, ...signed]))))).toBe("empty 0 !0");
  });

  test("a file gzipped whole gives the records before a cut", async () => {
    expect(outline(await read(stored(pages).subarray(0, -50)))).toBe("0 1 !0");
  });

  test("a file gzipped whole gives the records before a broken one, and says that they are unchecked", async () => {
    const bytes = stored([...pages, page(3)]);
    const items = await read(bytes.fill("x", bytes.indexOf("page 2"), bytes.indexOf("page 2") + 40));
    expect(outline(items)).toBe("0 1 !0");
    expect(items[2].error.message).toMatch(/the 2 before it share its checksum/);
  });

  test("a plain file in a WACZ is held to the WACZ's checksum", async () => {
    const bytes = wacz({ "a.warc": warc(pages) }, { deflate: true });
    bytes[bytes.lastIndexOf("PK\x01\x02") + 16] ^= 1;
    const [{ error }, ...rest] = await read(bytes, "a.wacz");
    expect(error.message).toMatch(/a\.wacz \(archive\/a\.warc\).*checksum/);
    expect(rest).toEqual([]);
  });
});

test("made-up files, damaged or not, read the same from the start, from any place and in ranges", async () => {
  for (let seed = 1; seed <= 400; seed++) await expect(fuzzCase(seed), `seed ${seed}`).resolves.toBeUndefined();
});

test("a reader gives each payload whole, while another reads beside it", async () => {
  const bodies = [10, 70_000, 0, 300_000, 20, 1_500_000, 5].map((size) => noise(size, size));
  const volumes = [bodies, bodies.toReversed()].map((some) => open(warcGz(some.map((body, n) => page(n, { body })))));
  const [forward, backward] = (await Promise.all(volumes)).map((volume) => readRecords(volume));
  for (const [n, body] of bodies.entries()) {
    const [first, second] = [(await forward.next()).value, (await backward.next()).value];
    expect(fingerprint(await payload(first))).toBe(fingerprint(body));
    expect(fingerprint(await payload(second))).toBe(fingerprint(bodies.at(-1 - n)));
  }
});
