// Alone, since a flag of V8 holds for the whole process, and other tests' garbage would count.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { findLinks } from "../../../../dist/formats/html/links/find.js";
import { times } from "../../../support/lists.js";

test("a link that is kept does not keep its page in memory", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heap = () => {
    collect();
    return process.memoryUsage().heapUsed;
  };
  const page = { url: "http://site.example/dir/page?q", contentType: "text/html" };
  const bytes = Buffer.from(`<a href=http://a.example/long/enough>long_enough_to_be_a_slice</a>`.padEnd(500_000));
  const before = heap();
  const kept = times(100, () => findLinks(bytes, page, { text: true }));
  expect(heap() - before).toBeLessThan((kept.length * bytes.length) / 10);
});
