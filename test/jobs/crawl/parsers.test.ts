import { expect, onTestFinished, test } from "vitest";
import { openParsers } from "../../../dist/jobs/crawl/parsers.js";
import { crawlPlanOf } from "../../../dist/jobs/crawl/plan.js";
import { page } from "./sites.js";

test("a page that hangs its thread fails, and the pages behind it are read", async () => {
  const parsers = openParsers(await crawlPlanOf({ dir: "", exclude: "/(a+)+$" }), 1, 1500);
  onTestFinished(parsers.close);
  const head = { url: "http://a.example/", date: new Date(), status: 200, headers: {}, readFrom: "live" };
  const read = (href) => parsers.read({ head, body: Buffer.from(page("", href)), folders: head.url });
  const [slow, next] = await Promise.all([read(`${"a".repeat(60)}!`), read("b")]);
  expect([slow.error, next.links]).toEqual([
    expect.stringMatching(/longer than/),
    expect.stringContaining("a.example/b"),
  ]);
});
