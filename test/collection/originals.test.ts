import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findCapture, findOriginal, openOriginals } from "../../dist/collection/originals.js";
import { readRecordAt } from "../../dist/formats/warc/record-at.js";
import { volumesOf } from "../../dist/formats/warc/volumes.js";
import { arc, revisit, scratchFile, warc } from "../support/warc.js";
import { textOf } from "./kept.js";

const HOME = "http://example.org/";
const date = (day) => `2020-10-${day}T00:00:00Z`;
const on = (day, fields = {}, more = {}) => ({ url: HOME, date: date(day), body: `day ${day}`, fields, ...more });
const digest = (text, algorithm = "sha1", spelling = "hex") => createHash(algorithm).update(text).digest(spelling);
const payloadOf = (record) => textOf(record && { body: record.payload });

async function resolved(originals, fields, more = {}) {
  const [volume] = await volumesOf(scratchFile("revisit.warc", revisit(on("20", fields, more))));
  const handle = await openOriginals([scratchFile("originals", originals), volume.path]);
  return payloadOf(await findOriginal(handle, await readRecordAt(volume, { offset: 0, skip: 0 })));
}

test.each([
  ["sha1:VGMT4NSHA2AWVOR6EVYXQUGCNSONBWE5", `SHA-1:${digest("abc").toUpperCase()}`],
  ["vgmt4nsha2awvor6evyxqugcnsonbwe5", `sha1:${digest("abc", "sha1", "base64")}`],
  ["sha256:XJ4BNP4PAHH6UQKBIDPF3LRCEOYAGYNDSYLXVHFUCD7WD4QACWWQ====", `sha-256:${digest("abc", "sha256")}`],
])("the digest %s is also spelled %s", async (stored, named) => {
  const originals = warc([on("01"), on("02", { "WARC-Payload-Digest": stored }, { url: `${HOME}other` })]);
  expect(await resolved(originals, { "WARC-Payload-Digest": named })).toBe("day 02");
});

test("an ARC record, which states no digest, is found by one", async () => {
  expect(await resolved(arc([on("01"), on("02")]), { "WARC-Payload-Digest": `sha1:${digest("day 01")}` })).toBe(
    "day 01",
  );
});

test("records are found by id, by URL and date, and through a chain, but not round a circle", async () => {
  const id = (name) => ({ "WARC-Record-ID": `<urn:x:${name}>` });
  const to = (name) => ({ "WARC-Refers-To": `<urn:x:${name}>` });
  const originals = warc([
    on("01", id("a")),
    on("02"),
    revisit(on("03", { ...id("b"), ...to("a") })),
    revisit(on("04", { ...id("c"), ...to("c") })),
  ]);
  const dated = { "WARC-Refers-To-Target-URI": `<${HOME}>`, "WARC-Refers-To-Date": date("02") };
  const found = await Promise.all(
    [to("a"), to("b"), dated, to("c"), to("none"), {}].map((fields) => resolved(originals, fields)),
  );
  expect(found).toEqual(["day 01", "day 01", "day 02", undefined, undefined, undefined]);
});

test("'not modified' is the last page before it with its tag, not whatever else is empty", async () => {
  const tagged = (tag) => ({ headers: { ETag: `"${tag}"` } });
  const originals = warc([
    on("01", {}, tagged("x")),
    on("02", {}, tagged("y")),
    on("03", {}, { status: 302, body: "" }),
    on("25"),
  ]);
  const fields = { "WARC-Payload-Digest": `sha1:${digest("")}` };
  const found = await Promise.all(
    [{}, tagged("x"), tagged("z")].map((more) => resolved(originals, fields, { status: 304, ...more })),
  );
  expect(found).toEqual(["day 02", "day 01", undefined]);
});

test("of records with one digest, the same URL's last before the revisit is chosen, in any order of files", async () => {
  const fields = { "WARC-Payload-Digest": `sha1:${digest("same")}` };
  const pages = [on("01", fields), on("02", fields), on("03", fields, { url: "http://a.example/" }), on("25", fields)];
  for (const order of [pages, pages.toReversed()]) expect(await resolved(warc(order), fields)).toBe("day 02");
});

test("a handle works in another process", async () => {
  const handle = await openOriginals([scratchFile("a.warc", warc([on("01", { "WARC-Record-ID": "<urn:x:a>" })]))]);
  const script = `
    const { findOriginal } = await import(${JSON.stringify(new URL("../../dist/collection/originals.js", import.meta.url))});
    const revisit = { type: "revisit", url: "${HOME}", place: {}, fields: { "warc-refers-to": "<urn:x:a>" } };
    console.log((await findOriginal(${JSON.stringify(handle)}, revisit)).date.getUTCFullYear().toString());`;
  const args = [...process.execArgv, "--input-type=module", "-e", script];
  expect(String(execFileSync(process.execPath, args))).toBe("2020\n");
});

test("a capture is found again by its exact URL and second, also after its file has changed", async () => {
  const path = scratchFile("a.warc", warc([on("01", {}, { status: 302, body: "moved" }), on("01")]));
  const find = async (url, day) => payloadOf(await findCapture(path, url, new Date(date(day))));
  expect(await find(HOME, "01")).toBe("day 01");
  expect(await find("https://example.org/", "01")).toBeUndefined();
  expect(await find(HOME, "02")).toBeUndefined();
  writeFileSync(path, warc([on("02")]));
  expect(await find(HOME, "02")).toBe("day 02");
});

test("the indexing of originals ends when it is aborted", async () => {
  await expect(openOriginals([scratchFile("a.warc", warc([on("01")]))], AbortSignal.abort())).rejects.toThrow(
    /aborted/,
  );
});
