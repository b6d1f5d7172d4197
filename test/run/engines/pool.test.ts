import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { poolEngine } from "../../../dist/run/engines/pool.js";
import { all } from "../../support/lists.js";
import { scratchFile, warc } from "../../support/warc.js";

test("a range that is given up while it waits for a thread doesn't end the run", async () => {
  const [volume] = await volumesOf(scratchFile("a.warc", warc([{ url: "http://a.example/", body: "<a href=x>" }])));
  const module = new URL("../../../dist/jobs/links/work.js", import.meta.url).href;
  const pool = poolEngine({ module, plan: {}, settings: { threads: 1 } });
  const unit = { kind: "range", volume, name: "a.warc", from: { offset: 0, skip: 0 }, seek: false };
  try {
    const [first, second, third] = [pool.start(unit), pool.start(unit), pool.start(unit)];
    await second.return();
    await sleep(10);
    for (const parts of [first, third])
      expect((await all(parts))[0].batches[0].cells[3]).toEqual(["http://a.example/x"]);
  } finally {
    await pool.close();
  }
});
