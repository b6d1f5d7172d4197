import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { revisit } from "../support/warc.js";
import { opened, soon } from "./browser.js";
import { fileOf, sample } from "./served.js";

const SITE = "https://a.example/";
const PHONE = { viewport: { width: 360, height: 700 }, colorScheme: "dark" };
const on = (day, time = "10:00:00") => `2020-01-${String(day).padStart(2, "0")}T${time}Z`;
const stamp = (day) => on(day).replace(/\D/g, "");
const pageAt = (params) => `page?${new URLSearchParams({ url: SITE, ...params })}`;
const redirect = (url, location, date = on(1)) => ({ url, date, status: 301, headers: { Location: location } });
const FILLER = "<p>Filler</p>".repeat(200);

/** Clicks in the archived page, once the app follows its links. */
async function click({ page, frame }, text) {
  await page.locator(".frame[aria-busy=false] iframe").waitFor();
  await frame.getByText(text, { exact: true }).click();
}

const framed = ({ frame }) => soon(() => frame.locator("body").innerText());
const differences = ({ page }) => soon(() => page.locator(".changes :is(del, ins)").allInnerTexts());

test("a page has its images and styles, a calendar, working links and a comparison, which a reload keeps", async () => {
  const { page, frame, link, shows } = await opened(sample(), "page?url=https://gazette.example/");
  await soon(() => frame.locator("img").evaluate((image) => image.naturalWidth)).toBe(330);
  expect(await frame.locator("body").evaluate((body) => getComputedStyle(body).fontFamily)).toContain("Georgia");
  await link(/^2020-11-21/).focus();
  await page.keyboard.press("Enter");
  await frame.getByText("YouTube").waitFor();
  await page.getByLabel("Compare with").selectOption("20201108080000");
  await page.reload();
  await soon(() => page.locator(".changes ins").allInnerTexts()).toContainEqual(expect.stringContaining("YouTube"));
  await page.goBack();
  await page.locator(".frame[aria-busy=false]").waitFor();
  await frame.getByText("Twitter").click();
  await shows("holds no capture of that URL");
  await page.goto(page.url().replace(/\?.*/, "?url=https://gazette.example/&at=2015"));
  await shows("This is the nearest, from 2020-09-02");
});

describe("the capture that is shown", () => {
  const fields = { "WARC-Payload-Digest": `sha1:${"A".repeat(32)}` };
  const withOrphan = () =>
    fileOf([{ url: SITE, date: on(1), body: "Another day" }, revisit({ url: SITE, date: on(5), fields })]);

  test("a revisit without its original gives a note, and is never called the same", async () => {
    const { page, shows } = await opened(withOrphan(), pageAt({ at: stamp(5) }));
    await shows("is a revisit");
    await shows("1 could not be compared");
    expect(await page.locator("iframe").count()).toBe(0);
    await page.getByLabel("Compare with").selectOption(stamp(1));
    await soon(() => page.url()).toContain("since=");
    await shows("with --originals");
    expect(await page.locator("main").innerText()).not.toMatch(/same/);
  });

  test("--originals gives that revisit its page", async () => {
    const originals = fileOf([{ url: SITE, date: "2019-01-01T00:00:00Z", body: "The original", fields }]);
    const app = await opened(withOrphan(), pageAt({ at: stamp(5) }), { originals });
    await framed(app).toBe("The original");
    await app.shows("The text has changed since 2020-01-01");
  });

  test("URLs that differ in letter case are listed, opened, linked and compared apart", async () => {
    const app = await opened(
      fileOf([
        { url: `${SITE}abc`, date: on(1), body: '<a href="/AbC">Lower</a>' },
        { url: `${SITE}AbC`, date: on(2), body: "Mixed" },
        { url: `${SITE}abc`, date: on(3), body: '<a href="/AbC">Lower</a>' },
      ]),
      "pages",
    );
    await app.link("a.example/AbC").click();
    await framed(app).toBe("Mixed");
    await app.page.goto(app.url + pageAt({ url: `${SITE}AbC` }));
    await framed(app).toBe("Mixed");
    await app.page.goto(app.url + pageAt({ url: `${SITE}abc`, at: stamp(2) }));
    await framed(app).toBe("Lower");
    await app.shows("0 changes of text found in 2 good captures");
    await click(app, "Lower");
    await framed(app).toBe("Mixed");
  });

  test("each of two captures in one second opens, downloads and compares as itself", async () => {
    const app = await opened(fileOf(["First", "Second"].map((body) => ({ url: SITE, date: on(1), body }))), pageAt());
    await framed(app).toBe("First");
    await app.button("Later").click();
    await app.page.reload();
    await framed(app).toBe("Second");
    const saved = await app.saved(app.button("Download"));
    expect(saved.suggestedFilename()).toBe(`a-example-${stamp(1)}.html`);
    expect(readFileSync(await saved.path(), "utf8")).toBe("Second");
    await app.page.getByLabel("Compare with").selectOption(stamp(1));
    await differences(app).toEqual(["First", "Second"]);
  });

  test("an address that names a capture which its second lacks gets a note", async () => {
    const { shows } = await opened(fileOf([{ url: SITE, date: on(1) }]), pageAt({ at: stamp(1), nth: "1" }));
    await shows("That second has fewer captures");
  });

  test("an image whose nearest capture is an error comes from the nearest good one", async () => {
    const [url, headers] = [`${SITE}a.svg`, { "Content-Type": "image/svg+xml" }];
    const { frame } = await opened(
      fileOf([
        { url: SITE, date: on(1), body: '<img src="a.svg">' },
        { url, date: on(1), status: 503 },
        { url, date: on(9), headers, body: '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>' },
      ]),
      pageAt(),
    );
    await soon(() => frame.locator("img").evaluate((image) => image.naturalWidth)).toBe(7);
  });

  test.each([
    ["page", "names no page"],
    [pageAt({ at: "soon" }), "is not a date"],
    [pageAt({ at: "20209999999999" }), "is not a date"],
    [pageAt({ url: "nonsense" }), "holds no capture"],
  ])("the address %s gets a plain message and a way out", async (path, message) => {
    const { page, shows } = await opened(fileOf([{ url: SITE }]), path);
    await shows(message);
    expect(await page.locator("main a").count()).toBe(1);
  });
});

describe("comparing", () => {
  const compared = (pages) => opened(fileOf(pages), pageAt({ at: stamp(9), since: stamp(1) }));
  const twice = (first, second = first, url = SITE) => [
    { url, date: on(1), body: first },
    { url, date: on(9), body: second },
  ];
  const FRAMESET = '<frameset cols="*"><frame src="main.html"></frameset>';

  test("shows a change of title", async () => {
    const app = await compared(twice("<title>Old</title>Text", "<title>New</title>Text"));
    await differences(app).toEqual([expect.stringContaining("Old"), expect.stringContaining("New")]);
  });

  test("shows a change inside a frame", async () => {
    const app = await compared([...twice(FRAMESET), ...twice("Open", "Closed", `${SITE}main.html`)]);
    await differences(app).toEqual(["Open", "Closed"]);
  });

  test("shows that a frame has another address, though neither is held", async () => {
    const app = await compared(twice(FRAMESET, FRAMESET.replace("main", "other")));
    await app.shows("can't be told in full");
    await differences(app).toEqual([expect.stringContaining("main"), expect.stringContaining("other")]);
  });

  test("shows that two redirects lead to different places", async () => {
    const app = await compared([redirect(SITE, "/one"), redirect(SITE, "/two", on(9))]);
    await differences(app).toEqual([expect.stringContaining("one"), expect.stringContaining("two")]);
  });
});

test("changes of text are marked on the calendar and in the list, and the buttons step from one to the next", async () => {
  const bodies = ["One", "<b>One</b><script>2</script>", "Two", "Two", "Two", "Two", "Three"];
  const pages = bodies.map((body, n) => ({ url: SITE, date: on(n + 1), body }));
  Object.assign(pages[3], { status: 503, body: "Down" });
  Object.assign(pages[4], { body: "Tw", headers: { "Content-Length": "99" } });
  const app = await opened(fileOf(pages), pageAt(), {}, PHONE);
  const { page, button, link, shows } = app;
  await shows("2 changes of text found in 6 good captures. 1 could not be compared");
  expect(await page.locator(".days .changed").allTextContents()).toEqual(
    ["03", "07"].map((day) => `2020-01-${day}: 1 capture, the text changed`),
  );
  const choices = await page.getByLabel("Captured").locator("option").allInnerTexts();
  expect(choices.map((text) => text.slice(20))).toEqual([
    "",
    "· same",
    "● changed",
    "(503)",
    "· ?",
    "· same",
    "● changed",
  ]);
  await button("Next change").click();
  await framed(app).toBe("Two");
  await button("Next change").click();
  await framed(app).toBe("Three");
  await shows("1 capture on the way could not be compared");
  await button("Next change").click();
  await shows("No later change");
  await button("Previous change").click();
  await framed(app).toBe("Two");
  await link("Show the difference").click();
  await differences(app).toEqual(["One", "Two"]);
  expect(await page.title()).toBe("a.example/ · Pages · backtrawl");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
});

describe("links", () => {
  test.each([
    ["https://a.example/donate", "https://a.example/donate/"],
    ["http://a.example/donate", "https://a.example/donate"],
  ])("one to %s passes the redirect, and Back returns", async (from, to) => {
    const app = await opened(
      fileOf([
        { url: SITE, date: on(1), body: `<a href="${from}">Donate</a>` },
        redirect(from, to),
        { url: to, date: on(1, "10:00:05"), body: "Thank you" },
      ]),
      pageAt(),
    );
    await click(app, "Donate");
    await framed(app).toBe("Thank you");
    await app.button("Earlier").click();
    await click(app, to);
    await framed(app).toBe("Thank you");
    for (const _ of [1, 2, 3]) await app.page.goBack();
    await framed(app).toBe("Donate");
  });

  test("redirects that run in a loop are named", async () => {
    const app = await opened(fileOf([redirect(SITE, "/b"), redirect(`${SITE}b`, "/")]), pageAt());
    await click(app, `${SITE}b`);
    await app.shows("run in a loop");
  });

  test("a page that refreshes to another offers it, and a link to that page goes on to it", async () => {
    const app = await opened(
      fileOf([
        { url: SITE, body: '<meta http-equiv="refresh" content="0;URL=index.php">' },
        { url: `${SITE}index.php`, body: '<a href="/">Home</a>' },
      ]),
      pageAt(),
    );
    await app.link("a.example/index.php").click();
    await click(app, "Home");
    await app.shows(`The link was to ${SITE}, which leads here`);
    await framed(app).toBe("Home");
  });

  test("a frameset's links open in the frame that they name, through a reload and Back", async () => {
    const menu =
      '<base target="main"><a href="news">News</a> <a href="more" target="_self">More</a> <a href="news" target="_top">Alone</a>';
    const app = await opened(
      fileOf([
        {
          url: SITE,
          body: '<frameset cols="50%,*"><frame name="menu" src="menu"><frame name="main" src="home"></frameset>',
        },
        ...Object.entries({ menu, home: "Welcome", news: "The news", more: "More menu" }).map(([name, body]) => ({
          url: SITE + name,
          body,
        })),
      ]),
      pageAt(),
    );
    const [left, right] = [0, 1].map((place) => ({ frame: app.frame.locator("frame").nth(place).contentFrame() }));
    const choose = async (text) => {
      await framed(left).toContain(text);
      await left.frame.getByText(text).click();
    };
    await framed(right).toBe("Welcome");
    await choose("News");
    await framed(right).toBe("The news");
    await choose("More");
    await app.page.reload();
    await framed(left).toBe("More menu");
    await framed(right).toBe("The news");
    for (const _ of [1, 2]) await app.page.goBack();
    await framed(right).toBe("Welcome");
    await choose("Alone");
    await app.shows(`${SITE}news`);
    await framed(app).toBe("The news");
  });

  test("one to a section opens there, and Back returns to where the page was scrolled", async () => {
    const app = await opened(
      fileOf([
        { url: SITE, body: `<a href="#end">Down</a>${FILLER}<a id="end" href="long#part">Part</a>${FILLER}` },
        { url: `${SITE}long`, body: `${FILLER}${FILLER}<h2 id="part">The part</h2>${FILLER}` },
      ]),
      pageAt(),
    );
    const topOf = (selector) =>
      soon(() => app.frame.locator(selector).evaluate((own) => Math.round(own.getBoundingClientRect().top) || 0));
    await click(app, "Down");
    await topOf("#end").toBe(0);
    await click(app, "Down");
    await topOf("#end").toBe(0);
    await app.frame.locator("body").evaluate(() => scrollBy(0, -120));
    await click(app, "Part");
    await topOf("#part").toBe(0);
    await app.page.goBack();
    await topOf("#end").toBe(120);
    for (const _ of [1, 2]) await app.page.goBack();
    await soon(() => app.frame.locator("body").evaluate(() => scrollY)).toBe(0);
  });
});

describe("the list of URLs", () => {
  test("Back returns to where it was scrolled", async () => {
    const { page, link, shows } = await opened(
      fileOf(Array.from({ length: 50 }, (_, n) => ({ url: `${SITE}${100 + n}` }))),
      "pages",
    );
    await link("a.example/149").scrollIntoViewIfNeeded();
    const scrolled = await page.evaluate(() => scrollY);
    expect(scrolled).toBeGreaterThan(500);
    await link("a.example/149").click();
    await shows("Calendar");
    await page.goBack();
    await soon(() => page.evaluate(() => scrollY)).toBe(scrolled);
  });

  test("an address that skips more rows than there are shows the first", async () => {
    const { link } = await opened(fileOf([{ url: SITE }]), "pages?skip=50");
    await link("a.example/").waitFor();
  });

  test("a held URL is found in any of its spellings, and a host in its own script", async () => {
    const { page } = await opened(
      fileOf([
        redirect("http://www.a.example/donate", "/donate/"),
        { url: "http://www.a.example/donate/", date: on(2) },
        ...[1, 2, 3].map((day) => ({ url: "http://www.a.example/donate/more", date: on(day) })),
        { url: "https://münchen.example/" },
        { url: "https://b.example/m%FCnchen" },
      ]),
      "pages",
    );
    const found = () => soon(() => page.locator("tbody a").allInnerTexts());
    await page.getByLabel("Search URLs").fill("http://www.a.example/donate/");
    await found().toEqual(["www.a.example/donate/", "www.a.example/donate/more"]);
    await page.getByLabel("Search URLs").fill("münchen");
    await found().toEqual(["b.example/m%FCnchen", "xn--mnchen-3ya.example/"]);
  });

  test.each([
    ["pages", "200"],
    ["pages?status=404", "404"],
  ])("a row of %s opens the capture whose status it shows", async (path, status) => {
    const pages = [503, 200, 404].map((status, n) => ({ url: SITE, date: on(n + 1), status }));
    const { page, link, shows } = await opened(fileOf(pages), path, {}, PHONE);
    expect(await page.locator("tbody td").last().innerText()).toBe(status);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    await link("a.example/").click();
    await shows(`Status ${status}`);
  });
});
