import { expect, test } from "vitest";
import { site } from "../../support/server.js";
import { crowd } from "../../support/time.js";
import { asked, crawled, moved, page, text, tree } from "./sites.js";

const gaps = ({ requests }) => requests.slice(1).map(({ at }, index) => at - requests[index].at);

test("the rules for this client count, behind a redirect too, unless --ignore-robots is given", async () => {
  const live = await site({
    "/robots.txt": moved("/rules.txt"),
    "/rules.txt": text("\ufeffUser-agent: backtrawl\nDisallow: /a\n\nUser-agent: *\nDisallow: /b"),
    "/": page("Home", "/a", "/b"),
  });
  expect((await crawled(live.url)).paths).toEqual(["/", "/b"]);
  expect((await crawled(live.url, { userAgent: "Study/1 (a@b.example)" })).paths).toEqual(["/", "/a"]);
  live.requests.length = 0;
  await crawled(live.url, { ignoreRobots: true });
  expect(asked(live)).toEqual(["/", "/a", "/b"]);
});

test("a robots.txt that fails allows nothing, and the same crawl works once it is back", async () => {
  const pages = { "/robots.txt": { status: 500 }, "/": page("Home") };
  const live = await site(pages);
  const { dir, failures } = await crawled(live.url);
  expect([asked(live), failures[0].error.message]).toEqual([["/robots.txt"], expect.stringMatching(/--ignore-robots/)]);
  pages["/robots.txt"].status = 403;
  expect((await crawled(live.url, { dir })).rows).toMatchObject([{ status: 200 }]);
});

test("Crawl-delay spaces the requests, even against a shorter --delay", async () => {
  const live = await site({ "/robots.txt": text("User-agent: *\nCrawl-delay: 0.3"), "/": page("Home", "a", "b", "c") });
  await crawled(live.url, { delay: 0, connections: 8 });
  const waited = gaps(live);
  expect(waited).toHaveLength(4);
  expect(waited.reduce((sum, gap) => sum + gap)).toBeGreaterThan(1150);
});

test("no more than --connections requests are under way at once", async () => {
  const requests = crowd(3);
  const live = await tree(40, (number) => number > 0 && requests.hold());
  await crawled(live.url, { connections: 3 });
  expect(requests.most).toBe(3);
});

test.each([429, 503])("a %d pauses the crawl, and the page is asked for again", async (status) => {
  let refusals = 1;
  const live = await tree(2, (number, response) => {
    return number === 1 && refusals-- > 0 && response.writeHead(status, { "retry-after": "2" }).end();
  });
  expect((await crawled(live.url)).rows).toMatchObject([{ status: 200 }, { status: 200 }]);
  expect(gaps(live).at(-1)).toBeGreaterThan(1900);
});
