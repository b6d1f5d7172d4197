import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { byteBudget } from "../../dist/net/waiting.js";

test("a budget lets any size in while it has room, then admits in order, and never holds up one that is hurried", async () => {
  const reserve = byteBudget(100);
  const admitted = [];
  const [huge, first, second, hurried] = [500, 100, 1, 1].map((bytes, n) => {
    const reservation = reserve();
    reservation.take(bytes).then(() => admitted.push(n));
    return reservation;
  });
  const after = async (step) => {
    step();
    await setImmediate();
    return [...admitted];
  };
  expect(await after(() => {})).toEqual([0]);
  expect(await after(hurried.hurry)).toEqual([0, 3]);
  expect(await after(() => huge.resize(0))).toEqual([0, 3, 1]);
  expect(await after(() => first.resize(50))).toEqual([0, 3, 1, 2]);
  second.resize(60);
  await expect(reserve().take(1, AbortSignal.abort("enough"))).rejects.toBe("enough");
});
