import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { readBody } from "../../dist/model/capture.js";
import {
  ArchiveDownError,
  LimitError,
  NotArchivedError,
  RefusedError,
  UnavailableError,
  UsageError,
} from "../../dist/model/errors.js";
import { liveFetcher } from "../../dist/net/live.js";
import { parseMode, withArchive } from "../../dist/read/modes.js";
import { firstFrom } from "../../dist/read/several-archives.js";
import { deadAddress, site } from "../support/server.js";

const text = async (answer) => String(await readBody(await answer));

async function setUp(mode, failure = new NotArchivedError("Not archived.")) {
  const server = await site({
    "/both": "live",
    "/new": "live",
    "/loop": { status: 302, headers: { location: "/loop" } },
  });
  const asked = [];
  const errors = [];
  const archives = [{}] as never;
  const fromArchive = (url, _, optional) => firstFrom(archives, () => read(url), optional);
  async function read(url) {
    asked.push(url);
    if (/new|never/.test(url)) throw failure;
    return {
      url,
      date: new Date(0),
      status: 200,
      headers: {},
      readFrom: "memento",
      body: () => Readable.from([Buffer.from("old")]),
    };
  }
  const fetch = withArchive(liveFetcher(), { mode, fromArchive, onArchiveError: (error) => errors.push(error) });
  return { ...server, asked, errors, fetch };
}

test.each([
  ["fallback", ["live", "live", "old", "Not found"], 2, 4],
  ["archive-first", ["old", "live", "old", "Not found"], 4, 2],
  ["archive-only", ["old", "Not archived.", "old", "Not archived."], 4, 0],
  ["live-only", ["live", "live", "Not found", "Not found"], 0, 4],
])("%s asks each side only when it must", async (mode, expected, archiveCount, liveCount) => {
  const { url, fetch, asked, requests } = await setUp(mode);
  const read = (path) => text(fetch({ url: url + path })).catch((error) => error.message);
  expect(await Promise.all(["/both", "/new", "/gone", "/never"].map(read))).toEqual(expected);
  expect([asked.length, requests.length]).toEqual([archiveCount, liveCount]);
});

test("a stand-in carries the live failure, and has no body after a HEAD", async () => {
  const { url, fetch } = await setUp("fallback");
  expect(await text((await fetch({ url: `${url}/gone` })).liveFailure)).toBe("Not found");
  expect((await fetch({ url: await deadAddress() })).liveFailure).toBeInstanceOf(UnavailableError);
  const head = await fetch({ url: `${url}/gone`, method: "head" });
  expect([head.readFrom, await text(head)]).toEqual(["memento", ""]);
});

test("when the archive fails too, the caller gets the live failure and is told of the archive's", async () => {
  const { fetch, errors } = await setUp("fallback");
  await expect(fetch({ url: `${await deadAddress()}/never` })).rejects.toThrow(/refused the connection/);
  expect(errors).toEqual([expect.any(NotArchivedError)]);
});

test.each(["fallback", "archive-first", "archive-only"])(
  "%s keeps POSTs and credentials from the archive",
  async (mode) => {
    const { url, fetch, asked } = await setUp(mode);
    for (const ask of [
      { url, method: "POST" },
      { url, headers: { Cookie: "a=1" } },
      { url, headers: { "x-api-key": "1" } },
      { url: url.replace("//", "//me:pw@") },
    ]) {
      if (mode === "archive-only") await expect(fetch(ask)).rejects.toThrow(RefusedError);
      else expect((await fetch(ask)).status).toBe(404);
    }
    expect(asked).toEqual([]);
  },
);

test("a refusal, a limit or an abort never falls back", async () => {
  const { url, fetch, asked } = await setUp("fallback");
  await expect(fetch({ url, linkedFrom: "https://news.example/" })).rejects.toThrow(RefusedError);
  await expect(fetch({ url: `${url}/loop` })).rejects.toThrow(LimitError);
  await expect(fetch({ url, signal: AbortSignal.abort("enough") })).rejects.toBe("enough");
  expect(asked).toEqual([]);
});

test("an archive that stays down is left alone, and each page that misses it is reported", async () => {
  const { url, fetch, asked, errors } = await setUp("fallback", new ArchiveDownError("Down."));
  for (let page = 0; page < 6; page++) expect((await fetch({ url: `${url}/never` })).status).toBe(404);
  expect([asked.length, errors.length]).toEqual([3, 6]);
});

test("a mode is read in any case, and a wrong one lists the right ones", () => {
  expect(parseMode(" Live-Only")).toBe("live-only");
  expect(() => parseMode("proxy")).toThrow(UsageError);
  expect(() => parseMode("proxy")).toThrow(/fallback, archive-first, archive-only, live-only/);
});

test.each(["fallback", "archive-only"] as const)(
  "in %s, an archive that stays down costs the next one no page",
  async (mode) => {
    const { url } = await site({});
    const archives = [{ address: "down" }, { address: "up" }] as never;
    const waits = [];
    const read =
      (page) =>
      async ({ address }) => {
        if (address === "down") waits.push(page);
        if (address === "down") throw new ArchiveDownError("Down.");
        if (page.endsWith("never")) throw new NotArchivedError("Not archived.");
        return {
          url: page,
          date: new Date(0),
          status: 200,
          headers: {},
          readFrom: address,
          body: () => Readable.from([]),
        };
      };
    const fromArchive = (page, _, optional) => firstFrom(archives, read(page), optional);
    const fetch = withArchive(liveFetcher(), { mode, fromArchive });
    for (let page = 0; page < 3; page++) await fetch({ url: `${url}/never` }).catch(() => {});
    expect([(await fetch({ url: `${url}/gone` })).readFrom, waits.length]).toEqual(["up", 3]);
  },
);
