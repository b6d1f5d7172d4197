import fc from "fast-check";
import { expect, test } from "vitest";
import { spillingMap } from "../../dist/storage/spilling-map.js";

test("tells changes as a Map would, in memory and on disk", () => {
  const updates = fc.array(fc.tuple(fc.nat(12), fc.constantFrom("", "a", "b")), { minLength: 60, maxLength: 120 });
  const property = fc.property(updates, (list) => {
    const [map, model] = [spillingMap(4), new Map()];
    for (const [key, value] of list) {
      expect(map.update(String(key), value)).toBe(model.get(key) !== value);
      model.set(key, value);
    }
    map.close();
  });
  fc.assert(property, { seed: 7, numRuns: 25 });
});
