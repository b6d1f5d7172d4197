import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { volumesOf } from "../../../dist/formats/warc/volumes.js";
import { poolEngine } from "../../../dist/run/engines/pool.js";
import { all } from "../../support/lists.js";
import { scratchFile, warc } from "../../support/warc.js";

test("workers take ranges ahead, leave the one that is due to the caller, and pass over one that is given up", async () => {
  const [volume] = await volumesOf(scratchFile("a.warc", warc([{ url: "http://a.example/", body: "<a href=x>" }])));
  const module = new URL("../../../dist/jobs/links/work.js", import.meta.url).href;
  const pool = poolEngine({ module, plan: {}, settings: { threads: 2 } });
  const unit = { kind: "range", volume, name: "a.warc", from: { offset: 0, skip: 0 }, seek: false };
  try {
    const [due, givenUp] = [pool.start(unit), pool.start(unit)];
    await givenUp.return();
    expect(await all(due)).toEqual([]);
    async function readAhead() {
      const parts = pool.start(unit);
      await sleep(20);
      return (await all(parts))[0]?.batches[0].cells[3];
    }
    await expect.poll(readAhead, { timeout: 60_000 }).toEqual(["http://a.example/x"]);
  } finally {
    await pool.close();
  }
});
