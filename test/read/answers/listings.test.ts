import { readFileSync, rmSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { ownVolume } from "../../../dist/collection/layout.js";
import { ownWarcsUnder } from "../../../dist/collection/run-notes.js";
import { readRecords } from "../../../dist/formats/warc/read.js";
import { calendar, mementos, scrape } from "../../../dist/index.js";
import { pick } from "../../support/command.js";
import { all, times } from "../../support/lists.js";
import { scratchFile, warc } from "../../support/warc.js";
import { wayback } from "../../support/wayback.js";
import { newCollection, offlineOutcomeOf, outcomeOf, replayed } from "./replay.js";

const HOME = "http://example.org/";
const NOT_KEPT = [expect.stringMatching(/ NotKeptError true The (rest of the )?listing of .* was not kept/)];
const YEAR = { from: "2020", to: "2020" };

/** Three captures a day, on the 1st, 10th and 20th of each month. */
const CAPTURES = times(108, (n) => {
  const timestamp = new Date(Date.UTC(2020, Math.floor(n / 9), [1, 10, 20][Math.floor(n / 3) % 3], (n % 3) * 8))
    .toISOString()
    .replace(/\D/g, "")
    .slice(0, 14);
  return { url: HOME, timestamp, body: `<h1>${timestamp}</h1>` };
});

const listing = (options: object) => (more: object) => mementos(HOME, { ...options, ...more });

test("a listing comes back with its addresses and digests, on a machine with another default archive", async () => {
  process.env.BACKTRAWL_ARCHIVE = (await wayback(CAPTURES)).address;
  const collection = newCollection();
  const online = await outcomeOf(listing(YEAR), { collection });
  expect(online.rows).toHaveLength(36);
  process.env.BACKTRAWL_ARCHIVE = "http://127.0.0.1:9/other";
  expect(await offlineOutcomeOf(listing(YEAR), collection)).toEqual(online);
  delete process.env.BACKTRAWL_ARCHIVE;
  expect(await offlineOutcomeOf(listing(YEAR), collection)).toEqual(online);
});

test("a kept listing answers a narrower question only where the answer is surely the same", async () => {
  const { address: archive } = await wayback(CAPTURES);
  const { collection } = await replayed(listing({ ...YEAR, archive, per: "month" }));
  const answered = [
    { from: "2020-03", to: "2020-06", per: "month" },
    { ...YEAR, per: "quarter" },
    { from: "2020-02", to: "2020", per: "year" },
  ];
  for (const asked of answered) {
    const run = listing({ archive, ...asked });
    expect(await offlineOutcomeOf(run, collection), JSON.stringify(asked)).toEqual(await outcomeOf(run, {}));
  }
  const unknown = [
    { from: "2020-03-05", to: "2020", per: "month" },
    { from: "2019", to: "2020", per: "month" },
    { from: "2020", per: "month" },
    { ...YEAR, per: "week" },
    { ...YEAR, per: "month", pick: "last" },
    { ...YEAR, per: "month", scope: "prefix" },
    { ...YEAR, per: "month", status: "any" },
  ];
  for (const asked of unknown) {
    const outcome = await offlineOutcomeOf(listing({ archive, ...asked }), collection);
    expect(outcome, JSON.stringify(asked)).toEqual({ rows: [], failures: NOT_KEPT });
  }
});

test("a listing of all captures answers any choice among them", async () => {
  const { address: archive } = await wayback(CAPTURES);
  const { collection } = await replayed((more) => calendar(HOME, { archive, ...more }));
  const run = listing({ archive, from: "2020-03-05", to: "2020-11-10T09", per: "week", pick: "middle" });
  expect(await offlineOutcomeOf(run, collection)).toEqual(await outcomeOf(run, {}));
});

test("a listing that --limit cut short answers that limit and smaller ones, and gives no row otherwise", async () => {
  const { address: archive } = await wayback(CAPTURES);
  const asked = { archive, per: "all" };
  const { collection, rows } = await replayed(listing({ ...asked, limit: 5 }));
  expect((await offlineOutcomeOf(listing({ ...asked, limit: 2 }), collection)).rows).toEqual(rows.slice(0, 2));
  for (const limit of [6, undefined]) {
    expect(await offlineOutcomeOf(listing({ ...asked, limit }), collection)).toEqual({ rows: [], failures: NOT_KEPT });
  }
});

test("a listing that broke off fails offline as it did, and answers no other question", async () => {
  const intercept = (request, response) => request.url.includes("resumeKey") && response.writeHead(400).end();
  const { address: archive } = await wayback(CAPTURES, { pageSize: 20, intercept });
  const { collection, rows, failures } = await replayed(listing({ archive, per: "all" }));
  expect(rows.length).toBeLessThan(CAPTURES.length);
  expect(failures).toHaveLength(1);
  const narrower = listing({ archive, per: "all", from: "2020-06" });
  expect(await offlineOutcomeOf(narrower, collection)).toEqual({ rows: [], failures: NOT_KEPT });
});

test("an offline run fails on a damaged WARC, where an older listing stands in for the one that was lost", async () => {
  const { address: archive } = await wayback(CAPTURES);
  const collection = newCollection();
  for (const _ of [1, 2]) await outcomeOf(listing({ ...YEAR, archive }), { collection });
  const [newest] = ownWarcsUnder(collection);
  truncateSync(newest, readFileSync(newest).length - 100);
  const { rows, failures } = await offlineOutcomeOf(listing({ ...YEAR, archive }), collection);
  expect(rows).not.toEqual([]);
  expect(JSON.stringify(failures)).toMatch(/warc\.gz.*\. What was kept there is lost/);
});

test("a long listing is kept in parts as it streams, and counts only once its end is kept", async () => {
  const many = times(6000, (n) => ({ url: `${HOME}${"page".repeat(10)}${n}`, timestamp: "20200101000000" }));
  const { address: archive } = await wayback(many);
  const run = (more) => mementos(`${HOME}*`, { archive, per: "all", ...more });
  const { collection, rows } = await replayed(run);
  expect(rows).toHaveLength(6000);

  const [warc] = ownWarcsUnder(collection);
  const records = (await all(readRecords(ownVolume(warc, readFileSync(warc).length)))).filter(
    ({ type }) => type === "metadata",
  );
  expect(records.length).toBeGreaterThan(3);
  // What a kill leaves.
  truncateSync(warc, records.at(-1).place.offset + 20);
  const failures = [expect.stringContaining("DamagedFileError"), ...NOT_KEPT];
  expect(await offlineOutcomeOf(run, collection)).toEqual({ rows: [], failures });
});

test("a page or listing that wasn't kept is a failure in a panel, and no gap", async () => {
  const { address: archive } = await wayback(CAPTURES);
  const asked = { archive, ...YEAR, per: "quarter" as const };
  const { collection } = await replayed(listing(asked));
  const panel = (more) =>
    scrape([HOME, "http://other.example/"], { ...asked, fields: { t: "h1" }, panel: true, ...more });
  const { rows, failures } = await offlineOutcomeOf(panel, collection);
  expect(pick(rows, "error")).toEqual(times(8, () => expect.stringContaining("was not kept")));
  expect(failures).toEqual(times(5, () => expect.stringContaining("NotKeptError")));
});

test("offline, BACKTRAWL_ARCHIVE chooses the run that had it, also by the name of a folder that is gone", async () => {
  const collection = newCollection();
  const title = (more) => scrape(HOME, { at: "2020", fields: { t: "h1" }, ...more });
  const [first, second] = ["A", "B"].map((body) =>
    scratchFile("a.warc", warc([{ url: HOME, date: "2020-06-01T00:00:00Z", body: `<h1>${body}</h1>` }])),
  );
  for (process.env.BACKTRAWL_ARCHIVE of [first, second]) await outcomeOf(title, { collection });
  rmSync(first);
  const titles = [];
  for (process.env.BACKTRAWL_ARCHIVE of [first, second]) {
    titles.push(...pick(await all(title({ collection, offline: true })), "t"));
  }
  expect(titles).toEqual(["A", "B"]);
});
