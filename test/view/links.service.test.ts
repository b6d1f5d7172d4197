import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { csv, pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { scratchFile, warcGz } from "../support/warc.js";
import { wayback } from "../support/wayback.js";
import { opened, soon } from "./browser.js";
import { fileOf, sample } from "./served.js";

const linksTo = (hosts) => hosts.map((host) => `<a href="https://${host}/">x</a>`).join("");
const pageOf = (host, year, body) => ({ url: `https://${host}/${year}`, date: `${year}-06-01T00:00:00Z`, body });
const range = (length) => Array.from({ length }, (_, at) => at);
const rowsIn = (element) =>
  element.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const fitsWidth = (page) =>
  page.evaluate(() => [...document.querySelectorAll("html, .card")].every((box) => box.scrollWidth <= box.clientWidth));

/** The canvas's opaque colours, as `r,g,b`. */
const coloursIn = (page) =>
  page.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = new Set();
    for (let at = 0; at < data.length; at += 4) if (data[at + 3] === 255) colours.add(data.slice(at, at + 3).join());
    return [...colours];
  });

const colourOf = (element, property = "backgroundColor") =>
  element.evaluate((own, name) => getComputedStyle(own)[name].match(/\d+/g).join(), property);

test("each period is limited by itself, and totals and lists are of all rows", async () => {
  const years = [2016, 2017, 2018];
  const pages = years.map((year) =>
    pageOf("hub.example", year, linksTo([...range(7000).map((n) => `s${n}-${year}.example`), "every.example"])),
  );
  const { page, link, shows } = await opened(fileOf(pages), "links?by=year");
  await shows("20,000 of 21,002 domains, 19,999 of 21,001 edges, 21,003 links");
  await soon(async () => (await rowsIn(page))[0]).toEqual(["hub.example", "every.example", "3"]);
  for (const year of years) {
    await page.getByRole("slider").press("ArrowRight");
    await page.locator(`canvas[data-period="${year}"]`).waitFor();
    await shows("7,002 domains, 7,001 edges, 7,001 links");
    expect(await page.locator(".size").innerText()).not.toContain(" of ");
  }
  await page.getByRole("slider").press("Home");
  await link("hub.example").first().click();
  await shows("21,003 links out, to 21,001 domains");
  await page.goto(`${page.url()}&skip-out=21000`);
  await shows("21,001 to 21,001 of 21,001");
});

test("a download has the rows of the choices on the screen, and says them in its name", async () => {
  const body = `${linksTo(["twitter.com", "b.example"])}<iframe src="https://youtube.com/embed/1"></iframe>`;
  const file = fileOf(
    [2019, 2020].flatMap((year) => [
      pageOf("a.example", year, body),
      pageOf("c.example", year, '<img src="//d.example/">'),
    ]),
  );
  const { page, button, saved, shows } = await opened(file, "links?by=year");
  const table = async (name) => {
    const download = await saved(button(name));
    return { name: download.suggestedFilename(), rows: csv(readFileSync(await download.path())) };
  };
  const command = (...args) => shell().rows([...args, file, "--kind", "embed"]);
  await page.getByLabel("Count").selectOption("embed");
  await shows("4 domains, 2 edges, 4 links");
  expect(await table(/CSV: Links/)).toEqual({ name: "pages-links-all-time-embeds.csv", rows: await command("graph") });
  expect((await table(/CSV by year/)).rows).toEqual(await command("graph", "--by", "year"));
  const platforms = await table(/CSV: Platforms/);
  expect(platforms).toEqual({
    name: "pages-platforms-by-year-embeds.csv",
    rows: await command("platforms", "--by", "year"),
  });
  expect(await page.locator("figcaption").allInnerTexts()).toEqual(["YouTube"]);

  await page.getByRole("slider").press("End");
  await page.getByLabel("Find a domain").fill("d.example");
  await shows("1 link in, from 1 domain");
  expect(await table(/CSV: Links/)).toEqual({
    name: "pages-d-example-links-2020-embeds.csv",
    rows: [{ period: "2020", source: "c.example", target: "d.example", kind: "embed", weight: "1" }],
  });
});

test("a file that is cut meanwhile shortens no download, and once it is read again it is named", async () => {
  const pages = [
    pageOf("a.example", 2020, linksTo(["b.example"])),
    pageOf("c.example", 2020, linksTo(["twitter.com"])),
  ];
  const file = fileOf(pages);
  const { page, button, act, download, saved, shows } = await opened(file, "links");
  await shows("4 domains, 2 edges");
  // Between two records, where no reader can tell.
  truncateSync(file, warcGz(pages.slice(0, 1)).length);
  await page.getByLabel("By", { exact: true }).selectOption("quarter");
  await shows("2020-Q2");
  expect(pick(csv(readFileSync(await download(button(/CSV: Links/)))), "target")).toEqual(["b.example", "twitter.com"]);
  expect(pick(csv(readFileSync(await download(button(/CSV: Platforms/)))), "platform")).toEqual(["Twitter"]);

  await act("forgetLinks");
  await page.reload();
  await page.getByText("links may be missing").click();
  await shows("pages.warc.gz: It has been cut or removed");
  expect((await saved(button(/CSV: Platforms/))).suggestedFilename()).toContain("incomplete");
  writeFileSync(file, warcGz(pages));
  await button("Read the pages again").click();
  await shows("4 domains, 2 edges");
  expect(await page.locator(".problem").count()).toBe(0);
});

test("a domain is found by a host, a URL or a name in its own script, with its links in and out apart", async () => {
  const file = fileOf([
    pageOf("www.archive.org", 2020, linksTo(["münchen.de", "münchen.de", "myarchive.org"])),
    pageOf("news.example", 2020, linksTo(["web.archive.org"])),
  ]);
  const { page, shows } = await opened(file, "links");
  const found = {
    "www.archive.org": "archive.org",
    münchen: "münchen.de",
    "http://www.archive.org/donate/": "archive.org",
  };
  for (const [typed, domain] of Object.entries(found)) {
    await page.getByLabel("Find a domain").fill(typed);
    await soon(() => page.locator(".edges h3").allInnerTexts()).toEqual([domain]);
  }
  expect(await rowsIn(page.getByRole("region", { name: "Links in", exact: true }))).toEqual([["news.example", "1"]]);
  expect(await rowsIn(page.getByRole("region", { name: "Links out" }))).toEqual([
    ["münchen.de", "2"],
    ["myarchive.org", "1"],
  ]);
  await shows("archive.org: 1 link in, 3 out");
  await shows("PageRank 0.");
  expect(await page.title()).toBe("http://www.archive.org/donate/ · Links · backtrawl");
});

test("communities have colours of their own in both themes, and the view fits a phone", async () => {
  const group = (name) => range(4).map((n) => `${name}${n}.example`);
  const pages = ["a", "b"].flatMap((name) => group(name).map((host) => pageOf(host, 2020, linksTo(group(name)))));
  const file = fileOf([...pages, pageOf("a0.example", 2019, linksTo(["b0.example", "twitter.com"]))]);
  const { page, shows } = await opened(file, "links", {}, { viewport: { width: 360, height: 700 } });
  await shows("b0.example and 3 more");
  const seen = new Set();
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const colours = await Promise.all((await page.locator(".key i").all()).map((swatch) => colourOf(swatch)));
    colours.push(await colourOf(page.locator("html"), "color"));
    await soon(() => coloursIn(page)).toEqual(expect.arrayContaining(colours));
    for (const colour of colours) seen.add(colour);
  }
  expect(seen.size).toBe(6);
  expect(await fitsWidth(page)).toBe(true);
});

test("an edge is an arrow, whose head lies at the domain that is linked to", async () => {
  const file = fileOf([
    pageOf("a.example", 2019, linksTo(["b.example"])),
    pageOf("b.example", 2020, linksTo(["a.example"])),
  ]);
  const { page, url } = await opened(file);
  // Notes where names are written, and the first corner of the last filled shape that is no dot.
  await page.addInitScript(() => {
    const seen = { names: {}, corner: undefined, tip: undefined };
    const notes = {
      moveTo: (...point) => Object.assign(seen, { corner: point }),
      arc: () => Object.assign(seen, { corner: undefined }),
      fill: () => Object.assign(seen, { tip: seen.corner ?? seen.tip }),
      fillText: (name, ...point) => Object.assign(seen.names, { [name]: point }),
    };
    for (const [name, note] of Object.entries(notes)) {
      const own = CanvasRenderingContext2D.prototype[name];
      CanvasRenderingContext2D.prototype[name] = function (...args) {
        note(...args);
        own.apply(this, args);
      };
    }
    window.seen = seen;
  });
  for (const [year, target] of Object.entries({ 2019: "b.example", 2020: "a.example" })) {
    await page.goto(`${url}links?by=year&period=${year}`);
    await page.locator(`canvas[data-period="${year}"]`).waitFor();
    const { names, tip } = await page.evaluate(() => window.seen);
    const apart = (name) => Math.hypot(names[name][0] - tip[0], names[name][1] - tip[1]);
    expect(Object.keys(names).sort((a, b) => apart(a) - apart(b))[0]).toBe(target);
  }
});

test("Play goes through the periods, under a mark for each year, and a reload keeps the period", async () => {
  const dates = ["2019-11", "2019-12", "2020-01"];
  const pages = dates.map((date, n) => ({
    ...pageOf("a.example", n, linksTo(range(n + 1).map((k) => `t${k}.example`))),
    date: `${date}-01T00:00:00Z`,
  }));
  const { page, button, shows } = await opened(fileOf(pages), "links?by=month");
  await shows("4 domains, 3 edges, 6 links");
  expect(await page.locator(".marks li").allInnerTexts()).toEqual(["2019", "2020"]);
  await page.locator("canvas[data-period]").evaluate((canvas) => {
    window.shown = new Set();
    new MutationObserver(() => window.shown.add(canvas.dataset.period)).observe(canvas, {
      attributeFilter: ["data-period"],
    });
  });
  await button("Play").click();
  await soon(() => page.evaluate(() => [...window.shown].filter((period) => period !== "all"))).toEqual(dates);
  await button("Play").waitFor();
  await page.reload();
  await shows("4 domains, 3 edges, 3 links");
});

test("a harvests table is an input, and its links count in the period in which their harvest began", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "1.warc.gz"), warcGz([pageOf("a.example", 2011, linksTo(["b.example"]))]));
  const table = join(folder, "harvests.csv");
  writeFileSync(
    table,
    "wct_target_id,wct_instance_id,harvest_start,name,warc\n1,1,2010-12-31T23:00:00+01:00,A,1.warc.gz\n1,2,2012-01-01T00:00:00+01:00,A,gone.warc.gz\n",
  );
  const { page, url, link, shows } = await opened(table);
  await shows("1 record or file is unreadable");
  await link("Pages").click();
  await shows("1 URL, 1 capture");
  await page.goto(`${url}links?by=year&period=2010`);
  await shows("2 domains, 1 edge");
  await shows("links may be missing");
});

test("charts give their figures under the pointer, by the arrow keys and as a table", async () => {
  const { page, url, shows } = await opened(sample(), "links");
  const panel = page.locator("figure", { hasText: "YouTube" });
  const tip = (within) =>
    within.locator(".tip").evaluate((own) => (getComputedStyle(own).opacity === "1" ? own.textContent : ""));
  await panel.locator("a").hover({ position: { x: 5, y: 50 } });
  await soon(() => tip(panel)).toBe("YouTube, 2020-09\nShare of sites: 0%\nSites: 0\nPages: 0\nLinks: 0");
  await page.mouse.move(0, 0);
  expect(await tip(panel)).toBe("");
  await panel.locator("a").press("End");
  await soon(() => tip(panel)).toContain("YouTube, 2020-12\nShare of sites: 100%");
  await page.getByText("Show as a table").click();
  await soon(() => rowsIn(page.locator(".chart"))).toContainEqual(["2020-09", "YouTube", "0%", "0", "0", "0"]);

  await page.goto(url);
  await page.locator(".plot a").press("ArrowRight");
  await soon(() => tip(page)).toMatch(/^2020-09-02\nCaptures: \d+$/);
  await page.keyboard.press("Enter");
  await shows("URLs");
  expect(page.url()).toContain("/pages?from=2020-09-02&to=2020-09-02");
});

test("a bad address gets a plain message with a way out", async () => {
  const { page, url, link, shows } = await opened(
    scratchFile("a.warc.gz", warcGz([pageOf("a.example", 2020, linksTo(["b.example"]))])),
  );
  for (const query of ["by=eon", "kind=x", "period=1999"]) {
    await page.goto(`${url}links?${query}&skip=-1`);
    await shows(`This address has "${query.split("=")[1]}"`);
    await link("Go on without it").click();
    await shows("2 domains, 1 edge");
  }
});

test("an archive's pages are read only when the user says so, and the reading can be stopped", async () => {
  let isHeld = true;
  const captures = [2019, 2020].map((year) => ({
    url: "http://a.example/",
    timestamp: `${year}0601000000`,
    body: linksTo([`t${year}.example`]),
  }));
  const archive = await wayback(captures, { intercept: (request) => isHeld && request.url.includes("id_") });
  const { button, shows } = await opened("a.example", "links", { archive: archive.address, from: "2019", to: "2020" });
  await shows("needs every page");
  expect(archive.replays()).toEqual([]);
  await button("Read the links").click();
  await button("Stop").click();
  await shows("The reading was stopped");
  isHeld = false;
  await button("Read the links").click();
  await shows("3 domains, 2 edges");
});
