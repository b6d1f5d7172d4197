import { expect, test } from "vitest";
import { scrape, UsageError } from "../../dist/index.js";
import { pick, shell } from "../support/command.js";
import { scratchFolder } from "../support/folder.js";
import { fields, filed, folderOfWarcs, held, moved, ORG, scraped } from "../support/history.js";
import { wayback } from "../support/wayback.js";

const PANEL = { panel: true, from: 2012, to: 2014, per: "year" };

test("what wasn't there at the time is said in its row, and is no failure", async () => {
  const { address } = await wayback([
    held("2011", "", { body: "<a href=/p>Policy</a>" }),
    held("2011", "p"),
    held("2013", "", { status: 404 }),
    held("2014"),
    held("2015", "", { body: "<a href=/p>Policy</a>" }),
    held("2015", "p", { body: "<p>No heading" }),
    moved("2016", "", "http://gone.example/"),
    held("2017", "", { body: "<a href=/p>Policy</a>" }),
  ]);
  const { rows, failures } = await scraped("org.example", {
    ...PANEL,
    archive: address,
    from: 2011,
    to: 2018,
    via: "policy",
  });
  expect(pick(rows, "input", "period", "t", "status", "error")).toEqual(
    [
      ["2011", "2011", 200, null],
      ["2012", null, null, /lists no capture/],
      ["2013", null, 404, /answered 404/],
      ["2014", null, 200, /no link/],
      ["2015", null, 200, /"t" matched nothing/],
      ["2016", null, null, /only redirects, to http:\/\/gone.example/],
      ["2017", null, 200, /has no capture in that period/],
      ["2018", null, null, /lists no capture/],
    ].map(([period, text, status, error]) => [
      "org.example",
      period,
      text,
      status,
      error && expect.stringMatching(error),
    ]),
  );
  expect(failures).toEqual([]);
});

test("an archived error is said behind a redirect between spellings too, and by the collection", async () => {
  const secure = "https://org.example/";
  const { address } = await wayback([
    held("2012", "", { status: 404 }),
    moved("201301", "", secure),
    held("201302", secure, { status: 503 }),
  ]);
  const collection = scratchFolder();
  for (const source of [{ archive: address, collection }, { archive: collection }]) {
    const { rows, failures } = await scraped(ORG, { ...PANEL, ...source, to: 2013 });
    expect(pick(rows, "period", "date", "status", "error"), source.archive).toEqual([
      ["2012", "2012-01-01T12:00:00Z", 404, expect.stringContaining("answered 404")],
      ["2013", "2013-02-01T12:00:00Z", 503, expect.stringContaining("answered 503")],
    ]);
    expect(failures).toEqual([]);
  }
});

test("an input that is blocked, no URL or many URLs fails, and still has every period", async () => {
  const { address } = await wayback([held("2013")], { blocked: ["shy.example"] });
  const table = ["shy.example", "n/a", "org.example/*", "", "org.example"].map((url, number) => ({
    url,
    period: `p${number}`,
  }));
  const { rows, failures } = await scraped(table, { ...PANEL, archive: address, carry: "period" });
  expect(pick(rows, "input_period", "period")).toEqual(
    table.flatMap(({ period }) => ["2012", "2013", "2014"].map((year) => [period, year])),
  );
  expect(failures).toHaveLength(4);
});

test("shards hold whole inputs, and together the panel", async () => {
  const { address } = await wayback([held("2013"), held("2012", "a"), held("2014", "a")]);
  const panel = async (shard) =>
    (await scraped([ORG, `${ORG}a`, `${ORG}b`], { ...PANEL, archive: address, shard })).rows;
  const whole = await panel(undefined);
  expect([...(await panel("1/3")), ...(await panel("2/3")), ...(await panel("3/3"))]).toEqual(whole);
  expect(whole).toHaveLength(9);
});

test("--changes compares by input, whatever the page's address, and after a resume too", async () => {
  const page = (date, path, text) => held(date, path, { body: `<h1>${text}</h1>` });
  const home = (year, path) => held(year, "", { body: `<a href=/${path}>Policy</a>` });
  const captures = [home("2012", "a"), page("2012", "a", "Old."), home("2013", "b"), page("2013", "b", "Old.")];
  const { address } = await wayback(captures);
  const options = { archive: address, from: 2012, per: "year", via: "policy", changes: true, diff: true, fields };
  const output = `${scratchFolder()}/out.parquet`;
  const listed = ["2012", "2013", "2014", "2015"].map((year) => `${address}/${year}0101120000/${ORG}`);
  await scrape(listed.slice(0, 2), options).writeTo(output);
  captures.push(home("2014", "c"), page("2014", "c", "Old."), home("2015", "d"), page("2015", "d", "New."));
  await scrape(listed, options).writeTo(output, { resume: true });
  const written = await scraped(output, { carry: ["added", "removed"] });
  expect(pick(written.rows, "url", "added", "removed")).toEqual([
    [`${ORG}a`, null, null],
    [`${ORG}d`, "New.", "Old."],
  ]);
});

test("a panel's empty rows, as input to another job, are not read live", async () => {
  const { address } = await wayback([held("2013")]);
  const { rows } = await scraped(ORG, { ...PANEL, archive: address });
  const { texts, failures } = await scraped(rows, { archive: address });
  expect(texts).toEqual(["2013"]);
  expect(failures).toEqual([2012, 2014].map((year) => expect.stringContaining(`no page in ${year}`)));
});

test.each([
  [{ to: undefined }, "give --from, --to and --per"],
  [{ per: "all" }, "give --from, --to and --per"],
  [{ scope: "host" }, "Leave out --scope"],
  [{ unique: true }, "--unique would drop"],
  [{ fields: { Period: "h1" } }, "built-in column"],
])("a panel with %o is wrong usage", async (options, message) => {
  const error = await scraped(ORG, { ...PANEL, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("a file is no input of a panel, but its archive", async () => {
  const folder = folderOfWarcs({ "a.warc.gz": [filed("2013-01-01")] });
  await expect(scraped(folder, PANEL)).rejects.toThrow("give it with --archive");
  expect((await scraped(ORG, { ...PANEL, archive: folder })).texts).toEqual([null, "2013-01-01", null]);
});

test("a listed capture that replay swaps is a failure, and --resume mends it and the change back after it", async () => {
  const page = (year, body) => held(year, "", { body });
  let isSwapping = true;
  const intercept = ({ url }, response) =>
    isSwapping &&
    url.startsWith("/web/2013") &&
    response.writeHead(302, { location: `/web/20120101120000id_/${ORG}` }).end();
  const captures = [page("2012", "<h1>A"), page("2013", "<h1>B"), page("2014", "<p>None"), page("2015", "<h1>A")];
  const { run, table } = shell((await wayback(captures, { intercept })).env);
  const command = `scrape ${ORG} --from 2012 --to 2015 --per year --panel --changes -f t=h1 -o o.csv --resume`.split(
    " ",
  );
  expect((await run(command)).code).toBe(3);
  isSwapping = false;
  expect((await run(command)).code).toBe(0);
  expect(pick(table("o.csv"), "t")).toEqual(["A", "B", "", "A"]);
});

test("for a listed capture that replay denies, another of its period stands in, or else it is a failure", async () => {
  const intercept = ({ url }, response) =>
    /^\/web\/(201201|2013)/.test(url) && response.writeHead(404).end("not archived");
  const { address } = await wayback([held("201201"), held("201206"), held("2013")], { intercept });
  const { texts, failures } = await scraped(ORG, { ...PANEL, archive: address });
  expect(texts).toEqual(["201206", null, null]);
  expect(failures).toHaveLength(1);
});

test("a password in an input stays out of the panel, with or without a scheme", async () => {
  const { address } = await wayback([]);
  const { rows, failures } = await scraped(
    [{ url: "u:SECRET@org.example/" }, { url: "http://u:SECRET@org.example/" }],
    { ...PANEL, archive: address },
  );
  expect(rows).toHaveLength(6);
  expect(JSON.stringify([rows, failures])).not.toContain("SECRET");
});
