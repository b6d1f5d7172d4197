// Takes the manual's pictures of the web app, on the made-up sample. Build first.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { view } from "../dist/index.js";
import { startChromium } from "../test/view/chromium.js";

const SITE = "https://gazette.example/";

/** For each picture: its address, its height, and what brings it to the state to show. */
const PICTURES = {
  overview: ["", 690, (page) => page.getByText("Not sealed").waitFor()],
  page: [`page?url=${SITE}&at=20201108080000`, 760, (page) => page.getByText(/changes of text/).waitFor()],
  selectors: [`selectors?url=${SITE}2020/09/01/the-council-approves-a-night-bus`, 950, pickFields],
  text: ["text", 760, search],
  links: ["links", 732, (page) => page.locator("canvas[data-period]").waitFor()],
};

async function pickFields(page) {
  await page.locator(".frame[aria-busy=false]").waitFor();
  await page.frameLocator("iframe").locator("h1").click();
  await page.getByText("Matches in all").waitFor();
  await page.frameLocator("iframe").getByText("City desk").click();
  await page.getByRole("button", { name: /^Add it/ }).waitFor();
}

async function search(page) {
  await page.getByLabel("Search the text").fill("flood wall");
  await page.keyboard.press("Enter");
  await page.getByText(/^Searched/).waitFor();
}

const folder = mkdtempSync(join(tmpdir(), "backtrawl-pictures-"));
execFileSync(process.execPath, ["examples/sample.js", join(folder, "sample")]);
const [server, browser] = [await view(join(folder, "sample")), await startChromium()];
try {
  for (const [name, [path, height, prepare]] of Object.entries(PICTURES)) {
    const page = await browser.newPage({ viewport: { width: 1200, height } });
    page.setDefaultTimeout(120_000);
    await page.goto(server.url + path);
    await prepare(page);
    await page.waitForFunction(() => !document.querySelector(".loading, [aria-busy=true]"));
    await page.mouse.move(0, 0);
    // The graph's layout settles in a worker.
    await page.waitForTimeout(2000);
    await page.screenshot({ path: `docs/images/view-${name}.png` });
  }
} finally {
  await Promise.all([browser.close(), server.close()]);
  rmSync(folder, { recursive: true });
}
