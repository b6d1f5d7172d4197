import { describe, expect, test } from "vitest";
import { openArchive } from "../../dist/archives/list.js";
import { ArchiveDownError, BlockedError, LimitError, NotArchivedError } from "../../dist/model/errors.js";
import { indexed } from "../support/archive-index.js";
import { faults, IMPATIENT, textOf } from "../support/archives.js";
import { all, times } from "../support/lists.js";
import { jsonLines, pywb } from "../support/pywb.js";

const HOME = "https://a.example/";
const NOON = "20201001120000";
const history = times(250, (n) => ({ url: HOME, timestamp: `${1760 + n}0601000000`, body: `${n}` }));
const stamps = (mementos) => mementos.map(({ timestamp }) => timestamp);
const ROW = { urlkey: "example,a)/", timestamp: NOON, url: HOME };

async function setUp(captures, options?) {
  const server = await pywb(captures, options);
  return { server, archive: await openArchive(server.address, IMPATIENT) };
}
const answering = (status, text) => setUp([], { intercept: (_, response) => response.writeHead(status).end(text) });
const cannotCount = (request, response) => request.url.includes("showNumPages") && response.writeHead(400).end();

test.each([
  ["small", {}],
  ["paged", { pageSize: 40 }],
  ["that refuses to count pages", { intercept: cannotCount }],
])("an index %s is listed whole, in both directions", async (_, options) => {
  const { archive } = await setUp(history, options);
  const from = history[90].timestamp;
  expect(stamps(await all(archive.list({ url: HOME, from })))).toEqual(stamps(history.slice(90)));
  expect(stamps(await all(archive.list({ url: HOME, newestFirst: true })))).toEqual(stamps(history).reverse());
});

test("the newest captures of a paged index come from its last page alone", async () => {
  const { server, archive } = await setUp(history, { pageSize: 125 });
  for await (const _ of archive.list({ url: HOME, newestFirst: true })) break;
  expect(server.requests.map(({ path }) => /&page=(\d)/.exec(path)?.[1])).toEqual([undefined, "1", "1"]);
});

const site = times(60).flatMap((n) =>
  times(n % 20 ? 2 : 40, (year) => ({
    url: `${HOME}p${n}?x=(${n})`,
    timestamp: `${1980 + year}0601000000`,
    body: `${n}`,
  })),
);
const places = (mementos) => mementos.map(({ url, timestamp }) => `${url} ${timestamp}`);

test.each([
  ["small", { queryLimit: 25, intercept: cannotCount }],
  ["paged", { queryLimit: 25, pageSize: 100 }],
  ["paged", { queryLimit: 7, pageSize: 100 }],
])("a %s index with a limit of its own is listed whole: %j", async (_, options) => {
  const { archive } = await setUp([...history, ...site], options);
  expect(stamps(await all(archive.list({ url: HOME })))).toEqual(stamps(history));
  expect(stamps(await all(archive.list({ url: HOME, newestFirst: true })))).toEqual(stamps(history).reverse());
  expect(places(await all(archive.list({ url: `${HOME}p`, scope: "prefix" })))).toEqual(places(indexed(site)));
});

test("a cut listing that can't be continued is named as cut", async () => {
  const intercept = (_request, _response, logged) => {
    logged.path = logged.path.replace(/&filter=[^&]*/g, "");
  };
  const { archive } = await setUp(site, { queryLimit: 25, pageSize: 100, intercept });
  await expect(all(archive.list({ url: HOME, scope: "host" }))).rejects.toThrow(LimitError);
});

test("an index is asked for its last line only after a response as long as any before", async () => {
  const { server, archive } = await setUp(history, { pageSize: 200 });
  await all(archive.list({ url: HOME }));
  expect(server.requests.filter(({ path }) => path.includes("sort=reverse"))).toHaveLength(1);
});

test("an empty page among others is asked for once more", async () => {
  const { archive } = await setUp(history, {
    pageSize: 100,
    intercept: faults("&page=1", (response) => response.end()),
  });
  expect(stamps(await all(archive.list({ url: HOME })))).toEqual(stamps(history));
});

test("a page that times out is asked for block by block", async () => {
  const intercept = (request, response) =>
    /&page=1$/.test(request.url) && !request.url.includes("pageSize") && response.writeHead(504).end();
  const { archive } = await setUp(history, { pageSize: 100, intercept });
  expect(stamps(await all(archive.list({ url: HOME })))).toEqual(stamps(history));
  expect(stamps(await all(archive.list({ url: HOME, newestFirst: true })))).toEqual(stamps(history).reverse());
});

test("an index without pages, which answers a count with all its lines, is asked to count once", async () => {
  const { server, archive } = await setUp(history);
  for (const from of [history[240].timestamp, history[245].timestamp]) await all(archive.list({ url: HOME, from }));
  expect(server.requests.filter(({ path }) => path.includes("showNumPages"))).toHaveLength(1);
});

test("an XML back end gives the newest captures and a host's, and is named when asked for a domain", async () => {
  const { archive } = await setUp(history, { xml: true });
  const query = { url: HOME, from: history[120].timestamp, newestFirst: true };
  for (const _ of times(2))
    expect(stamps(await all(archive.list(query)))).toEqual(stamps(history.slice(120)).reverse());
  expect(await all(archive.list({ url: "a.example", scope: "host" }))).toHaveLength(250);
  await expect(all(archive.list({ url: "a.example", scope: "domain" }))).rejects.toThrow("--scope host");
  expect(await all(archive.list({ url: "b.example", scope: "domain" }))).toEqual([]);
});

test.each([false, true])(
  "an XML back end with a limit of its own is listed whole, newest first: %s",
  async (newestFirst) => {
    const captures = history.slice(210);
    for (const skipped of [0, 10, 30]) {
      const { archive } = await setUp(captures, { xml: true, queryLimit: 25 });
      const wanted = stamps(captures.slice(skipped));
      for (const _ of times(2)) {
        const listed = await all(archive.list({ url: HOME, from: wanted[0], newestFirst }));
        expect(stamps(listed)).toEqual(newestFirst ? wanted.toReversed() : wanted);
        expect(new Set(listed.map(({ status }) => status))).toEqual(new Set([200]));
      }
    }
  },
);

test("a collection that doesn't exist is no empty collection", async () => {
  const { server, archive } = await setUp([]);
  expect(await all(archive.list({ url: HOME }))).toEqual([]);
  for (const path of ["libary", "library/cdx"]) {
    const mistyped = await openArchive(`${server.url}/${path}`, IMPATIENT);
    await expect(all(mistyped.list({ url: HOME }))).rejects.toThrow(/not an archive or collection/);
  }
});

test("a byte that is no UTF-8 becomes its escape, raw or as Python writes it", async () => {
  const lines = `${jsonLines([{ ...ROW, url: `${HOME}s\xe4l`, status: "200" }])}{"urlkey": "example,a)/", "timestamp": "${NOON}", "url": "${HOME}t\\udce4l", "status": "200"}\n`;
  const { archive } = await answering(200, Buffer.from(lines, "latin1"));
  expect((await all(archive.list({ url: HOME }))).map(({ url }) => url)).toEqual([`${HOME}s%E4l`, `${HOME}t%E4l`]);
});

describe("without Memento-Datetime", () => {
  const captures = [
    ...history.slice(0, 3),
    { url: HOME, timestamp: NOON, body: "0", revisit: true },
    { url: `${HOME}moved`, timestamp: NOON, status: 301, location: "/" },
    { url: `${HOME}busy`, timestamp: NOON, status: 503, body: "busy" },
  ];

  test("a page gets the date of the capture that has its bytes", async () => {
    const { archive } = await setUp(captures, { enableMemento: false });
    const capture = await archive.open(HOME, "17610101000000");
    expect(capture.date).toEqual(new Date("1761-06-01T00:00:00Z"));
    expect(await textOf(capture)).toBe("1");
    expect((await archive.open(HOME, "20300101000000")).readFrom).toContain(NOON);
    expect(await archive.open(`${HOME}moved`, NOON)).toMatchObject({ status: 301, headers: { location: HOME } });
    expect(await archive.open(`${HOME}busy`, NOON)).toMatchObject({ status: 503 });
    await expect(archive.open(`${HOME}never`, NOON)).rejects.toThrow(NotArchivedError);
  });

  test("a page that the index doesn't know is refused for that, and is not called an outage", async () => {
    const intercept = (request, response) => request.url.endsWith(`id_/${HOME}`) && response.end("other bytes");
    const { archive } = await setUp(captures, { enableMemento: false, intercept });
    await expect(archive.open(HOME, NOON)).rejects.toThrow(/without Memento-Datetime.*enable_memento/);
  });

  test("an outage page is still one", async () => {
    const notice = (response) => response.end("Back soon");
    const once = await setUp(captures, { intercept: faults("id_", notice) });
    expect(await textOf(once.archive.open(HOME, NOON))).toBe("0");
    const always = await setUp(captures, { intercept: faults("id_", ...times(9, () => notice)) });
    await expect(always.archive.open(HOME, NOON)).rejects.toThrow(ArchiveDownError);
  });
});

const WHOLE = "<html><h1>whole</h1></html>";

test.each([
  ["a length that is too large", WHOLE, ["Content-Length: 99999"]],
  ["a length that is too small", WHOLE, ["Content-Length: 20"]],
  ["its length twice", WHOLE, ["Content-Length: 27", "Content-Length: 27"]],
  ["spaces in a header's name", `1b\r\n${WHOLE}\r\n0\r\n\r\n`, ["X Bad Name: 1", "Transfer-Encoding: chunked"]],
])("a capture with %s is read whole at the first try", async (_, body, headerLines) => {
  const { server, archive } = await setUp([{ url: HOME, timestamp: NOON, body, headerLines }]);
  const capture = await archive.open(HOME, NOON);
  expect(await textOf(capture)).toBe(WHOLE);
  expect(capture.flaws).toEqual([]);
  expect(server.requests).toHaveLength(1);
});

test("a capture whose file is lost is named at once", async () => {
  const { server, archive } = await setUp(history, { lostFiles: true });
  await expect(archive.open(HOME, NOON)).rejects.toThrow("can't load the file");
  expect(server.requests).toHaveLength(1);
});

test("its redirects to a closing slash and to the exact date are followed, and an international host keeps its name", async () => {
  const url = "http://xn--bcher-kva.example/dir/";
  const { archive } = await setUp([{ url, timestamp: NOON }], { redirectToExact: true });
  expect(await archive.open(url.slice(0, -1), "20200101000000")).toMatchObject({ url, status: 200 });
});

test("the site's own headers are passed on, also by a collection named web", async () => {
  const { archive } = await setUp(
    [{ url: HOME, timestamp: NOON, body: "", headerLines: ["X-Robots-Tag: noindex", "Content-Length: 0"] }],
    {
      name: "web",
    },
  );
  expect((await archive.open(HOME, NOON)).headers).toMatchObject({ "x-robots-tag": "noindex" });
});

test("replay gives the status and type that a line lacks, and look-alikes are left out", async () => {
  const lines = jsonLines([ROW, { ...ROW, timestamp: "20210101000000" }, { ...ROW, url: `${HOME}?x`, is_fuzzy: "1" }]);
  const captures = [
    { url: HOME, timestamp: NOON, type: "text/plain" },
    { url: HOME, timestamp: "20210101000000", status: 404 },
  ];
  const { archive } = await setUp(captures, {
    intercept: (request, response) => request.url.includes("/cdx") && response.end(lines),
  });
  expect(await all(archive.list({ url: HOME }))).toMatchObject([
    { status: 200, mime: "text/plain", digest: "" },
    { status: 404, mime: "text/html" },
  ]);
});

test("only a 404 that says so is an empty listing", async () => {
  expect(await all((await answering(404, "No Captures found for: a")).archive.list({ url: HOME }))).toEqual([]);
  await expect(all((await answering(404, "<h1>Not Found</h1>")).archive.list({ url: HOME }))).rejects.toThrow("404");
});

test.each(["<h1>Maintenance</h1>", '{"message": "busy"}', `${jsonLines([ROW])}{"urlkey": "exa`])(
  "%j is no listing",
  async (text) => {
    const once = await setUp(history, { intercept: faults("/cdx", (response) => response.end(text)) });
    expect(await all(once.archive.list({ url: HOME }))).toHaveLength(250);
    await expect(all((await answering(200, text)).archive.list({ url: HOME }))).rejects.toThrow(ArchiveDownError);
  },
);

test("an empty web page is no empty listing", async () => {
  const blank = (response) => response.writeHead(200, { "content-type": "text/html" }).end();
  const { archive } = await setUp(history, { intercept: faults("/cdx", blank, blank) });
  expect(await all(archive.list({ url: HOME }))).toHaveLength(250);
});

test("a relative location is the site's, even where it looks like a date", async () => {
  const { archive } = await setUp([{ url: HOME, timestamp: NOON, status: 302, location: "/library/2020/10/story" }]);
  expect((await archive.open(HOME, NOON)).headers.location).toBe(`${HOME}library/2020/10/story`);
});

test("a replay of another query is not the page asked for", async () => {
  const headers = { link: `<${HOME}?id=1>; rel="original"` };
  const { archive } = await setUp([{ url: `${HOME}?id=2`, timestamp: NOON, headers }]);
  await expect(archive.open(`${HOME}?id=2`, NOON)).rejects.toThrow(NotArchivedError);
});

test("a withheld page is named as blocked", async () => {
  const { archive } = await setUp(history, { blocked: ["a.example"] });
  await expect(archive.open(HOME, NOON)).rejects.toThrow(BlockedError);
});
