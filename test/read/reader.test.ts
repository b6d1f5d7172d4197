import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { readBody } from "../../dist/model/capture.js";
import { LimitError, NotArchivedError, RefusedError, UsageError } from "../../dist/model/errors.js";
import { parseMode } from "../../dist/read/modes.js";
import { Reader } from "../../dist/read/reader.js";
import { IMPATIENT, textOf } from "../support/archives.js";
import { deadAddress, site } from "../support/server.js";
import { wayback } from "../support/wayback.js";

const outage = { intercept: (_, response) => response.writeHead(503).end() };
const old = (url) => ({ url, timestamp: "20100101000000", body: "old" });
/** The paths for which the archive was asked, each once. */
const askedOf = ({ requests }) => [...new Set(requests.flatMap(({ path }) => /id_\/.*(\/\w*)$/.exec(path)?.[1] ?? []))];

function readerOf(mode, archives, more = {}) {
  const reader = new Reader({ mode, archives: archives.map(({ address }) => address), ...IMPATIENT, ...more });
  onTestFinished(() => reader.close());
  return reader;
}

async function setUp(mode, archiveOptions = {}) {
  const live = await site({
    "/both": "live",
    "/new": "live",
    "/loop": { status: 302, headers: { location: "/loop" } },
  });
  const archive = await wayback(
    ["/", "/both", "/gone", "/loop"].map((path) => old(live.url + path)),
    archiveOptions,
  );
  return { ...live, archive, reader: readerOf(mode, [archive]) };
}

test.each([
  ["fallback", ["live", "live", "old", "Not found"], 2, 4],
  ["archive-first", ["old", "live", "old", "Not found"], 4, 2],
  ["archive-only", ["old", "NotArchivedError", "old", "NotArchivedError"], 4, 0],
  ["live-only", ["live", "live", "Not found", "Not found"], 0, 4],
])("%s asks each side only when it must", async (mode, expected, archiveCount, liveCount) => {
  const { url, reader, archive, requests } = await setUp(mode);
  const read = (path) => textOf(reader.open({ url: url + path })).catch((error) => error.name);
  expect(await Promise.all(["/both", "/new", "/gone", "/never"].map(read))).toEqual(expected);
  expect(askedOf(archive)).toHaveLength(archiveCount);
  expect(requests).toHaveLength(liveCount);
});

test("when the archive fails too, the caller gets the live failure and is told of the archive's", async () => {
  const { reader } = await setUp("fallback");
  const errors = [];
  const request = { url: `${await deadAddress()}/never`, onArchiveError: (error) => errors.push(error) };
  await expect(reader.open(request)).rejects.toThrow(/refused the connection/);
  expect(errors).toEqual([expect.any(NotArchivedError)]);
  await expect(reader.page(request)).rejects.toThrow(/refused the connection.* The archive gave no copy/);
});

test.each(["fallback", "archive-first", "archive-only"])(
  "%s keeps POSTs and credentials from the archive",
  async (mode) => {
    const { url, reader, archive } = await setUp(mode);
    for (const request of [
      { url, method: "POST" },
      { url, headers: { Cookie: "a=1" } },
      { url, headers: { "x-api-key": "1" } },
      { url: url.replace("//", "//me:pw@") },
    ]) {
      if (mode === "archive-only") await expect(reader.open(request)).rejects.toThrow(RefusedError);
      else expect((await reader.open(request)).status).toBe(404);
    }
    expect(archive.requests).toEqual([]);
  },
);

test("a refusal, a limit or an abort never falls back", async () => {
  const { url, reader, archive } = await setUp("fallback");
  await expect(reader.open({ url, linkedFrom: "https://news.example/" })).rejects.toThrow(RefusedError);
  await expect(reader.open({ url: `${url}/loop` })).rejects.toThrow(LimitError);
  await expect(reader.open({ url, signal: AbortSignal.abort("enough") })).rejects.toBe("enough");
  expect(archive.requests).toEqual([]);
});

test("an archive that stays down is left alone, and each page that misses it is reported", async () => {
  const { url, reader, archive } = await setUp("fallback", outage);
  const errors = [];
  for (let page = 0; page < 6; page++) {
    const capture = await reader.open({ url: `${url}/${page}`, onArchiveError: (error) => errors.push(error) });
    expect(capture.status).toBe(404);
  }
  expect(askedOf(archive)).toEqual(["/0", "/1", "/2"]);
  expect(errors).toHaveLength(6);
});

test.each(["fallback", "archive-only"])(
  "in %s, an archive that stays down costs the next one no page",
  async (mode) => {
    const { url } = await site({});
    const [down, up] = [await wayback([], outage), await wayback([old(`${url}/gone`)])];
    const reader = readerOf(mode, [down, up]);
    for (let page = 0; page < 3; page++) await reader.open({ url: `${url}/${page}` }).catch(() => {});
    expect((await reader.open({ url: `${url}/gone` })).archive).toBe(up.address);
    expect(askedOf(down)).toEqual(["/0", "/1", "/2"]);
  },
);

test("a transport that is handed in carries every live request, under the same policies", async () => {
  const sent = [];
  async function send({ url }) {
    sent.push(url);
    const head = url.endsWith("/a") ? { status: 302, headers: { location: "/b" } } : { status: 200, headers: {} };
    const body = () => Readable.from([Buffer.from("drawn")]);
    return {
      ...head,
      url,
      date: new Date(),
      readFrom: "live",
      raw: body,
      body,
      discard() {},
      ended: Promise.resolve(),
    };
  }
  const reader = readerOf("live-only", [], { transport: { send } });
  expect(String(await readBody(await reader.page({ url: "http://localhost/a" })))).toBe("drawn");
  const linked = { url: "http://localhost/c", linkedFrom: "https://news.example/" };
  await expect(reader.page(linked)).rejects.toThrow(RefusedError);
  expect(sent).toEqual(["http://localhost/a", "http://localhost/b"]);
});

test("a mode is read in any case, and a wrong one lists the right ones", () => {
  expect(parseMode(" Live-Only")).toBe("live-only");
  expect(() => parseMode("proxy")).toThrow(UsageError);
  expect(() => parseMode("proxy")).toThrow(/fallback, archive-first, archive-only, live-only/);
});
