import { expect, test } from "vitest";
import { harvest, ORIGINAL, REVISIT } from "../read/remote/harvest.js";
import { pick, shell } from "../support/command.js";
import { answering, fileServer, withoutRanges } from "../support/file-server.js";
import { redisServer, startWorker } from "../support/redis.js";
import { warcGz } from "../support/warc.js";

test("workers read files on servers, but for those that only the coordinator may", { timeout: 120_000 }, async () => {
  const [sh, redis, large] = [shell(), await redisServer(), harvest("l", 9)];
  const files = { "/l.warc.gz": large.bytes, "/1.warc.gz": warcGz([ORIGINAL]), "/2.warc.gz": warcGz([REVISIT]) };
  const server = await fileServer(files);
  const plain = await fileServer(files, withoutRanges);
  await startWorker(sh, redis.url);
  const [file, original, revisit] = Object.keys(files).map((path) => server.url + path);
  const queued = (...args) => sh.run([...args, "--queue", redis.url, "-o", "out.csv"]);
  async function expectAsLocal(...args) {
    const { code, stderr } = await queued(...args, "--force");
    expect(code, stderr).toBe(0);
    expect(sh.table("out.csv")).toEqual(await sh.rows(args));
    return stderr;
  }

  expect(await expectAsLocal("links", revisit, file, original)).not.toContain("by no worker");
  expect(await expectAsLocal("scrape", revisit, original, "-f", "h=h1", "--changes")).not.toContain("by no worker");
  const stderr = await expectAsLocal("links", revisit, `${original}?sig=SECRET`);
  expect([stderr.includes("by no worker"), stderr.includes("SECRET")]).toEqual([true, false]);

  expect((await queued("links", `${plain.url}/l.warc.gz`, "--force")).code).toBe(0);
  expect(plain.requests).toHaveLength(1);

  server.quirk = (reply) => reply.from > 5e6 && answering(reply, 403);
  expect((await queued("links", file, "--force")).code).toBe(3);
  server.quirk = undefined;
  expect((await queued("links", file, "--resume")).code).toBe(0);
  expect(pick(sh.table("out.csv"), "target")).toEqual(large.targets);
});
