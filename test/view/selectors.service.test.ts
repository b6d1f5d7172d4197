import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { csv, pick, shell } from "../support/command.js";
import { revisit } from "../support/warc.js";
import { wayback } from "../support/wayback.js";
import { opened, soon } from "./browser.js";
import { fileOf, sample } from "./served.js";

const SITE = "https://a.example/";
const STORY = "https://gazette.example/2020/09/01/the-council-approves-a-night-bus";

const prose = (subject) =>
  `<p>${`The ${subject} was discussed at length by the council, which then put off its vote. `.repeat(4)}</p>`;
const story = (number, byline = '<p class="byline">By Ada Byron</p>') =>
  `<nav><a href="/">Home</a> <a href="/about">About</a></nav><article><h1>Story ${number}</h1>${byline}${["bridge", "ferry", "last item"].map(prose).join("")}</article>`;
/** A story for each day, from 1 May 2020 on. */
const stories = (bodies) =>
  bodies.map((body, at) => ({ url: `${SITE}news/${at}`, body, date: `2020-05-0${at + 1}T00:00:00Z` }));
const FIRST = `selectors?url=${SITE}news/0`;
const withFields = (path, fields) => `${path}&fields=${encodeURIComponent(JSON.stringify(fields))}`;
const TITLE = [{ name: "title", selectors: ["h1"] }];

function gate() {
  let resolve: () => void;
  const promise = new Promise<void>((opened) => (resolve = opened));
  return { promise, resolve };
}

/** The builder, once its page can be clicked. */
async function builder(...where) {
  const app = await opened(...where);
  const ready = () => app.page.locator(".frame[aria-busy=false]").waitFor();
  await ready();
  const table = async (element) => csv(readFileSync(await app.download(element)));
  /** What the command on the screen writes. Its words hold no spaces. */
  async function commandRows(which, place = shell()) {
    const words = (await app.page.locator(which).innerText()).replaceAll("'", "").split(" ");
    expect((await place.run(words.slice(1))).code).toBe(0);
    return place.table("scraped.csv");
  }
  return {
    ...app,
    ready,
    table,
    commandRows,
    selector: (name) => app.page.getByLabel(`Selector 1 of ${name}`, { exact: true }),
  };
}

test("from the first click, across a change of layout, to a table, a command and a recipe that agree", async () => {
  const { page, frame, button, saved, shows, table, commandRows } = await builder(sample(), `selectors?url=${STORY}`);
  await frame.locator("h1").click();
  await shows("Matches in all 41");
  await frame.getByText("City desk").click();
  await shows("Stops matching on 2020-11-18");
  await page.reload();
  await shows("There, address gives");
  await button(/^Add it/).click();
  await soon(() => page.getByText("Matches in all 41").count()).toBe(2);
  await page.getByLabel("Name of field 2").fill("desk");
  await shows("-f desk=.byline -f desk=address");
  await button("Copy command").click();
  await shows("Copied");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(await page.locator(".command").innerText());
  expect(await page.title()).toBe("gazette.example/2020/ · Selectors · backtrawl");

  await button("Get the table").click();
  await shows("The table is complete: 41 rows.");
  const file = await saved(button("Download the table"));
  expect(file.suggestedFilename()).toBe("gazette-example-2020-table.csv");
  const rows = csv(readFileSync(await file.path()));
  const recipe = await saved(button("Save recipe"));
  const place = shell();
  await recipe.saveAs(place.path(recipe.suggestedFilename()));
  expect(await commandRows(".recipe-command", place)).toEqual(rows);
  expect(await commandRows(".command")).toEqual(rows);
  const preview = await table(button("Download CSV: Values"));
  expect(pick(preview, "url", "title", "desk")).toEqual(pick(rows, "url", "title", "desk"));
  expect(pick(rows, "desk")).not.toContain("");
});

describe("a pick", () => {
  test("of the first paragraph gives the whole text without the byline, and shows all of it", async () => {
    const { page, frame, button, shows } = await builder(fileOf(stories([0, 1, 2].map((at) => story(at)))), FIRST);
    await frame.getByText("The bridge").click();
    await shows("Gives the whole text. Holds in 2 of 2 other pages.");
    await soon(() => page.getByLabel("Value of text").innerText()).toMatch(/^The bridge.*The last item.*vote\.$/);
    await button(/^Show all of a.example\/news\/1/).click();
    await soon(() => page.locator(".values .whole").innerText()).toContain("The last item");
  });

  test("of an author takes the co-authors in other pages, and not the next post's author", async () => {
    const by = (...names) =>
      `<div class="by">By ${names.map((name) => `<a href="/author/${name[0]}">${name}</a>`).join(" and ")}</div>`;
    const next = `<article><h2>The next story, which is about the harbour</h2>${by("Tom Paine")}</article>`;
    const file = fileOf(stories([story(0, by("Ada Byron")), story(1, by("Jane Austen", "Mary Shelley")) + next]));
    const { frame, button, table } = await builder(file, FIRST);
    await frame.getByText("Ada Byron").click();
    expect(pick(await table(button("Download CSV: Values")), "author")).toEqual([
      "Ada Byron",
      "Jane Austen Mary Shelley",
    ]);
  });

  test("is widened and narrowed with the mouse", async () => {
    const body = '<div class="offer"><h3>Tea</h3><span class="price">£5</span></div><div>Basket</div>';
    const { page, frame, button } = await builder(fileOf(stories([body])), FIRST);
    const selector = () => page.getByLabel(/^Selector 1 of/).inputValue();
    await frame.getByText("£5").click();
    await button("Wider").click();
    await soon(selector).toBe(".offer");
    await button("Narrower").click();
    await soon(selector).toBe(".price");
  });

  test("of a teaser makes the rows, and the fields are made again for them", async () => {
    const teaser = (at) => `<div class="teaser"><h2><a href="/${at}">Story ${at}</a></h2><p>More</p></div>`;
    const body = `<nav><a href="/">Home</a> <a href="/about">About</a></nav><h1>Today</h1>${[1, 2, 3].map(teaser).join("")}`;
    const { page, frame, button, shows, table } = await builder(fileOf(stories([body])), FIRST);
    for (const text of ["Today", "Story 2", "Story 1"]) await frame.getByText(text).click();
    await page.getByLabel("Name of field 3").waitFor();
    const list = page.locator(".field-list");
    await soon(() => list.evaluate((all) => all.scrollTop)).toBeGreaterThan(0);
    await button(/^link address/).click();
    await button("Pick what makes a row").click();
    await frame.getByText("Story 2").click();
    await shows("--each .teaser -f title=ancestor::html//h1 -f title_2=a -f link=a::link");
    expect(pick(await table(button("Download CSV: Values")), "title", "title_2", "link")).toEqual(
      [1, 2, 3].map((at) => ["Today", `Story ${at}`, SITE + at]),
    );
  });

  test("of an alternative is made in the page where the field stops", async () => {
    const file = fileOf(stories([story(0), story(1), story(2, "<address>Mary Shelley</address>")]));
    const { frame, button, shows, ready } = await builder(
      file,
      withFields(FIRST, [{ name: "by", selectors: [".byline"] }]),
    );
    await button(/Add an alternative there/).click();
    await shows("Nothing in this page");
    await ready();
    await frame.locator("address").click();
    await shows("-f by=.byline -f by=address");
  });

  test("is made by the keyboard alone, and cancelled by Escape", async () => {
    const { page, button, shows } = await builder(sample(), `selectors?url=${STORY}`);
    const isPicking = () => button("Pick what makes a row").getAttribute("aria-pressed");
    for (const isInPage of [true, false]) {
      await button("Pick what makes a row").press("Enter");
      await soon(() => page.evaluate(() => document.activeElement.localName)).toBe("iframe");
      if (!isInPage) await page.getByLabel("Captured").focus();
      expect(await isPicking()).toBe("true");
      await page.keyboard.press("Escape");
      await soon(isPicking).toBe("false");
    }
    for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"])
      await page.keyboard.press(key, { delay: 50 });
    await shows("-f title=h1");
    await page.keyboard.press("Tab");
    expect(await page.evaluate(() => document.activeElement.ariaLabel)).toBe("Name of field 1");
  });
});

describe("the preview", () => {
  test("warns of a byline that is now empty", async () => {
    const file = fileOf(stories([story(0), story(1), story(2, '<p class="byline"></p>')]));
    const { button, shows } = await builder(file, withFields(FIRST, [{ name: "by", selectors: [".byline"] }]));
    await shows("Is empty from 2020-05-03");
    await button("Get the table").click();
    await shows("“by” is empty in 1 row.");
  });

  test("keeps both of two fields with one name", async () => {
    const fields = [...TITLE, { name: "Title", selectors: [".byline"] }];
    const { shows, commandRows } = await builder(fileOf(stories([story(0)])), withFields(FIRST, fields));
    await shows("This field's column is “Title_2”");
    expect(pick(await commandRows(".command"), "title", "Title_2")).toEqual([["Story 0", "By Ada Byron"]]);
  });

  test("has the command's rows for a revisit whose original is in another file", async () => {
    const [first] = stories([story(0)]);
    const fields = { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` };
    const files = [
      fileOf([{ ...first, fields }]),
      fileOf([revisit({ ...first, fields, date: "2021-01-01T00:00:00Z" })]),
    ];
    const { shows, commandRows } = await builder(files, withFields(FIRST, TITLE));
    await shows("Matches in all 2");
    expect(pick(await commandRows(".command"), "title")).toEqual(["Story 0", "Story 0"]);
  });
});

test("the fields outlast Back and “Build selectors”, and an address that is opened has its own", async () => {
  const { page, frame, link, shows, ready } = await builder(fileOf(stories([story(0), story(1)])), FIRST);
  await frame.locator("h1").click();
  await shows("-f title=h1 -o");
  const bookmark = page.url();
  await link("a.example/news/1").click();
  await frame.getByText("Story 1").waitFor();
  await ready();
  await frame.getByText("Ada Byron").click();
  await shows("-f author=.byline");
  await page.goBack();
  await frame.getByText("Story 0").waitFor();
  await shows("-f title=h1 -f author=.byline");
  await link("a.example/news/0").first().click();
  await link("Build selectors").click();
  await shows("-f title=h1 -f author=.byline");
  await page.goto(bookmark);
  await shows("-f title=h1 -o");
});

describe("the table", () => {
  test("that broke off is called incomplete, and can be made with empty cells", async () => {
    const fields = [...TITLE, { name: "by", selectors: [".byline"] }];
    const file = fileOf(stories([story(0), story(1, ""), story(2)]));
    const { button, saved, shows, table } = await builder(file, withFields(FIRST, fields));
    await shows("It may break off where “by” is missing");
    await button("Get the table").click();
    await shows(
      'The table is incomplete. It broke off after 1 row: "by" matched nothing in https://a.example/news/1 (2020-05-02)',
    );
    expect((await saved(button("Download the incomplete table"))).suggestedFilename()).toMatch(/-incomplete\.csv$/);
    await button("Get it with those cells empty").click();
    await shows("--keep-going");
    expect(pick(await table(button("Download the table")), "by")).toEqual(["By Ada Byron", "", "By Ada Byron"]);
  });

  test("names the pages that failed, and says when it was made with other fields", async () => {
    const [whole, cut] = stories([story(0), story(1)]);
    const file = fileOf([whole, { ...cut, fields: { "WARC-Truncated": "length" } }]);
    const { button, saved, shows, selector } = await builder(file, withFields(FIRST, TITLE));
    await button("Get the table").click();
    await shows("1 page or file could not be read, or only in part.");
    expect((await saved(button("Download the table"))).suggestedFilename()).toMatch(/-with-failures\.csv$/);
    await button("Try the failed ones again").click();
    await button("Download the table").waitFor();
    await shows("1 page or file could not be read, or only in part.");
    await selector("title").fill("article h1");
    await shows("This table was made with other fields or pages");
  });

  test("of an archive shows what it waits for, outlasts a reload, and stops and goes on", async () => {
    const held = Array.from({ length: 30 }, (_, at) => ({
      url: SITE,
      timestamp: `202005${10 + (at % 15)}000000`.replace("05", at < 15 ? "05" : "06"),
      body: story(at),
    }));
    // The preview's sample has the last capture, and lacks that of 22 June.
    const gates = new Map(["20200624", "20200622"].map((day) => [day, gate()]));
    const archive = await wayback(held, {
      intercept: ({ url }) => gates.get(/\/web\/(\d{8})/.exec(url)?.[1])?.promise,
    });
    const { page, frame, button, shows, table } = await builder(SITE, `selectors?url=${SITE}`, {
      archive: archive.address,
      from: "2020",
    });
    await shows("Reading pages from the archive: 23 of 24");
    gates.get("20200624").resolve();
    await frame.locator("h1").click();
    await shows("A sample of 24 from 30 captures");
    await button("Get the table").click();
    await shows("27 pages read");
    await page.reload();
    await button("Stop").click();
    await shows("The table is incomplete. It was stopped after");
    expect(await button("Download the table").count()).toBe(0);
    gates.get("20200622").resolve();
    await button("Go on").click();
    await shows("The table is complete: 30 rows.");
    expect(pick(await table(button("Download the table")), "title")).toEqual(held.map((_, at) => `Story ${at}`));
  });
});

test("the builder fits a phone, in the dark theme", async () => {
  const tab = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
  const fields = [...TITLE, { name: "desk", selectors: [".byline"] }];
  const { page, shows } = await builder(sample(), withFields(`selectors?url=${STORY}`, fields), {}, tab);
  await shows("There, address gives");
  const tooWide = (cards) => cards.filter((card) => card.scrollWidth > card.clientWidth).map((card) => card.ariaLabel);
  expect(await page.locator("html, .card").evaluateAll(tooWide)).toEqual(["Values"]);
  const colour = await page.getByLabel("Name of field 1").evaluate((input) => getComputedStyle(input).color);
  expect(colour).toBe("rgb(116, 180, 236)");
});
