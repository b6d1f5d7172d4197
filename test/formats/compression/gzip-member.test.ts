import { randomBytes } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { gzipMember } from "../../../dist/formats/compression/gzip-member.js";

test("each member holds its own pieces and no more, whatever their size and however many are made at once", async () => {
  const sizes = [0, 1, 90_000, 262_143, 262_144, 262_145, 700_000];
  for (let round = 0; round < 3; round++) {
    const inputs = [...sizes, ...sizes, ...sizes].map((size, index) =>
      (index + round) % 2 ? randomBytes(size) : Buffer.alloc(size, `page ${index} `),
    );
    const members = await Promise.all(inputs.map((bytes) => gzipMember([bytes.subarray(0, 7), bytes.subarray(7)])));
    for (const [index, member] of members.entries()) {
      const { buffer, engine } = gunzipSync(member, { info: true });
      expect(buffer.equals(inputs[index])).toBe(true);
      expect(engine.bytesWritten).toBe(member.length);
    }
  }
});
