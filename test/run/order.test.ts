import { expect, test } from "vitest";
import { pick } from "../support/command.js";
import { times } from "../support/lists.js";
import { outage, stories, storyUrl } from "../support/stories.js";

test("a run stops when replay is down, though the index answers between its failures", async () => {
  let down = true;
  const intercept = (request, response) => down && request.url.startsWith("/web/") && outage(response);
  const { run, table } = await stories(
    times(15, (n) => `<h1>${n}</h1>`),
    { intercept },
  );
  const args = ["scrape", ...times(15, storyUrl), "--from", "2020", "-f", "n=h1", "-o", "out.csv", "--resume"];
  expect((await run(args)).code).toBe(4);
  down = false;
  expect((await run(args)).code).toBe(0);
  expect(pick(table("out.csv"), "n")).toEqual(times(15, String));
});
