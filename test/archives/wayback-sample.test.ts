import fc from "fast-check";
import { expect, test } from "vitest";
import { openArchive } from "../../dist/archives/list.js";
import { listAll } from "../../dist/archives/merge.js";
import { DAY, fromTimestamp, toTimestamp } from "../../dist/model/dates.js";
import { middleOf, PICK_CHOICES, periodOf } from "../../dist/model/periods.js";
import { IMPATIENT, parameters } from "../support/archives.js";
import { pick as cells, shell } from "../support/command.js";
import { all, times } from "../support/lists.js";
import { wayback } from "../support/wayback.js";

const HOME = "http://a.example/";
const [START, END] = [Date.UTC(2012, 0), Date.UTC(2022, 0)];
const DECADE = { url: HOME, from: "20120101000000", to: "20211231235959" };
const PERS = ["year", "quarter", "month", "week"];

const opened = ({ address }) => openArchive(address, IMPATIENT);
const evenly = (count, more = (_n) => ({})) =>
  times(count, (n) => ({
    url: HOME,
    timestamp: toTimestamp(START + ((END - START) * n) / count),
    body: `${n}`,
    ...more(n),
  }));

/** What a job takes from a listing: each period's 2xx captures of the best second, or else all that the period has. */
function picks(mementos, { per, pick }) {
  const periods = new Map();
  for (const { timestamp, url, digest, status, mime, archive } of mementos) {
    const instant = Number(fromTimestamp(timestamp));
    const period = periodOf(instant, per);
    const aim = { first: period.start, middle: middleOf(period), last: period.end }[pick];
    if (!periods.has(period.label)) periods.set(period.label, []);
    const line = [timestamp, url, digest, status, mime, archive].join(" ");
    periods.get(period.label).push({ line, instant, away: Math.abs(instant - aim), isGood: status === 200 });
  }
  return [...periods.values()].flatMap((captures) => {
    const [best] = captures.filter(({ isGood }) => isGood).sort((a, b) => a.away - b.away);
    const taken = best ? captures.filter(({ isGood, instant }) => isGood && instant === best.instant) : captures;
    return taken.map(({ line }) => line).sort();
  });
}

/** Compares the sampled listing with the whole one, and returns the number of index queries that it took. */
async function queriesFor(server, query, sample, whole?) {
  whole ??= await all((await opened(server)).list(query));
  const before = server.queries().length;
  const sampled = await all((await opened(server)).list({ ...query, sample }));
  expect(picks(sampled, sample)).toEqual(picks(whole, sample));
  const timestamps = sampled.map(({ timestamp }) => timestamp);
  expect(timestamps).toEqual(timestamps.toSorted());
  return server.queries().length - before;
}

/** A stretch of a site's history: what it answered, and how often it was captured. */
const era = fc.record({
  days: fc.integer({ min: 5, max: 300 }),
  hoursApart: fc.constantFrom(7, 12, 24, 100, 900, 9000),
  answers: fc.array(fc.constantFrom("page", "page", "page", "same", "redirect", "error", "twins"), {
    minLength: 1,
    maxLength: 5,
  }),
  hasOddDate: fc.integer({ min: 0, max: 15 }).map((n) => n === 7),
});

function history(eras) {
  const captures = [];
  const seen = new Set();
  const add = (instant, body, more = {}) => {
    captures.push({ url: HOME, timestamp: toTimestamp(instant), body, revisit: seen.has(body), ...more });
    seen.add(body);
  };
  let instant = START - 60 * DAY;
  for (const { days, hoursApart, answers, hasOddDate } of eras) {
    const end = instant + days * DAY;
    if (hasOddDate)
      add(0, `odd ${end}`, {
        timestamp: toTimestamp(end).replace(/^(....)(.{8})../, (_, year, rest) => `${year}00${rest}`),
      });
    for (let n = 0; instant < end; n++, instant += hoursApart * 3_600_000) {
      const answer = answers[n % answers.length];
      if (answer === "same") add(instant, "the same page");
      else if (answer === "error") add(instant, "not found", { status: 404 });
      else if (answer === "redirect") add(instant, "", { status: 301, location: "/en/" });
      else add(instant, `page ${instant}`);
      if (answer === "twins") add(instant, `twin ${instant}`, { url: "https://www.a.example/" });
    }
    instant = end;
  }
  return captures;
}

test("a sampled listing has the picks of the whole one, in any history", async () => {
  const cases = fc.record({
    eras: fc.array(era, { minLength: 3, maxLength: 12, size: "max" }),
    sample: fc.record({ per: fc.constantFrom(...PERS, "day"), pick: fc.constantFrom(...PICK_CHOICES) }),
    pageSize: fc.constantFrom(30, 101, 250, Infinity),
    from: fc.constantFrom(undefined, "20120101000000", "20120214103000"),
    to: fc.constantFrom(undefined, "20131231235959", "20140520120000"),
  });
  let windowed = 0;
  const holds = fc.asyncProperty(cases, async ({ eras, sample, pageSize, from, to }) => {
    const server = await wayback(history(eras), { pageSize });
    const queries = await queriesFor(server, { url: HOME, from, to }, sample);
    if (pageSize === Infinity) expect(queries).toBeLessThanOrEqual(2);
    windowed += Number(server.queries().some((query) => parameters(query).get("filter")?.startsWith("timestamp")));
  });
  await fc.assert(holds, { seed: 14, numRuns: 50 });
  expect(windowed).toBeGreaterThan(10);
});

test("ten years of 150,000 captures take two queries, with a year of redirects and one of older revisits", async () => {
  const older = { url: HOME, timestamp: "20100101000000", body: "old" };
  const captures = evenly(150_000, (n) => {
    if (n >= 30_000 && n < 45_100) return { body: "old", revisit: true };
    return n >= 120_000 && n < 135_100 ? { body: "", status: 301, location: "/en/" } : {};
  });
  const server = await wayback([older, ...captures]);
  const sampled = await all((await opened(server)).list({ ...DECADE, sample: { per: "year", pick: "middle" } }));
  expect(server.queries()).toHaveLength(2);
  expect(sampled.map(({ status }) => status).join()).toBe(captures.map(({ status = 200 }) => status).join());
});

test("revisits of several older pages, far apart in one long page, take one more query", async () => {
  const older = times(3, (n) => ({ url: HOME, timestamp: `2010010${n + 1}000000`, body: `old ${n}` }));
  const captures = evenly(15_000, (n) => ({ body: `old ${Math.floor(n / 5000)}`, revisit: true }));
  expect(await queriesFor(await wayback([...older, ...captures]), DECADE, { per: "year", pick: "first" })).toBe(2);
});

test("a history of many pages takes two queries for any period and pick", async () => {
  // Every other capture repeats the one before it.
  const captures = evenly(14_000, (n) => ({ body: `${n >> 1}`, revisit: n % 2 === 1 && n > 13_000 }));
  const server = await wayback(captures, { pageSize: 2500 });
  const whole = await all((await opened(server)).list(DECADE));
  for (const per of PERS) {
    for (const pick of PICK_CHOICES) {
      expect(await queriesFor(server, DECADE, { per, pick }, whole), `${pick} of each ${per}`).toBe(2);
    }
  }
});

test.each([503, 504])(
  "an index that answers large or filtered queries with %i is asked in plain pages",
  async (status) => {
    const intercept = (_, response, logged) =>
      Number(parameters(logged).get("limit")) > 5000 && response.writeHead(status).end();
    const server = await wayback(evenly(4000), { pageSize: 500, intercept });
    await queriesFor(server, DECADE, { per: "year", pick: "last" });
  },
);

test("a filtered search that ends early without a word costs no period its pick", async () => {
  const intercept = (_, __, logged) => {
    if (logged.path.includes("timestamp%3A")) logged.path = logged.path.replace(/to=\d+/, "to=20171228000000");
  };
  const server = await wayback(evenly(4000), { pageSize: 500, intercept });
  expect(await queriesFor(server, DECADE, { per: "year", pick: "last" })).toBeGreaterThan(2);
});

test("a panel of a busy URL costs two queries", async () => {
  const server = await wayback(
    evenly(7306, (n) => ({ body: `<h1>${n}</h1>` })),
    { pageSize: 1000 },
  );
  const panel = ["--from", "2012", "--to", "2021", "--per", "year", "--pick", "middle", "--panel"];
  const rows = await shell(server.env).rows(["scrape", HOME, ...panel, "-f", "title=h1"]);
  expect(cells(rows, "date")).toEqual(times(10, (n) => `${2012 + n}-07-02T${n % 4 === 0 ? "00" : "12"}:00:00Z`));
  expect(server.queries()).toHaveLength(2);
});

test("merged listings are sampled in each archive", async () => {
  const servers = [await wayback(evenly(3000), { pageSize: 500 }), await wayback(evenly(4000), { pageSize: 500 })];
  const sample = { per: "year", pick: "middle" } as const;
  const sampled = await all(listAll(await Promise.all(servers.map(opened)), { ...DECADE, sample }));
  expect(servers.map((server) => server.queries().length)).toEqual([2, 2]);
  expect(picks(sampled, sample)).toEqual(
    picks(await all(listAll(await Promise.all(servers.map(opened)), DECADE)), sample),
  );
});
