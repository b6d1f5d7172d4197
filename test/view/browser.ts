// The app in Chromium, which all tests of a file share.
import { afterAll, expect, onTestFinished } from "vitest";
import { startChromium } from "./chromium.js";
import { served } from "./served.js";

const browser = await startChromium();
afterAll(() => browser.close());

export const soon = (read) => expect.poll(read, { timeout: 30_000 });

/** The app in a new tab. `tab` may set a `viewport` or a `colorScheme`. The test fails if the app throws. */
export async function opened(inputs, path = "", options = {}, tab = {}) {
  const server = await served(inputs, options);
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"], ...tab });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  onTestFinished(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  await page.goto(server.url + path);
  const role = (kind) => (name) => page.getByRole(kind, { name, exact: typeof name === "string" });
  const saved = async (element) => (await Promise.all([page.waitForEvent("download"), element.click()]))[0];
  const download = async (element) => (await saved(element)).path();
  const shows = (text) => soon(() => page.locator("main").innerText()).toContain(text);
  return {
    ...server,
    page,
    frame: page.frameLocator("iframe"),
    link: role("link"),
    button: role("button"),
    saved,
    download,
    shows,
  };
}
