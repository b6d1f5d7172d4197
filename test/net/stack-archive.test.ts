import { expect, test, vi } from "vitest";
import { readBody } from "../../dist/model/capture.js";
import { ArchiveDownError, BlockedError, RateLimitedError, UsageError } from "../../dist/model/errors.js";
import { retryAfter } from "../../dist/net/retry-after.js";
import { archiveFetcher } from "../../dist/net/stack.js";
import { expectSameBytes } from "../support/bytes.js";
import { times } from "../support/lists.js";
import { deadAddress, serve, site } from "../support/server.js";
import { stopClock, until } from "../support/time.js";

async function judge(reply) {
  if (reply.headers["memento-datetime"]) return "final";
  if (reply.status === 429) return "slow-down";
  return reply.status >= 500 || String(await readBody(reply)).includes("outage") ? "retry" : "final";
}
const archive = (url, options = {}, bucket = "memento") =>
  archiveFetcher(url, bucket, { waits: [1, 1, 1, 1, 1], ...options }, judge);

/** Gives these answers in turn, and then "fine". */
async function after(...answers) {
  return serve((_, response) => (answers.shift() ?? (() => response.end("fine")))(response));
}
const status = (code, headers) => (response) => response.writeHead(code, headers).end();

/** Lets everything go at once, and notes what it was asked. */
function notingLimiter() {
  const rates = [];
  const pauses = [];
  return {
    rates,
    pauses,
    turn: async (key, rate) => void rates.push(key.endsWith(" connections") ? `${rate} connections` : rate),
    pause: async (_, ms) => void pauses.push(ms),
  };
}

test("errors, outage pages and cuts are retried, each in a turn, and the judged body is still there to read", async () => {
  const { url } = await after(
    status(503),
    (response) => response.destroy(),
    (response) => response.end("outage"),
    (response) => response.writeHead(200, { "memento-datetime": "x" }).write("fi", () => response.destroy()),
  );
  const limiter = notingLimiter();
  expect(String(await readBody(await archive(url, { limiter })({ url })))).toBe("fine");
  expect(limiter.rates).toEqual(times(5, () => Infinity));
});

test("an archived 429 and a redirect are answers", async () => {
  const archived = status(429, { "memento-datetime": "x", "retry-after": "500" });
  const { url } = await after(archived, status(302, { location: "/b" }));
  const fetch = archive(url);
  expect([(await fetch({ url })).status, (await fetch({ url })).status]).toEqual([429, 302]);
});

test("the judge's own error is passed on", async () => {
  const { url, requests } = await after();
  const blocked = () => Promise.reject(new BlockedError("Blocked."));
  await expect(archiveFetcher(url, "memento", {}, blocked)({ url })).rejects.toThrow(BlockedError);
  expect(requests).toHaveLength(1);
});

test("a file too large to hold streams on whole after the judge's look", async () => {
  const body = Buffer.alloc(10 * 2 ** 20, "abcdefg");
  const { url } = await site({ "/": { headers: { "content-type": "application/pdf" }, body } });
  async function glance(reply) {
    for await (const _ of reply.body()) return "final";
  }
  expectSameBytes(body, await readBody(await archiveFetcher(url, "memento", {}, glance)({ url })));
});

test("a public archive gets 480 mementos and 24 queries a minute, or the given rate's share", async () => {
  const { url } = await after();
  const limiter = notingLimiter();
  for (const rate of [undefined, 100]) {
    for (const bucket of ["memento", "index"])
      await archive("https://archive.example/web", { limiter, rate }, bucket)({ url });
  }
  expect(limiter.rates).toEqual(["40 connections", 480, 24, 100, 5]);
});

test("a rate that is no number, or above the Wayback Machine's limit, is wrong usage", () => {
  for (const rate of [0, -1, NaN, 601])
    expect(() => archive("https://web.archive.org/web", { rate })).toThrow(UsageError);
  expect(() => archive("http://127.0.0.1:8080/web", { rate: 601 })).not.toThrow();
});

test("waiting for a turn is not timed", async () => {
  const { url } = await after();
  stopClock();
  const waited = [];
  const limiter = { ...notingLimiter(), turn: async () => void waited.push(await vi.advanceTimersByTimeAsync(60_000)) };
  const response = await archive(url, { limiter, rate: 1, timeout: 10, waits: [] })({ url });
  expect([response.status, waited.length > 0]).toEqual([200, true]);
});

test("Retry-After holds back the other bucket too, and the user is told once", async () => {
  const { url, requests } = await after(status(503, { "retry-after": "3" }));
  const notices = [];
  const options = { onNotice: (text) => notices.push(text) };
  const first = archive(url, options)({ url });
  await until(() => notices.length === 1);
  await Promise.all([first, archive(url, options, "index")({ url })]);
  expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(2990);
  expect(notices).toEqual([expect.stringMatching(/are paused\. Waiting [23] s/)]);
});

test("a bare 429 pauses for a minute, and ends as rate-limited when it lasts", async () => {
  const { url, requests } = await site({ "/": { status: 429 } });
  const limiter = notingLimiter();
  await expect(archive(url, { limiter })({ url })).rejects.toThrow(RateLimitedError);
  expect(limiter.pauses).toEqual(times(4, () => 60_000));
  expect(requests).toHaveLength(4);
});

test("an absurd Retry-After is an error at once, and holds up no later run", async () => {
  const { url } = await after(status(429, { "retry-after": "86400" }));
  await expect(archive(url)({ url })).rejects.toThrow(/pause of 1440 minutes/);
  expect((await archive(url)({ url })).status).toBe(200);
});

test("Retry-After is read as seconds or as a date on the server's clock", () => {
  const date = "Thu, 01 Oct 2020 12:00:00 GMT";
  const values = ["7", "7, 7", "Thu, 01 Oct 2020 12:00:07 GMT", "Thu Oct  1 12:00:07 2020", "-7", "soon 7", ""];
  expect(values.map((value) => retryAfter({ date, "retry-after": value }))).toEqual([
    ...times(4, () => 7000),
    ...times(3, () => undefined),
  ]);
});

test("an archive that stays down is named so: at once if unknown, after three timeouts, else after every wait", async () => {
  const mute = await serve(() => {});
  for (const [url, options, message] of [
    [await deadAddress(), {}, /after 6 tries: .* refused/],
    [mute.url, { timeout: 0.05 }, /after 3 tries: .* timed out/],
    ["http://nowhere.example/", { waits: undefined }, /unavailable: nowhere\.example is an unknown host/],
  ]) {
    const error = await archive(url, options)({ url }).catch((error) => error);
    expect(error).toBeInstanceOf(ArchiveDownError);
    expect(error.message).toMatch(message);
  }
});

test("an abort ends a back-off", async () => {
  const { url } = await after(status(500));
  const controller = new AbortController();
  const fetch = archive(url, { waits: [600_000], onNotice: () => controller.abort("enough") });
  await expect(fetch({ url, signal: controller.signal })).rejects.toBe("enough");
});
