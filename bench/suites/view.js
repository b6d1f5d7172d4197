// The app in Chromium: over a million captures, each of another URL, and over a graph of 10,000 domains.
// BENCH_CAPTURES makes the first smaller.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startChromium } from "../../test/view/chromium.js";
import { BIN, guarded, measure } from "../measure.js";

const CAPTURES = Number(process.env.BENCH_CAPTURES ?? 1_000_000);
const [DOMAINS, PER_FILE] = [10_000, 100_000];
const TOPICS = "politics economy culture science weather opinion football".split(" ");

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const figure = (count) => count.toLocaleString("en");

function record({ url, date, status = 200, type = "text/html", body = "<h1>A page</h1>" }) {
  const reply = `HTTP/1.1 ${status} X\r\nContent-Type: ${type}\r\n\r\n${body}`;
  const head = `WARC-Type: response\r\nWARC-Target-URI: ${url}\r\nWARC-Date: ${date}\r\nContent-Length: ${reply.length}`;
  return `WARC/1.1\r\n${head}\r\nContent-Type: application/http; msgtype=response\r\n\r\n${reply}\r\n\r\n`;
}

function writeCollection(folder, count, captureAt) {
  mkdirSync(join(folder, "archive"), { recursive: true });
  for (let first = 0; first < count; first += PER_FILE) {
    const records = Array.from({ length: Math.min(PER_FILE, count - first) }, (_, n) => record(captureAt(first + n)));
    writeFileSync(join(folder, "archive", `${first}.warc`), records.join(""));
  }
}

const story = (n) => ({
  url: `https://www.site-${n % 2003}.example/${TOPICS[n % 7]}/the-story-of-the-day-${n}.html`,
  date: new Date(Date.UTC(2011, 0, 1 + (n % 3650))).toISOString(),
  status: n % 23 === 0 ? 404 : 200,
  type: n % 5 === 0 ? "image/png" : "text/html",
});

/** Two pages for each domain, which link to a few large domains often and to most seldom. */
function linking(n) {
  const targets = [1, 2, 3, 4, 5].map((k) =>
    Math.floor(DOMAINS * (((n * 7919 + k * k * 104_729) % 99_991) / 99_991) ** 3),
  );
  const body = targets.map((target) => `<a href="https://site-${target}.example/">x</a>`).join("");
  return {
    url: `https://site-${n % DOMAINS}.example/${n}`,
    date: new Date(Date.UTC(2020, n % 12)).toISOString(),
    body,
  };
}

/** Runs `use` with the address of `backtrawl view`. */
async function serving(input, env, use) {
  const child = spawn(process.execPath, [BIN, "view", input, "--no-open"], {
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const closed = once(child, "close");
  try {
    const [line] = await Promise.race([once(child.stdout, "data"), closed]);
    return await use(new URL(String(line)).href);
  } finally {
    child.kill();
    await closed;
  }
}

/** Milliseconds, inside the browser, from a change of the address to the frame after `text` shows. */
const untilShown = (page, address, text) =>
  page.evaluate(
    async ([address, text]) => {
      const started = performance.now();
      history.replaceState(null, "", address);
      dispatchEvent(new PopStateEvent("popstate"));
      while (!document.querySelector("main").textContent.includes(text)) {
        if (performance.now() - started > 30_000) throw new Error(`${address} never showed "${text}".`);
        await new Promise(requestAnimationFrame);
      }
      await new Promise((resolve) => setTimeout(resolve));
      return performance.now() - started;
    },
    [address, text],
  );

const SEARCHES = {
  "q=day-4321.": ({ url }) => url.includes("day-4321."),
  "q=nowhere": () => false,
  "q=story": () => true,
  "q=weather+the+day-7": ({ url }) => url.includes("weather") && url.includes("day-7"),
  "host=site-77.example": ({ url }) => url.includes("site-77."),
  "q=example&status=404&type=image/png&from=2015": ({ status, type, date }) =>
    status === 404 && type === "image/png" && date > "2015",
};

async function searches(page) {
  const times = Object.fromEntries(Object.keys(SEARCHES).map((query) => [query, []]));
  const counts = Object.fromEntries(Object.keys(SEARCHES).map((query) => [query, 0]));
  for (let n = 0; n < CAPTURES; n++) {
    const capture = story(n);
    for (const query in SEARCHES) counts[query] += SEARCHES[query](capture) ? 1 : 0;
  }
  for (let round = 0; round < 3; round++) {
    for (const [query, count] of Object.entries(counts)) {
      times[query].push(await untilShown(page, `pages?${query}`, `URLs${figure(count)} URL`));
    }
  }
  return Object.values(times).map(median);
}

async function largeCollection(page, folder, env) {
  const input = join(folder, "large");
  writeCollection(input, CAPTURES, story);
  const indexing = await measure([process.execPath, BIN, "index", input], { env });
  const starts = [];
  let times;
  for (let round = 0; round < 3; round++) {
    const started = performance.now();
    await serving(input, env, async (url) => {
      await page.goto(url);
      await page.waitForFunction(
        (text) => document.querySelector(".figures strong")?.textContent === text,
        figure(CAPTURES),
      );
      starts.push((performance.now() - started) / 1000);
      times ??= await searches(page);
    });
  }
  return [
    { what: `backtrawl index, ${figure(CAPTURES)} captures`, value: indexing.seconds, unit: "s" },
    { what: "from the command to the first screen", value: median(starts), unit: "s", most: 2 },
    { what: "a search, median of six kinds", value: median(times), unit: "ms", most: 300 },
    { what: "a search, slowest kind", value: Math.max(...times), unit: "ms", most: 300 },
  ];
}

/** Milliseconds from each key on the element to the frame that shows its effect. */
async function keyTimes(page, element, keys) {
  const times = [];
  const picture = () => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  await element.focus();
  await page.evaluate(() =>
    addEventListener("keydown", ({ timeStamp }) => {
      const isDrawn = () =>
        document.querySelector("canvas").dataset.period ===
        (new URLSearchParams(location.search).get("period") ?? "all");
      window.drawn = (async () => {
        // A period's graph may have to come from the server first.
        for (let frame = 0; frame < 2 || !isDrawn(); frame++) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - timeStamp;
      })();
    }),
  );
  for (const key of keys) {
    const before = await picture();
    await page.keyboard.press(key);
    times.push(await page.evaluate(() => window.drawn));
    assert.ok((await picture()) !== before, `${key} changed nothing in the graph.`);
  }
  return times;
}

function largeGraph(page, folder, env) {
  const input = join(folder, "linked");
  writeCollection(input, 2 * DOMAINS, linking);
  return serving(input, env, async (url) => {
    const started = performance.now();
    await page.goto(`${url}links`);
    await page.getByText(`${figure(DOMAINS)} domains`).waitFor();
    const seconds = (performance.now() - started) / 1000;
    await page.getByText("Laying out").waitFor({ state: "hidden" });
    const settled = (performance.now() - started) / 1000;
    const moves = await keyTimes(page, page.locator("canvas"), [
      "ArrowLeft",
      "ArrowRight",
      "+",
      "+",
      "ArrowUp",
      "-",
      "-",
    ]);
    const steps = await keyTimes(page, page.getByRole("slider"), ["ArrowRight", "ArrowRight", "Home", "End", "Home"]);
    return [
      { what: `${figure(DOMAINS)} domains: from the WARC to the graph`, value: seconds, unit: "s" },
      { what: "and to its settled layout", value: settled, unit: "s" },
      { what: "a pan or zoom, median", value: median(moves), unit: "ms", most: 200 },
      { what: "a step of the time slider, median", value: median(steps), unit: "ms", most: 200 },
      { what: "and the slowest, a jump to its end", value: Math.max(...steps), unit: "ms" },
    ];
  });
}

export default async function (folder) {
  const browser = await startChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    page.setDefaultTimeout(120_000);
    const env = guarded(folder);
    return [...(await largeCollection(page, folder, env)), ...(await largeGraph(page, folder, env))];
  } finally {
    await browser.close();
  }
}
