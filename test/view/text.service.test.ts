import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { csv, shell } from "../support/command.js";
import { wayback } from "../support/wayback.js";
import { opened, soon } from "./browser.js";
import { fileOf, sample } from "./served.js";

test("a search shows the command's figures and passages, which lead to their capture", async () => {
  const folder = sample();
  const { page, frame, link, button, saved, shows } = await opened(folder);
  const command = (...args) => shell().rows(["search", folder, "-e", "flood wall", "-e", "ferry*", ...args]);
  const [hits, counts] = [await command(), await command("--by", "month")];
  const table = async (name) => {
    const download = await saved(button(`Download CSV: ${name}`));
    return { name: download.suggestedFilename(), rows: csv(readFileSync(await download.path())) };
  };
  await link("Text").click();
  await page.getByLabel("Search the text").fill("flood wall");
  await button("Add a term").click();
  await page.keyboard.type("ferry*");
  await page.keyboard.press("Enter");
  await shows(`Searched 297 pages, with ${hits.length} hits`);
  expect(await page.title()).toBe("flood wall, ferry* · Text · backtrawl");
  expect(await table("Passages")).toEqual({ name: "flood-wall-ferry-passages.csv", rows: hits });
  expect(await table("Over time")).toEqual({ name: "flood-wall-ferry-counts-by-month.csv", rows: counts });
  await page.getByLabel("Show", { exact: true }).selectOption("Share of pages");
  await soon(() => page.locator(".axis").first().innerText()).toContain("%");
  await page.getByText("Show as a table").click();
  await soon(() =>
    page
      .locator("tbody tr")
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent).slice(0, 4))),
  ).toEqual(counts.map((row) => [row.period, row.term, row.hits, `${row.pages} of ${row.all_pages}`]));

  const december = hits.filter(({ term, date }) => term === "ferry*" && date.startsWith("2020-12"));
  await page.locator("figure", { hasText: "ferry*" }).locator("a").press("End");
  await page.keyboard.press("Enter");
  await shows(`${december.length} hits of "ferry*" in 2020-12`);
  await link("Next").click();
  await page.reload();
  await shows(`51 to ${december.length} of ${december.length}`);
  expect((await table("Passages")).rows).toEqual(december);
  const { url, date, match } = december.toSorted((a, b) => a.date.localeCompare(b.date))[50];
  await page.locator(".passages a").first().click();
  await frame.getByText(match).first().waitFor();
  expect(Object.fromEntries(new URL(page.url()).searchParams)).toMatchObject({ url, at: date.replace(/\D/g, "") });
  await page.goBack();
  await shows(`51 to ${december.length}`);
});

test("a search of an archive shows what it has while it runs, and one that was stopped never passes for whole", async () => {
  let isHeld = true;
  const captures = [2018, 2019, 2020].map((year) => ({
    url: "http://a.example/",
    timestamp: `${year}0601000000`,
    body: `<p>A flood in ${year}`,
  }));
  const archive = await wayback(captures, {
    intercept: (request) => isHeld && request.url.includes("20200601000000id_"),
  });
  const { page, button, saved, shows } = await opened("a.example", "text?terms=flood", {
    archive: archive.address,
    from: "2018",
  });
  await shows("Searching… So far 2 pages, with 2 hits");
  await shows("A flood in 2019");
  expect(await button(/Download/).count()).toBe(0);
  await button("Stop").click();
  await shows("The search was stopped after 2 pages");
  isHeld = false;
  await page.reload();
  await shows("The search was stopped after 2 pages");
  expect((await saved(button(/CSV: Passages/))).suggestedFilename()).toBe("flood-incomplete-passages.csv");
  await button("Search again").click();
  await shows("Searched 3 pages, with 3 hits");
});

test("failures are named, a page's text stays text, and the view fits a phone in the dark", async () => {
  const file = fileOf([
    { url: `https://a.example/${"long/".repeat(40)}`, body: `&lt;img src=x&gt; flood ${"w".repeat(80)}` },
    { url: "https://a.example/cut", body: "<p>flood", fields: { "WARC-Truncated": "length" } },
  ]);
  const { page, shows } = await opened(
    file,
    "text?terms=flood",
    {},
    { viewport: { width: 360, height: 700 }, colorScheme: "dark" },
  );
  await page.getByText("1 page or file is unreadable or flawed").click();
  await soon(() => page.locator("details.problem").innerText()).toContain("https://a.example/cut");
  await shows("<img src=x> flood");
  const overflowing = await page
    .locator("html, .card")
    .evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className));
  expect(overflowing).toEqual([]);
});

test("a bad term or address gets a plain message with a way out", async () => {
  const { page, url, link, button, shows } = await opened(
    fileOf([{ url: "https://a.example/", body: "CO2 and co3" }]),
    "text?terms=co(&regex=1",
  );
  await shows("co(");
  expect(await page.getByRole("alert").innerText()).not.toContain("-e");
  await page.getByLabel("Search the text").fill(String.raw`co\d`);
  await page.getByLabel("In any letter case").check();
  await button("Search").click();
  await shows("Searched 1 page, with 2 hits");
  for (const query of ["by=eon", "measure=x", "period=soon", "period=2016-09&by=year"]) {
    await page.goto(`${url}text?terms=co2&${query}`);
    await link("Go on without it").click();
    await shows("CO2 and co3");
  }
  await page.goto(`${url}text?terms=nowhere`);
  await shows("No page has a hit");
});
