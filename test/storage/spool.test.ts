import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { checked, SMALL_BODY, spool } from "../../dist/storage/spool.js";
import { sha256 } from "../support/bytes.js";
import { scratchFolder } from "../support/folder.js";

test.each([0, SMALL_BODY, SMALL_BODY + 1])("a body of %i bytes is measured, and can be read twice", async (length) => {
  const [bytes, folder] = [randomBytes(length), scratchFolder()];
  const body = await spool(Readable.from([bytes.subarray(0, 100), bytes.subarray(100)]), folder);
  expect(body).toMatchObject({ length, sha256: sha256(bytes) });
  expect(sha256(await buffer(body.read()))).toBe(body.sha256);
  expect(sha256(await buffer(checked(body).read()))).toBe(body.sha256);
  expect(readdirSync(folder)).toEqual([]);
  body.release();
});

test("a body over the limit is refused", async () => {
  await expect(spool(Readable.from([Buffer.alloc(11)]), scratchFolder(), 10)).rejects.toThrow(/larger than the limit/);
});

test("a body that is not the one that was measured fails at its end", async () => {
  const body = { length: 3, sha256: sha256("old"), read: () => Readable.from([Buffer.from("new")]) };
  await expect(buffer(checked(body).read())).rejects.toThrow(/changed/);
});
