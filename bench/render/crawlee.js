// Crawlee at its fastest: `node crawlee.js SITE OUTPUT.csv BROWSER PAGES_AT_ONCE`. Its queue is in memory, it has no ramp-up,
// fingerprints or sessions, and it blocks images in the way that leaves the browser's cache on.
import { writeFileSync } from "node:fs";
import { Configuration, LogLevel, PlaywrightCrawler } from "@crawlee/playwright";
import { chromium } from "playwright-core";

const [site, output, executablePath, atOnce] = process.argv.slice(2);
const QUIET = "quic background-networking component-update sync".split(" ").map((part) => `--disable-${part}`);
const LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"];
const lines = ["url,title"];
const crawler = new PlaywrightCrawler(
  {
    minConcurrency: Number(atOnce),
    maxConcurrency: Number(atOnce),
    useSessionPool: false,
    persistCookiesPerSession: false,
    browserPoolOptions: { useFingerprints: false },
    launchContext: {
      launcher: chromium,
      launchOptions: { executablePath, chromiumSandbox: process.getuid() !== 0, args: [...QUIET, ...LOOPBACK_ONLY] },
    },
    preNavigationHooks: [
      async ({ blockRequests }, navigation) => {
        navigation.waitUntil = "domcontentloaded";
        await blockRequests({ urlPatterns: [".png"] });
      },
    ],
    async requestHandler({ request, page, enqueueLinks }) {
      lines.push(`${request.url},${await page.locator("h1").textContent()}`);
      await enqueueLinks({ strategy: "same-origin" });
    },
  },
  new Configuration({ persistStorage: false, logLevel: LogLevel.ERROR }),
);
await crawler.run([`${site}0`]);
writeFileSync(output, `${lines.join("\n")}\n`);
