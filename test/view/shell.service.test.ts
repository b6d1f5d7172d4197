// The overview, and what all views share: addresses, titles and downloads.
import { readFileSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { seal, verify } from "../../dist/index.js";
import { authority } from "../support/authority.js";
import { opened, soon } from "./browser.js";
import { fileOf, sample } from "./served.js";

describe("the seal", () => {
  async function sealed(name) {
    const { options, ca } = await authority();
    const folder = sample(name);
    writeFileSync(join(folder, "table.csv"), "a\n");
    await seal(folder, options);
    return { folder, ca };
  }

  test("is told for each folder", async () => {
    const [sound, changed] = [await sealed("sound"), await sealed("changed")];
    writeFileSync(join(changed.folder, "added.csv"), "a\n");
    const { shows } = await opened([sound.folder, changed.folder, sample("open")], "", { ca: [sound.ca, changed.ca] });
    for (const text of ["sound: Verifies", "changed: Does not verify", "added.csv is unlisted", "open: Not sealed"])
      await shows(text);
  });

  test("fails once a byte has changed, though the size and the time are the same, and holds once it is back", async () => {
    const { folder, ca } = await sealed();
    const { page, shows } = await opened(folder, "", { ca });
    await shows("Verifies");
    await shows(`Checked at ${new Date().getUTCFullYear()}-`);
    const table = join(folder, "table.csv");
    const { atime, mtime } = statSync(table);
    writeFileSync(table, "b\n");
    utimesSync(table, atime, mtime);
    await page.reload();
    await page.getByText("Checked at").waitFor();
    expect(await page.getByLabel("Seal").innerText()).toMatch(/Does not verify\s+table.csv has changed/);
    writeFileSync(table, "a\n");
    await page.evaluate(() => dispatchEvent(new Event("focus")));
    await shows("Verifies");
  });

  test("is broken without its manifest, and another tool's manifest is none, as verify says", async () => {
    const [{ folder: stamped, ca }, other] = [await sealed("stamped"), sample("other")];
    rmSync(join(stamped, "manifest.json"));
    writeFileSync(join(other, "manifest.json"), '{ "name": "An app" }');
    const { page, shows } = await opened([stamped, other], "", { ca });
    await shows("stamped: Does not verify");
    await shows("other: Not sealed");
    for (const folder of [stamped, other]) await shows((await verify(folder, { ca })).problems[0]);
    expect(await page.locator(".bad").allInnerTexts()).toEqual(["stamped: Does not verify"]);
  });
});

describe("a download", () => {
  test("has a name of its own, as the page has a title", async () => {
    const { page, button, saved } = await opened(sample("Harbour news"));
    await soon(() => page.title()).toBe("Harbour news · Overview · backtrawl");
    const hosts = await saved(button("Download CSV: Top hosts"));
    expect(hosts.suggestedFilename()).toBe("harbour-news-top-hosts.csv");
    expect(readFileSync(await hosts.path(), "utf8")).toContain("gazette.example");
    expect((await saved(button("Download CSV: Types"))).suggestedFilename()).toBe("harbour-news-types.csv");
  });

  test("shows that it waits, and can be cancelled", async () => {
    const { page, button, shows } = await opened(sample());
    await page.route("**/tables/*", () => {});
    await button("Download CSV: Types").click();
    await shows("Preparing the file");
    await button("Cancel").click();
    await button("Download CSV: Types").waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("that fails says why, and saves nothing", async () => {
    const body = Array.from({ length: 20_000 }, (_, n) => Math.sin(n)).join();
    const file = fileOf([{ url: "https://a.example/data", body, headers: { "Content-Type": "application/pdf" } }]);
    const { page, button, shows } = await opened(file, "page?url=https://a.example/data");
    const files = [];
    page.on("download", (download) => files.push(download.suggestedFilename()));
    await button("Download").waitFor();
    truncateSync(file, statSync(file).size - 1000);
    await button("Download").click();
    await shows("The download failed.");
    await shows("cut");
    expect(files).toEqual([]);
  });
});

describe("a bad address", () => {
  test("leads back to the overview", async () => {
    const { link, shows } = await opened(sample(), "nowhere/at/all");
    await shows("There is nothing at this address");
    await link("Go to the overview").click();
    await shows("Top hosts");
  });

  test("from an earlier start goes on after a click, but only in a browser that has had the new one", async () => {
    const { page, url, link, shows } = await opened(sample());
    await shows("Top hosts");
    const bookmark = new URL(`/${"0".repeat(32)}/pages?q=council+night`, url).href;
    await page.goto(bookmark);
    await link(/Open this view/).click();
    await shows("2 URLs");
    await page.evaluate(() => localStorage.clear());
    await page.goto(bookmark);
    await shows("Open the address that it printed");
  });
});
