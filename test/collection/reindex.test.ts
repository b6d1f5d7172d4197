import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { reindex } from "../../dist/collection/reindex.js";
import { openCollection } from "../../dist/collection/store.js";
import { UsageError } from "../../dist/model/errors.js";
import { parseCdxj } from "../support/cdxj.js";
import { scratchFolder } from "../support/folder.js";
import { all, times } from "../support/lists.js";
import { revisit, wacz, warc, warcGz } from "../support/warc.js";
import { cdxjLines, memento } from "./kept.js";

test("a collection's indexes are rebuilt byte for byte", async () => {
  const folder = scratchFolder();
  const store = await openCollection(folder);
  for (const path of ["b", "a", "é?x=%20"]) await store.keep(memento(new URL(path, "http://example.org").href), path);
  await store.close();
  const lines = cdxjLines(folder);
  for (const part of [".backtrawl", "indexes"]) rmSync(join(folder, part), { recursive: true });
  expect(await all(reindex(folder))).toMatchObject([{ captures: 3 }]);
  expect(cdxjLines(folder)).toEqual(lines);
});

test("other tools' files get sorted indexes whose lines lead to their records", async () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "archive/deep"), { recursive: true });
  const pages = times(2100, (n) => ({ url: `http://example.org/${(n * 11) % 7}`, body: "x".repeat(n % 300) }));
  writeFileSync(join(folder, "archive/deep/a.warc.gz"), warcGz([...pages, revisit({ url: "http://example.org/r" })]));
  writeFileSync(join(folder, "archive/b.wacz"), wacz({ "b.warc.gz": warcGz(pages.slice(0, 2)) }));
  const written = await all(reindex(folder));
  expect(written.map(({ captures }) => captures)).toEqual([2, 2101]);
  for (const { index } of written) {
    const lines = readFileSync(index, "utf8").trim().split("\n");
    expect(lines).toEqual(lines.toSorted());
    const { fields } = parseCdxj(lines.at(-1));
    const member = readFileSync(join(folder, "archive", fields.filename)).subarray(
      +fields.offset,
      +fields.offset + +fields.length,
    );
    expect(String(gunzipSync(member))).toContain(`WARC-Target-URI: ${fields.url}\r\n`);
  }
});

test("damage and records that no offset leads to are named, and only our own stale indexes go", async () => {
  const folder = scratchFolder();
  const pages = times(2, (n) => ({ url: `http://example.org/${n}` }));
  writeFileSync(join(folder, "cut.warc.gz"), warcGz(pages).subarray(0, -30));
  writeFileSync(join(folder, "whole.warc.gz"), gzipSync(warc(pages)));
  const failures = [];
  const onFailure = ({ error }) => failures.push(error.message);
  expect((await all(reindex(folder, { onFailure }))).map(({ captures }) => captures)).toEqual([1, 0]);
  expect(failures).toEqual([
    expect.stringMatching(/cut.warc.gz.*cut short/),
    expect.stringMatching(/whole.warc.gz: 2 captures/),
  ]);
  writeFileSync(join(folder, "indexes/theirs.warc.gz.cdxj"), "");
  rmSync(join(folder, "whole.warc.gz"));
  await all(reindex(folder, { onFailure }));
  expect(readdirSync(join(folder, "indexes"))).toEqual(["cut.warc.gz.cdxj", "theirs.warc.gz.cdxj"]);
});

test("a folder with nothing to index is refused and left empty", async () => {
  const folder = scratchFolder();
  await expect(all(reindex(folder))).rejects.toThrow(UsageError);
  expect(readdirSync(folder)).toEqual([]);
});
