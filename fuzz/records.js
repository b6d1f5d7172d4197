// One case for the WARC and ARC readers: a made-up file, read from its start, from every place, and in ranges.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { captureOf } from "../dist/formats/warc/capture.js";
import { readRecords } from "../dist/formats/warc/read.js";
import { readRecordAt } from "../dist/formats/warc/record-at.js";
import { volumesOf } from "../dist/formats/warc/volumes.js";
import { readBody } from "../dist/model/capture.js";
import { DamagedFileError } from "../dist/model/errors.js";
import { archiveFile, dice } from "./records/files.js";

async function read(volume, range) {
  const items = [];
  for await (const item of readRecords(volume, range)) items.push(item);
  assert.equal(
    items.findIndex(({ kind }) => kind === "end"),
    items.length - 1,
  );
  return items;
}

const outline = (items) =>
  items.map(({ place, url, error }) => `${place.offset}+${place.skip} ${url ?? error?.message ?? "end"}`);

async function readInRanges(volume, size) {
  const items = [];
  let from = { offset: 0, skip: 0 };
  for (let start = 0; start < volume.size; start += size) {
    const end = start + size;
    let some = await read(volume, { from: { offset: start, skip: 0 }, seek: true, end });
    if (some[0].place.offset !== from.offset) some = await read(volume, { from, end });
    from = some.pop().place;
    items.push(...some);
  }
  return items;
}

async function checkPlaces(volume, items, { below }) {
  for (const [index, item] of items.entries()) {
    assert.deepEqual(outline(await read(volume, { from: item.place })), outline(items.slice(index)));
    if (item.kind === "record") assert.equal((await readRecordAt(volume, item.place)).url, item.url);
  }
  const ranges = await readInRanges(volume, 1 + (volume.size >> 4) + below(volume.size));
  assert.deepEqual(outline(ranges), outline(items.slice(0, -1)));
}

async function checkContent({ layout, level, isChecked, harm, pages, hurt, offset }, items) {
  const records = items.filter(({ kind }) => kind === "record");
  const damages = items.filter(({ kind }) => kind === "damage");
  for (const record of records) {
    const body = await readBody(captureOf(record, "file") ?? { body: record.payload }).catch((error) => error);
    if (harm === "chaos") assert.ok(body instanceof Buffer || body instanceof DamagedFileError, body);
    const page = pages.find(({ url }) => url === record.url);
    const checked = harm !== "chaos" || (layout === "members" && isChecked && page);
    if (checked && page) assert.ok(body instanceof Buffer && page.body.equals(body), `wrong bytes in ${record.url}`);
  }
  if (harm === "chaos") return;
  const found = records.map(({ url }) => url);
  const urls = pages.map(({ url }) => url);
  // A tear in an inner archive can leave its records looking just like the file's own.
  const holdsArchive =
    pages[hurt].kind.startsWith("archive") && (layout === "plain" || level === 0 || pages[hurt].kind !== "archive");
  const own = harm === "torn" && holdsArchive ? found.filter((url) => urls.includes(url)) : found;
  if (harm === "none") assert.deepEqual([found, damages], [urls, []]);
  else if (offset === undefined && harm === "cut") assert.deepEqual(found, urls.slice(0, found.length));
  else assert.deepEqual(own, harm === "cut" ? urls.slice(0, hurt) : urls.toSpliced(hurt, 1));
  if (harm !== "none") assert.ok(damages.length, "the damage is named");
  if (harm !== "none" && offset !== undefined) assert.equal(damages[0].error.offset, offset);
}

export default async function records(seed) {
  const random = dice(seed);
  const made = await archiveFile(random);
  const folder = mkdtempSync(join(tmpdir(), "backtrawl-fuzz-"));
  let items = [];
  try {
    const path = join(folder, `case.${made.format}${made.ending}`);
    writeFileSync(path, made.file);
    const [volume] = (await volumesOf(path)) ?? [];
    const mayHoldNothing = made.harm === "chaos" || (made.harm === "cut" && !made.offset);
    if (!volume) return assert.ok(mayHoldNothing, "the file is taken for an archive");
    items = await read(volume);
    await checkPlaces(volume, items, random);
    await checkContent(made, items);
  } catch (error) {
    const { format, ending, layout, level, harm, hurt, offset, pages } = made;
    const what = `${format}${ending} ${layout} ${harm} ${pages[hurt].kind}: level ${level}, page ${hurt} at ${offset}`;
    throw new Error([what, ...outline(items)].join("\n"), { cause: error });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
