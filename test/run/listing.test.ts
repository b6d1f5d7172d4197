import { expect, test } from "vitest";
import { links, mementos, UsageError } from "../../dist/index.js";
import { pick } from "../support/command.js";
import { held, moved, ORG, scraped, swapping } from "../support/history.js";
import { all } from "../support/lists.js";
import { wayback } from "../support/wayback.js";

const YEARLY = { from: 2012, to: 2015, per: "year" };
const NEW = "http://new.example/";

test.each([
  ["year", "first", ["20201228", "20210103"]],
  ["year", "middle", ["20201228", "20210401"]],
  ["year", "last", ["20201231", "20211231"]],
  ["quarter", "last", ["20201231", "20210331", "20210401", "20211231"]],
  ["week", "first", ["20201228", "20210104", "20210331", "20211231"]],
  ["week", "middle", ["20201231", "20210104", "20210401", "20211231"]],
])("--per %s --pick %s", async (per, rule, expected) => {
  const dates = ["20201228", "20201231", "20210103", "20210104", "20210331", "20210401", "20211231"];
  const { address } = await wayback([...dates.map((date) => held(date)), held("20210702", "", { status: 404 })]);
  expect((await scraped(ORG, { archive: address, from: 2020, per, pick: rule })).texts).toEqual(expected);
});

test("of two captures equally near the middle, the earlier is taken", async () => {
  const { address } = await wayback([held("2020010111"), held("2020010113")]);
  expect((await scraped(ORG, { archive: address, from: 2020, per: "day", pick: "middle" })).texts).toEqual([
    "2020010111",
  ]);
});

test.each([{}, { per: "all" }])("--pick with %o has no period", async (options) => {
  await expect(all(mementos(ORG, { pick: "last", ...options }))).rejects.toThrow(UsageError);
});

const redirecting = [
  held("2012"),
  moved("201303", "", NEW),
  held("201311", NEW),
  moved("20141231", "", NEW),
  held("20150101", NEW),
  moved("2015", "", "https://www.org.example/"),
];

test("a redirect holds a period if its page lies in it, and one between spellings doesn't count", async () => {
  const { address } = await wayback(redirecting);
  const { rows, failures, skipped } = await scraped(ORG, { archive: address, ...YEARLY });
  expect(pick(rows, "url", "t")).toEqual([
    [ORG, "2012"],
    [NEW, "201311"],
  ]);
  expect(failures).toEqual([]);
  expect(skipped).toEqual({ "periods that only redirect": 1 });
});

test("mementos counts the periods that a redirect holds", async () => {
  const { address } = await wayback(redirecting);
  let skipped: Record<string, number> = {};
  const onProgress = (progress) => {
    skipped = progress.skipped;
  };
  expect(await all(mementos(ORG, { archive: address, ...YEARLY, onProgress }))).toHaveLength(1);
  expect(skipped["periods that only redirect"]).toBe(2);
});

test("a long run of like redirects is not opened one by one to be counted", async () => {
  const archive = await wayback(Array.from({ length: 20 }, (_, day) => moved(`202001${10 + day}`, "", NEW)));
  await all(mementos(ORG, { archive: archive.address }));
  expect(archive.replays()).toHaveLength(3);
});

test("a redirect's page is found in the period, though a nearer capture lies outside it", async () => {
  const { address } = await wayback([moved("20131231", "", "/en/"), held("201302", "en/"), held("20140101", "en/")]);
  expect((await scraped(ORG, { archive: address, ...YEARLY })).texts).toEqual(["201302"]);
});

test("a redirect to another spelling doesn't hide one that leads away", async () => {
  const secure = "https://org.example/";
  const body = '<a href="/a">a</a>';
  const { address } = await wayback([
    moved("201301", "", secure),
    moved("201302", secure, NEW),
    held("201302", NEW, { body }),
  ]);
  expect(pick(await all(links(ORG, { archive: address, ...YEARLY })), "source")).toEqual([NEW]);
});

test.each(["first", "middle", "last"])("nor does it when both have one URL and status (--pick %s)", async (rule) => {
  const spelled = (date) => moved(date, "", "https://org.example/");
  const { address } = await wayback([
    ...["201301", "201307", "201312"].map(spelled),
    moved("201302", "", NEW),
    held("201302", NEW),
  ]);
  expect((await scraped(ORG, { archive: address, ...YEARLY, pick: rule })).texts).toEqual(["201302"]);
});

test("a wider scope follows no redirect, since it lists the target itself", async () => {
  const { address } = await wayback([moved("2013", "", "/en/"), held("2013", "en/")]);
  expect((await scraped(`${ORG}*`, { archive: address, ...YEARLY })).texts).toEqual(["2013"]);
});

const [MORNING, NOON, NEXT_DAY] = ["20201001080000", "20201001120000", "20201002120000"];
const three = [MORNING, NOON, NEXT_DAY].map((timestamp) => held(timestamp));

test.each([
  ["the same period stands in", "day", NOON, [NOON, NEXT_DAY]],
  ["any capture of the period stands in for one outside it", "day", NEXT_DAY, [NOON, NEXT_DAY]],
  ["none stands in under --per all", "all", NOON, [null, NOON, NEXT_DAY]],
])("where replay swaps a listed capture, %s", async (_, per, given, expected) => {
  const { address } = await swapping(three, { [MORNING]: given });
  const { texts, failures } = await scraped(ORG, { archive: address, from: 2020, per });
  expect(texts).toEqual(expected);
  expect(failures).toHaveLength(per === "all" ? 1 : 0);
});

test("a stand-in lies inside --from and --to, even where they cut its period", async () => {
  const { address } = await wayback([three[0], three[2]], {
    intercept: ({ url }, response) =>
      url.startsWith("/web/") &&
      !url.includes(NEXT_DAY) &&
      response.writeHead(302, { location: `/web/${NEXT_DAY}id_/${ORG}` }).end(),
  });
  const { rows, failures } = await scraped(ORG, { archive: address, from: "2020-09", to: "2020-10-01", per: "year" });
  expect(pick(rows, "t", "date")).toEqual([[null, null]]);
  expect(failures[0]).toContain("lists a capture of 2020-10-01T08:00:00Z, but gives the one of 2020-10-02T12:00:00Z");
});

test.each([
  ["day", [NOON, NEXT_DAY]],
  ["all", [null, NOON, NEXT_DAY]],
])("a row of a mementos table by %s stands for its day, and makes no double", async (per, expected) => {
  const { address } = await swapping(three, { [MORNING]: NOON });
  expect((await scraped(mementos(ORG, { archive: address, per }))).texts).toEqual(expected);
});

test("an address without a digest beside it gives the nearest capture", async () => {
  const archive = await swapping(three, { [NOON]: NEXT_DAY });
  expect((await scraped({ memento: archive.memento(NOON, ORG) })).texts).toEqual([NEXT_DAY]);
});
