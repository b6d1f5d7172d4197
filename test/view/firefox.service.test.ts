// The app's main paths in Firefox. The other files go through the details in Chromium.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { csv, pick } from "../support/command.js";
import { site } from "../support/server.js";
import { wayback } from "../support/wayback.js";
import { startFirefox } from "./firefox.js";
import { fileOf, sample, served } from "./served.js";

const downloads = mkdtempSync(join(tmpdir(), "backtrawl-test-"));
const browser = await startFirefox(downloads);
afterAll(() => browser.close().finally(() => rmSync(downloads, { recursive: true })));

const soon = (read) => expect.poll(read, { timeout: 60_000 });

/** Runs in the app: the text of its page and of every frame in it. */
function allText() {
  const textIn = (own) =>
    [
      own.body?.textContent,
      ...[...own.querySelectorAll("iframe, frame")].map(
        ({ contentDocument }) => contentDocument && textIn(contentDocument),
      ),
    ].join("\n");
  return textIn(document);
}

/** Runs in the app: where the innermost element with this text or label is on the screen, in whichever frame. */
function placeOf(text, selector) {
  function find(own) {
    const found = [...own.querySelectorAll(selector)].findLast((one) =>
      (one.ariaLabel ?? one.textContent)?.trim().startsWith(text),
    );
    if (found?.closest("[aria-busy=true], :disabled")) return undefined;
    found?.scrollIntoView({ block: "center" });
    const box = found?.getClientRects()[0];
    for (const type of ["mousedown", "click"]) found?.addEventListener(type, () => (window.reached = type));
    if (box) return [box.x + Math.min(box.width / 2, 20), box.y + box.height / 2];
    for (const frame of own.querySelectorAll(":not([aria-busy=true]) > :is(iframe, frame)")) {
      const inner = frame.contentDocument && find(frame.contentDocument);
      const { x, y } = frame.getBoundingClientRect();
      if (inner) return [inner[0] + x, inner[1] + y];
    }
    return undefined;
  }
  window.reached = undefined;
  return find(document);
}

async function opened(inputs, path = "", options = {}) {
  const { url } = await served(inputs, options);
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  onTestFinished(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  await page.setViewport({ width: 1280, height: 900 });
  await page.goto(url + path);
  async function click(text, selector = "a, button") {
    let [last, place] = [];
    // It must have come to rest, since what is above it may still be loading.
    await soon(async () => {
      [last, place] = [place, await page.evaluate(placeOf, text, selector)];
      return place && String(place) === String(last) ? "at rest" : `no ${text}`;
    }).toBe("at rest");
    await page.mouse.move(...place);
    await page.mouse.down();
    // It may move all the same, even before the button is up, as when the seal's verdict arrives above it.
    const reached = () => page.evaluate(() => window.reached);
    // A button that is released elsewhere makes no click on what lay there.
    if (!(await reached())) await page.mouse.move(0, 0);
    await page.mouse.up();
    if ((await reached()) !== "click") await click(text, selector);
  }
  async function download(text, name) {
    const file = join(downloads, name);
    await click(text);
    // The file is there, and empty, from the start of its download.
    const state = () =>
      existsSync(file) && readFileSync(file).length > 0 ? "saved" : `only [${readdirSync(downloads)}]`;
    await soon(state).toBe("saved");
    return csv(readFileSync(file));
  }
  return { page, click, download, shows: (text) => soon(() => page.evaluate(allText)).toContain(text) };
}

test("from the overview to a page, picked fields and their table", async () => {
  const { page, click, download, shows } = await opened(sample());
  expect(pick(await download("Download CSV: Top hosts", "sample-top-hosts.csv"), "host")).toContain("gazette.example");
  await click("Pages");
  await page.locator("input[type=search]").fill("council night");
  await shows("2 URLs");
  await click("gazette.example/2020/09/01/");
  await shows("City desk");
  await click("Build selectors");
  await shows("No fields yet");
  await click("The council approves", ".frame h1, article h1");
  await shows("Matches in all 41");
  await click("City desk", "article .byline");
  await shows("Stops matching on 2020-11-18");
  await click("Add it");
  await shows("-f author=address");
  await click("Get the table");
  await shows("The table is complete: 41 rows.");
  expect(await download("Download the table", "gazette-example-2020-table.csv")).toHaveLength(41);
});

test("the text search and the graph", async () => {
  const { page, click, shows } = await opened(sample(), "text");
  await page.locator("main input").fill("flood wall");
  await page.keyboard.press("Enter");
  await shows("Searched 297 pages");
  await click("Links", "nav a");
  await shows("6 domains, 5 edges");
  const isInked = (canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  await soon(() => page.$eval("canvas", isInked)).toBe(true);
  await click("Play");
  await soon(() => page.url()).toContain("2020-12");
});

test("a site in an archive, from its address to its next change", async () => {
  const archive = await wayback(
    ["Winter", "Winter", "Summer"].map((season, at) => ({
      url: "http://a.example/",
      timestamp: `20200${at + 1}01000000`,
      body: `<h1>${season}</h1>`,
    })),
  );
  const { page, click, shows } = await opened([], "", { archive: archive.address });
  await page.locator("input[name=site]").fill("a.example");
  await click("Open");
  await shows("Winter");
  await shows("1 change of text found");
  await click("Next change");
  await shows("Summer");
});

test("a frameset's link opens in its frame and Back undoes it, while no script runs and nothing comes from the live web", async () => {
  const live = await site({ "/": "Live" });
  const pages = {
    "": '<frameset cols="50%,*"><frame name="menu" src="menu"><frame name="main" src="home"></frameset>',
    menu: '<a href="news" target="main">To the news</a>',
    home: `Welcome <img src="${live.url}/" onerror="document.body.append('It ran')"><script>document.write("It ran")</script>`,
    news: "The headlines",
  };
  const file = fileOf(Object.entries(pages).map(([name, body]) => ({ url: `https://a.example/${name}`, body })));
  const { page, click, shows } = await opened(file, "page?url=https://a.example/");
  await shows("Welcome");
  await click("To the news");
  await shows("The headlines");
  await shows("To the news");
  await page.evaluate(() => history.back());
  await shows("Welcome");
  expect(await page.evaluate(allText)).not.toContain("It ran");
  expect(live.requests).toEqual([]);
});
