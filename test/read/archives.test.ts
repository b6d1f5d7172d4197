import { expect, test } from "vitest";
import { ArchiveDownError, BlockedError, NotArchivedError } from "../../dist/model/errors.js";
import { Archives } from "../../dist/read/archives.js";
import { IMPATIENT, textOf } from "../support/archives.js";
import { all } from "../support/lists.js";
import { wayback } from "../support/wayback.js";

const page = (path, year) => ({ url: `https://a.example/${path}`, timestamp: `${year}0101000000`, body: `${year}` });
const archiveOf = async (captures, options?) => (await wayback(captures, options)).address;
const together = (...archives) => new Archives({ archives, ...IMPATIENT });
const down = () => archiveOf([], { intercept: (_, response) => response.writeHead(503).end() });
const blocked = () => archiveOf([], { blocked: ["a.example"] });

test("listings are merged in order, and a shared capture is the earlier archive's", async () => {
  const first = await archiveOf([page("x", 2002), page("x", 2003), page("z", 2001)]);
  const second = await archiveOf([page("x", 2001), page("x", 2003), page("y", 2009)]);
  const list = async (query) =>
    (await all(together(first, second).list(query))).map(
      ({ url, timestamp, archive }) => `${url.at(-1)} ${timestamp.slice(0, 4)} ${archive === first ? 1 : 2}`,
    );
  expect(await list({ url: "a.example", scope: "host" })).toEqual([
    ...["x 2001 2", "x 2002 1", "x 2003 1"],
    ...["y 2009 2", "z 2001 1"],
  ]);
  expect(await list({ url: "a.example/x", newestFirst: true })).toEqual(["x 2003 1", "x 2002 1", "x 2001 2"]);
});

test("an archive that blocks the site or is down fails the listing, the first after the others' mementos", async () => {
  const good = await archiveOf([page("", 2001)]);
  const listing = together(await blocked(), good)
    .list({ url: "a.example" })
    [Symbol.asyncIterator]();
  expect((await listing.next()).value.archive).toBe(good);
  await expect(listing.next()).rejects.toThrow(BlockedError);
  await expect(all(together(good, await down()).list({ url: "a.example" }))).rejects.toThrow(ArchiveDownError);
});

test("the first archive that has a page gives it", async () => {
  const archives = [
    await archiveOf([]),
    await down(),
    await archiveOf([page("", 2001)]),
    await archiveOf([page("", 2020)]),
  ];
  expect(await textOf(together(...archives).find({ url: "https://a.example/" }))).toBe("2001");
});

test("when all fail, a transient failure comes before a block, and that before a missing page", async () => {
  const [empty, other] = [await archiveOf([]), await archiveOf([])];
  const read = (...archives) => together(...archives).find({ url: "https://a.example/" });
  await expect(read(empty, await blocked(), await down())).rejects.toThrow(ArchiveDownError);
  await expect(read(empty, await blocked())).rejects.toThrow(BlockedError);
  await expect(read(empty, other)).rejects.toThrow(NotArchivedError);
  await expect(read(empty, other)).rejects.toThrow(new RegExp(`${empty}.*${other}`));
});
