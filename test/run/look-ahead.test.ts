import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { lookAhead } from "../../dist/run/look-ahead.js";

const never = new AbortController().signal;

test("reads ahead up to the weight, and no further", async () => {
  let read = 0;
  async function* numbers() {
    while (true) yield read++;
  }
  const ahead = lookAhead(numbers(), () => 1 / 10, never);
  expect((await ahead.next()).value).toBe(0);
  await setImmediate();
  expect(read).toBe(10);
  await ahead.return();
});

test("an error comes after the items before it", async () => {
  async function* failing() {
    yield* [1, 2];
    throw new Error("upstream");
  }
  const seen = [];
  await expect(async () => {
    for await (const item of lookAhead(failing(), () => 0.01, never)) seen.push(item);
  }).rejects.toThrow("upstream");
  expect(seen).toEqual([1, 2]);
});

test("an abort doesn't wait for a source that is stuck", async () => {
  const stuck = { [Symbol.asyncIterator]: () => ({ next: () => new Promise<never>(() => {}) }) };
  await expect(lookAhead(stuck, () => 1, AbortSignal.timeout(10)).next()).rejects.toThrow(/timeout/);
});
