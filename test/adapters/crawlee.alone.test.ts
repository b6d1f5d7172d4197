// Alone, since loading Crawlee takes over the process's signals.
import { CheerioCrawler, Configuration, log, ProxyConfiguration } from "@crawlee/cheerio";
import { expect, test } from "vitest";
import { mementoOf, WaybackHttpClient, withWayback } from "../../dist/adapters/crawlee.js";
import { cut, fadingWeb } from "../support/fallback.js";
import { serve, site } from "../support/server.js";

log.setLevel(log.LEVELS.OFF);

/** What a real crawler makes of each request, in order: its heading or error, and its memento. */
async function crawl(requests, options, more = {}) {
  const seen = [];
  const crawler = new CheerioCrawler(
    withWayback(
      {
        maxConcurrency: 1,
        maxRequestRetries: 0,
        requestHandler: ({ $, request, response }) =>
          void seen.push({
            text: $("h1").text(),
            status: response.statusCode,
            url: request.loadedUrl,
            ...mementoOf(request),
          }),
        failedRequestHandler: (_, error) => void seen.push({ error: error.message }),
        ...more,
      },
      options,
    ),
    new Configuration({ persistStorage: false }),
  );
  await crawler.run(requests.map((each, index) => ({ ...(each.url ? each : { url: each }), uniqueKey: `${index}` })));
  return seen;
}

const texts = (seen) => seen.map(({ text, error }) => text ?? error);

test("pages that are gone, dead, cut or silent come from the archive, and the handler knows their date", async () => {
  const { at, dead, archive } = await fadingWeb({ "/cut": cut() });
  const urls = [at("/both"), at("/gone"), dead, at("/cut"), at("/hangs")];
  const seen = await crawl(urls, { archive: archive.address }, { navigationTimeoutSecs: 2 });
  expect(seen.map(({ url, text, timestamp }) => [url, text, timestamp])).toEqual(
    urls.map((url, index) => (index ? [url, "2015", new Date("2015")] : [url, "live", undefined])),
  );
  expect(seen[1]).toMatchObject({ originalStatus: 404, readFrom: archive.memento("20150101000000", at("/gone")) });
  expect(await (await seen[1].earlier()).text()).toBe("<h1>2010</h1>");
});

test("a cut memento fails its request", async () => {
  const { at, held, archive } = await fadingWeb();
  const headers = { "x-archive-orig-content-length": "99" };
  held.push({ url: at("/short"), timestamp: "20100101000000", body: "<h1>20", headers });
  expect(texts(await crawl([at("/short")], { archive: archive.address }))).toEqual([
    expect.stringContaining("6 of 99 bytes"),
  ]);
});

test("a live address that gives a memento is known by its date", async () => {
  const { archive } = await fadingWeb();
  const { url } = await site({ "/copy": { headers: { "memento-datetime": "Sun, 01 Jan 2012 00:00:00 GMT" } } });
  const [seen] = await crawl([`${url}/copy`], { archive: archive.address });
  expect(seen).toMatchObject({ timestamp: new Date("2012"), readFrom: `${url}/copy` });
});

test("userData sets a request's mode and date, beside the crawler's own hooks", async () => {
  const { at, archive, live } = await fadingWeb();
  const asking = (path, wayback?) => ({ url: at(path), userData: { wayback } });
  const preNavigationHooks = [(_, sent) => Object.assign(sent, { headers: { "x-topic": "news" } })];
  const seen = await crawl(
    [
      asking("/both"),
      asking("/both", { mode: "live-only" }),
      asking("/both", { at: "2010" }),
      asking("/only-live", { mode: "archive-only" }),
    ],
    { archive: archive.address, mode: "archive-first" },
    { preNavigationHooks },
  );
  expect(texts(seen)).toEqual(["2015", "live", "2010", expect.stringContaining("has not archived")]);
  expect(live.requests.map(({ headers }) => headers["x-topic"])).toEqual(["news"]);
});

test("without a copy, the crawler gets the site's own failure", async () => {
  const { at, dead, archive } = await fadingWeb();
  expect(await crawl([at("/never"), `${dead}never`], { archive: archive.address })).toMatchObject([
    { status: 404 },
    { error: expect.stringContaining("ECONNREFUSED") },
  ]);
});

test("a cookie that any visitor gets leaves fallback on, and a login or one's own cookie turns it off", async () => {
  const { at, archive, live } = await fadingWeb({ "/door": { headers: { "set-cookie": "id=1; Path=/" }, body: "" } });
  const statuses = async (...requests) => {
    const seen = await crawl(requests, { archive: archive.address }, { sessionPoolOptions: { maxPoolSize: 1 } });
    return seen.map(({ status }) => status);
  };
  expect(await statuses(at("/door"), { url: at("/door"), method: "POST" }, at("/gone"))).toEqual([200, 200, 404]);
  expect(await statuses({ url: at("/gone"), headers: { Cookie: "id=hush" } })).toEqual([404]);
  expect(await statuses({ url: at("/gone"), headers: { authorization: "hush" } })).toEqual([404]);
  expect(archive.requests).toEqual([]);
  expect(await statuses(at("/door"), at("/gone"))).toEqual([200, 200]);
  expect(live.requests.at(-1).headers.cookie).toBe("id=1");
  expect(archive.requests.filter(({ headers }) => headers.cookie)).toEqual([]);
});

test("a redirect carries no credentials to another origin, and leads from no public page to a private one", async () => {
  const other = await site({ "/": "<h1>there</h1>" });
  const { at, archive } = await fadingWeb({ "/away": { status: 302, headers: { location: other.url } } });
  const headers = { "X-Api-Key": "hush", Cookie: "id=hush" };
  expect(texts(await crawl([{ url: at("/away"), headers }], { archive: archive.address }))).toEqual(["there"]);
  expect(JSON.stringify(other.requests)).not.toContain("hush");

  const proxy = await serve((_, response) => response.writeHead(302, { location: other.url }).end());
  const proxyConfiguration = new ProxyConfiguration({ proxyUrls: [proxy.url] });
  const seen = await crawl(["http://public.example/"], { archive: archive.address }, { proxyConfiguration });
  expect([texts(seen), proxy.requests.length, archive.requests]).toEqual([
    [expect.stringContaining("private address")],
    1,
    [],
  ]);
});

test("the client alone answers sendRequest", async () => {
  const { at, archive, held } = await fadingWeb();
  held.push({ url: at("/api"), timestamp: "20100101000000", body: "[2010]" });
  const client = new WaybackHttpClient({ archive: archive.address });
  expect((await client.sendRequest({ url: at("/both") })).body).toBe("<h1>live</h1>");
  expect(await client.sendRequest({ url: at("/api"), responseType: "json" })).toMatchObject({
    body: [2010],
    headers: { "memento-datetime": "Fri, 01 Jan 2010 00:00:00 GMT" },
  });
});

test("after an archived redirect, the loaded URL is where it led", async () => {
  const { at, archive, held } = await fadingWeb({ "/news/": { status: 404 } });
  held.push({ url: at("/old"), timestamp: "20150101000000", status: 301, location: at("/news/") });
  expect(await crawl([at("/old")], { archive: archive.address })).toMatchObject([{ text: "2015", url: at("/news/") }]);
});

test("userData may hold a mode alone", async () => {
  const { at, archive } = await fadingWeb();
  const request = { url: at("/both"), userData: { wayback: "archive-only" } };
  expect(texts(await crawl([request], { archive: archive.address }))).toEqual(["2015"]);
});
