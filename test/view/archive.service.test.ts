// The app over a stand-in for the Wayback Machine.
import { expect, test } from "vitest";
import { site } from "../support/server.js";
import { wayback } from "../support/wayback.js";
import { opened, soon } from "./browser.js";

const SITE = "http://a.example/";
const SVG = { type: "image/svg+xml", body: '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>' };
const front = (timestamp, text) => ({
  url: SITE,
  timestamp,
  body: `<h1>${text}</h1><img src="logo"><a href="old">Old</a>`,
});
const CAPTURES = [
  front("20190101000000", "Early"),
  front("20200101000000", "Winter"),
  { ...front("20200301000000", "Winter"), revisit: true },
  front("20200701000000", "Summer"),
  { url: `${SITE}logo`, timestamp: "20200101000001", ...SVG },
  { url: `${SITE}old`, timestamp: "20150101000000", body: "<h1>Long ago</h1>" },
];

const heading = ({ frame }) => soon(() => frame.locator("h1").innerText());

/** A stand-in that answers requests whose path matches only once they are released. */
async function holding(captures, pattern) {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const archive = await wayback(captures, {
    intercept: (_request, _response, { path }) => pattern.test(path) && released,
  });
  return { ...archive, release };
}

test("with no input, the app asks for a URL and dates, and shows the calendar, pages and changes between them", async () => {
  const archive = await wayback(CAPTURES);
  const phone = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };
  const app = await opened([], "links", { archive: archive.address }, phone);
  const { page, frame, button, link, shows } = app;
  await page.getByLabel("URL").fill("not an address");
  await button("Open").click();
  await shows("is not a web address");
  await page.getByLabel("URL").fill("a.example");
  await page.getByLabel("From").fill("spring");
  await button("Open").click();
  await shows('From "spring"');
  expect(archive.requests).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);

  await page.getByLabel("From").fill("2020");
  await button("Open").click();
  await heading(app).toBe("Winter");
  await soon(() => frame.locator("img").evaluate((image) => image.naturalWidth)).toBe(7);
  await shows("1 change of text found in 3 good captures");
  // The revisit has its original's bytes.
  expect(archive.replays().filter(({ path }) => path.includes(`20200301000000id_/${SITE}`))).toEqual([]);
  await button("Next change").click();
  await heading(app).toBe("Summer");
  await page.reload();
  await link("Show the difference").click();
  await soon(() => page.locator(".changes :is(del, ins)").allInnerTexts()).toEqual(["Winter", "Summer"]);

  await page.goBack();
  await page.locator(".frame[aria-busy=false] iframe").waitFor();
  await frame.getByText("Old").click();
  await heading(app).toBe("Long ago");
  await shows("This is the nearest, from 2015-01-01");
});

test("only the captures around the one shown are fetched for marks unasked, and the others are shown as not compared", async () => {
  const days = Array.from({ length: 40 }, (_, n) => new Date(Date.UTC(2020, 0, 1 + n)).toISOString());
  const archive = await wayback(days.map((day) => front(day.replace(/\D/g, "").slice(0, 14), day)));
  const { page, button, shows } = await opened(SITE, "", { archive: archive.address });
  await shows("29 changes of text found in 30 of 40 good captures");
  expect(await page.locator(".days .unmarked").count()).toBe(10);
  await button("Compare them all").click();
  await shows("39 changes of text found in 40 good captures");
  expect(archive.replays().filter(({ path }) => path.endsWith(SITE))).toHaveLength(40);
});

test("a site that the command names opens at its URLs, and Start leads to another", async () => {
  const archive = await wayback(CAPTURES);
  const app = await opened("a.example*", "", { archive: archive.address, to: "2019" });
  await app.shows("2 URLs, 2 captures");
  await app.link("a.example/").click();
  await heading(app).toBe("Early");
  await app.link("Start").click();
  await app.page.getByLabel("URL").fill("b.example");
  await app.page.getByLabel("All pages").uncheck();
  await app.button("Open").click();
  await app.shows("holds no capture of that URL between your dates");
  await app.link("Pages").click();
  await app.shows("0 URLs");
});

test("a page shows before the archive's list has come, and the app says what it waits for", async () => {
  const archive = await holding(CAPTURES, /cdx|logo/);
  const app = await opened(SITE, `page?url=${SITE}&at=20200701000000`, { archive: archive.address });
  await heading(app).toBe("Summer");
  await app.shows(`Listing the captures in ${new URL(archive.url).host}`);
  await app.shows("Waiting for 1 image");
  archive.release();
  await app.shows("4 captures");
  await soon(() => app.page.locator(".arriving").count()).toBe(0);
});

test("a pause that the archive asks for is shown, also on the next page", async () => {
  const archive = await wayback(CAPTURES, {
    intercept: (_, response, { path }) =>
      path.startsWith("/web/") && response.writeHead(429, { "retry-after": "100" }).end(),
  });
  const { button, shows, page } = await opened(SITE, "", { archive: archive.address });
  await soon(() => page.locator(".frame").innerText()).toMatch(/Waiting \d+ s/);
  await button("Later").click();
  await shows("2020-01-01");
  await soon(() => page.locator(".frame").innerText()).toMatch(/Waiting \d+ s/);
});

test("images that hang hold up neither the app nor the next page, and are dropped with their page", async () => {
  const images = Array.from({ length: 40 }, (_, n) => `<img src="slow-${n}">`).join("");
  const archive = await holding(
    [{ ...front("20200101000000", ""), body: images }, front("20200701000000", "Summer")],
    /slow-/,
  );
  const app = await opened(SITE, "", { archive: archive.address });
  const asked = () => archive.replays().filter(({ path }) => path.includes("slow-"));
  await soon(() => asked().length).toBe(3);
  await app.shows("Waiting for 40 images");
  await app.button("Next change").click();
  await heading(app).toBe("Summer");
  archive.release();
  await soon(() => app.page.locator(".arriving").count()).toBe(0);
  expect(asked()).toHaveLength(3);
});

test("a page's links, frames and images are asked of the archive alone, whatever they name", async () => {
  const live = await site({ "/": "<h1>Live</h1>" });
  const memento = `${live.url}/web/20200101000000/${SITE}`;
  const body = [`${live.url}/`, memento].map(
    (to, n) => `<a href="${to}">Link ${n}</a><img src="${to}"><iframe src="${to}"></iframe>`,
  );
  const archive = await wayback([{ url: SITE, timestamp: "20200101000000", body: body.join("") }]);
  const { page, frame, shows } = await opened(SITE, "", { archive: archive.address });
  for (const text of ["Link 0", "Link 1"]) {
    await soon(() => frame.frameLocator("iframe").last().locator("body").innerText()).toContain("has not archived");
    await frame.getByText(text).click();
    await shows("holds no capture of that URL");
    await page.goBack();
  }
  expect(archive.replays().map(({ path }) => path)).toContain(`/web/20200101000000id_/${memento}`);
  expect(live.requests).toEqual([]);
});

test("a pause is shown by work that starts after it was announced", async () => {
  const archive = await wayback(CAPTURES, {
    intercept: (_, response, { path }) =>
      path.startsWith("/web/") && response.writeHead(429, { "retry-after": "200" }).end(),
  });
  const { page, link, button, shows } = await opened(SITE, "", { archive: archive.address });
  await shows("are paused");
  await link("Text").click();
  await page.getByLabel("Search the text").fill("winter");
  await button("Search").click();
  await soon(() => page.locator(".status").innerText()).toMatch(/are paused\. Waiting \d+ s/);
});

test("a search and a graph of one page say so, and lead to those of all that start with its address", async () => {
  const archive = await wayback(CAPTURES);
  const { link, shows } = await opened(SITE, "text?terms=ago", { archive: archive.address });
  await shows("No page has a hit");
  await shows("This covers one page");
  await link("Take in all that start with its address").click();
  await shows("with 1 hit");
  const graph = await opened(SITE, "links", { archive: archive.address });
  await graph.shows("This covers one page");
});

test("a listing that is cut says so, and leads on to the rest", async () => {
  const stamps = Array.from({ length: 50_002 }, (_, hour) =>
    new Date(Date.UTC(2010, 0, 1, hour)).toISOString().replace(/\D/g, "").slice(0, 14),
  );
  const archive = await wayback([front(stamps[0], "Always"), front(stamps[49_992], "Always")], {
    intercept(_, response, { path }) {
      if (!path.includes("cdx")) return false;
      const from = new URL(path, SITE).searchParams.get("from") ?? "";
      const lines = stamps
        .filter((stamp) => stamp >= from)
        .map((stamp) => `example,a)/ ${stamp} ${SITE} text/html 200 ${"A".repeat(32)} 9\n`);
      return response.end(lines.join(""));
    },
  });
  const { link, shows, get } = await opened(SITE, "", { archive: archive.address });
  await shows("50,000 captures");
  await shows("The archive has more captures, from 2015-09-15 on");
  expect((await get("/tables/history.csv", { url: SITE })).body.trim().split("\n")).toHaveLength(1 + 50_002);
  await link("Pages").click();
  await shows("The archive holds more than is listed here");
  await link("a.example/").click();
  await link("Go on from that day").click();
  await shows("10 captures");
});
